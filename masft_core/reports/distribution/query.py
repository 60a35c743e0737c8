"""The shares of modes and categories among the selected traces."""

import pandas as pd

from masft_core.access.selection import Selection
from masft_core.reports.counting.population import load_population
from masft_core.reports.distribution import statistics
from masft_core.reports.distribution.statistics import categories
from masft_core.runtime.operations import Context, operation


@operation()
def distribution_report(ctx: Context, selection: Selection, *, by: str | None = None) -> pd.DataFrame:
    found = load_population(ctx, selection)
    groups = found.groups(by)
    table = statistics.distribution(found.verdicts, found.disputed, groups, found.tasks, found.codebook)
    return statistics.with_owed(table, found.owed, groups)


@operation()
def categories_report(ctx: Context, selection: Selection, *, by: str | None = None) -> pd.DataFrame:
    found = load_population(ctx, selection)
    return categories(found.verdicts, found.covered, found.groups(by), found.tasks, found.codebook)
