// Which turns get a row: those that the filter lets through, with neighbouring folded turns sharing one.

export class Listing {
  /** @type {number[]} The turn at the head of each row. */
  turns = [];
  /** @type {Map<number, number[]>} By the first of them, turns that share a row. */
  groups = new Map();
  /** @type {Set<number>} Turns that are listed in spite of the filter, because something led to them. */
  exceptions = new Set();
  filtered = 0;
  /** @type {Set<number>} */
  #grouped = new Set();
  #page;
  #folds;

  /** @param {PageState} page @param {import("./folds.js").Folds} folds */
  constructor(page, folds) {
    this.#page = page;
    this.#folds = folds;
  }

  /** The turns at which a tag, a cause, a proposal or a detour of the run beside begins. None may vanish into a shared row. */
  get #marked() {
    const { review, shownProposals, sideBySide } = this.#page;
    const starts = [...review.labels.values(), ...shownProposals].map(({ span }) => span?.start_turn);
    return [...starts, ...review.attributions.map(({ turn }) => turn), ...(sideBySide?.rowsWithExtra ?? [])];
  }

  get isOutdated() {
    return this.#grouped.size > 0 && this.#marked.some((turn) => this.#grouped.has(turn ?? -1));
  }

  /** @param {number} n */
  isGrouped(n) {
    return this.#grouped.has(n);
  }

  /** @param {number} n */
  passes(n) {
    const { trace, hiddenAgents, hiddenKinds } = this.#page;
    const turn = trace.turns[n];
    return !turn || this.exceptions.has(n) || !(hiddenAgents.has(turn.speaker) || hiddenKinds.has(turn.kind));
  }

  update() {
    const marked = new Set(this.#marked);
    /** @type {number[][]} */
    const rows = [];
    let joins = false;
    this.filtered = 0;
    for (let n = 0; n < this.#page.trace.length; n++) {
      if (!this.passes(n)) {
        this.filtered += 1;
        continue;
      }
      const shares = this.#folds.isUntouched(n) && !marked.has(n);
      if (shares && joins) rows[rows.length - 1].push(n);
      else rows.push([n]);
      joins = shares;
    }
    this.turns = rows.map(([first]) => first);
    this.groups = new Map(rows.filter((row) => row.length > 1).map((row) => [row[0], row]));
    this.#grouped = new Set([...this.groups.values()].flat());
  }

  /**
   * The last turn of the row that begins with this one.
   * @param {number} n
   */
  lastWith(n) {
    return this.groups.get(n)?.at(-1) ?? n;
  }
}
