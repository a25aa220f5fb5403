// Conveniences for approvals and tokens. Every page works without them.
"use strict";
{
  const all = (selector, root = document) => [...root.querySelectorAll(selector)];

  for (const element of all("[data-ai-scripted]")) element.hidden = false;

  for (const form of all("[data-ai-selection]")) {
    const boxes = all("[name=selected]", form);
    const whole = form.querySelector("[data-ai-all]");
    let previous;
    const refresh = () => {
      const count = boxes.filter((box) => box.checked).length;
      whole.checked = count > 0 && count === boxes.length;
      whole.indeterminate = count > 0 && !whole.checked;
      for (const button of all("[data-ai-needs-selection]", form)) button.disabled = !count;
    };
    if (!whole) continue;
    whole.addEventListener("change", () => {
      for (const box of boxes) box.checked = whole.checked;
      refresh();
    });
    boxes.forEach((box, at) => {
      box.addEventListener("click", (event) => {
        if (event.shiftKey && previous !== undefined) {
          const range = boxes.slice(Math.min(at, previous), Math.max(at, previous) + 1);
          for (const other of range) other.checked = box.checked;
        }
        previous = at;
        refresh();
      });
    });
    refresh();
  }

  for (const frame of all(".ai-drawn")) {
    const watch = () => {
      const body = frame.contentDocument?.body;
      if (!body?.hasChildNodes()) return;
      new ResizeObserver(() => (frame.style.height = `${body.offsetHeight + 2}px`)).observe(body);
    };
    frame.addEventListener("load", watch);
    watch();
  }

  const verdicts = document.querySelector("[data-ai-review]");
  if (verdicts) {
    // A decision leads to the next proposal, whose button is where the last one was. So neither
    // the second click of a double click nor a key that is held down may count.
    verdicts.addEventListener("click", (event) => event.detail > 1 && event.preventDefault());
    document.addEventListener("keydown", (event) => {
      if (event.repeat || event.altKey || event.isComposing) return;
      const field = event.target.closest("input, textarea, select");
      if (event.ctrlKey || event.metaKey) {
        const controls = event.key === "Enter" && field?.form ? [...field.form.elements] : [];
        controls.find((control) => control.name === "verb")?.click();
      } else if (field) {
        if (event.key === "Escape") field.blur();
      } else {
        const key = event.key.toLowerCase();
        const control = all("[aria-keyshortcuts]").find((each) => each.getAttribute("aria-keyshortcuts") === key);
        if (!control) return;
        event.preventDefault();
        if (control.tagName === "SUMMARY") {
          control.parentElement.open = true;
          control.parentElement.querySelector("textarea, select").focus();
        } else {
          control.click();
        }
      }
    });
  }

  // Not after Back or Reload: a batch that was stopped must not start again by itself.
  if (performance.getEntriesByType("navigation")[0]?.type === "navigate") {
    for (const form of all("[data-ai-continue]")) {
      form.querySelector("button").hidden = true;
      window.addEventListener("load", () => form.requestSubmit());
    }
  }

  // Browsers give the clipboard only to https and localhost.
  for (const button of navigator.clipboard ? all("[data-ai-copy]") : []) {
    button.hidden = false;
    button.addEventListener("click", async () => {
      await navigator.clipboard.writeText(document.getElementById(button.dataset.aiCopy).textContent);
      button.textContent = button.dataset.aiCopied;
    });
  }
}
