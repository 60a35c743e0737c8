// Cuts what is shown of a turn into the blocks that are drawn. They stay small, so that a new tag redraws little.

/** @typedef {{ from: number, to: number, kind: string, size?: number, closes?: number, closed?: boolean, seen?: Seen }} Block */

const BLOCK_UNITS = 3000;
/** Data is spread out as deep as fits in this many lines. What lies deeper starts on one line a member. */
const DATA_LINES = { tool_result: 18, other: 80 };

/**
 * The blocks cover the turn's whole text, in order. What is folded away has the kind "hidden" or "seen".
 * @param {Turn} turn @param {Shown} shown
 * @param {Style["blocks"]} styled @param {string} plain the kind of what they leave uncovered
 * @param {(start: number, end: number, atFirst: boolean) => boolean} isOpen
 */
export function blocksOf({ text, kind }, { from, to, seen }, styled, plain, isOpen) {
  const lines = kind === "tool_result" ? DATA_LINES.tool_result : DATA_LINES.other;
  const source = withBracketsClosed(styled, seen.length ? Infinity : lines, isOpen);
  source.push({ from: source.at(-1)?.to ?? 0, to: text.length, kind: plain });
  /** @type {Block[]} */
  const blocks = from ? [{ from: 0, to: from, kind: "hidden" }] : [];
  for (let [at, index, next] = [from, 0, 0]; at < to; at = blocks[blocks.length - 1].to) {
    while (source[index].to <= at) index += 1;
    const [block, fold] = [source[index], seen[next]];
    if (fold?.start <= at) {
      blocks.push({ from: at, to: Math.min(fold.end, to), kind: "seen", seen: seen[next++] });
      continue;
    }
    let end = Math.min(block.to, fold?.start ?? to, to);
    if (end - at > BLOCK_UNITS && !block.closed) end = Math.min(end, text.indexOf("\n", at + BLOCK_UNITS) + 1 || end);
    blocks.push({ ...block, from: at, to: end, closes: at === block.from ? block.closes : 0 });
  }
  return to < text.length ? [...blocks, { from: to, to: text.length, kind: "hidden" }] : blocks;
}

/**
 * A pair of brackets that is closed becomes one block.
 * @param {Style["blocks"]} styled @param {number} lines @param {Parameters<typeof blocksOf>[4]} isOpen
 */
function withBracketsClosed(styled, lines, isOpen) {
  /** @type {Block[]} */
  const blocks = [];
  let deepest = 0;
  for (const [index, [from, to, kind, size, closes]] of styled.entries()) {
    if (from < (blocks.at(-1)?.to ?? 0)) continue;
    if (closes && !size) deepest = deepestThatFits(styled, index, lines);
    const closed = !!closes && !isOpen(from, closes, size < deepest);
    blocks.push({ from, to: closed ? closes : to, kind, size, closes, closed });
  }
  return blocks;
}

/** @param {Style["blocks"]} styled @param {number} root @param {number} lines */
function deepestThatFits(styled, root, lines) {
  const depths = [];
  for (let at = root; styled[at]?.[0] < styled[root][4]; at++) depths.push(styled[at][3]);
  return Math.max(1, (depths.sort((a, b) => a - b)[lines] ?? Infinity) - 1);
}
