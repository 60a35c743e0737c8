"""Comparing texts in which `é` may be one character, or an `e` and a combining accent."""

import unicodedata
from bisect import bisect_left, bisect_right
from functools import cached_property


def composed(text: str) -> str:
    """The form in which texts are compared: Unicode's NFC."""
    return unicodedata.normalize("NFC", text)


class ComposedText:
    """A text in composed form, with the way back to offsets in the text as it is stored."""

    def __init__(self, stored: str) -> None:
        self._stored, self.text = stored, composed(stored)

    def stored_span(self, start: int, end: int) -> tuple[int, int]:
        """Where `text[start:end]` is in the stored text. It never parts a letter from its combining accents."""
        if self.text == self._stored:
            return start, end
        here, there = self._edges
        return there[bisect_right(here, start) - 1], there[bisect_left(here, end)]

    def occurrences(self, quote: str) -> list[tuple[int, int]]:
        """The start and end in the stored text of every place that has the quote, in either form."""
        quote, found, start = composed(quote), [], -1
        while quote and (start := self.text.find(quote, start + 1)) >= 0:
            found.append(self.stored_span(start, start + len(quote)))
        return found

    @cached_property
    def _edges(self) -> tuple[list[int], list[int]]:
        """The offsets that both forms have, in the one and in the other."""
        import regex

        here, there = [0], [0]
        for letter in regex.findall(r"\X", self._stored):
            for part in letter if (whole := composed(letter)) == letter else [letter]:
                here.append(here[-1] + (1 if whole == letter else len(whole)))
                there.append(there[-1] + len(part))
        return here, there
