"""Spans that an exporter has sent, kept until they are among a trace's source files.

A `run` is an OpenTelemetry trace id. A batch is `tried` once it has been read and gave no trace.
"""

from collections.abc import Sequence
from dataclasses import asdict, dataclass

import zstandard

from masft_core.store.content.blocks import compressed
from masft_core.store.database import Database, Reader, Transaction

LIVE_FOLDER = "otlp://"
"""How the names of their source files start."""
_AMONG = "IN (SELECT unnest(string_split(?, ' ')))"


@dataclass(frozen=True)
class LiveBatch:
    """What one request held of one run."""

    run: str
    source_id: str
    has_root: bool
    body: bytes


@dataclass(frozen=True)
class Waiting:
    run: str
    first_at: float
    last_at: float
    """When the batches that were not tried arrived, in seconds since 1970."""
    has_root: bool
    size: int
    batches: int


def add(tx: Transaction, batches: Sequence[LiveBatch], received_at: float) -> None:
    state = {"received_at": received_at, "tried": False}
    rows = [asdict(each) | state | {"body": compressed(each.body), "size": len(each.body)} for each in batches]
    tx.insert("live_batches", rows)


def waiting(content: Database) -> list[Waiting]:
    """The runs with a batch that was not tried, the oldest first."""
    sql = """SELECT run, min(received_at) FILTER (NOT tried), max(received_at), bool_or(has_root), sum(size),
        count(*) FROM live_batches GROUP BY run HAVING NOT bool_and(tried) ORDER BY 2"""
    return content.cached("live batches", ["live_batches"], lambda: [Waiting(*row) for row in content.rows(sql)])


def count_tried(content: Reader) -> int:
    return content.value("SELECT count(*) FROM (SELECT run FROM live_batches GROUP BY run HAVING bool_and(tried))")


def read(content: Reader, runs: Sequence[str]) -> list[LiveBatch]:
    decompress = zstandard.ZstdDecompressor().decompress
    sql = f"SELECT run, source_id, has_root, body FROM live_batches WHERE run {_AMONG} ORDER BY received_at"
    rows = content.rows(sql, [" ".join(runs)])
    return [LiveBatch(run, source_id, has_root, decompress(body)) for run, source_id, has_root, body in rows]


def settle(tx: Transaction, stored: Sequence[str], tried: Sequence[str], forget_before: float, most_bytes: int) -> None:
    """By source id. Tried batches go once they are old, or once newer ones fill their room."""
    tx.delete("live_batches", f"source_id {_AMONG}", [" ".join(stored)])
    tx.update("live_batches", {"tried": True}, f"source_id {_AMONG}", [" ".join(tried)])
    crowded = "SELECT rowid FROM live_batches WHERE tried QUALIFY sum(size) OVER (ORDER BY received_at DESC) > ?"
    tx.delete("live_batches", f"tried AND (received_at < ? OR rowid IN ({crowded}))", [forget_before, most_bytes])
