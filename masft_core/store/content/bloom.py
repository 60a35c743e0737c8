"""A block's signature: a Bloom filter of every four bytes in a row of its folded text.

A search reads only the blocks whose signature has the bits of the query. Signatures are stored, so the hash is fixed.
"""

from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate, pairwise

from masft_core.text.lettercase import fold_utf8
from masft_core.text.slices import slices

GRAM = 4
_MULTIPLIER = 2654435761
_MAX_GRAMS = 32
_BYTES_AT_ONCE = 250_000
_LONG_TEXT_BITS = 24
"""The power of two. Even a very long text has only a few million different grams."""


def signatures_of(texts: Iterable[bytes]) -> Iterator[bytes]:
    """Of folded texts. Several are done together, since each call into NumPy must wait to get the GIL back."""
    group, size = [], 0
    for text in texts:
        group.append(text)
        if (size := size + len(text)) >= _BYTES_AT_ONCE:
            yield from _together(group)
            group, size = [], 0
    yield from _together(group)


def _together(texts: Sequence[bytes]) -> list[bytes]:
    import numpy as np

    # A bit for each byte. That keeps a full block's signature under 4 KB, beyond which DuckDB reads it far more slowly.
    sizes = [len(text) // 8 * 8 + 64 for text in texts]
    starts, joined = [0, *accumulate(sizes)], b"".join([*texts, bytes(GRAM)])
    # The last few grams of a text reach into the next. They all go to one spare bit.
    runs = [n for text in texts for n in (max(len(text) - GRAM + 1, 0), min(len(text), GRAM - 1))]
    grams = np.ndarray(len(joined) - GRAM, "<u4", joined, strides=(1,)) * np.uint32(_MULTIPLIER)
    places = np.array([n for size in sizes for n in (size, 0)], np.int64).repeat(runs)
    places *= grams
    places >>= 32
    places += np.array([n for start in starts[:-1] for n in (start, starts[-1])], np.int64).repeat(runs)
    bits = np.zeros(starts[-1] + 1, bool)
    bits[places] = True
    packed = np.packbits(bits).tobytes()
    return [packed[start // 8 : end // 8] for start, end in pairwise(starts)]


def signature_of_long(text: str) -> bytes:
    """Of a text that is too long to fold and hash at once."""
    import numpy as np

    power = min(_LONG_TEXT_BITS, len(text).bit_length())
    bits, folded = np.zeros(2**power, bool), b""
    for piece in slices(text):
        folded = folded[1 - GRAM :] + fold_utf8(piece.encode())
        grams = np.ndarray(max(len(folded) - GRAM + 1, 0), "<u4", folded, strides=(1,)) * np.uint32(_MULTIPLIER)
        bits[grams >> (32 - power)] = True
    return np.packbits(bits).tobytes()


def may_hold(needles: Sequence[bytes]) -> str:
    """A condition on `signature` that is true wherever the text has one of these folded needles."""
    if not needles or min(map(len, needles)) < GRAM:
        return "true"
    return f"({' OR '.join(map(_has_bits, needles))})"


def _has_bits(needle: bytes) -> str:
    starts = range(len(needle) - GRAM + 1)
    grams = (int.from_bytes(needle[at : at + GRAM], "little") for at in starts[:: len(starts) // _MAX_GRAMS + 1])
    hashes = dict.fromkeys(gram * _MULTIPLIER % 2**32 for gram in grams)
    return " AND ".join(f"get_bit(signature, ((bit_length(signature) * {h}) >> 32)::INTEGER) = 1" for h in hashes)
