// The actions that the source expected, against the calls that the run made.

import { around, button, count, h } from "../dom.js";

export const STATUSES = {
  matched: { sign: "✓", word: "matched", chip: "as expected" },
  different: { sign: "≠", word: "different", chip: "other arguments expected" },
  missing: { sign: "✕", word: "missing", chip: "" },
  unexpected: { sign: "+", word: "not expected", chip: "not expected" },
};
const MOST_ROWS = 200;
/** Expected actions that only read are folded away if there are more than this, so that the writes stay in sight. */
const FEW = 3;
/** Of what two values have in common, so many characters stay around a difference. */
const CONTEXT = { before: 18, after: 3 };

/** @param {ArgumentValue | null} value */
function marked(value) {
  if (!value) return h("i", null, "not given");
  const points = [...value.text];
  const cuts = [0, ...value.differs.flat(), points.length];
  return cuts.slice(1).map((end, index) => {
    const part = points.slice(cuts[index], end);
    if (index % 2) return h("b", null, part.join(""));
    if (part.length <= CONTEXT.before + CONTEXT.after + 8) return part.join("");
    const after = index ? part.slice(0, CONTEXT.after) : [];
    const before = end < points.length ? part.slice(-CONTEXT.before) : [];
    return after.length || before.length ? [...after, " … ", ...before].join("") : part.join("");
  });
}

/** @param {string} text */
const briefly = (text) => text.replace(/^\{|\}$/g, "").replace(/"(\w+)": ?/g, "$1: ");

/** @param {PageState} page @param {Action} action */
function item(page, { status, tool, arguments: given, reads, turn, failed, differences }) {
  const head = [
    h("span.mr-action-sign", { "aria-label": STATUSES[status].word }, STATUSES[status].sign),
    h("code", null, tool),
    failed && h("span.mr-failed", null, "error"),
    h("small.mr-gap", null, turn === null ? "missing" : `turn ${turn}`),
  ];
  const rows = differences.map(({ name, expected, actual }) => [
    name && h("dt", null, name),
    h("dd.is-expected", null, h("small", null, "expected"), h("code", null, marked(expected))),
    h("dd.is-actual", null, h("small", null, "got"), h("code", null, marked(actual))),
  ]);
  /** @param {MouseEvent} event */
  const showWhole = ({ target }) => around(target, "li")?.classList.toggle("is-whole");
  return h(
    "li.mr-action",
    { "data-status": status, "data-reads": reads, "data-failed": failed },
    turn === null
      ? h("div.mr-row", null, head)
      : button(head, () => page.emit("show", { turn, open: true, top: true }), null, "button.mr-row"),
    rows.length
      ? h("dl", null, rows)
      : button(
          h("code.mr-arguments", null, briefly(given)),
          showWhole,
          { title: "Show all of the arguments" },
          "button.mr-whole",
        ),
  );
}

/** @param {PageState} page @param {Action[]} actions */
export function checklist(page, actions) {
  /** @param {Action[]} some */
  const list = (some) =>
    h(
      "ul",
      null,
      some.slice(0, MOST_ROWS).map((action) => item(page, action)),
      some.length > MOST_ROWS && h("li.mr-empty", null, `and ${count(some.length - MOST_ROWS, "more call")}`),
    );
  /** @param {string} title @param {Action[]} some */
  const folded = (title, some) => some.length > 0 && h("details", null, h("summary", null, title), list(some));
  const expected = actions.filter(({ status }) => status !== "unexpected");
  const [writes, reads] = [false, true].map((only) =>
    actions.filter((action) => action.status === "unexpected" && action.reads === only),
  );
  const tally = /** @type {const} */ (["matched", "different", "missing"]).flatMap((status) => {
    const times = expected.filter((action) => action.status === status).length;
    return times ? `${times} ${status}` : [];
  });
  const lookups = expected.filter((action) => action.reads);
  const aside = lookups.length > FEW && lookups.length < expected.length ? lookups : [];
  const matched = aside.filter(({ status }) => status === "matched").length;
  return h(
    "section.mr-checklist",
    null,
    h("div.mr-row", null, h("h3", null, "Expected actions"), h("small.mr-gap", null, tally.join(" · "))),
    expected.length
      ? list(expected.filter((action) => !aside.includes(action)))
      : h("p.mr-empty", null, "None: the run should change nothing."),
    folded(`${aside.length} that only read, ${matched} matched`, aside),
    writes.length > 0 && [
      h("h3", null, "Calls that nothing expected"),
      list(writes.sort((a, b) => Number(a.failed) - Number(b.failed))),
    ],
    folded(`${count(reads.length, "other call")} to tools that only read`, reads),
  );
}
