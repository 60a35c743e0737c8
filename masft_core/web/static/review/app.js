// Opens traces one after another without Streamlit running again, and keeps the address bar on the open one.

import { asApiError, connect } from "./state/api.js";
import { Bookmarks } from "./state/bookmarks.js";
import { PageState } from "./state/page-state.js";
import { button, fill, h } from "./dom.js";
import { outboxFor } from "./state/outbox.js";
import { drawPage } from "./page.js";

/** @typedef {Partial<Stop> & { target?: Target | null, otherRun?: string | null }} Destination */

const ADDRESS_PAUSE_MS = 250;
const LOOK_AHEAD_MS = 30;
const SAVE_PATIENCE_MS = 2000;
const POSITION_PARAMETERS = /** @type {const} */ (["turn", "label", "start", "end"]);
const WAY_PARAMETERS = /** @type {const} */ (["list", "find", "kind", "recheck"]);
const NO_LIST = "The list in this address is gone, or rests on labels that you cannot see. You are outside it.";

/** @param {URLSearchParams} parameters @param {string} name */
const numberIn = (parameters, name) =>
  /^\d{1,9}$/.test(parameters.get(name) ?? "") ? Number(parameters.get(name)) : null;
/** @param {URLSearchParams} parameters @param {string} name */
const isSet = (parameters, name) => !["", "0", "false"].includes(parameters.get(name) ?? "");
/** @param {URLSearchParams} parameters */
const wayIn = (parameters) => Object.fromEntries(WAY_PARAMETERS.map((name) => [name, parameters.get(name)]));

export class App {
  root = h("div.mr", { role: "region", "aria-label": "Review" });
  /** @type {PageState | null} */
  page = null;
  #identity;
  #giveName;
  #bookmarks;
  #path = location.pathname;
  /** @type {{ adjudicate?: boolean, round?: string | null, compare?: boolean }} What stays the same from trace to trace. */
  #task;
  /** @type {Record<string, string | null>} The list being reviewed, and what for. */
  #way;
  /** @type {Promise<Queue | ApiError> | null} */
  #queue = null;
  /** @type {Map<unknown, Promise<{ view: View, time: number } | null>>} By trace id, answers asked for in advance. */
  #ahead = new Map();
  /** @type {Stop[]} The traces left by going to the next one, so that going back retraces the way. */
  #trail = [];
  /** @type {((moved: boolean) => void) | null} */
  #writeAddress = null;
  /** @type {Destination} */
  #destination = {};
  /** @type {string | null | undefined} The run that is beside the open one, or on its way there. */
  #otherRun = null;
  #opening = 0;
  #moving = Promise.resolve();

  /**
   * `target` was selected before they gave their name.
   * @param {Mounting} data @param {(name: string) => void} giveName @param {Target | null} [target]
   */
  constructor({ project, annotator }, giveName, target) {
    this.#identity = { annotator, call: connect(project, annotator), outbox: outboxFor(project, annotator) };
    this.#giveName = giveName;
    this.#bookmarks = new Bookmarks(project, annotator);
    const parameters = new URLSearchParams(location.search);
    this.#task = {
      adjudicate: isSet(parameters, "adjudicate"),
      round: parameters.get("round"),
      compare: isSet(parameters, "compare"),
    };
    this.#way = wayIn(parameters);
    this.#open({
      trace_id: parameters.get("trace") || undefined,
      turn: target?.span?.start_turn ?? numberIn(parameters, "turn"),
      label: parameters.get("label"),
      start: numberIn(parameters, "start"),
      end: numberIn(parameters, "end"),
      otherRun: parameters.get("beside"),
      target,
    });
  }

  /** Streamlit knows only the address that it opened, and puts that back when the name in it changes. */
  restoreAddress() {
    this.#writeAddress?.(false);
  }

  close() {
    this.#opening += 1;
    this.page?.close();
    this.root.remove();
  }

  /** @param {Destination} destination */
  #ask({ trace_id, turn, label, round }) {
    const last_read = this.#bookmarks.lastTrace;
    const request = {
      ...this.#task,
      round: round ?? this.#task.round,
      trace_id,
      last_read,
      label,
      turn: turn ?? this.#bookmarks.turnIn(trace_id ?? last_read),
    };
    const time = performance.now();
    return this.#identity.call("review", request).then((view) => ({ view, time }));
  }

  /**
   * False if it could not be opened.
   * @param {Destination} destination
   */
  async #open(destination) {
    const opening = ++this.#opening;
    const early = await this.#ahead.get(destination.trace_id);
    let answer;
    try {
      answer = early ?? (await this.#ask(destination));
    } catch (error) {
      if (opening === this.#opening) this.#explain(asApiError(error), destination);
      return false;
    }
    if (opening !== this.#opening) return false;
    this.#ahead.clear();
    this.#task.round = destination.round ?? this.#task.round;
    this.#destination = { ...destination, target: null };
    this.#otherRun = destination.otherRun;
    const kept = { raw: !!this.page?.raw, recheck: this.#way.recheck };
    this.page?.close();
    const page = (this.page = new PageState(answer.view, answer.time, this.#identity, kept));
    page.on("reread", async () => {
      await page.outbox.settled();
      if (page !== this.page || !(await this.#open({ trace_id: page.trace.id, round: this.#task.round }))) return;
      this.page?.say("This trace has been read again. Its turns have changed, and the tags have followed their text.");
    });
    const acts = drawPage(this.root, page, {
      go: (direction) => this.#go(direction),
      visit: (trace_id, otherRun) => this.#open({ trace_id, otherRun }),
      leaveList: () => this.#leaveList(page),
      giveName: this.#giveName,
    });
    this.#arrive(page, acts, destination);
    this.#follow(page);
    this.#queue = this.#lookAhead(page);
    page.loadRest();
    if (early) this.#checkAgain(page);
    return true;
  }

  /**
   * An answer that was asked for in advance may be old. A trace that was deleted since is passed over.
   * @param {PageState} page
   */
  async #checkAgain(page) {
    await new Promise((resolve) => setTimeout(resolve, LOOK_AHEAD_MS));
    if (!page.signal.aborted) await page.refresh();
    if (!page.gone || page !== this.page) return;
    await this.#go("next");
    this.page?.say(page.gone);
  }

  /**
   * Goes to the label, the search hit or the turn that was asked for, or else to where the annotator left off.
   * @param {PageState} page @param {Acts} acts @param {Destination} destination
   */
  #arrive(page, { transcript, tagging, find, pairing }, { turn: asked, label, target, start, end, otherRun }) {
    const { view, trace } = page;
    const bookmark = this.#bookmarks.turnIn(trace.id) ?? 0;
    const turn = asked == null && !label ? bookmark : view.turn;
    transcript.start(turn, asked != null);
    const [tag, proposal] = label ? [page.review.labels.get(label), page.proposals.withLabel(label)] : [];
    if (tag) page.visit(tag.label_id, tag.span);
    else if (proposal) page.visit(proposal.id, proposal.span);
    else if (start != null && end != null && end > start && turn === asked) {
      const hit = { turn, start: trace.toUnits(turn, start), end: trace.toUnits(turn, end) };
      page.setHit(hit);
      page.emit("show", { turn, hit });
    }
    if (this.#way.find) find.preset(this.#way.find, this.#way.kind);
    if (target?.span) page.emit("show", { turn: target.span.start_turn, span: target.span });
    if (target) page.aim({ span: target.span, turns: target.turns });
    if (target?.owed) tagging.tag(page.codebook.get(target.owed));
    if (otherRun) pairing.open(otherRun, asked != null || !!label);
    if (view.notice) page.say(view.notice);
  }

  /**
   * Keeps the address and the bookmark on the current turn.
   * @param {PageState} page
   */
  #follow(page) {
    /** @param {boolean} moved */
    const write = (moved) => {
      if (page.signal.aborted || location.pathname !== this.#path) return;
      const url = new URL(location.href);
      const { searchParams } = url;
      if (moved) this.#destination = { turn: page.cursor };
      const position = Object.fromEntries(POSITION_PARAMETERS.map((name) => [name, this.#destination[name]]));
      for (const [name, value] of Object.entries({
        trace: page.trace.id,
        ...position,
        beside: this.#otherRun,
        ...this.#way,
        round: this.#task.round,
      })) {
        if (value == null) searchParams.delete(name);
        else searchParams.set(name, String(value));
      }
      history.replaceState(history.state, "", url);
      this.#bookmarks.set(page.trace.id, page.cursor);
    };
    let timer = 0;
    page.on("cursor", () => {
      clearTimeout(timer);
      timer = setTimeout(write, ADDRESS_PAUSE_MS, true);
    });
    page.on("sideBySide", () => {
      this.#otherRun = page.sideBySide?.trace.id;
      write(false);
    });
    const mark = () => this.#bookmarks.set(page.trace.id, page.cursor);
    page.signal.addEventListener("abort", mark);
    addEventListener("pagehide", mark, { signal: page.signal });
    this.#writeAddress = write;
    write(false);
  }

  /**
   * Finds the neighbouring traces and fetches the next one's first screen. Resolves to the error if that fails.
   * @param {PageState} page
   */
  async #lookAhead(page) {
    // Until its save arrives, the trace just finished would still be waiting, and be offered as the next.
    const patience = performance.now() + SAVE_PATIENCE_MS;
    do await new Promise((resolve) => setTimeout(resolve, LOOK_AHEAD_MS));
    while (page.outbox.state === "saving" && performance.now() < patience);
    const asked = { trace_id: page.trace.id, list: this.#way.list, round: page.review.address.round };
    const queue = await page.call("review/queue", asked).catch(asApiError);
    if (queue instanceof Error || page !== this.page) return queue;
    if (asked.list && !queue.origin) {
      this.#forgetList();
      page.say(NO_LIST);
    }
    queue.previous = this.#trail.at(-1) ?? queue.previous;
    page.setQueue(queue);
    // Opening a trace with others' labels records a reveal, so that is never done in advance.
    if (queue.next && !queue.next.label && !this.#task.adjudicate && !this.#task.compare)
      this.#ahead.set(
        queue.next.trace_id,
        this.#ask(queue.next).catch(() => null),
      );
    return queue;
  }

  /** @param {PageState} page */
  #leaveList(page) {
    this.#forgetList();
    this.#queue = this.#lookAhead(page);
  }

  #forgetList() {
    this.#way = wayIn(new URLSearchParams());
    this.page?.endRecheck();
    this.#trail = [];
    this.#ahead.clear();
    this.restoreAddress();
  }

  /**
   * Presses in quick succession are all carried out, in order.
   * @param {Direction} direction
   */
  #go(direction) {
    this.#moving = this.#moving.then(() => this.#step(direction)).catch(reportError);
    return this.#moving;
  }

  /** @param {Direction} direction */
  async #step(direction) {
    const { page } = this;
    if (!page) return;
    const early = await this.#queue;
    const queue = early && !(early instanceof Error) ? early : await (this.#queue = this.#lookAhead(page));
    if (queue instanceof Error) return page.say(`No other trace can be opened. ${queue.message}`);
    const stop = queue[direction];
    if (!stop) return page.say(direction === "next" ? page.atEnd : "This is the first trace.");
    const { turn = null, start = null, end = null, label = null } = this.#destination;
    const left = { trace_id: page.trace.id, turn, start, end, label, round: this.#task.round ?? null };
    if (!(await this.#open(stop))) {
      // The trace may have been deleted, so the next press asks for the way again.
      if (stop === this.#trail.at(-1)) this.#trail.pop();
      this.#queue = null;
    } else if (direction === "previous") this.#trail.pop();
    else if (!page.gone) this.#trail.push(left);
  }

  /** @param {ApiError} error @param {Destination} destination */
  #explain(error, destination) {
    if (this.page) return this.page.say(error.message);
    const resume = () => {
      this.#task = {};
      this.#forgetList();
      history.replaceState(history.state, "", this.#path);
      this.#open({});
    };
    const way = error.passing
      ? button("Try again", () => this.#open(destination))
      : destination.trace_id && button("Go to my next trace", resume);
    fill(this.root, h("div.mr-trouble", { role: "alert" }, h("p", null, error.message), way));
  }
}
