// The connection form holds the fields of every provider. This shows those of the chosen one.
"use strict";
{
  const select = document.querySelector("#ai-form [name=provider]");
  const key = document.querySelector("#ai-form [name=api_key]");
  const keyHelp = document.createElement("div");
  document.getElementById(`${key.id}_helptext`)?.prepend(keyHelp);
  // It speaks of the provider that the form proposes.
  const proposal = document.getElementById(`${select.id}_helptext`);

  const showChosen = () => {
    for (const input of document.querySelectorAll("#ai-form [data-providers]")) {
      const applies = input.dataset.providers.split(" ").includes(select.value);
      input.closest(".form-row").classList.toggle("hidden", !applies);
      // A disabled input is not sent, so a secret typed for another provider stays in the page.
      input.disabled = select.disabled || !applies;
    }
    keyHelp.textContent = JSON.parse(key.dataset.help)[select.value] ?? "";
    proposal?.classList.toggle("hidden", select.value !== select.dataset.proposed);
  };

  select.addEventListener("change", showChosen);
  // After "Back", the browser restores the choice without a change event.
  window.addEventListener("pageshow", showChosen);
  showChosen();
}
