"""Whole reviews, labels and attributions as DataFrames, for the tables that list them."""

from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from masft_core.store.counting.passages import LABEL_ORDER
from masft_core.store.counting.queries import REVIEW_ORDER, Counted
from masft_core.store.database import Reader

_DELETED = "string_agg(label_id || '@' || deleted_at, ' ' ORDER BY label_id) AS deleted_labels"


@dataclass(frozen=True)
class Frames:
    """`review_row` is the review's position in `reviews`."""

    reviews: pd.DataFrame
    labels: pd.DataFrame
    attributions: pd.DataFrame


def read(counted: Counted, db: Reader, mode_ids: Sequence[str] | None) -> Frames:
    """With `mode_ids`, only the labels that were made with one of them. `n_labels` counts all."""
    rule = counted.cache.rule
    numbered = f"""WITH numbered AS (
        SELECT row_number() OVER (ORDER BY {REVIEW_ORDER}) - 1 AS review_row, trace_key, review_id, row, counted,
            labelled::VARCHAR AS labelled
        FROM {counted.reviews})"""

    def parts(table: str, order: str, where: str = "true", *params: object) -> pd.DataFrame:
        return db.frame(
            f"""{numbered} SELECT review_row, parts.* EXCLUDE (trace_key, review_id)
            FROM {rule.parts(table)} parts JOIN numbered USING (trace_key, review_id)
            WHERE {where} ORDER BY review_row, {order}""",
            params,
        )

    def by_review(rows: str, value: str) -> str:
        ours = f"{rows} SEMI JOIN numbered USING (trace_key, review_id)"
        return f"LEFT JOIN (SELECT review_id, {value} FROM {ours} GROUP BY 1) USING (review_id)"

    only = () if mode_ids is None else ("mode_id IN (SELECT unnest(?::VARCHAR[]))", list(mode_ids))
    return Frames(
        reviews=db.frame(f"""{numbered}
            SELECT * EXCLUDE (review_row, is_finished_now) REPLACE (
                coalesce(deleted_labels, '') AS deleted_labels, coalesce(n_labels, 0) AS n_labels)
            FROM numbered JOIN {rule.reviews()} USING (trace_key, review_id)
            {by_review("tombstones", _DELETED)}
            {by_review(rule.parts("labels"), "count(*) AS n_labels")}
            ORDER BY review_row"""),
        labels=parts("labels", LABEL_ORDER, *only),
        attributions=parts("attributions", "rank"),
    )
