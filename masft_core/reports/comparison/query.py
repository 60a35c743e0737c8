"""The reports that compare groups of the selected traces."""

import pandas as pd

from masft_core.access.selection import Selection
from masft_core.errors import NotFoundError
from masft_core.reports.comparison.statistics import compare, flips, homogeneity
from masft_core.reports.counting import tallies
from masft_core.reports.counting.population import load_population
from masft_core.reports.counting.verdict_cache import chosen_by
from masft_core.runtime.operations import Context, operation
from masft_core.store.labels import traces


@operation()
def systems_report(ctx: Context, selection: Selection, *, by: str = "system", level: str = "mode") -> pd.DataFrame:
    found = load_population(ctx, selection)
    return homogeneity(found.measures(level), found.groups(by), found.tasks)


@operation()
def compare_report(
    ctx: Context, selection: Selection, *, by: str, baseline: str | None = None, level: str = "mode"
) -> pd.DataFrame:
    found = load_population(ctx, selection)
    groups = found.groups(by)
    if by == "outcome":
        groups = groups.cat.set_categories(groups.cat.categories.drop("unknown", errors="ignore"))
        return compare(found.at_level(level), groups, found.tasks, baseline)
    return compare(found.measures(level), groups, found.tasks, baseline)


@operation()
def flips_report(
    ctx: Context, selection: Selection, *, by: str, baseline: str | None = None, mode: str | None = None
) -> pd.DataFrame:
    """Of success, or of one mode."""
    found = load_population(ctx, selection)
    values = tallies.successes(found.traces)
    if mode is not None:
        meant = found.codebook.find(mode)
        if meant is None or meant.code not in found.modes:
            raise NotFoundError(f"The codebook has no mode “{mode}”. Choose from {', '.join(found.modes)}.")
        values = found.verdicts[meant.code]
    return flips(values, found.groups(by), found.tasks, found.traces, baseline)


@operation()
def count_in_several_files(ctx: Context, selection: Selection) -> int:
    """The selected runs that a grouping by source file puts under only one of their files."""
    return int(chosen_by(ctx, selection).table["trace_key"].isin(traces.in_several_files(ctx.store.labels)).sum())
