// Fields that more than one part of the panel uses.

import { choice, h } from "./dom.js";

export function agentChoice(name, trace, agent, onchange) {
  const agents = [...new Set([...trace.agents, agent].filter(Boolean))];
  return choice(name, [["", "No agent"], ...agents.map((one) => [one, one])], agent ?? "", (value) =>
    onchange(value || null),
  );
}

/** A text box that reports every keystroke. Enter calls `done`; Shift+Enter starts a new line. */
export function noteField(name, value, oninput, done) {
  const onkeydown = (event) => {
    if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
    event.preventDefault();
    done();
  };
  return h("textarea", {
    rows: 1,
    placeholder: name,
    "aria-label": name,
    value,
    oninput: ({ target }) => oninput(target.value),
    onkeydown,
  });
}

/** The start of a label's text, on one line. */
export function excerptOf({ span, quote }, trace) {
  const text = (span && trace.turns[span.start_turn] ? trace.quote(span, 200).text : quote?.slice(0, 200)) ?? "";
  return text.replace(/\s+/g, " ").trim();
}
