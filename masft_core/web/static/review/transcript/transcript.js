// The scrolling list of turns: which are listed, how they are folded, and where the reader is.

import { around, h, oncePerFrame, selected } from "../dom.js";
import { decorate } from "./decorations.js";
import { Folds } from "./folds.js";
import { drawLanes } from "./lanes.js";
import { Listing } from "./listing.js";
import { fetchStyles } from "./styling.js";
import { TurnRow } from "./turn-row.js";
import { highlightsOf } from "./turn-text.js";
import { Windowing } from "./windowing.js";

const PIXELS = { waiting: 140, folded: 25, frame: 40, line: 20, sticky: 34 };

export class Transcript {
  #page;
  #window;
  /** The turn from which Shift extends a range of turns. */
  #rangeStart = 0;
  /** @type {Anchor | null} */
  #anchor = null;
  /** @type {Showing | null} What is kept in sight as turns and styles arrive, until the reader scrolls. */
  #request = null;
  /** @type {Label[]} */
  #tags = [];
  /** @type {Proposal[]} */
  #proposals = [];
  #drawnAt = -1;

  /** @param {PageState} page */
  constructor(page) {
    this.#page = page;
    this.folds = new Folds(page.trace);
    this.listing = new Listing(page, this.folds);
    /** @type {ConstructorParameters<typeof Windowing>[1]} */
    const source = {
      estimate: (n) => this.#estimate(n),
      build: (n) => this.#build(n),
      pinned: () => this.#selectedTurns(),
    };
    this.#window = new Windowing(page.trace.length, source, (this.end = h("p.mr-end")));
    this.element = this.#window.element;
    this.element.addEventListener("scroll", () => this.#scrolled());
    this.element.addEventListener("click", (event) => this.#clicked(event));
    const resizing = new ResizeObserver(() => this.restore());
    resizing.observe(this.element);
    page.signal.addEventListener("abort", () => resizing.disconnect());

    // Measuring waits for the frame, so that all that a new tag changes is laid out once.
    const measure = oncePerFrame(() => this.element.isConnected && this.#draw());
    const catchUp = () => {
      if (this.listing.isOutdated) return this.relist();
      this.#updateRows();
      measure();
    };
    page.on(["review", "proposals"], catchUp);
    page.on("active", () => (page.proposals.all.length ? catchUp() : decorate(page, this)));
    page.on(["cursor", "target", "hits"], () => decorate(page, this));
    page.on("show", (request) => this.show(request));
    page.on("turns", () => this.#turnsArrived());
    page.on("filter", () => {
      this.listing.exceptions.clear();
      this.relist();
    });
    page.on("styles", () => {
      this.redraw();
      if (this.#request?.turn === page.cursor && selected().isCollapsed) this.#scrollTo(this.#request);
    });
    const { startsFolded } = this.folds;
    page.on("sideBySide", () => {
      const { sideBySide } = page;
      this.folds.startsFolded = sideBySide ? (n) => sideBySide.isQuiet(n) : startsFolded;
      this.folds.reset();
      this.rows.clear();
      this.#unfoldTags();
      this.folds.separate(page.cursor || -1);
      this.relist({ turn: page.cursor, offset: 0 });
    });
    fetchStyles(page, this);
    this.#unfoldTags();
  }

  get rows() {
    return this.#window.rows;
  }

  get inSight() {
    return this.#window.inSight;
  }

  /**
   * The listed turns in sight, and `margin` more to either side.
   * @param {number} margin
   */
  around(margin) {
    const [first, last] = this.inSight.map((turn) => this.#window.indexOf(turn));
    return this.#window.turns.slice(Math.max(0, first - margin), last + margin + 1);
  }

  /** Draws again at the place last read, as after the page was resized or put back into the document. */
  restore() {
    if (this.#anchor && this.element.clientHeight) this.#draw(this.#anchor);
  }

  /**
   * Draws for the first time, from this turn on.
   * @param {number} turn @param {boolean} open
   */
  start(turn, open) {
    if (open) this.folds.open(turn);
    else if (turn && this.folds.isUntouched(turn - 1)) this.folds.separate(turn);
    if (!this.#page.trace.turns[turn] && turn < this.#page.trace.length) this.#request = { turn, top: true };
    this.#page.moveCursor(turn);
    this.relist({ turn, offset: 0 });
  }

  /** @param {Anchor} [anchor] */
  relist(anchor = this.#window.anchor) {
    this.listing.update();
    const { turns, filtered } = this.listing;
    this.end.textContent = !this.#page.trace.length
      ? "This run has no turns."
      : `End of the trace${filtered ? `. The filter hides ${filtered} of its turns.` : ""}`;
    this.#window.list(turns);
    this.redraw(turns.includes(anchor.turn) ? anchor : { turn: anchor.turn, offset: 0 });
  }

  /** @param {Anchor} [anchor] */
  redraw(anchor) {
    this.#updateRows();
    this.#draw(anchor);
  }

  #updateRows() {
    this.#tags = [...this.#page.review.labels.values()];
    this.#proposals = this.#page.shownProposals;
    for (const row of this.rows.values()) row.update(this.#tags, this.#proposals);
  }

  /** @param {Showing} request */
  show(request) {
    const { turn, hit, open, top } = request;
    const { trace } = this.#page;
    this.#request = request;
    const extent = this.#extentOf(request);
    if (extent) this.folds.reveal(turn, ...extent);
    else if (open) this.folds.open(turn);
    const unlisted = this.#window.turns[this.#window.indexOf(turn)] !== turn;
    if (unlisted) {
      this.listing.exceptions.add(turn);
      this.folds.separate(turn);
    }
    if (unlisted || (this.listing.isGrouped(turn) && (extent || open))) this.relist();
    this.redraw(!top && this.rows.has(turn) ? undefined : { turn, offset: 0 });
    this.#scrollTo(request);
    // Going somewhere leaves the selection behind, and a hit that is gone to is selected.
    if (turn !== this.#page.cursor) this.#page.aim(null);
    if (hit && extent) this.#page.aim({ span: trace.span(turn, hit.start, turn, hit.end), hit: true });
    this.#page.moveCursor(turn);
  }

  /** @param {Showing} request @returns {Extent | undefined} */
  #extentOf({ turn, span, hit }) {
    const { trace } = this.#page;
    if (trace.turns[turn]) return hit ? [hit.start, hit.end] : span && trace.extent(span, turn);
  }

  /** @param {Showing} request */
  #scrollTo(request) {
    const [row, extent] = [this.rows.get(request.turn), this.#extentOf(request)];
    const range = extent && extent[1] > extent[0] && row?.text?.ranges([extent])[0];
    if (row) this.bringIntoSight((range || row.element).getBoundingClientRect(), range ? PIXELS.sticky : 0);
  }

  /**
   * Scrolls, unless the box is in sight already or shows as much as fits.
   * @param {DOMRect} box @param {number} [clearance]
   */
  bringIntoSight(box, clearance = PIXELS.sticky) {
    const view = this.element.getBoundingClientRect();
    if (box.top >= view.top + clearance - 1 && box.top + Math.min(box.height, view.height * 0.6) <= view.bottom) return;
    this.element.scrollTop += box.top - view.top - (clearance ? view.height / 4 : 0);
    this.#draw();
  }

  /**
   * Moves to the next listed turn (1) or the one before (-1). With `extend`, selects the turns passed.
   * @param {number} step @param {boolean} [extend]
   */
  step(step, extend) {
    const { turns } = this.#window;
    const from = this.#page.cursor;
    const turn = turns[this.#window.indexOf(from) + step];
    if (turn === undefined) return;
    if (extend && !this.#page.target?.turns) this.#rangeStart = from;
    this.show({ turn });
    if (extend) this.#aimAtTurns(turn);
  }

  /** @param {number} turn @param {boolean} [extend] */
  selectTurns(turn, extend) {
    const page = this.#page;
    const { span, turns } = page.target ?? {};
    if (!extend && turns && span?.start_turn === turn && span.end_turn === this.listing.lastWith(turn))
      return page.aim(null);
    if (!extend || !turns) this.#rangeStart = extend ? page.cursor : turn;
    page.moveCursor(turn);
    this.#aimAtTurns(turn);
  }

  /**
   * Unfolds a turn or folds it again; with `shut`, to one line. Turns that share a row first get one each.
   * @param {number} turn @param {boolean} [shut]
   */
  toggle(turn, shut) {
    if (!this.#page.trace.turns[turn]) return;
    const group = this.listing.groups.get(turn);
    if (group) for (const n of group) this.folds.separate(n);
    else if (shut) this.folds.fold(turn);
    else this.folds.toggle(turn);
    this.relist(this.#window.anchor.turn === turn ? { turn, offset: 0 } : undefined);
  }

  toggleAll() {
    this.folds.toggleAll();
    this.relist();
    this.show({ turn: this.#page.cursor });
  }

  /** @param {number} turn @param {number} step */
  turnPage(turn, step) {
    if (!this.#page.trace.turns[turn]) return;
    this.folds.turnPage(turn, step);
    this.show({ turn, top: true });
  }

  /**
   * Puts a turn in the middle of the view, as the minimap does, or so many pixels from its top.
   * @param {number} turn
   */
  centre(turn, above = this.element.clientHeight / 3) {
    this.#request = null;
    this.#draw({ turn, offset: -above });
    this.#page.moveCursor(this.#window.turns[this.#window.indexOf(turn)] ?? 0);
  }

  /** @param {number} turn */
  #aimAtTurns(turn) {
    const { trace } = this.#page;
    const [first, last] = [Math.min(turn, this.#rangeStart), this.listing.lastWith(Math.max(turn, this.#rangeStart))];
    if (trace.turns[first] && trace.turns[last]) this.#page.aim({ span: trace.wholeTurns(first, last), turns: true });
  }

  /** A passage that the annotator tagged is not hidden from them when they come back. */
  #unfoldTags() {
    const { trace, review } = this.#page;
    for (const { span } of review.labels.values()) {
      if (!span || trace.isWholeTurns(span)) continue;
      for (const n of [span.end_turn, span.start_turn]) {
        if (trace.turns[n] && !this.rows.get(n)?.text) this.folds.reveal(n, ...trace.extent(span, n));
      }
    }
  }

  #turnsArrived() {
    const waiting = this.#request && !this.rows.get(this.#request.turn)?.text ? this.#request : null;
    for (const [n, row] of this.rows) if (!row.text) this.rows.delete(n);
    this.#unfoldTags();
    this.folds.separate(waiting?.turn ?? -1);
    this.relist();
    if (waiting) this.show(waiting);
  }

  /** @param {number} n */
  #estimate(n) {
    if (!this.#page.trace.turns[n]) return PIXELS.waiting;
    const { state, from, to, seen } = this.folds.shown(n);
    if (state === "folded") return PIXELS.folded;
    const units = seen.reduce((left, { start, end }) => left - (end - start), to - from);
    return PIXELS.frame + PIXELS.line * (seen.length + Math.max(1, Math.ceil(units / 55)));
  }

  /** @param {number} n */
  #build(n) {
    const row = new TurnRow(n, this.#page, this);
    row.update(this.#tags, this.#proposals);
    return row;
  }

  /** The ends of a selection stay drawn, or scrolling during a drag would lose it. */
  #selectedTurns() {
    const { anchorNode, focusNode } = selected();
    /** @param {TurnRow} row */
    const holds = (row) => row.element.contains(anchorNode) || row.element.contains(focusNode);
    return [...this.rows].filter(([, row]) => holds(row)).map(([n]) => n);
  }

  /** @param {Anchor} [anchor] */
  #draw(anchor) {
    this.#window.draw(anchor);
    if (this.element.clientHeight) this.#anchor = this.#window.anchor;
    this.#drawnAt = this.element.scrollTop;
    for (const [n, row] of this.rows) drawLanes(row, n, this.#proposals, this.#page);
    decorate(this.#page, this);
    this.#page.emit("drawn");
  }

  #scrolled() {
    if (this.element.scrollTop === this.#drawnAt) return;
    this.#request = null;
    this.#draw();
    const [first, last] = this.inSight;
    const { cursor } = this.#page;
    if (cursor < first || cursor > last) this.#page.moveCursor(first);
  }

  /**
   * A click moves the cursor, and takes the highlight under it in hand. Further clicks go through those stacked there.
   * @param {MouseEvent} event
   */
  #clicked({ target }) {
    const page = this.#page;
    const row = around(target, "[data-row]");
    if (!row || around(target, "button, .mr-chip")) return;
    const turn = Number(row.dataset.row);
    page.moveCursor(turn);
    if (!selected().isCollapsed) return;
    const mark = around(target, "mark");
    const ids = mark ? [...highlightsOf(mark).keys()].reverse() : [];
    page.aim(null);
    page.activate(ids[(ids.indexOf(page.active) + 1) % ids.length] ?? null);
    if (this.listing.groups.has(turn) || (row.dataset.state === "folded" && around(target, "[data-turn]")))
      this.toggle(turn);
  }
}
