// Threadseek on a forum's own pages: results under its search box, and threads like the one being written.
// It listens on the document, since some forums make their fields long after the page has loaded.
((options) => {
  "use strict";
  const script = document.currentScript;
  if (window.threadseekWidget) return;
  window.threadseekWidget = true;

  const SEARCH_BOX = script.dataset.search ?? [
    "#search input[name=keywords]", // phpBB, MyBB
    "#search_form input[name=search]", // SMF
    "[data-xf-init~=quick-search] input[name=keywords]", // XenForo
    "#search-term, .search-term__input", // Discourse
  ].join();
  // Private messages have subjects too, which must not be sent anywhere.
  const TOPIC_TITLE = script.dataset.topic ?? [
    "#postform[action*='mode=post'] [name=subject]",
    "form[action*='newthread.php'] [name=subject]",
    "#postmodify[action*='action=post2'] [name=subject]",
    "form[action*='post-thread'] [name=title]",
    ":is(.composer-action-create-topic, .composer-action-createTopic) #reply-title",
  ].join();
  const PAUSE_MS = 150, PATIENCE_MS = 4000, SUBMIT_PATIENCE_MS = 1200, LONGEST = 300, SHOWN = 5;
  const credentials = options.signsIn ? "include" : "omit";
  const styles = new CSSStyleSheet();
  styles.replaceSync(options.styles);
  const panels = new WeakMap();

  const address = (path, values) => `${new URL(path, script.src)}?${new URLSearchParams(values)}`;
  const wordsIn = (field) => field.value.trim().slice(0, LONGEST);
  const isSearchBox = (field) => SEARCH_BOX && field.matches?.(SEARCH_BOX);

  function element(tag, properties, ...children) {
    const made = Object.assign(document.createElement(tag), properties);
    made.append(...children);
    return made;
  }

  // Null when we are down, slow or closed to this visitor.
  async function suggestions(q, patience) {
    try {
      const signal = AbortSignal.timeout(patience);
      const response = await fetch(address("api/suggest", { q, limit: SHOWN }), { credentials, signal });
      return response.ok ? await response.json() : null;
    } catch {
      return null;
    }
  }

  function linkTo(thread, q) {
    const original = options.opensForum && /^https?:\/\//i.test(thread.url) && thread.url;
    const replies = thread.posts === 2 ? "1 reply" : `${thread.posts - 1} replies`;
    const state = { solved: "Solved", "probably solved": "Probably solved", answered: "Answered" }[thread.state];
    const facts = [replies, thread.created_at?.slice(0, 4), thread.forum].filter(Boolean).join(" \u00b7 ");
    const link = element(
      "a",
      { href: original || address(`t/${encodeURIComponent(thread.thread_id)}`, { q }) },
      element("bdi", {}, thread.title),
      element("small", {}, state ? element("b", {}, state) : "", facts),
    );
    link.onclick = link.onauxclick = () => {
      const body = new URLSearchParams({ kind: "suggestion", q, thread: thread.thread_id });
      if (options.logs) fetch(new URL("feedback", script.src), { method: "POST", body, credentials, keepalive: true }).catch(() => {});
    };
    return link;
  }

  // The focus stays in the forum's field. ARIA cannot point into a shadow tree, so a status line speaks.
  class Panel {
    links = [];
    chosen = -1;
    turn = 0;

    constructor(field) {
      this.field = field;
      this.floats = isSearchBox(field);
      this.box = element("nav", { className: `panel ${this.floats ? "search" : "topic"}`, part: "panel", hidden: true });
      this.box.ariaLabel = this.floats ? "Matching threads" : "Similar threads";
      this.status = element("div", { className: "status", role: "status" });
      this.host = element("threadseek-widget");
      const root = this.host.attachShadow({ mode: "open" });
      root.adoptedStyleSheets = [styles];
      root.append(this.box, this.status);
      this.box.onmousedown = (event) => event.preventDefault();
      if (this.floats) {
        this.box.popover = "manual"; // above everything, whatever clips the field
        document.body.append(this.host);
        field.addEventListener("blur", () => this.close());
      } else (field.closest("dl, .title-and-category, label") ?? field).after(this.host);
    }

    typed() {
      const q = wordsIn(this.field);
      if (q.length < (this.floats ? 2 : 4)) return this.close();
      const turn = ++this.turn;
      this.choose(-1);
      setTimeout(async () => {
        const threads = turn === this.turn && (await suggestions(q, PATIENCE_MS));
        if (turn === this.turn) threads?.length ? this.show(threads, q) : this.close();
      }, PAUSE_MS);
    }

    show(threads, q) {
      const { box, field, floats } = this;
      this.links = threads.map((thread) => linkTo(thread, q));
      if (floats) this.links.push(element("a", { className: "all", href: address("search", { q }) }, script.dataset.allResults ?? "All results"));
      // A new tab keeps the draft.
      for (const link of this.links) Object.assign(link, { tabIndex: -1, part: "result", target: floats ? "" : "_blank" });
      const heading = script.dataset.topicHeading ?? "These threads may already answer it";
      const hint = element("small", {}, "\u2193 then Enter opens one in a new tab");
      box.replaceChildren(floats ? "" : element("p", { part: "heading" }, heading, hint), ...this.links);
      const ink = getComputedStyle(field).color.match(/[\d.]+/g);
      const dark = ink[1] > 160; // light letters mean a dark page
      box.classList.toggle("dark", dark);
      if (options.accents) box.style.setProperty("--accent", options.accents[+dark]);
      field.autocomplete = "off"; // the browser's own list would cover ours, and take the arrow keys
      box.hidden = false;
      if (floats) box.togglePopover(true);
      this.place();
      this.choose(-1);
      this.status.textContent = `Matching threads: ${threads.length}. The arrow keys choose one.`;
    }

    place() {
      if (!this.floats || this.box.hidden) return;
      const { left, bottom, width } = this.field.getBoundingClientRect();
      const room = document.documentElement.clientWidth - 16;
      const wide = Math.min(Math.max(width, 420), room);
      Object.assign(this.box.style, {
        top: `${bottom + 4}px`,
        left: `${Math.max(8, Math.min(left, room + 8 - wide))}px`,
        width: `${wide}px`,
        maxHeight: `${Math.max(innerHeight - bottom - 12, 120)}px`,
      });
    }

    choose(index) {
      this.chosen = index;
      this.links.forEach((link, at) => (link.ariaCurrent = at === index ? "true" : null));
      this.status.textContent = this.links[index]?.firstChild.textContent ?? "";
      this.links[index]?.scrollIntoView({ block: "nearest" });
    }

    close() {
      this.turn++;
      this.links = [];
      this.choose(-1);
      this.box.hidden = true;
    }

    // Whether the key was for us.
    pressed(key) {
      const stops = this.links.length + 1; // the field itself is one
      if (!this.links.length) return false;
      if (key === "ArrowDown") this.choose(((this.chosen + 2) % stops) - 1);
      else if (key === "ArrowUp") this.choose(((this.chosen + stops) % stops) - 1);
      else if (key === "Escape") this.close();
      else if (key === "Enter" && this.chosen >= 0) this.links[this.chosen].click();
      else if (key === "Enter" && this.floats && !this.field.form) location.assign(address("search", { q: wordsIn(this.field) }));
      else return false;
      return true;
    }
  }

  // A member who picked "this topic" or named an author is using the forum's own search.
  const isChanged = (control) =>
    control.options ? control.selectedIndex !== Math.max(0, [...control.options].findIndex((option) => option.defaultSelected))
    : /^(checkbox|radio)$/.test(control.type) ? control.checked !== control.defaultChecked
    : control.type === "text" && control.value !== control.defaultValue;

  let handingBack = false;
  async function submitted(event) {
    const form = event.target;
    const field = [...form.elements].find(isSearchBox);
    if (handingBack || !field || !wordsIn(field)) return;
    if ([...form.elements].some((control) => control !== field && isChanged(control))) return;
    event.preventDefault();
    event.stopPropagation();
    if (await suggestions("", SUBMIT_PATIENCE_MS)) return location.assign(address("search", { q: field.value }));
    await new Promise(setTimeout); // a form cannot be sent from within its own submit event
    handingBack = true;
    form.requestSubmit(event.submitter);
    handingBack = false;
  }

  const listen = (type, listener) => addEventListener(type, listener, true);
  listen("input", ({ target }) => {
    if (!isSearchBox(target) && !(TOPIC_TITLE && target.matches?.(TOPIC_TITLE))) return;
    if (!panels.get(target)?.host.isConnected) panels.set(target, new Panel(target));
    panels.get(target).typed();
  });
  listen("keydown", (event) => {
    if (event.isComposing || !panels.get(event.target)?.pressed(event.key)) return;
    event.preventDefault();
    event.stopPropagation();
  });
  listen("submit", submitted);
  for (const type of ["scroll", "resize"]) listen(type, () => panels.get(document.activeElement)?.place());
})(OPTIONS);
