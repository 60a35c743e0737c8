"""Tasks that were run several times, and which field tells configurations apart."""

import re
from collections.abc import Sequence

import pandas as pd

from masft_core.project.counting.population import load_population
from masft_core.project.runtime.operations import Context, operation
from masft_core.project.runtime.selection import Selection

_CONFIGURATION = re.compile("config|variant", re.IGNORECASE)
_NO_CONFIGURATION = re.compile(r"task_id|trial|seed|epoch|repe(at|tition)|attempt|run(_\w+)?|\w*reason|\w*status")
"""These tell tasks or repeats apart, or say how a run ended."""


@operation()
def likely_configuration(ctx: Context, selection: Selection, fields: Sequence[str]) -> str | None:
    """The field under whose values most tasks were run again. None if each would set one task against another."""
    found = load_population(ctx, selection)

    def shared_tasks(field: str) -> int:
        known = found.traces.get(f"meta.{field}", found.traces["system"]).notna()
        return int((found.groups(field)[known].groupby(found.tasks[known]).nunique() > 1).sum())

    if named := [field for field in fields if _CONFIGURATION.search(field)]:
        return named[0]
    shared = {field: shared_tasks(field) for field in fields if not _NO_CONFIGURATION.fullmatch(field.lower())}
    return max((field for field in shared if shared[field]), key=shared.__getitem__, default=None)


@operation()
def repeated_runs(ctx: Context, selection: Selection, by: str | None, groups: Sequence[str]) -> pd.DataFrame:
    """`row, task, group, place, trace_id, name, outcome` of the runs of each task that has several in these groups.

    `row` numbers the tasks from 0, first those with both a success and a failure. `place` numbers a task's runs in
    their group from 0, by their `trial` where they have one.
    """
    found = load_population(ctx, selection)
    traces = found.traces
    runs = traces[["name", "outcome"]].assign(
        number=found.tasks,
        task=traces.get("meta.task_id", traces["task"]).replace("", None).fillna(traces["task"]).str[:200],
        group=found.groups(by),
        trial=found.groups("trial") if "meta.trial" in traces else 0,
    )
    runs = runs[runs["group"].isin(groups)]
    runs = runs[runs["number"].duplicated(keep=False)]
    outcomes = [set(runs.loc[runs["outcome"] == outcome, "number"]) for outcome in ("success", "failure")]
    runs = runs.assign(is_even=~runs["number"].isin(outcomes[0] & outcomes[1]))
    runs = runs.sort_values(["is_even", "number", "group", "trial"], kind="stable").reset_index()
    runs["row"] = pd.factorize(runs["number"])[0]
    runs["place"] = runs.groupby(["row", "group"], observed=True).cumcount()
    return runs[["row", "task", "group", "place", "trace_id", "name", "outcome"]]
