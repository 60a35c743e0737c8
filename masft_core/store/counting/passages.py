"""Counts over the labels behind the cached verdicts. Labels are many, so only a page of them ever leaves DuckDB."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from masft_core.model import FIFTHS
from masft_core.store.counting.queries import REVIEW_ORDER, Counted
from masft_core.store.counting.rule import DISPUTED, PRESENT
from masft_core.store.database import Reader

LABEL_ORDER = "start_turn NULLS FIRST, start_offset, end_turn, end_offset, mode_id, label_id"
_POSITION = "((start_turn + 0.5::DOUBLE) / n_turns)"
_PART = f"(floor({_POSITION} * {FIFTHS})::INTEGER + 1)"


@dataclass(frozen=True)
class Wanted:
    behind: Literal["present", "disputed"] = "present"
    """The verdict that a label's mode must have."""
    codes: tuple[str, ...] = ()
    agent: str | None = None
    part: int | None = None
    """The fifth of the trace in which the span starts."""


def _labels(counted: Counted, wanted: Wanted = Wanted()) -> tuple[str, list[object]]:
    """Those of the counted reviews. One that was outvoted is evidence of nothing, and so is an annotator's where an
    adjudicator has labelled the same mode."""
    cache, rule = counted.cache, counted.cache.rule
    reviews = f"(FROM {counted.reviews} WHERE counted AND NOT awaits_labels)"
    rows = (
        f"FROM {rule.parts('labels')} JOIN {reviews} USING (trace_key, review_id) JOIN {rule.entries} USING (mode_id)"
    )
    given = {
        "code IN (SELECT unnest(?::VARCHAR[]))": list(wanted.codes),
        "agent = ?": wanted.agent,
        f"{_PART} = ?": wanted.part,
    }
    given = {condition: value for condition, value in given.items() if value}
    verdict = rule.each(lambda place: f"WHEN {place} THEN verdict.@", " ", initial="WHEN -1 THEN NULL")
    joined = f"JOIN {cache.verdicts} verdict USING (trace_key)"
    where = [*given, f"CASE place {verdict} END = {PRESENT if wanted.behind == 'present' else DISPUTED}"]
    if wanted.behind == "present":
        spoken = f"SELECT DISTINCT row, place {rows} WHERE source = 'adjudicated'"
        joined += f" LEFT JOIN (SELECT *, true AS is_settled FROM ({spoken})) USING (row, place)"
        where.append("(is_settled IS NULL OR source = 'adjudicated')")
    return f"{rows} {joined} WHERE {' AND '.join(where)}", list(given.values())


def positions(counted: Counted) -> pd.DataFrame:
    """By `code`: the `n` traces with a span, the `median` position of the first, and the traces in each fifth."""
    in_parts = ", ".join(f'count_if(parts & {1 << part} > 0)::BIGINT AS "{part}"' for part in range(1, FIFTHS + 1))
    return counted.frame(f"""
        SELECT code, count(*) AS n, median(first) AS median, {in_parts} FROM (
            SELECT code, min({_POSITION}) AS first, bit_or(1 << {_PART}) AS parts
            {_labels(counted)[0]} AND start_turn NOTNULL GROUP BY code, row)
        GROUP BY code""")


def agents(counted: Counted, groups: NDArray[np.integer]) -> pd.DataFrame:
    """The `traces` of each `group`, `agent` and `mode`, and the group's `n` with any agent for the mode."""
    sql = f"""
        WITH named AS (
            FROM (SELECT DISTINCT row, agent, code AS mode {_labels(counted)[0]} AND agent <> '')
            JOIN groups USING (row))
        FROM (SELECT "group", agent, mode, count(*) AS traces FROM named GROUP BY ALL)
        JOIN (SELECT "group", mode, count(DISTINCT row) AS n FROM named GROUP BY ALL) USING ("group", mode)
        ORDER BY "group", agent, mode"""
    return counted.frame(sql, groups={"row": np.arange(len(groups)), "group": groups})


def first_spans(counted: Counted, wanted: Wanted = Wanted()) -> NDArray[np.float64]:
    """Traces by modes: a number that orders the start of the first span, or NaN."""
    labels, params = _labels(counted, wanted)
    start = "(start_turn::BIGINT << 31) + start_offset"
    sql = f"SELECT row, place, min({start}) {labels} AND start_turn NOTNULL GROUP BY ALL"
    with counted.open() as db:
        rows, places, starts = (column.to_numpy() for column in db.arrow(sql, params).columns)
    grid = np.full((len(counted.chosen), len(counted.cache.rule.codebook.modes)), np.nan)
    grid[rows, places] = starts
    return grid


def first_turns(counted: Counted, wanted: Wanted) -> pd.DataFrame:
    """The `row` of each trace that has such a label, and the first `start_turn`."""
    labels, params = _labels(counted, wanted)
    return counted.frame(f"SELECT row, min(start_turn) AS start_turn {labels} GROUP BY 1", params)


def on_traces(counted: Counted, wanted: Wanted, rows: Sequence[int]) -> pd.DataFrame:
    labels, params = _labels(counted, wanted)
    return counted.frame(
        f"SELECT row, label_id, code AS mode, start_turn, agent, quote, note, annotator {labels} "
        f"AND row IN (SELECT unnest(?::BIGINT[])) ORDER BY {REVIEW_ORDER}, {LABEL_ORDER}",
        [*params, list(rows)],
    )


def examples(counted: Counted, code: str, pinned: Sequence[str], most: int) -> pd.DataFrame:
    """Passages of one mode: those with these label ids first, then those with a note."""
    labels, params = _labels(counted, Wanted(codes=(code,)))
    return counted.frame(
        f"SELECT row, label_id, quote, note {labels} AND quote NOTNULL ORDER BY list_contains(?::VARCHAR[], label_id) "
        f"DESC, note = '', {REVIEW_ORDER}, {LABEL_ORDER} LIMIT {int(most)}",
        [*params, list(pinned)],
    )


def causes(counted: Counted, *, deciding: bool) -> pd.DataFrame:
    """Primary attributions; with `deciding`, of the counted reviews, and only an adjudicator's where there is one."""
    only = """AND counted AND NOT awaits_labels
        QUALIFY (source = 'adjudicated') = bool_or(source = 'adjudicated') OVER (PARTITION BY row)"""
    return counted.frame(f"""
        SELECT * FROM (
            SELECT row, by_id, review_id, annotator, source, round, rank, agent, turn, reason
            FROM {counted.cache.rule.parts("attributions")} JOIN {counted.reviews} USING (trace_key, review_id)
            WHERE true {only if deciding else ""})
        WHERE rank = 1 ORDER BY {REVIEW_ORDER}""")


def spans(counted: Counted, review_ids: pd.Series) -> pd.DataFrame:
    """Of these reviews: the `review`'s place among them, the `mode`'s among the modes, and both ends."""
    rule = counted.cache.rule
    sql = f"""SELECT review, place AS mode, start_turn, start_offset, end_turn, end_offset
        FROM {rule.parts("labels")} JOIN wanted USING (review_id) JOIN {rule.entries} USING (mode_id)
        WHERE start_turn NOTNULL AND place >= 0"""
    return counted.frame(sql, wanted={"review_id": review_ids, "review": np.arange(len(review_ids), dtype=np.int32)})


def sightings(counted: Counted, left_out: list[str]) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The `row` of each finished review in order of time, with the `number` of codes that it is the first to find in
    its trace. And the first two such sightings of each `code`: which `review` made it, and whether it `is_first`."""
    ctes = f"""
        WITH done AS (
            SELECT row, review_id, row_number() OVER (ORDER BY finished_at, {REVIEW_ORDER}) - 1 AS review
            FROM {counted.reviews} WHERE status = 'finished'),
        found AS (
            SELECT code, min(review) AS review FROM {counted.cache.rule.parts("labels")}
            JOIN done USING (review_id) JOIN {counted.cache.rule.entries} USING (mode_id)
            WHERE NOT list_contains($1::VARCHAR[], code) GROUP BY code, row)"""
    with counted.open() as db:
        return db.frame(
            f"""{ctes}
            SELECT row, coalesce(number, 0) AS number FROM done
            LEFT JOIN (SELECT review, count(*) AS number FROM found GROUP BY 1) USING (review) ORDER BY review
        """,
            [left_out],
        ), db.frame(
            f"""{ctes}
            SELECT code, unnest(two) AS review, review = two[1] AS is_first
            FROM (SELECT code, min(review, 2) AS two FROM found GROUP BY 1) ORDER BY code""",
            [left_out],
        )


def label_count(db: Reader) -> int:
    return db.value("SELECT count(*) FROM labels")
