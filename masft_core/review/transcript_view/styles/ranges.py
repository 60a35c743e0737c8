"""The ranges of one turn, in code points."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal

BlockKind = Literal[
    "prose", "title", "bulleted", "quote", "cell", "faint", "code", "error", "added", "removed", "data"
]  # fmt: skip
MarkKind = Literal[
    "dim", "strong", "emphasis", "literal", "link", "bullet", "keyword", "string", "number", "comment", "name", "key",
    "added", "removed", "error", "space", "break",
]  # fmt: skip

StyledBlock = tuple[int, int, BlockKind, int, int]
StyledMark = tuple[int, int, MarkKind]

_LINE = re.compile(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+")


@dataclass
class StyleRanges:
    text: str
    blocks: list[StyledBlock] = field(default_factory=list)
    """(start, end, kind, size, closes). They follow each other from the start, and each begins a new line.

    `size` is a title's level, a list's indent, a cell's thousandths of the width, or the depth of a line of data.
    A line of data that opens a bracket has in `closes` the end of the line that closes it.
    """
    marks: list[StyledMark] = field(default_factory=list)
    """In order, and never overlapping."""

    def block(self, end: int, kind: BlockKind, size: int = 0) -> None:
        """Goes from the last block up to `end`."""
        start = self.blocks[-1][1] if self.blocks else 0
        if (
            end > start
            and self.blocks
            and self.blocks[-1][2] == kind
            and kind not in ("bulleted", "cell", "data", "title")
        ):
            start = self.blocks.pop()[0]
        if end > start:
            self.blocks.append((start, end, kind, size, 0))

    def mark(self, start: int, end: int, kind: MarkKind) -> None:
        if self.marks and self.marks[-1][1:] == (start, kind) and kind != "break":
            start = self.marks.pop()[0]
        if end > start:
            self.marks.append((start, end, kind))

    def lines(self, start: int, end: int) -> Iterator[re.Match[str]]:
        """With their line ends, which are those that Markdown knows."""
        return _LINE.finditer(self.text, start, end)
