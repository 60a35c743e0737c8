// Another run beside the one under review: which of its turns stand in which row, and the words that differ.
// Rows are those of the transcript, so a row's number is that of a turn of the run under review.

import { Folds } from "../transcript/folds.js";
import { Trace } from "../state/trace.js";

/** Of a stretch that only the other run has, so many turns are drawn at once. */
export const PAGE_TURNS = 12;
/** Folds open to show what differs, unless that is more places than this. */
const FEW_DIFFERENCES = 8;

export class SideBySide {
  /** @type {Map<number, number>} By row, the other run's turn that stands level with it. */
  partner = new Map();
  /** @type {Set<number>} The rows that are the same in both runs. */
  equal = new Set();
  /** @type {Map<number, { first: number, last: number, from: number }>} By the row that they precede, the turns that
   * only the other run has. Those at its end have the number after the last row. `from` starts the page drawn. */
  extra = new Map();
  /** @type {number[]} By turn of the other run, its row. */
  rowOf = [];
  /** @type {Map<number, [own: Extent[], other: Extent[]]>} By row, once it has been in sight. */
  words = new Map();
  /** @type {Hit[]} */
  hits = [];
  /** @type {Hit | null} */
  hit = null;
  #page;

  /** @param {PageState} page @param {string} id */
  static async load(page, id) {
    const alignment = await page.call("review/align", { trace_id: page.trace.id, beside: id });
    const trace = new Trace(alignment.trace, { start: 0, turns: [], styles: {} });
    while (!trace.complete) trace.add(await page.call("review/turns", { trace_id: id, start: trace.firstMissing() }));
    return new SideBySide(page, trace, alignment);
  }

  /** @param {PageState} page @param {Trace} trace @param {Answers["review/align"]} alignment */
  constructor(page, trace, { pairs, lone_calls: [here, there] }) {
    this.#page = page;
    this.trace = trace;
    this.folds = new Folds(trace);
    const rows = page.trace.length;
    /** @param {number} row @param {number} end */
    const precede = (row, end) => {
      const first = this.rowOf.length;
      if (first < end) this.extra.set(row, { first, last: end - 1, from: first });
      while (this.rowOf.length < end) this.rowOf.push(Math.min(row, rows - 1));
    };
    for (const [own, other, equal] of pairs) {
      precede(own, other);
      this.partner.set(own, other);
      this.rowOf.push(own);
      if (equal) this.equal.add(own);
    }
    precede(rows, trace.length);
    const acting = [...here.slice(0, 1), ...there.slice(0, 1).map((turn) => this.rowOf[turn])];
    /** The first row at which one run makes a call that the other never makes. */
    this.firstAction = acting.length ? Math.min(...acting) : undefined;
    this.folds.startsFolded = (n) => trace.turns[n].kind === "log" && !!trace.turns[n].folded;
  }

  /**
   * Whether a row starts folded. Logs do even if they differ, as their times always will.
   * @param {number} row
   */
  isQuiet(row) {
    const turn = this.#page.trace.turns[row];
    return this.equal.has(row) || (turn?.kind === "log" && !!turn.folded);
  }

  /** The rows that have turns of the other run above or below them. */
  get rowsWithExtra() {
    return Array.from(this.extra.values(), ({ first }) => this.rowOf[first]);
  }

  /** The rows at which the runs differ, in order. */
  get differing() {
    const extra = new Set(this.rowsWithExtra);
    return [...Array(this.#page.trace.length).keys()].filter((row) => extra.has(row) || !this.isQuiet(row));
  }

  /**
   * Fetches the words that differ in these rows, and opens the folds that would hide them. True if any were lacking.
   * @param {number[]} rows @param {Folds} ownFolds
   */
  async fetchWords(rows, ownFolds) {
    const { trace: own, call } = this.#page;
    /** @type {[number, number][]} */
    const pairs = [];
    for (const row of rows) {
      const other = this.partner.get(row);
      if (other !== undefined && own.turns[row] && !this.equal.has(row) && !this.words.has(row))
        pairs.push([row, other]);
    }
    if (!pairs.length) return false;
    const found = await call("review/words", { trace_id: own.id, beside: this.trace.id, pairs });
    for (const [index, [row, other]] of pairs.entries()) {
      /** @param {Trace} trace @param {Folds} folds @param {number} n @param {Extent[]} points */
      const take = (trace, folds, n, points) => {
        /** @type {Extent[]} */
        const extents = points.map(([start, end]) => [trace.toUnits(n, start), trace.toUnits(n, end)]);
        if (extents.length <= FEW_DIFFERENCES && !this.isQuiet(row))
          for (const extent of [...extents].reverse()) folds.reveal(n, ...extent);
        return extents;
      };
      const [inOwn, inOther] = found[index];
      this.words.set(row, [take(own, ownFolds, row, inOwn), take(this.trace, this.folds, other, inOther)]);
    }
    return true;
  }

  /**
   * Pages and unfolds, so that this part of the other run's turn is drawn.
   * @param {Hit} hit
   */
  reveal({ turn, start, end }) {
    this.folds.reveal(turn, start, end);
    for (const extra of this.extra.values()) {
      if (extra.first <= turn && turn <= extra.last) extra.from = turn - ((turn - extra.first) % PAGE_TURNS);
    }
  }

  /**
   * Takes the other run's search hits, and returns them with the transcript's in reading order. A turn that both runs
   * have is drawn once, so its hits count once.
   * @param {Hit[]} own @param {Hit[]} other
   */
  merge(own, other) {
    /** @param {Hit} hit */
    const isDrawn = ({ turn }) => !this.equal.has(this.rowOf[turn]) || this.partner.get(this.rowOf[turn]) !== turn;
    this.hit = null;
    this.hits = other.filter(isDrawn).map((hit) => ({ ...hit, row: this.rowOf[hit.turn] }));
    /** @param {Hit} hit */
    const readingOrder = ({ turn, row }) =>
      row === undefined ? turn : row + (turn < (this.partner.get(row) ?? 0) ? -0.25 : 0.25);
    return [...own, ...this.hits].sort((a, b) => readingOrder(a) - readingOrder(b));
  }
}
