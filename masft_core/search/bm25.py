"""Ranking passages by the words that they share with a query, or with examples (BM25, and Rocchio's feedback)."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from masft_core.text.lettercase import fold, fold_utf8

if TYPE_CHECKING:
    from scipy import sparse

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
_NO_TERM_YET = r"^$|[^\x00-\x7f]|[a-z]{4}(?:ing|ed|e|s)$"
_SPACES = bytes(byte if byte > 127 or chr(byte).isalnum() else ord(" ") for byte in range(256))
_SENTENCE = re.compile(r"\S(?:[^\n.!?]|[.!?](?!\s)){0,200}[^\s]{0,40}")


@lru_cache(maxsize=100_000)
def _term(word: str) -> str:
    """An English ending is cut off."""
    return _ENDING.sub("", unicodedata.normalize("NFC", word))


def terms(text: str) -> Counter[str]:
    found: Counter[str] = Counter()
    for word, n in Counter(_WORD.findall(fold(text))).items():
        found[_term(word)] += n
    return found


def count_terms(texts: Sequence[str]) -> tuple[NDArray[np.object_], "sparse.csr_array"]:
    """The terms of these texts, and how often each text has each. It is `terms`, many times as fast.

    Arrow cuts the texts at the signs of ASCII. Python looks only at the distinct pieces that may not be a term as they
    stand.
    """
    import pyarrow as pa
    import pyarrow.compute as pc
    from scipy import sparse

    spaced = pa.array([fold_utf8(text.encode()).translate(_SPACES) for text in texts], pa.large_binary())
    split = pc.ascii_split_whitespace(spaced.view(pa.large_string()))
    pieces = split.values.dictionary_encode()
    distinct, columns = pieces.dictionary, pieces.indices.to_numpy()
    by_piece = sparse.csr_array(
        (np.ones(len(columns), np.int32), columns, split.offsets.to_numpy()), (len(texts), len(distinct))
    )
    is_odd = pc.match_substring_regex(distinct, _NO_TERM_YET).to_numpy(zero_copy_only=False)
    odd = zip(np.flatnonzero(is_odd).tolist(), distinct.filter(is_odd).to_pylist(), strict=True)
    inside = [(number, _term(word)) for number, piece in odd for word in _WORD.findall(piece)]
    numbers = np.concatenate([np.flatnonzero(~is_odd), np.array([number for number, _ in inside], int)])
    found = pa.concat_arrays([distinct.filter(~is_odd), pa.array([term for _, term in inside], distinct.type)])
    found = found.dictionary_encode()
    shape = len(distinct), len(found.dictionary)
    terms_of_pieces = sparse.csr_array((np.ones(len(numbers), np.int32), (numbers, found.indices.to_numpy())), shape)
    return found.dictionary.to_numpy(zero_copy_only=False), by_piece @ terms_of_pieces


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


def rarity(holding: NDArray[np.int64], total: float) -> NDArray[np.float64]:
    return np.log1p((np.maximum(total - holding, 0) + 0.5) / (holding + 0.5)) ** RARITY_POWER


def length_norms(lengths: NDArray[np.int32], mean_length: float) -> NDArray[np.float64]:
    return K1 * (1 - B + B * lengths / max(mean_length, 1))


def saturated(counts: NDArray[np.uint16], norms: NDArray[np.float64]) -> NDArray[np.float64]:
    """What a term adds to the scores of the texts that hold it, before its weight and rarity."""
    return counts * (K1 + 1) / (counts + norms)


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
