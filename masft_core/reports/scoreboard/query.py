"""Reports that score judges, detectors and attribution methods against the project's people."""

from dataclasses import replace

import pandas as pd

from masft_core.access.selection import EVERYTHING, Selection
from masft_core.errors import MasftError
from masft_core.model import MACHINE_SOURCES
from masft_core.reports.counting.labelsets import LabelSet, load_labelset
from masft_core.reports.scoreboard import statistics
from masft_core.runtime.operations import Context, operation
from masft_core.store.labels.traces import META_PREFIX

LENGTH = "length"


def _sides(ctx: Context, selection: Selection) -> tuple[LabelSet, LabelSet]:
    """The people's labels and the machines'. A source or an annotator narrows the side that it belongs to."""
    everyone = load_labelset(ctx, replace(selection, source=None, annotator=None, round=None), ())
    machines = everyone.reviews[everyone.reviews["source"].isin(MACHINE_SOURCES)]
    if selection.annotator is not None and (machines["annotator"] == selection.annotator).any():
        machines, selection = machines[machines["annotator"] == selection.annotator], replace(selection, annotator=None)
    if selection.source in MACHINE_SOURCES:
        machines, selection = machines[machines["source"] == selection.source], replace(selection, source=None)

    def theirs(frame: pd.DataFrame) -> pd.DataFrame:
        return frame[frame["review_id"].isin(machines["review_id"])]

    scored = replace(
        everyone, reviews=machines, matrix=theirs(everyone.matrix), attributions=theirs(everyone.attributions)
    )
    return load_labelset(ctx, selection, ()), scored


def _run_by_all(reviews: pd.DataFrame) -> pd.Index:
    machines = reviews.groupby("trace_id")["annotator"].nunique()
    return machines.index[machines == reviews["annotator"].nunique()]


@operation()
def scoreboard_report(ctx: Context, selection: Selection = EVERYTHING, shared: bool = False) -> pd.DataFrame:
    """Precision, recall, F1 and kappa by machine and mode. With `shared`, on the traces that all of them judged."""
    people, machines = _sides(ctx, selection)
    matrix = machines.matrix[machines.matrix[people.verdicts.columns].notna().any(axis=1)]
    verdicts = people.verdicts.loc[_run_by_all(matrix)] if shared else people.verdicts
    return statistics.score_modes(verdicts, matrix)


@operation()
def attribution_report(
    ctx: Context, selection: Selection = EVERYTHING, by: str | None = None, shared: bool = False
) -> pd.DataFrame:
    """Agent and step accuracy by machine. `by` is `length`, `system`, `outcome` or a metadata key."""
    people, machines = _sides(ctx, selection)
    causes = statistics.human_causes(people)
    reviews = statistics.attributing_reviews(machines.reviews, machines.attributions)
    if shared:
        causes = causes[causes.index.isin(_run_by_all(reviews))]
    groups = _groups(people.traces.set_index("trace_id"), by)
    return statistics.score_attributions(causes, reviews, machines.attributions, groups)


def _groups(traces: pd.DataFrame, by: str | None) -> pd.Series:
    if by is None:
        return pd.Series("all", index=traces.index)
    if by == LENGTH:
        return statistics.length_groups(traces)
    column = by if by in ("system", "outcome") else META_PREFIX + by.removeprefix(META_PREFIX)
    if column not in traces:
        raise MasftError(f"Cannot group by “{by}”. Choose {LENGTH}, system, outcome or a metadata key.")
    return traces[column].fillna("(none)")
