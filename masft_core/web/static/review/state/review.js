// The review being written. Every change is applied here at once, queued for the server, and can be undone.

import { ownFields, putLabel, ranked, setAttributions, setStatus } from "./changes.js";
import { spanKey } from "./trace.js";
import { Undo } from "./undo.js";

/** These cannot be undone: other people see the first two at once, and the last only says that somebody looked. */
const FOR_GOOD = new Set(["add_open_code", "flag_mode", "cover"]);

export class Review {
  /** @type {Map<string, Label>} */
  labels = new Map();
  /** @type {Cause[]} */
  attributions = [];
  /** @type {Set<string>} */
  unsure = new Set();
  /** @type {Status | null} */
  status = null;
  /** Whether it is finished only for the questions that were answered on the Ask page. */
  onlyAnswers = false;
  /** @type {StoredReview["outcome"]} */
  outcome = null;
  memo = "";
  /** @type {Map<string, Decision>} */
  decisions = new Map();
  #page;
  #outbox;
  #undo = new Undo();
  /** @type {WeakMap<Label, Label>} With these, a step tells the tags that it left alone at a glance. */
  #asParts = new WeakMap();

  /**
   * `address` is the { trace_id, cut, round, source } that every change carries.
   * @param {PageState} page @param {Outbox} outbox @param {Address} address
   */
  constructor(page, outbox, address) {
    this.#page = page;
    this.#outbox = outbox;
    this.address = address;
  }

  /**
   * Takes the server's state, asked for at `time`, and puts on top what the server did not have by then.
   * @param {View} view @param {number} time
   */
  load({ review, decisions }, time) {
    this.#asParts = new WeakMap();
    this.labels = new Map((review?.labels ?? []).map((label) => [label.label_id, label]));
    this.attributions = review?.attributions ?? [];
    this.unsure = new Set(review?.unsure.map((id) => this.#page.codebook.get(id).id));
    this.status = review?.status ?? null;
    this.onlyAnswers = this.status === "finished" && !!review?.only_answers;
    this.outcome = review?.outcome ?? null;
    this.memo = review?.memo ?? "";
    this.decisions = new Map(Object.entries(decisions));
    for (const change of this.#outbox.since(time)) if (this.owns(change)) this.#apply(change);
  }

  /** @param {Addressed} change */
  owns(change) {
    const { trace_id, cut, round, source } = this.address;
    // A change that was made before a re-read counts other turns. The server moves it.
    const isHere = change.trace_id === trace_id && (change.cut ?? "") === cut;
    return isHere && change.round === round && change.source === source;
  }

  /**
   * Shows a change that was queued elsewhere.
   * @param {Addressed} change
   */
  hear(change) {
    if (!this.owns(change)) return;
    this.#apply(change);
    this.#page.emit("review");
  }

  /**
   * The tag that has this mode on this span already.
   * @param {string} modeId @param {Span | null} span
   */
  twinOf(modeId, span) {
    const { codebook } = this.#page;
    const [key, { id }] = [spanKey(span), codebook.get(modeId)];
    return [...this.labels.values()].find((tag) => spanKey(tag.span) === key && codebook.get(tag.mode_id).id === id);
  }

  /**
   * Makes `changes` as one step. Keystrokes in one `field` add up to a single step.
   * @param {string} name @param {Change[]} changes @param {string} [field]
   */
  commit(name, changes, field) {
    if (!this.#page.mayWrite()) return false;
    const before = this.#parts();
    this.#run(changes, field);
    if (changes.some(({ action }) => !FOR_GOOD.has(action))) this.#undo.record(name, before, this.#parts(), field);
    this.#page.emit("review");
    return true;
  }

  /** Whether it says that nothing went wrong: it has no tag, no cause and no failed outcome. */
  get isClean() {
    return !this.labels.size && !this.attributions.length && this.outcome !== "failure";
  }

  get canUndo() {
    return this.#undo.done.length > 0;
  }

  get canRedo() {
    return this.#undo.undone.length > 0;
  }

  undo() {
    this.#replay(true);
  }

  redo() {
    this.#replay(false);
  }

  /** @param {boolean} back */
  #replay(back) {
    const step = this.#undo.replay(back, this.#parts());
    if (!step) return;
    const { name, parts } = step;
    if (parts) this.#restore(parts);
    this.#page.emit("review");
    const [done, not] = back ? ["Undone", "Not undone"] : ["Redone", "Not redone"];
    this.#page.say(parts ? `${done}: ${name}.` : `${not}: ${name}. It was changed elsewhere since.`);
  }

  /** Each thing that a step can change, in a form that is the same before and after the server has stored it. */
  #parts() {
    const { codebook } = this.#page;
    /** @type {import("./undo.js").Parts} */
    const parts = new Map();
    for (const [id, tag] of this.labels) {
      const part = this.#asParts.get(tag) ?? { ...ownFields(tag), mode_id: codebook.get(tag.mode_id).id };
      this.#asParts.set(tag, part);
      parts.set(`label ${id}`, part);
    }
    for (const id of this.unsure) parts.set(`unsure ${id}`, true);
    for (const [id, { decision, reason }] of this.decisions)
      if (decision) parts.set(`decision ${id}`, { decision, reason });
    if (this.attributions.length) parts.set("causes", ranked(this.attributions));
    for (const name of /** @type {const} */ (["outcome", "memo", "status"]))
      if (this[name]) parts.set(name, this[name]);
    return parts;
  }

  /** @param {import("./undo.js").Parts} parts */
  #restore(parts) {
    const { trace } = this.#page;
    /** @type {Record<string, (value: any, id: string) => Change>} */
    const changeOf = {
      label: (label, label_id) => (label ? putLabel(trace, label) : { action: "delete_label", label_id }),
      unsure: (unsure = false, mode_id) => ({ action: "set_unsure", mode_id, unsure }),
      decision: (made, suggestion_id) => ({ action: "decide", suggestion_id, decision: "", reason: "", ...made }),
      causes: (causes = []) => setAttributions(causes),
      outcome: (outcome = null) => ({ action: "set_review", outcome }),
      memo: (memo = "") => ({ action: "set_review", memo }),
    };
    const changes = [...parts].flatMap(([part, value]) => {
      const [kind] = part.split(" ", 1);
      return changeOf[kind]?.(value, part.slice(kind.length + 1)) ?? [];
    });
    if (parts.has("status")) changes.push(setStatus(this.#page, parts.get("status") ?? "in_progress"));
    if (parts.has("status") && !parts.get("status")) changes.push({ action: "withdraw" });
    this.#run(changes);
  }

  /** @param {Change[]} changes @param {string} [field] */
  #run(changes, field) {
    for (const [index, change] of changes.entries()) {
      this.#outbox.add({ ...this.address, ...change }, field && `${this.address.trace_id}/${field}/${index}`);
      this.#apply(change);
    }
    // Sent before anything is drawn, so that the server works meanwhile.
    if (!field) this.#outbox.send();
  }

  /** @param {Change} change */
  #apply(change) {
    this.status ??= "in_progress";
    switch (change.action) {
      case "put_label":
        this.labels.set(change.label.label_id, change.label);
        if (this.status === "skipped") this.status = "in_progress";
        break;
      case "delete_label":
        this.labels.delete(change.label_id);
        break;
      case "set_attributions":
        this.attributions = change.attributions;
        break;
      case "set_review":
        if (change.outcome !== undefined) this.outcome = change.outcome || null;
        this.memo = change.memo ?? this.memo;
        break;
      case "set_unsure":
        this.unsure[change.unsure ? "add" : "delete"](change.mode_id);
        break;
      case "set_status":
        this.status = change.status;
        this.onlyAnswers = false;
        break;
      case "decide":
        this.decisions.set(change.suggestion_id, { decision: change.decision, reason: change.reason });
        break;
      case "add_open_code":
        this.#page.codebook.addOpenCode(change.name);
        break;
      case "withdraw":
        // With nothing left but its status, the review is as good as never begun.
        if (this.status === "in_progress" && this.#parts().size === 1) this.status = null;
    }
  }
}
