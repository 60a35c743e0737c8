// Puts the parts of the page together around one desk.

import { Deciding } from "./deciding.js";
import { button, fill, h } from "./dom.js";
import { header } from "./header.js";
import { listenToKeys } from "./keys.js";
import { laneHeads } from "./lanes.js";
import { minimap } from "./minimap.js";
import { ModePanel } from "./mode-panel.js";
import { reviewPanel } from "./review-panel.js";
import { Selecting } from "./selection.js";
import { Tagging } from "./tagging.js";
import { filterMenu, FindBar, turnBox } from "./toolbar.js";
import { Transcript } from "./transcript.js";

const NOTICE_MS = 4500;

function notices(desk) {
  const element = h("div.mr-notice", { role: "status" });
  let timer = 0;
  desk.on("notice", (message) => {
    clearTimeout(timer);
    element.textContent = message;
    timer = setTimeout(() => fill(element), NOTICE_MS);
  });
  return element;
}

/** Fills `root`, and returns the transcript. `go` opens the "next" or "previous" trace. */
export function drawPage(root, desk, { go, giveName }) {
  const transcript = new Transcript(desk);
  const leave = () => transcript.element.focus({ preventScroll: true });
  const acts = {
    root,
    go,
    giveName,
    leave,
    transcript,
    selecting: new Selecting(desk, transcript),
    tagging: new Tagging(desk),
    deciding: new Deciding(desk),
    find: new FindBar(desk, leave),
    filter: filterMenu(desk),
  };
  acts.help = listenToKeys(desk, acts);

  const turn = turnBox(desk, leave);
  const unfold = button("", () => transcript.toggleAll(), { title: "Unfold or fold all turns (O)" });
  desk.on("drawn", () => (unfold.textContent = transcript.folds.allOpen ? "Fold" : "Unfold all"));
  desk.on("focus", (name) => {
    const input = { find: acts.find.input, turn: turn.control }[name];
    input?.focus();
    input?.select();
  });
  const countLanes = () => root.style.setProperty("--mr-lanes", desk.comparing ? desk.proposals.people.length : 0);
  desk.on("proposals", countLanes);
  countLanes();

  // Buttons leave the selection and the keys with the transcript.
  const keepSelection = (event) => {
    if (!event.target.closest("button") || event.target.closest("dialog, form")) return;
    event.preventDefault();
    leave();
  };
  root.addEventListener("mousedown", keepSelection, { signal: desk.signal });

  const reader = h(
    "section.mr-reader",
    { "aria-label": "Trace" },
    h("div.mr-toolbar", null, acts.find.element, acts.filter, unfold, turn),
    h("div.mr-reading", null, h("div.mr-sheet", null, laneHeads(desk), transcript.element), minimap(desk, transcript)),
    notices(desk),
  );
  const side = h("div.mr-side", null, new ModePanel(desk, acts).element, reviewPanel(desk, acts));
  fill(root, header(desk, acts), h("div.mr-columns", null, reader, side));
  if (document.activeElement === document.body) leave();
  return transcript;
}
