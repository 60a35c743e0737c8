"""JSON, Python's way of printing the like, and a call's arguments: one line for each member, however it was written."""

import re
from dataclasses import dataclass, field

from masft_core.review.transcript_view.styles.ranges import MarkKind, StyleRanges

ONE_LINE = 80
"""What is this short between its brackets stays on one line."""
DEEPEST = 40
EDITS: dict[str, MarkKind] = {
    **dict.fromkeys(("old_string", "old_str", "old_text", "oldText", "search"), "removed"),
    **dict.fromkeys(("new_string", "new_str", "new_text", "newText", "replace"), "added"),
}
"""The arguments in which editing tools take the text to replace, and its replacement."""

_TOKEN = re.compile(
    r"""(?P<string>"(?:[^"\\\n]|\\.)*+"|'(?:[^'\\\n]|\\.)*+')|(?P<open>[\[{(])|(?P<close>[\]})])|(?P<comma>,)"""
    r"""|(?P<space>\s+)|(?P<number>-?\d[\d.eE+-]*)|(?P<word>\w[\w.-]*)|(?P<sign>[:=])"""
)
_CONSTANTS = {"true", "false", "null", "True", "False", "None"}
_NAMES = re.compile(r"\s*[:=]")
_ESCAPE = re.compile(r"\\.")
_LINE_END = re.compile(r"[^\S\n]*(?:\n|\Z)")


@dataclass
class _Brackets:
    start: int
    end: int = 0
    breaks: bool = False
    """It holds a line end, or a part of an edit."""


@dataclass
class Data:
    tokens: list[re.Match[str]] = field(default_factory=list)
    brackets: dict[int, _Brackets] = field(default_factory=dict)
    """By the offset of the opening one."""
    end: int = 0
    """That of the line on which it closes."""


def parse(text: str, start: int, end: int) -> Data | None:
    """The bracketed value at `start`, if it holds a string, and closes at the end of a line."""
    data, nest, at, has_string = Data(), list[_Brackets](), start, False
    while (token := _TOKEN.match(text, at, end)) and (nest or token.lastgroup == "open") and len(nest) <= DEEPEST:
        data.tokens.append(token)
        at, has_string = token.end(), has_string or token.lastgroup == "string"
        if token.lastgroup == "open":
            nest.append(data.brackets.setdefault(token.start(), _Brackets(token.start())))
        elif token.lastgroup == "close":
            closed = nest.pop()
            closed.end = at
            if not nest:
                rest = _LINE_END.match(text, at, end)
                data.end = rest.end() if rest else 0
                return data if rest and has_string else None
            nest[-1].breaks |= closed.breaks
        elif "\n" in token[0] or "\\n" in token[0] or token[0].strip("\"'") in EDITS:
            nest[-1].breaks = True
    return None


def style(sheet: StyleRanges, data: Data) -> None:
    """Its first line takes in whatever stands between the last block and the opening bracket."""
    nest: list[int | None] = []  # for brackets that are spread over lines, the block that opens them
    closing: list[int] = []
    depth, breaks, name = 0, False, ""

    def end_line(at: int) -> None:
        sheet.block(at, "data", depth)
        while closing:
            opener = closing.pop()
            sheet.blocks[opener] = (*sheet.blocks[opener][:4], at)

    for token in data.tokens:
        kind, start = token.lastgroup, token.start()
        opener = nest.pop() if kind == "close" else None
        if kind != "space" and (breaks or opener is not None):
            end_line(start)
            depth, breaks = len(nest) if opener is not None else sum(each is not None for each in nest), False
        if opener is not None:
            closing.append(opener)
        if kind == "open":
            brackets = data.brackets[start]
            breaks = brackets.breaks or brackets.end - start > ONE_LINE
            nest.append(len(sheet.blocks) if breaks else None)
        elif kind == "comma":
            breaks = nest[-1] is not None
        name = _mark(sheet, token, name)
    end_line(data.end)


def _mark(sheet: StyleRanges, token: re.Match[str], name: str) -> str:
    """Marks a token that follows the key `name`, and returns the key that holds after it."""
    kind, (start, end) = token.lastgroup, token.span()
    if kind in ("string", "word") and _NAMES.match(sheet.text, end):
        sheet.mark(start, end, "key")
        return token[0].strip("\"'")
    if kind == "string":
        _string(sheet, start, end, EDITS.get(name, "error" if name == "error" else "string"))
    elif kind == "number" or token[0] in _CONSTANTS:
        sheet.mark(start, end, "number")
    elif kind == "space" and token[0] != " ":
        sheet.mark(start, end, "space")
    return name


def _string(sheet: StyleRanges, start: int, end: int, kind: MarkKind) -> None:
    """An escaped line end stays in the text, and is drawn as a line end too."""
    is_diff = "\\n@@ " in sheet.text[start:end]
    signs: dict[str, MarkKind] = {"+": "added", "-": "removed"} if is_diff else {}
    for escape in _ESCAPE.finditer(sheet.text, start, end):
        if escape[0] == "\\n":
            sheet.mark(start, escape.start(), signs.get(sheet.text[start], kind))
            sheet.mark(*escape.span(), "break")
            start = escape.end()
    sheet.mark(start, end, signs.get(sheet.text[start], kind))
