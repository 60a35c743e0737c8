"""The report `signals`, and the way from a signal to its runs. Nothing here reads a person's labels."""

import pandas as pd

from masft_core.access.selection import Selection
from masft_core.access.signals import family_of, visible_signals
from masft_core.errors import UsageError
from masft_core.reports.comparison.statistics import against
from masft_core.reports.counting.verdict_cache import chosen_by
from masft_core.reports.signals.table import Sides, signal_table
from masft_core.review.trace_lists import Stop
from masft_core.runtime.operations import Context, operation


@operation()
def signals_report(
    ctx: Context, selection: Selection, *, by: str | None = None, baseline: str | None = None
) -> pd.DataFrame:
    """Failed runs against successful ones or, with `by`, each group against the baseline."""
    chosen, families = chosen_by(ctx, selection), list(visible_signals(ctx))
    runs = chosen.table[["trace_key", "outcome", "system"]].assign(task=chosen.tasks.to_numpy())
    if by is None:
        if baseline is not None:
            raise UsageError("A baseline needs a field to group by.")
        return signal_table(families, runs)
    groups = chosen.groups(by)
    if by == "outcome":
        groups = groups.cat.set_categories(groups.cat.categories.drop("unknown", errors="ignore"))
    baseline, others = against(groups, baseline)
    tables = []
    for group in others:
        in_pair = groups.isin([group, baseline]).to_numpy()
        tables.append(signal_table(families, runs[in_pair], Sides(groups[in_pair], group, baseline)))
    return pd.concat(tables, ignore_index=True)


@operation()
def signal_stops(
    ctx: Context, selection: Selection, signal: str, by: str | None = None, groups: tuple[str, ...] = ()
) -> list[Stop]:
    """Each selected run with the signal at its first turn, the failed runs first. With `by`, those of these groups."""
    chosen = chosen_by(ctx, selection)
    turns = family_of(ctx, signal).occurrences.groupby("trace_key")["turn"].min()
    runs = chosen.table[chosen.groups(by).isin(groups).to_numpy()] if by else chosen.table
    runs = runs.join(turns, on="trace_key", how="inner")
    runs = runs.sort_values("outcome", key=lambda outcome: outcome != "failure", kind="stable")
    return list(map(Stop, runs["trace_id"].tolist(), runs["turn"].tolist()))
