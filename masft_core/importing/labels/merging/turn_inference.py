"""Working out where an export's turns are here, when the project never had the turns that it counts.

A repeated passage may stand at its exported offsets in the wrong turn, so no single quote proves anything. Readers
keep the order of a run, though, and all the quotes of a trace together often leave one way to number its turns.
"""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace

from masft_core.importing.labels.values import Incoming
from masft_core.model import Span
from masft_core.review.span_mapping import TELLING_CHARACTERS, TextFinder, opening, unescaped
from masft_core.review.storage import while_blind

TurnChoices = dict[int, list[int]]
"""For each of the export's turns, in order, the turns here that it may be."""
_SLACK = 2
"""How much further than the known turns around it a turn may have moved."""


def quotes_of(item: Incoming) -> list[tuple[Span, str]]:
    """The spans of an item's labels, with those from before a reveal, and their quotes."""
    labels = [*item.review.labels, *while_blind(item.review).labels]
    return [(label.span, label.quote) for label in labels if label.span and label.quote]


def openings_of(item: Incoming) -> list[tuple[int, str]]:
    """The turns of an item's causes, with the start of their text."""
    pairs = zip(item.review.attributions, item.anchors, strict=False)
    return [(cause.turn, anchor.quote) for cause, anchor in pairs if anchor.quote and cause.turn is not None]


class TurnInference:
    def __init__(
        self, transcript: TextFinder, items: Iterable[Incoming], n_exported: int | None, is_other: bool = False
    ) -> None:
        """`n_exported` is the number of turns that the exporting project had, if the export says it.

        `is_other` says that its turns are known to differ from these.
        """
        self._transcript, self._n_turns = transcript, len(transcript.texts)
        fitting, characters = self._fitting_turns(list(items))
        has_moved = any(old not in new for old, new in fitting.items())
        self.has_changed = is_other or has_moved or n_exported not in (None, self._n_turns)
        """Whether anything shows that the turns differ."""
        self._ends = {-1: -1} if n_exported is None else {-1: -1, n_exported: self._n_turns}
        choices = {old: sorted(fitting[old]) for old in sorted(fitting) if fitting[old]}
        # Where a turn's text has changed, a few of its words may fit other turns by chance.
        short = {old for old in choices if characters[old] < TELLING_CHARACTERS}
        self._settle({old: new for old, new in choices.items() if old not in short})
        expected = {old: set(self._expected(old)) for old in short}

        def plausible(given: TurnChoices) -> TurnChoices:
            return {old: new for old, new in given.items() if old not in short or expected[old].intersection(new)}

        choices = plausible(_in_order(plausible(choices)))
        self._settle(choices)
        self._choices = {old: self._narrowed(old, new) for old, new in choices.items()}

    def _settle(self, choices: TurnChoices) -> None:
        self._known = sorted((self._ends | {old: new[0] for old, new in choices.items() if len(new) == 1}).items())

    def _fitting_turns(self, items: list[Incoming]) -> tuple[dict[int, set[int]], Counter[int]]:
        """For each exported turn, the turns here that have all its quotes at their offsets, and the quotes' length."""
        transcript, fitting, characters = self._transcript, dict[int, set[int]](), Counter[int]()
        for span, quote in {pair for item in items for pair in quotes_of(item) if pair[1].strip()}:
            # A span may begin with the white space at the end of the turn before its first word.
            near = {turn - back for turn in self._turns_with(quote) for back in (0, 1)}
            found = {turn for turn in near if transcript.holds(_in_turn(span, turn), quote)}
            fitting[span.start_turn] = found & fitting.get(span.start_turn, found)
            characters[span.start_turn] += len(transcript.compared(quote))
        for old, text in {pair for item in items for pair in openings_of(item)}:
            wanted = transcript.compared(text)
            found = {n for n in self._turns_with(text) if transcript.compared(opening(transcript.texts[n])) == wanted}
            fitting[old] = found & fitting.get(old, found)
            characters[old] += len(wanted)
        return fitting, characters

    def _turns_with(self, quote: str) -> set[int]:
        transcript = self._transcript
        return set(map(transcript.turn_at, transcript.find(transcript.compared(quote), range(self._n_turns))))

    def _neighbours(self, old: int) -> list[tuple[int, int]]:
        """The known turns before and after an exported turn, by both their numbers. After it there may be none."""
        at = max(1, bisect_left(self._known, (old, -1)))
        return self._known[at - 1 : at + 1]

    def _expected(self, old: int) -> range:
        """Where an exported turn is if it has moved no less and no more than the known turns on either side."""
        neighbours = self._neighbours(old)
        if neighbours[-1][0] == old:
            return range(neighbours[-1][1], neighbours[-1][1] + 1)
        shifts = [new - was for was, new in neighbours]
        if len(neighbours) == 1:
            shifts = [shifts[0] - _SLACK, shifts[0] + _SLACK]
        return range(old + min(shifts), old + max(shifts) + 1)

    def _possible(self, old: int) -> range:
        """Where it can be if a reader has also swapped turns, or both added and dropped some between the known ones."""
        neighbours, expected = self._neighbours(old), self._expected(old)
        if len(neighbours) == 1:
            return range(neighbours[0][1], self._n_turns)
        (_, low), (_, high) = neighbours
        return range(max(low, expected.start - _SLACK), min(high + 1, expected.stop + _SLACK))

    def _narrowed(self, old: int, turns: list[int]) -> list[int]:
        """Of several turns that fit, the expected one, unless another is possible too."""
        expected = self._expected(old)
        if len(expected) > 1 or expected[0] not in turns:
            return turns
        return [turn for turn in turns if turn in self._possible(old)] if self.has_changed else [expected[0]]

    def turns_of(self, old: int) -> list[int]:
        """The turns that an exported turn can be, for a row that has no text to go by."""
        return self._choices.get(old) or [turn for turn in self._expected(old) if turn in self._transcript.texts]

    def find_span(self, quote: str, was_at: Span) -> list[Span]:
        if turns := self._choices.get(was_at.start_turn):
            return [span for turn in turns if self._transcript.holds(span := _in_turn(was_at, turn), quote)]
        if not quote.strip():
            return [] if self.has_changed else self._transcript.find_span(quote, was_at)
        found = [span for text in {quote, unescaped(quote)} for span in self._transcript.matches(text)]
        turns = self._holding(quote, was_at.start_turn, [span.start_turn for span in found])
        return [span for span in found if span.start_turn in turns]

    def find_turn(self, text: str, was_at: int | None) -> list[int]:
        if was_at is None:
            return self._transcript.find_turn(text)
        return self._choices.get(was_at) or self._holding(text, was_at, self._transcript.find_turn(text))

    def _holding(self, quote: str, old: int, found: list[int]) -> list[int]:
        """Which of the turns that have a quote can be an exported turn whose text has changed.

        The quote may be gone from its turn and occur in another, so the turn's number has to agree as well.
        """
        expected, near = self._expected(old), [turn for turn in found if turn in self._possible(old)]
        if len(near) > 1:
            return near
        if len(expected) > 1 and len(self._transcript.compared(quote)) < TELLING_CHARACTERS:
            return []
        (was, new), *later = self._neighbours(old)
        return [turn for turn in near if turn in (expected if later else [old + new - was])]


def _in_turn(span: Span, turn: int) -> Span:
    return replace(span, start_turn=turn, end_turn=span.end_turn + turn - span.start_turn)


def _in_order(choices: TurnChoices) -> TurnChoices:
    """Without the choices that would put a turn before an earlier one. If no choice keeps the order, there are none."""
    kept, low = {}, -1
    for old, turns in choices.items():
        kept[old] = [turn for turn in turns if turn > low]
        if not kept[old]:
            return {}
        low = kept[old][0]
    high = None
    for old in reversed(kept):
        kept[old] = [turn for turn in kept[old] if high is None or turn < high]
        high = kept[old][-1]
    return kept
