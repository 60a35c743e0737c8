// Builds elements. Strings only ever become text nodes, so trace text cannot turn into markup.

/** Where keys type, and so give no commands. */
export const FIELDS = "input:not([type=checkbox]), textarea, select";
const PROPERTIES = new Set(["value", "checked"]);

/** An element from "tag.class.class", its attributes and listeners, and its children. */
export function h(spec, attributes, ...children) {
  const [tag, ...classes] = spec.split(".");
  const element = document.createElement(tag);
  if (classes.length) element.className = classes.join(" ");
  fill(element, children);
  for (const [name, value] of Object.entries(attributes ?? {})) {
    if (value == null || value === false) continue;
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (PROPERTIES.has(name)) element[name] = value;
    else element.setAttribute(name, value === true ? "" : value);
  }
  return element;
}

/** Replaces the children. Lists are flattened, and null, false and "" are left out. */
export function fill(element, ...children) {
  element.replaceChildren(
    ...children.flat(Infinity).filter((child) => child != null && child !== false && child !== ""),
  );
}

/** Makes `children` the element's children, moving only what must move so that focus and selection survive. */
export function arrange(element, children) {
  const wanted = new Set(children);
  for (const child of [...element.children]) if (!wanted.has(child)) child.remove();
  let next = element.firstChild;
  for (const child of children) {
    if (child === next) next = next.nextSibling;
    else element.insertBefore(child, next);
  }
}

export function button(label, onclick, attributes, spec = "button.mr-button") {
  return h(spec, { type: "button", onclick, ...attributes }, label);
}

/** A button that shows only a sign, and so needs a name. */
export function signButton(sign, name, onclick, attributes) {
  return button(sign, onclick, { title: name, "aria-label": name, ...attributes }, "button.mr-button.mr-sign");
}

export const kbd = (key) => h("kbd", { "aria-hidden": "true" }, key);

/** A drop-down list of [value, text] choices. */
export function choice(name, choices, value, onchange) {
  const options = choices.map(([value, text]) => h("option", { value }, text));
  return h("select", { "aria-label": name, value, onchange: (event) => onchange(event.target.value) }, options);
}

/** Sets a field's value, unless somebody is typing in it. */
export function sync(field, value) {
  const typing = document.activeElement === field && document.hasFocus();
  if (!typing && field.value !== value) field.value = value;
}

export const count = (n, noun) => `${n.toLocaleString("en")} ${noun}${n === 1 ? "" : "s"}`;

/** A function that runs `work` before the next paint, once however often it is called. */
export function oncePerFrame(work) {
  let waiting = false;
  return () => {
    if (waiting) return;
    waiting = true;
    requestAnimationFrame(() => {
      waiting = false;
      work();
    });
  };
}

/** Keeps one element an item, and builds it again only when the item's signature changes. */
export class KeyedList {
  #built = new Map();

  constructor(element) {
    this.element = element;
  }

  /** `items` are { key, signature, build }. */
  show(items) {
    const built = new Map();
    for (const { key, signature, build } of items) {
      const old = this.#built.get(key);
      built.set(key, old && old.signature === signature ? old : { signature, element: build() });
    }
    this.#built = built;
    arrange(
      this.element,
      Array.from(built.values(), (entry) => entry.element),
    );
  }

  elementOf(key) {
    return this.#built.get(key)?.element;
  }
}
