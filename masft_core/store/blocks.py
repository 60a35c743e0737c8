"""The texts of turns, compressed in blocks so that a reader unpacks only what it needs.

A block holds neighbouring turns of one trace, each whole. A turn that repeats an earlier one is empty there.
"""

from collections.abc import Collection, Iterator, Mapping, Sequence

import zstandard

from masft_core.folding import fold_utf8
from masft_core.store import signatures
from masft_core.store.database import Reader, Transaction

BLOCK_BYTES = 32_000
SCAN_BLOCKS = 256
"""How many blocks a search fetches at a time."""

_SEPARATOR = b"\xff"
"""No UTF-8 text has this byte."""


def add(tx: Transaction, texts: Mapping[int, Sequence[str]]) -> dict[int, list[int]]:
    """Store each trace's texts. Returns, for each of them, the first turn of its block."""
    compress = zstandard.ZstdCompressor(level=1).compress
    rows = []
    places: dict[int, list[int]] = {}
    for key, of_trace in texts.items():
        placed = places[key] = []
        for pieces in _grouped(of_trace):
            signature = signatures.signature_of(_SEPARATOR.join(map(fold_utf8, pieces)))
            body = compress(_SEPARATOR.join(pieces))
            rows.append({"trace_key": key, "first_turn": len(placed), "signature": signature, "body": body})
            placed += [len(placed)] * len(pieces)
    tx.insert("blocks", rows)
    return places


def _grouped(texts: Sequence[str]) -> Iterator[list[bytes]]:
    pieces: list[bytes] = []
    size = 0
    for piece in map(str.encode, texts):
        if piece and size and size + len(piece) > BLOCK_BYTES:
            yield pieces
            pieces, size = [], 0
        pieces.append(piece)
        size += len(piece) + 1
    if pieces:
        yield pieces


def read(db: Reader, keys: Collection[int], first_turns: Collection[int] | None = None) -> dict[int, dict[int, str]]:
    """Texts by key and turn: all of them, or those in the blocks that start at these turns."""
    where = _among("trace_key", keys) + ("" if first_turns is None else f" AND {_among('first_turn', first_turns)}")
    texts: dict[int, dict[int, str]] = {key: {} for key in keys}
    for key, first_turn, pieces in _unpacked(db, where):
        texts[key].update(enumerate(map(bytes.decode, pieces), first_turn))
    return texts


def scan(db: Reader, keys: Collection[int], needles: Sequence[bytes]) -> Iterator[tuple[int, int, str]]:
    """(key, turn, text), in order, for each distinct text that has one of the folded needles, or for all if none."""
    may_hold = signatures.may_hold(needles)
    candidates = db.rows(
        f"SELECT trace_key, count(*) FROM blocks WHERE {_among('trace_key', keys)} AND {may_hold} GROUP BY 1 ORDER BY 1"
    )
    for group in _in_groups(candidates):
        for key, first_turn, pieces in _unpacked(db, f"{_among('trace_key', group)} AND {may_hold}"):
            for turn, piece in enumerate(pieces, first_turn):
                if piece and (not needles or max(map(fold_utf8(piece).find, needles)) >= 0):
                    yield key, turn, piece.decode()


def _in_groups(candidates: Sequence[tuple[int, ...]]) -> Iterator[list[int]]:
    group: list[int] = []
    size = 0
    for key, n_blocks in candidates:
        group.append(key)
        size += n_blocks
        if size >= SCAN_BLOCKS:
            yield group
            group, size = [], 0
    if group:
        yield group


def _unpacked(db: Reader, where: str) -> Iterator[tuple[int, int, list[bytes]]]:
    decompress = zstandard.ZstdDecompressor().decompress
    for key, first_turn, body in sorted(db.rows(f"SELECT trace_key, first_turn, body FROM blocks WHERE {where}")):
        yield key, first_turn, decompress(body).split(_SEPARATOR)


def _among(column: str, numbers: Collection[int]) -> str:
    """A condition that DuckDB applies before it reads a row's body, which it does not do for `IN`."""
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
