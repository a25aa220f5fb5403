// Puts a Suggest button beside each field that the server has marked, and fills the form from it.

(() => {
  const controls = new Map();

  function element(tag, properties) {
    return Object.assign(document.createElement(tag), properties);
  }

  // A rich-text editor hides its field and keeps the text itself, so it must be asked and told.
  function editorOf(field) {
    const tinyMce = window.tinymce?.get(field.id);
    if (tinyMce) return { read: () => tinyMce.getContent(), write: (html) => tinyMce.setContent(html) };

    const ckEditor =
      window.CKEDITOR?.instances?.[field.id] ??
      [...document.querySelectorAll(".ck-editor__editable")]
        .map((editable) => editable.ckeditorInstance)
        .find((editor) => editor?.sourceElement === field);
    if (ckEditor) return { read: () => ckEditor.getData(), write: (html) => ckEditor.setData(html) };

    const trix = [...document.querySelectorAll("trix-editor")].find((each) => each.inputElement === field);
    if (trix) return { read: () => field.value, write: (html) => trix.editor.loadHTML(html) };
    return null;
  }

  function read(field) {
    const editor = editorOf(field);
    if (editor) return editor.read();
    return field.type === "checkbox" ? field.checked : field.value;
  }

  function write(field, value) {
    if (field.type === "checkbox") {
      field.checked = Boolean(value);
    } else {
      field.value = typeof value === "object" && value !== null ? JSON.stringify(value) : (value ?? "");
      editorOf(field)?.write(field.value);
    }
    for (const name of ["input", "change"]) field.dispatchEvent(new Event(name, { bubbles: true }));
  }

  class Control {
    constructor(field) {
      const { url, input, token, words } = JSON.parse(field.dataset.aiSuggest);
      Object.assign(this, { field, url, words });
      this.button = element("button", { type: "button", className: "button", textContent: words.suggest });
      this.undo = element("button", { type: "button", className: "button", textContent: words.undo, hidden: true });
      this.status = element("span", { role: "status" });
      this.token = element("input", { type: "hidden", name: input, value: token });
      const box = element("span", { className: "ai-suggest" });
      box.append(this.button, this.undo, this.status, this.token);
      field.after(box);
      this.button.addEventListener("click", () => this.ask());
      this.undo.addEventListener("click", () => this.restore());
    }

    say(text, isProblem = false) {
      this.status.textContent = text;
      this.status.classList.toggle("ai-problem", isProblem);
    }

    async ask() {
      this.button.disabled = true;
      this.say(this.words.waiting);
      try {
        const answer = await this.fetchAnswer();
        if (answer.error) return this.say(answer.error, true);
        for (const [name, suggestion] of Object.entries(answer.fields)) {
          const control = controls.get(name);
          // What a person wrote in another field stays.
          if (control === this || (control && read(control.field) === "")) control.fill(suggestion);
        }
        if (answer.warnings.length) this.say(answer.warnings.join(" "), true);
      } catch {
        this.say(this.words.failed, true);
      } finally {
        this.button.disabled = false;
      }
    }

    async fetchAnswer() {
      const form = new FormData(this.field.form);
      for (const field of this.field.form.querySelectorAll("textarea[name]")) {
        const editor = editorOf(field);
        if (editor) form.set(field.name, editor.read());
      }
      const typed = [...form].filter(([, value]) => typeof value === "string");
      const body = new URLSearchParams([...typed, ["_ai_field", this.field.name]]);
      // The query string says which language a django-parler form is in.
      const response = await fetch(this.url + location.search, { method: "POST", body });
      return response.json();
    }

    fill({ value, token }) {
      this.before = { value: read(this.field), token: this.token.value };
      write(this.field, value);
      this.token.value = token;
      this.undo.hidden = false;
      this.say(this.words.done);
    }

    restore() {
      write(this.field, this.before.value);
      this.token.value = this.before.token;
      this.undo.hidden = true;
      this.say("");
      this.button.focus();
    }
  }

  document.addEventListener("DOMContentLoaded", () => {
    for (const field of document.querySelectorAll("[name][data-ai-suggest]:is(input, textarea, select)")) {
      // The parts of a date and time, and radio buttons, cannot be given one value.
      const isWhole = JSON.parse(field.dataset.aiSuggest).input.endsWith(field.name);
      if (isWhole && field.type !== "radio") controls.set(field.name, new Control(field));
    }
  });
})();
