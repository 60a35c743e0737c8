// The header's chips for the runs of the same task. A click puts one beside the transcript.

import { button, choice, fill, h, kbd } from "../dom.js";

const MOST_CHIPS = 5;
const SIGNS = { success: "✓", failure: "✕", unknown: "?" };
const OUTCOMES = { success: "✓ success", failure: "✕ failure", unknown: "outcome unknown" };

/** @param {Facts["outcome"]} outcome */
export const outcomeFact = (outcome) =>
  h("span.mr-fact", { "data-outcome": outcome, title: "The outcome that the file records" }, OUTCOMES[outcome]);

/** @param {PageState} page @param {Acts["pairing"]} pairing */
export function siblingChips(page, pairing) {
  const element = h("div.mr-row.mr-siblings", { role: "group", "aria-label": "Runs of this task" });
  /** @param {Siblings} siblings */
  const draw = ({ runs, total, contrast }) => {
    const [own, open] = [page.trace.id, page.sideBySide?.trace.id];
    const wanted = new Set([own, open ?? contrast, ...runs.map((run) => run.trace_id)]);
    const chosen = [...wanted].slice(0, runs.length > MOST_CHIPS ? MOST_CHIPS - 1 : MOST_CHIPS);
    const chips = runs
      .filter(({ trace_id }) => chosen.includes(trace_id))
      .map(({ trace_id, name, label, outcome }) => {
        const attributes = {
          "data-outcome": outcome,
          "aria-current": trace_id === own && "true",
          "aria-pressed": trace_id !== own && String(trace_id === open),
          title: `${name}: ${OUTCOMES[outcome]}. ${trace_id === own ? "This run" : "Put it beside this run"}`,
        };
        const text = [h("span", null, `${SIGNS[outcome]} ${label}`), trace_id === (open ?? contrast) && kbd("V")];
        const onclick = () => (trace_id === own || trace_id === open ? pairing.close() : pairing.open(trace_id));
        return button(text, onclick, attributes, "button.mr-fact");
      });
    const rest = runs.filter(({ trace_id }) => !chosen.includes(trace_id));
    const options = rest.map(({ trace_id, label, outcome }) => [trace_id, `${SIGNS[outcome]} ${label}`]);
    const more = `${rest.length}${total > runs.length ? ` of ${total - chips.length}` : ""} more`;
    fill(
      element,
      chips,
      rest.length > 0 && choice("More runs", [["", more], ...options], "", (id) => id && pairing.open(id)),
    );
  };
  pairing.siblings.then((siblings) => {
    if (!siblings) return;
    page.on("sideBySide", () => draw(siblings));
    draw(siblings);
  });
  return element;
}
