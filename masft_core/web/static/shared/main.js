// Draws a run that was saved as a file, from the review page's parts. The file has every answer that they ask for.

import { fill, h, isField } from "../review/dom.js";
import { errorSummary } from "../review/navigation/errors.js";
import { jump } from "../review/navigation/jumps.js";
import { minimap } from "../review/navigation/minimap.js";
import { Outline } from "../review/navigation/outline.js";
import { filterMenu, FindBar, toolbar } from "../review/navigation/toolbar.js";
import { dock } from "../review/panels/dock.js";
import { taskButton } from "../review/panels/dialogs.js";
import { notices } from "../review/panels/notices.js";
import { Pane } from "../review/panels/panes.js";
import { outcomeFact } from "../review/side-by-side/siblings.js";
import { Outbox } from "../review/state/outbox.js";
import { PageState } from "../review/state/page-state.js";
import { Transcript } from "../review/transcript/transcript.js";
import { findings } from "./findings.js";

/** In a narrower window the reference starts closed. */
const ROOMY_PIXELS = 1000;
/** Of the turns before the first tag, so many pixels show. */
const CONTEXT_PIXELS = 170;

/**
 * The transcript draws the labels of all the reviews as it does an annotator's own.
 * @param {Server.SharedRun} run
 */
function stateOf(run) {
  const { reviews } = run;
  const causes = new Map(reviews.flatMap(({ attributions }) => attributions).map((one) => [one.turn, one]));
  const labels = reviews.flatMap((review) => review.labels);
  const review = { unsure: [], labels, attributions: [...causes.values()] };
  const view = /** @type {View} */ (
    /** @type {unknown} */ ({ ...run, review, decisions: {}, machines: [], others: null })
  );
  /** @type {Record<string, (body: { later: number }) => unknown>} */
  const answers = {
    review: () => view,
    "review/outline": () => run.outline,
    "review/errors": () => run.errors,
    "review/reference": () => run.reference,
    "review/diff": ({ later }) => ({ pieces: run.diffs[later] }),
  };
  const call = /** @type {Call} */ (async (route, body) => answers[route](/** @type {any} */ (body)));
  const identity = { annotator: "", call, outbox: new Outbox("masft/shared/", call) };
  return new PageState(view, 0, identity, { raw: false, recheck: null });
}

/** @param {PageState} page @param {Transcript} transcript @param {FindBar} find @param {() => void} leave */
function listenToKeys(page, transcript, find, leave) {
  /** @param {number} step */
  const toTag = (step) => {
    const { tags, activeTag } = page;
    const tag = activeTag ? tags.at((tags.indexOf(activeTag) + step) % tags.length) : tags[0];
    if (tag) page.visit(tag.label_id, tag.span);
  };
  /** @type {Record<string, () => unknown>} */
  const commands = {
    j: () => transcript.step(1),
    k: () => transcript.step(-1),
    t: () => toTag(1),
    T: () => toTag(-1),
    o: () => transcript.toggle(page.cursor),
    O: () => transcript.toggleAll(),
    E: () => jump(page, transcript, "error"),
    R: () => page.toggleRaw(),
    g: () => page.emit("focus", "turn"),
    "/": () => page.emit("focus", "find"),
    ".": () => find.step(1),
    ",": () => find.step(-1),
  };
  addEventListener("keydown", (event) => {
    if (event.key === "Escape") return leave();
    const modified = event.ctrlKey || event.metaKey;
    // The browser's own find would see only the turns that are drawn.
    const command = modified ? event.key === "f" && commands["/"] : !isField(event.target) && commands[event.key];
    if (!command) return;
    event.preventDefault();
    command();
  });
}

/**
 * Opens at the first tag on a passage, or else at the cause.
 * @param {PageState} page @param {Transcript} transcript
 */
function arrive(page, transcript) {
  const tag = page.tags.find(({ span }) => span);
  const turn = tag?.span?.start_turn ?? page.review.attributions.find((cause) => cause.turn != null)?.turn ?? 0;
  transcript.start(turn, turn > 0);
  transcript.centre(turn, CONTEXT_PIXELS);
  if (tag) page.visit(tag.label_id, tag.span);
}

/** @param {Server.SharedRun} run */
function draw(run) {
  const page = stateOf(run);
  const { name, system, outcome, has_reference, has_checklist } = run.trace;
  const root = h("div.mr.mr-shared");
  const transcript = new Transcript(page);
  const leave = () => transcript.element.focus({ preventScroll: true });
  const find = new FindBar(page, { fuzzy: false });
  const panes = [
    new Pane(page, "Labels", { edge: "left", width: 280, open: run.reviews.length > 0, hint: "The tags and causes" }),
    new Pane(page, "Outline", { edge: "left", width: 214, open: !run.reviews.length, hint: "The run as a tree" }),
    new Pane(page, "Task", {
      edge: "right",
      width: 340,
      open: has_checklist && innerWidth >= ROOMY_PIXELS,
      hint: "The task and the reference",
      label: has_reference ? "Reference" : "Task",
    }),
  ];
  const [labels, outline, task] = panes;
  fill(labels.body, findings(page, run.reviews));
  fill(outline.body, new Outline(page, leave).element);
  dock(page, task);
  const switches = panes.map((pane) => pane.switch);
  const header = h(
    "div.mr-header",
    null,
    h(
      "div.mr-row",
      null,
      h("h1", { title: name }, name || page.trace.id),
      system && h("span.mr-fact", null, system),
      outcomeFact(outcome),
    ),
    h("div.mr-row", null, taskButton(root, page, { offline: true }), h("div.mr-switches", null, switches)),
  );
  const reader = h(
    "section.mr-reader",
    { "aria-label": "Trace" },
    toolbar(page, { transcript, find, filter: filterMenu(page), leave }),
    errorSummary(page),
    h("div.mr-reading", null, h("div.mr-sheet", null, transcript.element), minimap(page, transcript)),
    notices(page),
  );
  const columns = h("div.mr-columns", null, labels.element, outline.element, reader, task.element);
  fill(root, header, columns, h("small", null, `Saved from MASFT Workbench. ${run.masking}`));
  document.body.append(root);
  listenToKeys(page, transcript, find, leave);
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => page.emit("theme"));
  arrive(page, transcript);
  leave();
  page.loadRest();
}

draw(JSON.parse(document.getElementById("run")?.textContent ?? ""));
