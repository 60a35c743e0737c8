"""The adjudication queue: which traces are in dispute, and which decisions no longer hold."""

from dataclasses import replace

import orjson
import pandas as pd

from masft_core.access.selection import EVERYTHING, Selection
from masft_core.dataframes import rows_of
from masft_core.reports.agreement.disagreements import WEIGHTS, disagreements, ranking
from masft_core.reports.agreement.panels import Panels
from masft_core.reports.counting.cautions import overruled_rounds
from masft_core.reports.counting.labelsets import load_labelset
from masft_core.reports.counting.population import load_population
from masft_core.review.storage import is_stale
from masft_core.runtime.operations import Context, operation
from masft_core.store.labels import rounds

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
    labelset = load_labelset(ctx, selection, [code.id for code in ctx.codebook.own_codes])
    matrix = labelset.matrix[labelset.matrix["source"] == "human"]
    modes = [mode.code for mode in labelset.codebook.failures]
    panels = Panels(matrix, modes, every_round=True)
    points = disagreements(panels, labelset, load_population(ctx, selection))
    to_come = pd.DataFrame(rounds.unfinished(ctx.store.labels), columns=[*_TRACE_AND_ROUND, "to_come"])

    items, adjudications = ranking(panels, points), _adjudications(labelset.reviews)
    if items.empty and adjudications.empty:
        return items
    items = items.merge(adjudications, how="outer", on=_TRACE_AND_ROUND)
    overruled = overruled_rounds(labelset.matrix, modes).groupby(_TRACE_AND_ROUND)["mode"]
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
    items = items.merge(labelset.traces[["trace_id", "name", "system"]], on="trace_id")
    return items.sort_values(["score", "name", "round"], ascending=[False, True, True], ignore_index=True)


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
