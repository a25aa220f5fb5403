// The connection form holds the fields of every provider. This shows those of the chosen one.
"use strict";
{
  const select = document.querySelector("#ai-form [name=provider]");
  const address = document.querySelector("#ai-form [name=base_url]");
  // Each provider says where to find its key and its address, above the general help.
  const helps = new Map();
  for (const input of document.querySelectorAll("#ai-form [data-help]")) {
    helps.set(input, document.createElement("div"));
    document.getElementById(`${input.id}_helptext`)?.prepend(helps.get(input));
  }
  // It speaks of the provider that the form proposes.
  const proposal = document.getElementById(`${select.id}_helptext`);

  const showChosen = () => {
    for (const input of document.querySelectorAll("#ai-form [data-providers]")) {
      const applies = input.dataset.providers.split(" ").includes(select.value);
      input.closest(".form-row").classList.toggle("hidden", !applies);
      // A disabled input is not sent, so a secret typed for another provider stays in the page.
      input.disabled = select.disabled || !applies;
    }
    for (const [input, help] of helps) {
      help.textContent = JSON.parse(input.dataset.help)[select.value] ?? "";
    }
    // A provider that says where to find its address has no usual one.
    if (helps.get(address)?.textContent) {
      address.closest("details")?.setAttribute("open", "");
    }
    proposal?.classList.toggle("hidden", select.value !== select.dataset.proposed);
  };

  select.addEventListener("change", showChosen);
  // After "Back", the browser restores the choice without a change event.
  window.addEventListener("pageshow", showChosen);
  showChosen();
}
