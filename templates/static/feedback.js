// Tells the log which result was opened, and sends a vote without leaving the page. Neither says who.
(() => {
  "use strict";
  const { address, query } = document.currentScript.dataset;

  function opened(event) {
    const result = event.target.closest("a[href]")?.closest("[data-thread]");
    if (!result || !query || event.button > 1) return;
    const { thread, post = "" } = result.dataset;
    navigator.sendBeacon(address, new URLSearchParams({ kind: "click", q: query, thread, post }));
  }

  async function voted(event) {
    const form = event.target;
    if (!form.matches(".vote")) return;
    event.preventDefault();
    const body = new URLSearchParams(new FormData(form, event.submitter));
    const response = await fetch(address, { method: "POST", body }).catch(() => null);
    const label = Object.assign(form.querySelector("span"), { tabIndex: -1 });
    label.textContent = response?.ok ? "Thank you." : "That was not sent. Did this help?";
    if (response?.ok) form.replaceChildren(label);
    label.focus();
  }

  document.addEventListener("click", opened);
  document.addEventListener("auxclick", opened);
  document.addEventListener("submit", voted);
})();
