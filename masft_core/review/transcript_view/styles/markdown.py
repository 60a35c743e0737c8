"""Markdown. Its signs stay in the text, dimmed, and nothing that it names is ever loaded."""

import re
from collections.abc import Iterator
from functools import cache

from markdown_it import MarkdownIt

from masft_core.review.transcript_view.errors import ERROR
from masft_core.review.transcript_view.styles import code, data
from masft_core.review.transcript_view.styles.ranges import BlockKind, MarkKind, StyleRanges

DEEPEST_INDENT = 16

_INLINE = re.compile(
    r"(?P<literal>(`{1,3})[^`\n]{1,300}\2)|(?P<strong>\*\*(?![\s*])[^\n]{1,300}?(?<!\s)\*\*)"
    r"|(?P<emphasis>(?<![\w*])\*(?![\s*.])[^*\n]{1,300}(?<!\s)\*(?![\w*]))"
    r"|(?P<link>!?\[[^\[\]\n]{0,300}\])\([^()\s]{1,2000}\)"
)
_LEAD = re.compile(r"[ \t]*(?:(?P<dim>#{1,6}(?= )|>+)|(?P<bullet>(?:[-*+]|\d{1,9}[.)])(?=\s)))")
_CELL = re.compile(r"\|?(?:[^|\\]|\\.?)*(?:\|\s*$)?", re.DOTALL)
_STATEMENT = re.compile(r"\s*(?:[a-z_][\w.\[\]]*\s[-+*]?=\s\S|[\w.]+\(.*\)$|import [\w.]+$|from [\w.]+ import )")
_CODE_LINE = re.compile(
    r"(?:\t| {2,})[^\s*•-]|\s*(?:def|class|import|function|const|return|#include|>>>|\$)\s"
    r"|\s*\d+\s*[|:\t]|\s*[\w.\[\]]+\s[-+*]?=\s\S|\s*[\]})]|.*(?:[{\[(]|\);)$"
)
"""One statement is enough to make code of a paragraph. It takes two of these other lines."""
_DATA_LINE = re.compile(r"[\w :.-]{0,40}?([\[{])")
_UNFENCED_DIFF = re.compile(r"[-+ @\\\r\n]|diff --git |index ")
_KINDS: dict[str, BlockKind] = {
    "heading_open": "title", "blockquote_open": "quote", "list_item_open": "bulleted", "hr": "faint",
    "code_block": "code",
}  # fmt: skip


@cache
def _parser() -> MarkdownIt:
    # Underlined headings would turn a paragraph above a log's row of dashes into a title.
    return MarkdownIt("commonmark").enable("table").disable(["inline", "html_block", "lheading", "reference"])


def style(sheet: StyleRanges, start: int, end: int) -> None:
    lines = list(sheet.lines(start, end))
    kinds, fences, tables = _blocks(lines)
    at = 0
    while at < len(lines):
        line = lines[at]
        opening = _DATA_LINE.match(sheet.text, *line.span())
        if at in fences:
            _fence(sheet, lines[at : fences[at][0]], fences[at][1])
        elif at in tables:
            _table(sheet, lines[at : tables[at]])
        elif error := ERROR.match(sheet.text, line.start(), end):
            sheet.block(error.end(), "error")
        elif opening and (found := data.parse(sheet.text, opening.start(1), end)):
            data.style(sheet, found)
        elif code.is_diff(line[0]):
            after = next((n for n in range(at + 1, len(lines)) if not _UNFENCED_DIFF.match(lines[n][0])), len(lines))
            code.style(sheet, line.start(), lines[after - 1].end())
        elif kinds[at] == "code":
            after = next((n for n in range(at + 1, len(lines)) if kinds[n] != "code"), len(lines))
            code.style(sheet, line.start(), lines[after - 1].end())
        else:
            _line(sheet, line, kinds[at])
        while at < len(lines) and lines[at].start() < sheet.blocks[-1][1]:
            at += 1


def _blocks(lines: list[re.Match[str]]) -> tuple[list[BlockKind], dict[int, tuple[int, str]], dict[int, int]]:
    """The kind of each line and, by their first lines, the end and language of fences and the end of tables."""
    kinds: list[BlockKind] = ["prose"] * len(lines)
    fences: dict[int, tuple[int, str]] = {}
    tables: dict[int, int] = {}
    for token in _parser().parse("".join(_with_tidy_fences(lines))):
        first, after = token.map or (0, 0)
        after = min(after, len(lines))
        if token.type == "fence":
            fences[first] = (after, "".join(token.info.split()[:1]))
        elif token.type == "table_open":
            tables[first] = after
        elif token.type in _KINDS:
            kinds[first:after] = [_KINDS[token.type]] * (after - first)
    _find_unfenced_code(lines, kinds, {line for first, (after, _) in fences.items() for line in range(first, after)})
    return kinds, fences, tables


def _with_tidy_fences(lines: list[re.Match[str]]) -> Iterator[str]:
    """Models also open a fence after a word such as "Action:", and close it at the end of a line of code."""
    for line in lines:
        before, fence, after = line[0].rstrip("\r\n").partition("```")
        stray = fence and before.strip() and re.fullmatch(r"\w*\s*", after)
        yield f"{fence}{after}\n" if stray else f"{before}{fence}{after}\n"


def _find_unfenced_code(lines: list[re.Match[str]], kinds: list[BlockKind], fenced: set[int]) -> None:
    """A paragraph is code if most of its lines look so. Markdown would take its comments for headings."""
    paragraph: list[int] = []
    for at in range(len(lines) + 1):
        if at < len(lines) and lines[at][0].strip() and at not in fenced:
            paragraph.append(at)
            continue
        texts = [lines[n][0][:300].rstrip() for n in paragraph if kinds[n] != "bulleted"]
        like = sum(bool(_STATEMENT.match(text) or _CODE_LINE.match(text)) for text in texts)
        comments = sum(text.startswith("# ") for text in texts)
        follows_code = bool(paragraph) and paragraph[0] > 1 and kinds[paragraph[0] - 2] == "code"
        follows_code = follows_code and paragraph[0] - 1 not in fenced
        only_code = like + comments == len(paragraph) and (follows_code or any(map(_STATEMENT.match, texts)))
        if only_code or (like > 1 and 2 * (like + comments) > len(paragraph)):
            first = paragraph[0] - follows_code
            kinds[first:at] = ["code"] * (at - first)
        paragraph = []


def _fence(sheet: StyleRanges, lines: list[re.Match[str]], language: str) -> None:
    def edge(line: re.Match[str]) -> None:
        alone = line[0].lstrip().startswith(("```", "~~~"))
        sheet.block(line.end(), "faint" if alone else "code")

    edge(lines[0])
    closed = len(lines) > 1 and re.search(r"```|~~~", lines[-1][0]) is not None
    code.style(sheet, lines[0].end(), lines[-1].start() if closed else lines[-1].end(), language)
    if closed:
        edge(lines[-1])


def _table(sheet: StyleRanges, lines: list[re.Match[str]]) -> None:
    rows = [[cell for cell in _CELL.finditer(sheet.text, *line.span()) if cell[0]] for line in lines]
    widths = [max(min(len(row[n][0]), 60) for row in rows if n < len(row)) + 4 for n in range(max(map(len, rows)))]
    for number, (line, row) in enumerate(zip(lines, rows, strict=True)):
        for column, cell in enumerate(row if number != 1 else []):
            inside = cell[0].rstrip()
            start, end = cell.start() + inside.startswith("|"), cell.start() + len(inside.removesuffix("|"))
            sheet.mark(cell.start(), start, "dim")
            if number:
                _inline(sheet, start, end)
            else:
                sheet.mark(start, end, "strong")
            sheet.mark(max(start, end), cell.end(), "dim")
            width = widths[column] if column < len(row) - 1 else sum(widths[column:])
            sheet.block(cell.end(), "cell", 1000 * width // sum(widths))
        sheet.block(line.end(), "faint")


def _line(sheet: StyleRanges, line: re.Match[str], kind: BlockKind) -> None:
    lead = _LEAD.match(sheet.text, *line.span()) if kind != "faint" else None
    if lead:
        sheet.mark(*lead.span(lead.lastgroup or 0), "dim" if lead["dim"] else "bullet")
    _inline(sheet, lead.end() if lead else line.start(), line.end())
    if not line[0].strip():
        sheet.block(line.end(), "faint")
    elif kind == "bulleted":
        sheet.block(line.end(), kind, min(DEEPEST_INDENT, len(line[0]) - len(line[0].lstrip())))
    else:
        sheet.block(line.end(), kind, len(lead["dim"] or "") if lead and kind == "title" else 0)


def _inline(sheet: StyleRanges, start: int, end: int) -> None:
    for found in _INLINE.finditer(sheet.text, start, end):
        kinds: dict[MarkKind, int] = {"literal": len(found[2] or ""), "strong": 2, "emphasis": 1, "link": 1}
        kind = next(kind for kind in kinds if found[kind])
        first, last = found.start() + kinds[kind], found.end(kind) - kinds[kind]
        sheet.mark(found.start(), first, "dim")
        sheet.mark(first, last, kind)
        sheet.mark(last, found.end(), "dim")
