"""What the readers of text logs share."""

import re
from collections.abc import Iterable, Iterator
from itertools import groupby, pairwise
from typing import Any

from masft_core.formats.base import Document
from masft_core.formats.files import limits
from masft_core.model import Turn

LOG = "log"
"""The speaker of everything that a program wrote and no agent said."""
SYSTEM = "system"
"""The speaker of a prompt."""

_BLANK_START = re.compile(r"\A(?:[ \t]*\n)+")


def split_records(text: str, headers: Iterable[Any]) -> Iterator[tuple[Any, str]]:
    """Each header match with the text up to the next. Text before the first comes with None."""
    header, start = None, 0
    for count, following in enumerate(headers, 1):
        limits.check_records(count)
        if header or following.start():
            yield header, text[start : following.start()]
        header, start = following, following.end()
    yield header, text[start:]


def split_runs(text: str, start: re.Pattern[str]) -> list[str]:
    """The runs of a log that several were appended to. What comes before the first start belongs to the first."""
    cuts = [0, *[found.start() for found in start.finditer(text)][1:], len(text)]
    return [text[begin:end] for begin, end in pairwise(cuts)]


def has_line(document: Document, hint: str, line: re.Pattern[str]) -> bool:
    """`hint` is a part of the line, which rules most texts out far faster than the pattern can."""
    return document.text is not None and hint in document.text and line.search(document.text) is not None


def trimmed(text: str) -> str:
    """Without blank lines around it. The first line keeps its indentation, since it may be code."""
    return _BLANK_START.sub("", text.rstrip())


def noise(text: str, time: str | None = None) -> Turn:
    return Turn(LOG, trimmed(text), "log", time=time)


def merge_noise(turns: Iterable[Turn]) -> list[Turn]:
    """Neighbouring noise as one turn, so that the dialogue stands out."""
    merged: list[Turn] = []
    for is_noise, group in groupby(turns, key=lambda turn: turn.kind == "log" and turn.speaker == LOG):
        if not is_noise:
            merged += group
        elif filled := [turn for turn in group if turn.text]:
            time = next((turn.time for turn in filled if turn.time), None)
            merged.append(noise("\n".join(turn.text for turn in filled), time))
    return merged


def joined(value: Any) -> str:
    """Text that the study's files keep either whole or as a list of lines."""
    if isinstance(value, list):
        try:
            return "\n".join(value)
        except TypeError:
            return "\n".join(str(line) for line in value if line is not None)
    return "" if value is None or value != value else str(value)
