"""Reports that score judges, detectors and attribution methods against the project's people."""

from dataclasses import replace

import pandas as pd

from masft_core.access.selection import EVERYTHING, Selection
from masft_core.errors import MasftError
from masft_core.model import MACHINE_SOURCES
from masft_core.reports.counting.labelsets import LabelSet, load_labelset
from masft_core.reports.counting.population import Population, load_population
from masft_core.reports.scoreboard import statistics
from masft_core.runtime.operations import Context, operation
from masft_core.store.counting import disputes
from masft_core.store.labels import judge_versions
from masft_core.store.labels.traces import META_PREFIX

LENGTH = "length"


def _sides(ctx: Context, selection: Selection) -> tuple[Population, LabelSet]:
    """The people's labels and the machines'. A source or an annotator narrows the side that it belongs to.

    Each version of a judge is a machine of its own, and the latest has the plain name.
    """
    everyone = load_labelset(ctx, replace(selection, source=None, annotator=None, round=None), (), MACHINE_SOURCES)
    names = judge_versions.names_by_review(ctx.store)

    def renamed(frame: pd.DataFrame) -> pd.DataFrame:
        return frame.assign(annotator=frame["review_id"].map(names).astype("str").fillna(frame["annotator"]))

    machines = renamed(everyone.reviews)
    is_latest = selection.version == judge_versions.latest(ctx.store).get(selection.annotator or "", selection.version)
    if (is_named := machines["annotator"] == (selection.annotator if is_latest else selection.author)).any():
        machines, selection = machines[is_named], replace(selection, annotator=None)
    if selection.source in MACHINE_SOURCES:
        machines, selection = machines[machines["source"] == selection.source], replace(selection, source=None)

    def theirs(frame: pd.DataFrame) -> pd.DataFrame:
        return renamed(frame[frame["review_id"].isin(machines["review_id"])])

    scored = replace(
        everyone, reviews=machines, matrix=theirs(everyone.matrix), attributions=theirs(everyone.attributions)
    )
    return load_population(ctx, selection), scored


def _run_by_all(reviews: pd.DataFrame) -> pd.Index:
    machines = reviews.groupby("trace_id")["annotator"].nunique()
    return machines.index[machines == reviews["annotator"].nunique()]


def _compared(people: Population, machines: LabelSet, shared: bool) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The people's verdicts, and the machines' reviews that have any."""
    matrix = machines.matrix[machines.matrix[people.verdicts.columns].notna().any(axis=1)]
    return people.verdicts.loc[_run_by_all(matrix)] if shared else people.verdicts, matrix


@operation()
def scoreboard_report(ctx: Context, selection: Selection = EVERYTHING, shared: bool = False) -> pd.DataFrame:
    """Precision, recall, F1 and kappa by machine and mode. With `shared`, on the traces that all of them judged."""
    people, machines = _sides(ctx, selection)
    verdicts, matrix = _compared(people, machines, shared)
    questions = [mode.code for mode in people.codebook.modes if not mode.is_failure]
    return statistics.score_modes(verdicts, matrix, questions)


@operation(lead=True)
def scored_traces(ctx: Context, selection: Selection, machine: str, mode: str, shared: bool) -> dict[str, list[str]]:
    """The traces behind one row of the scoreboard, by cell."""
    verdicts, matrix = _compared(*_sides(ctx, selection), shared)
    said = matrix[matrix["annotator"] == machine].sort_values("finished_at").drop_duplicates("trace_id", keep="last")
    return statistics.cells_of(said.set_index("trace_id")[mode], verdicts[mode])


@operation()
def attribution_report(
    ctx: Context, selection: Selection = EVERYTHING, by: str | None = None, shared: bool = False
) -> pd.DataFrame:
    """Agent and step accuracy by machine. `by` is `length`, `system`, `outcome` or a metadata key."""
    people, machines = _sides(ctx, selection)
    causes = people.derived(_causes, lambda: _causes(people))
    reviews = statistics.attributing_reviews(machines.reviews, machines.attributions)
    if shared:
        causes = causes[causes.index.isin(_run_by_all(reviews))]
    groups = _groups(people.traces, by)
    return statistics.score_attributions(causes, reviews, machines.attributions, groups)


def _causes(people: Population) -> pd.DataFrame:
    """Votes are counted by each trace's row, since ids are slow to group."""
    causes = statistics.voted_causes(disputes.votes_on_causes(people.counted).rename(columns={"row": "trace_id"}))
    return causes.set_axis(people.traces.index.take(causes.index.to_numpy(int)))


def _groups(traces: pd.DataFrame, by: str | None) -> pd.Series:
    if by is None:
        return pd.Series("all", index=traces.index)
    if by == LENGTH:
        return statistics.length_groups(traces)
    column = by if by in ("system", "outcome") else META_PREFIX + by.removeprefix(META_PREFIX)
    if column not in traces:
        raise MasftError(f"Cannot group by “{by}”. Choose {LENGTH}, system, outcome or a metadata key.")
    return traces[column].fillna("(none)")
