"""Finding the turns that may match a query. Other cores unpack the blocks, and Hyperscan takes a first look."""

import os
from collections import deque
from collections.abc import Collection, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from typing import Any

import hyperscan
import zstandard

from masft_core.store.content import bloom
from masft_core.store.content.blocks import SEPARATOR, among
from masft_core.store.database import Reader
from masft_core.text.lettercase import fold_utf8

Block = tuple[int, int, bytes]
"""Key, first turn and body."""
Text = tuple[int, int, str]

_BLOCKS_AT_ONCE = 48
_BYTES_AT_ONCE = 1_500_000
_THREADS = min(max((os.cpu_count() or 1) - 1, 1), 4)
_FOLD_TO_ASCII = {b"i": "İ".encode(), b"k": "\u212a".encode()}
"""The only other characters whose lower case is in ASCII."""
_MOST_ENDS = 200
"""A block with more hits is quicker to go through turn by turn."""
_PYTHONS_OWN_SPACES = rb"[\x1c-\x1f]"


def scan(db: Reader, keys: Collection[int], needles: Sequence[bytes], pattern: str = "") -> Iterator[Text]:
    """(key, turn, text), as stored, for each distinct text that has one of the folded needles, or for all if none.

    With a `pattern`, which PCRE must read as Python does, texts in ASCII that cannot match it may be left out too.
    """
    wanted, may_hold, look = set(keys), bloom.may_hold(needles), _FirstLook(needles, pattern)
    # With conditions on two columns, or without `try`, DuckDB reads every body.
    where = among("trace_key", keys) if may_hold == "true" else f"try({may_hold})"
    batches = db.batches(f"SELECT trace_key, first_turn, body FROM blocks WHERE {where}", _BLOCKS_AT_ONCE)
    for key, first_turn, block in _unpacked(row for batch in batches for row in batch if row[0] in wanted):
        for number, piece in look.through(block):
            yield key, first_turn + number, piece.decode()


def _unpacked(blocks: Iterable[Block]) -> Iterator[Block]:
    with ThreadPoolExecutor(_THREADS) as pool:
        waiting: deque[Future[Iterator[Block]]] = deque()
        for group in _groups(blocks):
            waiting.append(pool.submit(_unpack, group))
            if len(waiting) > 2 * _THREADS:
                yield from waiting.popleft().result()
        for future in waiting:
            yield from future.result()


def _groups(blocks: Iterable[Block]) -> Iterator[list[Block]]:
    """Without the empty blocks. They have nothing to find, and zstandard crashes on a group of nothing else."""
    group, size = [], 0
    for block in blocks:
        if length := zstandard.frame_content_size(block[2]):
            group.append(block)
            size += length
        if size >= _BYTES_AT_ONCE:
            yield group
            group, size = [], 0
    if group:
        yield group


def _unpack(group: list[Block]) -> Iterator[Block]:
    """In one call. After each single block, a thread would wait longer for the GIL than it had worked."""
    texts = zstandard.ZstdDecompressor().multi_decompress_to_buffer([body for _, _, body in group])
    return ((key, first_turn, texts[index].tobytes()) for index, (key, first_turn, _) in enumerate(group))


def _compiled(expressions: list[bytes], flags: int, literal: bool) -> Any:
    """None for what Hyperscan does not take."""
    with suppress(hyperscan.error):
        database, ids = hyperscan.Database(), list(range(len(expressions)))
        database.compile(expressions, ids=ids, flags=flags | hyperscan.HS_FLAG_CASELESS, literal=literal)
        return database
    return None


class _FirstLook:
    def __init__(self, needles: Sequence[bytes], pattern: str) -> None:
        self._needles = needles
        self._rare_forms = [form for letter, form in _FOLD_TO_ASCII.items() if letter in b"".join(needles)]
        self._literals: Any = None
        self._pattern: Any = None
        if pattern and min(map(len, needles), default=0) < bloom.GRAM:
            flags = hyperscan.HS_FLAG_MULTILINE | hyperscan.HS_FLAG_PREFILTER | hyperscan.HS_FLAG_SINGLEMATCH
            self._pattern = _compiled([pattern.encode(), _PYTHONS_OWN_SPACES], flags, literal=False)
        if needles and not self._pattern and all(needle.isascii() and b"\0" not in needle for needle in needles):
            self._literals = _compiled([*self._rare_forms, *needles], 0, literal=True)

    def through(self, block: bytes) -> list[tuple[int, bytes]]:
        """The number and text of the block's turns that may match."""
        pieces = self._at_hits(block) if self._literals else None
        return self._turn_by_turn(block) if pieces is None else pieces

    def _at_hits(self, block: bytes) -> list[tuple[int, bytes]] | None:
        """The turns that have a needle. None if that takes a closer look."""
        ends: list[int] = []

        def note(expression: int, _start: int, end: int, *_: object) -> bool:
            ends.append(end)
            return expression < len(self._rare_forms) or len(ends) > _MOST_ENDS

        try:
            self._literals.scan(block, match_event_handler=note)
        except hyperscan.ScanTerminated:
            return None
        pieces: dict[int, bytes] = {}
        number, start, stop = -1, 0, -1
        for end in sorted(ends):
            while stop < end:
                number, start = number + 1, stop + 1
                stop = block.find(SEPARATOR, start) % (len(block) + 1)
            if number not in pieces:
                pieces[number] = block[start:stop]
        return list(pieces.items())

    def _turn_by_turn(self, block: bytes) -> list[tuple[int, bytes]]:
        pieces = [(number, piece) for number, piece in enumerate(block.split(SEPARATOR)) if piece]
        if self._pattern:
            has_any = self._matches(block.replace(SEPARATOR, b"\n"))
            return [(n, each) for n, each in pieces if not each.isascii() or (has_any and self._matches(each))]
        if self._needles:
            return [(n, each) for n, each in pieces if any(map(fold_utf8(each).__contains__, self._needles))]
        return pieces

    def _matches(self, text: bytes) -> bool:
        hits: list[object] = []
        self._pattern.scan(text, match_event_handler=lambda *hit: hits.append(hit))
        return bool(hits)
