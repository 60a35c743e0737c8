// Turns the browser's text selection into a span, and moves it from the keyboard.

import { isField, selected } from "../dom.js";
import { spanKey, touches } from "../state/trace.js";

/** @type {Record<string, [direction: string, reach: string]>} */
const MOVES = {
  ArrowRight: ["forward", "word"],
  ArrowLeft: ["backward", "word"],
  ArrowDown: ["forward", "lineboundary"],
  ArrowUp: ["backward", "lineboundary"],
};

export class Selecting {
  #page;
  #transcript;

  /** @param {PageState} page @param {Transcript} transcript */
  constructor(page, transcript) {
    this.#page = page;
    this.#transcript = transcript;
    document.addEventListener("selectionchange", () => this.sync(), { signal: page.signal });
    document.addEventListener("focusin", ({ target }) => isField(target) && this.#keep(), { signal: page.signal });
    page.on(
      "target",
      () => !page.target?.live && this.#inTranscript() && !selected().isCollapsed && selected().removeAllRanges(),
    );
  }

  /** Makes the selection the page's target. Keys call this too, since the browser tells of a selection late. */
  sync() {
    const page = this.#page;
    const span = this.read();
    if (span) {
      if (page.target?.live && spanKey(span) === spanKey(page.target.span)) return;
      if (!touches(span, page.cursor)) page.moveCursor(span.start_turn);
      page.aim({ span, live: true });
    } else if (isField(document.activeElement)) this.#keep();
    else if (page.target?.live) {
      page.aim(null);
    }
  }

  /** Typing in a field takes the browser's selection away, but the passage stays chosen. */
  #keep() {
    const { target } = this.#page;
    const span = this.read() ?? (target?.live ? target.span : null);
    if (span) this.#page.aim({ ...target, span, live: false });
  }

  /** The selected span, without any speaker name, turn number or control that the selection passes over. */
  read() {
    const selection = selected();
    if (!selection.rangeCount) return null;
    // Firefox splits a selection into several ranges around what cannot be selected.
    const range = selection.getRangeAt(0).cloneRange();
    const { endContainer, endOffset } = selection.getRangeAt(selection.rangeCount - 1);
    range.setEnd(endContainer, endOffset);
    if (range.collapsed) return null;
    const parts = [];
    for (const [n, { text, shown }] of this.#transcript.rows) {
      if (!text || !range.intersectsNode(text.element)) continue;
      /** @param {Node} node @param {number} offset */
      const edge = (node, offset) => (text.element.contains(node) ? text.offsetOf(node, offset) : null);
      const [start, end] = [edge(range.startContainer, range.startOffset), edge(range.endContainer, range.endOffset)];
      // An end that is outside the text reaches only as far as the reader could see.
      const part = { n, start: start ?? shown.from, end: end ?? shown.to };
      if (part.end > part.start) parts.push(part);
    }
    const [first, last] = [parts[0], parts.at(-1)];
    return last ? this.#page.trace.span(first.n, first.start, last.n, last.end) : null;
  }

  /** Selects the current search hit, or else the first word in sight in the current turn. */
  begin() {
    const { cursor, hit, trace } = this.#page;
    if (this.#transcript.rows.get(cursor)?.shown.state === "folded")
      this.#transcript.show({ turn: cursor, open: true });
    const row = this.#transcript.rows.get(cursor);
    if (!row?.text) return;
    const { from, to } = row.shown;
    const words = [...trace.turns[cursor].text.slice(from, to).matchAll(/\S+/g)];
    /** @param {RegExpExecArray} word */
    const rangeOf = (word) => row.text.ranges([[from + word.index, from + word.index + word[0].length]])[0];
    const top = row.element.querySelector(".mr-turn-head")?.getBoundingClientRect().bottom ?? 0;
    const word = words.find((word) => rangeOf(word).getBoundingClientRect().top >= top - 2) ?? words[0];
    const range =
      hit?.turn === cursor && hit.end <= to ? row.text.ranges([[hit.start, hit.end]])[0] : word && rangeOf(word);
    if (!range) return;
    selected().setBaseAndExtent(range.startContainer, range.startOffset, range.endContainer, range.endOffset);
    this.sync();
    this.#page.say("Arrows move the selection by word and line; with Shift they extend it.");
  }

  /**
   * An arrow key moves the selection to another word, or extends it. False if nothing is selected.
   * @param {string} key @param {boolean} extend
   */
  move(key, extend) {
    if (!this.read()) return false;
    const selection = selected();
    const [direction, reach] = MOVES[key];
    const unit = reach === "word" ? "word" : "line";
    if (extend) {
      selection.modify("extend", direction, unit);
      if (unit === "line") selection.modify("extend", direction, reach);
    } else {
      if (key === "ArrowRight") selection.collapseToEnd();
      else selection.collapseToStart();
      selection.modify("move", direction, unit);
      if (key === "ArrowRight") selection.modify("move", "backward", "word");
      selection.modify("extend", "forward", "word");
    }
    const edge = new Range();
    if (selection.focusNode) edge.setStart(selection.focusNode, selection.focusOffset);
    if (this.#inTranscript() && edge.getClientRects().length)
      this.#transcript.bringIntoSight(edge.getBoundingClientRect());
    this.sync();
    return true;
  }

  #inTranscript() {
    return this.#transcript.element.contains(selected().anchorNode);
  }
}
