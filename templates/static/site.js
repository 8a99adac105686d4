// Conveniences only: every page works without this file.
"use strict";

const PAUSE_MS = 120;
const LONGEST_TITLE = 300;
const LONGEST_ADDRESS = 6000; // proxies commonly refuse a request line over 8 KB

// Title suggestions, as the ARIA combobox pattern.
function suggestTitles(form) {
  const input = form.elements.q;
  const list = Object.assign(document.createElement("ul"), { id: "suggestions", hidden: true });
  list.setAttribute("role", "listbox");
  list.setAttribute("aria-label", "Matching threads");
  form.append(list);
  input.setAttribute("role", "combobox");
  input.setAttribute("aria-autocomplete", "list");
  input.setAttribute("aria-controls", list.id);
  let chosen = -1;
  let timer, pending;

  function choose(index) {
    chosen = index;
    [...list.children].forEach((option, at) => option.setAttribute("aria-selected", at === index));
    if (index < 0) input.removeAttribute("aria-activedescendant");
    else input.setAttribute("aria-activedescendant", list.children[index].id);
  }

  function show(titles, addresses) {
    list.replaceChildren(...titles.map((title, index) => {
      const option = Object.assign(document.createElement("li"), { id: `suggestion-${index}`, dir: "auto" });
      option.textContent = title;
      option.dataset.path = new URL(addresses[index]).pathname;
      option.setAttribute("role", "option");
      return option;
    }));
    list.hidden = !titles.length;
    input.setAttribute("aria-expanded", !list.hidden);
    choose(-1);
  }

  function cancel() {
    clearTimeout(timer);
    pending?.abort();
  }

  function close() {
    cancel();
    show([]);
  }

  async function fetchTitles() {
    pending = new AbortController();
    const address = `${form.dataset.suggest}?${new URLSearchParams({ q: input.value })}`;
    try {
      const [, titles, , addresses] = await (await fetch(address, { signal: pending.signal })).json();
      show(titles, addresses);
    } catch (error) {
      if (error.name !== "AbortError") show([]);
    }
  }

  input.addEventListener("input", () => {
    cancel();
    choose(-1);
    if (input.value.trim().length < 2 || input.value.length > LONGEST_TITLE) close();
    else timer = setTimeout(fetchTitles, PAUSE_MS);
  });
  input.addEventListener("keydown", (event) => {
    if (list.hidden || event.isComposing) return;
    const stops = list.children.length + 1; // the box itself is one
    if (event.key === "ArrowDown") choose(((chosen + 2) % stops) - 1);
    else if (event.key === "ArrowUp") choose(((chosen + stops) % stops) - 1);
    else if (event.key === "Escape") close();
    else if (event.key === "Enter" && chosen >= 0) location.assign(list.children[chosen].dataset.path);
    else return;
    event.preventDefault();
  });
  input.addEventListener("blur", close);
  form.addEventListener("submit", close);
  list.addEventListener("mousedown", (event) => event.preventDefault()); // keeps the focus in the box
  list.addEventListener("click", (event) => event.target.dataset.path && location.assign(event.target.dataset.path));
  close();
}

function sendLongTextByPost(form) {
  form.addEventListener("submit", () => {
    form.method = String(new URLSearchParams(new FormData(form))).length > LONGEST_ADDRESS ? "post" : "get";
  });
}

function sendByControlEnter(form) {
  form.elements.q.addEventListener("keydown", (event) => {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) form.requestSubmit();
  });
}

document.querySelectorAll("form.search").forEach(suggestTitles);
document.querySelectorAll("form.search, form.ask").forEach(sendLongTextByPost);
document.querySelectorAll("form.ask").forEach(sendByControlEnter);
document.addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.ctrlKey || event.metaKey || event.target.matches("input, textarea")) return;
  event.preventDefault();
  const input = document.querySelector("form.search input");
  input.focus();
  input.select();
});
