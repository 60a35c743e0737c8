// One open trace and everything that the parts of the page share about it. The parts talk only through its events.
//
// Events: "turns", "repeats" (more has arrived), "review", "proposals", "cursor", "target", "active", "hits",
// "filter", "prefix", "notice", "drawn", "queue", "theme", and the requests "show", "focus" and "define".

import { Codebook } from "./codebook.js";
import { Proposals } from "./proposals.js";
import { Review } from "./review.js";
import { bySpan, touches, Trace } from "./trace.js";

const AFTER_FIRST_PAINT_MS = 120;
const RETRY_MS = 2000;

export class Desk {
  /** The turn that the keys act on. */
  cursor = 0;
  /** What a mode would be put on: { span, live }. A null span is the whole trace; a live one is the browser's selection. */
  target = null;
  /** The id of the tag or proposal in hand. */
  active = null;
  /** Search hits { turn, start, end } in units, and the current one. */
  hits = [];
  hit = null;
  hiddenAgents = new Set();
  hiddenKinds = new Set();
  comparing = false;
  /** True once it is known that no other trace of the queue needs this annotator. */
  isLast = false;
  #listeners = new Map();
  #closing = new AbortController();
  #loadedAt = 0;
  #revealing = null;

  /** `view` is the server's answer, asked for at `time`. */
  constructor(view, time, { call, outbox, annotator }) {
    Object.assign(this, { call, outbox, annotator });
    this.adjudicating = view.source === "adjudicated";
    this.trace = new Trace(view.trace, view.window);
    this.review = new Review(this, outbox, { trace_id: this.trace.id, round: view.round, source: view.source });
    this.#load(view, time);
    this.comparing = view.others !== null;
    this.on("review", () => {
      this.proposals.forget();
      if (this.active && !this.activeTag && !this.activeProposal) this.activate(null);
    });
    const { signal } = this;
    outbox.addEventListener("change", (event) => this.review.hear(event.detail), { signal });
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

  on(events, listener) {
    for (const event of events.split(" "))
      this.#listeners.set(event, [...(this.#listeners.get(event) ?? []), listener]);
  }

  emit(event, detail) {
    for (const listener of this.#listeners.get(event) ?? []) listener(detail);
  }

  say(message) {
    this.emit("notice", message);
  }

  mayWrite() {
    if (!this.annotator) {
      this.say("Give your name first, so that your tags are saved under it.");
      this.emit("focus", "name");
    }
    return !!this.annotator;
  }

  get tags() {
    return [...this.review.labels.values()].sort(bySpan);
  }

  get activeTag() {
    return this.review.labels.get(this.active);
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

  moveCursor(turn) {
    if (turn === this.cursor) return;
    this.cursor = turn;
    this.emit("cursor");
  }

  aim(target) {
    if (!target && !this.target) return;
    this.target = target;
    this.emit("target");
  }

  activate(id) {
    if (id === this.active) return;
    this.active = id;
    this.emit("active");
  }

  /** Takes a tag or a proposal in hand and scrolls to it. */
  visit(id, span) {
    this.aim(null);
    this.activate(id);
    if (span) this.emit("show", { turn: span.start_turn, span });
  }

  /** Asks again for the review and for others' labels. With `reveal`, the server records that those were seen. */
  async refresh({ reveal = false } = {}) {
    if (reveal) {
      this.#revealing = this.#ask(true, true).finally(() => (this.#revealing = null));
      return this.#revealing;
    }
    // A reveal on its way must not be undone by a later answer, and may be too early to show the latest change.
    const revealed = this.#revealing && (await this.#revealing.then(() => this.view.others !== null));
    return this.#ask(revealed || this.comparing, false);
  }

  async #ask(compare, reveal) {
    const time = performance.now();
    const { trace_id, round } = this.review.address;
    try {
      const view = await this.call("review", { trace_id, round, adjudicate: this.adjudicating, compare, bare: true });
      if (this.signal.aborted || time < this.#loadedAt) return;
      this.#load({ ...this.view, ...view }, time);
      this.emit("review");
      this.emit("proposals");
    } catch (error) {
      if (reveal) this.say(error.message);
    }
  }

  #load(view, time) {
    this.view = view;
    this.#loadedAt = time;
    this.comparing &&= view.others !== null;
    this.codebook = new Codebook(view.codebook);
    this.review.load(view, time);
    this.proposals = new Proposals(view, this.codebook, this.review);
  }

  /** Fetches the turns that the first window left out, nearest first, and then which turns repeat. */
  async loadRest() {
    const { trace } = this;
    let repeatsKnown = trace.complete;
    await pause(AFTER_FIRST_PAINT_MS);
    while (!this.signal.aborted && !repeatsKnown) {
      try {
        if (trace.complete) {
          const { repeats } = await this.call("review/repeats", { trace_id: trace.id });
          this.emit("repeats", repeats);
          repeatsKnown = true;
        } else {
          trace.add(await this.call("review/turns", { trace_id: trace.id, start: trace.firstMissing(this.cursor) }));
          this.emit("turns");
        }
      } catch (error) {
        if (!error.passing) return this.say(error.message);
        await pause(RETRY_MS);
      }
    }
  }
}

const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
