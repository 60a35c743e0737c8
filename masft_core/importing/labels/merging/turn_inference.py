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
"""How much further than the last known turn a later one may have moved, on the word of a short quote."""


def quotes_of(item: Incoming) -> list[tuple[Span, str]]:
    """The spans of an item's labels, with those from before a reveal, and their quotes."""
    labels = [*item.review.labels, *while_blind(item.review).labels]
    return [(label.span, label.quote) for label in labels if label.span and label.quote]


def openings_of(item: Incoming) -> list[tuple[int, str]]:
    """The turns of an item's causes, with the start of their text."""
    pairs = zip(item.review.attributions, item.anchors, strict=False)
    return [(cause.turn, anchor.quote) for cause, anchor in pairs if anchor.quote and cause.turn is not None]


class TurnInference:
    def __init__(self, transcript: TextFinder, items: Iterable[Incoming], n_exported: int | None) -> None:
        """`n_exported` is the number of turns that the exporting project had, if the export says it."""
        self._transcript, self._n_turns = transcript, len(transcript.texts)
        fitting, characters = self._fitting_turns(list(items))
        has_moved = any(old not in new for old, new in fitting.items())
        self.has_changed = has_moved or n_exported not in (None, self._n_turns)
        """Whether anything shows that the turns differ."""
        self._ends = {-1: -1} if n_exported is None else {-1: -1, n_exported: self._n_turns}
        choices = {old: sorted(fitting[old]) for old in sorted(fitting) if fitting[old]}
        # Where a turn's text has changed, a few of its words may fit one other turn by chance.
        self._settle({old: new for old, new in choices.items() if characters[old] >= TELLING_CHARACTERS})
        for old in [old for old, new in choices.items() if len(new) == 1]:
            if characters[old] < TELLING_CHARACTERS and choices[old][0] not in self._range(old, _SLACK):
                del choices[old]
        choices = _in_order(choices)
        self._settle(choices)
        # Between two turns that have moved equally far, nothing was added or dropped.
        pinned = {old: near[0] for old in choices if len(near := self._range(old)) == 1}
        self._choices = choices | {old: [new] for old, new in pinned.items() if new in choices[old]}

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

    def _range(self, old: int, slack: int | None = None) -> range:
        """Where an exported turn can be: it has moved no less and no more than the known turns on either side."""
        at = max(1, bisect_left(self._known, (old, -1)))
        neighbours = self._known[at - 1 : at + 1]
        if neighbours[-1][0] == old:
            return range(neighbours[-1][1], neighbours[-1][1] + 1)
        shifts = [new - was for was, new in neighbours]
        if len(neighbours) == 1:
            if slack is None:
                return range(max(0, neighbours[0][1]), self._n_turns)
            shifts = [shifts[0] - slack, shifts[0] + slack]
        return range(max(0, old + min(shifts)), min(self._n_turns, old + max(shifts) + 1))

    def turns_of(self, old: int) -> list[int]:
        """The turns that an exported turn can be, for a row that has no text to go by."""
        return self._choices.get(old) or list(self._range(old))

    def find_span(self, quote: str, was_at: Span) -> list[Span]:
        if turns := self._choices.get(was_at.start_turn):
            return [span for turn in turns if self._transcript.holds(span := _in_turn(was_at, turn), quote)]
        if not quote.strip():
            return [] if self.has_changed else self._transcript.find_span(quote, was_at)
        # The turn's text has changed. A short quote may be gone from it, and occur in another by chance.
        found = [span for text in {quote, unescaped(quote)} for span in self._transcript.matches(text)]
        near = self._range(was_at.start_turn)
        inside = [span for span in found if span.start_turn in near]
        if len(near) == 1:
            return inside
        if len(self._transcript.compared(quote)) >= TELLING_CHARACTERS:
            return inside or found
        return found if len(found) > 1 else []

    def find_turn(self, text: str, was_at: int | None) -> list[int]:
        if was_at is None:
            return self._transcript.find_turn(text)
        if turns := self._choices.get(was_at):
            return turns
        found, near = self._transcript.find_turn(text), self._range(was_at)
        inside = [turn for turn in found if turn in near]
        return inside if inside or len(near) == 1 else found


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
