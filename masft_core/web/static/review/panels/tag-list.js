// The annotator's tags in reading order. The one in hand opens for changing.

import { badgeOf, titleOf } from "../state/codebook.js";
import { afterPaint, button, choice, h, KeyedList, sync } from "../dom.js";
import { agentChoice, excerptOf, noteField } from "./fields.js";
import { titleOfSpan, spanKey } from "../state/trace.js";

/** Only the tags in sight are drawn, which needs their height. */
const ROW_PIXELS = 48;
const ROWS_ABOVE = 8;

/** @param {PageState} page @param {Acts} acts */
export function tagList(page, { tagging, selecting, leave }) {
  const list = new KeyedList(h("ul", { "aria-label": "Your tags" }));

  const element = h("div.mr-tags", { tabindex: 0, onscroll: () => scrolled() }, list.element);
  let first = 0;

  /** @param {Label} label @param {Mode} mode */
  function editor(label, mode) {
    const id = label.label_id;
    const { codebook, trace } = page;
    const modes = new Map([...codebook.modes, mode].map((one) => [one.id, titleOf(one)]));
    const move = () => {
      selecting.sync();
      tagging.move(id);
    };
    /** @type {HTMLSelectElement} */
    const modeChoice = choice("Mode", [...modes], mode.id, (mode_id) => {
      // The list is drawn again if the change is made, and shows the old mode if it is refused.
      modeChoice.value = mode.id;
      tagging.change(id, { mode_id });
    });
    const [source, author] = label.origin?.split(":") ?? [];
    return h(
      "div.mr-editor",
      null,
      modeChoice,
      agentChoice("Agent", trace, label.agent, (agent) => tagging.change(id, { agent })),
      noteField("Note", label.note ?? "", (note) => tagging.change(id, { note }, "note"), leave),
      h(
        "div.mr-row",
        null,
        button("Move here", move, { title: "Put this tag on the text that is selected now (h)" }),
        label.span && button("More like this", () => tagging.findMore(), { title: "In all traces (*)" }),
        button("Delete", () => tagging.remove(id), { title: "Delete this tag (Delete)" }),
      ),
      source && h("small", { title: label.origin }, `From ${source === "search" ? "a search" : (author ?? source)}`),
    );
  }

  /** @param {Label} label @param {Mode} mode @param {boolean} inHand */
  function item(label, mode, inHand) {
    const { label_id, span, agent, note } = label;
    const summary = [
      h(
        "span.mr-line",
        null,
        h("span.mr-chip", null, badgeOf(mode)),
        h("span.mr-span-title", null, titleOfSpan(span), agent && ` · ${agent}`),
      ),
      h("span.mr-excerpt", null, !inHand && note ? `✎ ${note}` : span ? excerptOf(label, page.trace) : mode.name),
    ];
    const visit = button(
      summary,
      () => page.visit(label_id, span),
      { title: titleOf(mode), tabindex: -1 },
      "button.mr-summary",
    );
    return h(
      "li.mr-item",
      { "data-colour": mode.colour, "aria-current": inHand ? "true" : null },
      visit,
      inHand && editor(label, mode),
    );
  }

  function draw() {
    const { tags, active } = page;
    const focused = list.element.contains(document.activeElement) && document.activeElement?.getAttribute("aria-label");
    const last = first + ROWS_ABOVE + screen.height / ROW_PIXELS;
    const drawn = [...tags.entries()].filter(
      ([index, tag]) => (first <= index && index <= last) || tag.label_id === active,
    );
    list.show(
      drawn.map(([, label]) => {
        const mode = page.codebook.get(label.mode_id);
        const inHand = label.label_id === active;
        const signature = [mode.id, mode.name, spanKey(label.span), label.agent, inHand ? "" : `/${label.note}`].join();
        return { key: label.label_id, signature, build: () => item(label, mode, inHand) };
      }),
    );
    let next = 0;
    for (const [index, { label_id }] of drawn) {
      list.elementOf(label_id)?.style.setProperty("margin-top", `${(index - next) * ROW_PIXELS}px`);
      next = index + 1;
    }
    list.element.style.paddingBottom = `${(tags.length - next) * ROW_PIXELS}px`;
    sync(list.elementOf(active)?.querySelector("textarea"), page.activeTag?.note ?? "");
    if (focused) field(focused)?.focus();
  }

  function scrolled() {
    first = Math.floor(element.scrollTop / ROW_PIXELS) - ROWS_ABOVE;
    draw();
  }

  /** @param {string} name @returns {HTMLElement | null | undefined} */
  const field = (name) => list.elementOf(page.active)?.querySelector(`[aria-label="${name}"]`);
  let follow = false;
  const catchUp = () => {
    draw();
    if (follow) list.elementOf(page.active)?.scrollIntoView({ block: "nearest" });
    follow = false;
  };
  page.on(["review", "active"], afterPaint(catchUp));
  page.on("active", () => (follow = true));
  page.on("focus", (name) => {
    if (name !== "note") return;
    catchUp();
    field("Note")?.focus();
  });
  draw();
  return element;
}
