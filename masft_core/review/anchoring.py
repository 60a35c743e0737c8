"""Finding a span or a turn again by its text, in a transcript that may be cut into other turns."""

import re
from bisect import bisect_right
from collections.abc import Sequence
from functools import cached_property
from itertools import accumulate

from masft_core.model import Span
from masft_core.text.accents import ComposedText, composed

OPENING_CHARACTERS = 500
_TELLING_CHARACTERS = 20
"""A shorter line may well occur by chance."""


def opening(text: str) -> str:
    """The start of a turn, which anchors a cause as a quote anchors a span."""
    return text.strip()[:OPENING_CHARACTERS].rstrip()


def _words(text: str) -> list[str]:
    """Spreadsheets trim cells and change their line ends, and keyboards compose accents."""
    return composed(text).split()


class TextFinder:
    """Each search gives the places that fit best: none, one, or two if the text cannot tell them apart."""

    def __init__(self, texts: Sequence[str]) -> None:
        self.texts = dict(enumerate(texts))

    def find_span(self, quote: str, was_at: Span | None = None) -> list[Span]:
        """Its old place if that still holds the quote, else wherever the quote occurs."""
        if was_at and was_at.fits(self.texts):
            text = was_at.quote(self.texts)
            if text == quote or _words(text) == _words(quote):
                return [was_at]
        return self.occurrences(quote)

    def find_turn(self, text: str, was_at: int | None = None) -> list[int]:
        """The turn that holds what a turn said. `text` is all of that turn, or its `opening`."""
        start = _words(opening(text))
        if was_at in self.texts and _words(opening(self.texts[was_at])) == start:
            return [was_at]
        found = [span.start_turn for span in self.occurrences(text.strip())]
        if found:
            return found
        # One reader keeps the headers and log prefixes that another drops, which leaves single lines to go by.
        for line in map(str.strip, text.splitlines()):
            places = self.occurrences(line) if len(line) >= _TELLING_CHARACTERS else []
            if len(places) == 1:
                return [places[0].start_turn]
            found = found or [span.start_turn for span in places]
        return found

    def occurrences(self, quote: str, within: Span | None = None) -> list[Span]:
        low, high = 0, self._starts[-1]
        if within:
            low = self._starts[within.start_turn] + within.start_offset
            high = self._starts[within.end_turn] + within.end_offset
        exact = self._whole.occurrences(quote)
        places = [(start, end) for start, end in exact if low <= start and end <= high]
        if not places and (words := _words(quote)):
            spaced = re.finditer(r"\s+".join(map(re.escape, words)), self._whole.text)
            loose = (self._whole.stored_span(*found.span()) for found in spaced)
            places = [(start, end) for start, end in loose if low <= start and end <= high]
        return [Span(*self._point(start), *self._point(end)) for start, end in places[:2]]

    @cached_property
    def _whole(self) -> ComposedText:
        return ComposedText("\n".join(self.texts.values()))

    @cached_property
    def _starts(self) -> list[int]:
        return [0, *accumulate(len(text) + 1 for text in self.texts.values())]

    def _point(self, position: int) -> tuple[int, int]:
        turn = bisect_right(self._starts, position) - 1
        return turn, position - self._starts[turn]
