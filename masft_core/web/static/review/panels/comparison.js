// Says in a few lines where the people who reviewed the trace differ.

import { badgeOf } from "../state/codebook.js";
import { button, fill, h, kbd } from "../dom.js";

const STATUS = { finished: null, in_progress: "not finished", skipped: "skipped" };

/** @param {Author[]} reviews */
const namesOf = (reviews) => reviews.map(({ name }) => name).join(", ");

/** @param {PageState} page */
function differences({ proposals, codebook }) {
  const { finished } = proposals;
  /** @param {string} head @param {number | string} colour @param {string[]} sides */
  const line = (head, colour, sides) =>
    h("li", { "data-colour": colour }, h("span.mr-chip", null, head), " ", sides.join("; "));
  /** @type {Set<string>} What at least two of the reviews speak of. */
  const compared = new Set();
  const modes = codebook.modes.map((mode) => {
    const { present, absent } = proposals.votesOn(mode, codebook);
    if (present.length + absent.length > 1) compared.add("the modes");
    if (present.length && absent.length)
      return line(badgeOf(mode), mode.colour, [`${present.join(", ")} yes`, `${absent.join(", ")} no`]);
    /** @param {Author} author */
    const turnsOf = ({ labels }) =>
      labels.flatMap(({ span, mode_id }) => (span && codebook.get(mode_id).id === mode.id ? [span] : []));
    const placed = finished.map(turnsOf).filter((spans) => spans.length);
    if (placed.length > 1) compared.add("the places");
    /** @param {Span} a @param {Span} b */
    const meets = (a, b) => a === b || !(isBefore(a, b) || isBefore(b, a));
    const apart = placed.some((spans) =>
      spans.some((span) => placed.some((others) => !others.some((other) => meets(span, other)))),
    );
    return apart && line(badgeOf(mode), mode.colour, ["all say yes, in different places"]);
  });
  /** @param {string} head @param {(review: Author) => string | null | undefined} answerOf */
  const split = (head, answerOf) => {
    if (finished.filter(answerOf).length > 1) compared.add(`the ${head}`);
    const sides = Map.groupBy(finished.filter(answerOf), answerOf);
    return (
      sides.size > 1 &&
      line(
        head,
        "cause",
        [...sides].map(([answer, reviews]) => `${answer} (${namesOf(reviews)})`),
      )
    );
  };
  /** @param {Author} author */
  const cause = ({ attributions: [first] }) =>
    first && `${first.agent ?? "no agent"}${first.turn == null ? "" : ` at turn ${first.turn}`}`;
  const lines = [...modes, split("cause", cause), split("outcome", ({ outcome }) => outcome)].filter(Boolean);
  if (finished.length < 2) return null;
  if (lines.length) return [h("h2", null, "They differ on"), h("ul.mr-differences", null, lines)];
  if (!compared.size) return h("p.mr-empty", null, "No two reviews speak of the same thing.");
  return h("p.mr-empty", null, `They agree on ${new Intl.ListFormat("en-GB").format(compared)}.`);
}

/** @param {Span} a @param {Span} b */
const isBefore = (a, b) => a.end_turn < b.start_turn || (a.end_turn === b.start_turn && a.end_offset <= b.start_offset);

/**
 * What else each review says, and whom imported labels are credited to.
 * @param {PageState} page
 */
export function remarks(page) {
  const element = h("div.mr-comparison");
  /** @param {string} name @param {string} said */
  const line = (name, said) => said && h("p.mr-remark", null, h("b", null, name), `: ${said}`);
  /** @param {Author} author */
  const state = ({ status, labels, memo }) => [STATUS[status] ?? (!labels.length && "no labels"), memo && `“${memo}”`];
  const draw = () => {
    const people = page.comparing ? page.proposals.people : [];
    fill(
      element,
      people.map((review) => line(review.name, state(review).filter(Boolean).join(". "))),
      [...Map.groupBy(people, ({ credit }) => credit)].map(([credit, reviews]) => line(namesOf(reviews), credit)),
    );
  };
  page.on("proposals", draw);
  draw();
  return element;
}

/** @param {PageState} page @param {Acts} acts */
export function comparison(page, { deciding }) {
  const element = h("div.mr-comparison");
  const draw = () => {
    const { people } = page.proposals;
    const show = button(["Show others' labels", kbd("c")], () => deciding.toggleComparing());
    if (page.comparing) {
      const hide =
        !page.adjudicating && button("Hide others' labels", () => deciding.toggleComparing(), null, "button.mr-link");
      const shared = deciding.unanimous.length;
      const adopt =
        shared > 0 && button([`Adopt the ${shared} that all made`, kbd("A")], () => deciding.adoptUnanimous());
      fill(
        element,
        people.length
          ? [differences(page), adopt, hide]
          : h("p.mr-empty", null, "Nobody else has reviewed this trace."),
      );
    } else if (page.revealed) fill(element, show);
    else if (page.view.may_compare)
      fill(
        element,
        h("p.mr-empty", null, "That you looked is recorded. Agreement counts your labels as they were before."),
        show,
      );
    else fill(element, h("p.mr-empty", null, "Others' labels stay hidden until you finish this trace."));
  };
  page.on(["proposals", "review"], draw);
  draw();
  return element;
}
