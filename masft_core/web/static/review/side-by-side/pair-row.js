// A row of the transcript with the other run's turns to its right. Those can be read and searched, but not tagged.

import { arrange, button, count, h, KeyedList } from "../dom.js";
import { blocksOf } from "../transcript/blocks.js";
import { KIND_NAMES, link } from "../transcript/turn-head.js";
import { TurnText } from "../transcript/turn-text.js";
import { PAGE_TURNS } from "./side-by-side.js";

class OtherTurn {
  #page;
  #sideBySide;
  #redraw;
  #parts = new KeyedList(h("div.mr-turn-body"));

  /** @param {number} n @param {PageState} page @param {SideBySide} sideBySide @param {() => void} redraw */
  constructor(n, page, sideBySide, redraw) {
    this.n = n;
    this.#page = page;
    this.#sideBySide = sideBySide;
    this.#redraw = redraw;
    const { trace, folds } = sideBySide;
    const turn = trace.turns[n];
    this.text = new TurnText(n, turn, {
      setOpen: (start, end, open) => this.#change(() => folds.setInside(n, start, end, open)),
      goTo: ([source, start]) => page.emit("showInOtherRun", { turn: source, start, end: start + 1 }),
    });
    // `data-turn` stands for a turn of the run under review.
    this.text.element.removeAttribute("data-turn");
    this.text.element.dataset.besideTurn = String(n);
    const edges = `${turn.answers?.[0] === n - 1 ? "" : " top"}${turn.result === n + 1 ? "" : " bottom"}`;
    const attributes = {
      role: "group",
      "aria-label": `Turn ${n} of the other run`,
      "data-agent": page.trace.colourOf(turn.answers ? (turn.recipient ?? "") : turn.speaker),
      "data-failed": turn.failed,
      "data-card": turn.kind.startsWith("tool_") && `card${edges}`,
    };
    this.element = h("div.mr-turn", attributes, this.#parts.element);
  }

  /** @param {() => void} change */
  #change(change) {
    change();
    this.#redraw();
  }

  update() {
    const { n } = this;
    const { trace, folds } = this.#sideBySide;
    const turn = trace.turns[n];
    const shown = folds.shown(n);
    const [folded, { raw }] = [shown.state === "folded", this.#page];
    const style = raw || folded ? undefined : trace.styles.get(n);
    const plain = folded ? "preview" : raw || /^(tool_|log)/.test(turn.kind) ? "code" : "prose";
    this.element.dataset.state = shown.state;
    const blocks = blocksOf(turn, shown, style?.blocks ?? [], plain, (...fold) => folds.isOpenInside(n, ...fold));
    this.text.show(blocks, style?.marks, []);
    const left = turn.text.length - shown.to;
    /** @param {string} label @param {() => void} change */
    const more = (label, change) =>
      h(
        "div.mr-more",
        null,
        link(label, () => this.#change(change)),
      );
    const later = () => (shown.state === "paged" ? folds.turnPage(n, 1) : folds.open(n));
    this.#parts.show([
      { key: "head", signature: shown.state, build: () => this.#head(!folded) },
      shown.from > 0 && { key: "earlier", build: () => more("‹ Earlier", () => folds.turnPage(n, -1)) },
      { key: "text", build: () => this.text.element },
      left > 0 && !folded && { key: left, build: () => more(`Show ${count(left, "more character")}`, later) },
    ]);
  }

  /** @param {boolean} open */
  #head(open) {
    const { n } = this;
    const { trace, folds } = this.#sideBySide;
    const { speaker, recipient, kind, answers, failed } = trace.turns[n];
    const fold = { tabindex: -1, "aria-label": open ? "Fold" : "Unfold", "aria-expanded": String(open) };
    return h(
      "div.mr-turn-head",
      null,
      button("", () => this.#change(() => (open ? folds.fold(n) : folds.open(n))), fold, "button.mr-fold"),
      h("span.mr-number", null, String(n)),
      !(answers && speaker === "tool") && h("span.mr-speaker", null, speaker),
      recipient && !kind.startsWith("tool_") && h("span.mr-recipient", null, `→ ${recipient}`),
      KIND_NAMES[kind] !== speaker && KIND_NAMES[kind] && h("span.mr-kind", null, KIND_NAMES[kind]),
      failed && h("span.mr-failed", null, "✕ error"),
    );
  }
}

export class PairRow {
  /** @type {Map<number, OtherTurn>} By their numbers in the other run, the turns that are drawn. */
  others = new Map();
  element = h("div.mr-pair");
  #row;
  #page;
  #sideBySide;
  #transcript;
  #cells = { above: h("div.mr-other.is-extra"), level: h("div.mr-other"), below: h("div.mr-other.is-extra") };

  /** @param {TurnRow} row @param {PageState} page @param {SideBySide} sideBySide @param {Transcript} transcript */
  constructor(row, page, sideBySide, transcript) {
    this.#row = row;
    this.#page = page;
    this.#sideBySide = sideBySide;
    this.#transcript = transcript;
    this.element.append(this.#cells.above, row.element, this.#cells.level, this.#cells.below);
  }

  update() {
    const { n } = this.#row;
    const sideBySide = this.#sideBySide;
    const before = this.others;
    this.others = new Map();
    /** @param {number} turn */
    const drawn = (turn) => {
      const other = before.get(turn) ?? new OtherTurn(turn, this.#page, sideBySide, () => this.#transcript.redraw());
      this.others.set(turn, other);
      other.update();
      return other.element;
    };
    const isShared = sideBySide.equal.has(n) || this.#transcript.listing.groups.has(n);
    const partner = isShared ? undefined : sideBySide.partner.get(n);
    this.element.dataset.pair = isShared ? "same" : partner === undefined ? "alone" : "differs";
    arrange(this.#cells.above, this.#stretch(n, drawn));
    arrange(this.#cells.level, partner === undefined ? [] : [drawn(partner)]);
    arrange(this.#cells.below, n + 1 === this.#page.trace.length ? this.#stretch(n + 1, drawn) : []);
  }

  /** @param {number} row @param {(turn: number) => HTMLElement} drawn */
  #stretch(row, drawn) {
    const extra = this.#sideBySide.extra.get(row);
    if (!extra) return [];
    const { first, last, from } = extra;
    const to = Math.min(last, from + PAGE_TURNS - 1);
    /** @param {string} label @param {number} turn */
    const pager = (label, turn) =>
      h(
        "div.mr-more",
        null,
        link(label, () => this.#page.emit("showInOtherRun", { turn, start: 0, end: 0 })),
      );
    return [
      ...(from > first ? [pager(`‹ ${count(from - first, "earlier turn")}`, from - PAGE_TURNS)] : []),
      ...Array.from({ length: to - from + 1 }, (_, index) => drawn(from + index)),
      ...(to < last ? [pager(`${count(last - to, "later turn")} ›`, to + 1)] : []),
    ];
  }
}
