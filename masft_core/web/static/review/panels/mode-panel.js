// The taxonomy: click a mode to tag with it, hover for its definition.

import { titleOf } from "../state/codebook.js";
import { button, fill, h, kbd } from "../dom.js";
import { chooseMode } from "../actions/tagging.js";
import { titleOfSpan } from "../state/trace.js";

const HOVER_MS = 500;
const PROMPTS = { tag: "Tag as", change: "Change the tag to", unsure: "Unsure about", define: "Define", flag: "Flag" };

/** @param {Prefix} prefix */
export const promptOf = ({ verb, digit }) => [
  h("b", null, PROMPTS[verb]),
  " ",
  h("kbd", null, digit || "_"),
  h("kbd", null, "_"),
];

export class ModePanel {
  #page;
  #acts;
  #list = h("div.mr-mode-list");
  #ownCodes = h("div.mr-open-codes", { role: "group", "aria-label": "Own codes" });
  #aim = h("div.mr-aim-text");
  #card = h("div.mr-definition", { role: "tooltip", hidden: true });
  /** @type {Map<string, { mode: Mode, element: HTMLElement, tally: HTMLElement, votes: HTMLElement, unsure: HTMLElement }>} */
  #rows = new Map();
  #drawn = "";
  #timer = 0;

  /**
   * `acts` has tagging, deciding, selecting, transcript and leave.
   * @param {PageState} page @param {Acts} acts
   */
  constructor(page, acts) {
    this.#page = page;
    this.#acts = acts;
    const newCode = h("input", {
      type: "text",
      maxlength: 80,
      placeholder: "New code  +",
      "aria-label": "New code",
      onkeydown: (event) => {
        const name = newCode.value.trim();
        if (event.key !== "Enter" || event.isComposing || !name) return;
        newCode.value = "";
        acts.tagging.tagOpenCode(name);
        acts.leave();
      },
    });
    const scopes = [
      button(["This turn", kbd("x")], () => acts.transcript.selectTurns(page.cursor)),
      button(["Whole trace", kbd("w")], () => page.aim({ span: null })),
    ];
    const aim = h("div.mr-aim", null, this.#aim, h("div.mr-row", null, scopes));
    this.element = h(
      "section.mr-modes",
      { "aria-label": "Failure modes" },
      aim,
      this.#list,
      this.#ownCodes,
      newCode,
      this.#card,
    );

    page.on(["review", "proposals"], () => this.#update());
    page.on(["target", "active", "cursor", "review", "prefix"], () => this.#describeAim());
    page.on("define", (mode) => this.#define(mode));
    page.on(["target", "active", "cursor"], () => this.#define(null));
    page.on("focus", (name) => name === "new code" && newCode.focus());
    addEventListener("pointerdown", () => this.#define(null), { signal: page.signal });
    this.#update();
    this.#describeAim();
  }

  #describeAim() {
    const { prefix, target, stackable, trace } = this.#page;
    for (const { mode, element } of this.#rows.values()) {
      element.classList.toggle("is-ruled-out", !!prefix?.digit && mode.key?.[0] !== prefix.digit);
    }
    this.element.classList.toggle("is-aimed", !!(target || prefix));
    const quote = target?.span && !target.turns && trace.quote(target.span, 80).text;
    if (prefix) fill(this.#aim, promptOf(prefix));
    else if (target) fill(this.#aim, h("b", null, `Tag ${titleOfSpan(target.span)}`), quote && ` “${quote}”`);
    else fill(this.#aim, stackable ? "Another mode goes on the same text" : "Select text, then a mode or its digits");
  }

  #update() {
    const { codebook, review, proposals, comparing } = this.#page;
    const signature = JSON.stringify([codebook.categories, codebook.modes]);
    if (signature !== this.#drawn) this.#build();
    this.#drawn = signature;
    const counts = new Map();
    for (const label of review.labels.values()) {
      const { id } = codebook.get(label.mode_id);
      counts.set(id, (counts.get(id) ?? 0) + 1);
    }
    for (const { mode, tally, votes, unsure } of this.#rows.values()) {
      tally.textContent = counts.get(mode.id) ?? "";
      unsure.setAttribute("aria-pressed", String(review.unsure.has(mode.id)));
      const { present, absent } = comparing ? proposals.votesOn(mode, codebook) : { present: [], absent: [] };
      const disputed = present.length > 0 && absent.length > 0;
      votes.textContent = present.length
        ? `${disputed ? "≠ " : ""}${present.length}/${present.length + absent.length}`
        : "";
      votes.title = `Present: ${present.join(", ") || "nobody"}. Absent: ${absent.join(", ") || "nobody"}.`;
      votes.classList.toggle("is-disputed", disputed);
    }
  }

  #build() {
    const { codebook } = this.#page;
    this.#rows.clear();
    /** @param {string} title @param {Mode[]} modes */
    const group = (title, modes) =>
      modes.length > 0 && [
        h("h2", { "data-colour": modes[0].colour, title }, title),
        modes.map((mode) => this.#row(mode)),
      ];
    fill(
      this.#list,
      codebook.categories.map(({ code, name }) =>
        group(
          name,
          codebook.modes.filter((mode) => mode.category === code),
        ),
      ),
    );
    fill(
      this.#ownCodes,
      codebook.ownCodes.map((mode) => this.#row(mode)),
    );
  }

  /** @param {Mode} mode */
  #row(mode) {
    const { tagging, selecting } = this.#acts;
    const tally = h("span.mr-tally", { title: "Your tags" });
    const votes = h("span.mr-votes");
    const pick = () => {
      selecting.sync();
      chooseMode(this.#page, this.#acts, mode);
    };
    const hints = {
      onpointerenter: () => {
        clearTimeout(this.#timer);
        this.#timer = setTimeout(() => this.#define(mode), this.#card.hidden ? HOVER_MS : 0);
      },
      onpointerleave: () => {
        clearTimeout(this.#timer);
        this.#timer = setTimeout(() => this.#define(null), HOVER_MS / 4);
      },
      onfocus: () => this.#define(mode),
      onblur: () => this.#define(null),
    };
    const code = mode.category && h("span.mr-mode-code", null, mode.code);
    // The keys go without saying where they are the code's digits.
    const key = mode.key && mode.key !== mode.code.replace(/\D/g, "") && kbd(mode.key);
    const main = button([code, " ", h("span.mr-mode-name", null, mode.name), key], pick, hints, "button.mr-mode");
    const doubt = {
      title: "Unsure: count this mode as unknown (u, then its digits)",
      "aria-label": `Unsure about ${mode.name}`,
      tabindex: mode.key ? -1 : 0,
    };
    const unsure = button("?", () => tagging.toggleUnsure(mode), doubt, "button.mr-unsure");
    const element = h("div.mr-mode-row", { "data-colour": mode.colour }, main, votes, tally, unsure);
    this.#rows.set(mode.id, { mode, element, tally, votes, unsure });
    return element;
  }

  /** @param {Mode | null} mode */
  #define(mode) {
    clearTimeout(this.#timer);
    const card = this.#card;
    if (mode) this.#acts.panes.modes.toggle(true);
    card.hidden = !mode;
    if (!mode) return;
    /** @param {string} title @param {string | undefined} text */
    const part = (title, text) => text && h("p", null, h("b", null, `${title} `), text);
    card.dataset.colour = String(mode.colour);
    fill(
      card,
      h("h3", null, titleOf(mode)),
      h("p", null, mode.definition || "No definition yet. Write one on the Codebook page."),
      part("Telling it apart.", mode.distinguish),
      part("Example.", mode.example),
      part("Not this.", mode.counter_example),
    );
    const row = (this.#rows.get(mode.id)?.element ?? this.element).getBoundingClientRect();
    card.style.top = `${Math.max(8, Math.min(row.top - 12, innerHeight - card.offsetHeight - 12))}px`;
    card.style.left = `${Math.max(8, row.left - card.offsetWidth - 14)}px`;
  }
}
