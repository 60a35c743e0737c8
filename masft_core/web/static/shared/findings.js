// What each review of a shared run says: its causes, its tags with their notes, and its memo.

import { button, h } from "../review/dom.js";
import { excerptOf } from "../review/panels/fields.js";
import { badgeOf } from "../review/state/codebook.js";
import { bySpan, titleOfSpan } from "../review/state/trace.js";

const SOURCES = { human: "", adjudicated: "", model: "model-labelled", detector: "found by a rule" };
const STATUSES = { finished: "", in_progress: "not finished", skipped: "skipped" };

/** @param {PageState} page @param {Cause} cause */
function causeItem(page, { agent, turn, reason, rank }) {
  const summary = [
    h(
      "span.mr-line",
      null,
      h("span.mr-chip", null, rank === 1 ? "◆ cause" : "◇ contributing"),
      h("span.mr-span-title", null, [turn != null && `turn ${turn}`, agent].filter(Boolean).join(" · ")),
    ),
    reason && h("span.mr-said", null, reason),
  ];
  const goTo = () => turn != null && page.emit("show", { turn, open: true, top: true });
  return h("li.mr-item", { "data-colour": "cause" }, button(summary, goTo, null, "button.mr-summary"));
}

/** @param {PageState} page @param {Label} label */
function tagItem(page, label) {
  const { label_id, span, agent, note, support } = label;
  const mode = page.codebook.get(label.mode_id);
  const where = support === "unsupported" ? "its quote is not in the run" : titleOfSpan(span);
  const summary = [
    h(
      "span.mr-line",
      null,
      h("span.mr-chip", null, badgeOf(mode)),
      h("span.mr-span-title", null, where, agent && ` · ${agent}`),
    ),
    mode.category && h("b", null, mode.name),
    span && h("q", null, excerptOf(label, page.trace)),
    note && h("span.mr-said", null, note),
  ];
  const visit = button(summary, () => page.visit(label_id, span), { title: mode.definition }, "button.mr-summary");
  const item = h("li.mr-item", { "data-colour": mode.colour }, visit);
  page.on("active", () => {
    item.ariaCurrent = page.active === label_id ? "true" : null;
    if (item.ariaCurrent) item.scrollIntoView({ block: "nearest" });
  });
  return item;
}

/** @param {PageState} page @param {StoredReview} review */
function section(page, { name, source, status, outcome, memo, credit, labels, attributions }) {
  const title = [name, SOURCES[source], STATUSES[status]].filter(Boolean).join(" · ");
  return h(
    "section",
    null,
    h("h2", null, title),
    memo && h("p", null, memo),
    h(
      "ul",
      null,
      attributions.map((cause) => causeItem(page, cause)),
      labels.toSorted(bySpan).map((label) => tagItem(page, label)),
    ),
    !labels.length && !attributions.length && h("p", null, "Nothing is tagged."),
    outcome && h("p", null, h("small", null, `Judged outcome: ${outcome}`)),
    credit && h("p", null, h("small", null, credit)),
  );
}

/** @param {PageState} page @param {StoredReview[]} reviews */
export const findings = (page, reviews) =>
  h(
    "aside.mr-findings",
    { "aria-label": "Labels" },
    reviews.length ? reviews.map((review) => section(page, review)) : h("p.mr-empty", null, "This run has no labels."),
  );
