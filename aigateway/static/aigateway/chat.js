// <ai-chat>. Whatever a person or a model wrote goes into the page as text nodes, never as markup.
(() => {
  "use strict";
  if (customElements.get("ai-chat")) return;

  // Its message comes from the server, and is meant for the visitor.
  class Refusal extends Error {}

  function element(tag, className, ...children) {
    const made = Object.assign(document.createElement(tag), { className, dir: "auto" });
    made.append(...children);
    return made;
  }

  async function* serverEvents(response) {
    const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
    for (let rest = "", read; !(read = await reader.read()).done; ) {
      const blocks = (rest + read.value).split("\n\n");
      rest = blocks.pop();
      for (const block of blocks) {
        const found = /^event: (\w+)\ndata: (.*)$/s.exec(block);
        if (found) yield [found[1], JSON.parse(found[2])];
      }
    }
  }

  const isJson = (response) => response.headers.get("Content-Type")?.includes("application/json");

  class Answer {
    constructor(speaker) {
      this.node = element("div", "ai-chat-answer", element("span", "ai-chat-unseen", speaker));
      this.status = this.node.appendChild(element("p", "ai-chat-status"));
      this.parts = [];
    }

    add(part) {
      this.parts.push(part);
      this.status.before(part);
      return part;
    }

    write(text) {
      if (!this.paragraph && !(text = text.trimStart())) return;
      this.paragraph ??= this.add(element("p", ""));
      this.paragraph.append(text);
      this.status.textContent = "";
    }

    wait(words) {
      this.paragraph = null;
      this.status.textContent = words;
    }

    note({ text, url }) {
      const target = url && URL.canParse(url, location) && new URL(url, location);
      if (target && target.origin === location.origin) {
        text = Object.assign(element("a", "", text), { href: target });
      }
      this.paragraph = null;
      this.add(element("p", "ai-chat-note", text));
    }

    get text() {
      return [...this.parts, this.status].map((part) => part.textContent).join(" ").trim();
    }
  }

  class AiChat extends HTMLElement {
    connectedCallback() {
      if (this.log) return;
      const part = (name) => this.querySelector(`.ai-chat-${name}`);
      for (const name of ["log", "form", "error", "spoken", "send", "stop", "restart"]) {
        this[name] = part(name);
      }
      this.input = this.form.elements.message;
      this.greeting = [...this.log.children];

      this.form.addEventListener("submit", (event) => {
        event.preventDefault();
        this.ask(this.input.value);
      });
      this.input.addEventListener("keydown", (event) => {
        // 229 is how Safari reports the Enter that ends a composition.
        if (event.key !== "Enter" || event.shiftKey || event.isComposing || event.keyCode === 229) return;
        event.preventDefault();
        this.form.requestSubmit();
      });
      this.stop.addEventListener("click", () => this.asking?.abort());
      this.restart.addEventListener("click", () => this.startAgain());

      const details = this.querySelector("details");
      details?.addEventListener("toggle", () => {
        this.scrollToEnd();
        if (details.open) this.input.focus();
      });
      details?.addEventListener("keydown", (event) => {
        if (event.key !== "Escape") return;
        details.open = false;
        part("launcher").focus();
      });

      this.send.disabled = false;
      // A page on which nobody has chatted makes no request.
      if (this.remember()) this.load().catch(() => {});
    }

    disconnectedCallback() {
      this.asking?.abort();
    }

    // Reads or sets whether there is a conversation. Nothing of it is stored in the browser.
    remember(ongoing) {
      const key = "ai-chat:" + this.dataset.usage;
      if (ongoing !== undefined) this.restart.hidden = !ongoing;
      try {
        if (ongoing) localStorage.setItem(key, "1");
        if (ongoing === false) localStorage.removeItem(key);
        return localStorage.getItem(key) !== null;
      } catch {
        return true; // Storage is blocked, so only the server knows.
      }
    }

    async checked(response) {
      if (response.ok && !response.redirected) return response;
      throw isJson(response) ? new Refusal((await response.json()).error) : new Error();
    }

    load() {
      this.loading ??= fetch(this.dataset.url)
        .then(this.checked)
        .then((response) => response.json())
        .then(({ csrf_token, exchanges }) => {
          this.token = csrf_token;
          this.show(exchanges);
        })
        .catch((error) => {
          this.loading = null;
          throw error;
        });
      return this.loading;
    }

    show(exchanges) {
      const nodes = exchanges.flatMap(({ question, answer: text, notes }) => {
        const answer = new Answer(this.dataset.assistant);
        notes.forEach((note) => answer.note(note));
        answer.write(text);
        return [this.question(question), answer.node];
      });
      this.log.replaceChildren(...this.greeting, ...nodes, ...(this.pending ?? []));
      this.scrollToEnd();
      this.remember(nodes.length > 0);
    }

    async request(options) {
      const attempt = async () => {
        await this.load();
        return fetch(this.dataset.url, { ...options, headers: { [this.dataset.csrfHeader]: this.token } });
      };
      const response = await attempt();
      if (response.status !== 403 || isJson(response)) return this.checked(response);
      // The CSRF token is stale: the visitor has signed in since, perhaps in another tab.
      this.loading = null;
      return this.checked(await attempt());
    }

    question(text) {
      const speaker = element("span", "ai-chat-unseen", this.dataset.you);
      return element("div", "ai-chat-question", speaker, element("p", "", text));
    }

    async ask(message) {
      if (this.asking || this.send.disabled || !(message = message.trim())) return;
      const { signal } = (this.asking = new AbortController());
      const answer = new Answer(this.dataset.assistant);
      this.pending = [this.question(message), answer.node];
      this.log.append(...this.pending);
      this.input.value = this.error.textContent = "";
      answer.wait((this.spoken.textContent = this.dataset.thinking));
      this.setBusy(true);
      this.scrollToEnd();
      try {
        const body = new URLSearchParams({ message });
        const response = await this.request({ method: "POST", body, signal });
        this.remember(true);
        await this.receive(response, answer);
        answer.wait("");
      } catch (error) {
        this.follow(() => {
          answer.wait(signal.aborted ? this.dataset.stopped : "");
          if (!signal.aborted) this.fail(error);
        });
        if (!signal.aborted && !answer.parts.length) {
          // The server has kept nothing of it, and the visitor should not have to type it again.
          this.pending.forEach((node) => node.remove());
          this.input.value ||= message;
        }
      }
      // Read out once, rather than word by word.
      this.spoken.textContent = answer.text;
      this.asking = this.pending = null;
      this.setBusy(false);
    }

    async receive(response, answer) {
      for await (const [name, data] of serverEvents(response)) {
        this.follow(() => {
          if (name === "delta") answer.write(data.text);
          if (name === "tool") answer.wait(this.dataset.looking);
          if (name === "note") answer.note(data);
        });
        this.dispatchEvent(new CustomEvent(`ai-chat:${name}`, { bubbles: true, detail: data }));
        if (name === "error") throw new Refusal(data.error);
        if (name === "done") return;
      }
      throw new Error();
    }

    async startAgain() {
      this.asking?.abort();
      this.error.textContent = "";
      this.input.focus();
      // Until the new cookie is here, a message would go to the old conversation.
      this.send.disabled = true;
      try {
        await this.request({ method: "DELETE" });
        this.show([]);
      } catch (error) {
        this.fail(error);
      }
      this.send.disabled = false;
    }

    // Makes a change and keeps the end in view, unless the visitor has scrolled up to read.
    follow(change) {
      const { scrollHeight, scrollTop, clientHeight } = this.log;
      change();
      if (scrollHeight - scrollTop - clientHeight < 48) this.scrollToEnd();
    }

    scrollToEnd() {
      this.log.scrollTop = this.log.scrollHeight;
    }

    fail(error) {
      this.error.textContent = (error instanceof Refusal && error.message) || this.dataset.failed;
    }

    setBusy(busy) {
      // A hidden button would take the focus with it.
      if ([this.send, this.stop].includes(document.activeElement)) this.input.focus();
      this.send.hidden = busy;
      this.stop.hidden = !busy;
      this.toggleAttribute("data-busy", busy);
    }
  }

  customElements.define("ai-chat", AiChat);
})();
