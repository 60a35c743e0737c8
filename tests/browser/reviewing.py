"""Drives the review page, and reads back what the server stored."""

import json
from urllib.parse import urlencode

from playwright.sync_api import expect

from masft_core import Project
from masft_core.runtime.session import FolderSession
from tests.support import add_trace

_POINT = """
const point = ([turn, phrase], atEnd) => {
  const element = document.querySelector(`[data-turn="${turn}"]`);
  let offset = element.textContent.indexOf(phrase) + (atEnd ? phrase.length : 0);
  const walker = document.createTreeWalker(element, NodeFilter.SHOW_TEXT);
  while (walker.nextNode() && offset + (atEnd ? 0 : 1) > walker.currentNode.length) offset -= walker.currentNode.length;
  return [walker.currentNode, offset];
};
const range = new Range();
range.setStart(...point(first, false));
range.setEnd(...point(last, true));
"""


def new_trace(server, name, turns, **fields):
    with FolderSession(server.folder) as session:
        return add_trace(session, name, turns, **fields)


def open_review(page, server, trace_id, annotator="annotator-1", **query):
    query = {"trace": trace_id, "annotator": annotator, **query}
    page.goto(f"{server.url}/review?{urlencode({name: value for name, value in query.items() if value is not None})}")
    expect(page.locator("[data-turn]").first).to_be_visible()


def select(page, first, last=None):
    """Select from the start of one (turn, phrase) to the end of another, as a script would."""
    script = f"([first, last]) => {{ {_POINT} getSelection().removeAllRanges(); getSelection().addRange(range); }}"
    page.evaluate(script, [first, last or first])


def tag_in_one_go(page, turn, phrases, digits):
    """Select and tag each phrase, letting requests leave in between but waiting for none."""
    script = f"""async ([turn, phrases, digits]) => {{
      for (const phrase of phrases) {{
        const [first, last] = [[turn, phrase], [turn, phrase]];
        {_POINT}
        getSelection().setBaseAndExtent(range.startContainer, range.startOffset, range.endContainer, range.endOffset);
        for (const key of digits) document.activeElement.dispatchEvent(new KeyboardEvent("keydown", {{ key }}));
        await new Promise((resolve) => setTimeout(resolve));
      }}
    }}"""
    page.evaluate(script, [turn, phrases, digits])


def drag(page, first, last=None):
    """As `select`, with the mouse."""
    script = f"([first, last]) => {{ {_POINT} return [...range.getClientRects()].map((box) => box.toJSON()); }}"
    boxes = page.evaluate(script, [first, last or first])
    page.mouse.move(boxes[0]["left"] + 1, boxes[0]["top"] + 8)
    page.mouse.down()
    page.mouse.move(boxes[-1]["right"] - 1, boxes[-1]["top"] + 8, steps=4)
    page.mouse.up()


def press(page, keys):
    for key in keys.split():
        page.keyboard.press(key)


def expect_state(page, state):
    expect(page.locator("[data-save-state]")).to_have_attribute("data-save-state", state)


def rows(server, table, trace_id, **wanted):
    """A trace's exported rows, with None for an empty cell."""
    frame = Project(server.folder).table(table)
    found = json.loads(frame[frame["trace_id"] == trace_id].to_json(orient="records"))
    return [row for row in found if all(row[name] == value for name, value in wanted.items())]


def saved(page, server, table, trace_id, **wanted):
    """A trace's exported rows, once the page says that all is saved."""
    expect_state(page, "saved")
    return rows(server, table, trace_id, **wanted)


def highlighted(page):
    """The text under the annotator's own highlights."""
    return "".join(page.locator("mark[data-tags]").all_text_contents())


def place(label):
    return tuple(label[name] for name in ("start_turn", "start_offset", "end_turn", "end_offset"))
