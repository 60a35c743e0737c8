"""What a reader can pass over: prompts, log noise, abandoned branches, and lines that they have seen already."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from typing import Literal

from masft_core.model import RunPart, Turn
from masft_core.text.repeats import Repeat, find_repeats

QUIET_KINDS = ("system", "log")
LONG_LINE = 16
"""A shorter line with words in it counts as seen only among the same two neighbouring lines as before."""
FEWEST_LINES, FEWEST_CHARACTERS = 3, 160
"""A repeat that reaches neither is as quick to read as a fold."""
FEW_CHANGES = 10
MOST_SOURCES = 3

_LINE = re.compile(r"^[^\S\n]*\S.*\n?", re.MULTILINE)

_WORD = re.compile(r"\w")

TurnAndLine = tuple[int, int]
"""A turn, and an offset in it."""


@dataclass(slots=True)
class Seen:
    """Whole lines that were there to be read earlier."""

    start: int
    end: int
    lines: int
    sources: list[TurnAndLine]
    """Where they first appeared: the turns that have most of them."""


@dataclass(slots=True)
class Folds:
    """Those of one turn."""

    whole: Literal["", "quiet", "repeat", "abandoned"] = ""
    """Why all of it is folded, if it is."""
    seen: list[Seen] = field(default_factory=list)
    repeat: Repeat | None = None
    """The one earlier turn that it repeats, exactly or nearly."""


def find_folds(turns: Sequence[Turn], anyone_speaks: bool, parts: Sequence[RunPart] = ()) -> list[Folds]:
    """A turn's folds depend on earlier turns only. Unless `anyone_speaks`, the log is all there is, and stays open."""
    found = []
    first_turns: dict[str, int] = {}
    first_seen: dict[object, TurnAndLine] = {}
    branches = (range(part.first_turn, part.last_turn + 1) for part in parts if part.kind == "abandoned")
    abandoned = {number for branch in branches for number in branch}
    quiet = [number in abandoned or (turn.kind in QUIET_KINDS and anyone_speaks) for number, turn in enumerate(turns)]
    texts = ["" if is_quiet else turn.text for turn, is_quiet in zip(turns, quiet, strict=True)]
    repeats = {repeat.turn: repeat for repeat in find_repeats(texts)}
    for number, text in enumerate(texts):
        if quiet[number]:
            # Nobody reads these, so their lines are still new when an agent says them.
            found.append(Folds("abandoned" if number in abandoned else "quiet"))
            continue
        lines = list(_LINE.finditer(text))
        if (first := first_turns.setdefault(text, number)) != number:
            seen = [Seen(0, len(text), len(lines), [(first, 0)])] if lines else []
        else:
            sources = _sources(number, lines, first_seen)
            if number in repeats:
                for at in _changed(lines, texts[repeats[number].of]):
                    sources[at] = None
            seen = list(_runs(lines, sources))
        seen = [run for run in seen if run.lines >= FEWEST_LINES or run.end - run.start >= FEWEST_CHARACTERS]
        found.append(Folds("repeat" if seen and seen[0].lines == len(lines) else "", seen, repeats.get(number)))
    return found


def _sources(turn: int, lines: list[re.Match[str]], first_seen: dict[object, TurnAndLine]) -> list[TurnAndLine | None]:
    """Where each line was seen, if it was. `"answer": true` under another question is news."""
    texts = [line[0].rstrip() for line in lines]
    sources: list[TurnAndLine | None] = [None] * len(lines)
    for at, text in enumerate(texts):
        here = (turn, lines[at].start())
        alone = first_seen.setdefault(text, here)
        if alone is not here and (len(text.lstrip()) >= LONG_LINE or not _WORD.search(text)):
            sources[at] = sources[at] or alone
        three = tuple(texts[at : at + 3])
        if len(three) == 3 and (together := first_seen.setdefault(three, here)) is not here:
            sources[at : at + 3] = [source or together for source in sources[at : at + 3]]
    return sources


def _changed(lines: list[re.Match[str]], earlier: str) -> list[int]:
    """The few lines in which a near repeat differs are the point of it, even if some third turn had them."""
    kept = {line.rstrip() for line in earlier.split("\n")}
    changed = [at for at, line in enumerate(lines) if line[0].rstrip() not in kept]
    return changed if len(changed) <= FEW_CHANGES else []


def _runs(lines: list[re.Match[str]], sources: list[TurnAndLine | None]) -> Iterator[Seen]:
    for is_seen, group in groupby(zip(lines, sources, strict=True), lambda pair: pair[1] is not None):
        if is_seen:
            run = list(group)
            origins = [origin for _, origin in run if origin]
            firsts = dict(reversed(origins))
            commonest = Counter(turn for turn, _ in origins).most_common(MOST_SOURCES)
            yield Seen(run[0][0].start(), run[-1][0].end(), len(run), [(turn, firsts[turn]) for turn, _ in commonest])
