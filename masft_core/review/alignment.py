"""Two runs side by side: which turns answer to each other, and in which words they differ."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from rapidfuzz import process
from rapidfuzz.distance import Indel, Levenshtein, Postfix, Prefix

from masft_core.model import ToolCall, Turn
from masft_core.text.repeats import MOST_DIFF_TOKENS, Alphabet, Extent, changes

WINDOW = 120
"""So many turns of each run are weighed against each other at once, which keeps the time linear."""
COMPARED_CHARACTERS = 1_500
"""How alike two turns are is judged from their beginnings."""
SAME_KIND, SAME_ROLE, SAME_TEXT = 0.02, 0.4, 0.5
"""What a pair of turns is worth, on top of the share of words that they have in common."""

_LETTERS = r"[^\s!-/:-@\[-^`{-~\u3000-\u303f\uff01-\uff0f]+"
_WORD = re.compile(rf"{_LETTERS}(?:[-.']{_LETTERS})*")
_TOKEN = re.compile(rf"{_WORD.pattern}|\s+|.")


class TurnPair(NamedTuple):
    own: int
    other: int
    equal: bool


class _Side(NamedTuple):
    """For each turn, numbers that are equal where its kind, its role or all of it is, and its words spelled."""

    kinds: NDArray[np.int64]
    roles: NDArray[np.int64]
    wholes: NDArray[np.int64]
    words: list[str]


def align(own: Sequence[Turn], other: Sequence[Turn], calls: Sequence[Sequence[ToolCall]] = ((), ())) -> list[TurnPair]:
    """The pairs, in the order of both runs. A turn that is in none has nothing like it in the other run."""
    numbers: dict[object, int] = {}
    alphabet = Alphabet()

    def side(turns: Sequence[Turn], its_calls: Sequence[ToolCall]) -> _Side:
        tools = {turn: call.tool for call in its_calls for turn in (call.turn, call.result_turn)}
        keys = (
            [turn.kind for turn in turns],
            [(turn.kind, turn.speaker, tools.get(number)) for number, turn in enumerate(turns)],
            [(turn.kind, turn.speaker, turn.recipient, turn.text) for turn in turns],
        )
        kinds, roles, wholes = (np.array([numbers.setdefault(k, len(numbers)) for k in some], int) for some in keys)
        words = [alphabet.spell(_WORD.findall(turn.text, 0, COMPARED_CHARACTERS)) for turn in turns]
        return _Side(kinds, roles, wholes, words)

    one, two = side(own, calls[0]), side(other, calls[1])
    found: list[tuple[int, int]] = []
    start = (0, 0)
    for anchor in [*_anchors(one, two), (len(own), len(other))]:
        found += [*_between(one, two, start, anchor), anchor]
        start = (anchor[0] + 1, anchor[1] + 1)
    return [TurnPair(i, j, bool(one.wholes[i] == two.wholes[j])) for i, j in found[:-1]]


def _anchors(one: _Side, two: _Side) -> Iterator[tuple[int, int]]:
    """Turns that each run has exactly once keep long runs in step, past a detour that is longer than a window."""
    if max(len(one.words), len(two.words)) <= WINDOW:
        return
    wholes = one.wholes.tolist(), two.wholes.tolist()
    once = set.intersection(*({whole for whole, n in Counter(side).items() if n == 1} for side in wholes))
    turn_of = [{whole: turn for turn, whole in enumerate(side) if whole in once} for side in wholes]
    order = list(turn_of[0])
    for block in Levenshtein.opcodes(order, list(turn_of[1]), score_hint=WINDOW).as_matching_blocks():
        yield from ((turn_of[0][whole], turn_of[1][whole]) for whole in order[block.a : block.a + block.size])


def _between(one: _Side, two: _Side, start: tuple[int, int], end: tuple[int, int]) -> Iterator[tuple[int, int]]:
    """A window at a time. Only the first half of each is kept, since the rest may have its match beyond it."""
    i, j = start
    while i < end[0] and j < end[1]:
        rows, columns = slice(i, min(i + WINDOW, end[0])), slice(j, min(j + WINDOW, end[1]))
        pairs = _best_pairs(_worth(one, two, rows, columns))
        if (rows.stop, columns.stop) != end:
            pairs = [pair for pair in pairs if max(pair) < WINDOW // 2] or pairs[:1]
        yield from ((i + row, j + column) for row, column in pairs)
        i, j = (i + pairs[-1][0] + 1, j + pairs[-1][1] + 1) if pairs else (rows.stop, columns.stop)


def _worth(one: _Side, two: _Side, rows: slice, columns: slice) -> NDArray[np.float64]:
    alike = process.cdist(one.words[rows], two.words[columns], scorer=Indel.normalized_similarity)
    kind, role, whole = (np.equal.outer(a[rows], b[columns]) for a, b in zip(one[:3], two[:3], strict=True))
    return kind * (SAME_KIND + alike + SAME_ROLE * role + SAME_TEXT * whole)


def _best_pairs(worth: NDArray[np.float64]) -> list[tuple[int, int]]:
    """The pairs that are worth most together and do not cross (Needleman and Wunsch). Ties go to the earliest."""
    i, j = worth.shape
    best = np.zeros((i + 1, j + 1))
    for row in range(i):
        best[row + 1, 1:] = np.maximum.accumulate(np.maximum(best[row, 1:], best[row, :-1] + worth[row]))
    pairs = []
    while i and j:
        if best[i, j] == best[i - 1, j]:
            i -= 1
        elif best[i, j] == best[i, j - 1]:
            j -= 1
        else:
            i, j = i - 1, j - 1
            pairs.append((i, j))
    return pairs[::-1]


def differing_words(own: str, other: str) -> tuple[list[Extent], list[Extent]]:
    """What each text has that the other lacks. Of huge texts, all from the first difference to the last."""
    one, two = _TOKEN.findall(own), _TOKEN.findall(other)
    head = Prefix.similarity(one, two)
    tail = Postfix.similarity(one[head:], two[head:])
    middles = [words[head : len(words) - tail] for words in (one, two)]
    if max(map(len, middles)) > MOST_DIFF_TOKENS // 4:
        before, after = "".join(one[:head]), "".join(one[len(one) - tail :])
        one, two = ([before, "".join(middle), after] for middle in middles)
    found = changes(one, two)
    return [a for a, _ in found if a[0] < a[1]], [b for _, b in found if b[0] < b[1]]
