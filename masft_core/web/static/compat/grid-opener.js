// A grid reports its selected cell 150 ms late, and not whether a click chose it or an arrow key passed over it. This
// component says "click" or "enter" once that report is on its way. `data` is the grid's key.

/** @param {Mounted<string>} component */
export default function ({ data, parentElement, setTriggerValue }) {
  const TICKS_AND_TITLES_PX = 35;
  /** @param {Event & { key?: string, offsetX?: number, offsetY?: number }} event */
  const take = (event) => {
    const isOnCell = Math.min(event.offsetX ?? 0, event.offsetY ?? 0) > TICKS_AND_TITLES_PX;
    if (!(event.target instanceof Element) || !event.target.closest(`.st-key-${data} :is(canvas, .dvn-scroller)`))
      return;
    if (event.key === "Enter") event.stopPropagation();
    if (event.key === "Enter" || isOnCell) setTimeout(setTriggerValue, 200, "by", event.key ? "enter" : "click");
  };
  parentElement.stop?.abort();
  const stop = (parentElement.stop = new AbortController());
  for (const kind of ["keydown", "click"]) addEventListener(kind, take, { capture: true, signal: stop.signal });
  return () => stop.abort();
}
