"""What makes figures mislead, told wherever they are given: pages, reports, commands and exports."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import orjson
import pandas as pd

from masft_core.access.selection import Selection, select_traces
from masft_core.access.versions import version_cautions
from masft_core.reports.counting.population import Population, load_population
from masft_core.review.storage import is_stale
from masft_core.runtime.operations import Context, operation
from masft_core.store.counting import queries
from masft_core.store.labels import traces
from masft_core.text.plurals import agree, first_few

_AWAITS_LABELS = (
    "{n} {review was|reviews were} imported without all {its|their} labels, so {its|their} modes are unknown and "
    "shares are too low. Import the labels table of the same export."
)
_CAME_ALONE = (
    "{n} {review was|reviews were} imported without the reviews table, which holds the reviews that found nothing. "
    "If there were any, shares are too high. Import the reviews table of the same export."
)
_OVERRULED = (
    "On {n} {trace|traces} an adjudication decides against a later round. It counts until a lead looks again, "
    "on the Adjudication page."
)
_STALE = (
    "On {n} {trace|traces} a review has changed since its adjudication, which is now stale. It counts until a lead "
    "looks again, on the Adjudication page."
)
_OTHER_OUTCOMES = (
    "{n} {trace has|traces have} different outcomes in different source files. The file that was imported "
    "first decides, so success rates depend on the order of import. Set the right outcome on the Traces page:"
)


def partial_imports(found: Population) -> list[str]:
    kinds = found.kinds
    waiting = int(kinds["n"][kinds["awaits_labels"]].sum())
    alone = int(kinds["n"][kinds["counted"] & kinds["came_alone"] & ~kinds["awaits_labels"]].sum())
    return [agree(text, number) for text, number in ((_AWAITS_LABELS, waiting), (_CAME_ALONE, alone)) if number]


@operation()
def label_cautions(ctx: Context, selection: Selection) -> list[str]:
    found = load_population(ctx, selection)
    return found.derived(_on_verdicts, lambda: _on_verdicts(found)) + version_cautions(ctx, selection)


def _on_verdicts(found: Population) -> list[str]:
    if not (found.kinds["source"] == "adjudicated").any():
        return partial_imports(found)
    overruled = overruled_rounds(found.matrix(adjudicated=True), found.modes)["trace_id"].nunique()
    stale = sum(
        is_stale(orjson.loads(details), finished_at, [(review_id, time) for review_id, time in versions])
        for details, finished_at, versions in queries.adjudications(found.counted)
    )
    return partial_imports(found) + [agree(text, n) for text, n in ((_OVERRULED, overruled), (_STALE, stale)) if n]


@operation()
def outcome_cautions(ctx: Context, selection: Selection) -> list[str]:
    if not (unsettled := traces.unsettled_outcomes(ctx.store.labels)):
        return []
    chosen = select_traces(ctx, replace(selection, outcomes=()))
    names = chosen.loc[chosen["trace_id"].isin(unsettled), "name"].tolist()
    return [f"{agree(_OTHER_OUTCOMES, len(names))} {first_few(names, 5)}"] if names else []


def overruled_rounds(matrix: pd.DataFrame, modes: Sequence[str]) -> pd.DataFrame:
    """`trace_id`, `round` and `mode` of each later verdict that differs from the adjudication that counts."""
    finals = matrix[matrix["source"] == "adjudicated"].sort_values(["finished_at", "round"], kind="stable")
    ruling = finals.drop_duplicates("trace_id", keep="last").set_index("trace_id")
    people = matrix[matrix["source"] == "human"].merge(ruling[[]].reset_index())
    against = ruling.reindex(people["trace_id"]).set_axis(people.index)
    is_original = people["round"] == against["round"]
    # A round is later if it came after the reviews that were settled, even if the lead decided only afterwards.
    settled = people["finished_at"].where(is_original).groupby(people["trace_id"]).transform("max")
    since = settled.where(settled < against["finished_at"], against["finished_at"])
    later = (~is_original & (people["finished_at"] > since)).to_numpy(bool)
    differs = np.abs(people[list(modes)].to_numpy(float) - against[list(modes)].to_numpy(float)) > 0
    row, mode = np.nonzero(differs & later[:, None])
    found = people[["trace_id", "round"]].iloc[row].assign(mode=pd.Index(modes)[mode]).drop_duplicates()
    found = found.merge(finals[["trace_id", "round"]].drop_duplicates(), how="left", indicator=True)
    return found[found.pop("_merge") == "left_only"]
