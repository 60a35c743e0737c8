// What an annotator does about others' work: reveal it, and accept or reject suggestions and adjudicated labels.

import { newId } from "../state/api.js";
import { badgeOf } from "../state/codebook.js";
import { count } from "../dom.js";
import { sameCause } from "../state/proposals.js";
import { putLabel, setAttributions } from "../state/changes.js";
import { neighbour } from "./tagging.js";

/**
 * @param {Proposal} proposal @param {"" | "accepted" | "rejected"} decision @param {string} reason
 * @returns {Change[]}
 */
const decisions = ({ members }, decision, reason) =>
  members.map(({ id }) => ({ action: "decide", suggestion_id: id, decision, reason }));

export class Deciding {
  #page;

  /** @param {PageState} page */
  constructor(page) {
    this.#page = page;
  }

  /**
   * People's labels can be taken over only in adjudication: a review stays its annotator's own.
   * @param {Proposal} proposal
   */
  mayDecide(proposal) {
    return proposal.machine || this.#page.adjudicating;
  }

  get undecided() {
    const { proposals } = this.#page;
    return proposals.all.filter((proposal) => this.mayDecide(proposal) && proposals.stateOf(proposal) === "open");
  }

  async toggleComparing() {
    const page = this.#page;
    if (!page.revealed) {
      await page.outbox.settled();
      await page.refresh({ reveal: true });
      const { others } = page.view;
      if (!others)
        return page.say(page.outbox.trouble?.message ?? "Others' labels stay hidden until you finish this trace.");
      if (!others.length) page.say("Nobody else has reviewed this trace.");
      page.setComparing(true);
    } else page.setComparing(!page.comparing);
    if (page.activeProposal && !page.activeProposal.machine) page.activate(null);
    page.emit("proposals");
    page.emit("focus", page.comparing ? "others" : "tags");
  }

  /**
   * Goes to the next proposal (1) or the one before (-1) that is shown and not decided yet.
   * @param {number} step
   */
  step(step) {
    const page = this.#page;
    const current = page.activeProposal;
    const open = page.shownProposals.filter((proposal) => page.proposals.stateOf(proposal) === "open");
    // An adjudicator settles people's labels before any machine's.
    const peopleFirst = page.adjudicating && !current?.machine && open.some(({ machine }) => !machine);
    const waiting = new Set(open.filter(({ machine }) => !(machine && peopleFirst)));
    if (!waiting.size)
      return page.say(
        page.proposals.all.length ? "Nothing is left to decide." : "There are no suggestions for this trace.",
      );
    const stops = page.proposals.all.filter((proposal) => proposal === current || waiting.has(proposal));
    const next = neighbour(stops, current, step, page.cursor);
    if (next) page.visit(next.id, next.span);
  }

  /**
   * Makes the proposal in hand the annotator's own. With `edit`, opens the new tag or cause for changing.
   * @param {boolean} [edit]
   */
  accept(edit = false) {
    const page = this.#page;
    const proposal = this.#inHand();
    if (!proposal || !this.#decide(proposal, "accepted", this.#takeOver(proposal))) return;
    if (!edit) return this.#moveOn();
    const tag = page.proposals.adopted(proposal) ?? page.proposals.twinOf(proposal);
    if (tag) page.activate(tag.label_id);
    page.emit(
      "focus",
      tag ? "note" : `reason ${page.review.attributions.findIndex((own) => sameCause(own, proposal.cause))}`,
    );
  }

  /** The undecided labels that every annotator made in the very same way. */
  get unanimous() {
    const annotators = this.#page.proposals.people.filter(({ source }) => source === "human");
    /** @param {Proposal} proposal */
    const byAll = ({ members }) => annotators.every((one) => members.some(({ review }) => review === one));
    return annotators.length > 1 ? this.undecided.filter((proposal) => proposal.label && byAll(proposal)) : [];
  }

  adoptUnanimous() {
    const page = this.#page;
    const all = this.unanimous;
    if (!all.length) return page.say("No undecided label was made by everyone in the same way.");
    const changes = all.flatMap((one) => [
      ...this.#takeOver(one),
      ...decisions(one, "accepted", "Everyone made this label."),
    ]);
    if (page.review.commit("adopt the shared labels", changes)) page.say(`Adopted ${count(all.length, "label")}.`);
  }

  /**
   * @param {Proposal} proposal
   * @returns {Change[]}
   */
  #takeOver(proposal) {
    const page = this.#page;
    const { label, cause, mode, members, machine } = proposal;
    if (page.proposals.stateOf(proposal) === "accepted" || page.proposals.twinOf(proposal)) return [];
    if (label && mode)
      return [putLabel(page.trace, { ...label, label_id: newId(), mode_id: mode.id, origin: members[0].origin })];
    if (!cause) return [];
    const own = page.review.attributions;
    return [setAttributions(cause.rank === 1 && !machine ? [cause, ...own] : [...own, cause])];
  }

  reject() {
    const page = this.#page;
    const proposal = this.#inHand();
    if (!proposal) return;
    const tag = page.proposals.adopted(proposal);
    /** @type {Change[]} */
    const changes = tag ? [{ action: "delete_label", label_id: tag.label_id }] : [];
    if (proposal.cause && page.proposals.stateOf(proposal) === "accepted") {
      changes.push(setAttributions(page.review.attributions.filter((own) => !sameCause(own, proposal.cause))));
    }
    if (this.#decide(proposal, "rejected", changes)) this.#moveOn();
  }

  /** @param {Proposal} proposal @param {string} reason */
  giveReason(proposal, reason) {
    const { proposals, review } = this.#page;
    const decision = proposals.stateOf(proposal);
    if (decision === "open") return;
    review.commit("give a reason", decisions(proposal, decision, reason), `${proposal.id}/reason`);
  }

  /**
   * Tells the Codebook page that a mode's definition needs work.
   * @param {Mode} mode @param {string} note
   */
  flag(mode, note) {
    const page = this.#page;
    if (page.review.commit("flag a definition", [{ action: "flag_mode", mode_id: mode.id, note }])) {
      page.say(`Flagged ${badgeOf(mode)}. The flag shows on the Codebook page.`);
    }
  }

  #inHand() {
    const page = this.#page;
    const proposal = page.activeProposal;
    if (proposal && this.mayDecide(proposal)) return proposal;
    page.say(
      proposal
        ? "Only an adjudicator can adopt or reject another person's label."
        : "Press s to go to a suggestion first.",
    );
    return null;
  }

  /** @param {Proposal} proposal @param {"accepted" | "rejected"} decision @param {Change[]} changes */
  #decide(proposal, decision, changes) {
    const page = this.#page;
    const reason = page.proposals.decisionOn(proposal)?.reason ?? "";
    const what = proposal.mode ? badgeOf(proposal.mode) : "the cause";
    const [verb, done] =
      decision === "rejected"
        ? ["reject", "Rejected"]
        : page.adjudicating
          ? ["adopt", "Adopted"]
          : ["accept", "Accepted"];
    if (!page.review.commit(`${verb} ${what}`, [...changes, ...decisions(proposal, decision, reason)])) return false;
    page.say(`${done} ${what}.`);
    return true;
  }

  /** An adjudicator gives a reason before going on. */
  #moveOn() {
    if (this.#page.adjudicating) this.#page.emit("focus", "decision");
    else if (this.undecided.length) this.step(1);
  }
}
