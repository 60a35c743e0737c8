"""Following spans and causes from one cut of a run to another.

Agents repeat themselves, so a quote alone does not say which passage was meant. With both cuts at hand, the third of
five equal passages can be told from the others. Whatever stays in doubt is not placed.
"""

import json
import re
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from itertools import accumulate
from operator import attrgetter
from typing import TypeVar

import orjson
from rapidfuzz import fuzz, utils

from masft_core.errors import MasftError
from masft_core.model import Attribution, Label, Review, Span, Turn
from masft_core.store.labels.reviews import label_record, restored_label

T = TypeVar("T")
Stretch = tuple[int, int]

_TELLING_CHARACTERS = 20
"""A shorter text may well occur by chance."""
_MOST_LINES = 50
_ALIKE = 70
_MARKS: tuple[Callable[[Turn], object], ...] = (attrgetter("time", "speaker"), attrgetter("speaker"), lambda _: None)
"""What tells turns with the same text apart, the surest first."""
_ESCAPES = re.compile(r'(?:\\(?:u[0-9a-fA-F]{4}|["\\/nrt]))+')


class UnplacedError(MasftError):
    """The new cut has no certain place for something."""


def _squeezed(text: str) -> str:
    """Readers differ in the space that they leave within and between turns."""
    return "".join(text.split())


class _Cut:
    """Positions count the characters of all turns that are not white space."""

    def __init__(self, turns: Sequence[Turn]) -> None:
        self.turns = turns
        self.texts = [_squeezed(turn.text) for turn in turns]
        self.whole = "".join(self.texts)
        self.starts = [0, *accumulate(map(len, self.texts))]
        self.with_text: dict[str, list[int]] = defaultdict(list)
        for number, text in enumerate(self.texts):
            self.with_text[text].append(number)

    def position(self, turn: int, offset: int) -> int:
        return self.starts[turn] + len(_squeezed(self.turns[turn].text[:offset]))

    def point(self, position: int) -> tuple[int, int]:
        """The turn and the offset of a character."""
        turn = bisect_right(self.starts, position) - 1
        text = self.turns[turn].text
        return turn, len(text) - len(_without_first(text, position - self.starts[turn]))

    def span(self, start: int, end: int) -> Span:
        last, offset = self.point(end - 1)
        return Span(*self.point(start), last, offset + 1)

    def find(self, needle: str, within: Stretch) -> list[int]:
        found, at = [], within[0] - 1
        while (at := self.whole.find(needle, at + 1, within[1])) >= 0:
            found.append(at)
        return found


def _without_first(text: str, characters: int) -> str:
    for number, word in enumerate(text.split()):
        if characters < len(word):
            return text.split(maxsplit=number)[-1][characters:]
        characters -= len(word)
    return ""


def _counterpart(wanted: T, old: Sequence[T], new: Sequence[T]) -> T | None:
    """The nth of as many."""
    return new[old.index(wanted)] if len(old) == len(new) and wanted in old else None


class Follower:
    def __init__(self, old: Sequence[Turn], new: Sequence[Turn]) -> None:
        self.old, self.new = _Cut(old), _Cut(new)

    @cached_property
    def _landmarks(self) -> list[tuple[int, int]]:
        """The turns whose text each cut has once, by their old and new number."""
        old, new = self.old.with_text, self.new.with_text
        return sorted((at[0], new[text][0]) for text, at in old.items() if len(at) == len(new.get(text, ())) == 1)

    def _surroundings(self, first: int, last: int) -> list[tuple[range, range]]:
        """Old and new turns to search: those between the nearest landmarks, and then all."""
        marks, everywhere = self._landmarks, (range(len(self.old.turns)), range(len(self.new.turns)))
        below, above = bisect_left(marks, (first, 0)), bisect_left(marks, (last + 1, 0))
        before = marks[below - 1] if below else (-1, -1)
        after = marks[above] if above < len(marks) else (len(self.old.turns), len(self.new.turns))
        return [(range(before[0] + 1, after[0]), range(before[1] + 1, after[1])), everywhere]

    def _equal_turn(self, turn: int) -> int | None:
        text = self.old.texts[turn]
        old, new = self.old.with_text[text], self.new.with_text.get(text, [])
        for old_range, new_range in self._surroundings(turn, turn):
            was, are = [at for at in old if at in old_range], [at for at in new if at in new_range]
            for mark in _MARKS:
                own = mark(self.old.turns[turn])
                found = _counterpart(
                    turn,
                    [at for at in was if mark(self.old.turns[at]) == own],
                    [at for at in are if mark(self.new.turns[at]) == own],
                )
                if found is not None:
                    return found
            # A message that the earlier reader showed several times.
            if len(are) == 1 and len(text) >= _TELLING_CHARACTERS:
                return are[0]
        return None

    def _passage(self, start: int, end: int) -> int | None:
        """Where the characters between two old positions start in the new cut."""
        needle = self.old.whole[start:end]
        first, last = (bisect_right(self.old.starts, at) - 1 for at in (start, end - 1))
        near, everywhere = self._surroundings(first, last)
        for old, new in (near, everywhere) if len(needle) >= _TELLING_CHARACTERS else (near,):
            was = self.old.find(needle, (self.old.starts[old.start], self.old.starts[old.stop]))
            are = self.new.find(needle, (self.new.starts[new.start], self.new.starts[new.stop]))
            if (found := _counterpart(start, was, are)) is not None:
                return found
        return None

    def _start(self, span: Span, start: int, end: int) -> int | None:
        """Where a span starts in the new cut: by its turn, else by its turns' text, its lines or its own words."""
        old, first, last = self.old, span.start_turn, span.end_turn
        if (turn := self._equal_turn(first)) is not None:
            at = self.new.starts[turn] + start - old.starts[first]
            if self.new.whole.startswith(old.whole[start:end], at):
                return at
        line_start = old.turns[first].text.rfind("\n", 0, span.start_offset) + 1
        line_end = (old.turns[last].text + "\n").find("\n", span.end_offset)
        lines = old.position(first, line_start), old.position(last, line_end)
        for low, high in ((old.starts[first], old.starts[last + 1]), lines, (start, end)):
            if (found := self._passage(low, high)) is not None:
                return found + start - low
        return None

    def span(self, span: Span) -> Span:
        if not span.fits({number: turn.text for number, turn in enumerate(self.old.turns)}):
            raise UnplacedError("a span lies outside the trace")
        start, end = (self.old.position(span.start_turn, span.start_offset), self.old.position(*_end_of(span)))
        if start == end:
            first, last = self.turn(span.start_turn), self.turn(span.end_turn)
            moved = replace(span, start_turn=first, end_turn=last)
        elif (at := self._start(span, start, end)) is not None:
            moved = self.new.span(at, at + end - start)
        else:
            return self._unescaped(span)
        # With the white space at its edges, where that is still there.
        quote = self._quote(span, self.old)
        lead, trail = len(quote) - len(quote.lstrip()), len(quote) - len(quote.rstrip())
        wider = replace(moved, start_offset=max(0, moved.start_offset - lead), end_offset=moved.end_offset + trail)
        ends = {at: self.new.turns[at].text for at in (moved.start_turn, moved.end_turn)}
        if wider.fits(ends) and self._quote(wider, self.new) == quote:
            return wider
        if moved.fits(ends) and _squeezed(self._quote(moved, self.new)) == _squeezed(quote):
            return moved
        raise UnplacedError(f"a span in turn {span.start_turn} has no certain place")

    def _unescaped(self, span: Span) -> Span:
        """A passage of JSON that today's readers show with its escapes resolved."""
        quote, turn = self._quote(span, self.old), span.start_turn
        needle = _squeezed(_resolved(quote))
        with suppress(UnplacedError):
            if needle and self.old.turns[turn].text.count(quote) == 1:
                there = self.turn(turn)
                if len(found := self.new.find(needle, (self.new.starts[there], self.new.starts[there + 1]))) == 1:
                    return self.new.span(found[0], found[0] + len(needle))
        raise UnplacedError(f"the passage “{_shortened(quote)}” has no certain place")

    @staticmethod
    def _quote(span: Span, cut: _Cut) -> str:
        return span.quote({at: cut.turns[at].text for at in range(span.start_turn, span.end_turn + 1)})

    def turn(self, turn: int) -> int:
        """The turn in which an old turn's text begins."""
        if not 0 <= turn < len(self.old.turns):
            raise UnplacedError(f"the trace has no turn {turn}")
        if (found := self._equal_turn(turn)) is not None:
            return found
        for start, end in self._telling_stretches(turn):
            if (at := self._passage(start, end)) is not None:
                return bisect_right(self.new.starts, at) - 1
        # An earlier reader showed a record with its keys, and today's shows the text in it.
        for found in self._surroundings(turn, turn)[0][1]:
            text = self.new.texts[found]
            is_inside = len(text) >= _TELLING_CHARACTERS // 2 and text in self.old.texts[turn]
            if is_inside and self.old.whole.count(text) == len(self.new.with_text[text]) == 1:
                return found
        # Its wording changed, as when a call is written another way, but it has the same place among its neighbours.
        old, new = self._surroundings(turn, turn)[0]
        if (same_slot := _counterpart(turn, old, new)) is not None:
            likeness = {at: _likeness(self.old.turns[turn], self.new.turns[at]) for at in new}
            if likeness[same_slot] >= max(_ALIKE, *likeness.values()):
                return same_slot
        raise UnplacedError(f"turn {turn} (“{_shortened(self.old.turns[turn].text)}”) has no certain place")

    def _telling_stretches(self, turn: int) -> Iterator[Stretch]:
        """All of a turn, and then its lines: one reader keeps the headers that another drops."""
        at = self.old.starts[turn]
        if self.old.texts[turn]:
            yield at, self.old.starts[turn + 1]
        for line in map(_squeezed, self.old.turns[turn].text.split("\n")[:_MOST_LINES]):
            if len(line) >= _TELLING_CHARACTERS:
                yield at, at + len(line)
            at += len(line)

    def label(self, label: Label) -> Label:
        related = tuple(dict.fromkeys(map(self.turn, label.related_turns)))
        if not label.span:
            return replace(label, related_turns=related)
        span = self.span(label.span)
        return replace(label, span=span, quote=self._quote(span, self.new), related_turns=related)

    def cause(self, cause: Attribution) -> Attribution:
        return cause if cause.turn is None else replace(cause, turn=self.turn(cause.turn))

    def snapshot(self, text: str) -> str:
        """A review's `before_reveal`."""
        state = orjson.loads(text)
        state["labels"] = [label_record(self.label(restored_label(record))) for record in state["labels"]]
        for cause in state["attributions"]:
            cause["turn"] = None if cause["turn"] is None else self.turn(cause["turn"])
        return orjson.dumps(state).decode()

    def review(self, review: Review, trace_id: str) -> Review:
        """Its times stay: nobody's judgement has changed, and a later edit on another laptop must still win."""
        return replace(
            review,
            trace_id=trace_id,
            details=dict(review.details),
            labels=list(map(self.label, review.labels)),
            attributions=list(map(self.cause, review.attributions)),
            before_reveal=review.before_reveal and self.snapshot(review.before_reveal),
        )


def _resolved(text: str) -> str:
    return _ESCAPES.sub(lambda found: json.loads(f'"{found[0]}"'), text)


def _likeness(one: Turn, other: Turn) -> float:
    return fuzz.token_set_ratio(
        _resolved(one.text[:2000]), _resolved(other.text[:2000]), processor=utils.default_process
    )


def _end_of(span: Span) -> tuple[int, int]:
    return span.end_turn, span.end_offset


def _shortened(text: str) -> str:
    line = " ".join(text[:200].split())
    return line if len(line) <= 50 else line[:49] + "…"
