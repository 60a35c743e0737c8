"""Draws a figure on a page, offers its table and its image, and says what was clicked."""

from collections.abc import Callable, Sequence

import pandas as pd
import plotly.graph_objects as go
import streamlit as st

from masft_core.exporting.table_files import csv_bytes
from masft_core.reports.charts.base import CLEAR
from masft_core.reports.charts.clickable import Click, Mark, marks_of, row_title
from masft_core.reports.counting.scope import COUNTS, with_counts
from masft_core.web.assets import static_text
from masft_core.web.compat import chart_selector
from masft_core.web.frame import url_state
from masft_core.web.frame.text import plain

MOST_IN_MENU = 1_000

# Streamlit colours a chart by the theme of the moment, and leaves it so. `app.css` gives its text the page's colour.
_IN_ANY_THEME = {
    "paper_bgcolor": CLEAR,
    "plot_bgcolor": CLEAR,
    "legend_bgcolor": CLEAR,
    "hoverlabel": {"bgcolor": "#30343b", "bordercolor": "#8a8f98", "font": {"color": "white"}},
}


def show_chart(
    figure: go.Figure,
    table: pd.DataFrame,
    title: str,
    *,
    caption: str = "",
    hint: str = "",
    basis: str = "",
    clickable: bool = True,
    whole_row: Callable[[str, Sequence[Click]], Click | None] | None = None,
) -> Click | None:
    """Draw `figure` with downloads of `table` and of the image. Returns the `customdata` of what was just clicked.

    All texts are plain. `title` must be unique on the page, and names the files. The page shows `caption` and `hint`,
    and the image `title`, `caption`, `basis` and what the table counts, as `Scope.stamp` left it.
    Give each clickable bar or point a list of strings as
    `customdata`, make heatmaps with `figures.base.heatmap`, and pass every name through `figures.base.safe`.
    `whole_row` makes one click of a row's title and its several marks.
    """
    slug = url_state.slug(title)
    key, marks = f"chart-{slug}", marks_of(figure) if clickable else []
    container_key = f"{key}-clickable" if clickable else key
    with st.container(key=container_key):
        figure.update_layout(**_IN_ANY_THEME)
        st.plotly_chart(figure, key=f"plot-{key}", alt=title, config={"displayModeBar": False})

    below = st.container(horizontal=True, horizontal_alignment="right", vertical_alignment="center")
    if caption or hint:
        below.caption(plain(f"{caption} {hint}"), width="stretch")
    with below.container(horizontal=True, vertical_alignment="center", width="content"):
        chosen = _menu(marks, slug)
        st.download_button(
            "CSV",
            lambda: csv_bytes(with_counts(table)),
            f"{slug}.csv",
            "text/csv",
            key=f"csv-{slug}",
            help="Save the figure's table",
            icon=":material/download:",
            type="tertiary",
            on_click="ignore",
        )
        data = {
            "chart": chart_selector(container_key),
            "file": slug,
            "title": title,
            "notes": [caption, basis, table.attrs.get(COUNTS, "")],
            "clickable": clickable,
        }
        # The browser has already drawn the chart, so it can make the image: the server needs no renderer.
        html, css, js = (static_text(f"components/chart.{kind}") for kind in ("html", "css", "js"))
        tools = st.components.v2.component("masft_chart_tools", html=html, css=css, js=js)
        at = tools(key=f"tools-{slug}", data=data, width=116, on_click_change=lambda: None).get("click")
    if not at:
        return chosen
    if "row" not in at:
        return next((mark.click for mark in marks if mark.series_and_point == (at["marks"], at["point"])), None)
    in_row = list(dict.fromkeys(mark.click for mark in marks if mark.row == at["row"]))
    if len(in_row) > 1 and whole_row:
        return whole_row(row_title(figure, at["row"]), in_row)
    return in_row[0] if len(in_row) == 1 else None


def _menu(marks: Sequence[Mark], slug: str) -> Click | None:
    """The way to a mark for those who use no pointer."""
    clicks = {mark.title: mark.click for mark in marks[:MOST_IN_MENU]}
    if not clicks:
        return None
    meaning = "Open a part of the figure, as a click on it does"
    title = st.menu_button("Open", clicks, key=f"open-{slug}", format_func=plain, type="tertiary", help=meaning)
    return clicks[title] if title else None
