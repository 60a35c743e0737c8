"""Counts of yes-or-no measures by group, and how much evidence they hold when some runs are of the same task."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import special

from masft_core.reports.intervals import ALPHA, ratio

SUCCESS = "success"


def successes(traces: pd.DataFrame) -> pd.Series:
    """Outcomes in the form of a verdict: 1, 0, or NaN for unknown."""
    return (traces["outcome"] == "success").astype(float).where(traces["outcome"] != "unknown")


def tally(values: pd.Series, groups: pd.Series, tasks: pd.Series) -> pd.DataFrame:
    """By group: the `count` of ones among `n` known values, the number of `tasks`, and the `effective` n.

    Runs of one task tend to end alike, so they are worth fewer independent runs. The effective n is Korn and
    Graubard's for a clustered sample, and never below what the runs are worth if those of a task always agree.
    """
    return next(tallies(values.to_frame(), groups, tasks))


def tallies(table: pd.DataFrame, groups: pd.Series, tasks: pd.Series) -> Iterator[pd.DataFrame]:
    """The `tally` of each column."""
    names, grouped = groups.cat.categories, groups.notna().to_numpy()
    cell, cells = pd.factorize(pd.factorize(tasks)[0][grouped] * len(names) + groups.cat.codes.to_numpy()[grouped])
    group, index = cells % max(len(names), 1), pd.CategoricalIndex(names, dtype=groups.dtype, name="group")

    def by_group(values: NDArray[Any]) -> NDArray[Any]:
        return np.bincount(group, values, minlength=len(names))

    for _, column in table.items():
        values = column.to_numpy(float)[grouped]
        ones, runs = (np.bincount(cell, flags, minlength=len(cells)) for flags in (values == 1, ~np.isnan(values)))
        count, n, m = by_group(ones), by_group(runs), by_group(runs > 0)
        share = ratio(count, n)
        variance = ratio(m * by_group((ones - runs * np.nan_to_num(share)[group]) ** 2), (m - 1) * n**2)
        freedom = (special.stdtrit(n - 1.0, 1 - ALPHA / 2) / special.stdtrit(m - 1.0, 1 - ALPHA / 2)) ** 2
        estimate = ratio(share * (1 - share), np.maximum(variance, 1e-12)) * freedom
        effective = np.minimum(np.fmax(estimate, ratio(n**2, by_group(runs**2))), n)
        sums = {"count": count.astype(int), "n": n.astype(int), "tasks": m.astype(int)}
        # Runs that are all of one task can only speak of that task, and about it they are independent.
        yield pd.DataFrame({**sums, "effective": np.where(m <= 1, n, effective)}, index)
