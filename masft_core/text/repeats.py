"""Turns that repeat an earlier turn, exactly or nearly, and how a near repeat differs."""

import re
import sys
from collections.abc import Iterable, Sequence
from itertools import accumulate
from typing import Literal, NamedTuple

from rapidfuzz import process
from rapidfuzz.distance import Indel

NEAR = 0.9
"""The least share of words that two turns must have in common, in order."""
FEWEST_CHARACTERS = 20
"""Shorter turns, such as "OK", are alike by chance."""
NEAR_WORDS = range(15, 20_001)
"""Near repeats are sought among turns of this many words. Comparing takes time in the square of their length."""
MOST_CANDIDATES = 300
"""A near repeat is sought among this many of the latest turns that repeat nothing exactly."""
CONTEXT = 120
MOST_DIFF_TOKENS = 100_000

Extent = tuple[int, int]
Piece = tuple[Literal["same", "removed", "added", "skipped"], str]


class Repeat(NamedTuple):
    turn: int
    of: int
    similarity: float
    """1 only if the texts are equal."""


class Alphabet(dict[str, str]):
    """Gives each word one character, since rapidfuzz is quickest on strings."""

    def __missing__(self, word: str) -> str:
        letter = self[word] = chr(len(self) % (sys.maxunicode + 1))
        return letter

    def spell(self, words: Iterable[str]) -> str:
        return "".join(map(self.__getitem__, words))


def find_repeats(texts: Sequence[str], first: int = 0) -> list[Repeat]:
    """Each turn's answer depends on earlier turns only. `first` is the number of the turn in `texts[0]`."""
    repeats = []
    first_seen: dict[str, int] = {}
    alphabet = Alphabet()
    earlier_turns: list[int] = []
    earlier_words: list[str] = []
    for turn, text in enumerate(texts, first):
        if len(text.strip()) < FEWEST_CHARACTERS:
            continue
        if (original := first_seen.setdefault(text, turn)) != turn:
            repeats.append(Repeat(turn, original, 1.0))
        elif len(words := text.split()) in NEAR_WORDS:
            spelled, candidates = alphabet.spell(words), earlier_words[-MOST_CANDIDATES:]
            match = process.extractOne(spelled, candidates, scorer=Indel.normalized_similarity, score_cutoff=NEAR)
            if match:
                _, similarity, place = match
                repeats.append(Repeat(turn, earlier_turns[place - len(candidates)], min(round(similarity, 3), 0.999)))
            earlier_turns.append(turn)
            earlier_words.append(spelled)
    return repeats


def changes(old: Sequence[str], new: Sequence[str]) -> list[tuple[Extent, Extent]]:
    """Where two texts differ, in characters of each. They are given as words and what stands between those."""
    alphabet = Alphabet()
    old_at, new_at = ([0, *accumulate(map(len, words))] for words in (old, new))
    found: list[tuple[Extent, Extent]] = []
    for step in Indel.opcodes(alphabet.spell(old), alphabet.spell(new)):
        if step.tag == "equal":
            continue
        starts = old_at[step.src_start], new_at[step.dest_start]
        # A space between two changed words belongs to the change, or a rewritten phrase would come in shreds.
        if found and starts[1] - found[-1][1][1] <= (new[step.dest_start - 1] == " " if step.dest_start else 0):
            (old_start, _), (new_start, _) = found.pop()
            starts = old_start, new_start
        found.append(((starts[0], old_at[step.src_end]), (starts[1], new_at[step.dest_end])))
    return found


def differences(earlier: str, later: str) -> list[Piece]:
    """The later text as changes to the earlier one, word by word. The middle of a long equal stretch is skipped."""
    old, new = (re.findall(r"\s+|\S+", text) for text in (earlier, later))
    if max(len(old), len(new)) > MOST_DIFF_TOKENS:
        return [("skipped", "These turns are too long to compare.")]
    pieces: list[Piece] = []
    at = 0
    for was, (start, end) in changes(old, new):
        pieces += [*_shortened(later[at:start]), ("removed", earlier[slice(*was)]), ("added", later[start:end])]
        at = end
    return [piece for piece in [*pieces, *_shortened(later[at:])] if piece[1]]


def _shortened(text: str) -> list[Piece]:
    if len(text) <= 3 * CONTEXT:
        return [("same", text)]
    skipped = f"{len(text) - 2 * CONTEXT:,} characters are the same"
    return [("same", text[:CONTEXT]), ("skipped", skipped), ("same", text[-CONTEXT:])]
