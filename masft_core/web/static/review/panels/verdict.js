// The foot of the review: who failed and when, the outcome, the memo, and finishing.

import { button, fill, h, kbd, KeyedList, signButton, sync } from "../dom.js";
import { finish as finishOrRecheck, recheckedModes } from "../actions/tagging.js";
import { badgeOf } from "../state/codebook.js";
import { agentChoice, noteField } from "./fields.js";

/** @param {string} traceId */
function adjudicationAddress(traceId) {
  const url = new URL(location.href);
  for (const name of ["compare", "label"]) url.searchParams.delete(name);
  url.searchParams.set("trace", traceId);
  url.searchParams.set("adjudicate", "1");
  return url;
}

const OUTCOMES = /** @type {const} */ ([
  ["failure", "Failure"],
  ["success", "Success"],
  ["unknown", "Can't tell"],
]);

/** @param {PageState} page @param {Acts} acts */
export function causeList(page, { tagging, leave }) {
  const list = new KeyedList(h("div.mr-causes"));
  const mark = button(
    "",
    () => tagging.blame(true),
    { title: "The turn at which the run went wrong, and who is responsible" },
    "button.mr-link",
  );
  const add = button(
    "+ add",
    () => tagging.blame(false),
    { title: "Add this turn as a contributing cause (B)" },
    "button.mr-link",
  );

  /** @param {Cause} cause @param {number} index */
  function item({ agent, turn }, index) {
    const speaker = page.trace.turns[turn ?? -1]?.speaker;
    const turnTitle = `${index ? "◇" : "◆"} ${turn == null ? "no turn" : `turn ${turn}`}`;
    const goTo = () => turn != null && page.emit("show", { turn, open: true });
    return h(
      "div.mr-editor",
      null,
      h(
        "div.mr-row",
        null,
        button(turnTitle, goTo, { title: index ? "A contributing turn" : "The decisive turn" }, "button.mr-link"),
        agentChoice("Responsible agent", page.trace, agent, (agent) => tagging.changeCause(index, { agent })),
        signButton("×", "Remove this cause", () => tagging.changeCause(index, null)),
      ),
      agent &&
        speaker &&
        ![speaker, page.trace.agentOf(turn ?? -1)].includes(agent) &&
        h("span.mr-warning", { role: "status" }, `Turn ${turn} is spoken by ${speaker}, not ${agent}.`),
      noteField("Reason", "", (reason) => tagging.changeCause(index, { reason }, "reason"), leave),
    );
  }

  /** @template {"select" | "textarea"} Tag @param {number} index @param {Tag} tag */
  const field = (index, tag) => list.elementOf(index)?.querySelector(tag);
  function draw() {
    const { attributions } = page.review;
    const choosing = attributions.findIndex((_, index) => field(index, "select") === document.activeElement);
    list.show(
      attributions.map((cause, index) => ({
        key: index,
        signature: [cause.agent, cause.turn, !page.trace.turns[cause.turn ?? -1]].join(),
        build: () => item(cause, index),
      })),
    );
    for (const [index, { reason }] of attributions.entries()) sync(field(index, "textarea"), reason);
    field(choosing, "select")?.focus();
  }
  const offer = () => {
    const turn = page.cursor;
    const [primary] = page.review.attributions;
    mark.hidden = primary?.turn === turn;
    add.hidden = !primary || page.review.attributions.some((cause) => cause.turn === turn);
    fill(mark, primary ? `Move to ${turn}` : `Mark turn ${turn} as decisive`, kbd("b"));
  };
  page.on(["review", "turns"], draw);
  page.on(["review", "cursor"], offer);
  page.on("focus", (name) => name.startsWith("reason ") && field(Number(name.slice(7)), "textarea")?.focus());
  draw();
  offer();
  return h(
    "section.mr-verdict.mr-blame",
    { "aria-label": "Causes" },
    h("div.mr-row.mr-heading", null, h("h2", null, "Cause"), page.trace.length > 0 && mark, add),
    list.element,
  );
}

/** @param {PageState} page @param {Acts} acts */
export function outcomeAndMemo(page, { tagging, leave }) {
  const options = OUTCOMES.map(([outcome, name]) =>
    button(name, () => tagging.judge(page.review.outcome === outcome ? null : outcome)),
  );
  const memo = noteField("Memo", "", (text) => tagging.writeMemo(text), leave);
  const draw = () => {
    for (const [index, option] of options.entries())
      option.setAttribute("aria-pressed", String(page.review.outcome === OUTCOMES[index][0]));
    sync(memo, page.review.memo);
  };
  page.on("review", draw);
  page.on("focus", (name) => name === "memo" && memo.focus());
  draw();
  const group = h(
    "div.mr-segments",
    { role: "group", "aria-label": "Outcome as you judge it", title: "The outcome as you judge it (y)" },
    options,
  );
  return [h("div.mr-row.mr-heading", null, h("h2", null, "Outcome"), group), memo];
}

/** @param {PageState} page @param {Acts} acts */
export function finishBar(page, { tagging, deciding, go }) {
  const bar = new KeyedList(h("div.mr-finish"));
  const adjudicate = button("Adjudicate", () => location.assign(adjudicationAddress(page.trace.id)), {
    title: "Settle these reviews. Finishing here would add one more of your own.",
  });
  /** @param {Child} label @param {(event: MouseEvent) => unknown} onclick */
  const primary = (label, onclick) => button(label, onclick, null, "button.mr-button.is-primary");
  /** @param {string} label */
  const finish = (label) => primary([label, kbd("f")], () => finishOrRecheck(page, { tagging, go }));

  /** @param {string} status @param {boolean} hasFindings @param {boolean} stale @param {number} undecided @param {string} recheck */
  function build(status, hasFindings, stale, undecided, recheck) {
    if (recheck) {
      const names = recheckedModes(page).map(({ name }) => name);
      return [h("p.mr-status", null, `Recheck: ${names.join(", ")}`), h("div.mr-row", null, finish(recheck))];
    }
    const reopen = button(["Reopen", kbd("F")], () => tagging.setStatus("in_progress"));
    if (status === "finished" && stale) {
      return [
        h("p.mr-warning", { role: "status" }, "Stale: a review changed after this adjudication."),
        h("div.mr-row", null, finish("Confirm as it is"), reopen),
      ];
    }
    if (status === "finished" || status === "skipped") {
      const said = status === "skipped" ? "Skipped" : hasFindings ? "✓ Finished" : "✓ Finished with no failures";
      return [
        h("p.mr-status", null, said),
        h(
          "div.mr-row",
          null,
          primary(["Next trace", kbd("n")], () => go("next")),
          reopen,
        ),
      ];
    }
    const finishing = finish(hasFindings ? "Finish" : "Finish: no failures");
    if (status === "answered") {
      const next = button(["Next", kbd("n")], () => go("next"));
      return [h("p.mr-status", null, "Only answered on the Ask page."), h("div.mr-row", null, finishing, next)];
    }
    const skip = button(["Skip", kbd(">")], () => tagging.setStatus("skipped"));
    return [
      undecided > 0 && h("p.mr-warning", null, `${undecided} undecided will be left out.`),
      h("div.mr-row", null, finishing, skip),
    ];
  }

  const draw = () => {
    const undecided = deciding.undecided.filter(({ machine }) => !machine).length;
    const others = page.proposals.people.filter(({ source, status }) => source === "human" && status === "finished");
    adjudicate.hidden = !(page.comparing && page.view.may_adjudicate && !page.adjudicating && others.length);
    adjudicate.classList.toggle("is-primary", !page.review.status);
    const status = page.review.onlyAnswers ? "answered" : (page.review.status ?? "in_progress");
    const rechecked = recheckedModes(page).map(({ id }) => id);
    const isThere = page.tags.some((tag) => rechecked.includes(page.codebook.get(tag.mode_id).id));
    const recheck = rechecked.length ? `${isThere ? "It is" : "Not"} there: next trace` : "";
    /** @type {Parameters<typeof build>} */
    const facts = [status, !page.review.isClean, page.view.stale, undecided, recheck];
    bar.element.dataset.status = facts[0];
    bar.show([{ key: "bar", signature: facts.join(), build: () => h("div", null, build(...facts)) }]);
  };
  page.on(["review", "proposals"], draw);
  draw();
  return h("div.mr-ending", null, doubtWarning(page), adjudicate, bar.element);
}

/**
 * A mode that is marked unsure counts as unknown, whatever was tagged with it.
 * @param {PageState} page
 */
function doubtWarning(page) {
  const element = h("p.mr-warning", { role: "status" });
  const draw = () => {
    const tagged = new Set(page.tags.map(({ mode_id }) => page.codebook.get(mode_id).id));
    const codes = [...page.review.unsure].filter((id) => tagged.has(id)).map((id) => badgeOf(page.codebook.get(id)));
    const [verb, counts] = codes.length > 1 ? ["are", "they count"] : ["is", "it counts"];
    element.hidden = !codes.length;
    fill(element, codes.length > 0 && `${codes.join(", ")} ${verb} tagged and marked unsure, so ${counts} as unknown.`);
  };
  page.on("review", draw);
  draw();
  return element;
}
