"""The parts of a figure that can be clicked."""

from dataclasses import dataclass

import plotly.graph_objects as go

from masft_core.reports.charts.base import unmarked

Click = tuple[str, ...]


@dataclass(frozen=True)
class Mark:
    series_and_point: tuple[int, int]
    row: int | None
    title: str
    click: Click


def marks_of(figure: go.Figure) -> list[Mark]:
    """Row by row, if the figure has named rows."""
    found, has_rows = [], bool(figure.layout.meta)
    for number, series in enumerate(figure.data):
        hovers, rows = series.hovertext, series.y
        for point, click in enumerate(() if series.customdata is None else series.customdata):
            if len(click):
                row = int(rows[point]) if has_rows else None
                hover = hovers if hovers is None or isinstance(hovers, str) else hovers[point]
                title = unmarked(hover.partition("<br>")[0]) if hover else row_title(figure, row or 0)
                found.append(Mark((number, point), row, title, tuple(map(str, click))))
    return sorted(found, key=lambda mark: mark.row or 0)


def row_title(figure: go.Figure, row: int) -> str:
    return unmarked(figure.layout.meta["rows"][row].replace("<br>", " · ")).removesuffix("*")
