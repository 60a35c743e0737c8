// Loads the review page. Asking for every module at once spares the browser from finding them import by import.

/** @typedef {{ folder: string, modules: string[] }} Modules */

/** @type {Promise<{ mount(component: object): unknown }> | undefined} */
let loading;

/** @param {Modules} data */
function load({ folder, modules }) {
  /** @param {string} name */
  const address = (name) => `${location.origin}${folder}/${name}`;
  for (const name of modules)
    document.head.append(Object.assign(document.createElement("link"), { rel: "modulepreload", href: address(name) }));
  return import(address("main.js"));
}

/** @param {Mounted<Modules>} component */
export default async (component) => (await (loading ??= load(component.data))).mount(component);
