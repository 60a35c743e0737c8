// What the run is read against, docked beside the transcript: the reference data and the task.

import { button, fill, h } from "../dom.js";
import { asApiError } from "../state/api.js";
import { checklist } from "./checklist.js";
import { taskOf } from "./dialogs.js";

const SHORT = 200;
/** @type {Record<string, `span.${string}`>} */
const PATCH_LINES = { "+": "span.mr-block.mr-added", "-": "span.mr-block.mr-removed" };

/** @param {string} text */
function code(text) {
  const isPatch = /^@@ -\d/m.test(text);
  const lines = isPatch ? text.split(/(?<=\n)/).map((line) => h(PATCH_LINES[line[0]] ?? "span", null, line)) : text;
  return h("p.mr-long.mr-code", null, lines);
}

/** @param {PageState} page @param {string} title @param {number | null} turn */
function heading(page, title, turn) {
  const goTo =
    turn !== null &&
    button(`turn ${turn}`, () => page.emit("show", { turn, open: true, top: true }), null, "button.mr-link");
  return h("div.mr-row", null, h("h3", null, title), goTo);
}

/** @param {PageState} page @param {Counterpart} counterpart */
function sideBySide(page, { title, expected, actual_title, actual, turn }) {
  const given = actual && (title === "Gold patch" ? code(actual) : h("p.mr-long", null, actual));
  return h(
    "section.mr-counterpart",
    { "data-long": title === "Gold patch" || expected.length > SHORT || (actual ?? "").length > SHORT },
    h("div", null, h("h3", null, title), code(expected)),
    h("div", null, heading(page, actual_title, turn), given || h("p.mr-empty", null, "None was found in the run.")),
  );
}

/** @param {PageState} page @param {Reference} reference */
function parts(page, { actions, counterparts, ending, texts }) {
  const compares = !!actions || counterparts.length > 0;
  return {
    compared: [
      compares && h("small", null, "An aid, not a verdict: a run may rightly take another way."),
      actions && checklist(page, actions),
      counterparts.map((pair) => sideBySide(page, pair)),
      ending &&
        h(
          "section.mr-counterpart",
          null,
          h("div", null, heading(page, "Last message", ending[0]), h("p.mr-long", null, ending[1])),
        ),
    ],
    others: Object.entries(texts).map(([title, text], index) =>
      h("details", { open: text.length <= SHORT || !(compares || index) }, h("summary", null, title), code(text)),
    ),
  };
}

/**
 * Fills the pane once it is first open, so that the reference is fetched only for somebody who looks at it.
 * @param {PageState} page @param {Pane} pane
 */
export function dock(page, pane) {
  const { id: trace_id, facts } = page.trace;
  const element = h("aside.mr-dock", { tabindex: 0, "aria-label": "Task and reference" });
  const task = h("section", null, h("h3", null, "Task"), taskOf(page));
  let asked = false;
  const draw = async () => {
    if (!pane.isOpen || asked) return;
    asked = true;
    fill(element, task, facts.why_hidden && h("p.mr-empty", null, facts.why_hidden));
    if (!facts.has_reference) return;
    try {
      const reference = await page.keepAsking("review/reference", { trace_id }, (message) =>
        fill(element, h("p.mr-warning", null, `${message} The reference comes when it is back.`), task),
      );
      const { compared, others } = parts(page, reference);
      fill(element, compared, task, others);
      for (const action of reference.actions ?? []) {
        if (action.turn !== null && !(action.reads && action.status === "unexpected"))
          page.checked.set(action.turn, action.status);
      }
      page.emit("styles");
    } catch (error) {
      asked = false;
      fill(element, h("p.mr-warning", null, asApiError(error).message), button("Try again", draw), task);
    }
  };
  fill(pane.body, element);
  page.on("layout", draw);
  draw();
}
