// The run as a tree beside the transcript. It follows the current turn, and marks errors, tags and causes.

import { afterPaint, count, fill, h, KeyedList, oncePerFrame } from "../dom.js";
import { firstWhere } from "../state/sorted.js";

/** @typedef {{ node: OutlineNode, depth: number, open: boolean, parent: number }} Row */

/** Only the rows in sight are drawn, which needs their height. */
const ROW_PIXELS = 23;
/** A tree of up to this many nodes starts open. In a larger one, only the way to the current turn is. */
const SMALL = 60;

/** @param {OutlineNode[]} nodes @returns {number} */
const sizeOf = (nodes) => nodes.reduce((size, { children }) => size + 1 + sizeOf(children), 0);
const compact = new Intl.NumberFormat("en", { notation: "compact" });
/** @param {number} seconds */
const duration = (seconds) =>
  seconds < 100 ? `${Number(seconds.toPrecision(2))} s` : `${Math.round(seconds / 60)} min`;

export class Outline {
  #page;
  #leave;
  #list = new KeyedList(h("div.mr-nodes"));
  /** @type {Row[]} */
  #rows = [];
  #current = -1;
  /** @type {Map<OutlineNode, boolean>} What the reader opened or closed. */
  #chosen = new Map();
  #small = false;

  /** @param {PageState} page @param {() => void} leave */
  constructor(page, leave) {
    this.#page = page;
    this.#leave = leave;
    const draw = oncePerFrame(() => this.#draw());
    const follow = oncePerFrame(() => this.#rows[this.#current]?.node.first !== page.cursor && this.#relist());
    /** @type {Attributes} */
    const attributes = {
      role: "tree",
      tabindex: 0,
      "aria-label": "Outline",
      onscroll: draw,
      onkeydown: (event) => this.#key(event),
    };
    this.element = h("div.mr-outline", attributes, this.#list.element);
    page.on("outline", () => {
      this.#small = sizeOf(page.trace.outline) <= SMALL;
      if (!page.trace.outline.length) fill(this.element, h("p.mr-empty", null, "No agent speaks in this run."));
      this.#relist();
    });
    page.on("cursor", follow);
    page.on(
      ["review", "turns"],
      afterPaint(() => this.#draw()),
    );
    page.on("layout", () => this.#relist());
    page.on("focus", (name) => name === "outline" && this.element.focus());
  }

  /**
   * @param {OutlineNode} [current] by default, the innermost node that the current turn belongs to
   * @param {boolean} [stay] where it is scrolled to, even with that node out of sight
   */
  #relist(current, stay) {
    const { cursor, trace } = this.#page;
    /** @type {Row[]} */
    const rows = (this.#rows = []);
    /** @param {OutlineNode[]} nodes @param {number} depth @param {number} parent */
    const add = (nodes, depth, parent) => {
      for (const node of nodes) {
        const onTheWay = node.first <= cursor && cursor <= node.last && node !== current;
        const open =
          node.children.length > 0 && (this.#chosen.get(node) ?? (node.kind !== "loop" && (this.#small || onTheWay)));
        rows.push({ node, depth, open, parent });
        if (open) add(node.children, depth + 1, rows.length - 1);
      }
    };
    add(trace.outline, 0, -1);
    const exact = rows.findLastIndex(({ node }) =>
      current ? node === current : node.kind === "call" && node.last === cursor,
    );
    this.#current =
      exact >= 0
        ? exact
        : Math.max(
            0,
            rows.findLastIndex(({ node }) => node.first <= cursor),
          );
    this.#list.element.style.height = `${rows.length * ROW_PIXELS}px`;
    const { scrollTop, clientHeight } = this.element;
    const top = this.#current * ROW_PIXELS;
    if (!stay && (top < scrollTop || top + ROW_PIXELS > scrollTop + clientHeight))
      this.element.scrollTop = top - clientHeight / 3;
    this.#draw();
  }

  #draw() {
    const { review, codebook, trace } = this.#page;
    const first = Math.max(0, Math.floor(this.element.scrollTop / ROW_PIXELS) - 4);
    const rows = this.#rows.slice(first, first + 8 + Math.ceil(innerHeight / ROW_PIXELS));
    const tags = [...review.labels.values()];
    /** @param {number} turn */
    const errorsBefore = (turn) => firstWhere(trace.failed.length, (at) => trace.failed[at] >= turn);
    this.#list.element.style.paddingTop = `${first * ROW_PIXELS}px`;
    this.#list.show(
      rows.map((row, offset) => {
        const { kind, first: start, last: end } = row.node;
        // Other turns can lie between a call and its result.
        /** @param {number | null} turn */
        const holds = (turn = -1) =>
          turn !== null && (kind === "call" ? turn === start || turn === end : start <= turn && turn <= end);
        const tagged = row.open ? [] : tags.filter(({ span }) => span && holds(span.start_turn));
        const marks = {
          errors: errorsBefore(end + 1) - errorsBefore(kind === "call" ? end : start),
          colours: [...new Set(tagged.map(({ mode_id }) => codebook.get(mode_id).colour))],
          cause: row.open ? undefined : review.attributions.find(({ turn }) => holds(turn))?.rank,
        };
        const index = first + offset;
        const signature = JSON.stringify([kind, start, row.node.name, row.open, index === this.#current, marks]);
        return { key: index, signature, build: () => this.#item(index, marks) };
      }),
    );
    this.element.setAttribute("aria-activedescendant", `mr-node-${this.#current}`);
  }

  /** @param {number} index @param {{ errors: number, colours: Mode["colour"][], cause?: number }} marks */
  #item(index, { errors, colours, cause }) {
    const { node, depth, open, parent } = this.#rows[index];
    const sameSpeaker = node.kind !== "call" && this.#rows[parent]?.node.name === node.name;
    const { kind, name, gist, first, last, times, tokens, seconds, children } = node;
    const costs = [tokens && `${compact.format(tokens)} tokens`, seconds && duration(seconds)]
      .filter(Boolean)
      .join(" · ");
    // A step has room for one figure: how long a slow call took, or else the tokens.
    const slow = kind === "call" && !!seconds && seconds >= 1;
    const shownCost = children.length ? costs : slow ? duration(seconds) : tokens ? costs.split(" · ")[0] : "";
    const status = kind === "call" && (errors ? "✕" : node.answered ? "✓" : "…");
    const attributes = {
      id: `mr-node-${index}`,
      role: "treeitem",
      style: `--mr-depth:${Math.min(depth, 6)}`,
      title: [`${name}, ${last > first ? `turns ${first}–${last}` : `turn ${first}`}`, gist, costs]
        .filter(Boolean)
        .join("\n"),
      "aria-level": depth + 1,
      "aria-selected": String(index === this.#current),
      "aria-expanded": children.length ? String(open) : null,
      "data-kind": kind,
      "data-agent": this.#page.trace.colourOf(name),
      "data-failed": errors > 0,
      onclick: () => {
        this.#goTo(index);
        this.#leave();
      },
    };
    /** @param {MouseEvent} event */
    const twist = (event) => {
      event.stopPropagation();
      this.#chosen.set(node, !open);
      this.#relist(undefined, true);
      this.#leave();
    };
    return h(
      "div.mr-node",
      attributes,
      h("span.mr-twist", { onclick: children.length ? twist : undefined }, status),
      times > 1 && h("span.mr-times", { "data-often": times > 2 }, `×${times}`),
      !sameSpeaker && h("span.mr-node-name", null, name),
      h("span.mr-gist", null, !open && kind !== "attempt" && !(costs && children.length) && gist),
      h("span.mr-cost", null, shownCost.replace("tokens", "tok")),
      cause !== undefined && h("span.mr-node-cause", null, cause === 1 ? "◆" : "◇"),
      colours.map((colour) => h("i.mr-tagged", { "data-colour": colour, "aria-label": "tagged" })),
      errors > 0 &&
        !status &&
        !open &&
        h("span.mr-failed", { "aria-label": count(errors, "error") }, errors > 1 ? `✕${errors}` : "✕"),
    );
  }

  /** @param {number} index */
  #goTo(index) {
    const row = this.#rows[index];
    if (!row) return;
    // Moving through the tree opens and closes nothing by the way.
    for (const { node, open } of this.#rows)
      if (open && !this.#chosen.has(node) && this.element.matches(":focus-visible")) this.#chosen.set(node, true);
    this.#page.emit("show", { turn: row.node.first, top: true });
    this.#relist(row.node);
  }

  /** @param {KeyboardEvent} event */
  #key(event) {
    const at = this.#current;
    const row = this.#rows[at];
    if (!row || event.altKey) return;
    /** @param {boolean} open */
    const twist = (open) => {
      this.#chosen.set(row.node, open);
      this.#relist(row.node);
    };
    /** @type {Record<string, () => unknown>} */
    const moves = {
      ArrowDown: () => this.#goTo(at + 1),
      ArrowUp: () => this.#goTo(at - 1),
      ArrowRight: () => (row.open ? this.#goTo(at + 1) : twist(true)),
      ArrowLeft: () => (row.open ? twist(false) : this.#goTo(row.parent)),
      Home: () => this.#goTo(0),
      End: () => this.#goTo(this.#rows.length - 1),
      Enter: this.#leave,
    };
    if (event.key in moves) event.preventDefault();
    moves[event.key]?.();
  }
}
