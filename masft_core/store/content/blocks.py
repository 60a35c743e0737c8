"""The texts of turns, compressed in blocks so that a reader unpacks only what it needs.

A block holds neighbouring turns of one trace, each whole. A turn that repeats an earlier one is empty there.
"""

import io
import threading
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

import zstandard

from masft_core.store.content import bloom
from masft_core.store.database import Reader
from masft_core.text.lettercase import fold_utf8
from masft_core.text.slices import SLICE, slices

BLOCK_BYTES = 32_000
SCAN_BLOCKS = 256
"""How many blocks a search fetches at a time."""

SEPARATOR = b"\xff"
"""No UTF-8 text has this byte."""

_of_thread = threading.local()


@dataclass(frozen=True)
class Packed:
    """One trace's texts, ready to be stored."""

    originals: list[int]
    """For each turn, the first with the same text."""
    places: list[int]
    """For each turn, the first turn of its block."""
    blocks: list[tuple[int, bytes, bytes]]
    """First turn, signature and body."""


def pack(texts: Sequence[str]) -> Packed:
    seen: dict[str, int] = {}
    packed = Packed([seen.setdefault(text, number) for number, text in enumerate(texts)], [], [])
    for pieces in _grouped([text if packed.originals[number] == number else "" for number, text in enumerate(texts)]):
        first = len(packed.places)
        if isinstance(pieces, str):
            packed.blocks.append((first, bloom.signature_of_long(pieces), _compressed_long(pieces)))
            packed.places.append(first)
        else:
            signature = bloom.signature_of(SEPARATOR.join(map(fold_utf8, pieces)))
            packed.blocks.append((first, signature, compressed(SEPARATOR.join(pieces))))
            packed.places.extend([first] * len(pieces))
    return packed


def compressed(data: bytes) -> bytes:
    """A compressor takes longer to make than a small file to compress, and serves one thread."""
    if not hasattr(_of_thread, "compressor"):
        _of_thread.compressor = zstandard.ZstdCompressor(level=1)
    return _of_thread.compressor.compress(data)


def _compressed_long(text: str) -> bytes:
    size = sum(len(piece.encode()) for piece in slices(text))
    body = io.BytesIO()
    with zstandard.ZstdCompressor(level=1).stream_writer(body, size, closefd=False) as stream:
        for piece in slices(text):
            stream.write(piece.encode())
    return body.getvalue()


def _grouped(texts: Sequence[str]) -> Iterator[list[bytes] | str]:
    """The encoded texts of each block. A very long text is a block of its own, and stays as it is."""
    pieces: list[bytes] = []
    size = 0
    for text in texts:
        if len(text) > SLICE:
            if pieces:
                yield pieces
            yield text
            pieces, size = [], 0
            continue
        piece = text.encode()
        if piece and size and size + len(piece) > BLOCK_BYTES:
            yield pieces
            pieces, size = [], 0
        pieces.append(piece)
        size += len(piece) + 1
    if pieces:
        yield pieces


def read(db: Reader, keys: Collection[int], first_turns: Collection[int] | None = None) -> dict[int, dict[int, str]]:
    """Texts by key and turn: all of them, or those in the blocks that start at these turns."""
    decompress = zstandard.ZstdDecompressor().decompress
    found: dict[int, dict[int, str]] = {key: {} for key in keys}
    for (key, first_turn), body in _bodies(db, keys, first_turns).items():
        found[key].update(enumerate(map(bytes.decode, decompress(body).split(SEPARATOR)), first_turn))
    return found


def texts_at(db: Reader, places: Collection[tuple[int, int]]) -> Iterator[tuple[int, int, str]]:
    """(key, turn, text), in order, for each distinct text in the blocks at these (key, first turn)."""
    decompress, ordered = zstandard.ZstdDecompressor().decompress, sorted(places)
    for start in range(0, len(ordered), SCAN_BLOCKS):
        group = ordered[start : start + SCAN_BLOCKS]
        bodies = _bodies(db, *zip(*group, strict=True))
        for key, first_turn in group:
            for turn, piece in enumerate(decompress(bodies[key, first_turn]).split(SEPARATOR), first_turn):
                if piece:
                    yield key, turn, piece.decode()


def _bodies(db: Reader, keys: Collection[int], first_turns: Collection[int] | None) -> dict[tuple[int, int], bytes]:
    where, wanted = among("trace_key", keys), None if first_turns is None else set(first_turns)
    # With conditions on two columns, DuckDB reads every body in the range of keys.
    if wanted is not None and len(set(keys)) == 1:
        where += f" AND {among('first_turn', wanted)}"
    rows = db.rows(f"SELECT trace_key, first_turn, body FROM blocks WHERE {where}")
    return {(key, first_turn): body for key, first_turn, body in rows if wanted is None or first_turn in wanted}


def among(column: str, numbers: Collection[int]) -> str:
    """A condition that DuckDB applies before it reads a body. It does not do so for `IN`, or without `try`."""
    wanted = set(numbers)
    if not wanted:
        return "false"
    low, high = int(min(wanted)), int(max(wanted))
    within = f"{column} BETWEEN {low} AND {high}"
    if len(wanted) == high - low + 1:
        return within
    mask = bytearray(b"0" * (high - low + 1))
    for number in wanted:
        mask[number - low] = ord("1")
    return f"{within} AND try(get_bit('{mask.decode()}'::BIT, ({column} - {low})::INTEGER) = 1)"
