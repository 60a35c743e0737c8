// The dialogs: the task, the keys, a flag on a definition, and changes that were not saved.

import { asApiError } from "../state/api.js";
import { titleOf } from "../state/codebook.js";
import { button, count, fill, h, signButton } from "../dom.js";
import { noteField } from "./fields.js";

/** @param {HTMLElement} root @param {string} title @param {...Child} content */
export function openDialog(root, title, ...content) {
  const body = h("div.mr-dialog-body", { tabindex: 0, autofocus: true }, content);
  /** @type {HTMLDialogElement} */
  const dialog = h(
    "dialog.mr-dialog",
    {
      "aria-label": title,
      onclose: () => dialog.remove(),
      onmousedown: ({ target }) => target === dialog && dialog.close(),
    },
    h(
      "div.mr-row.mr-heading",
      null,
      h("h2", null, title),
      signButton("×", "Close", () => dialog.close()),
    ),
    body,
  );
  root.append(dialog);
  dialog.showModal();
  return body;
}

/** @param {PageState} page */
export const taskOf = ({ trace }) =>
  h("p.mr-long", null, trace.facts.task || "The file does not say what the task was.");

/**
 * Texts by their titles, once they have come.
 * @param {Promise<Record<string, string>>} texts
 */
function fetched(texts) {
  const element = h("div", null, "Loading…");
  texts.then(
    (found) => {
      const parts = Object.entries(found).map(([title, text]) => [
        h("h3", null, title),
        h("p.mr-long.mr-code", null, text),
      ]);
      fill(element, parts.length ? parts : "The file gave none for this trace.");
    },
    (error) => fill(element, asApiError(error).message),
  );
  return element;
}

/** @param {HTMLElement} root @param {PageState} page */
export function showLeftovers(root, { trace, call }) {
  const texts = call("review/leftovers", { trace_id: trace.id }).then(({ leftovers }) => leftovers);
  openDialog(root, "Left out of the transcript", fetched(texts));
}

/** @param {HTMLElement} root @param {PageState} page @param {{ offline?: boolean }} [options] */
export const taskButton = (root, page, options) =>
  button(
    [h("b", null, "Task "), page.trace.facts.task.slice(0, 400) || "not given"],
    () => showTask(root, page, options),
    { title: `The whole task and the metadata${options?.offline ? "" : " (q)"}` },
    "button.mr-task",
  );

/** `offline`, it links to no other page. @param {HTMLElement} root @param {PageState} page */
export function showTask(root, page, { offline = false } = {}) {
  const { name, trace_id, system, outcome, meta } = page.trace.facts;
  const rows = [
    ["Name", name],
    ["Id", trace_id],
    ["System", system],
    ["Recorded outcome", outcome],
    ...Object.entries(meta),
  ];
  const table = h(
    "dl",
    null,
    rows.map(([term, value]) => value && [h("dt", null, term), h("dd", null, value)]),
  );
  const href = `interaction?trace=${encodeURIComponent(trace_id)}`;
  const graph = h("a.mr-link", { href, target: "_blank" }, "See who talks to whom in this trace");
  openDialog(root, "Task", taskOf(page), table, !offline && page.trace.agents.length > 1 && graph);
}

/**
 * `groups` are [title, [{ keys, says }]].
 * @param {HTMLElement} root @param {[title: string, rows: { keys: string[], says: string }[]][]} groups
 */
export function showKeys(root, groups) {
  /** @param {{ keys: string[], says: string }} binding */
  const row = ({ keys, says }) => [
    h(
      "dt",
      null,
      keys.map((key) => h("kbd", null, key)),
    ),
    h("dd", null, says),
  ];
  openDialog(
    root,
    "Keys",
    h(
      "div.mr-keys",
      null,
      groups.map(([title, rows]) => h("section", null, h("h3", null, title), h("dl", null, rows.map(row)))),
    ),
  );
}

/** @param {HTMLElement} root @param {Mode} mode @param {Deciding} deciding */
export function askForFlag(root, mode, deciding) {
  const send = () => {
    deciding.flag(mode, note.value);
    note.closest("dialog")?.close();
  };
  const note = noteField("What needs work?", "", () => {}, send);
  const parts = [
    h("p", null, mode.definition),
    note,
    button("Flag the definition", send, null, "button.mr-button.is-primary"),
  ];
  openDialog(root, `Flag ${titleOf(mode)}`, h("div.mr-editor", null, parts));
  note.focus();
}

/** @param {HTMLElement} root @param {Outbox} outbox */
export function showUnsaved(root, outbox) {
  const body = openDialog(root, "Changes that are not saved");
  /** @param {Outbox["refused"][number]} refused */
  const refusal = ([key, { change, error }]) =>
    h(
      "div.mr-refusal",
      null,
      h("p.mr-warning", null, error),
      h("p.mr-long.mr-code", null, JSON.stringify(change)),
      h(
        "div.mr-row",
        null,
        button("Try again", () => outbox.retry(key)),
        button("Discard", () => outbox.discard(key)),
      ),
    );
  const draw = () => {
    if (!body.isConnected) return outbox.removeEventListener("state", draw);
    const { waiting, refused, trouble, durable } = outbox;
    const where = durable
      ? "They are kept in this browser, even if you close it,"
      : "The browser's storage is full, so keep this tab open. They are kept in it";
    fill(
      body,
      waiting.length > 0 &&
        h(
          "p",
          null,
          `${trouble?.message ?? ""} ${count(waiting.length, "change")} to send. ${where} and are sent as soon as the server takes them.`,
        ),
      refused.length > 0 && [
        h("h3", null, `The server refused ${count(refused.length, "change")}`),
        refused.map(refusal),
      ],
      !waiting.length && !refused.length && "Everything is saved.",
    );
  };
  outbox.addEventListener("state", draw);
  draw();
}
