"""Code and what programs print: colours, diffs and errors."""

import re
from functools import cache

from pygments import lexers
from pygments.lexer import Lexer
from pygments.token import Comment, Keyword, Name, Number, String
from pygments.util import ClassNotFound

from masft_core.review.transcript_view.errors import ERROR
from masft_core.review.transcript_view.styles import data
from masft_core.review.transcript_view.styles.ranges import BlockKind, MarkKind, StyleRanges

LONGEST_LINE = 2000
"""Code with a longer line is minified or no code, and is left uncoloured."""

_TOKENS: tuple[tuple[object, MarkKind], ...] = (
    (Comment, "comment"), (String, "string"), (Number, "number"), (Keyword, "keyword"), (Name.Tag, "keyword"),
    (Name.Function, "name"), (Name.Class, "name"), (Name.Attribute, "name"),
)  # fmt: skip
_DIFF = re.compile(r"^(?:@@ -\d[\d, +]* @@|diff --git |\*\*\* Begin Patch|<{7} SEARCH)", re.MULTILINE)
_DIFF_HEAD = re.compile(r"@@|diff --git |index \w+\.\.|--- |\+\+\+ |\*\*\* ")
_SIDES: dict[str, BlockKind] = {"<<<<<<<": "removed", "=======": "added", ">>>>>>>": "code"}
_SIGNS: dict[str, BlockKind] = {"+": "added", "-": "removed"}
_PYTHON = re.compile(
    r"^[ \t\d:|→]{0,40}(?:def \w+\(|class \w+[(:]|from [\w.]+ import |import \w|(?:\w+ = )?[a-z_][\w.]*\(.*\)$)",
    re.MULTILINE,
)
_OPENS = re.compile(r"^[\w :.-]{0,40}?([\[{])", re.MULTILINE)
_LONG_LINE = re.compile(rf"^.{{{LONGEST_LINE}}}", re.MULTILINE)


def is_diff(text: str) -> bool:
    return _DIFF.search(text) is not None


def style(sheet: StyleRanges, start: int, end: int, language: str = "") -> None:
    text = sheet.text
    if language in ("diff", "patch") or is_diff(text[start:end]):
        return _diff(sheet, start, end)
    language = language or ("python" if _PYTHON.search(text, start, end) else "")
    if language in ("", "json"):
        for opening in _OPENS.finditer(text, start, end):
            if opening.start() >= start and (found := data.parse(text, opening.start(1), end)):
                _plain(sheet, start, opening.start(), language)
                data.style(sheet, found)
                start = found.end
    return _plain(sheet, start, end, language)


def _plain(sheet: StyleRanges, start: int, end: int, language: str) -> None:
    for error in ERROR.finditer(sheet.text, start, end):
        colour(sheet, start, error.start(), language)
        sheet.block(error.start(), "code")
        sheet.block(start := error.end(), "error")
    colour(sheet, start, end, language)
    sheet.block(end, "code")


def colour(sheet: StyleRanges, start: int, end: int, language: str) -> None:
    lexer = _lexer(language) if language else None
    if lexer is None or _LONG_LINE.search(sheet.text, start, end):
        return
    at = start
    for offset, token, value in lexer.get_tokens_unprocessed(sheet.text[start:end]):
        # Some lexers count from the start of an embedded language, or tidy their input.
        if start + offset >= at and (kind := _kind(token)) and sheet.text.startswith(value, start + offset, end):
            sheet.mark(start + offset, at := start + offset + len(value), kind)


@cache
def _kind(token: tuple[str, ...]) -> MarkKind | None:
    return next((kind for parent, kind in _TOKENS if token in parent), None)  # type: ignore[operator]


def _lexer(language: str) -> Lexer | None:
    """By its name, or by the ending of its files."""
    name = _names().get(language.lower())
    try:
        return lexers.get_lexer_by_name(name) if name else None
    except ClassNotFound:
        return None


@cache
def _names() -> dict[str, str]:
    known = [(aliases, patterns) for _, aliases, patterns, _ in lexers.get_all_lexers(plugins=False) if aliases]
    by_ending = {pattern.removeprefix("*."): aliases[0] for aliases, patterns in known for pattern in patterns}
    return by_ending | {alias: alias for aliases, _ in known for alias in aliases}


def _diff(sheet: StyleRanges, start: int, end: int) -> None:
    side: BlockKind = "code"
    for line in sheet.lines(start, end):
        if line[0][:7] in _SIDES or (side == "code" and _DIFF_HEAD.match(line[0])):
            side = _SIDES.get(line[0][:7], side) if side != "code" or line[0][0] == "<" else side
            sheet.mark(*line.span(), "comment")
            sheet.block(line.end(), "code")
        else:
            sheet.block(line.end(), side if side != "code" else _SIGNS.get(line[0][0], side))
