// The keyboard. One table both binds the keys and lists them.
//
// What a key does follows from what the page shows, and from nothing else. Where a caret blinks, it types. Otherwise it
// is a command, on the current turn (its number is filled in), the page's target or prefix (the box above the modes
// names them) or the tag in hand (it is open in the list). None of these runs out with time.

import { jump } from "../navigation/jumps.js";
import { chooseMode, finish } from "./tagging.js";
import { showKeys, showTask } from "../panels/dialogs.js";
import { showShare } from "../panels/share.js";
import { isInOverlay, isStreamlitShortcut } from "../compat.js";
import { around, isField } from "../dom.js";

const MODIFIERS = new Set(["Shift", "Alt", "AltGraph", "CapsLock"]);

/**
 * Groups of { keys, says, run }. With two keys, `run` gets 1 for the first and -1 for the second.
 * @param {PageState} page @param {Acts} acts
 * @returns {[title: string, rows: { keys: string[], says: string, run?: (step: number) => unknown }[]][]}
 */
function bindings(page, acts) {
  const { root, transcript, selecting, tagging, deciding, find, filter, go, panes, pairing } = acts;
  /** @param {string} keys @param {string} says @param {(step: number) => unknown} [run] */
  const key = (keys, says, run) => ({ keys: keys.split(" "), says, run });
  /** @param {FocusTarget} name */
  const focus = (name) => () => page.emit("focus", name);
  const edit = () =>
    page.activeProposal
      ? deciding.accept(true)
      : page.activeTag
        ? page.emit("focus", "note")
        : tagging.change(null, {});
  const toOutline = () => {
    if (!panes.outline.body.contains(document.activeElement)) return page.emit("focus", "outline");
    panes.outline.toggle(false);
    acts.leave();
  };
  const openFilter = () => {
    filter.open = true;
    filter.querySelector("summary")?.focus();
  };
  return [
    [
      "Read",
      [
        key("j k", "Next, previous turn", (step) => transcript.step(step)),
        key("E", "Next error", () => jump(page, transcript, "error")),
        key("C", "Next tool call", () => jump(page, transcript, "call")),
        key("N", "Next new text", () => jump(page, transcript, "new")),
        key("g", "Go to a turn", focus("turn")),
        key("o O", "Fold or unfold this turn, all turns", (step) =>
          step > 0 ? transcript.toggle(page.cursor) : transcript.toggleAll(),
        ),
        key("] [", "Later, earlier part of a huge turn", (step) => transcript.turnPage(page.cursor, step)),
        key("d", "What differs from the turn it repeats", () => transcript.rows.get(page.cursor)?.toggleDiff()),
        key("/", "Find; Esc, then two digits, tags the hit", focus("find")),
        key(". ,", "Next, previous hit", (step) => find.step(step)),
        key("l", "Filter by agent or kind", openFilter),
        key("q", "The task and the metadata", () => showTask(root, page)),
      ],
    ],
    [
      "View",
      [
        key("R", "Plain text, or styled", () => page.toggleRaw()),
        key("L", "The outline: arrows move and fold; again to close it", toOutline),
        key("Q", "Show or hide the task and the reference", () => panes.task.toggle()),
        key("V", "Another run of the task, side by side", () => pairing.toggle()),
        key("} {", "Next, previous difference from it", (step) => pairing.step(step)),
        key("U", "Share: a link, or the run as a file", () => showShare(root, page)),
        key("P", "Hide or show the modes", () => panes.modes.toggle()),
      ],
    ],
    [
      "Select",
      [
        key("v", "Select text: arrows move, Shift extends", () => selecting.begin()),
        key("x", "This turn", () => transcript.selectTurns(page.cursor)),
        key("J K", "Extend over the next, previous turn", (step) => transcript.step(step, true)),
        key("w", "The whole trace", () => page.aim({ span: null })),
        key("Esc", "Drop the selection; leave a field"),
      ],
    ],
    [
      "Tag",
      [
        key("1 3", "Two digits: tag with that mode"),
        key("i", "Then two digits: its definition", () => page.expect("define")),
        key("u", "Then two digits: unsure about it", () => page.expect("unsure")),
        key("+", "Tag with a new code of your own", focus("new code")),
        key("t T", "Next, previous tag", (step) => tagging.step(step)),
        key("e", "Edit the tag's note", edit),
        key("m", "Then two digits: change its mode", () => page.expect("change")),
        key("h", "Move it to the selection", () => tagging.move(page.active)),
        key("*", "More like it, or like the selection, in all traces", () => tagging.findMore()),
        key("Delete Backspace", "Delete it", () => tagging.remove(page.active)),
        key("z Z", "Undo, redo", (step) => (step > 0 ? page.review.undo() : page.review.redo())),
      ],
    ],
    [
      "Conclude",
      [
        key("b B", "This turn is decisive, contributing", (step) => tagging.blame(step > 0)),
        key("y", "Outcome: failure, success, can't tell", () => tagging.cycleOutcome()),
        key("M", "Write the memo", focus("memo")),
        key("f F", "Finish, reopen", (step) => (step > 0 ? finish(page, acts) : tagging.setStatus("in_progress"))),
        key(">", "Skip this trace", () => tagging.setStatus("skipped")),
        key("n p", "Next, previous trace", (step) => go(step > 0 ? "next" : "previous")),
      ],
    ],
    [
      "Suggestions and others' labels",
      [
        key("s S", "Next, previous one", (step) => deciding.step(step)),
        key("a r", "Accept or adopt, reject", (step) => (step > 0 ? deciding.accept() : deciding.reject())),
        key("e", "Accept and edit"),
        key("A", "Adopt the labels that everyone made", () => deciding.adoptUnanimous()),
        key("c", "Show or hide others' labels", () => deciding.toggleComparing()),
        key("!", "Then two digits: flag its definition", () => page.expect("flag")),
      ],
    ],
  ];
}

/**
 * Listens until the page closes. Returns a function that lists the keys.
 * @param {PageState} page @param {Acts} acts
 */
export function listenToKeys(page, acts) {
  const { root, selecting, filter, leave } = acts;
  const groups = bindings(page, acts);
  const help = () => showKeys(root, groups);
  /** @type {Map<unknown, () => unknown>} */
  const table = new Map([["?", help]]);
  for (const { keys, run } of groups.flatMap(([, rows]) => rows)) {
    if (run) for (const [index, key] of keys.entries()) table.set(key, () => run(index ? -1 : 1));
  }

  /** @param {string} typed */
  function digit(typed) {
    const { verb = "tag", digit: first } = page.prefix ?? {};
    if (!first) return page.expect(verb, typed);
    const mode = page.codebook.withKey(first + typed);
    if (mode) return chooseMode(page, acts, mode);
    page.expect(null);
    page.say(`No mode has the key ${first} ${typed}.`);
  }

  /**
   * Esc gives up one thing at a time, the latest first.
   * @param {boolean} inControl
   */
  function stepBack(inControl) {
    if (page.prefix) page.expect(null);
    else if (inControl || filter.open) filter.open = false;
    else if (page.target) page.aim(null);
    else page.activate(null);
    page.emit("define", null);
    leave();
  }

  /**
   * True if the key was ours.
   * @param {KeyboardEvent} event
   */
  function handle(event) {
    const { key, target, shiftKey } = event;
    const typing = isField(target);
    const choosing = target instanceof HTMLSelectElement;
    const takesArrows = choosing || !!around(target, '[role="tree"], [role="separator"]');
    const altGraph = event.getModifierState("AltGraph");
    if ((event.ctrlKey || event.metaKey) && !altGraph) {
      // The browser's own find would see only the turns that are drawn.
      const action = { f: "/", z: !typing && (shiftKey ? "Z" : "z"), y: !typing && "Z" }[key.toLowerCase()];
      table.get(action)?.();
      return !!action;
    }
    // On a Mac, Alt is how some layouts type signs such as "[".
    if (MODIFIERS.has(key) || (event.altKey && !altGraph && /^\w+$/.test(key))) return false;
    if (key === "Escape") {
      stepBack(typing || takesArrows);
      return true;
    }
    const isDigit = /^\d$/.test(key);
    // A field can still have the focus after a script or an assistive tool has selected text.
    if (typing && !(isDigit && selecting.read())) return false;
    if (key.startsWith("Arrow")) return !takesArrows && selecting.move(key, shiftKey);
    selecting.sync();
    if (!isDigit) page.expect(null);
    // A drop-down list would take any other character for the start of a choice, and change unseen.
    if (!isDigit && !table.has(key)) return choosing && /^\S$/u.test(key);
    if (typing || choosing) leave();
    if (!isDigit) table.get(key)?.();
    else if (!event.repeat) digit(key);
    return true;
  }

  /** @param {KeyboardEvent} event */
  const onKey = (event) => {
    const inside = event.target instanceof Node && root.contains(event.target);
    if (!root.isConnected || event.isComposing || (!inside && (isField(event.target) || isInOverlay(event.target))))
      return;
    const inDialog = !!root.querySelector("dialog[open]");
    if (!inDialog && event.type === "keydown" && handle(event)) event.preventDefault();
    if (event.defaultPrevented || (isStreamlitShortcut(event.key) && !isField(event.target))) event.stopPropagation();
  };
  for (const type of /** @type {const} */ (["keydown", "keyup"]))
    addEventListener(type, onKey, { capture: true, signal: page.signal });
  return help;
}
