// What the page says in passing, over the foot of the transcript.

import { fill, h } from "../dom.js";

const NOTICE_MS = 4500;

/** @param {PageState} page */
export function notices(page) {
  const element = h("div.mr-notice", { role: "status" });
  let timer = 0;
  page.on("notice", (message) => {
    clearTimeout(timer);
    const said = document.createTextNode(message);
    fill(element, message && said);
    timer = setTimeout(() => said.remove(), NOTICE_MS);
  });
  return element;
}
