"""Finding a query in text: literally, as a pattern, or with typos. Case and the form of accents never matter."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Any, Literal

from masft_core.errors import MasftError
from masft_core.text.accents import ComposedText, composed
from masft_core.text.lettercase import fold
from masft_core.text.regex_literals import is_at_most_quadratic, is_portable, required, stays_in_line

SearchKind = Literal["literal", "regex", "fuzzy"]

FUZZY_MAX_LENGTH = 200
FUZZY_CUTOFF = 80
SHORT_QUERY = 5
"""With a slip, a query of this length is inside too many longer words, so it must match a word or a part of a name."""
REGEX_SECONDS = 2.0
LONGEST_WORD = 100
_LONG_STRETCH = 1_000
"""On a shorter one, letting other threads run or watching the clock costs more than a plain search."""
_MOST_STRETCHES = 20
"""Each has the whole time limit, so a turn with more is searched in one piece."""

# Scripts that put no spaces between words have a word in each character.
_LETTER = r"(?:(?![\u0e00-\u0eff\u3040-\u9fff])\w|[\u0300-\u036f\u0900-\u0963\u0966-\u0dff])"
_WORD_EDGE = re.compile(rf"(?<!{_LETTER})|(?!{_LETTER})")
_PART_EDGE = re.compile(rf"{_WORD_EDGE.pattern}|(?<=[_\d])|(?=[_\d])|(?=[A-Z][a-z])|(?<=[a-z])(?=[A-Z])")

Match = tuple[int, int, float]
"""Start and end in code points, and a score of up to 100."""


def _compiled(query: str) -> Any:
    import regex

    try:
        return regex.compile(query, regex.IGNORECASE | regex.MULTILINE)
    except (regex.error, ValueError, RecursionError, OverflowError) as error:
        raise MasftError(f"“{query}” is not a valid regular expression: {error}.") from error


class Matcher:
    def __init__(self, query: str, kind: SearchKind) -> None:
        if not query:
            raise MasftError("There is nothing to search for: the query is empty.")
        if kind == "fuzzy" and len(query) > FUZZY_MAX_LENGTH:
            raise MasftError(f"A typo-tolerant search takes at most {FUZZY_MAX_LENGTH} characters. Shorten the query.")
        query = composed(query)
        self._query, self._kind = query if kind == "regex" else fold(query), kind
        pieces = (
            [*map(fold, required(query))] if kind == "regex" else self._pieces() if kind == "fuzzy" else [self._query]
        )
        needles = [_stored_as_is(piece).encode(errors="surrogatepass") for piece in pieces]
        self.needles = needles if all(needles) else []
        """Every text with a match has one of these once it is folded. If there are none, any text may have one."""
        self._pattern: Any = _compiled(query) if kind == "regex" else re.compile("|".join(map(re.escape, pieces)))
        self.portable_pattern = query if kind == "regex" and is_portable(query) else ""
        self._line_needles = pieces if kind == "regex" and stays_in_line(query) else []
        """Only the lines that have one of these can match."""
        self._is_plain = kind == "regex" and is_at_most_quadratic(query)

    def _pieces(self) -> Sequence[str]:
        """A passage with few typos leaves at least one of these parts of the query whole."""
        query, length = self._query, len(self._query)
        count = min(length, max(2, min(length // 3, length * (100 - FUZZY_CUTOFF) // 100 + 2)))
        pieces = [query[length * i // count : length * (i + 1) // count] for i in range(count)]
        if count == 2:  # two swapped letters can break both halves
            pieces.append(pieces[0][:-1] + pieces[1][0] + pieces[0][-1] + pieces[1][1:])
        return pieces

    def find(self, text: str) -> list[Match]:
        """Offsets are those of the text as it is given."""
        form = ComposedText(text)
        return [(*form.stored_span(start, end), score) for start, end, score in self._matches(form.text)]

    def _matches(self, text: str) -> list[Match]:
        if self._kind == "fuzzy":
            return list(self._near(text))
        if self._kind == "literal":
            return [(match.start(), match.end(), 100.0) for match in self._pattern.finditer(fold(text))]
        try:
            return [
                (match.start(), match.end(), 100.0)
                for start, end in self._stretches(text)
                for match in self._in_stretch(text, start, end)
                if match.end() > match.start()
            ]
        except TimeoutError:
            raise MasftError(f"The regular expression “{self._query}” takes too long. Try a simpler one.") from None

    def _in_stretch(self, text: str, start: int, end: int) -> Iterator[Any]:
        is_long = end - start > _LONG_STRETCH
        timeout = REGEX_SECONDS if is_long or not self._is_plain else None
        return self._pattern.finditer(text, start, end, timeout=timeout, concurrent=is_long)

    def _stretches(self, text: str) -> list[tuple[int, int]]:
        """Where a pattern may match. The engine backtracks, and so is slow on all that it has to pass."""
        if not self._line_needles:
            return [(0, len(text))]
        folded, lines = fold(text), set()
        for needle in self._line_needles:
            end = 0
            while (at := folded.find(needle, end)) >= 0:
                end = folded.find("\n", at) % (len(folded) + 1)
                lines.add((folded.rfind("\n", 0, at) + 1, end))
        return sorted(lines) if len(lines) <= _MOST_STRETCHES else [(0, len(text))]

    def _near(self, text: str) -> Iterator[Match]:
        folded, done, at = fold(text), 0, 0
        reach = len(self._query) + len(self._query) // 4 + 1
        closest = self._within_one_slip if len(self._query) <= SHORT_QUERY else self._aligned
        while piece := self._pattern.search(folded, at):
            low, high, at = max(done, piece.end() - reach), min(len(text), piece.start() + reach), piece.start() + 1
            if found := closest(text, folded, low, high):
                while earlier := found[0] > piece.start() and closest(text, folded, low, found[0]):
                    found = earlier
                start, end = self._whole_words(text, folded, *found[:2])
                yield max(start, done), end, found[2]
                done, at = end, max(at, end)

    def _within_one_slip(self, text: str, folded: str, low: int, high: int) -> Match | None:
        from rapidfuzz.distance import OSA

        query, length = self._query, len(self._query)
        if (start := folded.find(query, low, high)) >= 0:
            return start, start + length, 100.0
        edges = [edge.start() for edge in _PART_EDGE.finditer(text, low, high + 2) if edge.start() <= high]
        near = [
            (start, end)
            for start in edges
            for end in (start + length + 1, start + length, start + length - 1)
            if end in edges and OSA.distance(query, word := folded[start:end]) == 1 and word == word.strip()
        ]
        return (*near[0], 100 - 100 / length) if near and length > 1 else None

    def _aligned(self, _: str, folded: str, low: int, high: int) -> Match | None:
        from rapidfuzz import fuzz

        # Padding stops a mere beginning of the query from scoring well at the edge of the window.
        padding = "\0" * len(self._query)
        window = padding + folded[low:high] + padding
        if not (found := fuzz.partial_ratio_alignment(self._query, window, score_cutoff=FUZZY_CUTOFF)):
            return None
        start, end = (low + edge - len(padding) for edge in (found.dest_start, found.dest_end))
        if high < end <= len(folded):
            return None  # a later piece will take it whole
        return max(start, low), min(end, high), found.score

    def _whole_words(self, text: str, folded: str, start: int, end: int) -> tuple[int, int]:
        """The passage with each end moved to the edge of a word, whichever way leaves it closest to the query."""
        from rapidfuzz import fuzz

        def edges_near(place: int, outwards: int) -> list[int]:
            outer = range(place, max(-1, min(len(text) + 1, place + outwards * LONGEST_WORD)), outwards)
            inner = (place - outwards * step for step in (1, 2, 3) if step < (end - start) / 2)
            first = next((edge for edge in outer if _WORD_EDGE.match(text, edge)), place)
            return [first, *(edge for edge in inner if _WORD_EDGE.match(text, edge))]

        passages = [(first, last) for first in edges_near(start, -1) for last in edges_near(end, 1)]
        return max(passages, key=lambda passage: fuzz.ratio(self._query, folded[slice(*passage)]))


def _stored_as_is(piece: str) -> str:
    """The longest part without accents. Signatures are made of stored text, which may have those in either form."""
    parts = groupby(piece, lambda char: unicodedata.is_normalized("NFD", char) and not unicodedata.combining(char))
    return max(("".join(chars) for is_plain, chars in parts if is_plain), key=len, default="")
