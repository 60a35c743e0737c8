// A list of machines' suggestions, or of other people's labels, with what can be done about the one in hand.

import { badgeOf, titleOf } from "../state/codebook.js";
import { askForFlag } from "./dialogs.js";
import { button, h, kbd, KeyedList, sync } from "../dom.js";
import { excerptOf, noteField } from "./fields.js";
import { authorsOf } from "../state/proposals.js";
import { titleOfSpan } from "../state/trace.js";

const SUPPORT = {
  unsupported: "Unsupported: this quote is not in the transcript.",
  fuzzy: "The quote was found only approximately.",
};
const MOST_RELATED = 12;

/** @param {PageState} page @param {Acts} acts @param {boolean} machine */
export function proposalList(page, { root, deciding, leave }, machine) {
  const list = new KeyedList(h("ul", { "aria-label": machine ? "Suggestions" : "Others' labels" }));
  const accept = page.adjudicating ? "Adopt" : "Accept";
  /** @type {Record<string, string>} */
  const stateNames = { accepted: `✓ ${accept}ed`, rejected: "✕ Rejected" };

  /** @param {Proposal} proposal @param {string} state */
  function details(proposal, state) {
    const { label, mode, members } = proposal;
    const related = label?.related_turns ?? [];
    /** @param {number} turn */
    const goTo = (turn) => button(String(turn), () => page.emit("show", { turn, open: true }), null, "button.mr-link");
    const next = () => {
      leave();
      deciding.step(1);
    };
    return h(
      "div.mr-editor",
      null,
      mode && h("b", null, mode.name),
      members.map(({ note, review }) => note && h("p", null, members.length > 1 && `${review.name}: `, note)),
      label?.support === "fuzzy" && h("small", null, SUPPORT.fuzzy),
      related.length > 0 &&
        h(
          "small.mr-related",
          null,
          "See turns",
          related.slice(0, MOST_RELATED).map(goTo),
          related.length > MOST_RELATED && "…",
        ),
      deciding.mayDecide(proposal) &&
        h(
          "div.mr-row",
          null,
          button([accept, kbd("a")], () => deciding.accept()),
          button(["Edit", kbd("e")], () => deciding.accept(true)),
          button(["Reject", kbd("r")], () => deciding.reject()),
        ),
      state !== "open" &&
        noteField("Reason for the decision", "", (reason) => deciding.giveReason(proposal, reason), next),
      page.adjudicating &&
        mode &&
        button("Flag this mode's definition", () => askForFlag(root, mode, deciding), null, "button.mr-link"),
    );
  }

  /** @param {Proposal} proposal @param {string} state @param {boolean} inHand */
  function item(proposal, state, inHand) {
    const { id, label, mode, cause, span } = proposal;
    const unsupported = label?.support === "unsupported";
    const score = (label ?? cause)?.score;
    const badge = mode
      ? badgeOf(mode)
      : machine
        ? `guess ${cause?.rank}`
        : cause?.rank === 1
          ? "◆ decisive"
          : "◇ contributing";
    const spanTitle = unsupported ? "no place" : cause && !span ? "no turn" : titleOfSpan(span);
    const text = cause
      ? `${machine ? "Decisive turn? " : ""}${cause.agent ?? "No agent"}`
      : (label && excerptOf(label, page.trace)) || mode?.name;
    const summary = [
      h(
        "span.mr-line",
        null,
        h(`span.mr-chip${machine ? ".is-suggested" : ""}`, null, badge),
        h("span.mr-span-title", null, spanTitle),
        h("span.mr-state", null, stateNames[state]),
      ),
      h("span.mr-excerpt", null, text),
      h("span.mr-excerpt.mr-note", null, authorsOf(proposal), score != null && ` · score ${score.toFixed(2)}`),
      unsupported && h("span.mr-warning", null, SUPPORT.unsupported),
    ];
    const visit = button(
      summary,
      () => page.visit(id, span),
      { title: mode && titleOf(mode), tabindex: -1 },
      "button.mr-summary",
    );
    const attributes = {
      "data-colour": mode?.colour ?? "cause",
      "data-state": state,
      "aria-current": inHand ? "true" : null,
    };
    return h("li.mr-item", attributes, visit, inHand && details(proposal, state));
  }

  function draw() {
    const shown = page.proposals.all.filter((proposal) =>
      machine ? proposal.machine : !proposal.machine && page.comparing,
    );
    list.show(
      shown.map((proposal) => {
        const state = page.proposals.stateOf(proposal);
        const inHand = proposal.id === page.active;
        const signature = [state, inHand, proposal.mode?.id, proposal.span?.start_turn, authorsOf(proposal)].join();
        return { key: proposal.id, signature, build: () => item(proposal, state, inHand) };
      }),
    );
    if (page.activeProposal) sync(reason(), page.proposals.decisionOn(page.activeProposal)?.reason ?? "");
  }

  const reason = () => list.elementOf(page.active)?.querySelector("textarea");
  page.on(["review", "proposals", "active"], draw);
  page.on(["active", "review"], () =>
    requestAnimationFrame(() => list.elementOf(page.active)?.scrollIntoView({ block: "nearest" })),
  );
  page.on("focus", (name) => name === "decision" && reason()?.focus());
  draw();
  return list.element;
}
