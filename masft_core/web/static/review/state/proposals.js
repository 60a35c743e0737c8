// What others say about the trace: machines' suggestions and, once revealed, other people's labels.
//
// A proposal is a label or a cause (an attribution). People who made the very same one share a proposal.

import { bySpan, spanKey } from "./trace.js";

/** @param {number} turn */
const turnSpan = (turn) => ({ start_turn: turn, start_offset: 0, end_turn: turn, end_offset: 0 });

export class Proposals {
  #review;
  #adjudicating;
  /** @type {StoredReview | null} The annotator's own review, as the server last had it. */
  #stored;
  /** @type {Map<string | undefined, Label> | null} */
  #origins = null;

  /**
   * `others` and `machines` are lists of reviews.
   * @param {View} view @param {Codebook} codebook @param {Review} review
   */
  constructor({ others, machines, source: own, review: stored }, codebook, review) {
    this.#review = review;
    this.#adjudicating = own === "adjudicated";
    this.#stored = stored;
    this.people = others ?? [];
    /** @type {Map<string, Proposal>} */
    const found = new Map();
    /**
     * @param {string} sameness
     * @param {Author} source
     * @param {{ id: string, origin?: string, note?: string }} member
     * @param {Pick<Proposal, "span" | "label" | "mode" | "cause">} fields
     */
    const add = (sameness, source, member, fields) => {
      const key = `${source.machine ? source.review_id : ""} ${sameness}`;
      const proposal = found.get(key) ?? { id: member.id, machine: !!source.machine, members: [], ...fields };
      proposal.members.push({ ...member, review: source });
      found.set(key, proposal);
    };
    for (const source of [...this.people, ...machines.map((machine) => ({ ...machine, machine: true }))]) {
      for (const label of source.labels) {
        const mode = codebook.get(label.mode_id);
        const origin = `${source.source}:${source.annotator}:${label.label_id}`;
        const member = { id: origin, origin, note: label.note };
        const unplaced = label.support === "unsupported" ? label.label_id : "";
        add(`${mode.id} ${spanKey(label.span)} ${unplaced}`, source, member, { label, mode, span: label.span });
      }
      for (const cause of source.attributions) {
        const member = { id: `${source.review_id}:${cause.turn}:${cause.agent}`, note: cause.reason };
        const span = cause.turn == null ? null : turnSpan(cause.turn);
        add(`cause ${cause.turn} ${cause.agent} ${cause.rank === 1}`, source, member, { cause, span });
      }
    }
    this.all = [...found.values()].sort(bySpan);
  }

  /** @param {string} id */
  get(id) {
    return this.all.find((proposal) => proposal.id === id);
  }

  /** @param {string} labelId */
  withLabel(labelId) {
    return this.all.find(({ members }) => members.some(({ origin }) => origin?.endsWith(`:${labelId}`)));
  }

  /** Call when the review has changed. */
  forget() {
    this.#origins = null;
  }

  /**
   * The annotator's own label that was made from this proposal, if any.
   * @param {Proposal} proposal
   */
  adopted(proposal) {
    this.#origins ??= new Map(Array.from(this.#review.labels.values(), (label) => [label.origin, label]));
    return proposal.members.map(({ origin }) => (origin ? this.#origins?.get(origin) : undefined)).find(Boolean);
  }

  /**
   * "accepted", "rejected" or "open". Deleting an accepted label opens its proposal again.
   * @param {Proposal} proposal
   */
  stateOf(proposal) {
    // Outside adjudication, a cause that two people share was not taken from either.
    if (!proposal.machine && !this.#adjudicating) return "open";
    const { cause } = proposal;
    const taken = cause ? this.#review.attributions.some((own) => sameCause(own, cause)) : this.adopted(proposal);
    const decision = this.decisionOn(proposal)?.decision;
    if (taken || (decision === "accepted" && this.twinOf(proposal))) return "accepted";
    return decision === "rejected" ? "rejected" : "open";
  }

  /**
   * The annotator's own tag that says the same. Accepting then adds no second one.
   * @param {Proposal} proposal
   */
  twinOf({ mode, span }) {
    return mode && this.#review.twinOf(mode.id, span);
  }

  /** @param {Proposal} proposal */
  decisionOn({ members }) {
    return members.map(({ id }) => this.#review.decisions.get(id)).find((decision) => decision?.decision);
  }

  /** The finished reviews to compare: other people's and, unless it is an adjudication, the annotator's own. */
  get finished() {
    const { labels, attributions, unsure, status, outcome } = this.#review;
    const now = { name: "you", labels: [...labels.values()], attributions, unsure: [...unsure], status, outcome };
    const own = this.#stored ? [/** @type {Author} */ ({ ...this.#stored, ...now })] : [];
    return [...own, ...this.people].filter((one) => one.source === "human" && one.status === "finished");
  }

  /**
   * The names of those whose finished review says that the mode is present, and that it is absent.
   * @param {Mode} mode @param {Codebook} codebook
   */
  votesOn(mode, codebook) {
    /** @type {{ present: string[], absent: string[] }} */
    const votes = { present: [], absent: [] };
    /** @param {string[]} ids */
    const names = (ids) => ids.some((id) => codebook.get(id).id === mode.id);
    for (const review of this.finished) {
      if (names(review.unsure)) continue;
      if (names(review.labels.map((label) => label.mode_id))) votes.present.push(review.name);
      else if (names(review.modes_covered)) votes.absent.push(review.name);
    }
    return votes;
  }
}

/** @param {Cause} a @param {Cause | undefined} b */
export const sameCause = (a, b) => a.turn === b?.turn && a.agent === b.agent;

/** @param {Proposal} proposal */
export const authorsOf = ({ members }) => [...new Set(members.map(({ review }) => review.name))].join(", ");
