"""All reviews, labels and attributions as DataFrames, read at one moment."""

from dataclasses import dataclass

import pandas as pd

from masft_core.store.store import Store

TABLES = ("traces", "reviews", "labels", "attributions", "tombstones")


@dataclass(frozen=True)
class Frames:
    """Rows as stored, of traces that are not deleted. `review_row` is the review's position in `reviews`."""

    reviews: pd.DataFrame
    labels: pd.DataFrame
    attributions: pd.DataFrame


_NUMBERED = """
    WITH numbered AS (
        SELECT row_number() OVER (ORDER BY trace_id, source, annotator, round) - 1 AS review_row, trace_id, reviews.*
        FROM reviews JOIN traces USING (trace_key) WHERE deleted_at IS NULL)
"""


def _children(table: str, order: str) -> str:
    return f"""{_NUMBERED} SELECT review_row, {table}.* EXCLUDE (trace_key, review_id)
        FROM {table} JOIN numbered USING (trace_key, review_id) ORDER BY review_row, {order}"""


def load(store: Store) -> Frames:
    """The order depends on content alone, so two projects with the same labels give the same rows."""

    def read() -> Frames:
        with store.labels.snapshot() as db:
            return Frames(
                reviews=db.frame(f"""{_NUMBERED}, gone AS (
                        SELECT review_id, string_agg(label_id || '@' || deleted_at, ' ' ORDER BY label_id) AS ids
                        FROM tombstones GROUP BY review_id)
                    SELECT numbered.* EXCLUDE (review_row), coalesce(ids, '') AS deleted_labels
                    FROM numbered LEFT JOIN gone USING (review_id) ORDER BY review_row"""),
                labels=db.frame(
                    _children("labels", "start_turn NULLS FIRST, start_offset, end_turn, end_offset, mode_id, label_id")
                ),
                attributions=db.frame(_children("attributions", "rank")),
            )

    return store.labels.cached("frames", TABLES, read)


def overview(store: Store) -> pd.DataFrame:
    """A row for each review and mode that it has labels for, with their number and best score."""
    sql = """
        SELECT trace_key, annotator, source, round, mode_id, n, score
        FROM (SELECT review_id, mode_id, count(*) AS n, max(score) AS score FROM labels GROUP BY ALL)
        JOIN reviews USING (review_id)"""
    return store.labels.cached("overview", TABLES, lambda: store.labels.frame(sql))


def reviewers(store: Store) -> pd.DataFrame:
    """Who has a review of which trace, and how far it is."""
    sql = "SELECT trace_key, annotator, source, round, status FROM reviews"
    return store.labels.cached("reviewers", TABLES, lambda: store.labels.frame(sql))
