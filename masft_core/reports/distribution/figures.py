"""Figures of how often modes and categories occur."""

import math
from dataclasses import replace
from itertools import groupby
from typing import Any

import pandas as pd

from masft_core.codebook import Codebook
from masft_core.dataframes import rows_of
from masft_core.reports.charts import palette
from masft_core.reports.charts.base import (
    Bar,
    Chart,
    add_key,
    bar_chart,
    hover,
    percent,
    rows_figure,
    safe,
    whole,
    wrapped,
)
from masft_core.reports.charts.mode_titles import click, interval_of, listed, share_of, titles
from masft_core.text.plurals import count


def _bar(row: Any, title: str, colour: str, total: int | None, remark: str, **focus: Any) -> Bar:
    """A share of traces or, given the `total` of all failures, a share of those."""
    lines = [f"Present in {row.traces:,} of {count(row.n, 'trace')}" if row.n else "", interval_of(row)]
    if total is None:
        value, interval, note = row.prevalence, (row.ci_low, row.ci_high), share_of(row.traces, row.n)
        if row.n and math.isnan(value):
            note = f"found in {row.traces:,}"
    else:
        value, interval = row.share_of_failures, None
        note = "unknown" if math.isnan(value) else share_of(round(value * total), total)
    text = hover(title, *lines, remark, row.reason)
    note += f" · {remark}" if remark else ""
    return Bar(whole(title), value, safe(note), text, colour, interval, click(title, **focus))


def _chart(title: str, bars: list[Bar], table: pd.DataFrame, references: list[float | None] | None) -> Chart:
    """With `references`, the bars are shares of failures, and the source study's are marked beside them."""
    if references is None:
        caption = "A trace can have several, so the bars need not add up to 100%. Lines are 95% intervals."
        return Chart(title, bar_chart(bars, "Share of traces"), table, caption)
    figure = bar_chart(bars, "Share of failures")
    if known := [share for share in references if share is not None]:
        figure.add_scatter(
            x=references,
            y=list(range(len(bars))),
            name="In the source study",
            mode="markers",
            marker={"symbol": "diamond", "size": 9, "color": palette.GREY, "line": {"color": "white", "width": 1}},
            hoverinfo="skip",
        )
        add_key(figure, {}).update_xaxes(range=[0, max(figure.layout.xaxis.range[1], max(known) * 1.08)])
    return Chart(title, figure, table, "A failure is one mode in one trace, however many passages are tagged with it.")


def _open_points(row: Any) -> str:
    counts = {"disputed": row.disputed, "not checked for it": getattr(row, "owed", 0)}
    return " · ".join(f"{n:,} {words}" for words, n in counts.items() if n)


def has_a_bar(table: pd.DataFrame) -> pd.Series:
    """The modes that were found or disputed, or that are new and wait for their first verdict."""
    return (table["traces"] + table["disputed"] > 0) | ((table["n"] == 0) & (table["owed"] > 0))


def without_a_bar(rows: pd.DataFrame, codebook: Codebook) -> str:
    """Names these modes. That one was looked for and never found is a finding too."""
    checked, unknown = rows[rows["n"] > 0], rows.loc[rows["n"] == 0, "mode"].tolist()
    sentences = []
    if len(checked):
        titled = titles(codebook)
        names = {row.mode: f"{titled[row.mode]} (0 of {row.n:,})" for row in rows_of(checked)}
        sentences.append(f"Checked and never found: {listed(list(names), codebook, names)}.")
    if unknown:
        sentences.append(f"No verdict yet: {listed(unknown, codebook)}.")
    return " ".join(sentences)


def mode_bars(
    table: pd.DataFrame, codebook: Codebook, is_drawn: pd.Series | None = None, *, of_failures: bool = False
) -> Chart:
    names, colours = titles(codebook), palette.mode_colours(codebook)
    total, drawn = None, table if is_drawn is None else table[is_drawn]
    if of_failures:
        failures = [mode.code for mode in codebook.failures]
        total, drawn = int(table["traces"][table["mode"].isin(failures)].sum()), drawn[drawn["mode"].isin(failures)]
    bars = [
        _bar(
            row,
            names[row.mode],
            colours[row.mode],
            total,
            _open_points(row),
            modes=(row.mode,),
        )
        for row in rows_of(drawn)
    ]
    shares = {mode.code: mode.reference_share for mode in codebook.modes}
    references = [shares[code] for code in drawn["mode"]] if of_failures else None
    chart = _chart("Failure modes", bars, table, references)
    key = palette.category_colours(codebook)
    own = {"Own codes": key[""]} if drawn["mode"].isin([mode.code for mode in codebook.own_codes]).any() else {}
    add_key(chart.figure, {category.name: key[category.code] for category in codebook.categories} | own)
    if is_drawn is None:
        return chart
    return replace(chart, caption=f"{chart.caption} {without_a_bar(table[~is_drawn], codebook)}")


def category_bars(table: pd.DataFrame, codebook: Codebook, *, of_failures: bool = False) -> Chart:
    names, colours, bars = titles(codebook), palette.category_colours(codebook), []
    total = int(table["occurrences"].sum()) if of_failures else None
    for row in rows_of(table):
        modes = tuple(mode.code for mode in codebook.modes if mode.category == row.category)
        focus = {"any_of": modes} if of_failures else {"categories": (row.category,)}
        remark = f"{row.undecided:,} undecided" if row.undecided and not of_failures else ""
        bars.append(_bar(row, names[row.category], colours[row.category], total, remark, **focus))
    shares = {category.code: category.reference_share for category in codebook.categories}
    references = [shares[code] for code in table["category"]] if of_failures else None
    chart = _chart("Categories", bars, table, references)
    caveats = [chart.caption]
    if left_out := " ".join(table["modes_left_out"]).split():
        caveats.append(f"No review covers {', '.join(left_out)}, so their categories may be commoner than shown.")
    if not of_failures:
        caveats += [
            f"{row.category} leaves out {count(row.partly_covered, 'trace')} reviewed for only some of its modes; "
            f"counting them, it is at least {percent(row.at_least)}."
            for row in rows_of(table)
            if row.partly_covered
        ]
    return Chart(chart.title, chart.figure, table, " ".join(caveats))


def taxonomy(table: pd.DataFrame, codebook: Codebook) -> Chart:
    """Each mode as a band over the stages in which it can arise."""
    stages, names, colours = codebook.stages, titles(codebook), palette.mode_colours(codebook)
    table = table.iloc[: len(codebook.failures)]
    rows, total = list(zip(codebook.failures, rows_of(table), strict=True)), int(table["traces"].sum())
    notes = [
        (f"<b>{percent(row.share_of_failures, 1)}</b>" if row.n else "unknown")
        + ("" if mode.reference_share is None else f" (study: {percent(mode.reference_share, 1)})")
        for mode, row in rows
    ]
    figure = rows_figure([whole(names[mode.code]) for mode, _ in rows], notes)
    largest = max(table["traces"].max(), 1)
    for index, (mode, row) in enumerate(rows):
        runs = [list(run) for has, run in groupby(range(len(stages)), lambda i: stages[i] in mode.stages) if has]  # noqa: B023
        tint = palette.translucent(colours[mode.code], round(0.08 + 0.82 * row.traces / largest, 2))
        figure.add_bar(
            base=[run[0] + 0.01 for run in runs],
            x=[len(run) - 0.02 for run in runs],
            y=[index] * len(runs),
            orientation="h",
            width=0.7,
            marker={"color": tint, "line": {"color": colours[mode.code], "width": 1}, "cornerradius": 4},
            hovertext=hover(mode.title, mode.definition, f"{row.traces:,} of {count(total, 'failure')}"),
            hoverinfo="text",
            customdata=[list(click(mode.title, modes=(mode.code,)))] * len(runs),
        )
    for edge in range(1, len(stages)):
        figure.add_vline(edge, line={"color": palette.GREY, "width": 1, "dash": "dot"}, layer="below")
    ticks = {"tickvals": [i + 0.5 for i in range(len(stages))], "ticktext": [wrapped(name, 20) for name in stages]}
    figure.update_layout(barmode="overlay").update_xaxes(
        range=[0, len(stages)], side="top", showgrid=False, ticks="", **ticks
    )
    table = table.assign(
        stages=["; ".join(mode.stages) for mode in codebook.failures],
        reference_share=pd.Series([mode.reference_share for mode in codebook.failures], table.index, float),
    )
    caption = "A band spans the stages in which the mode can arise. "
    caption += f"Its strength and its number show its share of the {count(total, 'failure')} here."
    return Chart("The taxonomy by stage", figure, table, caption)
