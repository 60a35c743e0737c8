"""What every figure shares: safe text, a plain frame, and bars and heatmaps that can be clicked."""

import html
import math
import re
import textwrap
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd
import plotly.graph_objects as go

from masft_core.reports.charts import palette

GRID = palette.translucent(palette.GREY, 0.2)
CLEAR = "rgba(0,0,0,0)"
LONGEST_ROW_NAME = 56


@dataclass(frozen=True)
class Chart:
    """A figure with the table behind it, as a page or the HTML report shows it. The texts are plain."""

    title: str
    figure: go.Figure
    table: pd.DataFrame
    caption: str


def safe(text: object, limit: int = 60) -> str:
    """A name as Plotly must be given it: Plotly renders some HTML, links included. Long names are cut."""
    line = " ".join(str(text).split())
    return html.escape(line if len(line) <= limit else line[: limit - 1] + "…", quote=False)


def whole(text: object) -> str:
    """A safe name for a row. `named_rows` shortens it for the page."""
    return safe(text, 200)


def unmarked(text: str) -> str:
    """Safe text as plain text again."""
    return html.unescape(re.sub("<.*?>", "", text))


def wrapped(text: object, width: int) -> str:
    """A safe name broken into at most three lines. A long one breaks at its underscores before it breaks in a word."""
    name = re.sub(rf"\S{{{width + 1},}}", lambda word: word[0].replace("_", "_ "), str(text))
    lines = textwrap.wrap(name, width, max_lines=3, placeholder="…")
    return "<br>".join(safe(line.replace("_ ", "_")) for line in lines)


def percent(share: float, digits: int = 0) -> str:
    """A share in words. Rounding never turns a few into none, or most into all."""
    if math.isnan(share):
        return "unknown"
    text = f"{share:.{digits}%}"
    if 0 < share < 1 and float(text[:-1]) in (0, 100):
        return f"<{10**-digits:g}%" if share < 0.5 else f">{100 - 10**-digits:g}%"
    return text


def significance(name: str, value: float) -> str:
    """A p or q value in words."""
    if math.isnan(value):
        return "not tested"
    return f"{name} < 0.001" if value < 0.001 else f"{name} = {value:.3f}"


def hover(heading: str, *lines: object) -> str:
    """Safe hover text. Lines that are not text, such as a missing reason, are left out."""
    return "<br>".join([f"<b>{safe(heading, 90)}</b>", *(wrapped(x, 70) for x in lines if x and isinstance(x, str))])


def blank_figure(height: int, **layout: Any) -> go.Figure:
    """A figure with no margins to waste and no zooming to get lost in."""
    figure = go.Figure()
    figure.update_layout(
        height=height,
        margin={"l": 8, "r": 8, "t": 28, "b": 8, "pad": 6},
        showlegend=False,
        legend={"orientation": "h", "x": 0, "y": 1, "yanchor": "bottom", "title": None, "traceorder": "normal"},
        hovermode="closest",
        hoverlabel={"align": "left"},
        xaxis={"fixedrange": True, "automargin": True, "gridcolor": GRID, "zeroline": False},
        yaxis={"fixedrange": True, "automargin": True, "gridcolor": GRID, "zeroline": False},
    )
    return figure.update_layout(**layout)


def named_axis(names: Sequence[str], *, downwards: bool = False) -> dict[str, Any]:
    """An axis with a safe name at each of 0, 1, 2... Plotly's own would take "7" for a number and merge equal names."""
    ends = [-0.5, len(names) - 0.5]
    return {
        "tickvals": list(range(len(names))),
        "ticktext": list(names),
        "range": ends[::-1] if downwards else ends,
        "showgrid": False,
        "ticks": "",
    }


def named_rows(names: Sequence[str], **yaxis: Any) -> dict[str, Any]:
    """The layout of rows from the top down. A long name loses its middle on the page, and stays whole for an image."""

    def short(line: str) -> str:
        text, tail = unmarked(line), LONGEST_ROW_NAME // 3
        return line if len(text) <= LONGEST_ROW_NAME else safe(f"{text[: 2 * tail]}…{text[-tail:]}")

    shown = ["<br>".join(map(short, name.split("<br>"))) for name in names]
    return {"yaxis": named_axis(shown, downwards=True) | yaxis, "meta": {"rows": list(names)}}


@dataclass(frozen=True)
class Bar:
    """One row of a bar chart. Its texts must already be safe."""

    name: str
    value: float
    note: str
    """Written at the right-hand edge: the number and its n."""
    hover: str
    colour: str = palette.BLUE
    interval: tuple[float, float] | None = None
    click: tuple[str, ...] = ()


def rows_figure(names: Sequence[str], notes: Sequence[str], row_height: int = 28, **xaxis: Any) -> go.Figure:
    """An empty figure of rows, each with a safe name on its left and a safe note on its right."""
    return blank_figure(
        row_height * len(names) + 88,
        xaxis={"tickformat": ".0%", "showgrid": True, "title": {"standoff": 12}} | xaxis,
        **named_rows(names),
        margin={
            "b": 56,
            "r": 20 + 6.9 * max((len(unmarked(note)) for note in notes), default=0),
        },
        annotations=[
            {"text": note, "x": 1, "xref": "paper", "xanchor": "left", "xshift": 10, "y": row, "showarrow": False}
            for row, note in enumerate(notes)
            if note
        ],
    )


def whiskers(values: Sequence[float], intervals: Sequence[tuple[float, float] | None]) -> dict[str, Any]:
    """Error bars from the ends of intervals."""
    pairs = list(zip(values, intervals, strict=True))
    return {
        "array": [ends[1] - value if ends else None for value, ends in pairs],
        "arrayminus": [value - ends[0] if ends else None for value, ends in pairs],
        "thickness": 1,
        "width": 3,
    }


def bar_chart(bars: Sequence[Bar], axis_title: str) -> go.Figure:
    """Horizontal bars of shares, from the top down."""
    values, intervals = [bar.value for bar in bars], [bar.interval for bar in bars]
    figure = rows_figure([bar.name for bar in bars], [bar.note for bar in bars], rangemode="nonnegative")
    figure.add_bar(
        x=values,
        y=list(range(len(bars))),
        orientation="h",
        width=0.66,
        marker={"color": [bar.colour for bar in bars], "cornerradius": 2},
        error_x=whiskers(values, intervals) if any(intervals) else None,
        hovertext=[bar.hover for bar in bars],
        hoverinfo="text",
        customdata=[list(bar.click) for bar in bars],
        showlegend=False,
    )
    reach = [end for bar in bars for end in (bar.value, *(bar.interval or ())) if not math.isnan(end)]
    return figure.update_xaxes(title_text=axis_title, range=[0, min(max([0.05, *reach]) * 1.08, 1.005)])


def add_key(figure: go.Figure, colours: Mapping[str, str]) -> go.Figure:
    """A legend that says what colours stand for, by plain name."""
    for name, colour in colours.items():
        marker = {"color": colour, "symbol": "square", "size": 11}
        figure.add_scatter(x=[None], y=[None], name=safe(name), mode="markers", marker=marker)
    return figure.update_layout(showlegend=True, legend={"itemclick": False, "itemdoubleclick": False})


@dataclass(frozen=True)
class Cell:
    """One cell of a heatmap. Its texts must already be safe."""

    row: int
    column: int
    value: float
    text: str
    hover: str
    click: tuple[str, ...] = ()
    """What `show_chart` returns when the cell is clicked."""
    muted: bool = False
    """Too thin or too uncertain to read much into: it keeps its number and loses its colour."""


def heatmap(
    cells: Sequence[Cell],
    rows: Sequence[str],
    columns: Sequence[str],
    measure: str,
    *,
    ticks: Mapping[float, str] | None = None,
    limits: tuple[float, float] = (0, 1),
    diverging: bool = False,
    row_height: int = 32,
) -> go.Figure:
    """A grid with a number in each cell. `rows` and `columns` are safe names.

    A saved image has a colour scale, titled `measure`. It is in percent, unless `ticks` say what its values stand for.
    """
    steps = ticks or {0: "0%", 0.5: "50%", 1: "100%"}
    colour_bar = {"title": wrapped(measure, 14), "tickvals": list(steps), "ticktext": list(steps.values())}
    figure = blank_figure(
        row_height * len(rows) + 90,
        xaxis=named_axis(columns) | {"side": "top"},
        **named_rows(rows),
        hoverdistance=-1,
    )
    faint = palette.translucent(palette.GREY, 0.08)
    greys: list[list[float | None]] = [[None] * len(columns) for _ in rows]
    values: list[list[float | None]] = [[None] * len(columns) for _ in rows]
    for cell in cells:
        if cell.muted or math.isnan(cell.value):
            greys[cell.row][cell.column] = limits[0]
        else:
            values[cell.row][cell.column] = cell.value
    shared = {"zmin": limits[0], "zmax": limits[1], "showscale": False, "xgap": 2, "ygap": 2, "hoverinfo": "skip"}
    figure.add_heatmap(z=greys, colorscale=((0, faint), (1, faint)), **shared)
    figure.add_heatmap(
        z=values,
        colorscale=palette.DIVERGING if diverging else palette.SEQUENTIAL,
        colorbar=colour_bar | {"thickness": 12, "outlinewidth": 0},
        **shared,
    )
    _add_cell_texts(figure, cells, len(rows), len(columns))
    return figure


def _add_cell_texts(figure: go.Figure, cells: Sequence[Cell], n_rows: int, n_columns: int) -> None:
    """An unseen point in the middle of each cell carries its text, and takes its hover and its click.

    The nearest point is always that of the cell under the pointer.
    """
    drawn = {(cell.row, cell.column): cell for cell in cells}
    grid = [
        drawn.get((row, column)) or Cell(row, column, math.nan, "", "")
        for row in range(n_rows)
        for column in range(n_columns)
    ]
    figure.add_scatter(
        x=[cell.column for cell in grid],
        y=[cell.row for cell in grid],
        mode="markers+text",
        marker={"color": CLEAR, "size": 6},
        text=[
            f'<span style="fill-opacity:0.55">{cell.text}</span>' if cell.muted else cell.text or " " for cell in grid
        ],
        hovertext=[cell.hover for cell in grid],
        hoverinfo=["text" if cell.hover else "none" for cell in grid],
        customdata=[list(cell.click) for cell in grid],
    )
