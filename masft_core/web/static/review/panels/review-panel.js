// The review as it stands: its tags, with suggestions and others' labels a tab away, and its conclusion.

import { comparison, remarks } from "./comparison.js";
import { button, fill, h } from "../dom.js";
import { proposalList } from "./proposal-list.js";
import { tagList } from "./tag-list.js";
import { finishBar, outcomeAndMemo } from "./verdict.js";

/** @param {PageState} page @param {Acts} acts */
function nameForm(page, { giveName }) {
  const input = h("input", {
    type: "text",
    required: true,
    maxlength: 80,
    autocomplete: "nickname",
    placeholder: "Your name",
    "aria-label": "Your name",
  });
  /** @param {SubmitEvent} event */
  const onsubmit = (event) => {
    event.preventDefault();
    if (input.value.trim()) giveName(input.value.trim());
  };
  page.on("focus", (name) => name === "name" && input.focus());
  return h(
    "form.mr-name",
    { onsubmit },
    h("h2", null, "Who is reviewing?"),
    h("p", null, "Your tags are saved under your name."),
    h("div.mr-row", null, input, h("button.mr-button.is-primary", { type: "submit" }, "Start tagging")),
  );
}

/** @param {PageState} page @param {Acts} acts */
export function reviewLists(page, acts) {
  const element = h("section.mr-lists", { "aria-label": "Tags" });
  // An empty list takes no more room than its tab.
  const fit = () => (element.dataset.shows = chosen === "tags" && !page.review.labels.size ? "nothing" : chosen);
  let chosen = "";
  /** @param {string} name */
  const choose = (name) => {
    chosen = name;
    fit();
    for (const [key, { tab, body }] of Object.entries(parts)) {
      tab.setAttribute("aria-selected", String(key === name));
      body.hidden = key !== name;
    }
  };
  // The tabs listen before their lists do, since a hidden field cannot take the focus.
  page.on(
    "active",
    () => page.active && choose(page.activeTag ? "tags" : page.activeProposal?.machine ? "suggestions" : "others"),
  );
  page.on("focus", (name) => (name === "note" ? choose("tags") : name in parts && choose(name)));
  /** @param {string} name @param {...Child} content */
  const part = (name, ...content) => ({
    tab: button("", () => choose(name), { role: "tab", id: `mr-tab-${name}` }, "button.mr-tab"),
    body: h(
      "div.mr-tab-body",
      { role: "tabpanel", tabindex: name !== "tags" && 0, "aria-labelledby": `mr-tab-${name}` },
      content,
    ),
  });
  /** @type {Record<string, ReturnType<typeof part>>} */
  const parts = {
    tags: part("tags", tagList(page, acts)),
    suggestions: part("suggestions", proposalList(page, acts, true)),
    others: part("others", comparison(page, acts), proposalList(page, acts, false), remarks(page)),
  };

  const draw = () => {
    /** @param {boolean} machine */
    const waiting = (machine) => acts.deciding.undecided.filter((proposal) => !!proposal.machine === machine).length;
    /** @param {string} name @param {number} n */
    const title = (name, n) => (n ? `${name} ${n}` : name);
    parts.tags.tab.textContent = title("Tags", page.review.labels.size);
    parts.suggestions.tab.textContent = title("Suggested", waiting(true));
    parts.suggestions.tab.hidden = !page.proposals.all.some((proposal) => proposal.machine);
    parts.others.tab.textContent = page.adjudicating ? title("To decide", waiting(false)) : "Others";
    if (parts[chosen].tab.hidden) choose("tags");
    fit();
  };
  page.on(["review", "proposals"], draw);
  choose(page.comparing ? "others" : "tags");
  draw();
  const all = Object.values(parts);
  fill(
    element,
    h(
      "div.mr-tabs",
      { role: "tablist" },
      all.map(({ tab }) => tab),
    ),
    all.map(({ body }) => body),
  );
  return element;
}

/** @param {PageState} page @param {Acts} acts */
export function conclusion(page, acts) {
  const parts = page.annotator
    ? [h("div.mr-verdict", null, outcomeAndMemo(page, acts)), finishBar(page, acts)]
    : nameForm(page, acts);
  return h("section.mr-review", { "aria-label": "Your review" }, parts);
}
