"""What the verdict cache says about some traces, short of their labels. A trace is named by its `row` among them."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from masft_core.model import MACHINE_SOURCES
from masft_core.store.counting.rule import UNCOVERED
from masft_core.store.counting.verdict_cache import VerdictCache
from masft_core.store.database import Reader, key_filter
from masft_core.store.labels.judge_versions import JUDGE_SQL

REVIEW_ORDER = "by_id, source, annotator, round"
"""It depends on content alone, so two projects with the same labels give the same rows."""


@dataclass(frozen=True)
class Counted:
    cache: VerdictCache
    chosen: pa.Table
    """`trace_key`, `row`, `n_turns`, and `by_id`: the trace's place in the order of ids."""

    @contextmanager
    def open(self, **more: object) -> Iterator[Reader]:
        with self.cache.current() as db, db.given(chosen=self.chosen, **more):
            yield db

    @property
    def reviews(self) -> str:
        return f"(FROM {self.cache.reviews} JOIN chosen USING (trace_key))"

    def frame(self, sql: str, params: Sequence[object] = (), **more: object) -> pd.DataFrame:
        with self.open(**more) as db:
            return db.frame(sql, params)


def verdicts(counted: Counted, db: Reader) -> NDArray[np.int8]:
    """Traces by modes."""
    rule = counted.cache.rule
    sql = f"SELECT {rule.each('@', initial='row')} FROM {counted.cache.verdicts} JOIN chosen USING (trace_key)"
    rows, *columns = (column.to_numpy() for column in db.arrow(sql).columns)
    grid = np.full((len(columns), len(counted.chosen)), UNCOVERED, dtype=np.int8)
    for place, column in enumerate(columns):
        grid[place, rows] = column
    return grid.T


def kinds(counted: Counted, db: Reader) -> pd.DataFrame:
    """The number `n` of reviews that are alike in every other column."""
    columns = "annotator, source, credit, status, is_finished_now, counted, awaits_labels, came_alone"
    return db.frame(f"SELECT {columns}, count(*) AS n FROM {counted.reviews} GROUP BY ALL")


def finished(counted: Counted, db: Reader, *, adjudicated: bool = False, source: str | None = None) -> pd.DataFrame:
    """The finished reviews with their states; with `adjudicated`, only on the traces that have an adjudication.

    They come in no order, since sorting would take longer than all the rest.
    """
    columns = counted.cache.rule.each(
        "@", initial="row, by_id, review_id, annotator, source, round, has_spans, finished_at"
    )
    where = "status = 'finished' AND source = coalesce(?, source)"
    if adjudicated:
        where += f" AND trace_key IN (SELECT trace_key FROM {counted.cache.reviews} WHERE source = 'adjudicated')"
    return db.frame(f"SELECT {columns} FROM {counted.reviews} WHERE {where}", [source])


def authors(cache: VerdictCache, keys: Sequence[int]) -> pd.DataFrame:
    with cache.current() as db:
        return db.frame(f"SELECT DISTINCT trace_key, annotator, source FROM {cache.reviews} WHERE {key_filter(keys)}")


def judged_outcomes(cache: VerdictCache) -> dict[int, str]:
    """By trace key, the outcome that the latest adjudication gives, or else most of the annotators."""
    sql = f"""
        WITH latest AS (
            FROM {cache.reviews}
            WHERE status = 'finished' AND outcome IN ('success', 'failure') AND source NOT IN {MACHINE_SOURCES}
            QUALIFY 1 = row_number() OVER (
                PARTITION BY trace_key, source, if(source = 'adjudicated', '', annotator)
                ORDER BY finished_at DESC, round DESC, annotator DESC))
        SELECT trace_key, coalesce(
            min(outcome) FILTER (source = 'adjudicated'),
            ['failure', 'unknown', 'success'][2 + sign(sum(if(outcome = 'success', 1, -1)))])
        FROM latest GROUP BY 1"""
    with cache.current() as db:
        return dict(db.rows(sql))


def labelled(counted: Counted, annotator: str | None) -> pd.DataFrame:
    """By `row`, as `entries`, a 1 or 0 for each entry of the codebook: whether this person, or any, has tagged it."""
    whose = f"source NOT IN {MACHINE_SOURCES} AND ($1 IS NULL OR (annotator = $1 AND source = 'human'))"
    sql = f"SELECT row, bit_or(labelled)::VARCHAR AS entries FROM {counted.reviews} WHERE {whose} GROUP BY 1"
    return counted.frame(sql, [annotator])


def suspicion(counted: Counted) -> pd.DataFrame:
    """By `row`, the `chance` that at least one suggested mode is right, were they independent."""
    return counted.frame(f"""
        SELECT row, 1 - product(1 - best) AS chance FROM (
            SELECT row, max(score) AS best FROM (
                SELECT row, mode_id, coalesce(max(score), 0.5) AS score
                FROM labels JOIN {counted.reviews} USING (trace_key, review_id)
                WHERE source IN {MACHINE_SOURCES} AND annotator = {JUDGE_SQL} GROUP BY row, mode_id, review_id)
            GROUP BY row, mode_id)
        GROUP BY row""")


def sizes(counted: Counted) -> pd.DataFrame:
    """By `row`, in the order of ids: how many rows each table has of a reviewed trace, with the reviews that are
    finished and `clean`, and the labels that are `pending` in unfinished ones."""
    joins = "".join(
        f" LEFT JOIN (SELECT review_id, count(*) AS n_{table} FROM {counted.cache.rule.parts(table)} GROUP BY 1)"
        " USING (review_id)"
        for table in ("labels", "attributions")
    )
    sums = {
        "reviews": "1",
        "matrix": "status = 'finished'",
        "labels": "n_labels",
        "attributions": "n_attributions",
        "clean": "status = 'finished' AND n_labels IS NULL AND NOT awaits_labels",
        "pending": "if(status = 'finished', 0, n_labels)",
    }
    columns = ", ".join(f"coalesce(sum(({value})::BIGINT), 0)::BIGINT AS {name}" for name, value in sums.items())
    return counted.frame(f"SELECT row, {columns} FROM {counted.reviews} {joins} GROUP BY row, by_id ORDER BY by_id")


def count_reviews(counted: Counted) -> int:
    with counted.open() as db:
        return db.value(f"SELECT count(*) FROM {counted.reviews}")


def adjudications(counted: Counted) -> list[tuple[str, str, list[list[str]]]]:
    """The details and finishing time of each adjudication that counts, with the id and the time of the last change of
    each finished review in its round."""
    with counted.open() as db:
        return db.rows(f"""
            SELECT final.details, final.finished_at, coalesce((
                SELECT list([own.review_id, own.updated_at]) FROM reviews own
                WHERE own.trace_key = final.trace_key AND own.round = final.round
                    AND own.source = 'human' AND own.status = 'finished'), [])
            FROM reviews final
            WHERE review_id IN (SELECT review_id FROM {counted.reviews} WHERE counted AND source = 'adjudicated')""")
