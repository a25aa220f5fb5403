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
