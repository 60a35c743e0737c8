// Puts the parts of the page together around one `PageState`.

import { Deciding } from "./actions/deciding.js";
import { listenToKeys } from "./actions/keys.js";
import { Selecting } from "./actions/selection.js";
import { Tagging } from "./actions/tagging.js";
import { Pairing } from "./side-by-side/pairing.js";
import { around, fill, h } from "./dom.js";
import { errorSummary } from "./navigation/errors.js";
import { minimap } from "./navigation/minimap.js";
import { Outline } from "./navigation/outline.js";
import { filterMenu, FindBar, toolbar } from "./navigation/toolbar.js";
import { dock } from "./panels/dock.js";
import { header } from "./panels/header.js";
import { ModePanel, promptOf } from "./panels/mode-panel.js";
import { notices } from "./panels/notices.js";
import { Pane } from "./panels/panes.js";
import { conclusion, reviewLists } from "./panels/review-panel.js";
import { causeList } from "./panels/verdict.js";
import { laneHeads } from "./transcript/lanes.js";
import { Transcript } from "./transcript/transcript.js";

/** In a narrower window the outline starts closed. */
const ROOMY_PIXELS = 1100;
const DOCK_PIXELS = 350;
/** Requests for the focus that the lists answer. */
const IN_LISTS = /^(note|decision|tags|others|reason)/;

/**
 * What has been marked, tags and causes, stands under the outline, so that the modes stay where they are as it grows.
 * While the outline is closed, it stands under the reference, and under the modes only if that is closed too.
 * @param {PageState} page @param {Acts} acts
 */
function fillPanes(page, acts) {
  const { outline, task, modes } = acts.panes;
  const host = () => [outline, task].find((pane) => pane.isOpen) ?? modes;
  // This listens before the fields do, since a hidden field cannot take the focus.
  page.on("focus", (name) => {
    if (name === "outline") outline.toggle(true);
    else if (IN_LISTS.test(name)) host().toggle(true);
    else if (!["find", "turn"].includes(name)) modes.toggle(true);
  });
  page.on("active", () => page.activeProposal && host().toggle(true));
  const lists = [reviewLists(page, acts), ...(page.annotator ? [causeList(page, acts)] : [])];
  const last = conclusion(page, acts);
  fill(outline.body, new Outline(page, acts.leave).element);
  fill(modes.body, new ModePanel(page, acts).element, last);
  dock(page, task);
  const moveLists = () => {
    for (const list of lists)
      if (list.parentElement !== host().body) host().body.insertBefore(list, host() === modes ? last : null);
  };
  page.on("layout", moveLists);
  moveLists();
}

/**
 * Fills `root`, and returns what acts on it. `go` opens the "next" or "previous" trace.
 * @param {HTMLElement} root @param {PageState} page @param {Pick<Acts, "go" | "visit" | "leaveList" | "giveName">} outside
 */
export function drawPage(root, page, { go, visit, leaveList, giveName }) {
  const transcript = new Transcript(page);
  const leave = () => transcript.element.focus({ preventScroll: true });
  const { has_checklist, has_reference } = page.trace.facts;
  const panes = {
    outline: new Pane(page, "Outline", {
      edge: "left",
      width: 214,
      open: innerWidth >= ROOMY_PIXELS + (has_checklist ? DOCK_PIXELS : 0),
      hint: "The outline (L)",
    }),
    task: new Pane(page, "Task", {
      edge: "right",
      width: DOCK_PIXELS,
      open: has_checklist,
      hint: "The task and the reference (Q)",
      label: has_reference ? "Reference" : "Task",
    }),
    modes: new Pane(page, "Modes", { edge: "right", width: 254, open: true, hint: "The modes and your verdict (P)" }),
  };
  /** @type {Acts} */
  const acts = {
    root,
    go,
    visit,
    leaveList,
    giveName,
    leave,
    help: () => help(),
    panes,
    transcript,
    pairing: new Pairing(page, transcript, panes, visit),
    selecting: new Selecting(page, transcript),
    tagging: new Tagging(page),
    deciding: new Deciding(page),
    find: new FindBar(page),
    filter: filterMenu(page),
  };
  const help = listenToKeys(page, acts);
  fillPanes(page, acts);

  const countLanes = () =>
    root.style.setProperty("--mr-lanes", String(page.comparing ? page.proposals.people.length : 0));
  page.on("proposals", countLanes);
  countLanes();

  // Buttons leave the selection and the keys with the transcript.
  /** @param {MouseEvent} event */
  const keepSelection = (event) => {
    if (!around(event.target, "button") || around(event.target, "dialog, form")) return;
    event.preventDefault();
    leave();
  };
  root.addEventListener("mousedown", keepSelection, { signal: page.signal });

  // What the next digit will do is always in sight.
  const notice = notices(page);
  page.on("prefix", () => panes.modes.isOpen || fill(notice, page.prefix && promptOf(page.prefix)));

  const reader = h(
    "section.mr-reader",
    { "aria-label": "Trace" },
    toolbar(page, acts),
    errorSummary(page),
    h(
      "div.mr-reading",
      null,
      h("div.mr-sheet", null, acts.pairing.element, laneHeads(page), transcript.element),
      minimap(page, transcript),
    ),
    notice,
  );
  const columns = [panes.outline.element, reader, panes.task.element, panes.modes.element];
  fill(root, header(page, acts), h("div.mr-columns", null, columns));
  if (document.activeElement === document.body) leave();
  return acts;
}
