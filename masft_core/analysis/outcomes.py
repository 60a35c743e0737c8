"""Success rates, and how much evidence a set of runs holds when some are runs of the same task."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import special

from masft_core.analysis.grouping import NO_VALUE, with_reason
from masft_core.analysis.intervals import ALPHA, ratio, wilson
from masft_core.errors import MasftError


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


def outcomes(
    values: pd.Series,
    groups: pd.Series,
    tasks: pd.Series,
    repeats: pd.Series | None = None,
    expected: int | None = None,
) -> pd.DataFrame:
    """A row for each group. `expected` is the number of runs in each repeat; the rest count as failures."""
    if expected is not None and expected < 1:
        raise MasftError(f"The expected number of runs must be at least 1, not {expected}.")
    in_repeat = pd.Series(True, index=values.index) if repeats is None else repeats != NO_VALUE
    runs = pd.DataFrame({"value": values, "group": groups, "repeat": "" if repeats is None else repeats})
    cells = runs[in_repeat].groupby(["group", "repeat"], observed=True)["value"].agg(["sum", "count", "size"])
    cells = cells[cells["count"] > 0]
    if expected is not None and (cells["size"] > expected).any():
        group, repeat = cells.index[int(cells["size"].argmax())]
        where = f"“{group}”" if repeats is None else f"Repeat “{repeat}” of “{group}”"
        hint = "Name the field that tells its repeats apart" if repeats is None else "Check the fields"
        raise MasftError(f"{where} has {cells['size'].max()} runs, more than the {expected} expected. {hint}.")
    cells["n"] = expected or cells["count"]
    cells["rate"] = cells["sum"] / cells["n"]
    cells["missing"] = expected - cells["size"] if expected else 0
    table = cells.groupby("group", observed=False).agg(
        successes=("sum", "sum"),
        n=("n", "sum"),
        rate=("rate", "mean"),
        sd=("rate", "std"),
        repeats=("rate", "size"),
        missing=("missing", "sum"),
    )
    evidence = tally(values.where(in_repeat), groups, tasks)
    effective = table["n"] * ratio(evidence["effective"], evidence["n"])
    low, high = wilson(table["rate"] * effective, effective)
    table = table.astype({"successes": int}).assign(
        unknown=values.isna().groupby(groups, observed=False).sum(),
        without_repeat=(~in_repeat).groupby(groups, observed=False).sum(),
        tasks=evidence["tasks"],
        ci_low=low,
        ci_high=high,
    )
    known = values.notna().groupby(groups, observed=False).any()
    table = with_reason(
        table,
        (~known, "No run has a known outcome."),
        (table["n"] == 0, "No run with a known outcome has a value for the repeat field."),
        (table["repeats"] < 2, "A deviation needs two or more repeats."),
    )
    first = ["successes", "n", "rate", "sd", "ci_low", "ci_high", "unknown"]
    return table[[*first, *table.columns.drop(first)]].reset_index().astype({"group": "str"})
