// One row of the transcript: a turn with its head, its text and the controls of its fold, or folded turns together.

import { PairRow } from "../side-by-side/pair-row.js";
import { count, fill, h, KeyedList, selected } from "../dom.js";
import { asApiError } from "../state/api.js";
import { badgeOf, titleOf } from "../state/codebook.js";
import { authorsOf } from "../state/proposals.js";
import { touches } from "../state/trace.js";
import { blocksOf } from "./blocks.js";
import { goToSource, groupHead, link, turnHead } from "./turn-head.js";
import { TurnText } from "./turn-text.js";

const MACHINE_KINDS = new Set(["tool_call", "tool_result", "log"]);

export class TurnRow {
  /** @type {HTMLElement | null} How it differs from the turn that it nearly repeats, while that is shown. */
  diff = null;
  /** @type {Shown} */
  shown = { state: "open", from: 0, to: 0, seen: [] };
  lanesDrawn = "";
  #page;
  #transcript;
  #parts;
  /** @type {Style | undefined} */
  #style;

  /** @param {number} n @param {PageState} page @param {Transcript} transcript */
  constructor(n, page, transcript) {
    this.n = n;
    this.#page = page;
    this.#transcript = transcript;
    const turn = page.trace.turns[n];
    this.#parts = new KeyedList(h("div.mr-turn-body"));
    this.lanes = h("div.mr-lanes");
    this.text =
      turn &&
      new TurnText(n, turn, {
        setOpen: (start, end, open) => {
          transcript.folds.setInside(n, start, end, open);
          transcript.redraw();
        },
        goTo: (source) => goToSource(page, source),
      });
    const attributes = {
      "data-row": n,
      "data-agent": turn && page.trace.colourOf(turn.answers ? (turn.recipient ?? "") : turn.speaker),
      "data-kind": turn?.kind,
      "data-failed": turn?.failed,
    };
    this.element = h(
      "div.mr-turn",
      { role: "group", "aria-label": `Turn ${n}`, ...attributes },
      this.#parts.element,
      this.lanes,
    );
    if (!turn) fill(this.#parts.element, h("p.mr-waiting", null, `Loading turn ${n}…`));
    /** @type {PairRow | null} */
    this.pair = page.sideBySide && new PairRow(this, page, page.sideBySide, transcript);
    /** All that the row takes up in the list. */
    this.frame = this.pair?.element ?? this.element;
  }

  /**
   * Brings the row up to date, touching only the parts that changed.
   * @param {Label[]} tags @param {Proposal[]} proposals
   */
  update(tags, proposals) {
    if (!this.text) return;
    const { n, diff } = this;
    const [page, transcript] = [this.#page, this.#transcript];
    const shown = (this.shown = transcript.folds.shown(n));
    const group = transcript.listing.groups.get(n);
    this.element.dataset.state = shown.state;
    this.element.classList.toggle("is-shared", !!group);
    this.element.dataset.card = group ? "" : this.#positionInCard();

    const here = proposals.filter(({ span }) => touches(span, n));
    const highlights = this.#highlights(
      tags.filter(({ span }) => touches(span, n)),
      here,
    );
    this.#showText(highlights);
    /** @param {Marking} marking */
    const outOfSight = ({ start, end }) =>
      start >= shown.to ||
      end <= shown.from ||
      (shown.state === "folded" && start > 0) ||
      shown.seen.some((seen) => seen.start <= start && start < seen.end);
    const chips = {
      hidden: [
        ...new Map(highlights.filter((one) => one.badge && outOfSight(one)).map((one) => [one.badge, one])).values(),
      ],
      checked: page.checked.get(n),
      causes: page.review.attributions.filter(({ turn }) => turn === n).map(({ rank }) => rank),
      guesses: here
        .filter(({ cause, machine }) => cause && machine)
        .map(({ id, cause }) => ({ id, rank: cause?.rank })),
    };
    const signature = `${shown.from} ${shown.to}`;
    this.#parts.show([
      {
        key: "head",
        signature: JSON.stringify([shown.state, chips, !diff, group]),
        build: () => (group ? groupHead(page, transcript, group) : turnHead(page, transcript, this, chips)),
      },
      diff && { key: "diff", build: () => diff },
      shown.from > 0 && { key: "earlier", signature, build: () => this.#pager() },
      { key: "text", build: () => this.text.element },
      shown.state === "clipped" && { key: "more", signature, build: () => this.#more() },
      shown.state === "paged" && { key: "later", signature, build: () => this.#pager() },
    ]);
    this.element.classList.toggle("has-diff", !!diff);
    this.text.markActive(page.active);
    this.pair?.update();
  }

  /** @param {Marking[]} highlights */
  #showText(highlights) {
    const { n, shown, text } = this;
    const { trace, raw } = this.#page;
    const turn = trace.turns[n];
    const folded = shown.state === "folded";
    // A style that comes late would take the reader's selection away, so it waits.
    const arrived = trace.styles.get(n);
    if (arrived !== this.#style && (selected().isCollapsed || !selected().containsNode(text.element, true)))
      this.#style = arrived;
    const style = raw || folded ? undefined : this.#style;
    const plain = folded ? "preview" : raw || MACHINE_KINDS.has(turn.kind) ? "code" : "prose";
    const { folds } = this.#transcript;
    const blocks = blocksOf(turn, shown, style?.blocks ?? [], plain, (...fold) => folds.isOpenInside(n, ...fold));
    text.show(blocks, style?.marks, highlights);
  }

  /** A call and its result share a card, as do calls that were made at once and their results. */
  #positionInCard() {
    const { n } = this;
    const { turns } = this.#page.trace;
    const { listing } = this.#transcript;
    /** @param {number} at */
    const inCard = (at) => !!turns[at]?.kind.startsWith("tool_") && listing.passes(at) && !listing.isGrouped(at);
    /** @param {number} at */
    const joins = (at) =>
      inCard(at) && inCard(at + 1) && (turns[at + 1].kind === "tool_result" || (turns[at].result ?? 0) > at + 1);
    return inCard(n) ? `card${joins(n - 1) ? "" : " top"}${joins(n) ? "" : " bottom"}` : "";
  }

  /** @param {Label[]} tags @param {Proposal[]} proposals */
  #highlights(tags, proposals) {
    const { trace, codebook } = this.#page;
    /**
     * @param {string} id
     * @param {Span} span
     * @param {string} kind
     * @param {Mode} mode
     * @param {string} badge
     * @param {string} by
     */
    const highlight = (id, span, kind, mode, badge, by) => {
      const [start, end] = trace.extent(span, this.n);
      return { id, start, end, kind, colour: mode.colour, badge, title: titleOf(mode) + by };
    };
    const own = tags.flatMap(({ label_id, span, mode_id }) => {
      const mode = codebook.get(mode_id);
      return span ? highlight(label_id, span, "tag", mode, badgeOf(mode), "") : [];
    });
    const proposed = proposals.flatMap((proposal) => {
      const { id, span, mode, machine } = proposal;
      if (!span || !mode) return [];
      const by = ` (${authorsOf(proposal)})`;
      return highlight(id, span, machine ? "suggestion" : "other", mode, machine ? `${badgeOf(mode)}?` : "", by);
    });
    return [...proposed, ...own];
  }

  #more() {
    const { text } = this.#page.trace.turns[this.n];
    const size = count(text.length - this.shown.to, "more character");
    return h(
      "div.mr-more",
      null,
      link(`Show ${size}`, () => this.#transcript.toggle(this.n)),
    );
  }

  #pager() {
    const { from, to } = this.shown;
    const { length } = this.#page.trace.turns[this.n].text;
    /** @param {number} at */
    const percent = (at) => Math.round((100 * at) / length);
    return h(
      "div.mr-more",
      null,
      from > 0 && link("‹ Earlier", () => this.#transcript.turnPage(this.n, -1)),
      h("span", null, `Showing ${percent(from)}–${percent(to)}% of ${count(length, "character")}`),
      to < length && link("Later ›", () => this.#transcript.turnPage(this.n, 1)),
    );
  }

  async toggleDiff() {
    const page = this.#page;
    const [earlier, similarity] = page.trace.turns[this.n]?.repeat ?? [];
    if (earlier === undefined) return page.say(`Turn ${this.n} repeats no earlier turn.`);
    if (similarity === 1) return page.say(`Turn ${this.n} is exactly the same as turn ${earlier}.`);
    try {
      const asked = { trace_id: page.trace.id, earlier, later: this.n };
      this.diff = this.diff ? null : drawDiff(earlier, (await page.call("review/diff", asked)).pieces);
      this.#transcript.folds.separate(this.n);
      this.#transcript.relist();
    } catch (error) {
      page.say(asApiError(error).message);
    }
  }
}

/** @param {number} earlier @param {Piece[]} pieces */
function drawDiff(earlier, pieces) {
  const tags = { same: "span", removed: "del", added: "ins", skipped: "span.mr-skipped" };
  const legend = h(
    "div.mr-diff-legend",
    null,
    h("del", null, `only in turn ${earlier}`),
    " ",
    h("ins", null, "only here"),
  );
  return h(
    "div.mr-diff",
    null,
    legend,
    pieces.map(([kind, text]) => h(tags[kind], null, text)),
  );
}
