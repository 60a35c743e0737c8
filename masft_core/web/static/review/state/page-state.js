// One open trace and everything that the parts of the page share about it. They change it through its methods
// and hear of changes through its events, which `PageEvents` in types.d.ts lists.

import { asApiError } from "./api.js";
import { Codebook } from "./codebook.js";
import { Proposals } from "./proposals.js";
import { Review } from "./review.js";
import { bySpan, touches, Trace } from "./trace.js";

const AFTER_FIRST_PAINT_MS = 120;
const RETRY_MS = 2000;

export class PageState {
  /** @readonly @type {Call} Asks the server. An answer that the trace was read again emits "reread". */
  call;
  /** @readonly @type {Outbox} */
  outbox;
  /** @readonly @type {string} Empty until they have given their name. */
  annotator;
  /** @readonly @type {boolean} */
  adjudicating;
  /** @readonly @type {Trace} */
  trace;
  /** @readonly @type {Review} */
  review;
  /** @type {View} The server's latest answer, which the codebook and the proposals come from. */
  view;
  /** @type {Codebook} */
  codebook;
  /** @type {Proposals} */
  proposals;
  /** The turn that the keys act on. */
  cursor = 0;
  /** @type {Target | null} */
  target = null;
  /** @type {Prefix | null} What the next mode is for, and its first digit if that is typed. */
  prefix = null;
  /** @type {string | null} The id of the tag or proposal in hand. */
  active = null;
  /** @type {Hit[]} */
  hits = [];
  /** @type {Hit | null} The current one. */
  hit = null;
  /** @type {Set<string>} */
  hiddenAgents = new Set();
  /** @type {Set<string>} */
  hiddenKinds = new Set();
  /** @type {SideBySide | null} Another run, while it is side by side with this one. */
  sideBySide = null;
  /** @type {Map<number, Action["status"]>} By turn, how a call stands to the expected actions, once they were shown. */
  checked = new Map();
  /** Whether other people's labels are drawn. */
  comparing = false;
  /** @type {string | null} The id of the mode that finished reviews are being looked over for. */
  recheck;
  /** Whether text is drawn as it is stored, with no styles. */
  raw;
  /** What to say in place of going on, once it is known that no other trace of the queue needs this annotator. */
  atEnd = "";
  /** What the server said, once the trace has turned out to be deleted. */
  gone = "";
  /** @type {Map<keyof PageEvents, ((detail: any) => unknown)[]>} */
  #listeners = new Map();
  #closing = new AbortController();
  #loadedAt;
  /** @type {Promise<void> | null} */
  #revealing = null;

  /**
   * `view` is the server's answer, asked for at `time`.
   * @param {View} view @param {number} time @param {Identity} identity
   * @param {{ raw: boolean, recheck: string | null }} kept from the trace before
   */
  constructor(view, time, { call, outbox, annotator }, { raw, recheck }) {
    const { cut } = view;
    this.call = (route, body) =>
      call(route, "trace_id" in body && body.trace_id === this.trace.id ? { ...body, cut } : body).catch((error) => {
        if (asApiError(error).status === 409 && !this.signal.aborted) this.emit("reread");
        throw error;
      });
    this.raw = raw;
    this.recheck = recheck;
    this.outbox = outbox;
    this.annotator = annotator;
    this.adjudicating = view.source === "adjudicated";
    this.trace = new Trace(view.trace, view.window);
    this.review = new Review(this, outbox, { trace_id: this.trace.id, cut, round: view.round, source: view.source });
    this.view = view;
    this.#loadedAt = time;
    this.codebook = new Codebook(view.codebook);
    this.review.load(view, time);
    this.proposals = new Proposals(view, this.codebook, this.review);
    this.comparing = this.revealed;
    this.on("review", () => {
      this.proposals.forget();
      if (this.active && !this.activeTag && !this.activeProposal) this.activate(null);
    });
    const { signal } = this;
    outbox.addEventListener("change", (event) => this.review.hear(/** @type {CustomEvent} */ (event).detail), {
      signal,
    });
    outbox.addEventListener("refused", () => this.refresh(), { signal });
    addEventListener("focus", () => this.refresh(), { signal });
  }

  /** Aborts when the trace is closed. */
  get signal() {
    return this.#closing.signal;
  }

  close() {
    this.#closing.abort();
    this.#listeners.clear();
  }

  /**
   * @template {keyof PageEvents} Name
   * @param {Name | Name[]} events @param {(detail: PageEvents[Name]) => unknown} listener
   */
  on(events, listener) {
    for (const event of Array.isArray(events) ? events : [events])
      this.#listeners.set(event, [...(this.#listeners.get(event) ?? []), listener]);
  }

  /**
   * @template {keyof PageEvents} Name
   * @param {Name} event @param {PageEvents[Name] extends undefined ? [] : [PageEvents[Name]]} detail
   */
  emit(event, ...detail) {
    for (const listener of this.#listeners.get(event) ?? []) listener(detail[0]);
  }

  /** @param {string} message */
  say(message) {
    this.emit("notice", message);
  }

  mayWrite() {
    if (this.gone) {
      this.say(this.gone);
      return false;
    }
    if (!this.annotator) {
      this.say("Give your name first, so that your tags are saved under it.");
      this.emit("focus", "name");
    }
    return !!this.annotator;
  }

  /** Whether the server has sent other people's labels. */
  get revealed() {
    return this.view.others !== null;
  }

  get tags() {
    return [...this.review.labels.values()].sort(bySpan);
  }

  get activeTag() {
    return this.review.labels.get(this.active ?? "");
  }

  get activeProposal() {
    return this.active ? this.proposals.get(this.active) : undefined;
  }

  /** The label in hand, while the reader is still at it: another mode would stack on its span. */
  get stackable() {
    const label = this.activeTag ?? this.activeProposal?.label;
    return label && (!label.span || touches(label.span, this.cursor)) ? label : undefined;
  }

  /** The proposals to draw: suggestions still open, others' labels while comparing, and the one in hand. */
  get shownProposals() {
    return this.proposals.all.filter((proposal) =>
      proposal.machine ? proposal.id === this.active || this.proposals.stateOf(proposal) === "open" : this.comparing,
    );
  }

  /** @param {number} turn */
  moveCursor(turn) {
    if (turn === this.cursor) return;
    this.cursor = turn;
    this.emit("cursor");
  }

  /** @param {Target | null} target */
  aim(target) {
    if (!target && !this.target) return;
    this.target = target;
    this.expect(null);
    this.emit("target");
  }

  /** @param {boolean} comparing */
  setComparing(comparing) {
    this.comparing = comparing;
  }

  /** @param {Hit | null} hit @param {Hit[]} [hits] */
  setHit(hit, hits = this.hits) {
    this.hit = hit;
    this.hits = hits;
  }

  /** @param {SideBySide | null} sideBySide */
  setSideBySide(sideBySide) {
    this.sideBySide = sideBySide;
    this.emit("sideBySide");
  }

  /** @param {Queue} queue */
  setQueue(queue) {
    const end = queue.origin ? "This is the last trace of the list." : "No other trace is waiting for you.";
    this.atEnd = !queue.next || queue.all_done ? end : "";
    this.emit("queue", queue);
  }

  endRecheck() {
    if (!this.recheck) return;
    this.recheck = null;
    this.emit("review");
  }

  toggleRaw() {
    // Drawing again takes the browser's selection away, but the passage stays chosen.
    if (this.target?.live) this.aim({ span: this.target.span });
    this.raw = !this.raw;
    this.emit("styles");
  }

  /** @param {Verb | null} verb @param {string} [digit] */
  expect(verb, digit = "") {
    if (!verb && !this.prefix) return;
    this.prefix = verb && { verb, digit };
    this.emit("prefix");
  }

  /** @param {string | null} id */
  activate(id) {
    if (id === this.active) return;
    this.active = id;
    this.expect(null);
    this.emit("active");
  }

  /**
   * Takes a tag or a proposal in hand and scrolls to it.
   * @param {string} id @param {Span | null} span
   */
  visit(id, span) {
    this.aim(null);
    this.activate(id);
    if (span) this.emit("show", { turn: span.start_turn, span });
  }

  /**
   * Asks again for the review and for others' labels. With `reveal`, the server records that those were seen.
   * @param {{ reveal?: boolean }} [options]
   */
  async refresh({ reveal = false } = {}) {
    if (reveal) {
      this.#revealing = this.#ask(true, true).finally(() => (this.#revealing = null));
      return this.#revealing;
    }
    // A reveal on its way must not be undone by a later answer, and may be too early to show the latest change.
    const revealed = this.#revealing && (await this.#revealing.then(() => this.revealed));
    return this.#ask(revealed || this.comparing, false);
  }

  /** @param {boolean} compare @param {boolean} reveal */
  async #ask(compare, reveal) {
    const time = performance.now();
    const { trace_id, round } = this.review.address;
    try {
      const view = await this.call("review", { trace_id, round, adjudicate: this.adjudicating, compare, bare: true });
      if (this.signal.aborted || time < this.#loadedAt) return;
      if (view.rests_on !== this.view.rests_on)
        this.say("A review has changed since you opened this trace. Look again.");
      this.gone = "";
      this.#load({ ...this.view, ...view }, time);
      this.emit("review");
      this.emit("proposals");
    } catch (error) {
      const { status, message } = asApiError(error);
      if (status === 404) this.gone = message;
      if (reveal || this.gone) this.say(message);
    }
  }

  /** @param {View} view @param {number} time */
  #load(view, time) {
    this.view = view;
    this.#loadedAt = time;
    this.comparing &&= this.revealed;
    this.codebook = new Codebook(view.codebook);
    this.review.load(view, time);
    this.proposals = new Proposals(view, this.codebook, this.review);
  }

  /**
   * Asks until the server answers, and tells `onAway` each time that it does not. It never settles once the trace is closed.
   * @template {keyof Answers} Route
   * @param {Route} route @param {object} body @param {(message: string) => unknown} [onAway]
   * @returns {Promise<Answers[Route]>}
   */
  async keepAsking(route, body, onAway) {
    while (!this.signal.aborted) {
      try {
        return await this.call(route, body);
      } catch (error) {
        const { passing, message } = asApiError(error);
        if (!passing) throw error;
        onAway?.(message);
        await pause(RETRY_MS);
      }
    }
    return new Promise(() => {});
  }

  /** Fetches the outline, and the turns that the first window left out, nearest first. */
  async loadRest() {
    const { trace } = this;
    const trace_id = trace.id;
    await pause(AFTER_FIRST_PAINT_MS);
    try {
      trace.outline = await this.keepAsking("review/outline", { trace_id });
      this.emit("outline");
      while (!trace.complete) {
        trace.add(await this.keepAsking("review/turns", { trace_id, start: trace.firstMissing(this.cursor) }));
        this.emit("turns");
      }
    } catch (error) {
      this.say(asApiError(error).message);
    }
  }
}

/** @param {number} ms */
const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
