// Other people's labels beside the transcript: a lane a review, and a bar level with each span.

import { shortCodeOf, titleOf } from "../state/codebook.js";
import { around, button, fill, h } from "../dom.js";
import { touches } from "../state/trace.js";

const BAR = { height: 17, indent: 3 };

/**
 * The names over the lanes.
 * @param {PageState} page
 */
export function laneHeads(page) {
  const element = h("div.mr-lane-heads");
  const draw = () => {
    const people = page.comparing ? page.proposals.people : [];
    element.hidden = !people.length;
    const heads = people.map(({ name }, lane) => h("span", { title: name }, h("b", null, laneLetter(lane))));
    const legend = people.map(({ name }, lane) => h("span", null, h("b", null, laneLetter(lane)), ` ${name}`));
    fill(element, h("div.mr-lane-legend", null, legend), h("div.mr-lane-letters", { "aria-hidden": "true" }, heads));
  };
  page.on("proposals", draw);
  draw();
  return element;
}

/** @param {number} lane */
const laneLetter = (lane) => (lane < 26 ? String.fromCharCode(65 + lane) : String(lane + 1));

/** @param {TurnRow} row @param {number} n @param {Proposal[]} proposals @param {PageState} page */
export function drawLanes(row, n, proposals, page) {
  const here = row.text ? proposals.filter(({ machine, span }) => !machine && touches(span, n)) : [];
  if (!here.length && !row.lanes.firstChild) return;
  const frame = row.element.getBoundingClientRect();
  const placed = here
    .map((proposal) => ({ proposal, ...levelOf(proposal, row, n, frame, page.trace) }))
    .sort((a, b) => a.top - b.top);
  const states = here.map((proposal) => [proposal.id, page.proposals.stateOf(proposal), proposal.id === page.active]);
  const signature = JSON.stringify([
    states,
    placed.map(({ top, bottom }) => [top, bottom]),
    page.proposals.people.length,
  ]);
  if (signature === row.lanesDrawn) return;
  row.lanesDrawn = signature;
  const lanes = page.proposals.people.map((review) => {
    const own = placed.filter(({ proposal }) => proposal.members.some((member) => member.review === review));
    let free = 0;
    const bars = own.map(({ proposal, top, bottom }, index) => {
      // A bar that would cover the code of the one above starts below it.
      const start = Math.max(top, free);
      const depth = own.slice(0, index).filter((other) => other.bottom > start).length;
      free = start + BAR.height;
      return bar(
        proposal,
        review,
        page,
        `top:${start}px;height:${Math.max(BAR.height, bottom - start)}px;left:${Math.min(depth, 3) * BAR.indent}px`,
      );
    });
    return h("div.mr-lane", null, bars);
  });
  fill(row.lanes, here.length ? lanes : []);
}

/**
 * The pixels of the row that are level with the proposal's text.
 * @param {Proposal} proposal @param {TurnRow} row @param {number} n @param {DOMRect} frame @param {Trace} trace
 */
function levelOf({ span, cause }, row, n, frame, trace) {
  const { state, from, to } = row.shown;
  if (!span || cause || state === "folded") return { top: 6, bottom: 6 + BAR.height };
  const [start, end] = trace.extent(span, n);
  if (end <= from) return { top: 6, bottom: 6 + BAR.height };
  if (start >= to) return { top: Math.round(frame.height) - BAR.height - 6, bottom: 0 };
  const [range] = row.text.ranges([[Math.max(start, from), Math.min(end, to)]]);
  // Folded lines have no box of their own.
  const fold = range.getClientRects().length ? null : around(range.startContainer.parentElement, ".mr-seen");
  const box = (fold ?? range).getBoundingClientRect();
  return {
    top: span.start_turn < n ? 0 : Math.round(box.top - frame.top),
    bottom: Math.round(span.end_turn > n ? frame.height : box.bottom - frame.top),
  };
}

/** @param {Proposal} proposal @param {Author} review @param {PageState} page @param {string} style */
function bar(proposal, review, page, style) {
  const { id, mode, cause, span } = proposal;
  const what = cause
    ? `${cause.rank === 1 ? "decisive turn" : "contributing turn"}, ${cause.agent ?? "no agent"}`
    : mode && titleOf(mode);
  const attributes = {
    style,
    tabindex: -1,
    title: `${review.name}: ${what}`,
    "data-colour": mode?.colour ?? "cause",
    "data-state": page.proposals.stateOf(proposal),
    "aria-current": id === page.active ? "true" : null,
  };
  const sign = cause ? (cause.rank === 1 ? "◆" : "◇") : mode && shortCodeOf(mode);
  return button(h("span", null, sign), () => page.visit(id, span), attributes, "button.mr-bar");
}
