"""Finding the turns that hold a needle, in many blocks. Unpacking and the first look run on all cores."""

import os
from array import array
from collections import deque
from collections.abc import Collection, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import accumulate, compress, pairwise
from typing import Any

import zstandard

from masft_core.store.content import bloom
from masft_core.store.content.blocks import SEPARATOR, among
from masft_core.store.database import Reader
from masft_core.text.lettercase import fold_utf8

PackedBlock = tuple[int, int, bytes]
Text = tuple[int, int, str]

_BLOCKS_AT_ONCE = 48
_THREADS = min(os.cpu_count() or 1, 8)
_FOLD_TO_ASCII = (("İ".encode(), 0), ("\u212a".encode(), 2))
"""The only other characters whose lower case is in ASCII, each with the place of its rarest byte."""


def scan(db: Reader, keys: Collection[int], needles: Sequence[bytes]) -> Iterator[Text]:
    """(key, turn, text), as stored, for each distinct text that has one of the folded needles, or for all if none."""
    wanted, may_hold = set(keys), bloom.may_hold(needles)
    # With conditions on two columns, or without `try`, DuckDB reads every body.
    where = among("trace_key", keys) if may_hold == "true" else f"try({may_hold})"
    groups = db.batches(f"SELECT trace_key, first_turn, body FROM blocks WHERE {where}", _BLOCKS_AT_ONCE)
    with ThreadPoolExecutor(_THREADS) as pool:
        waiting: deque[Future[Iterable[Text]]] = deque()
        for group in groups:
            waiting.append(pool.submit(_sift, [block for block in group if block[0] in wanted], needles))
            if len(waiting) > 4 * _THREADS:
                yield from waiting.popleft().result()
        for future in waiting:
            yield from future.result()


def _sift(blocks: Sequence[PackedBlock], needles: Sequence[bytes]) -> Iterable[Text]:
    if not (blocks := [block for block in blocks if zstandard.frame_content_size(block[2])]):
        return []
    frames = zstandard.ZstdDecompressor().multi_decompress_to_buffer([body for _, _, body in blocks])
    parts: list[Any] = [frames[place] for place in range(len(blocks))]
    edges, data = [0, *accumulate(map(len, parts))], b"".join(parts)
    spans = zip(blocks, pairwise(edges), strict=True)
    found = []
    for (key, first_turn, _), (start, end) in compress(spans, _may_hold(data, edges, needles)):
        pieces = data[start:end]
        if needles and all(map(bytes.isascii, needles)) and not _has_odd_letter(data, start, end):
            found += [(key, first_turn + n, piece.decode()) for n, piece in _holding(pieces, needles)]
        else:
            found += [
                (key, turn, piece.decode())
                for turn, piece in enumerate(pieces.split(SEPARATOR), first_turn)
                if piece and (not needles or any(map(fold_utf8(piece).__contains__, needles)))
            ]
    return found


def _holding(block: bytes, needles: Sequence[bytes]) -> list[tuple[int, bytes]]:
    """The place and text of the block's turns that have one of these needles, which are in ASCII."""
    folded, starts = block.lower(), dict[int, int]()
    for needle in needles:
        end = 0
        while (at := folded.find(needle, end)) >= 0:
            end = folded.find(SEPARATOR, at) % (len(folded) + 1)
            starts[folded.rfind(SEPARATOR, 0, at) + 1] = end
    return [(block.count(SEPARATOR, 0, start), block[start : starts[start]]) for start in sorted(starts)]


def _may_hold(data: bytes, edges: Sequence[int], needles: Sequence[bytes]) -> list[bool]:
    """For each block. RE2 knows case only for ASCII here, and is much faster on one needle than on several."""
    if not (needles and all(map(bytes.isascii, needles)) and len(edges) > _BLOCKS_AT_ONCE // 2):
        return [True] * (len(edges) - 1)
    import pyarrow as pa
    import pyarrow.compute as pc

    buffers = [None, pa.py_buffer(array("q", edges)), pa.py_buffer(data)]
    blocks = pa.Array.from_buffers(pa.large_binary(), len(edges) - 1, buffers)
    patterns = ("(?i)" + "".join(map("\\x{:02x}".format, needle)) for needle in needles)
    found = map(any, zip(*(pc.match_substring_regex(blocks, each).to_pylist() for each in patterns), strict=True))
    return [is_found or _has_odd_letter(data, *span) for is_found, span in zip(found, pairwise(edges), strict=True)]


def _has_odd_letter(data: bytes, start: int, end: int) -> bool:
    # One byte is found many times as fast as two.
    return any(
        data.find(char[rarest], start, end) >= 0 and data.find(char, start, end) >= 0 for char, rarest in _FOLD_TO_ASCII
    )
