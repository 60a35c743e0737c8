// What an annotator does to a review: tag, blame, judge, finish.

import { newId } from "../state/api.js";
import { badgeOf } from "../state/codebook.js";
import { putLabel, setAttributions, setStatus } from "../state/changes.js";
import { titleOfSpan, touches } from "../state/trace.js";
import { askForFlag } from "../panels/dialogs.js";

const LONGEST_QUERY = 600;

/**
 * Does with a mode what the box above the modes says, whether the mode was clicked or typed.
 * @param {PageState} page @param {Acts} acts @param {Mode} mode
 */
export function chooseMode(page, { root, tagging, deciding }, mode) {
  const verbs = {
    tag: () => tagging.tag(mode),
    change: () => tagging.change(page.active, { mode_id: mode.id }),
    unsure: () => tagging.toggleUnsure(mode),
    define: () => page.emit("define", mode),
    flag: () => page.mayWrite() && askForFlag(root, mode, deciding),
  };
  const verb = page.prefix?.verb ?? "tag";
  page.expect(null);
  verbs[verb]();
}

/**
 * The modes that the open review is being rechecked for.
 * @param {PageState} page
 */
export const recheckedModes = ({ codebook, recheck, review }) =>
  review.status === "finished" ? codebook.modes.filter(({ id }) => recheck?.split(" ").includes(id)) : [];

/**
 * Finishes the review or, in a recheck, vouches for those modes alone and goes on.
 * @param {PageState} page @param {Pick<Acts, "tagging" | "go">} acts
 */
export function finish(page, { tagging, go }) {
  /** @type {Change[]} */
  const covers = recheckedModes(page).map(({ id }) => ({ action: "cover", mode_id: id }));
  if (!covers.length) tagging.setStatus("finished");
  else if (page.review.commit("recheck", covers)) go("next");
}

export class Tagging {
  #page;

  /** @param {PageState} page */
  constructor(page) {
    this.#page = page;
  }

  /**
   * Puts a mode on the target, or stacks it on the span of the tag in hand. `first` are changes that must go before.
   * @param {Mode} mode @param {Change[]} [first]
   */
  tag(mode, first = []) {
    const page = this.#page;
    const passage = page.target ?? page.stackable;
    if (!passage) {
      if (first.length) return void page.review.commit(`add the code ${mode.name}`, first);
      page.emit("define", mode);
      return page.say("Select some text first. Or press x for this turn, or w for the whole trace.");
    }
    const { span } = passage;
    const twin = page.review.twinOf(mode.id, span);
    const agent = ("agent" in passage ? passage.agent : null) ?? this.#speakerOf(span);
    const label = twin ?? { label_id: newId(), mode_id: mode.id, span, agent };
    if (!page.annotator) page.aim({ ...page.target, span, owed: mode.id });
    if (!page.mayWrite()) return;
    // Dropping the selection costs little while nothing else on the page has changed.
    page.aim(null);
    if (!twin) page.review.commit(`tag ${badgeOf(mode)}`, [...first, putLabel(page.trace, label)]);
    if (span && !touches(span, page.cursor)) page.moveCursor(span.end_turn);
    page.activate(label.label_id);
    page.say(twin ? `That is tagged ${badgeOf(mode)} already.` : `Tagged ${titleOfSpan(span)} as ${badgeOf(mode)}.`);
  }

  /**
   * Tags with the own code of this name, which is made if it is new.
   * @param {string} name
   */
  async tagOpenCode(name) {
    const page = this.#page;
    const known = page.codebook.named(name);
    if (known) return this.tag(known);
    if (!page.mayWrite()) return;
    this.tag(page.codebook.addOpenCode(name), [{ action: "add_open_code", name }]);
    await page.outbox.settled();
    page.refresh();
  }

  /**
   * Changes a tag's fields. Typing in one `field` is one step to undo.
   * @param {string | null} labelId @param {Partial<Label>} fields @param {string} [field]
   */
  change(labelId, fields, field) {
    const page = this.#page;
    const label = page.review.labels.get(labelId ?? "");
    if (!label) return page.say("Click a tag first, or press t to go to one.");
    const changed = { ...label, ...fields };
    const twin = (fields.mode_id || "span" in fields) && page.review.twinOf(changed.mode_id, changed.span);
    if (twin && twin !== label) return page.say(`That is tagged ${badgeOf(page.codebook.get(twin.mode_id))} already.`);
    page.review.commit("change a tag", [putLabel(page.trace, changed)], field && `${labelId}/${field}`);
  }

  /**
   * Moves a tag to what is selected now.
   * @param {string | null} labelId
   */
  move(labelId) {
    const page = this.#page;
    if (!page.target) return page.say("Select the tag's new text first.");
    const { span } = page.target;
    const label = page.review.labels.get(labelId ?? "");
    // The speaker is only a first guess at the agent, so it follows the span. Anybody else was chosen, and stays.
    const follows = label && (label.agent ?? null) === this.#speakerOf(label.span);
    if (label) page.aim(null);
    this.change(labelId, follows ? { span, agent: this.#speakerOf(span) } : { span });
  }

  /** Leaves for the passages of all traces that are like the selection, or else like the tag in hand. */
  async findMore() {
    const page = this.#page;
    const tag = page.target ? undefined : page.activeTag;
    const span = page.target?.span ?? tag?.span;
    if (!span) return page.say("Select some text first, or go to a tag on a passage.");
    const query = { q: page.trace.quote(span, LONGEST_QUERY).text.replace(/\s+/g, " ").trim(), kind: "ranked" };
    const parameters = new URLSearchParams(query);
    if (tag) parameters.set("tag", page.codebook.get(tag.mode_id).id);
    const name = new URLSearchParams(location.search).get("annotator");
    if (name) parameters.set("annotator", name);
    await page.outbox.settled();
    location.assign(`traces?${parameters}`);
  }

  /** @param {Span | null} span */
  #speakerOf(span) {
    return span && this.#page.trace.agentOf(span.start_turn);
  }

  /** @param {string | null} labelId */
  remove(labelId) {
    const page = this.#page;
    if (!labelId || !page.review.labels.has(labelId)) return;
    page.review.commit("delete a tag", [{ action: "delete_label", label_id: labelId }]);
    page.say("Tag deleted. Press z to undo.");
  }

  /**
   * Goes to the next tag (1) or the one before (-1).
   * @param {number} step
   */
  step(step) {
    const page = this.#page;
    const tag = neighbour(page.tags, page.activeTag, step, page.cursor);
    if (tag) page.visit(tag.label_id, tag.span);
    else page.say("There are no tags yet.");
  }

  /** @param {Mode} mode */
  toggleUnsure(mode) {
    const { review } = this.#page;
    const unsure = !review.unsure.has(mode.id);
    if (review.commit(`unsure about ${badgeOf(mode)}`, [{ action: "set_unsure", mode_id: mode.id, unsure }])) {
      this.#page.say(
        unsure ? `${badgeOf(mode)} will count as unknown in this review.` : `No longer unsure about ${badgeOf(mode)}.`,
      );
    }
  }

  /**
   * Marks the current turn as the decisive one, or as a contributing one.
   * @param {boolean} primary
   */
  blame(primary) {
    const page = this.#page;
    const turn = page.cursor;
    if (!page.trace.turns[turn]) return;
    const all = page.review.attributions;
    // The first cause is the decisive one, so neither of these could be stored as what the key says.
    if (!primary && !all.length) return page.say("Mark the decisive turn first, with b.");
    if (!primary && all[0].turn === turn)
      return page.say(`Turn ${turn} is the decisive one. Press b on another turn to change that.`);
    const cause = all.find((old) => old.turn === turn) ?? { agent: page.trace.agentOf(turn), turn, reason: "" };
    const others = all.filter((old, index) => old !== cause && !(primary && index === 0));
    const causes = primary ? [cause, ...others] : [...others, cause];
    if (!page.review.commit("mark a cause", [setAttributions(causes)])) return;
    if (all.length && !causes.includes(all[0]))
      page.say(`Turn ${turn} takes the place of the earlier decisive turn and its reason.`);
    page.emit("focus", `reason ${causes.indexOf(cause)}`);
  }

  /**
   * Changes a cause's fields, or with null removes it.
   * @param {number} index @param {Partial<Cause> | null} fields @param {string} [field]
   */
  changeCause(index, fields, field) {
    const { review } = this.#page;
    const causes = review.attributions.flatMap((cause, at) =>
      at !== index ? [cause] : fields ? [{ ...cause, ...fields }] : [],
    );
    review.commit("change a cause", [setAttributions(causes)], field && `cause ${index}/${field}`);
    if (!fields && !index && causes.length) this.#page.say("The first contributing cause has become the decisive one.");
  }

  /** @param {StoredReview["outcome"]} outcome */
  judge(outcome) {
    this.#page.review.commit("judge the outcome", [{ action: "set_review", outcome }]);
  }

  cycleOutcome() {
    const order = /** @type {const} */ ([null, "failure", "success", "unknown"]);
    this.judge(order[(order.indexOf(this.#page.review.outcome) + 1) % order.length]);
  }

  /** @param {string} memo */
  writeMemo(memo) {
    this.#page.review.commit("write the memo", [{ action: "set_review", memo }], "memo");
  }

  /** @param {Status} status */
  async setStatus(status) {
    const page = this.#page;
    const { review, view } = page;
    const again = status === "finished" && (view.stale || review.onlyAnswers);
    if (status === review.status && !again) return;
    const verb = { finished: "finish", skipped: "skip", in_progress: "reopen" }[status];
    if (!review.commit(`${verb} the review`, [setStatus(page, status)])) return;
    const done = review.isClean ? "Finished with no failures." : "Finished.";
    const onward = page.atEnd || "Press n for the next trace.";
    page.say({ finished: `${done} ${onward}`, skipped: `Skipped. ${onward}`, in_progress: "Reopened." }[status]);
    await page.outbox.settled();
    page.refresh();
  }
}

/**
 * The item after or before `current` in a list sorted by span, wrapping round. With no current one, the nearest to the turn.
 * @template {{ span: Span | null }} Item
 * @param {Item[]} items @param {Item | undefined} current @param {number} step @param {number} turn
 */
export function neighbour(items, current, step, turn) {
  if (current) return items.at((items.indexOf(current) + step) % items.length);
  /** @param {Item} item */
  const start = ({ span }) => span?.start_turn ?? 0;
  return step > 0
    ? (items.find((item) => start(item) >= turn) ?? items[0])
    : (items.findLast((item) => start(item) <= turn) ?? items.at(-1));
}
