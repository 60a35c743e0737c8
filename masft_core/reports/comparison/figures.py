"""Figures that set systems, or any other groups of traces, side by side."""

from itertools import pairwise
from typing import Any

import pandas as pd
import plotly.graph_objects as go

from masft_core.codebook import Codebook
from masft_core.dataframes import rows_of
from masft_core.reports.charts import palette
from masft_core.reports.charts.base import (
    Cell,
    Chart,
    add_key,
    heatmap,
    hover,
    percent,
    rows_figure,
    safe,
    significance,
    whole,
    wrapped,
)
from masft_core.reports.charts.mode_titles import click, interval_of, listed, share_of, titles, without_empty
from masft_core.reports.cooccurrence import FEW
from masft_core.reports.counting.tallies import SUCCESS
from masft_core.reports.intervals import ALPHA
from masft_core.text.plurals import count


def category_stack(table: pd.DataFrame, codebook: Codebook, by: str) -> Chart:
    totals = table.groupby("group", sort=False)["occurrences"].sum()
    totals, names, colours = totals[totals > 0], titles(codebook), palette.category_colours(codebook)
    figure = rows_figure([whole(group) for group in totals.index], [count(n, "failure") for n in totals], 34)
    for index, category in enumerate(codebook.categories):
        rows = rows_of(table[(table["category"] == category.code) & table["group"].isin(totals.index)])
        modes = tuple(mode.code for mode in codebook.modes if mode.category == category.code)
        headings = [f"{names[category.code]} in {row.group}" for row in rows]
        figure.add_bar(
            x=[row.share_of_failures for row in rows],
            y=list(range(len(rows))),
            orientation="h",
            width=0.72,
            marker={
                "color": palette.translucent(colours[category.code], 0.5),
                "line": {"color": colours[category.code], "width": 1},
                "pattern_shape": palette.series_pattern(index),
            },
            text=[percent(row.share_of_failures) if row.share_of_failures >= 0.06 else "" for row in rows],
            textposition="inside",
            insidetextanchor="middle",
            hovertext=[
                hover(heading, f"{row.occurrences:,} of {count(totals[row.group], 'failure')}")
                for heading, row in zip(headings, rows, strict=True)
            ],
            hoverinfo="text",
            customdata=[
                list(click(heading, any_of=modes, by=by, groups=(row.group,)))
                for heading, row in zip(headings, rows, strict=True)
            ],
            showlegend=False,
        )
    add_key(figure, {category.name: colours[category.code] for category in codebook.categories})
    figure.update_layout(barmode="stack").update_xaxes(range=[0, 1.005], title_text="Share of failures")
    caption = "A failure is one mode in one trace. Modes that a group was not reviewed for add nothing to its bar."
    return Chart("Failures by category", figure, table, caption)


def mode_map(table: pd.DataFrame, tests: pd.DataFrame, codebook: Codebook, by: str) -> Chart:
    """`tests` is the systems report, which says in which modes the groups differ."""
    names, cells = titles(codebook), []
    found = set(table.loc[table["traces"] + table["disputed"] > 0, "mode"])
    modes, left_out = without_empty([mode.code for mode in codebook.modes], found, codebook, "Found in no group")
    groups = list(table.loc[table["n"] + table["disputed"] > 0, "group"].unique())
    for row in rows_of(table[table["group"].isin(groups) & table["mode"].isin(modes)]):
        title = f"{names[row.mode]} in {row.group}"
        text = safe(percent(row.prevalence)) if row.n else "–"
        if row.n and len(groups) <= 12:
            text += f'\u2002<span style="font-size:10px;fill-opacity:0.7">{row.traces:,}/{row.n:,}</span>'
        lines = share_of(row.traces, row.n), interval_of(row), f"{row.disputed:,} disputed" if row.disputed else ""
        focus = click(title, modes=(row.mode,), by=by, groups=(row.group,))
        at = modes.index(row.mode), groups.index(row.group)
        cells.append(Cell(*at, row.prevalence, text, hover(title, *lines, row.reason), focus, row.n < FEW))
    q = tests.set_index("measure")["q"]
    rows = [f"<b>{whole(names[mode])}*</b>" if q[mode] < ALPHA else whole(names[mode]) for mode in modes]
    figure = heatmap(cells, rows, [wrapped(group, 18) for group in groups], "Share of traces", row_height=29)
    caption = f"The share of traces with the mode. Grey cells rest on fewer than {FEW} traces."
    caption += f" * The groups differ (q < {ALPHA}).{left_out}"
    return Chart(f"Modes by {by}", figure, table, caption)


def points(difference: float) -> str:
    """A difference of shares in percentage points."""
    return f"{100 * difference:+z.1f}".replace("-", "−")


def _both_sides(row: Any, name: str, by: str) -> list[str]:
    """What went wrong in the baseline and in the group."""
    sides = (row.baseline, row.group)
    shared = {"by": by, "groups": sides, "paired": bool(row.paired)}
    if row.measure == SUCCESS:
        return list(click(f"Failed runs of {' and '.join(sides)}", outcome="failure", **shared))
    return list(click(f"{name} in {' and '.join(sides)}", modes=(row.measure,), **shared))


def _rates(row: Any) -> str:
    note = safe(f"{percent(row.baseline_rate)} → {percent(row.rate)} · n = {row.baseline_n:,} and {row.n:,}")
    return f"{note} <b>*</b>" if row.clear else note


def _add_differences(
    figure: go.Figure, rows: dict[int, Any], group: str, number: int, names: dict[str, str], by: str
) -> None:
    """One group's points and their intervals. `rows` is by the row of the figure."""
    colour = palette.series_colour(number)
    figure.add_scatter(
        x=[100 * row.difference for row in rows.values()],
        y=list(rows),
        name=safe(group),
        mode="markers",
        marker={"color": colour, "size": 11, "symbol": number % 5},
        error_x={
            "array": [100 * (row.ci_high - row.difference) for row in rows.values()],
            "arrayminus": [100 * (row.difference - row.ci_low) for row in rows.values()],
            "color": colour,
            "width": 0,
        },
        hovertext=[
            hover(
                f"{names[row.measure]}: {group}",
                f"{points(row.difference)} points, 95% interval {points(row.ci_low)} to {points(row.ci_high)}",
                f"{significance('q', row.q)} ({row.method})",
            )
            for row in rows.values()
        ],
        hoverinfo="text",
        customdata=[_both_sides(row, names[row.measure], by) for row in rows.values()],
    )


def difference_plot(table: pd.DataFrame, codebook: Codebook, by: str, title: str) -> Chart:
    """The rows of the compare report that have a difference, each with its interval."""
    names, known = titles(codebook), table[table["difference"].notna()]
    found = {SUCCESS, *known.loc[(known["rate"] > 0) | (known["baseline_rate"] > 0), "measure"]}
    kept, left_out = without_empty(list(known["measure"].unique()), found, codebook, "Found on neither side")
    drawn = known[known["measure"].isin(kept)]
    groups, measures = list(drawn["group"].unique()), list(table["measure"].unique())
    rows = sorted(rows_of(drawn), key=lambda row: measures.index(row.measure))
    by_measure = known["measure"].nunique() > 1 or SUCCESS not in measures
    labels = [whole(names[row.measure] if by_measure else row.group) for row in rows]
    labels = [" " if label == above else label for above, label in pairwise(["", *labels])]
    reach = 108 * drawn[["ci_low", "ci_high"]].abs().to_numpy(float).max(initial=0.05)
    axis = f"Percentage points, against {safe(table['baseline'].iloc[0], 48)}"
    figure = rows_figure(
        labels, list(map(_rates, rows)), 28 if len(groups) == 1 or not by_measure else 20, tickformat="+~g"
    )
    for number, group in enumerate(groups):
        mine = {index: row for index, row in enumerate(rows) if row.group == group}
        _add_differences(figure, mine, group, number, names, by)
    figure.add_vline(0, line={"color": palette.GREY, "width": 1}, layer="below")
    figure.update_layout(
        showlegend=by_measure and len(groups) > 1, xaxis={"range": [-reach, reach], "title_text": axis}
    )
    caption = f"Lines are 95% intervals. * Beyond chance: the line misses zero, and q < {ALPHA}.{left_out}"
    if (drawn["paired"] & (drawn[["baseline_n", "n"]].max(axis="columns") > drawn["tasks"])).any():
        caption += " Where tasks are paired, a rate counts each task once, however often it was run."
    if by_measure and (unknown := [code for code in measures if code not in set(known["measure"])]):
        caption += f" Unknown on one side: {listed(unknown, codebook)}."
    return Chart(title, figure, table, caption)
