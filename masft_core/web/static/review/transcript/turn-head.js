// The line above a turn's text: its number, who speaks to whom, and what is known about it.

import { button, count, h } from "../dom.js";
import { STATUSES } from "../panels/checklist.js";

/** @typedef {{ hidden: Marking[], checked?: Action["status"], causes: unknown[], guesses: { id: string, rank?: number }[] }} Chips */

/** @type {Record<string, string>} */
export const KIND_NAMES = {
  thought: "thought",
  tool_call: "calls",
  tool_result: "result",
  system: "system",
  log: "log",
};
const MOST_CHIPS = 4;
const MOST_SOURCES = 4;

/**
 * Keys do what these do, so they stay out of the tab order.
 * @param {string} label @param {(event: MouseEvent) => unknown} onclick @param {string} [title]
 */
export const link = (label, onclick, title) => button(label, onclick, { tabindex: -1, title }, "button.mr-link");

/** @param {string} text @param {Attributes} [attributes] @param {string} [variant] */
const chip = (text, attributes, variant = "") => h(`span.mr-chip${variant}`, attributes, text);

/**
 * Scrolls to where folded lines first appeared, and opens them there.
 * @param {PageState} page @param {[turn: number, offset: number]} source
 */
export function goToSource(page, [turn, offset]) {
  page.emit("show", { turn, span: { start_turn: turn, start_offset: offset, end_turn: turn, end_offset: offset + 1 } });
}

/** @param {Transcript} transcript @param {number} n @param {boolean} open @param {Child} rest */
function head(transcript, n, open, rest) {
  const last = transcript.listing.lastWith(n);
  const number = last > n ? `${n}–${last}` : String(n);
  const fold = {
    tabindex: -1,
    "aria-label": `${open ? "Fold" : "Unfold"} turn ${number}`,
    "aria-expanded": String(open),
  };
  const select = { tabindex: -1, title: "Select this turn; with Shift, up to this turn" };
  return h(
    "div.mr-turn-head",
    null,
    button("", () => transcript.toggle(n, open), fold, "button.mr-fold"),
    button(number, ({ shiftKey }) => transcript.selectTurns(n, shiftKey), select, "button.mr-number"),
    rest,
  );
}

/**
 * The head of folded turns that share a row. Only the first one's text is drawn.
 * @param {PageState} page @param {Transcript} transcript @param {number[]} group
 */
export function groupHead(page, transcript, group) {
  const turns = group.map((n) => page.trace.turns[n]);
  const same = group.filter((n) => page.sideBySide?.equal.has(n)).map((n) => page.trace.turns[n]);
  const rest = group.filter((n) => !page.sideBySide?.equal.has(n)).map((n) => page.trace.turns[n]);
  const tools = new Set(same.flatMap(({ answers }) => answers?.[1] ?? []));
  const inBoth = same.length > 0 && [`${count(same.length, "turn")} the same in both runs`, ...tools].join(" · ");
  const repeats = rest.filter(({ folded }) => folded === "repeat");
  /** @param {string} kind @param {string} noun */
  const quiet = (kind, noun) => {
    const times = rest.filter((turn) => turn.folded === "quiet" && turn.kind === kind).length;
    return times > 0 && count(times, noun);
  };
  const speakers = [...new Set(repeats.map(({ speaker }) => speaker))].join(", ");
  const abandoned = rest.filter(({ folded }) => folded === "abandoned").length;
  const rewound = abandoned > 0 && `${count(abandoned, "turn")} abandoned by a rewind`;
  const said = [inBoth, rewound, quiet("system", "system prompt"), quiet("log", "log"), speakers]
    .filter(Boolean)
    .join(" · ");
  const errors = turns.filter(({ failed }) => failed).length;
  return head(transcript, group[0], false, [
    h("span.mr-recipient", null, said),
    repeats.length > 0 && sourceLinks(page, repeats),
    errors > 0 && h("span.mr-failed", null, `✕ ${count(errors, "error")}`),
  ]);
}

/** @param {PageState} page @param {Turn[]} turns */
function sourceLinks(page, turns) {
  const sources = [...new Map(turns.flatMap(({ seen }) => seen[0].sources))];
  return h(
    "span.mr-repeat",
    null,
    sources.length > 1 ? "as in turns" : "as in turn",
    sources.slice(0, MOST_SOURCES).map((source) => link(String(source[0]), () => goToSource(page, source))),
    sources.length > MOST_SOURCES && "…",
  );
}

/** @param {PageState} page @param {Transcript} transcript @param {TurnRow} row @param {Chips} chips */
export function turnHead(page, transcript, row, { hidden, checked, causes, guesses }) {
  const { n } = row;
  const turn = page.trace.turns[n];
  const { speaker, recipient, kind, time, repeat, result, answers } = turn;
  /** @param {string} label @param {number} to */
  const goTo = (label, to) => link(label, () => page.emit("show", { turn: to, open: true }), `Go to turn ${to}`);
  const ofTool = kind === "tool_call" || !!answers;
  return head(transcript, n, ["open", "paged"].includes(row.shown.state), [
    !(answers && speaker === "tool") && h("span.mr-speaker", null, speaker),
    recipient && !ofTool && h("span.mr-recipient", null, `→ ${recipient}`),
    KIND_NAMES[kind] !== speaker && KIND_NAMES[kind] && h("span.mr-kind", null, KIND_NAMES[kind]),
    turn.folded === "abandoned" && h("span.mr-kind", null, "↩ abandoned"),
    answers && answers[0] !== n - 1 && goTo(`of ${answers[1]} in turn ${answers[0]}`, answers[0]),
    result !== undefined && result !== n + 1 && goTo(`result in turn ${result}`, result),
    turn.failed && h("span.mr-failed", null, "✕ error"),
    checked && chip(`${STATUSES[checked].sign} ${STATUSES[checked].chip}`, { "data-status": checked }),
    page.sideBySide?.equal.has(n) && h("span.mr-kind", null, "= in both runs"),
    repeat
      ? h(
          "span.mr-repeat",
          null,
          goTo(`${repeat[1] < 1 ? "nearly repeats" : "repeats"} turn ${repeat[0]}`, repeat[0]),
          repeat[1] < 1 && link(row.diff ? "hide diff" : "diff", () => row.toggleDiff()),
        )
      : turn.folded === "repeat" && sourceLinks(page, [turn]),
    causes.map((rank) => chip(rank === 1 ? "◆ decisive turn" : "◇ contributing", null, ".mr-cause")),
    guesses.map(({ id, rank }) =>
      chip(`decisive? guess ${rank}`, { onclick: () => page.activate(id) }, ".mr-cause.is-suggested"),
    ),
    hidden
      .slice(0, MOST_CHIPS)
      .map(({ badge, colour, kind }) =>
        chip(badge, { "data-colour": colour, title: "In the folded text" }, kind === "tag" ? "" : ".is-suggested"),
      ),
    hidden.length > MOST_CHIPS && chip(`+${hidden.length - MOST_CHIPS}`),
    time && h("span.mr-time", { title: time }, /\d\d:\d\d:\d\d/.exec(time)?.[0] ?? time),
  ]);
}
