// Finds text in the whole trace, folded or not. Plain text is found in a worker. Patterns and typos go to the server, so
// that they mean what they do on the Traces page.

export const MOST_HITS = 20_000;
const PATIENCE_MS = 3000;

/**
 * The hits of a pattern, with composed and combining accents alike. The worker gets this function as text, so it
 * uses nothing outside itself.
 * @param {string[]} texts @param {RegExp} pattern @param {number} most
 */
export function search(texts, pattern, most) {
  /** @type {Hit[]} */
  const hits = [];
  for (const [turn, stored] of texts.entries()) {
    /** @type {[end: number, lost: number][]} Where composing changed a length, and the units lost up to there. */
    const shifts = [];
    let lost = 0;
    /** @param {string} letter @param {number} at */
    const compose = (letter, at) => {
      const composed = letter.normalize();
      lost += letter.length - composed.length;
      if (composed !== letter) shifts.push([at + letter.length - lost, lost]);
      return composed;
    };
    const text =
      stored.normalize() === stored ? stored : stored.replace(/.[\p{M}\u1160-\u11ff]+|\P{ASCII}/gsu, compose);
    let passed = 0;
    /** @param {number} at */
    const inStored = (at) => {
      while (passed < shifts.length && shifts[passed][0] <= at) passed += 1;
      return at + (shifts[passed - 1]?.[1] ?? 0);
    };
    for (const { 0: found, index } of text.matchAll(pattern)) {
      if (found && hits.push({ turn, start: inStored(index), end: inStored(index + found.length) }) === most)
        return hits;
    }
  }
  return hits;
}

// Made from a blob, so that finding goes on while the server is away.
const SERVE = `let texts; onmessage = ({ data }) => postMessage((${search})(texts = data.texts ?? texts, data.pattern, data.most))`;
const WORKER = URL.createObjectURL(new Blob([SERVE], { type: "text/javascript" }));

/** The toolbar has room for a few words. @param {Error} error @returns {never} */
function briefly(error) {
  if (error.message.includes("is not a valid regular expression")) throw new Error("Not a valid pattern");
  throw error.message.includes("takes too long") ? new Error("Too slow: stopped") : error;
}

export class Finder {
  #page;
  #trace;
  /** @type {Worker | null} */
  #worker = null;
  #hasAllTexts = false;
  /** @type {(() => void) | null} */
  #abandon = null;

  /** @param {PageState} page @param {Trace} [trace] */
  constructor(page, trace = page.trace) {
    this.#page = page;
    this.#trace = trace;
    page.signal.addEventListener("abort", () => this.stop());
  }

  /**
   * The hits { turn, start, end } in units, or null if a later search took over. Throws what the user should read.
   * @param {string} query @param {string} kind
   * @returns {Promise<Hit[] | null>}
   */
  async find(query, kind) {
    if (this.#abandon) this.stop();
    if (!query) return [];
    if (kind === "fuzzy" || kind === "regex") return this.#askServer(query, kind);
    return this.#askWorker(new RegExp(query.normalize().replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"), "giu"));
  }

  /** @param {string} query @param {"fuzzy" | "regex"} kind */
  async #askServer(query, kind) {
    const [trace, { call }] = [this.#trace, this.#page];
    const { hits } = await call("review/find", { trace_id: trace.id, query, kind }).catch(briefly);
    /** @param {number} turn @param {number} points */
    const units = (turn, points) => trace.toUnits(turn, points);
    return hits
      .filter(([turn]) => trace.turns[turn])
      .map(([turn, start, end]) => ({ turn, start: units(turn, start), end: units(turn, end) }));
  }

  /**
   * @param {RegExp} pattern
   * @returns {Promise<Hit[] | null>}
   */
  #askWorker(pattern) {
    const trace = this.#trace;
    const texts = this.#hasAllTexts ? null : Array.from(trace.turns, (turn) => turn?.text ?? "");
    this.#hasAllTexts = trace.complete;
    const worker = (this.#worker ??= new Worker(WORKER));
    return new Promise((resolve, reject) => {
      /** @param {(value: any) => void} how @param {unknown} value */
      const settle = (how, value) => {
        clearTimeout(timer);
        this.#abandon = null;
        how(value);
      };
      const giveUp = () => {
        settle(reject, new Error("Too slow: stopped"));
        this.stop();
      };
      const timer = setTimeout(giveUp, PATIENCE_MS);
      this.#abandon = () => settle(resolve, null);
      worker.onmessage = ({ data }) => settle(resolve, data);
      worker.onerror = giveUp;
      worker.postMessage({ texts, pattern, most: MOST_HITS });
    });
  }

  stop() {
    this.#abandon?.();
    this.#worker?.terminate();
    this.#worker = null;
    this.#hasAllTexts = false;
  }
}
