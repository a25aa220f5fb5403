// Keeps the browser from sending a form twice. The server would not act twice in any case.
"use strict";

// After a double click, the browser would show only the second response, which lacks the result.
document.addEventListener("submit", (event) => {
  const form = event.target;
  const method = event.submitter?.formMethod || form.getAttribute("method");
  if (event.defaultPrevented || method !== "post") return;
  if (form.ariaBusy === "true") event.preventDefault();
  form.ariaBusy = "true";
});

window.addEventListener("pageshow", (event) => {
  if (!event.persisted) return;
  for (const form of document.forms) form.ariaBusy = "false";
});

// Reload and Back then fetch the page, where the browser would offer to send its form again.
history.replaceState(history.state, "", location.href);
