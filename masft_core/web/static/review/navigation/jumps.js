// Goes to the next turn of some kind, past whatever the filter hides, and round to the start.

/** @type {Record<string, { holds(turn: Turn): unknown, none: string }>} */
const KINDS = {
  error: { holds: ({ failed }) => failed, none: "No turn shows an error." },
  call: { holds: ({ kind }) => kind === "tool_call", none: "This run calls no tool." },
  new: { holds: ({ folded, repeat }) => !folded && repeat?.[1] !== 1, none: "No turn has new text." },
};

/** @param {PageState} page @param {Transcript} transcript @param {"error" | "call" | "new"} kind */
export function jump(page, { listing }, kind) {
  const { trace, cursor } = page;
  for (let step = 1; step <= trace.length; step++) {
    const turn = (cursor + step) % trace.length;
    if (!trace.turns[turn]) return page.say("The rest of the trace is still loading.");
    if (!listing.passes(turn) || !KINDS[kind].holds(trace.turns[turn])) continue;
    if (turn <= cursor) page.say(turn < cursor ? "That was the last one. This is the first." : "This is the only one.");
    // A failed call is best read from the call down.
    const from = trace.turns[turn].answers?.[0] === turn - 1 && kind === "error" ? turn - 1 : turn;
    if (from < turn) page.emit("show", { turn: from, top: true });
    return page.emit("show", { turn, open: kind === "error" && !!trace.turns[turn].folded, top: from === turn });
  }
  page.say(listing.filtered ? "The filter lets no such turn through." : KINDS[kind].none);
}
