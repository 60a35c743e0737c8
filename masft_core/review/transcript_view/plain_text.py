"""A transcript as plain text, with each fold as one line."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import groupby
from typing import NamedTuple

from masft_core.model import Turn
from masft_core.review.transcript_view.folds import Folds, Seen
from masft_core.text.plurals import count

MOST_SOURCES = 5
_NOUNS = {"system": "system prompt", "log": "log"}


class TextBlock(NamedTuple):
    """One turn, or several that are folded into one line."""

    first_turn: int
    text: str


def text_blocks(
    turns: Sequence[Turn], folds: Sequence[Folds], wanted: range, marks: Mapping[int, str]
) -> list[TextBlock]:
    """`marks` has what to add to a turn's heading."""
    blocks = []
    for folded, group in groupby(wanted, lambda number: bool(folds[number].whole)):
        numbers = list(group)
        if folded:
            blocks.append(TextBlock(numbers[0], f"{_folded_turns(numbers, turns, folds)}\n"))
            continue
        for number in numbers:
            heading = f"[{number}] {heading_of(turns[number])}{marks.get(number, '')}"
            rows = [heading, *_body(turns[number].text, folds[number].seen)]
            blocks.append(TextBlock(number, "".join(row if row.endswith("\n") else f"{row}\n" for row in rows if row)))
    return blocks


def heading_of(turn: Turn) -> str:
    recipient = f" → {turn.recipient}" if turn.recipient else ""
    kind = "" if turn.kind in ("message", turn.speaker) else f" ({turn.kind.replace('_', ' ')})"
    return " ".join(f"{turn.speaker}{recipient}{kind}".split())


def _body(text: str, seen: Sequence[Seen]) -> Iterator[str]:
    at = 0
    for run in seen:
        yield text[at : run.start]
        yield f"⋯ {count(run.lines, 'line')} as in {_sources([run])}"
        at = run.end
    yield text[at:]


def _folded_turns(numbers: list[int], turns: Sequence[Turn], folds: Sequence[Folds]) -> str:
    quiet = Counter(turns[number].kind for number in numbers if folds[number].whole == "quiet")
    parts = [count(times, _NOUNS[kind]) for kind, times in quiet.items()]
    if abandoned := sum(folds[number].whole == "abandoned" for number in numbers):
        parts.insert(0, f"{count(abandoned, 'turn')} abandoned by a rewind")
    if repeats := [number for number in numbers if folds[number].whole == "repeat"]:
        who = ", ".join(dict.fromkeys(" ".join(turns[number].speaker.split()) for number in repeats))
        parts.append(f"{who} as in {_sources(folds[number].seen[0] for number in repeats)}")
    turn_range = numbers[0] if len(numbers) == 1 else f"{numbers[0]}–{numbers[-1]}"
    return f"[{turn_range}] ⋯ {'; '.join(parts)}"


def _sources(runs: Iterable[Seen]) -> str:
    turns = [str(turn) for turn in dict.fromkeys(turn for run in runs for turn, _ in run.sources)]
    listed = ", ".join(turns[:MOST_SOURCES]) + (", …" if len(turns) > MOST_SOURCES else "")
    return f"turn {listed}" if len(turns) == 1 else f"turns {listed}"
