"""The list of traces: what can be edited about each, and where it came from."""

import string
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import orjson

from masft_core.errors import NotFoundError
from masft_core.model import Outcome
from masft_core.store.database import Reader, Transaction, key_filter
from masft_core.store.labels import rereads
from masft_core.store.store import Store

if TYPE_CHECKING:
    import pandas as pd


META_PREFIX = "meta."
IMPORT_ORDER = "coalesce(position, trace_key)"


@dataclass(slots=True)
class TraceRow:
    trace_key: int
    trace_id: str
    name: str
    system: str
    outcome: Outcome
    task: str
    meta: dict[str, str]
    n_turns: int
    n_chars: int
    source_file: str
    deleted_at: str | None = None
    cut: str = ""
    """The fingerprint of its turns, once a re-read has changed them."""
    position: int | None = None
    """Its place in the order of import, once a re-read has given it another key."""


def find_keys(store: Store, trace_ids: Iterable[str]) -> dict[str, int]:
    """The keys of those ids that the project knows, deleted traces included."""
    wanted = list(trace_ids)
    known = store.trace_keys
    if missing := [trace_id for trace_id in wanted if trace_id not in known]:
        sql = "SELECT trace_id, trace_key FROM traces WHERE trace_id IN (SELECT unnest(from_json(?, '[\"VARCHAR\"]')))"
        known.update(store.labels.rows(sql, [orjson.dumps(missing).decode()]))
    return {trace_id: known[trace_id] for trace_id in wanted if trace_id in known}


def key_of(store: Store, trace_id: str) -> int:
    """Also by another id of the same run."""
    trace_id = rereads.current_id(store, trace_id)
    key = find_keys(store, [trace_id]).get(trace_id)
    if key is None:
        raise NotFoundError(f"This project has no trace with the id “{trace_id}”.")
    return key


def read(db: Reader, keys: Sequence[int]) -> dict[str, TraceRow]:
    """By trace id, deleted traces included."""
    records = db.records(f"SELECT * FROM traces WHERE {key_filter(keys)} ORDER BY trace_key")
    return {record["trace_id"]: TraceRow(**{**record, "meta": orjson.loads(record["meta"])}) for record in records}


def of_same_tasks(db: Reader, keys: Sequence[int]) -> list[int]:
    """The traces, not deleted, that share a task with one of these, as `reports.counting.grouping.tasks_of` has it."""
    task = "coalesce('id ' || nullif(meta ->> 'task_id', ''), 'text ' || nullif(trim(task, $1), ''), trace_id)"
    wanted = f"SELECT {task} FROM traces WHERE {key_filter(keys)}"
    sql = f"SELECT list(trace_key) FROM traces WHERE deleted_at IS NULL AND {task} IN ({wanted})"
    return db.value(sql, [string.whitespace]) or []


def names(store: Store, keys: Sequence[int]) -> dict[int, str]:
    return dict(store.labels.rows(f"SELECT trace_key, name FROM traces WHERE {key_filter(keys)}"))


def get(store: Store, trace_id: str) -> TraceRow:
    [row] = read(store.labels, [key_of(store, trace_id)]).values()
    if row.deleted_at:
        raise NotFoundError(f"The trace “{row.name}” was deleted. A lead can bring it back on the Traces page.")
    return row


def _record(row: TraceRow) -> dict[str, Any]:
    return {**{name: getattr(row, name) for name in row.__slots__}, "meta": orjson.dumps(row.meta).decode()}


def add(tx: Transaction, rows: Sequence[TraceRow]) -> None:
    tx.insert("traces", [_record(row) for row in rows])


def replace(tx: Transaction, rows: Sequence[TraceRow]) -> None:
    if rows:
        tx.delete("traces", key_filter([row.trace_key for row in rows]))
        add(tx, rows)


def set_deleted(tx: Transaction, keys: Sequence[int], deleted_at: str | None) -> None:
    tx.update("traces", {"deleted_at": deleted_at}, key_filter(keys))


def deleted(store: Store) -> list[dict[str, Any]]:
    return store.labels.records(
        "SELECT trace_id, name, system, deleted_at FROM traces WHERE deleted_at IS NOT NULL ORDER BY deleted_at DESC"
    )


def add_provenance(tx: Transaction, records: Sequence[Mapping[str, Any]]) -> None:
    """Record where traces came from. The same file under the same name is recorded once."""
    where = key_filter([record["trace_key"] for record in records])
    known = set(tx.rows(f"SELECT trace_key, source_file, source_id FROM provenance WHERE {where}"))
    by_place = {(record["trace_key"], record["source_file"], record["source_id"]): record for record in records}
    tx.insert("provenance", [record for place, record in by_place.items() if place not in known])


def provenance(db: Reader, keys: Sequence[int] | None) -> list[tuple[Any, ...]]:
    """A row for each file of these traces or of all that are not deleted, with a trace's first file first.

    Key, id, name and turns of the trace; then path, source id, format, options and run key of the file.
    """
    return db.rows(
        "SELECT trace_key, trace_id, name, n_turns, p.source_file, source_id, format, coalesce(read_with, '{}'), "
        f"run_key FROM traces t JOIN provenance p USING (trace_key) WHERE deleted_at IS NULL AND {key_filter(keys)} "
        f"ORDER BY {IMPORT_ORDER}, p.source_file <> t.source_file, imported_at, p.rowid"
    )


def files_of(db: Reader, keys: Sequence[int]) -> list[tuple[int, str, str]]:
    """Key, path and source id of each file of these traces, deleted or not."""
    return db.rows(f"SELECT trace_key, source_file, source_id FROM provenance WHERE {key_filter(keys)}")


def from_earlier_decoding(db: Reader, source_ids: Iterable[str]) -> list[tuple[str, str, int, str, str, str]]:
    """Source id, name, turns, run key, options and id of the traces that a release up to 1.2 read from these files."""
    return db.rows(
        "SELECT source_id, name, n_turns, run_key, coalesce(read_with, '{}') AS options, trace_id "
        "FROM provenance JOIN traces USING (trace_key) "
        "WHERE NOT contains(options, '\"decoding\"') AND source_id IN (SELECT unnest(string_split(?, ' ')))",
        [" ".join(source_ids)],
    )


def last_key(store: Store) -> int:
    """Content left behind by an interrupted import keeps its key, so both files count."""
    return max(
        store.labels.value("SELECT coalesce(max(trace_key), 0) FROM traces"),
        store.content.value("SELECT coalesce(max(trace_key), 0) FROM contents"),
    )


def count(store: Store) -> int:
    return store.labels.value("SELECT count(*) FROM traces WHERE deleted_at IS NULL")


def ids_by_key(store: Store) -> dict[int, str]:
    """Every trace that is not deleted, in the order of import."""
    sql = f"SELECT trace_key, trace_id FROM traces WHERE deleted_at IS NULL ORDER BY {IMPORT_ORDER}"
    return store.labels.cached("trace ids", ["traces"], lambda: dict(store.labels.rows(sql)))


def frame(store: Store) -> "pd.DataFrame":
    """Every trace that is not deleted, in the order of import, with a `meta.<key>` column for each key."""
    import pandas as pd

    def load() -> pd.DataFrame:
        table = store.labels.frame(
            "SELECT trace_key, trace_id, name, system, outcome, task, n_turns, source_file, n_chars, meta "
            f"FROM traces WHERE deleted_at IS NULL ORDER BY {IMPORT_ORDER}"
        )
        meta = pd.DataFrame([orjson.loads(text) for text in table.pop("meta").tolist()], index=table.index)
        return table.join(meta[sorted(meta.columns)].astype("str").add_prefix(META_PREFIX))

    return store.labels.cached("traces", ["traces"], load).copy(deep=False)


def formats_by_system(db: Reader) -> dict[str, str]:
    sql = (
        "SELECT system, string_agg(DISTINCT format, ', ' ORDER BY format) FROM traces JOIN provenance USING (trace_key)"
    )
    return dict(db.rows(f"{sql} WHERE deleted_at IS NULL GROUP BY 1"))


def listed(db: Reader) -> list[tuple[str, str, str, str, str]]:
    """Id, name, system, source file and task id. It needs no pandas, which `masft import` does without."""
    columns = "trace_id, name, system, source_file, coalesce(meta ->> 'task_id', '')"
    return db.rows(f"SELECT {columns} FROM traces WHERE deleted_at IS NULL ORDER BY {IMPORT_ORDER}")


def note_outcome_conflicts(tx: Transaction, keys: Iterable[int], settled: bool = False) -> None:
    tx.insert("outcome_conflicts", [{"trace_key": key, "settled": settled} for key in keys])


def unsettled_outcomes(db: Reader) -> list[str]:
    """Trace ids."""
    keys = "SELECT trace_key FROM outcome_conflicts GROUP BY ALL HAVING NOT bool_or(settled)"
    return [trace_id for (trace_id,) in db.rows(f"SELECT trace_id FROM traces WHERE trace_key IN ({keys})")]


def in_several_files(db: Reader) -> list[int]:
    """The keys of the traces that also stand in a file which other traces came from."""
    sql = """SELECT trace_key FROM provenance JOIN traces t USING (trace_key)
        GROUP BY trace_key HAVING bool_or(provenance.source_file <> t.source_file
            AND provenance.source_file IN (SELECT source_file FROM traces))"""
    return [key for (key,) in db.rows(sql)]
