"""Find a model's quote in the transcript. A span only ever covers text that is really there."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Literal

from rapidfuzz import fuzz

from masft_core.model import Span, Turn
from masft_core.text.accents import ComposedText, composed

Support = Literal["exact", "fuzzy", "unsupported"]

CUTOFF = 88
SHORTEST_EXACT = 12
"""A shorter quote could be anywhere by chance, so it counts only in the turn that the model named."""
SHORTEST_FUZZY = 20
LONGEST_QUERY = 200
"""Alignment holds the interpreter lock, for a time that grows quickly with the query."""
CHUNK = 4000
SHORTLIST = 12
WORD = re.compile(r"\w+")


def locate(quote: str, turns: Sequence[Turn], near: int | None = None) -> tuple[Span | None, Support]:
    """Where the quote stands. Of several places, dialogue beats a log's echo, and then the nearest to `near` wins."""
    forms = [ComposedText(turn.text) for turn in turns]
    alike = [
        turn if turn.text == form.text else replace(turn, text=form.text)
        for turn, form in zip(turns, forms, strict=True)
    ]
    span, support = _locate(composed(quote.strip()), alike, near)
    if span:
        start, end = forms[span.start_turn].stored_span(span.start_offset, span.end_offset)
        span = replace(span, start_offset=start, end_offset=end)
    return span, support


def _locate(quote: str, turns: Sequence[Turn], near: int | None) -> tuple[Span | None, Support]:
    if not quote:
        return None, "unsupported"
    order = sorted(range(len(turns)), key=lambda n: (n != near, turns[n].kind == "log", abs(n - (near or 0))))
    if len(quote) < SHORTEST_EXACT:
        order = [n for n in order if n == near or turns[n].text.strip() == quote]
    for number in order:
        if (start := turns[number].text.find(quote)) >= 0:
            return Span(number, start, number, start + len(quote)), "exact"
    span = _respaced(quote, turns, order) or _aligned(quote, turns, order)
    return (span, "fuzzy") if span else (None, "unsupported")


def _respaced(quote: str, turns: Sequence[Turn], order: list[int]) -> Span | None:
    """The same words with other case, spacing or punctuation, or with an ellipsis for a part left out."""
    parts = [WORD.findall(part) for part in re.split(r"\.\.\.|…", quote[:2000])]
    parts = [words for words in parts if words]
    if not parts or min(len("".join(words)) for words in parts) < SHORTEST_EXACT // 2:
        return None
    patterns = [re.compile(r"\W{1,80}".join(words), re.IGNORECASE) for words in parts]
    for number in order:
        bounds = [0]
        for pattern in patterns:
            if not (match := pattern.search(turns[number].text, bounds[-1])):
                break
            bounds += match.span()
        else:
            return Span(number, bounds[1], number, bounds[-1])
    return None


def _aligned(quote: str, turns: Sequence[Turn], order: list[int]) -> Span | None:
    if len(quote) < SHORTEST_FUZZY:
        return None
    query = quote[:LONGEST_QUERY]
    words = set(WORD.findall(query.lower()))
    chunks = [
        (number, start, turns[number].text[start : start + CHUNK + LONGEST_QUERY])
        for number in order
        for start in range(0, len(turns[number].text), CHUNK)
    ]
    chunks.sort(key=lambda chunk: -sum(map(chunk[2].lower().__contains__, words)))
    best, best_score = None, 0.0
    for number, offset, chunk in chunks[:SHORTLIST]:
        found = fuzz.partial_ratio_alignment(query, chunk, score_cutoff=CUTOFF)
        if found is None:
            continue
        start = offset + found.dest_start
        end = min(offset + found.dest_end + len(quote) - len(query), len(turns[number].text))
        # Scored against the whole quote: a short turn inside it aligns too, as does a true start with a false end.
        score = fuzz.ratio(quote, turns[number].text[start:end], score_cutoff=CUTOFF)
        if score > best_score:
            best, best_score = Span(number, start, number, end), score
    return best
