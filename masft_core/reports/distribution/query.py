"""The shares of modes, categories and open codes among the selected traces."""

import pandas as pd

from masft_core.access.selection import Selection
from masft_core.reports.counting.population import load_population
from masft_core.reports.distribution import statistics
from masft_core.reports.distribution.statistics import categories
from masft_core.runtime.operations import Context, operation
from masft_core.store.counting import passages
from masft_core.store.counting.passages import Wanted


@operation()
def distribution_report(ctx: Context, selection: Selection, *, by: str | None = None) -> pd.DataFrame:
    found = load_population(ctx, selection)
    return statistics.distribution(found.verdicts, found.disputed, found.groups(by), found.tasks, found.codebook)


@operation()
def open_code_counts(ctx: Context, selection: Selection) -> pd.DataFrame:
    """`code, name, traces, labels` for each open code in use, the commonest first."""
    found = load_population(ctx, selection)
    names = {code.code: code.name for code in found.codebook.open_codes}
    if not names:
        return pd.DataFrame(columns=["code", "name", "traces", "labels"])
    table = passages.uses(found.counted, Wanted("nothing", tuple(names))).astype({"traces": int, "labels": int})
    return table.assign(name=table["code"].map(names))[["code", "name", "traces", "labels"]]


@operation()
def categories_report(ctx: Context, selection: Selection, *, by: str | None = None) -> pd.DataFrame:
    found = load_population(ctx, selection)
    return categories(found.verdicts, found.covered, found.groups(by), found.tasks, found.codebook)
