"""Tasks that were run several times: how reliably they are solved (Yao et al., arXiv 2406.12045), and their runs."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import stats

from masft_core.access.selection import Selection
from masft_core.dataframes import rows_of
from masft_core.reports.charts import palette
from masft_core.reports.charts.base import Chart, blank_figure, hover, named_rows, percent, safe, whole, wrapped
from masft_core.reports.counting import tallies
from masft_core.reports.counting.grouping import EVERYTHING
from masft_core.reports.counting.population import load_population
from masft_core.reports.counting.verdict_cache import chosen_by
from masft_core.reports.intervals import wilson
from masft_core.runtime.operations import Context, operation
from masft_core.text.plurals import count

MOST_COLUMNS = 24
NARROW_COLUMNS = 12
"""As many as fit in half of a page."""
_LETTERS_A_COLUMN = 4
_MOST_BANDED = 2
"""The bands of more groups would hide each other."""
_MEASURES = {"pass_any": ("pass@k", "at least one of", "dot"), "pass_all": ("pass^k", "all of", "solid")}

_CONFIGURATION = re.compile("config|variant", re.IGNORECASE)
_NO_CONFIGURATION = re.compile(
    r"task_id|trial|seed|epoch|repe(at|tition)|attempt|run(_\w+)?|\w*reason|\w*status|source_file"
)
"""These may tell only tasks or repeats apart, or say how a run ended."""

COLUMNS = [
    "group",
    "k",
    "tasks",
    "pass_all",
    "pass_any",
    "pass_all_low",
    "pass_all_high",
    "pass_any_low",
    "pass_any_high",
]


@operation()
def reliability_report(ctx: Context, selection: Selection, *, by: str | None = None) -> pd.DataFrame:
    found = load_population(ctx, selection)
    return reliability(tallies.successes(found.traces), found.groups(by), found.tasks)


def reliability(values: pd.Series, groups: pd.Series, tasks: pd.Series, only_k: int | None = None) -> pd.DataFrame:
    """A row for each group and k, over the tasks with k or more runs whose outcome is known."""
    runs = pd.DataFrame({"value": values, "group": groups, "task": tasks}).dropna()
    cells = runs.groupby(["group", "task"], observed=True)["value"].agg(["sum", "size"])
    rows = []
    for group, of_group in cells.groupby("group", observed=True):
        for k in [only_k] if only_k else range(1, of_group["size"].max() + 1):
            solved, tried = of_group[of_group["size"] >= k].to_numpy(int).T
            # The chance that k of a task's runs, drawn without replacement, all succeed, and that not all fail.
            every, some = stats.hypergeom.pmf(k, tried, solved, k), stats.hypergeom.sf(0, tried, solved, k)
            rows.append((group, k, len(tried), every.mean(), some.mean(), *_interval(every), *_interval(some)))
    return pd.DataFrame(rows, columns=COLUMNS)


def _interval(by_task: NDArray[np.float64]) -> tuple[float, float]:
    """Wilson's, for as many yes-or-no tasks as would give the mean the same variance."""
    mean, n = float(by_task.mean().clip(0, 1)), float(len(by_task))
    if by_task.var() > 1e-12:
        n *= mean * (1 - mean) / by_task.var()
    low, high = wilson(mean * n, n)
    return float(low), float(high)


def reliability_lines(table: pd.DataFrame) -> Chart:
    figure = blank_figure(
        380,
        showlegend=True,
        xaxis={"title_text": "k, the number of trials", "showgrid": False, "dtick": 1 + int(table["k"].max()) // 12},
        yaxis={"title_text": "Share of tasks", "tickformat": ".0%", "range": [0, 1.03]},
    )
    has_bands = table["group"].nunique() <= _MOST_BANDED
    for index, (group, rows) in enumerate(table.groupby("group", sort=False)):
        colour = palette.series_colour(index)
        for column, (name, meaning, dash) in _MEASURES.items():
            shares, low, high = rows[column], rows[f"{column}_low"], rows[f"{column}_high"]
            figure.add_scatter(
                x=[*rows["k"], *rows["k"][::-1]],
                y=[*high, *low[::-1]],
                mode="none",
                fill="toself",
                fillcolor=palette.translucent(colour, 0.1),
                hoverinfo="skip",
                visible=has_bands,
                showlegend=False,
            )
            title = name if group == EVERYTHING else f"{group}: {name}"
            figure.add_scatter(
                x=rows["k"].tolist(),
                y=shares.tolist(),
                name=name if group == EVERYTHING else safe(group),
                legendgroup=f"{index}" if group != EVERYTHING else column,
                showlegend=group == EVERYTHING or dash == "solid",
                mode="lines+markers",
                line={"color": colour, "dash": dash},
                hovertext=[
                    hover(
                        title,
                        f"Solved in {meaning} {count(k, 'trial')}: {percent(share, 1)} of {count(n, 'task')}",
                        f"95% interval: {percent(least)} to {percent(most)}",
                    )
                    for k, n, share, least, most in zip(rows["k"], rows["tasks"], shares, low, high, strict=True)
                ],
                hoverinfo="text",
            )
    caption = "Solid, pass^k: all k succeed. Dotted, pass@k: at least one does."
    if has_bands:
        caption += " Bands: 95%."
    if table["tasks"].nunique() > 1:
        caption += " Each k counts only the tasks with that many runs."
    return Chart("Reliability", figure, table, caption)


@operation()
def likely_configuration(ctx: Context, selection: Selection, fields: Sequence[str]) -> str | None:
    """The field under whose values most tasks were run again. None if each would set one task against another."""
    found = chosen_by(ctx, selection)

    def shared_tasks(field: str) -> int:
        known = found.traces.get(f"meta.{field}", found.traces["system"]).notna()
        return int((found.groups(field)[known].groupby(found.tasks[known]).nunique() > 1).sum())

    if named := [field for field in fields if _CONFIGURATION.search(field)]:
        return named[0]
    shared = {field: shared_tasks(field) for field in fields if not _NO_CONFIGURATION.fullmatch(field.lower())}
    return max((field for field in shared if shared[field]), key=shared.__getitem__, default=None)


@operation()
def repeated_runs(ctx: Context, selection: Selection, by: str | None, groups: Sequence[str]) -> pd.DataFrame:
    """`row, task, group, position, trace_id, name, outcome` of the runs of each task that has several in these groups.

    `row` numbers the tasks from 0, first those with both a success and a failure. `position` numbers a task's runs in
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
    runs["position"] = runs.groupby(["row", "group"], observed=True).cumcount()
    return runs[["row", "task", "group", "position", "trace_id", "name", "outcome"]]


def is_wide(runs: pd.DataFrame) -> bool:
    """Whether the grid of these runs needs the whole width of a page."""
    sizes = runs.groupby("group", observed=True)["position"].max() + 1
    return len(sizes) > 2 or int(sizes.sum()) > NARROW_COLUMNS


def trial_grid(runs: pd.DataFrame) -> Chart:
    """A row for each task and a square for each run. A click carries the trace's id."""
    sizes = runs.groupby("group", observed=True)["position"].max() + 1
    sizes = sizes.clip(upper=max(1, MOST_COLUMNS // len(sizes)))
    starts = ((sizes + 0.6).cumsum() - sizes - 0.6).to_dict()
    drawn = runs[runs["position"] < runs["group"].map(sizes).astype(int)]
    tasks = runs.drop_duplicates("row")["task"]
    xaxis = {
        "showgrid": False,
        "side": "top",
        "range": [-0.6, max(NARROW_COLUMNS, max(starts.values()) + sizes.iloc[-1])],
    }
    xaxis["tickvals"] = [starts[group] + (size - 1) / 2 for group, size in sizes.items()]
    names = [
        "Trials" if group == EVERYTHING else wrapped(group, _LETTERS_A_COLUMN * size) for group, size in sizes.items()
    ]
    xaxis |= {"ticktext": names, "tickangle": 0}
    heading = 16 * max(text.count("<br>") for text in names)
    figure = blank_figure(26 * len(tasks) + 50 + heading, xaxis=xaxis, **named_rows([whole(task) for task in tasks]))
    figure.layout.meta = {**figure.layout.meta, "wide": is_wide(runs)}
    figure.add_scatter(
        x=[starts[run.group] + run.position for run in rows_of(drawn)],
        y=(drawn["row"] - runs["row"].min()).tolist(),
        mode="markers+text",
        marker={
            "symbol": "square",
            "size": 20,
            "color": [palette.translucent(palette.OUTCOME_COLOURS[outcome], 0.45) for outcome in drawn["outcome"]],
        },
        text=[palette.OUTCOME_TITLES[outcome][0] for outcome in drawn["outcome"]],
        hovertext=[hover(f"{run.name}: {run.outcome}") for run in rows_of(drawn)],
        hoverinfo="text",
        customdata=[[trace_id] for trace_id in drawn["trace_id"]],
    )
    caption = "✓ succeeded, ✕ failed. Tasks with both come first."
    if len(drawn) < len(runs):
        caption += f" There is no room for {count(len(runs) - len(drawn), 'more run')}."
    return Chart("Each task's trials", figure, runs.drop(columns=["row", "position"]), caption)
