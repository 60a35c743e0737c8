"""The text that the review page shows: a trace's turns, a window at a time, and what is derived from them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import islice
from typing import NotRequired, TypedDict

from masft_core.errors import NotFoundError
from masft_core.model import Kind, Structure, Trace, Turn
from masft_core.review.transcript_view.errors import failed_turns
from masft_core.review.transcript_view.folds import QUIET_KINDS, Folds, Seen, find_folds
from masft_core.review.transcript_view.outline import Node, outline_of
from masft_core.review.transcript_view.styles import Style, style_of
from masft_core.runtime.operations import Context, operation
from masft_core.store.content import structures, summaries, turns
from masft_core.store.labels import traces
from masft_core.text.matching import Matcher, SearchKind
from masft_core.text.repeats import Piece, differences

TURNS_ABOVE = 4
FIRST_TURNS, FIRST_CHARACTERS = 40, 200_000
FIRST_STYLED_CHARACTERS = 8000
LATER_TURNS, LATER_CHARACTERS = 5000, 3_000_000
NEAR_THE_START = 120
"""Up to this turn, a first screen reads only the turns above it, and so costs the same in any trace."""
MOST_HITS = 20_000


class ShownTurn(TypedDict):
    """A field that would be empty is left out."""

    speaker: str
    recipient: str | None
    kind: Kind
    time: str | None
    text: str | int
    """A text that occurs twice in a window is sent once, and after that as the number of the turn that has it."""
    folded: NotRequired[str]
    seen: NotRequired[list[Seen]]
    repeat: NotRequired[tuple[int, float]]
    failed: NotRequired[bool]
    result: NotRequired[int]
    """Of a call, the turn that answers it."""
    answers: NotRequired[tuple[int, str]]
    """Of a result, the turn and the tool of its call."""


class Window(TypedDict):
    start: int
    turns: list[ShownTurn]
    styles: dict[int, Style]


@dataclass(frozen=True)
class _Aids:
    structure: Structure
    folds: list[Folds]
    failed: frozenset[int]


def _turns(ctx: Context, key: int, upto: int | None = None) -> list[Turn]:
    return turns.read(ctx.store, [key], upto)[key]


def _aids(ctx: Context, key: int, upto: int | None = None) -> _Aids:
    def work_out() -> _Aids:
        found, structure = _turns(ctx, key, upto), structures.read(ctx.store.content, [key])[key]
        spoken = any(turn.kind not in QUIET_KINDS for turn in found) or bool(summaries.agents(ctx.store, key))
        return _Aids(structure, find_folds(found, spoken, structure.parts), frozenset(failed_turns(found, structure)))

    return work_out() if upto else ctx.store.content.cached(f"reading aids of {key}", ["turns"], work_out)


def first_window(ctx: Context, key: int, turn: int) -> Window:
    """Enough turns around this one to fill a screen, with the styles of those that come first in sight."""
    start = max(0, turn - TURNS_ABOVE)
    aids = _aids(ctx, key, start + FIRST_TURNS if turn < NEAR_THE_START else None)
    window = _window(ctx, key, aids, start, FIRST_TURNS, FIRST_CHARACTERS, at_least=turn + 1)
    room = FIRST_STYLED_CHARACTERS
    for number, shown in list(enumerate(window["turns"], start))[turn - start :]:
        if room > 0 and isinstance(text := shown["text"], str) and (number == turn or "folded" not in shown):
            room -= len(text)
            window["styles"][number] = _style(aids.structure, number, shown["kind"], text)
    return window


@operation()
def later_window(ctx: Context, trace_id: str, start: int) -> Window:
    key = traces.key_of(ctx.store, trace_id)
    return _window(ctx, key, _aids(ctx, key), start, LATER_TURNS, LATER_CHARACTERS, at_least=start)


def _window(
    ctx: Context, key: int, aids: _Aids, start: int, most_turns: int, most_characters: int, at_least: int
) -> Window:
    carriers: dict[int, int] = {}
    rows = []
    for row in summaries.outline(ctx.store, key, start, start + most_turns - 1):
        if most_characters <= 0 and row["turn"] > at_least:
            break
        if carriers.setdefault(row["original"], row["turn"]) == row["turn"]:
            most_characters -= row["n_chars"]
        rows.append(row)
    texts = turns.read_texts(ctx.store, key, start, start + len(rows) - 1)
    sent: dict[int, ShownTurn] = {}
    for row in rows:
        number, carrier = row["turn"], carriers[row["original"]]
        text = texts[number] if carrier == number else carrier
        sent[number] = ShownTurn(
            speaker=row["speaker"], recipient=row["recipient"], kind=row["kind"], time=row["time"], text=text
        )
    _add_aids(sent, aids)
    return Window(start=start, turns=list(sent.values()), styles={})


def _add_aids(sent: Mapping[int, ShownTurn], aids: _Aids) -> None:
    for number, shown in sent.items():
        folds = aids.folds[number]
        if folds.whole:
            shown["folded"] = folds.whole
        if folds.seen:
            shown["seen"] = folds.seen
        if folds.repeat:
            shown["repeat"] = (folds.repeat.of, folds.repeat.similarity)
        if number in aids.failed:
            shown["failed"] = True
    for call in aids.structure.calls:
        if call.result_turn is not None and call.turn in sent:
            sent[call.turn]["result"] = call.result_turn
        if call.result_turn is not None and call.result_turn in sent:
            sent[call.result_turn]["answers"] = (call.turn, call.tool)


def whole_run(trace: Trace) -> tuple[Window, list[Node]]:
    """Every turn with its style, and the outline, for a page that has no server to ask."""
    found, structure = trace.turns, trace.structure
    is_spoken = any(turn.kind not in QUIET_KINDS for turn in found)
    aids = _Aids(structure, find_folds(found, is_spoken, structure.parts), frozenset(failed_turns(found, structure)))
    carriers: dict[str, int] = {}
    sent: dict[int, ShownTurn] = {}
    for number, turn in enumerate(found):
        carrier = carriers.setdefault(turn.text, number)
        text = turn.text if carrier == number else carrier
        sent[number] = ShownTurn(
            speaker=turn.speaker, recipient=turn.recipient, kind=turn.kind, time=turn.time, text=text
        )
    _add_aids(sent, aids)
    styles = {number: _style(structure, number, turn.kind, turn.text) for number, turn in enumerate(found)}
    return Window(start=0, turns=list(sent.values()), styles=styles), outline_of(found, structure, aids.folds)


@operation()
def styles_of(ctx: Context, trace_id: str, numbers: Sequence[int]) -> dict[int, Style]:
    """For turns that are near each other, as those in sight are."""
    key = traces.key_of(ctx.store, trace_id)
    first, last = min(numbers, default=0), max(numbers, default=0)
    kinds = {row["turn"]: row["kind"] for row in summaries.outline(ctx.store, key, first, last)}
    texts, structure = turns.read_texts(ctx.store, key, first, last), _aids(ctx, key).structure
    return {number: _style(structure, number, kinds[number], texts[number]) for number in numbers if number in texts}


def _style(structure: Structure, number: int, kind: Kind, text: str) -> Style:
    return style_of(text, kind, next((call.arguments for call in structure.calls if call.turn == number), ""))


@operation()
def outline(ctx: Context, trace_id: str) -> list[Node]:
    key = traces.key_of(ctx.store, trace_id)
    aids = _aids(ctx, key)
    return outline_of(_turns(ctx, key), aids.structure, aids.folds)


@operation()
def diff_turns(ctx: Context, trace_id: str, earlier: int, later: int) -> list[Piece]:
    key = traces.key_of(ctx.store, trace_id)
    texts = turns.read_texts(ctx.store, key, earlier, earlier) | turns.read_texts(ctx.store, key, later, later)
    if missing := {earlier, later} - texts.keys():
        raise NotFoundError(f"The trace has no turn {min(missing)}.")
    return differences(texts[earlier], texts[later])


@operation()
def find_in_trace(ctx: Context, trace_id: str, query: str, kind: SearchKind) -> list[tuple[int, int, int]]:
    """(turn, start, end) of each hit. The page finds literal text by itself."""
    find = cache(Matcher(query, kind).find)
    texts = [turn.text for turn in _turns(ctx, traces.key_of(ctx.store, trace_id))]
    hits = ((turn, start, end) for turn, text in enumerate(texts) for start, end, _ in find(text))
    return list(islice(hits, MOST_HITS))
