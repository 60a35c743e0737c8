"""The order in which somebody meets traces: their round's, or that of import."""

from collections.abc import Sequence

from masft_core.store.database import Reader
from masft_core.store.labels.traces import IMPORT_ORDER

_OWN = "FROM reviews WHERE annotator = ? AND source = 'human'"
_DONE = f"{_OWN} AND status IN ('finished', 'skipped')"


def assigned(db: Reader, annotator: str) -> list[tuple[str, str, bool]]:
    """(round, trace id, whether they have finished or skipped it) in open rounds, in the order of work."""
    return db.rows(
        "SELECT a.round, t.trace_id, done.trace_key NOTNULL FROM assignments a "
        "JOIN rounds r ON r.name = a.round JOIN traces t ON t.trace_key = a.trace_key "
        f"LEFT JOIN (SELECT trace_key, round {_DONE}) done "
        "ON done.trace_key = a.trace_key AND done.round = a.round "
        "WHERE a.annotator = ? AND r.ended_at IS NULL AND t.deleted_at IS NULL ORDER BY r.created_at, a.position",
        [annotator, annotator],
    )


def _place(key: int) -> str:
    return f"(SELECT coalesce(min({IMPORT_ORDER}), 0) FROM traces WHERE trace_key = {int(key)})"


def next_unfinished(db: Reader, annotator: str, after: int, but_for: Sequence[str]) -> str | None:
    """The next trace that they have neither finished nor skipped, going round to the first after the last.

    The reviews with the ids `but_for` finish nothing.
    """
    return db.value(
        f"SELECT arg_min(trace_id, ({IMPORT_ORDER} < {_place(after)}, {IMPORT_ORDER})) FROM traces "
        f"WHERE deleted_at IS NULL AND trace_key != {int(after)} AND trace_key NOT IN "
        f"(SELECT trace_key {_DONE} AND review_id NOT IN (SELECT unnest(?::VARCHAR[])))",
        [annotator, list(but_for)],
    )


def position_among_all(db: Reader, key: int) -> tuple[str | None, str | None, int, int]:
    """The ids of the traces before and after this one, this one's position from 1, and how many there are."""
    before, after = (f"FILTER ({IMPORT_ORDER} {sign} {_place(key)})" for sign in "<>")
    [(previous, following, position, total)] = db.rows(
        f"SELECT arg_max(trace_id, {IMPORT_ORDER}) {before}, arg_min(trace_id, {IMPORT_ORDER}) {after}, "
        f"count(*) {before} + 1, count(*) FROM traces WHERE deleted_at IS NULL"
    )
    return previous, following, position, total


def last_in_progress(db: Reader, annotator: str) -> str | None:
    return db.value(
        f"SELECT arg_max(trace_id, updated_at) FROM (SELECT trace_key, updated_at {_OWN} AND status = 'in_progress') "
        "JOIN traces USING (trace_key) WHERE deleted_at IS NULL",
        [annotator],
    )


def first(db: Reader) -> str | None:
    return db.value(f"SELECT arg_min(trace_id, {IMPORT_ORDER}) FROM traces WHERE deleted_at IS NULL")
