"""How a turn is drawn, as ranges of its text. The text itself is never rewritten, so no offset moves."""

import re
from typing import TypedDict

from masft_core.model import Kind
from masft_core.review.transcript_view.styles import calls, code, markdown
from masft_core.review.transcript_view.styles.ranges import StyledBlock, StyledMark, StyleRanges

MOST_CHARACTERS = 60_000
"""The rest of a longer turn stays plain. Lexers can take time in the square of the length."""

_MARKDOWN = re.compile(r"^(?:```|#{2,4} \S|(?:[-*] |\d+\. )?\*\*\w)", re.MULTILINE)


class Style(TypedDict):
    blocks: list[StyledBlock]
    marks: list[StyledMark]


def style_of(text: str, kind: Kind, arguments: str = "") -> Style:
    """`arguments` are those of the call that the turn makes."""
    sheet = StyleRanges(text[:MOST_CHARACTERS])
    end = len(sheet.text)
    if kind == "tool_call":
        calls.style(sheet, arguments)
    elif kind in ("tool_result", "log") and (not _MARKDOWN.search(sheet.text) or code.is_diff(sheet.text)):
        code.style(sheet, 0, end)
    else:
        markdown.style(sheet, 0, end)
    return Style(blocks=sheet.blocks, marks=sheet.marks)
