"""The table on the Traces page."""

import pandas as pd
import streamlit as st

from masft_core.access.selection import Selection
from masft_core.reports.charts.palette import OUTCOME_TITLES
from masft_core.reports.counting.grouping import groups_of
from masft_core.search.trace_list import NOT_STARTED
from masft_core.text.plurals import count
from masft_core.web.assets import static_text
from masft_core.web.frame import url_state
from masft_core.web.frame.queue import open_list
from masft_core.web.views.reports.sampling import offer_sample
from masft_core.web.views.traces import trace_editing

STATUS = {NOT_STARTED: "Not started", "in_progress": "In progress", "finished": "Finished", "skipped": "Skipped"}
ROWS_A_PAGE = 200
_TITLES = {
    "name": "Trace",
    "system": "System",
    "outcome": "Outcome",
    "status": "My status",
    "n_turns": "Turns",
    "modes": "Modes",
    "suspicion": "Suspicion",
    "task": "Task",
    "trace_id": "Id",
}
# Each with its title, its column and whether the smallest comes first. A click on a column's header gives any other.
ORDERS = {
    "import": ("Order of import", "", True),
    "name": ("Name", "name", True),
    "system": ("System", "system", True),
    "suspicion": ("Suspicion", "suspicion", False),
    "longest": ("Longest first", "n_turns", False),
    "shortest": ("Shortest first", "n_turns", True),
}


def draw(table: pd.DataFrame, title: str, selection: Selection, *, rests_on_labels: bool) -> None:
    """`title` names the rows as a list to review, and `selection` has just those rows."""
    bar = st.container(horizontal=True, vertical_alignment="center")
    with bar:
        start = st.button(
            "Review these", type="primary", icon=":material/play_arrow:", help="From the first unfinished"
        )
        offer_sample(selection, len(table))
        finished = int((table["status"] == "finished").sum())
        st.markdown(f"**{count(len(table), 'trace')}**, {finished:,} finished by you", width="stretch")
        actions = st.container(horizontal=True, width="content")
        orders = _orders(table)
        titles = {name: f"Sort: {orders[name][0]}" for name in orders if name in (*ORDERS, url_state.get("sort"))}
        order = url_state.one(
            st.selectbox, "Sort by", titles, "sort", format_func=titles.get, label_visibility="collapsed", width=200
        )
    _, column, ascending = orders[order]
    if column.startswith("meta."):
        table = table.loc[groups_of(table, column).sort_values(ascending=ascending, kind="stable").index]
    elif column:
        table = table.sort_values(column, ascending=ascending, kind="stable")
    if order == "suspicion" and table["suspicion"].isna().all():
        st.info("Suspicion comes from machine suggestions. A lead can make them, and allow them, on the Ask page.")

    def review(at: int) -> None:
        open_list(
            title, table["trace_id"].tolist(), at, rests_on_labels=rests_on_labels or column in ("suspicion", "modes")
        )

    if start:
        review(int(table["status"].isin([NOT_STARTED, "in_progress"]).argmax()))
    slot, rows = st.container(), url_state.page_of(len(table), ROWS_A_PAGE)
    shown = table.iloc[rows]
    with slot:
        chosen, opened, header = _grid(shown, column, ascending)
    if header:
        wanted = header, not (header == column and ascending)
        url_state.put(sort=next(name for name, each in orders.items() if each[1:] == wanted), page=None)
        st.rerun()
    if opened is not None:
        review(rows.start + opened)
    with actions:
        trace_editing.draw_actions(shown.iloc[chosen])


def _title(column: str) -> str:
    return _TITLES.get(column, column.removeprefix("meta."))


def _orders(table: pd.DataFrame) -> dict[str, tuple[str, str, bool]]:
    orders = dict(ORDERS)
    for column in [*_TITLES, *table.filter(regex=r"^meta\.").columns]:
        orders[f"{column}.up"] = f"{_title(column)} ↑", column, True
        orders[f"{column}.down"] = f"{_title(column)} ↓", column, False
    return orders


def _grid(shown: pd.DataFrame, sorted_by: str, ascending: bool) -> tuple[list[int], int | None, str | None]:
    """Returns the positions of the ticked rows and of one that was just opened, and a column whose header was clicked.

    The grid's own sort would order this page of rows alone. Letting columns be selected turns it off.
    """
    columns, titles = st.column_config, {name: _title(name) for name in shown.columns}
    if sorted_by:
        titles[sorted_by] += " ↑" if ascending else " ↓"
    filled = shown.filter(regex=r"^meta\.").count().sort_values(ascending=False, kind="stable")
    meta = list(filled[filled > 0].index)
    modes = ["modes"] if sorted_by == "modes" or (shown["modes"] != "").any() else []
    suspicion = ["suspicion"] if shown["suspicion"].notna().any() else []
    cells = shown.assign(status=shown["status"].map(STATUS), task=shown["task"].str.slice(0, 300))
    cells["outcome"] = [[OUTCOME_TITLES[outcome]] for outcome in shown["outcome"]]
    # Ticks belong to these very rows: under another filter or order they would point at other traces.
    key = f"trace_table_{hash((sorted_by, ascending, *shown['trace_id']))}"
    event = st.dataframe(
        cells[["name", "system", "outcome", "status", "n_turns", *modes, *suspicion, "task", *meta, "trace_id"]],
        hide_index=True,
        placeholder="",
        height=min(423, 35 * len(shown) + 48),
        row_height=35,
        key=key,
        on_select="rerun",
        selection_mode=["multi-row", "single-cell", "single-column"],
        column_config={
            **titles,
            # Streamlit fades the text of a pinned column.
            "name": columns.TextColumn(titles["name"], width=220, help="Click a name, or press Enter on its row"),
            "outcome": columns.MultiselectColumn(
                titles["outcome"], options=list(OUTCOME_TITLES.values()), color=["green", "red", "gray"], width=105
            ),
            "n_turns": columns.NumberColumn(titles["n_turns"], format="localized"),
            "modes": columns.TextColumn(titles["modes"], width=250),
            "suspicion": columns.ProgressColumn(
                titles["suspicion"], min_value=0, max_value=1, format="%.2f", width=110
            ),
            "task": columns.TextColumn(titles["task"], width="large"),
        },
    )
    opener = st.components.v2.component("masft_grid_opener", js=static_text("compat/grid-opener.js"))
    by = opener(key="masft_grid_opener", data=key, on_by_change=lambda: None, height=0).get("by")
    opened = [row for row, column in event.selection.cells if by == "enter" or (by and column == "name")]
    return list(event.selection.rows), next(iter(opened), None), next(iter(event.selection.columns), None)
