"""The report `outcomes`: success rates by group, and over repeats."""

import math

import pandas as pd

from masft_core.access.selection import Selection
from masft_core.dataframes import rows_of
from masft_core.errors import MasftError
from masft_core.reports.charts import palette
from masft_core.reports.charts.base import Bar, Chart, bar_chart, hover, safe, whole
from masft_core.reports.charts.mode_titles import click, interval_of, share_of
from masft_core.reports.counting.grouping import NO_VALUE, with_reason
from masft_core.reports.counting.population import load_population
from masft_core.reports.counting.tallies import successes, tally
from masft_core.reports.intervals import ratio, wilson
from masft_core.runtime.operations import Context, operation
from masft_core.text.plurals import count


@operation()
def outcomes_report(
    ctx: Context, selection: Selection, *, by: str | None = None, repeat: str | None = None, expected: int | None = None
) -> pd.DataFrame:
    found = load_population(ctx, selection)
    repeats = found.groups(repeat) if repeat else None
    return outcomes(successes(found.traces), found.groups(by), found.tasks, repeats, expected)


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


def success_bars(table: pd.DataFrame, by: str, repeat: str | None = None) -> Chart:
    bars = []
    for row in rows_of(table[table["n"] > 0]):
        note = share_of(row.successes, row.n)
        if not math.isnan(row.sd):
            note = f"{100 * row.rate:.2f} ± {100 * row.sd:.2f}% · n = {row.n:,}"
        left_out = [f"{runs:,} {word}" for runs, word in ((row.unknown, "unknown"), (row.missing, "missing")) if runs]
        bars.append(
            Bar(
                whole(row.group),
                row.rate,
                safe(" · ".join([note, *left_out])),
                hover(row.group, f"{row.successes:,} of {count(row.n, 'run')} succeeded", interval_of(row)),
                palette.OUTCOME_COLOURS["success"],
                interval=(row.ci_low, row.ci_high),
                click=click(
                    f"Successful runs of {row.group}", by=by, groups=(row.group,), outcome="success", repeat=repeat
                ),
            )
        )
    caption = "Lines are 95% intervals, which allow for runs that share a task."
    if table["sd"].notna().any():
        caption += " ± is the deviation between repeats."
    if len(empty := table.loc[table["n"] == 0, "group"]):
        caption += f" No outcome to count for {', '.join(empty)}."
    return Chart(
        "Success rate", bar_chart(bars, "Share of runs that succeeded").update_xaxes(range=[0, 1.005]), table, caption
    )
