// Where the review page meets Streamlit: mounting, filling the window, and carrying on while its websocket is down.

import { App } from "./app.js";

const BOTTOM_MARGIN = 10;

let mounted = null;

/** Streamlit calls this on mounting, and again whenever the data or the theme changes. */
export function mount({ parentElement, data, setTriggerValue }) {
  const identity = JSON.stringify([data.project, data.annotator]);
  if (mounted?.identity !== identity || !parentElement.contains(mounted.app.root)) {
    if (mounted?.app.root.isConnected) mounted.app.restoreAddress();
    unmount();
    const app = new App(data, (name) => setTriggerValue("name", name));
    document.documentElement.classList.add("mr-open");
    parentElement.append(app.root);
    const stop = new AbortController();
    mounted = { identity, app, stop };
    fillWindow(app.root, stop.signal);
    dismissConnectionError(app.root, stop.signal);
  }
  mounted.app.desk?.emit("theme");
  return () => setTimeout(() => mounted?.app.root.isConnected || unmount());
}

function unmount() {
  mounted?.app.close();
  mounted?.stop.abort();
  mounted = null;
  document.documentElement.classList.remove("mr-open");
}

function fillWindow(root, signal) {
  const fit = () => {
    const above = root.getBoundingClientRect().top + (root.closest('[data-testid="stMain"]')?.scrollTop ?? 0);
    root.style.height = `calc(100dvh - ${Math.ceil(above) + BOTTOM_MARGIN}px)`;
  };
  const watching = new ResizeObserver(() => requestAnimationFrame(fit));
  watching.observe(root.closest('[data-testid="stMainBlockContainer"]') ?? document.body);
  signal.addEventListener("abort", () => watching.disconnect());
  fit();
}

/** Streamlit's "Connection error" dialog would stop the work, which needs no connection. The header tells instead. */
function dismissConnectionError(root, signal) {
  let focused = null;
  root.addEventListener("focusin", ({ target }) => (focused = target), { signal });
  const watching = new MutationObserver(() => {
    const dialogs = [...document.querySelectorAll('[role="dialog"]')];
    const dialog = dialogs.find(({ textContent }) => textContent.startsWith("Connection error"));
    if (!dialog) return;
    dialog.querySelector('button[aria-label="Close"]')?.click();
    // The rest of a note that is being typed must not be taken for keys.
    queueMicrotask(() => focused?.focus({ preventScroll: true }));
  });
  watching.observe(document.body, { childList: true });
  signal.addEventListener("abort", () => watching.disconnect());
}
