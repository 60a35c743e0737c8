// Draws only the rows near the viewport, and keeps the reader's place while estimated heights become real ones.

import { arrange, h } from "../dom.js";
import { firstWhere } from "../state/sorted.js";

const OVERSCAN = 350;
const MOST_PASSES = 8;

export class Windowing {
  /** @type {Map<number, TurnRow>} By turn, the rows that are drawn now. */
  rows = new Map();
  /** @type {number[]} The turns that can be scrolled to, in order. */
  turns = [];
  #tops = new Float64Array(1);
  #heights;
  #source;
  #list = h("div.mr-turns");

  /**
   * `source` has estimate(turn), build(turn), and pinned(): turns to keep drawn even when out of sight.
   * @param {number} length
   * @param {{ estimate(turn: number): number, build(turn: number): TurnRow, pinned(): number[] }} source
   * @param {...Child} footer
   */
  constructor(length, source, ...footer) {
    this.#heights = new Float32Array(length);
    this.#source = source;
    this.element = h("div.mr-scroll", { tabindex: 0, role: "region", "aria-label": "Transcript" }, this.#list, footer);
  }

  /** The turn at the top of the viewport, and how many of its pixels are above. */
  get anchor() {
    // Scrolling stops on whole pixels, and so can stop just short of a turn.
    const index = this.#indexAt(this.element.scrollTop + 1);
    return { turn: this.turns[index] ?? 0, offset: this.element.scrollTop - this.#tops[index] };
  }

  /** The first and the last turn in sight. */
  get inSight() {
    const { scrollTop, clientHeight } = this.element;
    return [scrollTop + 1, scrollTop + clientHeight - 1].map((y) => this.turns[this.#indexAt(y)] ?? 0);
  }

  /**
   * The index in `turns` of this turn, or of the next one that is there.
   * @param {number} turn
   */
  indexOf(turn) {
    return Math.min(
      this.turns.length - 1,
      firstWhere(this.turns.length, (index) => this.turns[index] >= turn),
    );
  }

  /**
   * Sets the turns, and estimates again the height of all that are not drawn.
   * @param {number[]} turns
   */
  list(turns) {
    this.turns = turns;
    for (const turn of turns) if (!this.rows.has(turn)) this.#heights[turn] = this.#source.estimate(turn);
    this.#stack();
  }

  /** @param {Anchor} [anchor] */
  draw(anchor = this.anchor) {
    const { clientHeight, scrollTop } = this.element;
    let top = 0;
    for (let pass = 0; pass < MOST_PASSES; pass++) {
      top = Math.max(0, (this.#tops[this.indexOf(anchor.turn)] ?? 0) + anchor.offset);
      const reachable = Math.min(top, this.#tops[this.turns.length] - clientHeight);
      this.#fill(this.#indexAt(reachable - OVERSCAN), this.#indexAt(top + clientHeight + OVERSCAN));
      if (!clientHeight || !this.#measure()) break;
    }
    this.#positionRows();
    if (Math.abs(top - scrollTop) >= 1) this.element.scrollTop = top;
  }

  /** @param {number} y */
  #indexAt(y) {
    const after = firstWhere(this.turns.length, (index) => this.#tops[index + 1] > y);
    return Math.max(0, Math.min(after, this.turns.length - 1));
  }

  #stack() {
    this.#tops = new Float64Array(this.turns.length + 1);
    for (const [index, turn] of this.turns.entries()) this.#tops[index + 1] = this.#tops[index] + this.#heights[turn];
  }

  /** @param {number} first @param {number} last */
  #fill(first, last) {
    const pinned = this.#source.pinned().filter((turn) => this.turns[this.indexOf(turn)] === turn);
    const wanted = [...new Set([...this.turns.slice(first, last + 1), ...pinned])].sort((a, b) => a - b);
    this.rows = new Map(wanted.map((turn) => [turn, this.rows.get(turn) ?? this.#source.build(turn)]));
    arrange(
      this.#list,
      Array.from(this.rows.values(), (row) => row.frame),
    );
  }

  /** True if any height was other than thought. */
  #measure() {
    let changed = false;
    for (const [turn, row] of this.rows) {
      const { height } = row.frame.getBoundingClientRect();
      if (Math.abs(height - this.#heights[turn]) > 0.01) changed = true;
      this.#heights[turn] = height;
    }
    if (changed) this.#stack();
    return changed;
  }

  // Rows stay in the flow, so that dragging a selection across them behaves as in any page.
  #positionRows() {
    let bottom = 0;
    for (const [turn, row] of this.rows) {
      const index = this.indexOf(turn);
      row.frame.style.marginTop = `${this.#tops[index] - bottom}px`;
      bottom = this.#tops[index + 1];
    }
    this.#list.style.height = `${this.#tops.at(-1)}px`;
  }
}
