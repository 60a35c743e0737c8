// Shows the cursor, the target and the hits. None of this changes the text's elements, so a selection survives.

import { touches } from "../state/trace.js";
import { hides } from "./folds.js";
import { firstWhere } from "../state/sorted.js";

const MOST_HITS_A_TURN = 1500;

/** @param {PageState} page @param {Transcript} transcript */
export function decorate({ cursor, target, hits, hit, active, trace }, { rows, listing }) {
  /** @type {Record<string, Range[]>} */
  const painted = { "mr-hit": [], "mr-current-hit": [], "mr-target": [] };
  /** @param {number} n @param {number} at */
  const firstHitFrom = (n, at) =>
    firstWhere(hits.length, (i) => hits[i].turn > n || (hits[i].turn === n && hits[i].end > at));
  for (const [n, { element, text, shown }] of rows) {
    const aimedAt = !target?.live && touches(target?.span, n);
    element.classList.toggle("is-cursor", n === cursor);
    element.classList.toggle("is-selected", aimedAt && !!target?.turns);
    if (!text) continue;
    text.markActive(active);
    /** @param {string} name @param {Extent[]} extents */
    const paint = (name, extents) => extents.length && painted[name].push(...text.ranges(extents));
    const here = hits.slice(firstHitFrom(n, shown.from), firstHitFrom(n, shown.to)).slice(0, MOST_HITS_A_TURN);
    paint(
      "mr-hit",
      here.map(({ start, end }) => [start, end]),
    );
    if (target?.hit && hit?.turn === n) paint("mr-current-hit", [[hit.start, hit.end]]);
    else if (aimedAt && target?.span && !target.turns) paint("mr-target", [trace.extent(target.span, n)]);
    element.classList.toggle("has-hits", hides(shown) && hits[firstHitFrom(n, 0)]?.turn <= listing.lastWith(n));
  }
  for (const [name, ranges] of Object.entries(painted)) CSS.highlights?.set(name, new Highlight(...ranges));
}
