// Fetches the styles of the turns in and near sight. Until they come, and while the server is away, text is plain.

import { asApiError } from "../state/api.js";

/** Rows to either side of those in sight. Fetching begins once one of the nearer ones lacks its style. */
const [NEAR, AHEAD] = [6, 16];
const RETRY_MS = 2000;

/** @param {PageState} page @param {Transcript} transcript */
export function fetchStyles(page, transcript) {
  const { trace } = page;
  let busy = false;
  /** @param {number} margin */
  const lacking = (margin) =>
    transcript
      .around(margin)
      .filter((n) => trace.turns[n] && !trace.styles.has(n) && transcript.folds.shown(n).state !== "folded");

  async function catchUp() {
    if (busy || page.raw || page.signal.aborted || !lacking(NEAR).length) return;
    busy = true;
    const turns = lacking(AHEAD);
    try {
      trace.addStyles(await page.call("review/styles", { trace_id: trace.id, turns }));
      busy = false;
      page.emit("styles");
    } catch (error) {
      if (!asApiError(error).passing) return;
      await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
      busy = false;
      catchUp();
    }
  }
  page.on("drawn", catchUp);
}
