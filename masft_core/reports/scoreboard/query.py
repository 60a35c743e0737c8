"""Reports that score judges, detectors and attribution methods against the project's people."""

from collections.abc import Callable, Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from masft_core.access.selection import EVERYTHING, Selection
from masft_core.errors import MasftError
from masft_core.model import MACHINE_SOURCES
from masft_core.reports.counting.kept_rows import kept_query
from masft_core.reports.counting.population import load_population
from masft_core.reports.counting.verdict_cache import chosen_by, counted_for
from masft_core.reports.scoreboard import statistics
from masft_core.runtime.operations import Context, operation
from masft_core.store.counting import disputes, machines
from masft_core.store.counting.queries import Counted
from masft_core.store.labels import judge_versions
from masft_core.store.labels.traces import META_PREFIX

LENGTH = "length"


class _Sides:
    """The people's labels and the machines'. Traces go by their `row`, since ids are slow to group."""

    def __init__(self, ctx: Context, selection: Selection) -> None:
        """A source or an annotator narrows the side that it belongs to."""
        self._ctx, self._everyone = ctx, replace(selection, source=None, annotator=None, round=None)
        self._chosen, self._latest = chosen_by(ctx, self._everyone), judge_versions.latest(ctx.store)
        self._counted, self._wanted = counted_for(ctx, self._everyone, self._chosen), dict[str, str | None]()
        is_latest = selection.version == self._latest.get(selection.annotator or "", selection.version)
        name = selection.annotator if is_latest else selection.author
        if name and name in machines.names(self._counted, self._latest):
            self._wanted["annotator"], selection = name, replace(selection, annotator=None)
        if selection.source in MACHINE_SOURCES:
            self._wanted["source"], selection = selection.source, replace(selection, source=None)
        self._selection, self.people = selection, load_population(ctx, selection)

    def of_machines(self, query: Callable[[Counted, Mapping[str, str]], pd.DataFrame]) -> pd.DataFrame:
        key, name = (self._everyone, *self._latest.items()), f"machines' {query.__name__}"
        rows = kept_query(
            self._ctx, name, key, self._chosen, self._counted.cache, lambda some: query(some, self._latest)
        )
        for column, value in self._wanted.items():
            rows = rows[rows[column] == value]
        return rows

    def causes(self) -> pd.DataFrame:
        """The people's, indexed by `row`."""

        def voted(counted: Counted) -> pd.DataFrame:
            votes = disputes.votes_on_causes(counted).rename(columns={"row": "trace_id"})
            return statistics.voted_causes(votes).astype({"agent": "str"}).rename_axis("row").reset_index()

        people = self.people
        return kept_query(self._ctx, "causes", self._selection, people.chosen, people.counted.cache, voted).set_index(
            "row"
        )


def _run_by_all(reviews: pd.DataFrame) -> pd.Index:
    counts = reviews.groupby("row")["annotator"].nunique()
    return counts.index[counts == reviews["annotator"].nunique()]


def _compared(sides: _Sides, shared: bool) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The people's verdicts, and those in the machines' reviews, in the order of the traces' ids."""
    found, verdicts = sides.of_machines(machines.verdicts).sort_values("by_id"), sides.people.verdicts
    if shared:
        is_shared = np.isin(np.arange(len(verdicts)), _run_by_all(found))
        verdicts = verdicts[is_shared].reindex(verdicts.index)
    return verdicts, sides.people.with_verdicts(found, ["row", "annotator", "source"])


@operation()
def scoreboard_report(ctx: Context, selection: Selection = EVERYTHING, shared: bool = False) -> pd.DataFrame:
    """Precision, recall, F1 and kappa by machine and mode. With `shared`, on the traces that all of them judged."""
    sides = _Sides(ctx, selection)
    questions = [mode.code for mode in sides.people.codebook.modes if not mode.is_failure]
    return statistics.score_modes(*_compared(sides, shared), questions)


@operation(lead=True)
def scored_traces(ctx: Context, selection: Selection, machine: str, mode: str, shared: bool) -> dict[str, list[str]]:
    """The traces behind one row of the scoreboard, by cell."""
    sides = _Sides(ctx, selection)
    verdicts, matrix = _compared(sides, shared)
    said = sides.people.with_ids(matrix[matrix["annotator"] == machine].drop_duplicates("row"))
    return statistics.cells_of(said.set_index("trace_id")[mode], verdicts[mode])


@operation()
def attribution_report(
    ctx: Context, selection: Selection = EVERYTHING, by: str | None = None, shared: bool = False
) -> pd.DataFrame:
    """Agent and step accuracy by machine. `by` is `length`, `system`, `outcome` or a metadata key."""
    sides = _Sides(ctx, selection)
    guesses, groups = sides.of_machines(machines.guesses), _groups(sides.people.traces, by).reset_index(drop=True)
    # A machine attributes if it names a cause anywhere, or was asked for nothing else and never answered.
    attributing = guesses["annotator"][guesses["rank"].notna()].unique()
    guesses = guesses[guesses["annotator"].isin(attributing) | guesses["covers_no_mode"]]
    if guesses.empty:
        return pd.DataFrame(columns=statistics.ATTRIBUTION_COLUMNS)
    causes = sides.causes()
    if shared:
        causes = causes[causes.index.isin(_run_by_all(guesses))]
    return statistics.score_attributions(causes, guesses, groups)


def _groups(traces: pd.DataFrame, by: str | None) -> pd.Series:
    if by is None:
        return pd.Series("all", index=traces.index)
    if by == LENGTH:
        return statistics.length_groups(traces)
    column = by if by in ("system", "outcome") else META_PREFIX + by.removeprefix(META_PREFIX)
    if column not in traces:
        raise MasftError(f"Cannot group by “{by}”. Choose {LENGTH}, system, outcome or a metadata key.")
    return traces[column].fillna("(none)")
