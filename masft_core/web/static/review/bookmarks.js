// Remembers in the browser which turn an annotator was reading in each recent trace.

const KEPT = 300;

export class Bookmarks {
  #key;

  constructor(project, annotator) {
    this.#key = `masft/${project}/${encodeURIComponent(annotator)}/bookmarks`;
  }

  get lastTrace() {
    return this.#read()[0]?.[0];
  }

  turnIn(traceId) {
    return this.#read().find(([id]) => id === traceId)?.[1];
  }

  set(traceId, turn) {
    const others = this.#read().filter(([id]) => id !== traceId);
    try {
      localStorage.setItem(this.#key, JSON.stringify([[traceId, turn], ...others].slice(0, KEPT)));
    } catch {
      // A full or disabled storage only costs the bookmark.
    }
  }

  #read() {
    try {
      return JSON.parse(localStorage.getItem(this.#key)) ?? [];
    } catch {
      return [];
    }
  }
}
