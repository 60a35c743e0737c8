// The component's entry: mounts the page, and keeps it for as long as the project and the annotator stay the same.

import { App } from "./app.js";
import { settleIn } from "./compat.js";

/** @typedef {{ parentElement: HTMLElement, data: Mounting, setTriggerValue(name: string, value: string): void }} Component */

/** @type {{ identity: string, app: App, stop: AbortController } | null} */
let mounted = null;

/**
 * Streamlit calls this on mounting, and again whenever the data or the theme changes.
 * @param {Component} component
 */
export function mount({ parentElement, data, setTriggerValue }) {
  const identity = JSON.stringify([data.project, data.annotator]);
  if (mounted?.identity !== identity || !parentElement.contains(mounted.app.root)) {
    if (mounted?.app.root.isConnected) mounted.app.restoreAddress();
    const reading = mounted?.app.root.isConnected ? mounted.app.page : null;
    const target = reading && !reading.annotator ? reading.target : null;
    unmount();
    const app = new App(data, (name) => setTriggerValue("name", name), target);
    parentElement.append(app.root);
    const stop = new AbortController();
    mounted = { identity, app, stop };
    settleIn(app.root, stop.signal);
  }
  mounted.app.page?.emit("theme");
  return () => setTimeout(() => mounted?.app.root.isConnected || unmount());
}

function unmount() {
  mounted?.app.close();
  mounted?.stop.abort();
  mounted = null;
}
