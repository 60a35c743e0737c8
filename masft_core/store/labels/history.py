"""The append-only record of who did what."""

import uuid
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import orjson

from masft_core.model import now
from masft_core.store.database import Reader, Transaction, key_filter, within_trace

MOST_FOLLOWED = 20_000
"""After more events than this, starting afresh is about as quick as following them."""


class Edited(NamedTuple):
    """A trace as it stood before a lead's edit."""

    name: str
    system: str
    outcome: str
    meta: dict[str, str]


def record(tx: Transaction, actor: str, action: str, details: Any, trace_key: int = 0, op_id: str = "") -> None:
    record_many(tx, actor, action, [(trace_key, op_id, details)])


def record_many(tx: Transaction, actor: str, action: str, events: Iterable[tuple[int, str, Any]]) -> None:
    """Each event is (trace key, the client's id for it or "", details)."""
    shared = {"made_at": now(), "actor": actor, "action": action}
    rows = [
        {**shared, "trace_key": key, "op_id": op_id or uuid.uuid4().hex, "details": orjson.dumps(details).decode()}
        for key, op_id, details in events
    ]
    tx.insert("history", rows)


def has(db: Reader, trace_key: int, actor: str, op_id: str) -> bool:
    sql = f"SELECT 1 FROM history WHERE {within_trace(trace_key, 'op_id', 'actor')} LIMIT 1"
    return bool(db.rows(sql, [op_id, actor]))


def edits(db: Reader, keys: Sequence[int]) -> dict[int, list[Edited]]:
    found: dict[int, list[Edited]] = {}
    for key, details in db.rows(
        f"SELECT trace_key, details FROM history WHERE {key_filter(keys)} AND action = 'edit_trace'"
    ):
        found.setdefault(key, []).append(Edited(*orjson.loads(details)["was"]))
    return found


def length(db: Reader) -> int:
    return db.value("SELECT count(*) FROM history")


def due(db: Reader, events: int | None) -> tuple[list[int] | None, int]:
    """For something that was worked out after so many events: the traces to do again or None for all, and the length.

    Whatever writes to a review must therefore record that under its trace's key, in the same commit.
    """
    now_at = length(db)
    if events is None or now_at - events > MOST_FOLLOWED:
        return None, now_at
    # No row is ever removed, so row ids count the events.
    sql = f"SELECT list(DISTINCT trace_key) FROM history WHERE rowid >= {int(events)} AND trace_key > 0"
    return (now_at > events and db.value(sql)) or [], now_at


def details_of(db: Reader, keys: Sequence[int], action: str) -> list[Any]:
    """The details of each such event on these traces, the oldest first."""
    sql = f"SELECT details FROM history WHERE {key_filter(keys)} AND action = ? ORDER BY rowid"
    return [orjson.loads(details) for (details,) in db.rows(sql, [action])]
