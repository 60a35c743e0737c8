// The whole trace at a glance: who speaks, what repeats, and where tags, suggestions and search hits are.

import { afterPaint, h, oncePerFrame } from "../dom.js";

/** Left edge and width of each column. */
const COLUMNS = { agent: [2, 5], note: [8, 3], tag: [13, 6], proposal: [20, 6], hit: [27, 3] };
const WIDTH = 32;
const LEGEND =
  "From the left: agents, repeats (grey) and errors (red), your tags, suggestions and others' labels, search hits";

/** @param {PageState} page @param {Transcript} transcript */
export function minimap(page, transcript) {
  const { trace } = page;
  const canvas = h("canvas", { role: "img", "aria-label": `Map of the trace. ${LEGEND}.` });
  const view = h("div.mr-map-view");
  const probe = h("span");
  const element = h("div.mr-map", null, canvas, view, probe);

  /** @param {PointerEvent} event */
  const turnAt = ({ clientY }) => {
    const { top, height } = element.getBoundingClientRect();
    return Math.max(0, Math.min(trace.length - 1, Math.floor(((clientY - top) / height) * trace.length)));
  };
  element.addEventListener("pointerdown", (event) => {
    element.setPointerCapture(event.pointerId);
    transcript.centre(turnAt(event));
  });
  element.addEventListener("pointermove", (event) => {
    const turn = turnAt(event);
    element.title = `Turn ${turn}: ${trace.turns[turn]?.speaker ?? ""}\n${LEGEND}`;
    if (element.hasPointerCapture(event.pointerId)) transcript.centre(turn);
  });

  const known = new Map();
  let turnsChanged = true;

  function draw() {
    const height = element.clientHeight;
    const pen = canvas.getContext("2d");
    if (!pen || !height || !trace.length) return;
    if (turnsChanged) {
      Object.assign(canvas, { width: WIDTH * devicePixelRatio, height: height * devicePixelRatio });
      pen.scale(devicePixelRatio, devicePixelRatio);
      known.clear();
    }
    /** @param {string} name */
    const colour = (name) => {
      if (!known.has(name)) {
        probe.style.color = `var(--mr-${name})`;
        known.set(name, getComputedStyle(probe).color);
      }
      return known.get(name);
    };
    const step = height / trace.length;
    /**
     * @param {keyof typeof COLUMNS} column @param {number} first @param {number} last @param {number} least
     * @returns {[number, number, number, number]}
     */
    const box = (column, first, last, least) => {
      const size = Math.max(least, (last - first + 1) * step - (step > 4 ? 1 : 0));
      return [COLUMNS[column][0], Math.min(first * step, height - size), COLUMNS[column][1], size];
    };
    /** @param {string} name @param {Parameters<typeof box>} rectangle */
    const paint = (name, ...rectangle) => {
      pen.fillStyle = colour(name);
      pen.fillRect(...box(...rectangle));
    };

    // A new tag leaves the first two columns alone, so that it costs the same in any trace.
    if (turnsChanged) {
      for (const [n, turn] of trace.turns.entries())
        if (turn) paint(`agent-${trace.colourOf(turn.speaker)}`, "agent", n, n, 0.5);
      for (const [n, turn] of trace.turns.entries())
        if (turn?.repeat || turn?.folded === "repeat") paint("mode-open", "note", n, n, 1);
      for (const n of trace.failed) paint("error", "note", n, n, 2);
      turnsChanged = false;
    }
    pen.clearRect(COLUMNS.tag[0] - 2, 0, WIDTH, height);
    for (const { span, mode_id } of page.review.labels.values()) {
      if (span) paint(`mode-${page.codebook.get(mode_id).colour}`, "tag", span.start_turn, span.end_turn, 3);
    }
    for (const { span, mode, machine } of page.shownProposals) {
      if (!span) continue;
      const [x, y, width, size] = box("proposal", span.start_turn, span.end_turn, 5);
      pen.strokeStyle = colour(`mode-${mode?.colour ?? "cause"}`);
      pen.setLineDash(machine ? [2, 2] : []);
      pen.strokeRect(x + 0.5, y + 0.5, width - 1, size - 1);
    }
    for (const n of new Set(page.hits.map((hit) => hit.turn))) paint("hit-mark", "hit", n, n, 2);
    Object.assign(pen, {
      fillStyle: colour("text"),
      font: "10px sans-serif",
      textAlign: "center",
      textBaseline: "middle",
    });
    for (const { turn, rank } of page.review.attributions) {
      if (turn != null) pen.fillText(rank === 1 ? "◆" : "◇", COLUMNS.tag[0] + 3, (turn + 0.5) * step);
    }
  }

  const redraw = oncePerFrame(draw);
  const redrawAll = () => {
    turnsChanged = true;
    redraw();
  };
  page.on(["review", "proposals", "hits"], afterPaint(draw));
  page.on(["turns", "theme"], redrawAll);
  page.on("drawn", () => {
    const [first, last] = transcript.inSight;
    view.style.top = `min(${(100 * first) / trace.length}%, 100% - 6px)`;
    view.style.height = `${(100 * (last - first + 1)) / trace.length}%`;
  });
  const resizing = new ResizeObserver(redrawAll);
  resizing.observe(element);
  page.signal.addEventListener("abort", () => resizing.disconnect());
  return element;
}
