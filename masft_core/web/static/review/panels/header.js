// The top of the page: which trace this is, its task and outcome, and whether the work is saved.

import { showLeftovers, showUnsaved, taskButton } from "./dialogs.js";
import { showShare } from "./share.js";
import { outcomeFact, siblingChips } from "../side-by-side/siblings.js";
import { button, count, h, signButton } from "../dom.js";

const LEFTOVERS =
  "Text of the file that is in no turn. It may hold labels, so opening it counts as seeing other people's.";

/** @param {HTMLElement} root @param {PageState} page */
function saveState(root, { outbox, signal }) {
  const element = button("", () => showUnsaved(root, outbox), { "aria-live": "polite" }, "button.mr-save");
  const draw = () => {
    const { state, refused, waiting, trouble } = outbox;
    const failed = refused.length
      ? `${count(refused.length, "change")} refused`
      : `${trouble?.status === 401 ? "Signed out" : "Not saved yet"}: ${count(waiting.length, "change")} waiting`;
    element.dataset.saveState = state;
    element.textContent = { saved: "Saved", saving: "Saving…", failed }[state];
  };
  outbox.addEventListener("state", draw, { signal });
  draw();
  return element;
}

/** @param {PageState} page @param {Acts} acts */
export function header(page, { root, go, leaveList, help, panes, pairing }) {
  const { name, system, outcome, has_leftovers } = page.trace.facts;
  const { round, source } = page.review.address;
  const position = h("span.mr-position");
  const done = h("small.mr-gap");
  const origin = h("a", { title: "Back to where this list came from" });
  const list = h("span.mr-list", { hidden: true }, origin, signButton("✕", "Leave the list", leaveList));
  const previous = signButton("‹", "Previous trace (p)", () => go("previous"));
  const next = signButton("›", "Next trace (n)", () => go("next"));
  const undo = signButton("↶", "Undo (z)", () => page.review.undo());
  const redo = signButton("↷", "Redo (Z)", () => page.review.redo());
  const draw = () => {
    undo.disabled = !page.review.canUndo;
    redo.disabled = !page.review.canRedo;
  };
  page.on("review", draw);
  page.on("queue", (queue) => {
    previous.disabled = !queue.previous;
    next.disabled = !queue.next;
    position.textContent = queue.position
      ? `${queue.position.toLocaleString("en")} of ${queue.total.toLocaleString("en")}`
      : "";
    done.textContent = queue.all_done ? "Nothing else is waiting for you." : "";
    list.hidden = !queue.origin;
    origin.textContent = queue.title;
    origin.setAttribute("href", queue.origin ?? "");
    position.title = queue.title;
  });
  draw();
  /** @param {string | false} text @param {Attributes} [attributes] */
  const fact = (text, attributes) => text && h("span.mr-fact", attributes, text);
  return h(
    "div.mr-header",
    null,
    h(
      "div.mr-row",
      null,
      h("div.mr-row.mr-stepper", null, previous, next, position),
      list,
      h("h1", { title: name }, name || page.trace.id),
      fact(system),
      outcomeFact(outcome),
      fact(round && `Round: ${round}`),
      fact(source === "adjudicated" && "Adjudicating", { "data-emphasis": true }),
      done,
      saveState(root, page),
      undo,
      redo,
      button("Share", () => showShare(root, page), { title: "Copy a link, or save the run as a file (U)" }),
      signButton("?", "Keys (?)", help),
    ),
    h(
      "div.mr-row",
      null,
      taskButton(root, page),
      has_leftovers && button("Left out", () => showLeftovers(root, page), { title: LEFTOVERS }, "button.mr-link"),
      siblingChips(page, pairing),
      h(
        "div.mr-switches",
        { role: "group", "aria-label": "Panes" },
        Object.values(panes).map((pane) => pane.switch),
      ),
    ),
  );
}
