// Share: a link to the passage, or the run as one HTML file.

import { button, choice, fill, h } from "../dom.js";
import { asApiError } from "../state/api.js";
import { titleOfSpan } from "../state/trace.js";
import { openDialog } from "./dialogs.js";

const MASKS = [
  ["secrets", "Mask secrets"],
  ["emails", "Mask secrets and emails"],
  ["nothing", "Mask nothing"],
];

/**
 * It names the passage, and no label or person, so that it gives nothing away to somebody who reviews blind.
 * @param {PageState} page @param {Span | null | undefined} span
 */
function linkTo({ trace, cursor }, span) {
  const query = new URLSearchParams({ trace: trace.id, turn: String(span?.start_turn ?? cursor) });
  if (span && trace.turns[span.start_turn]) {
    const [, end] = trace.extent(span, span.start_turn);
    query.set("start", String(span.start_offset));
    query.set("end", String(trace.toPoints(span.start_turn, end)));
  }
  return `${location.origin}${location.pathname}?${query}`;
}

/** @param {PageState} page */
function linkPart(page) {
  const span = page.target?.span ?? page.stackable?.span;
  const value = linkTo(page, span);
  const field = h("input", { type: "text", readonly: true, "aria-label": "Link", value });
  const status = h("small", { role: "status" });
  const copy = async () => {
    field.select();
    try {
      await navigator.clipboard.writeText(value);
      fill(status, "Copied.");
    } catch {
      fill(status, "This browser does not let the page copy. The link is selected: press Ctrl+C.");
    }
  };
  const isLocal = ["localhost", "127.0.0.1", "[::1]"].includes(location.hostname);
  return [
    h("h3", null, span ? `A link to this passage, in ${titleOfSpan(span)}` : `A link to turn ${page.cursor}`),
    h("p", null, isLocal ? "It works on this computer only." : "It works for everybody who can sign in here."),
    h("div.mr-row", null, field, button("Copy link", copy)),
    status,
  ];
}

/** @param {string} name @param {string} html */
function download(name, html) {
  const href = URL.createObjectURL(new Blob([html], { type: "text/html" }));
  h("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

/** @param {PageState} page */
function filePart(page) {
  const { view, review, trace } = page;
  const machines = view.machines.filter(({ labels, attributions }) => labels.length || attributions.length);
  /** @param {string} title @param {StoredReview[]} reviews @param {boolean} checked */
  const extra = (title, reviews, checked) => {
    const box = h("input", { type: "checkbox", checked });
    return { box, reviews, element: reviews.length > 0 && h("label.mr-row", null, box, title) };
  };
  const extras = [
    extra("With the suggestions that you have not decided on", machines, !review.labels.size),
    extra("With others' labels", page.comparing ? (view.others ?? []) : [], true),
  ];
  const pattern = h("input", {
    type: "text",
    placeholder: "Also mask: a regular expression",
    "aria-label": "Also mask",
  });
  const mask = choice("Masking", MASKS, "secrets", (kind) => (pattern.hidden = kind === "nothing"));
  const status = h("p", { role: "status" });
  const save = async () => {
    saving.disabled = true;
    fill(status, "Putting the file together…");
    try {
      await page.outbox.settled();
      if (page.outbox.waiting.length)
        throw new Error("Your latest changes are not saved yet, so the file would lack them.");
      const { name, html, masking } = await page.call("review/share", {
        trace_id: trace.id,
        round: review.address.round,
        adjudicate: page.adjudicating,
        compare: page.comparing,
        review_ids: extras.flatMap(({ box, reviews }) => (box.checked ? reviews.map((one) => one.review_id) : [])),
        mask: mask.value === "nothing" ? [] : [mask.value, pattern.value].filter(Boolean),
      });
      download(name, html);
      fill(status, `Saved as ${name}. ${masking}`);
    } catch (error) {
      fill(status, h("span.mr-warning", null, asApiError(error).message));
    }
    saving.disabled = false;
  };
  const saving = button("Save as HTML", save, null, "button.mr-button.is-primary");
  return [
    h("h3", null, "The whole run as one file"),
    h("p", null, "It opens in any browser, with no server or network, and has your tags, notes and causes."),
    extras.map(({ element }) => element),
    h("div.mr-row", null, mask, pattern, saving),
    status,
  ];
}

/** @param {HTMLElement} root @param {PageState} page */
export function showShare(root, page) {
  const parts = h("div.mr-share", null, linkPart(page), filePart(page));
  // The dialog takes the browser's selection away, but the passage stays chosen.
  if (page.target?.live) page.aim({ span: page.target.span });
  openDialog(root, "Share", parts);
  parts.querySelector("button")?.focus();
}
