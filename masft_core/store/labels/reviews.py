"""Reviews with their labels and attributions, one trace at a time or in bulk."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import fields
from functools import cache
from operator import itemgetter
from typing import Any, TypeVar

import orjson

from masft_core.model import Attribution, Label, Review, Span
from masft_core.store.database import Reader, Transaction, key_filter, within_trace

T = TypeVar("T", Review, Label, Attribution)
Codec = tuple[Callable[[Any], str], Callable[[str], Any]]

SPAN_COLUMNS = tuple(field.name for field in fields(Span))
_WHOSE = itemgetter("source", "annotator", "round")
_AMONG = "review_id IN (SELECT unnest(string_split(?, ' ')))"
_NOT_A_COLUMN = ("trace_id", "span", "labels", "attributions", "deleted_labels")
_AS_TEXT: dict[object, Codec] = {
    tuple[str, ...]: (" ".join, lambda text: tuple(text.split())),
    tuple[int, ...]: (lambda numbers: " ".join(map(str, numbers)), lambda text: tuple(map(int, text.split()))),
    dict[str, str]: (lambda value: orjson.dumps(value, option=orjson.OPT_SORT_KEYS).decode(), orjson.loads),
}


@cache
def _columns(kind: type) -> dict[str, Codec | None]:
    """A record's fields in `model.py` are its columns. Those of a type that DuckDB lacks are stored as text."""
    return {field.name: _AS_TEXT.get(field.type) for field in fields(kind) if field.name not in _NOT_A_COLUMN}


def _record(value: Review | Label | Attribution) -> dict[str, Any]:
    kind: type = type(value)
    columns = _columns(kind).items()
    return {name: codec[0](getattr(value, name)) if codec else getattr(value, name) for name, codec in columns}


def restored(kind: type[T], record: Mapping[str, Any], **others: Any) -> T:
    key: type = kind
    values = {name: codec[1](record[name]) if codec else record[name] for name, codec in _columns(key).items()}
    return kind(**values, **others)


def review_record(review: Review) -> dict[str, Any]:
    return {**_record(review), "review_id": review.review_id}


def label_record(label: Label) -> dict[str, Any]:
    return _record(label) | {name: getattr(label.span, name, None) for name in SPAN_COLUMNS}


attribution_record = _record


def modes_in_snapshot(state: Mapping[str, Any]) -> set[str]:
    """The ids of the modes that a decoded `before_reveal` mentions."""
    return {*state["modes_covered"].split(), *state["unsure"].split(), *(row["mode_id"] for row in state["labels"])}


def restored_label(record: Mapping[str, Any]) -> Label:
    span = [record[name] for name in SPAN_COLUMNS]
    return restored(Label, record, span=None if span[0] is None else Span(*span))


def read(
    db: Reader, trace_ids: Mapping[int, str], review_id: str | None = None, *, whole: bool = True
) -> dict[str, Review]:
    """The reviews of these traces (ids by key), by review id. Unless `whole`, without labels and attributions.

    A `review_id` picks one review of a single trace.
    """
    where, params = key_filter(list(trace_ids)), []
    if review_id:
        [key] = trace_ids
        where, params = within_trace(key, "review_id"), [review_id]
    reviews = {
        record["review_id"]: restored(Review, record, trace_id=trace_ids[record["trace_key"]])
        for record in sorted(db.records(f"SELECT * FROM reviews WHERE {where}", params), key=_WHOSE)
    }
    if not whole or not reviews:
        return reviews
    for record in db.records(f"FROM labels WHERE {where} ORDER BY {', '.join(SPAN_COLUMNS)}, label_id", params):
        if review := reviews.get(record["review_id"]):
            review.labels.append(restored_label(record))
    for record in db.records(f"FROM attributions WHERE {where} ORDER BY rank", params):
        if review := reviews.get(record["review_id"]):
            review.attributions.append(restored(Attribution, record))
    for record in db.records(f"FROM tombstones WHERE {where}", params):
        if review := reviews.get(record["review_id"]):
            review.deleted_labels[record["label_id"]] = record["deleted_at"]
    return reviews


def not_covering(db: Reader, annotator: str, mode_ids: Sequence[str]) -> list[tuple[int, Review, list[str]]]:
    """Somebody's finished reviews that lack one of these ids, oldest first, with trace key and labelled modes."""
    records = db.records(
        """WITH lacking AS (
            SELECT reviews.*, trace_id FROM reviews JOIN traces USING (trace_key)
            WHERE annotator = ? AND source = 'human' AND status = 'finished' AND deleted_at IS NULL
                AND NOT list_has_all(string_split(modes_covered, ' '), ?::VARCHAR[]))
        SELECT * FROM lacking LEFT JOIN (
            SELECT review_id, list(DISTINCT mode_id) AS labelled
            FROM labels SEMI JOIN lacking USING (trace_key, review_id) GROUP BY 1) USING (review_id)
        ORDER BY finished_at, review_id""",
        [annotator, list(mode_ids)],
    )
    return [
        (row["trace_key"], restored(Review, row, trace_id=row["trace_id"]), row["labelled"] or []) for row in records
    ]


def find_labels(db: Reader, label_ids: Sequence[str]) -> list[tuple[str, int, str, str, str, int, str | None]]:
    """(label id, trace key, annotator, source, round, first turn, quote)."""
    return db.rows(
        "SELECT label_id, trace_key, annotator, source, round, start_turn, quote FROM labels "
        "JOIN reviews USING (trace_key, review_id) WHERE label_id IN (SELECT unnest(?::VARCHAR[]))",
        [list(label_ids)],
    )


def replace(tx: Transaction, keys: Mapping[str, int], reviews: Sequence[Review]) -> None:
    """Store whole reviews in place of any with the same ids. `keys` has each trace id's key."""
    by_id = {review.review_id: review for review in reviews}
    if not by_id:
        return
    where = f"{key_filter([keys[review.trace_id] for review in reviews])} AND {_AMONG}"
    rows: dict[str, list[dict[str, Any]]] = {"reviews": [], "labels": [], "attributions": [], "tombstones": []}
    for review_id, review in by_id.items():
        owner = {"trace_key": keys[review.trace_id], "review_id": review_id}
        rows["reviews"].append(owner | review_record(review))
        rows["labels"] += [owner | label_record(label) for label in review.labels]
        rows["attributions"] += [owner | attribution_record(item) for item in review.attributions]
        rows["tombstones"] += [owner | {"label_id": i, "deleted_at": at} for i, at in review.deleted_labels.items()]
    for table, records in rows.items():
        tx.delete(table, where, [" ".join(by_id)])
        tx.insert(table, records)


def remove(tx: Transaction, key: int, review_id: str) -> None:
    for table in ("reviews", "labels", "attributions", "tombstones"):
        tx.delete(table, within_trace(key, "review_id"), [review_id])


def put_header(tx: Transaction, key: int, review: Review, stored: Mapping[str, Any] | None) -> None:
    """Store a review's own fields. `stored` is its `review_record` as last read, or None for a new one."""
    record = review_record(review)
    if stored is None:
        tx.insert("reviews", [{"trace_key": key, **record}])
    elif changed := {name: value for name, value in record.items() if value != stored[name]}:
        tx.update("reviews", changed, within_trace(key, "review_id"), [review.review_id])


def put_label(tx: Transaction, key: int, review_id: str, label: Label) -> None:
    where, params = within_trace(key, "review_id", "label_id"), [review_id, label.label_id]
    seen = f"SELECT 'labels' FROM labels WHERE {where} UNION ALL SELECT 'tombstones' FROM tombstones WHERE {where}"
    for (table,) in tx.rows(seen, params * 2):
        tx.delete(table, where, params)
    tx.insert("labels", [{"trace_key": key, "review_id": review_id, **label_record(label)}])


def delete_label(tx: Transaction, key: int, review_id: str, label_id: str, deleted_at: str) -> None:
    """Leaves a tombstone, so that an older export cannot bring the label back."""
    for table in ("labels", "tombstones"):
        tx.delete(table, within_trace(key, "review_id", "label_id"), [review_id, label_id])
    tx.insert(
        "tombstones", [{"trace_key": key, "review_id": review_id, "label_id": label_id, "deleted_at": deleted_at}]
    )


def set_attributions(tx: Transaction, key: int, review_id: str, attributions: Sequence[Attribution]) -> None:
    tx.delete("attributions", within_trace(key, "review_id"), [review_id])
    owner = {"trace_key": key, "review_id": review_id}
    tx.insert("attributions", [owner | attribution_record(item) for item in attributions])


def machine_details(db: Reader, annotator: str, name: str) -> dict[str, str]:
    sql = (
        "SELECT trace_id, details FROM reviews JOIN traces USING (trace_key) "
        "WHERE annotator = ? AND source IN ('model', 'detector')"
    )
    return {trace_id: value for trace_id, text in db.rows(sql, [annotator]) if (value := orjson.loads(text).get(name))}


def own_with_detail(db: Reader, annotator: str, words: str) -> list[Review]:
    """Somebody's finished reviews with these words in their details, without their labels."""
    sql = """SELECT reviews.*, trace_id FROM reviews JOIN traces USING (trace_key)
        WHERE annotator = ? AND source = 'human' AND status = 'finished' AND contains(details, ?)"""
    return [restored(Review, row, trace_id=row["trace_id"]) for row in db.records(sql, [annotator, words])]


def with_detail(db: Reader, names: Sequence[str]) -> set[str]:
    """Ids of the traces on which a person's review has one of these details."""
    sql = """SELECT trace_id FROM reviews JOIN traces USING (trace_key)
        WHERE source = 'human' AND details <> '{}' AND list_has_any(json_keys(details), ?::VARCHAR[])"""
    return {trace_id for (trace_id,) in db.rows(sql, [list(names)])}
