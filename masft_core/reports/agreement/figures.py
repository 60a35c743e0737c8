"""Figures of the agreement report's rows."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd
import plotly.graph_objects as go

from masft_core.codebook import Codebook
from masft_core.dataframes import rows_of
from masft_core.reports.agreement.measure_names import MEASURES, Measure
from masft_core.reports.agreement.rows import ALL, scopes
from masft_core.reports.charts import mode_titles, palette
from masft_core.reports.charts.base import (
    CLEAR,
    Cell,
    blank_figure,
    heatmap,
    named_axis,
    named_rows,
    safe,
    whole,
    wrapped,
)
from masft_core.text.plurals import count


def scope_titles(codebook: Codebook) -> dict[str, str]:
    titles = mode_titles.titles(codebook) | {ALL: "All modes"}
    return {scope: titles[scope] for scope in scopes(codebook)}


def without_undefined(rows: pd.DataFrame, codebook: Codebook) -> tuple[pd.DataFrame, str]:
    """The rows but for the modes that have no figure, and the end of a caption that names those."""
    is_empty = rows["value"].isna() & rows["mode"].isin([mode.code for mode in codebook.modes])
    by_cause: dict[str, list[str]] = {}
    for row in rows_of(rows[is_empty]):
        by_cause.setdefault(_why_undefined(row), []).append(row.mode)
    said = [f" Undefined ({cause}): {mode_titles.listed(modes, codebook)}." for cause, modes in by_cause.items()]
    return rows[~is_empty], "".join(said)


def by_mode(rows: pd.DataFrame, measure: Measure, codebook: Codebook) -> go.Figure:
    """A dot and an interval for each row's mode or category, with the figure in words beside it."""
    titles, modes = scope_titles(codebook), {mode.code for mode in codebook.modes}
    colours = {ALL: palette.GREY} | palette.category_colours(codebook) | palette.mode_colours(codebook)
    records = rows_of(rows)
    names = [whole(titles[row.mode]) if row.mode in modes else f"<b>{whole(titles[row.mode])}</b>" for row in records]
    low, high = _limits(rows)
    figure = blank_figure(
        24 * len(records) + 50,
        margin={"l": 8, "r": 240, "t": 24, "b": 8},
        xaxis=_value_axis(measure, low, high) | {"side": "top"},
        **named_rows(names),
    )
    # The whole row takes the click, so that an undefined figure can be opened too.
    figure.add_bar(
        y=list(range(len(records))),
        x=[high - low] * len(records),
        base=low,
        width=1,
        orientation="h",
        marker={"color": [CLEAR if row.mode in modes else palette.translucent(palette.GREY, 0.1) for row in records]},
        marker_line_width=0,
        hovertext=[_hover(titles[row.mode], row) for row in records],
        hoverinfo="text",
        customdata=[[row.mode] for row in records],
    )
    for index, row in enumerate(records):
        line = {"color": palette.translucent(colours[row.mode], 0.5), "width": 3}
        figure.add_scatter(x=[row.ci_low, row.ci_high], y=[index] * 2, mode="lines", line=line, hoverinfo="skip")
    figure.add_scatter(
        x=rows["value"].tolist(),
        y=list(range(len(records))),
        mode="markers",
        marker={
            "color": [colours[row.mode] for row in records],
            "symbol": ["circle" if row.mode in modes else "diamond" for row in records],
            "size": 11,
        },
        hoverinfo="skip",
    )
    beside = {"x": 1, "xref": "paper", "xanchor": "left", "xshift": 8, "showarrow": False, "align": "left"}
    notes = [{**beside, "y": index, "text": _in_words(row)} for index, row in enumerate(records)]
    return figure.update_layout(annotations=notes)


def by_pair(rows: pd.DataFrame) -> go.Figure:
    """Each pair's kappa, in the lower half of a grid of the annotators who share a trace with anybody."""
    names = sorted({name for pair in rows.loc[rows["traces"] > 0, "annotators"] for name in pair})
    cells = []
    for row in rows_of(rows[rows["annotators"].map(set(names).issuperset)]):
        first, second = row.annotators
        text = f"<b>{MEASURES[row.measure].text(row.value)}</b><br>{count(row.traces, 'trace')}" if row.traces else "–"
        hover = _hover(f"{first} and {second}", row)
        cells.append(Cell(names.index(second) - 1, names.index(first), row.value, text, hover, (first, second)))
    labels = [whole(name) for name in names]
    return heatmap(
        cells,
        labels[1:],
        [wrapped(name, 18) for name in names[:-1]],
        "Cohen's kappa",
        ticks={0: "≤ 0", 0.5: "0.5", 1: "1"},
        row_height=64,
    )


def by_round(rows: pd.DataFrame, measure: Measure) -> go.Figure:
    records = rows_of(rows)
    names = [f"{wrapped(row.round or 'Outside any round', 18)}<br>{count(row.traces, 'trace')}" for row in records]
    low, high = _limits(rows)
    figure = blank_figure(340, xaxis=named_axis(names), yaxis=_value_axis(measure, low, high), hoverdistance=150)
    figure.add_scatter(
        x=list(range(len(records))),
        y=rows["value"].tolist(),
        error_y={
            "array": (rows["ci_high"] - rows["value"]).tolist(),
            "arrayminus": (rows["value"] - rows["ci_low"]).tolist(),
            "color": palette.translucent(palette.BLUE, 0.5),
            "thickness": 3,
            "width": 0,
        },
        mode="lines+markers",
        marker={"color": palette.BLUE, "size": 12},
        line={"color": palette.translucent(palette.BLUE, 0.4), "dash": "dot"},
        hovertext=[_hover(row.round or "Outside any round", row) for row in records],
        hoverinfo="text",
        customdata=[[row.round] for row in records],
    )
    beside = {"xanchor": "left", "xshift": 8, "yshift": -12, "showarrow": False}
    for index, row in enumerate(records):
        height = 0.5 if math.isnan(row.value) else row.value
        figure.add_annotation(x=index, y=height, text=f"<b>{measure.text(row.value)}</b>", **beside)
    return figure


def confusions(pairs: pd.DataFrame, titles: Mapping[str, str]) -> go.Figure:
    records = rows_of(pairs)
    names = [f"{whole(titles[row.mode_a])}<br>{whole(titles[row.mode_b])}" for row in records]
    texts = [f"{count(row.passages, 'passage')} in {count(row.traces, 'trace')}" for row in records]
    figure = blank_figure(
        48 * len(records) + 40,
        xaxis={"visible": False, "range": [0, 1.35 * pairs["passages"].max()]},
        **named_rows(names),
    )
    return figure.add_bar(
        x=pairs["passages"].tolist(),
        y=list(range(len(records))),
        orientation="h",
        width=0.5,
        marker_color=palette.BLUE,
        text=texts,
        textposition="outside",
        hoverinfo="none",
        customdata=[[row.mode_a, row.mode_b] for row in records],
    )


def _limits(rows: pd.DataFrame) -> Sequence[float]:
    return min([0, *rows["value"].dropna(), *rows["ci_low"].dropna()]) - 0.04, 1.04


def _value_axis(measure: Measure, low: float, high: float) -> dict[str, Any]:
    zero = {"zeroline": True, "zerolinecolor": palette.GREY, "showgrid": True}
    return {"range": [low, high], "tickformat": ".1f" if measure.beyond_chance else ".0%", "dtick": 0.2, **zero}


def _in_words(row: Any) -> str:
    measure = MEASURES[row.measure]
    if not math.isnan(row.value):
        return f"<b>{measure.text(row.value)}</b>  {measure.band(row.value)}{_faint(f'  n = {row.n:,}')}"
    return _faint(f"undefined: {_why_undefined(row)}")


def _why_undefined(row: Any) -> str:
    if not row.traces:
        return "no trace in common"
    return "nobody marked it" if row.unit == "span" else row.reason.partition(" (")[0].lower()


def _faint(text: str) -> str:
    return f'<span style="fill-opacity:0.65">{text}</span>'


def _hover(title: str, row: Any) -> str:
    measure = MEASURES[row.measure]
    if math.isnan(row.value):
        return f"<b>{safe(title)}</b><br>{wrapped(row.reason, 60)}"
    interval = measure.interval(row.ci_low, row.ci_high)
    figure = f"{measure.title} {measure.text(row.value)}" + (f" (95%: {interval})" if interval else "")
    return f"<b>{safe(title)}</b><br>{figure}<br>n = {row.n:,} on {count(row.traces, 'trace')}"
