"""The adjudication queue: which traces are in dispute, and which decisions no longer hold."""

import threading
import weakref
from dataclasses import replace

import orjson
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from masft_core.access.selection import EVERYTHING, Selection
from masft_core.dataframes import rows_of
from masft_core.reports.agreement.disagreements import WEIGHTS, disagreements, ranking
from masft_core.reports.agreement.panels import Panels
from masft_core.reports.counting.cautions import overruled_rounds
from masft_core.reports.counting.population import Population
from masft_core.reports.counting.verdict_cache import VERDICT_TABLES, Chosen, chosen_by, counted_for, kept
from masft_core.review.storage import is_stale
from masft_core.runtime.operations import Context, operation
from masft_core.store.counting import disputes
from masft_core.store.counting.queries import REVIEW_ORDER, Counted
from masft_core.store.counting.verdict_cache import VerdictCache
from masft_core.store.labels import history, rounds

_TRACE_AND_ROUND = ["trace_id", "round"]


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
    queue = kept(ctx, "adjudication queues", VERDICT_TABLES, (ctx.actor, selection), _KeptQueue)
    return queue.current(ctx, chosen, counted_for(ctx, selection, chosen).cache)


class _KeptQueue:
    """A trace's rows rest on its own reviews alone, so only the traces that the history names are done again."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._rows = pd.DataFrame()
        self._events: int | None = None
        self._made_from: list[weakref.ref[Chosen | VerdictCache]] = []

    def current(self, ctx: Context, chosen: Chosen, cache: VerdictCache) -> pd.DataFrame:
        with self._lock:
            is_same = [source() for source in self._made_from] == [chosen, cache]
            with ctx.store.labels.snapshot() as db:
                keys, events = history.due(db, self._events if is_same else None)
            if keys is None or (keys and self._rows.empty):
                self._rows = _worst_first(_rows(ctx, chosen, cache))
            elif keys:
                changed = chosen.table[chosen.table["trace_key"].isin(keys)].reset_index(drop=True)
                others = self._rows[~self._rows["trace_id"].isin(changed["trace_id"])]
                redone = _rows(ctx, Chosen(changed), cache)
                self._rows = _worst_first(others if redone.empty else pd.concat([others, redone]))
            self._events, self._made_from = events, [weakref.ref(chosen), weakref.ref(cache)]
            return self._rows.copy(deep=False)


def _worst_first(rows: pd.DataFrame) -> pd.DataFrame:
    if rows.empty:
        return rows
    # pandas would first rank every name and id.
    order = {"score": "descending", "name": "ascending", "round": "ascending", "trace_id": "ascending"}
    places = pc.sort_indices(pa.table({column: rows[column] for column in order}), list(order.items()))
    return rows.take(places.to_numpy()).reset_index(drop=True)


def _rows(ctx: Context, chosen: Chosen, cache: VerdictCache) -> pd.DataFrame:
    counted = Counted(cache, chosen.rows)
    with counted.open() as db:
        found = Population(ctx, chosen, counted, db)
        matrix, on_adjudicated = found.matrix(db), found.matrix(db, adjudicated=True)
    matrix = matrix[matrix["source"] == "human"]
    modes = [mode.code for mode in found.codebook.failures]
    panels = Panels(matrix, modes, every_round=True)
    points = disagreements(panels, found)
    to_come = pd.DataFrame(rounds.unfinished(ctx.store.labels), columns=[*_TRACE_AND_ROUND, "to_come"])

    items, adjudications = ranking(panels, points), _adjudications(found.with_ids(disputes.on_adjudicated(counted)))
    if items.empty and adjudications.empty:
        return items
    items = items.merge(adjudications, how="outer", on=_TRACE_AND_ROUND)
    overruled = overruled_rounds(on_adjudicated.sort_values(REVIEW_ORDER.split(", ")), modes).groupby(_TRACE_AND_ROUND)[
        "mode"
    ]
    items = items.merge(
        overruled.agg(overruled="size", against=", ".join).reset_index(), how="outer", on=_TRACE_AND_ROUND
    )
    items = items.merge(
        matrix[_TRACE_AND_ROUND].value_counts().rename("reviews").reset_index(), how="left", on=_TRACE_AND_ROUND
    )
    items = items.merge(to_come, how="left", on=_TRACE_AND_ROUND)
    counts = [*WEIGHTS, "overruled", "reviews", "to_come"]
    items[counts] = items[counts].astype(float).fillna(0).astype(int)
    items = items.fillna({"score": 0.0, "modes": ""})
    items["score"] += WEIGHTS["verdict"] * items["overruled"]
    items["modes"] = items["modes"].mask(items["modes"] == "", items.pop("against").fillna("").astype("str"))
    items["state"] = items["state"].mask(items["state"].isna() & (items["overruled"] > 0), "stale")
    items["state"] = items["state"].fillna((items["score"] > 0).map({True: "open", False: "agreed"}))
    return items.merge(chosen.table[["trace_id", "name", "system"]], on="trace_id")


def _adjudications(reviews: pd.DataFrame) -> pd.DataFrame:
    """The `state` of each trace and round that has one. The latest finished adjudication is the one that counts."""
    finals = reviews[reviews["source"] == "adjudicated"].query("status != 'skipped'")
    finals = finals.sort_values("finished_at").drop_duplicates(_TRACE_AND_ROUND, keep="last")
    originals = reviews[(reviews["source"] == "human") & (reviews["status"] == "finished")]
    originals = originals[originals["trace_id"].isin(finals["trace_id"])]
    versions: dict[tuple[str, str], list[tuple[str, str]]] = {}
    for review in rows_of(originals[[*_TRACE_AND_ROUND, "review_id", "updated_at"]]):
        versions.setdefault((review.trace_id, review.round), []).append((review.review_id, review.updated_at))

    def state(status: str, details: str, finished_at: str, current: list[tuple[str, str]]) -> str:
        if status != "finished":
            return "started"
        return "stale" if is_stale(orjson.loads(details), finished_at, current) else "done"

    states = [
        state(final.status, final.details, final.finished_at, versions.get((final.trace_id, final.round), []))
        for final in rows_of(finals)
    ]
    return finals[_TRACE_AND_ROUND].assign(state=pd.array(states, dtype="str"))
