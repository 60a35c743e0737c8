"""Finding the turns that may match a query, in many blocks. Unpacking and Hyperscan's first look run on all cores."""

import os
from collections import deque
from collections.abc import Collection, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from typing import Any

import hyperscan
import zstandard

from masft_core.store.content import bloom
from masft_core.store.content.blocks import SEPARATOR, among
from masft_core.store.database import Reader
from masft_core.text.lettercase import fold_utf8

PackedBlock = tuple[int, int, bytes]
Text = tuple[int, int, str]

_BLOCKS_AT_ONCE = 48
_THREADS = min(os.cpu_count() or 1, 8)
_FOLD_TO_ASCII = ("İ".encode(), "\u212a".encode())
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
    groups = db.batches(f"SELECT trace_key, first_turn, body FROM blocks WHERE {where}", _BLOCKS_AT_ONCE)
    with ThreadPoolExecutor(_THREADS) as pool:
        waiting: deque[Future[list[Text]]] = deque()
        for group in groups:
            waiting.append(pool.submit(look.through, [block for block in group if block[0] in wanted]))
            if len(waiting) > 4 * _THREADS:
                yield from waiting.popleft().result()
        for future in waiting:
            yield from future.result()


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
        self._literals: Any = None
        self._pattern: Any = None
        if pattern and min(map(len, needles), default=0) < bloom.GRAM:
            flags = hyperscan.HS_FLAG_MULTILINE | hyperscan.HS_FLAG_PREFILTER | hyperscan.HS_FLAG_SINGLEMATCH
            self._pattern = _compiled([pattern.encode(), _PYTHONS_OWN_SPACES], flags, literal=False)
        if needles and not self._pattern and all(needle.isascii() and b"\0" not in needle for needle in needles):
            self._literals = _compiled([*_FOLD_TO_ASCII, *needles], 0, literal=True)

    def through(self, blocks: Sequence[PackedBlock]) -> list[Text]:
        decompress, database = zstandard.ZstdDecompressor().decompress, self._literals or self._pattern
        scratch = database and hyperscan.Scratch(database)
        found = []
        for key, first_turn, body in blocks:
            block = decompress(body)
            pieces = self._at_hits(block, scratch) if self._literals else None
            if pieces is None:
                pieces = self._turn_by_turn(block, scratch)
            found += [(key, first_turn + number, piece.decode()) for number, piece in pieces]
        return found

    def _at_hits(self, block: bytes, scratch: Any) -> list[tuple[int, bytes]] | None:
        """The number and text of the block's turns that have a needle. None if that takes a closer look."""
        ends: list[int] = []

        def note(expression: int, _start: int, end: int, *_: object) -> bool:
            ends.append(end)
            return expression < len(_FOLD_TO_ASCII) or len(ends) > _MOST_ENDS

        try:
            self._literals.scan(block, match_event_handler=note, scratch=scratch)
        except hyperscan.ScanTerminated:
            return None
        pieces, number, start, stop = [], 0, 0, -1
        for end in sorted(ends):
            if end > stop:
                earlier, start = start, block.rfind(SEPARATOR, 0, end) + 1
                number += block.count(SEPARATOR, earlier, start)
                stop = block.find(SEPARATOR, end) % (len(block) + 1)
                pieces.append((number, block[start:stop]))
        return pieces

    def _turn_by_turn(self, block: bytes, scratch: Any) -> list[tuple[int, bytes]]:
        pieces = [(number, piece) for number, piece in enumerate(block.split(SEPARATOR)) if piece]
        if self._pattern:
            has_any = self._matches(block.replace(SEPARATOR, b"\n"), scratch)
            return [(n, each) for n, each in pieces if not each.isascii() or (has_any and self._matches(each, scratch))]
        if self._needles:
            return [(n, each) for n, each in pieces if any(map(fold_utf8(each).__contains__, self._needles))]
        return pieces

    def _matches(self, text: bytes, scratch: Any) -> bool:
        hits: list[object] = []
        self._pattern.scan(text, match_event_handler=lambda *hit: hits.append(hit), scratch=scratch)
        return bool(hits)
