// Keeps the portal's pages live. The server draws them whole; this fetches them again and changes what differs,
// so that focus, selection and scrolling stay. Links, searches and buttons also work without it.
(() => {
  "use strict";
  const main = document.getElementById("main");
  const banner = document.getElementById("alert");
  const RETRY_MS = 3000;

  const parse = (html) => new DOMParser().parseFromString(html, "text/html");
  const keyOf = (node) => node.dataset?.key ?? (node.id || (node.classList?.contains("plots") ? "plots" : null));

  function showPlots(holder, json) {
    if (holder.json === json || holder.matches(":active")) return;
    const stops = () => [...holder.querySelectorAll("button, .frame")];
    const focused = stops().indexOf(document.activeElement);
    holder.json = json;
    if (holder.plots) holder.plots.show(JSON.parse(json));
    else holder.plots = new JobPlots(holder, JSON.parse(json));
    holder.plots.point(holder.plots.cursor);
    stops()[focused]?.focus({ preventScroll: true });
  }

  function morph(old, fresh) {
    if (old.nodeType !== Node.ELEMENT_NODE) {
      if (old.data !== fresh.data) old.data = fresh.data;
    } else if (old.matches(".plots")) {
      showPlots(old, fresh.querySelector("script").textContent);
    } else if (!old.matches("[data-own], noscript, input, select") && !old.isEqualNode(fresh)) {
      for (const { name } of [...old.attributes]) {
        if (!fresh.hasAttribute(name) && name !== "open") old.removeAttribute(name);
      }
      for (const { name, value } of fresh.attributes) {
        if (old.getAttribute(name) !== value) old.setAttribute(name, value);
      }
      morphChildren(old, fresh);
    }
  }

  // A child with a key is never made into another, so a button stays with its job.
  function morphChildren(old, fresh) {
    const wanted = new Set([...fresh.children].map(keyOf));
    const keyed = new Map();
    for (const child of [...old.children].filter(keyOf)) {
      if (wanted.has(keyOf(child))) keyed.set(keyOf(child), child);
      else child.remove();
    }
    let here = old.firstChild;
    const pass = () => {
      const passed = here;
      here = here.nextSibling;
      return passed;
    };
    for (const child of [...fresh.childNodes]) {
      const key = keyOf(child);
      const match = key ? keyed.get(key) : here && !keyOf(here) && here.nodeName === child.nodeName && here;
      keyed.delete(key);
      while (match && here && here !== match && !keyOf(here)) pass().remove();
      if (match && match === here) pass();
      else old.insertBefore(match || child, here);
      if (match) morph(match, child);
    }
    while (here) pass().remove();
  }

  class Log {
    static MOST_CHARACTERS = 2_000_000;
    pieces = []; // {start, text}
    next = null;

    constructor(section) {
      this.section = section;
      this.box = section.querySelector(".lines");
      const make = (tag, properties) => Object.assign(document.createElement(tag), properties);
      this.earlier = make("button", { className: "button", textContent: "Show earlier lines", hidden: true });
      this.earlier.onclick = () => this.readEarlier();
      this.text = make("pre", {});
      this.remark = make("p", { className: "quiet" });
      this.box.replaceChildren(this.earlier, this.text, this.remark);
      this.follow();
    }

    get isAtEnd() {
      return this.box.scrollHeight - this.box.scrollTop - this.box.clientHeight < 30;
    }

    async read(query) {
      const response = await fetch(this.section.dataset.source + query);
      const text = await response.text();
      if (!response.ok) throw new Error(text);
      const header = (name) => response.headers.get(`Log-${name}`);
      const [start, next] = [Number(header("Start")), Number(header("Next"))];
      return { text, start, next, hasEarlier: header("Has-Earlier") === "yes", changed: header("Changed-Since") === "yes" };
    }

    // As a terminal would leave it: a progress bar keeps only its last state.
    draw() {
      const lastState = (line) => line.split("\r").findLast((part) => part) ?? "";
      const text = this.pieces.map((piece) => piece.text).join("").split("\n").map(lastState).join("\n");
      const shown = this.text.firstChild;
      if (shown && text.startsWith(shown.data)) shown.appendData(text.slice(shown.length));
      else this.text.textContent = text;
    }

    async readMore() {
      const isFirst = !this.next;
      const isFull = () => this.pieces.reduce((sum, one) => sum + one.text.length, 0) > Log.MOST_CHARACTERS;
      // What somebody has scrolled back to read is not taken away.
      if (isFull() && !this.isAtEnd) return false;
      const piece = await this.read(isFirst ? "" : `&from=${this.next}`);
      const follows = this.isAtEnd;
      // The log may have been emptied.
      if (isFirst || piece.start !== this.next) [this.pieces, this.earlier.hidden] = [[], !piece.hasEarlier];
      this.next = piece.next;
      if (piece.text) this.pieces.push(piece);
      while (follows && isFull()) {
        this.pieces.shift();
        this.earlier.hidden = false;
      }
      if (piece.text || !this.pieces.length) this.draw();
      const warning = piece.changed ? "This file has changed since the job ended, so it may be another job's." : "";
      this.remark.textContent = this.pieces.length ? warning : "Nothing has been written.";
      if (follows) this.box.scrollTop = this.box.scrollHeight;
      // Rather than fall ever further behind a job that writes fast, go to the end.
      const isBehind = !isFirst && piece.next - piece.start > 60_000;
      if (isBehind && follows) this.next = null;
      return isBehind;
    }

    async follow() {
      while (this.section.isConnected) {
        // Asked before the read, so that the last read comes after the job's end.
        const grows = "grows" in this.section.dataset;
        try {
          if (!document.hidden || !grows) {
            if (await this.readMore()) continue;
            if (!grows) return;
          }
        } catch (error) {
          this.remark.textContent = error instanceof TypeError ? "" : error.message;
          if (!grows && !(error instanceof TypeError)) return;
        }
        await new Promise((wake) => setTimeout(wake, 1000));
      }
    }

    async readEarlier() {
      const { start } = this.pieces[0];
      try {
        const piece = await this.read(`&before=${start}`);
        if (this.pieces[0]?.start !== start) return;
        const fromEnd = this.box.scrollHeight - this.box.scrollTop;
        this.pieces.unshift(piece);
        this.draw();
        if (!piece.hasEarlier) this.box.focus({ preventScroll: true });
        this.earlier.hidden = !piece.hasEarlier;
        this.box.scrollTop = this.box.scrollHeight - fromEnd;
      } catch (error) {
        this.remark.textContent = error.message;
      }
    }
  }

  let timer = null;
  let asked = 0;
  let isCutOff = false;

  function enliven() {
    for (const holder of main.querySelectorAll(".plots")) {
      if (!holder.plots) showPlots(holder, holder.querySelector("script").textContent);
    }
    for (const section of main.querySelectorAll(".log")) section.log ??= new Log(section);
    if (main.dataset.refresh) timer = setTimeout(refresh, Number(main.dataset.refresh));
  }

  async function refresh() {
    clearTimeout(timer);
    // A page that nobody sees costs the cluster nothing.
    if (document.hidden) return;
    const number = ++asked;
    const response = await fetch(location.href).catch(() => null);
    const page = response && parse(await response.text().catch(() => ""));
    if (number !== asked) return;
    const fresh = page?.getElementById("main");
    if (isCutOff || !fresh) {
      const trouble = response?.status === 401 ? "has a new token. Open the address that it printed" : "does not answer";
      banner.textContent = fresh ? "" : `The portal ${trouble}. This page is no longer live.`;
    }
    isCutOff = !fresh;
    if (isCutOff) return void (timer = setTimeout(refresh, RETRY_MS));
    morph(main, fresh);
    document.title = page.title;
    enliven();
  }

  function confirmed(question) {
    const dialog = document.getElementById("confirm");
    document.getElementById("question").textContent = question;
    dialog.returnValue = "";
    dialog.showModal();
    return new Promise((answer) => (dialog.onclose = () => answer(dialog.returnValue === "yes")));
  }

  async function steer({ formAction, ariaLabel, dataset: { question } }) {
    if (question && !(await confirmed(question))) return;
    const response = await fetch(formAction, { method: "POST", redirect: "manual" }).catch(() => null);
    const isDone = response?.type === "opaqueredirect";
    const text = isDone || !response ? "The portal does not answer." : await response.text();
    banner.textContent = isDone ? "" : `${ariaLabel}: ${parse(text).querySelector(".trouble")?.textContent ?? text}`;
    refresh();
  }

  let typing = null;
  function search(form) {
    clearTimeout(typing);
    const fields = [...new FormData(form)].filter(([, value]) => value);
    history.replaceState(null, "", `?${new URLSearchParams(fields)}`);
    refresh();
  }

  addEventListener("submit", (event) => {
    if (event.target.id === "steer") steer(event.submitter);
    else if (event.target.id === "search") search(event.target);
    else return;
    event.preventDefault();
  });
  addEventListener("input", ({ target }) => {
    clearTimeout(typing);
    if (target.form?.id === "search") typing = setTimeout(search, 150, target.form);
  });
  addEventListener("keydown", (event) => {
    const field = document.querySelector("input[type=search]");
    if (event.key === "Escape" && !isCutOff) banner.textContent = "";
    if (event.key !== "/" || !field || event.target === field || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    field.focus();
    field.select();
  });
  banner.onclick = () => (banner.textContent = "");
  document.addEventListener("visibilitychange", () => main.dataset.refresh && refresh());
  enliven();
})();
