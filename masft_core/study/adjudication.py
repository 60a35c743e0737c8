"""The adjudication queue: which traces are in dispute, and which decisions no longer hold."""

from dataclasses import replace

import numpy as np
import orjson
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from masft_core.access.selection import EVERYTHING, Selection
from masft_core.dataframes import indices_among, rows_of
from masft_core.reports.agreement.disagreements import WEIGHTS, disagreements, ranking
from masft_core.reports.agreement.panels import Panels
from masft_core.reports.counting.cautions import overruled_rounds
from masft_core.reports.counting.kept_rows import KeptRows
from masft_core.reports.counting.population import Population
from masft_core.reports.counting.verdict_cache import VERDICT_TABLES, Chosen, chosen_by, counted_for, kept
from masft_core.review.storage import is_stale
from masft_core.runtime.operations import Context, operation
from masft_core.store.counting import disputes, queries
from masft_core.store.counting.queries import REVIEW_ORDER, Counted
from masft_core.store.counting.verdict_cache import VerdictCache
from masft_core.store.labels import rounds

_ROW_AND_ROUND = ["row", "round"]
_REVIEW_KEYS = [*_ROW_AND_ROUND, "by_id", "review_id", "annotator", "has_spans", "finished_at"]


@operation(lead=True)
def adjudication_queue(ctx: Context, selection: Selection = EVERYTHING) -> pd.DataFrame:
    """A row for each trace and round with two finished reviews or an adjudication, worst first.

    `trace_id, round, name, system, score`, a count for each kind of disagreement, the `modes` in dispute, the number of
    finished `reviews` and of those `to_come`, and the `state`: `open`, `started`, `stale`, `done` or `agreed`.
    `overruled` counts the modes on which an earlier round's adjudication decides against this round.
    An adjudicator works from the reviews as they stand now, reveals or not, so the queue does too.
    """
    selection = replace(selection, source=None, annotator=None, before_reveal=False)
    chosen = chosen_by(ctx, selection)
    cache = counted_for(ctx, selection, chosen).cache

    def rows_at(places: NDArray[np.intp]) -> pd.DataFrame:
        some = chosen if len(places) == len(chosen.table) else Chosen(chosen.table.take(places).reset_index(drop=True))
        found = _rows(ctx, some, cache)
        return found.assign(row=places[found["row"].to_numpy(int)])

    queue = kept(ctx, "adjudication queues", VERDICT_TABLES, (ctx.actor, selection), KeptRows)
    return queue.current(ctx, chosen, cache, rows_at, _worst_first).drop(columns="row")


def _worst_first(rows: pd.DataFrame) -> pd.DataFrame:
    if rows.empty:
        return rows
    # pandas would first rank every name and id.
    order = {"score": "descending", "name": "ascending", "round": "ascending", "trace_id": "ascending"}
    places = pc.sort_indices(pa.table({column: rows[column] for column in order}), list(order.items()))
    return rows.take(places.to_numpy()).reset_index(drop=True)


def _rows(ctx: Context, chosen: Chosen, cache: VerdictCache) -> pd.DataFrame:
    """Traces go by their `row` until the end, since ids are slow to join on."""
    counted = Counted(cache, chosen.rows)
    with counted.open() as db:
        found = Population(ctx, chosen, counted, db)
        matrix = found.with_verdicts(queries.finished(counted, db, source="human"), _REVIEW_KEYS)
        on_adjudicated = found.matrix(db, adjudicated=True)
    modes = [mode.code for mode in found.codebook.failures]
    panels = Panels(matrix, modes, every_round=True)
    items = ranking(panels, disagreements(panels, found))
    adjudications = _adjudications(disputes.on_adjudicated(counted))
    if items.empty and adjudications.empty:
        return found.with_ids(items)

    def by_row(rows: pd.DataFrame) -> pd.DataFrame:
        return rows.assign(row=indices_among(chosen.table["trace_id"], rows["trace_id"])).drop(columns="trace_id")

    overruled = by_row(overruled_rounds(on_adjudicated.sort_values(REVIEW_ORDER.split(", ")), modes))
    overruled = overruled.groupby(_ROW_AND_ROUND)["mode"].agg(overruled="size", against=", ".join).reset_index()
    to_come = by_row(pd.DataFrame(rounds.unfinished(ctx.store.labels), columns=["trace_id", "round", "to_come"]))
    n_reviews = matrix[_ROW_AND_ROUND].value_counts(sort=False).rename("reviews").reset_index()
    items = items.merge(adjudications.merge(overruled, how="outer"), how="outer", on=_ROW_AND_ROUND)
    items = items.merge(n_reviews, how="left", on=_ROW_AND_ROUND).merge(to_come, how="left", on=_ROW_AND_ROUND)
    counts = [*WEIGHTS, "overruled", "reviews", "to_come"]
    items[counts] = items[counts].astype(float).fillna(0).astype(int)
    items = items.fillna({"score": 0.0, "modes": ""})
    items["score"] += WEIGHTS["verdict"] * items["overruled"]
    items["modes"] = items["modes"].mask(items["modes"] == "", items.pop("against").fillna("").astype("str"))
    items["state"] = items["state"].mask(items["state"].isna() & (items["overruled"] > 0), "stale")
    items["state"] = items["state"].fillna((items["score"] > 0).map({True: "open", False: "agreed"}))
    traces = chosen.table[["trace_id", "name", "system"]].take(items["row"].to_numpy(int)).reset_index(drop=True)
    return pd.concat([traces[["trace_id"]], items, traces[["name", "system"]]], axis=1)


def _adjudications(reviews: pd.DataFrame) -> pd.DataFrame:
    """The `state` of each trace and round that has one. The latest finished adjudication is the one that counts."""
    finals = reviews[reviews["source"] == "adjudicated"].query("status != 'skipped'")
    finals = finals.sort_values("finished_at").drop_duplicates(_ROW_AND_ROUND, keep="last")
    originals = reviews[(reviews["source"] == "human") & (reviews["status"] == "finished")]
    originals = originals[originals["row"].isin(finals["row"])]
    versions: dict[tuple[int, str], list[tuple[str, str]]] = {}
    for review in rows_of(originals[[*_ROW_AND_ROUND, "review_id", "updated_at"]]):
        versions.setdefault((review.row, review.round), []).append((review.review_id, review.updated_at))

    def state(status: str, details: str, finished_at: str, current: list[tuple[str, str]]) -> str:
        if status != "finished":
            return "started"
        return "stale" if is_stale(orjson.loads(details), finished_at, current) else "done"

    states = [
        state(final.status, final.details, final.finished_at, versions.get((final.row, final.round), []))
        for final in rows_of(finals)
    ]
    return finals[_ROW_AND_ROUND].assign(state=pd.array(states, dtype="str"))
