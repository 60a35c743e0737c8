// The review being written. Every change is applied here at once, queued for the server, and can be undone.

import { putLabel } from "./tagging.js";

const UNDO_DEPTH = 500;

export class Review {
  #desk;
  #outbox;
  #undone = [];
  #done = [];

  /** `address` is the { trace_id, round, source } that every change carries. */
  constructor(desk, outbox, address) {
    this.#desk = desk;
    this.#outbox = outbox;
    this.address = address;
  }

  /** Takes the server's state, asked for at `time`, and puts on top what the server did not have by then. */
  load({ review, decisions }, time) {
    this.labels = new Map((review?.labels ?? []).map((label) => [label.label_id, label]));
    this.attributions = review?.attributions ?? [];
    this.unsure = new Set(review?.unsure.map((id) => this.#desk.codebook.get(id).id));
    this.status = review?.status ?? null;
    this.outcome = review?.outcome ?? null;
    this.memo = review?.memo ?? "";
    this.decisions = new Map(Object.entries(decisions));
    for (const change of this.#outbox.since(time)) if (this.owns(change)) this.#apply(change);
  }

  owns(change) {
    return Object.entries(this.address).every(([name, value]) => change[name] === value);
  }

  /** Shows a change that was queued elsewhere. */
  hear(change) {
    if (!this.owns(change)) return;
    this.#apply(change);
    this.#desk.emit("review");
  }

  /** Makes `changes` as one step. Keystrokes in one `field` add up to a single step. */
  commit(name, changes, field) {
    if (!this.#desk.mayWrite()) return false;
    const inverse = this.#run(changes, field);
    const last = this.#done.at(-1);
    if (field && last?.field === field) last.changes = changes;
    else if (inverse.length) this.#done.push({ name, field, changes, inverse });
    if (this.#done.length > UNDO_DEPTH) this.#done.shift();
    this.#undone = [];
    this.#desk.emit("review");
    return true;
  }

  get canUndo() {
    return this.#done.length > 0;
  }

  get canRedo() {
    return this.#undone.length > 0;
  }

  undo() {
    this.#replay(this.#done, this.#undone, "inverse", "Undone");
  }

  redo() {
    this.#replay(this.#undone, this.#done, "changes", "Redone");
  }

  #replay(from, to, part, word) {
    const step = from.pop();
    if (!step) return;
    this.#run(step[part]);
    to.push(step);
    this.#desk.emit("review");
    this.#desk.say(`${word}: ${step.name}.`);
  }

  /** Applies and queues the changes, and returns those that would take them back. */
  #run(changes, field) {
    const inverse = changes.map((change, index) => {
      this.#outbox.add({ ...this.address, ...change }, field && `${this.address.trace_id}/${field}/${index}`);
      return this.#apply(change);
    });
    // Sent before anything is drawn, so that the server works meanwhile.
    if (!field) this.#outbox.send();
    return inverse.filter(Boolean).reverse();
  }

  #apply(change) {
    const { action } = change;
    const status = (this.status ??= "in_progress");
    switch (action) {
      case "put_label":
      case "delete_label": {
        const label_id = change.label_id ?? change.label.label_id;
        const old = this.labels.get(label_id);
        if (change.label) this.labels.set(label_id, change.label);
        else this.labels.delete(label_id);
        if (change.label && status === "skipped") this.status = "in_progress";
        return old ? putLabel(this.#desk, old) : change.label && { action: "delete_label", label_id };
      }
      case "set_attributions": {
        const { attributions } = this;
        this.attributions = change.attributions;
        return { action, attributions };
      }
      case "set_review": {
        const inverse = { action };
        for (const name of ["outcome", "memo"]) {
          if (name in change) [inverse[name], this[name]] = [this[name], change[name]];
        }
        return inverse;
      }
      case "set_unsure": {
        const unsure = this.unsure.has(change.mode_id);
        this.unsure[change.unsure ? "add" : "delete"](change.mode_id);
        return { action, mode_id: change.mode_id, unsure };
      }
      case "set_status":
        this.status = change.status;
        return { action, status, modes: change.modes };
      case "decide": {
        const old = this.decisions.get(change.suggestion_id) ?? { decision: "", reason: "" };
        this.decisions.set(change.suggestion_id, { decision: change.decision, reason: change.reason });
        return { action, suggestion_id: change.suggestion_id, ...old };
      }
      case "add_open_code":
        this.#desk.codebook.addOpenCode(change.name);
        return null;
      default:
        return null;
    }
  }
}
