"""Ranking passages by the words that they share with a query, or with examples (BM25, and Rocchio's feedback)."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from masft_core.text.lettercase import fold

K1, B = 1.2, 0.75
RARITY_POWER = 1.5
"""A query here is a sentence or more, whose many common words would add up to outweigh its few telling ones."""
AGAINST = 0.5
"""How much a word of a rejected passage counts against, beside one of an accepted passage for."""
PASSAGE = 400
"""Characters."""

TermWeights = Mapping[str, float]
"""Terms, with how much each counts."""

# Scripts that put no space between words count by the character.
_WORD = re.compile(r"[\u3040-\u30ff\u3400-\u9fff]|(?:[^\W_\u3040-\u30ff\u3400-\u9fff]|[\u0300-\u036f])+")
_ENDING = re.compile(r"(?<=[a-z]{4})(?:ing|ed|es|e|(?<!s)s)$")
_SENTENCE = re.compile(r"\S(?:[^\n.!?]|[.!?](?!\s)){0,200}[^\s]{0,40}")


@lru_cache(maxsize=100_000)
def _term(word: str) -> str:
    """An English ending is cut off, and nothing added, so that a term stands in the folded text as it is."""
    return _ENDING.sub("", unicodedata.normalize("NFC", word))


def terms(text: str) -> Counter[str]:
    found: Counter[str] = Counter()
    for word, n in Counter(_WORD.findall(fold(text))).items():
        found[_term(word)] += n
    return found


def query_like(accepted: Sequence[str], rejected: Sequence[str] = ()) -> TermWeights:
    """Each passage has an equal say, whatever its length."""
    weights: dict[str, float] = {}
    for passages, sign in ((accepted, 1), (rejected, -AGAINST)):
        for counts in map(terms, passages):
            for term, n in counts.items():
                share = (1 + math.log(n)) / math.sqrt(len(counts)) / len(passages)
                weights[term] = weights.get(term, 0) + sign * share
    largest = max(weights.values(), default=0)
    return {term: weight / largest for term, weight in weights.items() if weight} if largest > 0 else {}


def rarity(holding: NDArray[np.float64], total: float) -> NDArray[np.float64]:
    return np.log1p((np.maximum(total - holding, 0) + 0.5) / (holding + 0.5)) ** RARITY_POWER


def bm25(
    counts: NDArray[np.float64], lengths: NDArray[np.float64], weights: NDArray[np.float64]
) -> NDArray[np.float64]:
    """`counts` is texts by terms, and `weights` has each term's weight in the query times its rarity."""
    norm = K1 * (1 - B + B * lengths / max(lengths.mean(), 1))
    return (counts * (K1 + 1) / (counts + norm[:, None])) @ weights


def best_passage(text: str, weights: TermWeights) -> tuple[int, int]:
    """The run of sentences, up to `PASSAGE` characters, that holds most of the query, and no more of them than that."""
    sentences = [
        (found.start(), found.end(), terms(found[0]).keys() & weights.keys()) for found in _SENTENCE.finditer(text)
    ]
    best, span = (-math.inf, 0), (0, min(len(text), PASSAGE))
    for first, (start, _, has) in enumerate(sentences):
        held: set[str] = set()
        for _, end, words in sentences[first : first + 12] if has else ():
            if held and end - start > PASSAGE:
                break
            held |= words
            if (worth := (math.fsum(weights[term] for term in held), start - end)) > best:
                best, span = worth, (start, end)
    return span
