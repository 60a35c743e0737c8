"""What re-reads leave behind: ids that lead to another trace, the turns that traces had, and which are due."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass

from masft_core.formats.structure import READERS
from masft_core.store.database import Reader, Transaction, key_filter
from masft_core.store.store import Store

_REWRITTEN = (
    "traces",
    "reviews",
    "labels",
    "attributions",
    "tombstones",
    "suggestion_decisions",
    "label_import_changes",
)
_ONCE_PER_TRACE = {"assignments": "round, annotator", "populations": "round", "provenance": "source_file, source_id"}


@dataclass(frozen=True)
class FormerTurnsVersion:
    trace_id: str
    cut: str
    """The id and the version of the turns, as the list of traces had them. The names are those of stored columns."""
    fingerprint: str
    n_turns: int
    readers: int
    is_piece: bool
    """Whether it was joined with other traces."""
    ended_at: str


def redirects(store: Store) -> dict[str, str]:
    """For each other id of a run, the id of its trace."""
    sql = "SELECT former_id, trace_id FROM former_ids JOIN traces USING (trace_key)"
    return store.labels.cached("redirects", ["former_ids"], lambda: dict(store.labels.rows(sql)))


def current_id(store: Store, trace_id: str) -> str:
    return redirects(store).get(trace_id, trace_id)


def add_redirects(tx: Transaction, keys: Mapping[str, int]) -> None:
    """Let these ids lead to these traces, unless they lead somewhere already."""
    if keys:
        taken = "SELECT trace_id FROM traces UNION ALL SELECT former_id FROM former_ids"
        free = tx.rows(f"SELECT unnest(string_split(?, ' ')) EXCEPT ({taken})", [" ".join(keys)])
        tx.insert("former_ids", [{"former_id": former_id, "trace_key": keys[former_id]} for (former_id,) in free])


def current_turns_versions(store: Store) -> dict[str, str]:
    """By id, for the traces that a re-read has given new turns."""
    sql = "SELECT trace_id, cut FROM traces WHERE cut <> ''"
    return store.labels.cached("turns versions", ["former_cuts"], lambda: dict(store.labels.rows(sql)))


def all_turns_versions(db: Reader) -> list[tuple[int, str, str, int]]:
    """Key, id, turns version and characters of each trace that is not deleted."""
    return db.rows("SELECT trace_key, trace_id, cut, n_chars FROM traces WHERE deleted_at IS NULL ORDER BY trace_key")


def former_turns_versions(store: Store) -> dict[str, list[FormerTurnsVersion]]:
    """By the id that the trace had then, the oldest first."""

    def load() -> dict[str, list[FormerTurnsVersion]]:
        found: dict[str, list[FormerTurnsVersion]] = {}
        for record in store.labels.records("SELECT * FROM former_cuts ORDER BY rowid"):
            found.setdefault(record["trace_id"], []).append(FormerTurnsVersion(**record))
        return found

    return store.labels.cached("former turns versions", ["former_cuts"], load)


def add_former_turns_versions(tx: Transaction, formers: Iterable[FormerTurnsVersion]) -> None:
    tx.insert("former_cuts", [asdict(former) for former in formers])


def renumber(tx: Transaction, moves: Mapping[int, int]) -> None:
    """Give these traces new keys, and remove the rows that point into their turns, which the caller writes anew."""
    for table in _REWRITTEN:
        tx.delete(table, key_filter(list(moves)))
    tables = tx.rows(
        "SELECT table_name FROM duckdb_columns() WHERE column_name = 'trace_key' AND database_name = current_database()"
    )
    pairs = ", ".join(f"({int(old)}, {int(new)})" for old, new in moves.items())
    for (table,) in tables:
        tx.execute(f"UPDATE {table} SET trace_key = new FROM (VALUES {pairs}) AS moves(old, new) WHERE trace_key = old")
    # What joined traces each had once, they have once together.
    for table, columns in _ONCE_PER_TRACE.items():
        among = f"FROM {table} WHERE {key_filter(list(moves.values()))}"
        tx.execute(f"DELETE {among} AND rowid NOT IN (SELECT min(rowid) {among} GROUP BY trace_key, {columns})")


def mark(tx: Transaction, keys: Sequence[int], due: bool | None) -> None:
    """That more of these runs has arrived (true), that today's readers had to leave them (false), or neither."""
    if keys:
        tx.delete("reread_marks", key_filter(keys))
    if keys and due is not None:
        tx.insert("reread_marks", [{"trace_key": key, "due": due, "readers": READERS} for key in set(keys)])


def marks(store: Store) -> dict[int, bool]:
    return dict(store.labels.rows(f"SELECT trace_key, due FROM reread_marks WHERE due OR readers = {READERS}"))


def files_under(db: Reader, prefix: str) -> list[tuple[str, str, str, bool, int]]:
    """The source files whose path begins so, the oldest first.

    Each has its path and time of import, then its trace's id, whether that is deleted, and its characters.
    """
    sql = """SELECT p.source_file, min(imported_at), trace_id, deleted_at NOTNULL, n_chars
        FROM provenance p JOIN traces USING (trace_key) WHERE starts_with(p.source_file, ?) GROUP BY ALL ORDER BY 2"""
    return db.rows(sql, [prefix])
