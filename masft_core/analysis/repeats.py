"""Turns that repeat an earlier turn, exactly or nearly, and how a near repeat differs."""

import re
import sys
from collections.abc import Iterable, Sequence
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

Piece = tuple[Literal["same", "removed", "added", "skipped"], str]


class Repeat(NamedTuple):
    turn: int
    of: int
    similarity: float
    """1 only if the texts are equal."""


class _Alphabet(dict[str, str]):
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
    alphabet = _Alphabet()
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


def differences(earlier: str, later: str) -> list[Piece]:
    """The later text as changes to the earlier one, word by word. The middle of a long equal stretch is skipped."""
    old, new = (re.findall(r"\s+|\S+", text) for text in (earlier, later))
    if max(len(old), len(new)) > MOST_DIFF_TOKENS:
        return [("skipped", "These turns are too long to compare.")]
    alphabet = _Alphabet()
    steps = Indel.opcodes(alphabet.spell(old), alphabet.spell(new))
    pieces: list[Piece] = []
    removed = added = ""
    for place, step in enumerate(steps, 1):
        was, now = "".join(old[step.src_start : step.src_end]), "".join(new[step.dest_start : step.dest_end])
        # A space between two changed words belongs to the change, or a rewritten phrase would come in shreds.
        if step.tag != "equal" or (now == " " and (removed or added) and place < len(steps)):
            removed, added = removed + was, added + now
        else:
            pieces += [("removed", removed), ("added", added), *_shortened(now)]
            removed = added = ""
    pieces += [("removed", removed), ("added", added)]
    return [piece for piece in pieces if piece[1]]


def _shortened(text: str) -> list[Piece]:
    if len(text) <= 3 * CONTEXT:
        return [("same", text)]
    skipped = f"{len(text) - 2 * CONTEXT:,} characters are the same"
    return [("same", text[:CONTEXT]), ("skipped", skipped), ("same", text[-CONTEXT:])]
