// Finds text in the whole trace, folded or not. Patterns run in a worker, so that a runaway one can be stopped.

export const MOST_HITS = 20_000;
const PATIENCE_MS = 3000;

function serve() {
  let texts = [];
  onmessage = ({ data }) => {
    texts = data.texts ?? texts;
    const pattern = new RegExp(data.source, data.flags);
    const hits = [];
    search: for (const [turn, text] of texts.entries()) {
      for (const match of text.matchAll(pattern)) {
        if (match[0] && hits.push({ turn, start: match.index, end: match.index + match[0].length }) === data.most)
          break search;
      }
    }
    postMessage(hits);
  };
}

// Made from a blob, so that finding goes on while the server is away.
const WORKER = URL.createObjectURL(new Blob([`(${serve})()`], { type: "text/javascript" }));

function patternFor(query, kind) {
  if (kind !== "regex") return new RegExp(query.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"), "giu");
  try {
    return new RegExp(query, "gimu");
  } catch {
    return new RegExp(query, "gim"); // more lenient about needless escapes such as \-
  }
}

export class Finder {
  #desk;
  #worker = null;
  #hasAllTexts = false;
  #abandon = null;

  constructor(desk) {
    this.#desk = desk;
    desk.signal.addEventListener("abort", () => this.#stop());
  }

  /** The hits { turn, start, end } in units, or null if a later search took over. Throws what the user should read. */
  async find(query, kind) {
    if (this.#abandon) this.#stop();
    if (!query) return [];
    if (kind === "fuzzy") return this.#askServer(query);
    try {
      return await this.#askWorker(patternFor(query, kind));
    } catch (error) {
      throw error instanceof SyntaxError ? new Error("Not a valid pattern") : error;
    }
  }

  async #askServer(query) {
    const { trace, call } = this.#desk;
    const { hits } = await call("review/find", { trace_id: trace.id, query });
    const units = (turn, points) => trace.toUnits(turn, points);
    return hits
      .filter(([turn]) => trace.turns[turn])
      .map(([turn, start, end]) => ({ turn, start: units(turn, start), end: units(turn, end) }));
  }

  #askWorker({ source, flags }) {
    const { trace } = this.#desk;
    const texts = this.#hasAllTexts ? null : Array.from(trace.turns, (turn) => turn?.text ?? "");
    this.#hasAllTexts = trace.complete;
    this.#worker ??= new Worker(WORKER);
    return new Promise((resolve, reject) => {
      const settle = (how, value) => {
        clearTimeout(timer);
        this.#abandon = null;
        how(value);
      };
      const giveUp = () => {
        settle(reject, new Error("Too slow: stopped"));
        this.#stop();
      };
      const timer = setTimeout(giveUp, PATIENCE_MS);
      this.#abandon = () => settle(resolve, null);
      this.#worker.onmessage = ({ data }) => settle(resolve, data);
      this.#worker.onerror = giveUp;
      this.#worker.postMessage({ texts, source, flags, most: MOST_HITS });
    });
  }

  #stop() {
    this.#abandon?.();
    this.#worker?.terminate();
    this.#worker = null;
    this.#hasAllTexts = false;
  }
}
