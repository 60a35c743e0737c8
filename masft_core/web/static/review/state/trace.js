// A trace's turns as they arrive, and the arithmetic of spans.
//
// A span counts code points, as the server does. Browsers count UTF-16 units, called "units" here.

import { firstWhere } from "./sorted.js";

const ASTRAL = /[\ud800-\udbff]/g;
const AGENT_COLOURS = 8;

export class Trace {
  /** @type {Turn[]} Sparse until `complete`. */
  turns = [];
  /** @type {Map<number, Style>} By turn, once it has been near sight. */
  styles = new Map();
  /** @type {number[]} The turns that show an error, in order. */
  failed = [];
  /** @type {OutlineNode[]} */
  outline = [];
  #loaded = 0;

  /** @param {Facts} facts @param {TurnWindow} window */
  constructor(facts, window) {
    this.facts = facts;
    this.id = facts.trace_id;
    this.length = facts.n_turns;
    this.agents = facts.agents;
    this.add(window);
  }

  get complete() {
    return this.#loaded === this.length;
  }

  /**
   * A text that came earlier in the same window is sent as that turn's number.
   * @param {TurnWindow} turnWindow
   */
  add({ start, turns, styles }) {
    for (const [index, turn] of turns.entries()) {
      const n = start + index;
      if (this.turns[n]) continue;
      const text = typeof turn.text === "number" ? this.turns[turn.text].text : turn.text;
      this.turns[n] = { ...turn, text, seen: [] };
      for (const seen of turn.seen ?? [])
        this.turns[n].seen.push({ ...seen, start: this.toUnits(n, seen.start), end: this.toUnits(n, seen.end) });
      if (turn.failed) this.failed.push(n);
      this.#loaded += 1;
    }
    this.failed.sort((a, b) => a - b);
    this.addStyles(styles);
  }

  /** @param {Record<string, Style>} styles */
  addStyles(styles) {
    for (const [turn, { blocks, marks }] of Object.entries(styles)) {
      /** @param {number} points */
      const at = (points) => this.toUnits(Number(turn), points);
      this.styles.set(Number(turn), {
        blocks: blocks.map(([start, end, kind, size, closes]) => [at(start), at(end), kind, size, at(closes)]),
        marks: marks.map(([start, end, kind]) => [at(start), at(end), kind]),
      });
    }
  }

  /**
   * The first turn that has not arrived, looking from `turn` on and then from the start.
   * @param {number} [turn]
   * @returns {number | null}
   */
  firstMissing(turn = 0) {
    for (let n = turn; n < this.length; n++) if (!this.turns[n]) return n;
    return turn ? this.firstMissing() : null;
  }

  /** @param {string} speaker */
  colourOf(speaker) {
    return this.agents.includes(speaker) ? this.agents.indexOf(speaker) % AGENT_COLOURS : "none";
  }

  /**
   * Who answers for the turn: of a tool's result its caller, else the speaker, unless that is a tool or the log.
   * @param {number} n
   */
  agentOf(n) {
    const { speaker, recipient, answers } = this.turns[n] ?? {};
    const name = answers ? (this.turns[answers[0]]?.speaker ?? recipient) : speaker;
    return this.agents.find((agent) => agent === name) ?? null;
  }

  /**
   * The units at which the turn has a character that takes two.
   * @param {number} n
   */
  #pairs(n) {
    const turn = this.turns[n];
    return (turn.pairs ??= Array.from(turn.text.matchAll(ASTRAL), ({ index }) => index));
  }

  /** @param {number} n @param {number} points */
  toUnits(n, points) {
    const pairs = this.#pairs(n);
    return Math.min(points + firstWhere(pairs.length, (at) => pairs[at] - at >= points), this.turns[n].text.length);
  }

  /** @param {number} n @param {number} units */
  toPoints(n, units) {
    const pairs = this.#pairs(n);
    return units - firstWhere(pairs.length, (at) => pairs[at] + 2 > units);
  }

  /**
   * The span between two places given in units.
   * @param {number} startTurn @param {number} start @param {number} endTurn @param {number} end
   */
  span(startTurn, start, endTurn, end) {
    return {
      start_turn: startTurn,
      start_offset: this.toPoints(startTurn, start),
      end_turn: endTurn,
      end_offset: this.toPoints(endTurn, end),
    };
  }

  /** @param {number} first @param {number} last */
  wholeTurns(first, last) {
    return this.span(first, 0, last, this.turns[last].text.length);
  }

  /** @param {Span} span */
  isWholeTurns(span) {
    const last = this.turns[span.end_turn];
    return span.start_offset === 0 && !!last && this.toUnits(span.end_turn, span.end_offset) === last.text.length;
  }

  /**
   * The [start, end] units of turn `n` that a span touching it covers.
   * @param {Span} span @param {number} n
   * @returns {Extent}
   */
  extent(span, n) {
    return [
      n === span.start_turn ? this.toUnits(n, span.start_offset) : 0,
      n === span.end_turn ? this.toUnits(n, span.end_offset) : this.turns[n].text.length,
    ];
  }

  /**
   * The span's text, as far as it has arrived and no longer than `limit` units.
   * @param {Span} span @param {number} limit
   */
  quote(span, limit) {
    let text = "";
    let n = span.start_turn;
    for (; n <= span.end_turn && this.turns[n] && text.length <= limit; n++) {
      text += (n > span.start_turn ? "\n" : "") + this.turns[n].text.slice(...this.extent(span, n));
    }
    return { text: text.slice(0, limit), whole: n > span.end_turn && text.length <= limit };
  }
}

/**
 * @param {Span | null | undefined} span @param {number} turn
 */
export const touches = (span, turn) => !!span && span.start_turn <= turn && turn <= span.end_turn;

/** @param {Span | null} span */
export const spanKey = (span) =>
  span ? `${span.start_turn}:${span.start_offset}-${span.end_turn}:${span.end_offset}` : "";

/**
 * Reading order, with whole-trace labels first.
 * @param {{ span: Span | null }} one @param {{ span: Span | null }} other
 */
export function bySpan({ span: a }, { span: b }) {
  if (!a || !b) return Number(!!a) - Number(!!b);
  return a.start_turn - b.start_turn || a.start_offset - b.start_offset;
}

/** @param {Span | null} span */
export function titleOfSpan(span) {
  if (!span) return "whole trace";
  return span.start_turn === span.end_turn ? `turn ${span.start_turn}` : `turns ${span.start_turn}–${span.end_turn}`;
}
