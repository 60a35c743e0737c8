// The bar over the transcript: find, filter, go to a turn, unfold.

import { button, choice, fill, h, signButton } from "../dom.js";
import { asApiError } from "../state/api.js";
import { Finder, MOST_HITS } from "./finder.js";

const KINDS = [
  ["literal", "Text"],
  ["regex", "Regex"],
  ["fuzzy", "Fuzzy"],
];
/** @type {Record<string, number>} */
const PAUSE_MS = { literal: 90, regex: 200, fuzzy: 300 };

export class FindBar {
  #page;
  #finder;
  /** @type {Finder | null} */
  #otherFinder = null;
  /** @type {Hit[]} Those of the other run too. */
  #hits = [];
  #timer = 0;
  /** @type {Promise<unknown> | null} */
  #searching = null;
  #asked = 0;

  /** A search with typos needs the server. @param {PageState} page */
  constructor(page, { fuzzy = true } = {}) {
    this.#page = page;
    this.#finder = new Finder(page);
    this.input = h("input", {
      type: "text",
      placeholder: "Find in the trace  /",
      "aria-label": "Find in the trace",
      spellcheck: "false",
      oninput: () => this.#searchSoon(),
      onkeydown: (event) => {
        if (event.key === "Enter") this.step(event.shiftKey ? -1 : 1);
      },
    });
    this.kind = choice("Kind of search", fuzzy ? KINDS : KINDS.slice(0, -1), "literal", () => this.#search(true));
    this.status = h("span.mr-find-count", { role: "status" });
    const steps = [
      signButton("↑", "Previous hit (,)", () => this.step(-1)),
      signButton("↓", "Next hit (.)", () => this.step(1)),
    ];
    this.element = h(
      "div.mr-find",
      { role: "search" },
      h("div.mr-find-box", null, this.input, this.status),
      this.kind,
      steps,
    );
    page.on("turns", () => this.input.value && this.#search(!page.hit));
    page.on("sideBySide", () => {
      this.#otherFinder?.stop();
      this.#otherFinder = page.sideBySide && new Finder(page, page.sideBySide.trace);
      this.input.placeholder = `Find in ${page.sideBySide ? "both runs" : "the trace"}  /`;
      if (this.input.value) this.#search(false);
    });
    page.signal.addEventListener("abort", () => clearTimeout(this.#timer));
  }

  /**
   * Takes over the search that led here, and stays where the page is.
   * @param {string} query @param {string | null} [kind]
   */
  preset(query, kind) {
    this.input.value = query;
    if (kind && Object.hasOwn(PAUSE_MS, kind)) this.kind.value = kind;
    this.#search(false);
  }

  /** @param {number} step */
  async step(step) {
    // Enter right after typing goes to the first hit, not past it.
    if (this.#timer) return this.#search(true);
    if (this.#searching) return;
    const [hits, hit] = [this.#hits, this.#current];
    if (hits.length) this.#goTo(hits[((hit ? hits.indexOf(hit) : -1) + step + hits.length) % hits.length]);
  }

  #searchSoon() {
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => this.#search(true), PAUSE_MS[this.kind.value]);
  }

  /** @param {boolean} jump */
  async #search(jump) {
    const page = this.#page;
    const asked = ++this.#asked;
    clearTimeout(this.#timer);
    this.#timer = 0;
    /** @type {(Hit[] | null | undefined)[]} */
    let [hits, others] = [[], []];
    let problem = "";
    try {
      const found = [this.#finder, this.#otherFinder].map((finder) => finder?.find(this.input.value, this.kind.value));
      [hits, others] = await (this.#searching = Promise.all(found));
    } catch (error) {
      problem = asApiError(error).message;
    }
    if (asked !== this.#asked || !hits) return;
    this.#searching = null;
    const old = page.hit;
    this.#hits = page.sideBySide?.merge(hits, others ?? []) ?? hits;
    page.setHit((!jump && hits.find((hit) => hit.turn === old?.turn && hit.start === old?.start)) || null, hits);
    if (!page.hit && page.target?.hit) page.aim(null);
    const first = this.#hits.find((hit) => (hit.row ?? hit.turn) >= page.cursor) ?? this.#hits[0];
    if (jump && first) this.#goTo(first);
    else this.#report(problem);
  }

  /** @param {Hit} hit */
  #goTo(hit) {
    const page = this.#page;
    const isOwn = hit.row === undefined;
    page.setHit(isOwn ? hit : null);
    if (page.sideBySide) page.sideBySide.hit = isOwn ? null : hit;
    if (isOwn) page.emit("show", { turn: hit.turn, hit });
    else page.emit("showInOtherRun", hit);
    this.#report();
  }

  get #current() {
    return this.#page.hit ?? this.#page.sideBySide?.hit;
  }

  /** @param {string} [problem] */
  #report(problem) {
    const [hits, hit, { trace }] = [this.#hits, this.#current, this.#page];
    const total = `${hits.length.toLocaleString("en")}${hits.length >= MOST_HITS || !trace.complete ? "+" : ""}`;
    const found = hits.length
      ? `${hit ? hits.indexOf(hit) + 1 : 0} of ${total}`
      : trace.complete
        ? "No hits"
        : "Loading…";
    this.status.textContent = problem || (this.input.value ? found : "");
    this.#page.emit("hits");
  }
}

/** @param {PageState} page */
export function filterMenu(page) {
  const summary = h("summary.mr-button", { title: "Show only some agents or kinds of turn (l)" }, "Filter");
  const menu = h("div.mr-menu");
  /** @type {HTMLDetailsElement} */
  const element = h("details.mr-filter", { ontoggle: () => element.open && draw() }, summary, menu);
  const changed = () => {
    const hidden = page.hiddenAgents.size + page.hiddenKinds.size;
    summary.textContent = hidden ? `Filter · ${hidden} hidden` : "Filter";
    summary.classList.toggle("is-on", hidden > 0);
    page.emit("filter");
  };
  /** @param {string} title @param {"speaker" | "kind"} field @param {Set<string>} hidden */
  const group = (title, field, hidden) => {
    const counts = new Map();
    for (const turn of page.trace.turns) if (turn) counts.set(turn[field], (counts.get(turn[field]) ?? 0) + 1);
    const rows = [...counts].map(([value, n]) => {
      const name = field === "kind" ? value.replace("_", " ") : value;
      /** @param {{ target: HTMLInputElement }} event */
      const onchange = ({ target }) => {
        hidden[target.checked ? "delete" : "add"](value);
        changed();
      };
      const only = () => {
        hidden.clear();
        for (const other of counts.keys()) if (other !== value) hidden.add(other);
        changed();
        draw();
      };
      const dot = field === "speaker" && h("i.mr-dot", { "data-agent": page.trace.colourOf(value) });
      const box = h("input", { type: "checkbox", checked: !hidden.has(value), onchange });
      const label = h("label", null, box, dot, h("span", null, name), h("small", null, String(n)));
      return h(
        "div.mr-menu-row",
        null,
        label,
        button("only", only, { "aria-label": `Only ${name}` }, "button.mr-link"),
      );
    });
    return h("fieldset", null, h("legend", null, title), rows);
  };
  const showAll = () => {
    page.hiddenAgents.clear();
    page.hiddenKinds.clear();
    changed();
    draw();
  };
  const draw = () =>
    fill(
      menu,
      group("Agents", "speaker", page.hiddenAgents),
      group("Kinds", "kind", page.hiddenKinds),
      button("Show all", showAll),
    );
  addEventListener(
    "pointerdown",
    ({ target }) => !element.contains(/** @type {Node} */ (target)) && (element.open = false),
    {
      signal: page.signal,
    },
  );
  return element;
}

/** @param {PageState} page @param {() => void} leave */
function turnBox(page, leave) {
  const last = page.trace.length - 1;
  /** @type {HTMLInputElement} */
  const input = h("input", {
    type: "text",
    inputmode: "numeric",
    "aria-label": "Current turn",
    title: "Go to a turn (g)",
    style: `width:${String(last).length + 2.5}ch`,
    onfocus: () => input.select(),
    onblur: () => draw(),
    onkeydown: ({ key }) => {
      if (key !== "Enter") return;
      const turn = /^\d+$/.test(input.value.trim()) ? Number(input.value) : -1;
      if (turn < 0 || turn > last) return page.say(`The turns are numbered 0 to ${last}.`);
      leave();
      page.emit("show", { turn, open: true, top: true });
    },
  });
  const draw = () => (input.value = String(page.cursor));
  page.on("cursor", draw);
  draw();
  return h("label.mr-turn-box", { hidden: last < 0 }, "Turn", input, `of 0–${last}`);
}

/** @param {PageState} page @param {Pick<Acts, "transcript" | "find" | "filter" | "leave">} acts */
export function toolbar(page, { transcript, find, filter, leave }) {
  const turn = turnBox(page, leave);
  const unfold = button("Unfold", () => transcript.toggleAll(), { title: "Unfold all turns (O)" });
  const raw = button("Raw", () => page.toggleRaw(), { title: "Show the text as it is stored (R)" });
  page.on("drawn", () => {
    unfold.setAttribute("aria-pressed", String(transcript.folds.allOpen));
    raw.setAttribute("aria-pressed", String(page.raw));
  });
  page.on("focus", (name) => {
    if (name !== "find" && name !== "turn") return;
    const input = name === "find" ? find.input : turn.querySelector("input");
    input?.focus();
    input?.select();
  });
  return h("div.mr-toolbar", null, find.element, h("div.mr-row", null, filter, unfold, raw, turn));
}
