// The panes to either side of the transcript. Each can be closed and resized, and the browser remembers how.

import { button, h } from "../dom.js";

const STORED = "masft/panes";
const WIDTH = { least: 170, step: 20, share: 0.45 };

/** @returns {Record<string, { open?: boolean, width?: number }>} */
function remembered() {
  try {
    return JSON.parse(localStorage.getItem(STORED) ?? "{}");
  } catch {
    return {};
  }
}

export class Pane {
  #page;
  #name;
  #width;
  #open;

  /**
   * `edge` is the side of the transcript that it stands on. `hint` names it, with its key.
   * @param {PageState} page @param {string} name
   * @param {{ edge: "left" | "right", width: number, open: boolean, hint: string, label?: string }} atFirst
   */
  constructor(page, name, { edge, width, open, hint, label = name }) {
    this.#page = page;
    this.#name = name;
    this.#width = remembered()[name]?.width ?? width;
    this.#open = remembered()[name]?.open ?? open;
    this.body = h("div.mr-pane-body");
    this.switch = button(label, () => this.toggle(), { title: hint }, "button.mr-switch");
    const outwards = edge === "left" ? 1 : -1;
    /** @type {HTMLElement} */
    const gutter = h("div.mr-gutter", {
      role: "separator",
      tabindex: 0,
      "aria-orientation": "vertical",
      "aria-label": `Width of the pane ${name}`,
      title: "Drag to resize. Double-click to close.",
      ondblclick: () => this.toggle(),
      onpointerdown: (event) => {
        event.preventDefault();
        gutter.setPointerCapture(event.pointerId);
      },
      onpointermove: ({ pointerId, clientX }) => {
        const box = this.body.getBoundingClientRect();
        if (gutter.hasPointerCapture(pointerId))
          this.#resize((edge === "left" ? clientX - box.left : box.right - clientX) - 4);
      },
      onkeydown: ({ key }) => {
        const step = { ArrowRight: outwards, ArrowLeft: -outwards }[key];
        if (step) this.#resize(this.#width + step * WIDTH.step);
      },
    });
    this.gutter = gutter;
    this.element = h("div.mr-pane", { "data-edge": edge, "data-pane": name }, this.body, gutter);
    this.#draw();
  }

  get isOpen() {
    return this.#open;
  }

  /** With `forNow`, the next trace does not start that way. */
  toggle(open = !this.#open, { forNow = false } = {}) {
    if (open === this.#open) return;
    this.#open = open;
    this.#remember(forNow ? {} : { open });
    this.#page.emit("layout");
  }

  /** @param {number} width */
  #resize(width) {
    this.#width = Math.round(Math.max(WIDTH.least, Math.min(width, innerWidth * WIDTH.share)));
    this.#remember({ width: this.#width });
  }

  /** @param {{ open?: boolean, width?: number }} change */
  #remember(change) {
    this.#draw();
    const all = remembered();
    try {
      localStorage.setItem(STORED, JSON.stringify({ ...all, [this.#name]: { ...all[this.#name], ...change } }));
    } catch {
      // A full or disabled storage only costs the layout.
    }
  }

  #draw() {
    this.element.hidden = !this.#open;
    this.element.style.setProperty("--mr-width", `${this.#width}px`);
    this.switch.setAttribute("aria-pressed", String(this.#open));
    this.gutter.setAttribute("aria-valuenow", String(this.#width));
  }
}
