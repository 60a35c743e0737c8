// Puts another run beside the transcript and takes it away again, and goes from one difference to the next.

import { button, count, fill, h, signButton } from "../dom.js";
import { asApiError } from "../state/api.js";
import { SideBySide } from "./side-by-side.js";
import { outcomeFact } from "./siblings.js";

const MOST_MARKS_A_TURN = 1500;

export class Pairing {
  /** The heads of the two columns. */
  element = h("div.mr-pair-heads", { hidden: true });
  #page;
  #transcript;
  #panes;
  #visit;
  #asked = 0;
  #fetching = false;
  /** @type {Pane[]} The panes that were closed to make room. */
  #putAway = [];

  /** @param {PageState} page @param {Transcript} transcript @param {Acts["panes"]} panes @param {Acts["visit"]} visit */
  constructor(page, transcript, panes, visit) {
    this.#page = page;
    this.#transcript = transcript;
    this.#panes = panes;
    this.#visit = visit;
    /** @type {Promise<Siblings | null>} */
    this.siblings = page.keepAsking("review/siblings", { trace_id: page.trace.id }).catch(() => null);
    page.on("drawn", () => this.#catchUp());
    page.on(["drawn", "hits"], () => this.#paint());
    page.on("showInOtherRun", (hit) => this.#showOther(hit));
  }

  /** Opens the run that contrasts best, or closes the one that is open. */
  async toggle() {
    const page = this.#page;
    if (page.sideBySide) return this.close();
    try {
      const { contrast } = await page.call("review/siblings", { trace_id: page.trace.id });
      if (contrast) return this.open(contrast);
      page.say(page.trace.facts.why_hidden || "The project has no other run of this task.");
    } catch (error) {
      page.say(`No run could be put beside this one. ${asApiError(error).message}`);
    }
  }

  /** @param {string} id @param {boolean} [stay] where the reader is, and not where the runs first act differently */
  async open(id, stay) {
    const [page, asked] = [this.#page, ++this.#asked];
    const isWanted = () => asked === this.#asked && !page.signal.aborted;
    const slow = setTimeout(() => isWanted() && page.say("Aligning the two runs…"), 400);
    try {
      const sideBySide = await SideBySide.load(page, id);
      clearTimeout(slow);
      if (!isWanted()) return;
      page.say("");
      this.#set(sideBySide);
      const first = sideBySide.firstAction ?? sideBySide.differing.at(0);
      if (first === undefined) page.say("The two runs are the same, turn for turn.");
      else if (!stay) await this.#goTo(sideBySide, first);
    } catch (error) {
      clearTimeout(slow);
      if (isWanted()) page.say(`No run could be put beside this one. ${asApiError(error).message}`);
    }
  }

  close() {
    this.#asked += 1;
    this.#set(null);
  }

  /** @param {number} step */
  step(step) {
    const { sideBySide, cursor } = this.#page;
    if (!sideBySide) return this.#page.say("Put another run beside this one first (V).");
    const rows = sideBySide.differing;
    const row = step > 0 ? rows.find((n) => n > cursor) : rows.reverse().find((n) => n < cursor);
    if (row === undefined) return this.#page.say(`There is no ${step > 0 ? "later" : "earlier"} difference.`);
    this.#goTo(sideBySide, row).catch((error) => this.#page.say(asApiError(error).message));
  }

  /** @param {SideBySide | null} sideBySide */
  #set(sideBySide) {
    const page = this.#page;
    const wasOpen = !!page.sideBySide;
    this.element.hidden = !sideBySide;
    if (sideBySide) this.#drawHeads(sideBySide);
    if (!wasOpen) this.#putAway = [this.#panes.outline, this.#panes.task].filter((pane) => pane.isOpen);
    page.setSideBySide(sideBySide);
    if (wasOpen !== !!sideBySide) for (const pane of this.#putAway) pane.toggle(!sideBySide, { forNow: true });
  }

  /** @param {SideBySide} sideBySide */
  #drawHeads({ trace, equal }) {
    const own = this.#page.trace;
    /** @param {Trace} run */
    const title = ({ id, facts }) => [h("b", { title: facts.name }, facts.name || id), outcomeFact(facts.outcome)];
    const swap = { title: "Review that run, with this one beside it" };
    fill(
      this.element,
      h(
        "div.mr-row",
        null,
        title(own),
        h("small.mr-gap", null, `${equal.size.toLocaleString("en")} of ${count(own.length, "turn")} the same`),
        signButton("↑", "Previous difference ({)", () => this.step(-1)),
        signButton("↓", "Next difference (})", () => this.step(1)),
      ),
      h(
        "div.mr-row",
        null,
        title(trace),
        h("span.mr-gap"),
        button("Swap", () => this.#visit(trace.id, own.id), swap),
        signButton("×", "Close the other run (V)", () => this.close()),
      ),
    );
  }

  /** @param {SideBySide} sideBySide @param {number} row */
  async #goTo(sideBySide, row) {
    const [page, transcript] = [this.#page, this.#transcript];
    await sideBySide.fetchWords([row], transcript.folds);
    if (sideBySide !== page.sideBySide || page.signal.aborted) return;
    // The row above stays in sight, since it shows where the runs were still together.
    transcript.centre(row, 60);
    const [[own], [other]] = sideBySide.words.get(row) ?? [[], []];
    const turn = sideBySide.partner.get(row);
    if (sideBySide.extra.has(row)) return;
    if (own) page.emit("show", { turn: row, span: page.trace.span(row, own[0], row, own[1]) });
    else if (other && turn !== undefined) this.#showOther({ turn, start: other[0], end: other[1] });
  }

  /** @param {Hit} hit */
  #showOther(hit) {
    const { sideBySide } = this.#page;
    const transcript = this.#transcript;
    if (!sideBySide) return;
    const row = sideBySide.rowOf[hit.turn];
    sideBySide.reveal(hit);
    transcript.folds.separate(row);
    transcript.listing.exceptions.add(row);
    transcript.relist();
    if (!transcript.rows.has(row)) transcript.centre(row);
    this.#page.aim(null);
    const other = transcript.rows.get(row)?.pair?.others.get(hit.turn);
    const shown = hit.end > hit.start ? other?.text.ranges([[hit.start, hit.end]])[0] : other?.element;
    if (shown) transcript.bringIntoSight(shown.getBoundingClientRect());
    this.#page.moveCursor(row);
  }

  /** Fetches the styles and the differing words of what is drawn. If the server is away, the next drawing asks again. */
  async #catchUp() {
    const { sideBySide, call } = this.#page;
    if (!sideBySide || this.#fetching) return;
    const { rows, folds } = this.#transcript;
    const { trace } = sideBySide;
    const turns = [...rows.values()].flatMap(({ pair }) => [...(pair?.others.keys() ?? [])]);
    const plain = turns.filter((n) => !trace.styles.has(n));
    this.#fetching = true;
    const [words, styles] = await Promise.all([
      sideBySide.fetchWords([...rows.keys()], folds),
      plain.length ? call("review/styles", { trace_id: trace.id, turns: plain }) : null,
    ]).catch(() => []);
    this.#fetching = false;
    if (styles) trace.addStyles(styles);
    if (words || styles) this.#page.emit("styles");
  }

  /** Paints over the text, so that neither its elements nor a selection in it change. */
  #paint() {
    const { sideBySide } = this.#page;
    /** @type {Record<string, Range[]>} */
    const painted = { "mr-only-here": [], "mr-only-there": [], "mr-other-hit": [], "mr-current-other-hit": [] };
    /** @param {string} name @param {TurnRow["text"]} text @param {Extent[]} extents */
    const paint = (name, text, extents) =>
      extents.length && painted[name].push(...text.ranges(extents.slice(0, MOST_MARKS_A_TURN)));
    /** @param {(Hit | null)[]} hits @param {number} n @returns {Extent[]} */
    const inTurn = (hits, n) => hits.flatMap((hit) => (hit?.turn === n ? [[hit.start, hit.end]] : []));
    for (const [row, { text, pair }] of this.#transcript.rows) {
      if (!sideBySide || !pair) continue;
      const [own, other] = sideBySide.words.get(row) ?? [[], []];
      if (text && pair.others.size) paint("mr-only-here", text, own);
      for (const [n, turn] of pair.others) {
        if (n === sideBySide.partner.get(row)) paint("mr-only-there", turn.text, other);
        paint("mr-other-hit", turn.text, inTurn(sideBySide.hits, n));
        paint("mr-current-other-hit", turn.text, inTurn([sideBySide.hit], n));
      }
    }
    for (const [name, ranges] of Object.entries(painted)) {
      const highlight = new Highlight(...ranges);
      // Hits and the passage that is chosen show over a difference.
      highlight.priority = name.startsWith("mr-only") ? -1 : 0;
      if (ranges.length) CSS.highlights?.set(name, highlight);
      else CSS.highlights?.delete(name);
    }
  }
}
