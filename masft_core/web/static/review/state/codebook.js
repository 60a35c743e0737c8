// The taxonomy as the page needs it: modes by id and by key, each with its category's colour.

const CATEGORY_COLOURS = 6;
/** Marks an own code that the server has not given an id yet. The changes route knows the prefix. */
const UNSAVED = "new:";

/**
 * Names are the same whatever their case and punctuation, as on the server.
 * @param {string} name
 */
const plainWords = (name) =>
  name
    .replace(/['’]/g, "")
    .toLowerCase()
    .match(/[\p{L}\p{N}]+/gu)
    ?.join(" ") ?? name;

export class Codebook {
  /** @type {Map<string, Mode>} */
  #byId;

  /** @param {View["codebook"]} codebook */
  constructor({ categories, entries }) {
    this.categories = categories;
    const colours = new Map(categories.map((category, index) => [category.code, index % CATEGORY_COLOURS]));
    this.#byId = new Map(entries.map((mode) => [mode.id, { ...mode, colour: colours.get(mode.category) ?? "open" }]));
  }

  get #inUse() {
    return [...this.#byId.values()].filter((mode) => mode.in_use);
  }

  /** All that a finished review covers, own codes last. */
  get modes() {
    const categorised = this.categories.flatMap(({ code }) => this.#inUse.filter((mode) => mode.category === code));
    return [...categorised, ...this.ownCodes];
  }

  get ownCodes() {
    return this.#inUse.filter((mode) => !mode.category);
  }

  /**
   * The mode that a label with this id counts for.
   * @param {string} id @returns {Mode}
   */
  get(id) {
    const mode = this.#byId.get(id);
    if (mode) return mode.merged_into ? this.get(mode.merged_into) : mode;
    const name = id.startsWith(UNSAVED) ? id.slice(UNSAVED.length) : id;
    return this.named(name) ?? { id, name, code: name, category: "", colour: "open" };
  }

  /** @param {string} digits */
  withKey(digits) {
    return this.#inUse.find((mode) => mode.key === digits);
  }

  /** @param {string} name */
  named(name) {
    const wanted = plainWords(name);
    return this.#inUse.find((mode) => plainWords(mode.name) === wanted || plainWords(mode.code) === wanted);
  }

  /** @param {string} name */
  addOpenCode(name) {
    const mode = this.named(name) ?? {
      id: UNSAVED + name,
      name,
      code: name,
      category: "",
      colour: "open",
      in_use: true,
    };
    if (!this.#byId.has(mode.id)) this.#byId.set(mode.id, mode);
    return mode;
  }
}

/**
 * What a highlight shows.
 * @param {Mode} mode
 */
export const badgeOf = (mode) => (mode.category ? mode.code : mode.name);

/** @param {Mode} mode */
export const titleOf = (mode) => (mode.category ? `${mode.code} ${mode.name}` : mode.name);

/**
 * A few characters, for a lane.
 * @param {Mode} mode
 */
export const shortCodeOf = (mode) => (mode.category ? mode.code.replace(/^\D+(?=\d+\.\d)/, "") : mode.name);
