"""A block's signature: a Bloom filter of every four bytes in a row of its folded text.

A search reads only the blocks whose signature has the bits of the query. Signatures are stored, so the hash is fixed.
"""

from collections.abc import Sequence
from typing import Any

from masft_core.text.lettercase import fold_utf8
from masft_core.text.slices import slices

GRAM = 4
_MULTIPLIER = 2654435761
_MAX_GRAMS = 32
_LONG_TEXT_BITS = 24
"""The power of two. Even a very long text has only a few million different grams."""


def signature_of(folded: bytes) -> bytes:
    import numpy as np

    # A bit for each byte. That keeps a full block's signature under 4 KB, beyond which DuckDB reads it far more slowly.
    bits = np.zeros(len(folded) // 8 * 8 + 64, bool)
    bits[_hashes(folded).astype(np.int64) * len(bits) >> 32] = True
    return np.packbits(bits).tobytes()


def _hashes(folded: bytes) -> Any:
    import numpy as np

    return np.ndarray(max(len(folded) - GRAM + 1, 0), "<u4", folded, strides=(1,)) * np.uint32(_MULTIPLIER)


def signature_of_long(text: str) -> bytes:
    """Of a text that is too long to fold and hash at once."""
    import numpy as np

    power = min(_LONG_TEXT_BITS, len(text).bit_length())
    bits, folded = np.zeros(2**power, bool), b""
    for piece in slices(text):
        folded = folded[1 - GRAM :] + fold_utf8(piece.encode())
        bits[_hashes(folded) >> (32 - power)] = True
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
