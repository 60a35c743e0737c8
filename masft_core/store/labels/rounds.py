"""Rounds, who is assigned which trace in them, and how far they are."""

from collections.abc import Mapping, Sequence
from typing import Literal, TypedDict

import orjson

from masft_core.model import Status, now
from masft_core.store.database import Reader, Transaction, key_filter

_WORK = """
    SELECT a.round, a.annotator, a.trace_key, a.position, t.trace_id, t.name, t.system, t.n_turns,
        coalesce(r.status, 'waiting') AS status
    FROM assignments a JOIN traces t USING (trace_key)
    LEFT JOIN reviews r
        ON r.trace_key = a.trace_key AND r.round = a.round AND r.annotator = a.annotator AND r.source = 'human'
    WHERE t.deleted_at IS NULL
"""


class DrawnPool(TypedDict):
    systems: Sequence[str]
    outcomes: Sequence[str]
    unused: bool
    same_as: str


class Draw(TypedDict, total=False):
    """How a round's sample was drawn. Empty for one that was not."""

    annotators: Sequence[str]
    size: int
    per_trace: int
    seed: int
    pool: DrawnPool
    limits: Sequence[str]
    """The filters that it was drawn under, in words. Rounds from before version 1.3 lack them."""
    stratify_by: str
    equal_strata: bool
    drawn_from: int
    outside: dict[str, int]
    """By stratum, the traces of a scan that were not imported."""
    scan: str
    """Tells that scan's traces from any other's."""


class StoredRound(TypedDict):
    name: str
    created_at: str
    ended_at: str | None
    allow_suggestions: bool
    design: Draw
    hide_reference: bool


class Assignment(TypedDict):
    round: str
    annotator: str
    trace_key: int
    position: int
    trace_id: str
    name: str
    system: str
    n_turns: int
    status: Status | Literal["waiting"]


def read(db: Reader) -> dict[str, StoredRound]:
    """By name, oldest first."""
    records = db.records("SELECT * FROM rounds ORDER BY created_at")
    return {record["name"]: record | {"design": orjson.loads(record["design"])} for record in records}


def add(
    tx: Transaction, name: str, allow_suggestions: bool, design: Draw, annotators: Mapping[int, Sequence[str]]
) -> None:
    """`annotators` is by trace key, in the order of the queue."""
    row = {"name": name, "created_at": now(), "allow_suggestions": allow_suggestions, "hide_reference": False}
    tx.insert("rounds", [{**row, "design": orjson.dumps(design).decode()}])
    assign(tx, name, annotators)


def assign(tx: Transaction, name: str, annotators: Mapping[int, Sequence[str]]) -> None:
    """At the end of the round's queue."""
    first = tx.value("SELECT coalesce(max(position) + 1, 0) FROM assignments WHERE round = ?", [name])
    tx.insert(
        "assignments",
        [
            {"round": name, "trace_key": key, "annotator": annotator, "position": position}
            for position, (key, names) in enumerate(annotators.items(), first)
            for annotator in names
        ],
    )


def add_population(tx: Transaction, name: str, strata: Mapping[int, str]) -> None:
    tx.insert("populations", [{"round": name, "trace_key": key, "stratum": value} for key, value in strata.items()])


def keys_imported_since(db: Reader, name: str) -> list[int]:
    """The traces that came after the round was drawn. None if its own did too, as in a copy of a study."""
    [(keys,)] = db.rows(
        """WITH late AS (
            SELECT trace_key FROM provenance GROUP BY 1
            HAVING min(imported_at) > (SELECT created_at FROM rounds WHERE name = $1))
        SELECT list(trace_key) FROM late
        WHERE NOT EXISTS (FROM assignments SEMI JOIN late USING (trace_key) WHERE round = $1)""",
        [name],
    )
    return keys or []


def population(db: Reader, name: str) -> dict[int, str]:
    """The stratum of each trace that a round was drawn from, by key."""
    return dict(db.rows("SELECT trace_key, stratum FROM populations WHERE round = ?", [name]))


def assignments(db: Reader) -> list[tuple[str, str, str]]:
    """(round, trace id, annotator), in the order of work."""
    sql = f"SELECT round, trace_id, annotator FROM ({_WORK}) w JOIN rounds r ON r.name = w.round"
    return db.rows(f"{sql} ORDER BY created_at, position, annotator")


def update(tx: Transaction, name: str, values: Mapping[str, str | bool]) -> None:
    tx.update("rounds", values, "name = ?", [name])


def remove(tx: Transaction, name: str) -> None:
    for table in ("assignments", "populations"):
        tx.delete(table, "round = ?", [name])
    tx.delete("rounds", "name = ?", [name])


def reassign(tx: Transaction, name: str, keys: Sequence[int], annotator: str, successor: str) -> None:
    where = f"{key_filter(keys)} AND round = ? AND annotator = ?"
    tx.update("assignments", {"annotator": successor}, where, [name, annotator])


def has_reviews(db: Reader, name: str | None = None) -> bool:
    """Whether one round has, or the project."""
    return bool(db.rows("SELECT 1 FROM reviews WHERE round = coalesce(?, round) LIMIT 1", [name]))


def assigned_keys(db: Reader, name: str | None = None) -> set[int]:
    """The traces of one round, or of all."""
    return {
        key for (key,) in db.rows("SELECT DISTINCT trace_key FROM assignments WHERE round = coalesce(?, round)", [name])
    }


def hiding_reference(db: Reader, annotator: str | None) -> set[int]:
    """Somebody's traces, or everybody's, in the rounds that hide reference data and have not ended."""
    sql = """SELECT trace_key FROM assignments JOIN rounds ON name = round
        WHERE annotator = coalesce(?, annotator) AND hide_reference AND ended_at IS NULL"""
    return {key for (key,) in db.rows(sql, [annotator])}


def queue(db: Reader, name: str, annotator: str) -> list[Assignment]:
    """Somebody's traces in a round, in order. The `status` of one without a review is `waiting`."""
    return db.records(f"{_WORK} AND a.round = ? AND a.annotator = ? ORDER BY position", [name, annotator])


def finished_by(db: Reader, annotator: str, but_for: Sequence[str]) -> list[int]:
    """The traces that somebody has finished, in any round or outside one, but for the reviews with these ids."""
    where = "annotator = ? AND source = 'human' AND status = 'finished'"
    where += " AND review_id NOT IN (SELECT unnest(?::VARCHAR[]))"
    return db.value(f"SELECT list(DISTINCT trace_key) FROM reviews WHERE {where}", [annotator, list(but_for)]) or []


def progress(db: Reader) -> list[tuple[str, str, str, int]]:
    """(round, annotator, status, traces)."""
    return db.rows(f"SELECT round, annotator, status, count(*) FROM ({_WORK}) GROUP BY ALL ORDER BY ALL")


def unfinished(db: Reader) -> list[tuple[str, str, int]]:
    """(trace id, round, reviews still to come) in rounds that have not ended."""
    return db.rows(
        f"SELECT trace_id, round, count(*) FROM ({_WORK}) WHERE status IN ('waiting', 'in_progress') "
        "AND round IN (SELECT name FROM rounds WHERE ended_at IS NULL) GROUP BY ALL"
    )


def people(db: Reader) -> list[str]:
    """Everyone who was assigned a trace or has reviewed one. A credited data set is nobody here."""
    sql = """SELECT annotator FROM assignments
        UNION SELECT annotator FROM reviews WHERE source = 'human' AND credit = '' ORDER BY 1"""
    return [name for (name,) in db.rows(sql)]
