// The run's failed calls above the transcript, grouped by what the error says. Each leads to its turns.

import { button, count, fill, h } from "../dom.js";
import { asApiError } from "../state/api.js";

const MOST_GROUPS = 100;
const MOST_TURNS = 200;

/** @param {Server.ShownError} error */
function whoMet({ agents, sub_agents }) {
  if (agents.length === 1) return agents[0];
  const others = agents.length - sub_agents;
  return [others && count(others, "agent"), sub_agents && count(sub_agents, "sub-agent")].filter(Boolean).join(" and ");
}

/** A failed call is best read from the call down. @param {PageState} page @param {number} turn */
function goTo(page, turn) {
  const follows = page.trace.turns[turn]?.answers?.[0] === turn - 1;
  if (follows) page.emit("show", { turn: turn - 1, top: true });
  page.emit("show", { turn, open: true, top: !follows });
}

/** @param {PageState} page @param {Server.ShownError} error @param {boolean} withTurns */
function row(page, error, withTurns) {
  const { text, tools, agents, turns } = error;
  const where = `${tools.slice(0, 2).join(", ")}${tools.length > 2 ? ", …" : ""} in ${whoMet(error)}`;
  const summary = [
    h("span.mr-failed", null, `✕ ${error.count.toLocaleString("en")}×`),
    h("span.mr-error-text", null, text),
    h("small", null, where),
  ];
  const next = () => goTo(page, turns.find((turn) => turn > page.cursor) ?? turns[0]);
  const title = `${text}\n${tools.join(", ")} in ${agents.join(", ")}\nClick to go to the next one`;
  const links = turns.slice(0, MOST_TURNS).map((n) => button(String(n), () => goTo(page, n), null, "button.mr-link"));
  return h(
    "li",
    null,
    button(summary, next, { title }, "button.mr-row"),
    withTurns && h("small.mr-related", null, turns.length > 1 ? "Turns" : "Turn", links, turns[MOST_TURNS] > 0 && "…"),
  );
}

/**
 * It has its height from the start, so that the transcript does not move when the groups come.
 * @param {PageState} page
 */
export function errorSummary(page) {
  const { trace_id, failed_calls } = page.trace.facts;
  if (failed_calls < 2) return null;
  const list = h("ul", null, h("li", null, h("span.mr-failed", null, `✕ ${count(failed_calls, "failed call")}`)));
  const element = h("section.mr-errors", { "aria-label": "Failed calls" }, list);
  /** @param {Server.ShownError[]} errors @param {boolean} open */
  const draw = (errors, open) => {
    const rows = errors.slice(0, open ? MOST_GROUPS : 1).map((error) => row(page, error, open));
    fill(list, rows, open && errors.length > MOST_GROUPS && h("li.mr-empty", null, "The rarer errors are left out."));
    const label = open ? "Fewer" : `All ${failed_calls.toLocaleString("en")} errors`;
    const toggle = button(label, () => draw(errors, !open), { "aria-expanded": String(open) }, "button.mr-link");
    fill(element, list, toggle);
  };
  page.keepAsking("review/errors", { trace_id }).then(
    (errors) => draw(errors, false),
    (error) => page.say(asApiError(error).message),
  );
  return element;
}
