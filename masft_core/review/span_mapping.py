"""Finding a span or a turn again by its text: in a trace's new turns, in an imported file, or in a model's answer.

`TextFinder` does all the searching. Agents repeat themselves, so a quote alone may not say which passage was meant.
With the old turns at hand, `Follower` tells the third of five equal passages from the others. Without them,
`QuoteFollower` takes only a quote that occurs once. Whatever stays in doubt gets no span.
"""

import json
import re
from abc import ABC, abstractmethod
from array import array
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from itertools import accumulate
from operator import attrgetter
from typing import Literal, TypeVar

import orjson
from rapidfuzz import fuzz, utils

from masft_core.errors import MasftError
from masft_core.model import Attribution, Label, Review, Span, Turn
from masft_core.review import field_times
from masft_core.store.labels.reviews import attribution_record, label_record, restored, restored_label
from masft_core.text import lettercase
from masft_core.text.accents import ComposedText, composed

T = TypeVar("T")

TELLING_CHARACTERS = 20
"""A shorter text may well occur by chance."""
_OPENING_CHARACTERS, _MOST_LINES = 500, 50
_ALIKE_TURNS, _ALIKE_QUOTES = 70, 88
_MARKS: tuple[Callable[[Turn], object], ...] = (attrgetter("time", "speaker"), attrgetter("speaker"), lambda _: None)
"""What tells turns with the same text apart, the surest first."""
_ESCAPES = re.compile(r'(?:\\(?:u[0-9a-fA-F]{4}|["\\/nrt]))+')
_SHORTEST_CLAIM = 12
"""A model's shorter quote counts only in the turn that the model named."""
_LONGEST_QUERY, _CHUNK, _SHORTLIST = 200, 4000, 12
"""Alignment holds the interpreter lock, for a time that grows quickly with the query."""


class UnplacedError(MasftError):
    """The new turns have no certain place for something."""


def opening(text: str) -> str:
    """The start of a turn, which anchors a cause as a quote anchors a span."""
    return text.strip()[:_OPENING_CHARACTERS].rstrip()


class TextFinder:
    """Searches a transcript regardless of white space and the form of accents, which readers and spreadsheets change.

    With `words_only`, case and punctuation do not matter either. A position counts the characters that are compared.
    """

    def __init__(self, texts: Sequence[str], words_only: bool = False) -> None:
        self.texts, self._words_only = dict(enumerate(texts)), words_only
        self._offsets: dict[int, tuple[ComposedText, array[int]]] = {}

    def compared(self, text: str) -> str:
        if self._words_only:
            return lettercase.fold(re.sub(r"\W+", "", composed(text)))
        return "".join(composed(text).split())

    @cached_property
    def turns(self) -> list[str]:
        return list(map(self.compared, self.texts.values()))

    @cached_property
    def whole(self) -> str:
        return "".join(self.turns)

    @cached_property
    def starts(self) -> list[int]:
        return [0, *accumulate(map(len, self.turns))]

    def position(self, turn: int, offset: int) -> int:
        return self.starts[turn] + len(self.compared(self.texts[turn][:offset]))

    def bounds(self, span: Span) -> tuple[int, int]:
        return self.position(span.start_turn, span.start_offset), self.position(span.end_turn, span.end_offset)

    def turn_at(self, position: int) -> int:
        return bisect_right(self.starts, position) - 1

    def find(self, needle: str, turns: range) -> list[int]:
        """The positions at which a `compared` text starts within these turns."""
        found, at = [], self.starts[turns.start] - 1
        while needle and (at := self.whole.find(needle, at + 1, self.starts[turns.stop])) >= 0:
            found.append(at)
        return found

    def span(self, start: int, end: int, quote: str = "") -> Span:
        """The span between two positions, with the white space at the edges of `quote` if that is there too."""
        (first, low, _), (last, _, high) = self._character(start), self._character(end - 1)
        lead, trail = quote.removesuffix(quote.lstrip()), quote.removeprefix(quote.rstrip())
        if self.texts[first].endswith(lead, 0, low) and self.texts[last].startswith(trail, high):
            return Span(first, low - len(lead), last, high + len(trail))
        return Span(first, low, last, high)

    def _character(self, position: int) -> tuple[int, int, int]:
        """The turn of the character at a position, and its start and end in the stored text."""
        turn = self.turn_at(position)
        if turn not in self._offsets:
            form = ComposedText(self.texts[turn])
            characters = re.finditer(r"\w" if self._words_only else r"\S", form.text)
            self._offsets[turn] = form, array("L", map(re.Match.start, characters))
        form, offsets = self._offsets[turn]
        offset = offsets[position - self.starts[turn]]
        return turn, *form.stored_span(offset, offset + 1)

    def is_verbatim(self, span: Span, quote: str) -> bool:
        return composed(span.quote(self.texts)) == composed(quote)

    def holds(self, span: Span, quote: str) -> bool:
        if not span.fits(self.texts):
            return False
        text = span.quote(self.texts)
        return text == quote or self.compared(text) == self.compared(quote)

    def matches(self, quote: str, turns: range | None = None) -> list[Span]:
        needle = self.compared(quote)
        return [self.span(at, at + len(needle), quote) for at in self.find(needle, turns or range(len(self.texts)))]

    def occurrences(self, quote: str, within: Span | None = None) -> list[Span]:
        """The verbatim matches of a quote or, if it has none, the others."""
        spans = self.matches(quote, range(within.start_turn, within.end_turn + 1) if within else None)
        if within:
            low, high = self.bounds(within)
            spans = [span for span in spans if low <= (found := self.bounds(span))[0] and found[1] <= high]
        return [span for span in spans if self.is_verbatim(span, quote)] or spans

    def find_span(self, quote: str, was_at: Span | None = None) -> list[Span]:
        """The old span if that still holds the quote, else wherever the quote occurs."""
        return [was_at] if was_at and self.holds(was_at, quote) else self.occurrences(quote)

    def find_turn(self, text: str, was_at: int | None = None) -> list[int]:
        """The turns that hold what a turn said. `text` is all of that turn, or its `opening`."""
        if was_at in self.texts and self.compared(opening(self.texts[was_at])) == self.compared(opening(text)):
            return [was_at]
        if found := self.occurrences(text.strip()):
            return [span.start_turn for span in found]
        lines = [spans for _, line in self.telling_lines(text) if (spans := self.occurrences(line))]
        return [span.start_turn for span in min(lines, key=len, default=[])]

    def telling_lines(self, text: str) -> Iterator[tuple[int, str]]:
        """A turn's longer lines, each with its position in the turn. One reader keeps headers that another drops."""
        at = 0
        for line in map(self.compared, text.split("\n")[:_MOST_LINES]):
            if len(line) >= TELLING_CHARACTERS:
                yield at, line
            at += len(line)


def locate(
    quote: str, turns: Sequence[Turn], near: int | None = None
) -> tuple[Span | None, Literal["exact", "fuzzy", "unsupported"]]:
    """The span of a model's quote. Of several, dialogue beats a log's echo, and then the nearest to `near` wins."""
    quote, texts = composed(quote.strip()), [turn.text for turn in turns]
    order = sorted(range(len(turns)), key=lambda n: (n != near, turns[n].kind == "log", abs(n - (near or 0))))
    if len(quote) < _SHORTEST_CLAIM:
        order = [n for n in order if n == near or composed(texts[n].strip()) == quote]
    finder = TextFinder(texts)
    for turn in order:
        for span in finder.matches(quote, range(turn, turn + 1)):
            if finder.is_verbatim(span, quote):
                return span, "exact"
    found = _same_words(quote, TextFinder(texts, words_only=True), order) or _aligned(quote, texts, order)
    return (found, "fuzzy") if found else (None, "unsupported")


def _same_words(quote: str, words: TextFinder, order: list[int]) -> Span | None:
    """The quote's words with other case or punctuation, or with an ellipsis for a part left out."""
    parts = list(filter(None, map(words.compared, re.split(r"\.\.\.|…", quote[:2000]))))
    if min(map(len, parts), default=0) < _SHORTEST_CLAIM // 2:
        return None
    for turn in order:
        bounds = [0]
        for part in parts:
            if not (found := [at for at in words.find(part, range(turn, turn + 1)) if at >= bounds[-1]]):
                break
            bounds += found[0], found[0] + len(part)
        else:
            return words.span(bounds[1], bounds[-1])
    return None


def _aligned(quote: str, texts: Sequence[str], order: list[int]) -> Span | None:
    """The passage that differs from the quote in a few letters only."""
    if len(quote) < TELLING_CHARACTERS:
        return None
    query, forms = quote[:_LONGEST_QUERY], list(map(ComposedText, texts))
    words = set(re.findall(r"\w+", query.lower()))
    chunks = [
        (turn, start, forms[turn].text[start : start + _CHUNK + _LONGEST_QUERY])
        for turn in order
        for start in range(0, len(forms[turn].text), _CHUNK)
    ]
    chunks.sort(key=lambda chunk: -sum(map(chunk[2].lower().__contains__, words)))
    best, best_score = None, 0.0
    for turn, offset, chunk in chunks[:_SHORTLIST]:
        if found := fuzz.partial_ratio_alignment(query, chunk, score_cutoff=_ALIKE_QUOTES):
            start = offset + found.dest_start
            passage = forms[turn].text[start : offset + found.dest_end + len(quote) - len(query)]
            # Scored against the whole quote: a short turn inside it aligns too, as does a true start with a false end.
            if (score := fuzz.ratio(quote, passage, score_cutoff=_ALIKE_QUOTES)) > best_score:
                start, end = forms[turn].stored_span(start, start + len(passage))
                best, best_score = Span(turn, start, turn, end), score
    return best


class ReviewMover(ABC):
    """Takes all that a review says about turns to a trace's new turns."""

    @abstractmethod
    def label(self, label: Label) -> Label: ...

    @abstractmethod
    def cause(self, cause: Attribution) -> Attribution: ...

    def cause_set_aside(self, cause: Attribution) -> Attribution:
        """A cause that gave way in a merge is out of sight, so it must not hold anything up."""
        try:
            return self.cause(cause)
        except UnplacedError:
            return without_turn(cause)

    def snapshot(self, text: str) -> str:
        """Moves a review's `before_reveal`."""
        state = orjson.loads(text)
        state["labels"] = [label_record(self.label(restored_label(record))) for record in state["labels"]]
        causes = (self.cause(restored(Attribution, record)) for record in state["attributions"])
        return orjson.dumps(state | {"attributions": list(map(attribution_record, causes))}).decode()

    def review(self, review: Review, trace_id: str) -> Review:
        """The review's times stay: no judgement has changed, and a later edit on another laptop must still win."""
        return replace(
            review,
            trace_id=trace_id,
            details=dict(review.details),
            labels=list(map(self.label, review.labels)),
            attributions=list(map(self.cause, review.attributions)),
            before_reveal=review.before_reveal and self.snapshot(review.before_reveal),
            changed_at=field_times.with_causes(review.changed_at, self.cause_set_aside),
        )


class QuoteFollower(ReviewMover):
    """For old turns that are gone. What cannot be found keeps its verdict, and says in words where it was."""

    def __init__(self, new: TextFinder) -> None:
        self.new = new

    def label(self, label: Label) -> Label:
        label = replace(label, related_turns=())
        if not label.span:
            return label
        if len(found := self.new.occurrences(label.quote or "")) == 1:
            return replace(label, span=found[0], quote=found[0].quote(self.new.texts))
        return replace(
            label, span=None, quote=None, note=f"{label.note} (On “{label.quote}” in earlier turns.)".strip()
        )

    def cause(self, cause: Attribution) -> Attribution:
        return without_turn(cause)


def without_turn(cause: Attribution) -> Attribution:
    if cause.turn is None:
        return cause
    return replace(cause, turn=None, reason=f"{cause.reason} (At turn {cause.turn} of the earlier turns.)".strip())


class Follower(ReviewMover):
    """For old turns that are at hand. Raises `UnplacedError` for what cannot be found."""

    def __init__(self, old: Sequence[Turn], new: Sequence[Turn]) -> None:
        self.old_turns, self.new_turns = old, new
        self.old, self.new = (TextFinder([turn.text for turn in turns]) for turns in (old, new))

    @cached_property
    def _with_text(self) -> dict[str, tuple[list[int], list[int]]]:
        """The numbers of the old and of the new turns that have each text."""
        found: dict[str, tuple[list[int], list[int]]] = defaultdict(lambda: ([], []))
        for side, finder in enumerate((self.old, self.new)):
            for number, text in enumerate(finder.turns):
                found[text][side].append(number)
        return found

    @cached_property
    def _landmarks(self) -> list[tuple[int, int]]:
        """The turns whose text each version has once, by their old and new number."""
        return sorted((old[0], new[0]) for old, new in self._with_text.values() if len(old) == len(new) == 1)

    def _surroundings(self, first: int, last: int) -> list[tuple[range, range]]:
        """Old and new turns to search: those between the nearest landmarks, and then all."""
        marks, everywhere = self._landmarks, (range(len(self.old_turns)), range(len(self.new_turns)))
        below, above = bisect_left(marks, (first, 0)), bisect_left(marks, (last + 1, 0))
        before = marks[below - 1] if below else (-1, -1)
        after = marks[above] if above < len(marks) else (len(self.old_turns), len(self.new_turns))
        return [(range(before[0] + 1, after[0]), range(before[1] + 1, after[1])), everywhere]

    def _equal_turn(self, turn: int) -> int | None:
        old, new = self._with_text[self.old.turns[turn]]
        for old_range, new_range in self._surroundings(turn, turn):
            was, are = [at for at in old if at in old_range], [at for at in new if at in new_range]
            for mark in _MARKS:
                own = mark(self.old_turns[turn])
                found = _counterpart(
                    turn,
                    [at for at in was if mark(self.old_turns[at]) == own],
                    [at for at in are if mark(self.new_turns[at]) == own],
                )
                if found is not None:
                    return found
            # A message that the earlier reader showed several times.
            if len(are) == 1 and len(self.old.turns[turn]) >= TELLING_CHARACTERS:
                return are[0]
        return None

    def _passage(self, start: int, end: int) -> int | None:
        """The new position of the characters between two old positions."""
        needle = self.old.whole[start:end]
        near, everywhere = self._surroundings(self.old.turn_at(start), self.old.turn_at(end - 1))
        for old, new in (near, everywhere) if len(needle) >= TELLING_CHARACTERS else (near,):
            if (found := _counterpart(start, self.old.find(needle, old), self.new.find(needle, new))) is not None:
                return found
        return None

    def _start(self, span: Span, start: int, end: int) -> int | None:
        """The new position of a span: by its turn, else by its turns' text, its lines or its own words."""
        old, first, last = self.old, span.start_turn, span.end_turn
        if (turn := self._equal_turn(first)) is not None:
            at = self.new.starts[turn] + start - old.starts[first]
            if self.new.whole.startswith(old.whole[start:end], at):
                return at
        line_start = old.texts[first].rfind("\n", 0, span.start_offset) + 1
        line_end = (old.texts[last] + "\n").find("\n", span.end_offset)
        lines = old.bounds(Span(first, line_start, last, line_end))
        for low, high in ((old.starts[first], old.starts[last + 1]), lines, (start, end)):
            if (found := self._passage(low, high)) is not None:
                return found + start - low
        return None

    def span(self, span: Span) -> Span:
        if not span.fits(self.old.texts):
            raise UnplacedError("a span lies outside the trace")
        (start, end), quote = self.old.bounds(span), span.quote(self.old.texts)
        if start == end:
            moved = replace(span, start_turn=self.turn(span.start_turn), end_turn=self.turn(span.end_turn))
            if self.new.holds(moved, quote):
                return moved
        elif (at := self._start(span, start, end)) is not None:
            return self.new.span(at, at + end - start, quote)
        elif self.old.texts[span.start_turn].count(quote) == 1:
            # A passage of JSON that today's readers show with its escapes resolved.
            with suppress(UnplacedError):
                turn = self.turn(span.start_turn)
                if len(found := self.new.matches(unescaped(quote).strip(), range(turn, turn + 1))) == 1:
                    return found[0]
        raise UnplacedError(f"the passage “{_shortened(quote)}” in turn {span.start_turn} has no certain place")

    def turn(self, turn: int) -> int:
        """The turn in which an old turn's text begins."""
        if turn not in self.old.texts:
            raise UnplacedError(f"the trace has no turn {turn}")
        if (found := self._equal_turn(turn)) is not None:
            return found
        start = self.old.starts[turn]
        for offset, text in [(0, self.old.turns[turn]), *self.old.telling_lines(self.old.texts[turn])]:
            if text and (at := self._passage(start + offset, start + offset + len(text))) is not None:
                return self.new.turn_at(at)
        # An earlier reader showed a record with its keys, and today's shows the text in it.
        old, new = self._surroundings(turn, turn)[0]
        for found in new:
            text = self.new.turns[found]
            is_inside = len(text) >= TELLING_CHARACTERS // 2 and text in self.old.turns[turn]
            if is_inside and self.old.whole.count(text) == len(self._with_text[text][1]) == 1:
                return found
        # Its wording changed, as when a call is written another way, but it stands between the same neighbours.
        if (same_slot := _counterpart(turn, old, new)) is not None:
            likeness = {at: _likeness(self.old.texts[turn], self.new.texts[at]) for at in new}
            if likeness[same_slot] >= max(_ALIKE_TURNS, *likeness.values()):
                return same_slot
        raise UnplacedError(f"turn {turn} (“{_shortened(self.old.texts[turn])}”) has no certain place")

    def label(self, label: Label) -> Label:
        related = tuple(dict.fromkeys(map(self.turn, label.related_turns)))
        if not label.span:
            return replace(label, related_turns=related)
        span = self.span(label.span)
        return replace(label, span=span, quote=span.quote(self.new.texts), related_turns=related)

    def cause(self, cause: Attribution) -> Attribution:
        return cause if cause.turn is None else replace(cause, turn=self.turn(cause.turn))


def _counterpart(wanted: T, old: Sequence[T], new: Sequence[T]) -> T | None:
    """The item of `new` with the index that `wanted` has in `old`, if both are as long."""
    return new[old.index(wanted)] if len(old) == len(new) and wanted in old else None


def unescaped(text: str) -> str:
    return _ESCAPES.sub(lambda found: json.loads(f'"{found[0]}"'), text)


def _likeness(one: str, other: str) -> float:
    return fuzz.token_set_ratio(unescaped(one[:2000]), unescaped(other[:2000]), processor=utils.default_process)


def _shortened(text: str) -> str:
    line = " ".join(text[:200].split())
    return line if len(line) <= 50 else line[:49] + "…"
