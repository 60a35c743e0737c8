// What a page adds to a Plotly chart: clicks on a whole row, and an image that can stand alone.

const INK = "#24292f";
const FONT = { color: INK, family: "Helvetica, Arial, sans-serif", size: 12 };
const LINE = 16;
const EDGE = 16;
const COLUMN = { pixels: 400, mm: 85 };
const TWO_COLUMNS_MM = 175;
const WIDE_PLOT = 720;

/** @typedef {{ chart: string, file: string, title: string, notes: string[], clickable: boolean }} ChartData */

/** @param {Mounted<ChartData>} component */
export default function ({ data, parentElement, setTriggerValue }) {
  const find = () => /** @type {PlotlyChart} */ (document.querySelector(data.chart));
  for (const button of parentElement.querySelectorAll("button"))
    button.onclick = () => find() && save(find(), button.dataset.format ?? "svg", data);
  if (!data.clickable) return;

  const stop = new AbortController();
  parentElement.stop?.abort();
  parentElement.stop = stop;
  /** @param {MouseEvent} event */
  const take = (event) => {
    const [chart, target] = [find(), /** @type {Element} */ (event.target)];
    if (chart?.contains(target) && !target.closest(".legend")) setTriggerValue("click", under(chart, event));
  };
  document.addEventListener("click", take, { capture: true, signal: stop.signal });
  return () => stop.abort();
}

/**
 * The mark under the pointer, else the row. Plotly's events tell of neither a name nor the space beside a bar.
 * @param {PlotlyChart} chart @param {MouseEvent} event
 */
function under(chart, { clientY }) {
  const point = chart._hoverdata?.[0];
  if (point?.data.customdata) return { marks: point.curveNumber, point: point.pointNumber };
  const axis = chart._fullLayout.yaxis;
  return { row: Math.round(axis.p2d(clientY - chart.getBoundingClientRect().top - axis._offset)) };
}

/** @param {string} text */
const escaped = (text) => text.replace(/[&<>]/g, (sign) => `&#${sign.charCodeAt(0)};`);
/** @param {string[]} names */
const widest = (names) => {
  const pen = /** @type {CanvasRenderingContext2D} */ (document.createElement("canvas").getContext("2d"));
  pen.font = `bold 12px ${FONT.family}`;
  const lines = names.flatMap((name) => name.split("<br>"));
  return Math.max(0, ...lines.map((line) => pen.measureText(line.replace(/<.*?>/g, "")).width));
};

/**
 * Dark on white, whatever the page's theme, because it is headed for a paper or a slide.
 * @param {PlotlyChart} chart @param {string} format @param {ChartData} data
 */
function save(chart, format, { file, title, notes }) {
  const layout = structuredClone(chart.layout);
  const { l, r, t, b, w, h } = chart._fullLayout._size;
  const names = layout.meta?.rows;
  if (names) layout.yaxis.ticktext = names;
  for (const axis of [layout.xaxis, layout.yaxis]) Object.assign(axis, { tickfont: FONT, automargin: false });

  const hasScale = chart.data.some((marks) => marks.colorbar);
  // In one column there is no room for names beside their rows, so they go above. A grid needs both columns.
  const isNarrow = format === "pdf" && !layout.meta?.wide && !chart.data.some((marks) => marks.type === "heatmap");
  const left = !names ? l + EDGE : isNarrow ? EDGE : widest(names) + 2 * EDGE;
  const right = r + EDGE + (hasScale ? 110 : 0);
  const width = isNarrow
    ? COLUMN.pixels
    : Math.max(left + (layout.meta?.wide ? WIDE_PLOT : Math.max(w, 420)) + right, 720);
  const height = isNarrow && names ? h * 1.5 : h;
  if (isNarrow && names) putNamesAbove(layout, names, h / names.length);
  const keys =
    isNarrow && layout.showlegend ? chart.data.filter((marks) => marks.name && marks.showlegend !== false).length : 0;
  const line = new RegExp(`\\S.{0,${Math.floor(width / 6.4)}}(?=\\s|$)|\\S+`, "g");
  const lines = notes.flatMap((note) => note.match(line) ?? []);
  // Beside its notes a narrow plot is shorter than its axis title, which then starts at the edge of the page.
  const axisLines = isNarrow && names ? (layout.xaxis.title?.text?.match(line) ?? []) : [];
  if (axisLines.length) layout.xaxis.title.text = "";
  const below = b + LINE * Math.max(0, axisLines.length - 1);
  const [top, bottom] = [(keys ? 20 * keys : t) + 48, below + LINE * lines.length + 2 * EDGE];
  const corner = { xref: "paper", yref: "paper", x: 0, xanchor: "left", xshift: EDGE - left, yanchor: "top" };
  /** @param {string} text @param {number} y @param {number} yshift @param {number} size */
  const words = (text, y, yshift, size) => ({ ...corner, text, y, yshift, font: { size }, showarrow: false });
  Object.assign(layout, {
    template: {},
    font: FONT,
    paper_bgcolor: "white",
    plot_bgcolor: "white",
    margin: { l: left, r: right, t: top, b: bottom, pad: 6, autoexpand: false },
    annotations: [
      ...(layout.annotations ?? []),
      words(`<b>${escaped(title)}</b>`, 1, top - EDGE, 16),
      ...axisLines.map((/** @type {string} */ text, /** @type {number} */ at) => words(text, 0, -LINE * (2 + at), 12)),
      ...lines.map((text, index) => words(escaped(text), 0, -below - EDGE - LINE * index, 11)),
    ],
  });
  const data = chart.data.map((marks) => ({
    ...marks,
    ...(marks.colorbar && { showscale: true }),
    ...(marks.type === "bar" && { textfont: FONT, error_x: marks.error_x && { ...marks.error_x, color: INK } }),
  }));
  const size = { width, height: top + height + bottom, scale: format === "png" ? 3 : 1 };
  if (format !== "pdf") return window.Plotly.downloadImage({ data, layout }, { format, filename: file, ...size });
  const drawn = window.Plotly.toImage({ data, layout }, { format: "svg", ...size });
  drawn.then((image) => print(image, file, isNarrow ? COLUMN.mm : TWO_COLUMNS_MM, size.height / width));
}

/** @param {Untyped} layout @param {string[]} names @param {number} rowPixels */
function putNamesAbove(layout, names, rowPixels) {
  const above = { x: 0, xref: "paper", xanchor: "left", yanchor: "bottom", yshift: rowPixels * 0.4, showarrow: false };
  const written = names.map((name, y) => ({ ...above, y, text: name.replaceAll("<br>", " · ") }));
  layout.annotations = [...(layout.annotations ?? []), ...written];
  Object.assign(layout.yaxis, { showticklabels: false, range: [names.length - 0.5, -0.8] });
  Object.assign(layout.legend, { orientation: "v" });
}

/**
 * The browser's own printing makes the PDF, with its text as text, on a page just the size of the figure.
 * @param {string} image @param {string} title @param {number} mm @param {number} aspect
 */
function print(image, title, mm, aspect) {
  document.getElementById("masft-print")?.remove();
  const frame = Object.assign(document.createElement("iframe"), { id: "masft-print", title, hidden: true });
  const style = `@page { size: ${mm}mm ${Math.ceil(mm * aspect) + 1}mm; margin: 0 } body { margin: 0 } img { display: block; width: ${mm}mm }`;
  frame.srcdoc = `<!doctype html><title>${escaped(title)}</title><style>${style}</style><img src="${image}">`;
  frame.onload = () => frame.contentWindow?.print();
  document.body.append(frame);
}
