"""Compare's view of tasks that were run several times."""

from collections.abc import Collection

import streamlit as st

from masft_core.reports.counting.grouping import EVERYTHING
from masft_core.reports.trials import is_wide, reliability_lines, repeated_runs, trial_grid
from masft_core.review.side_by_side import siblings_of
from masft_core.web.frame import shell, url_state
from masft_core.web.frame.charts import show_chart
from masft_core.web.views.reports.report_view import ReportView, show_table

TASKS_A_PAGE = 25


def trials(view: ReportView, by: str | None, groups: Collection[str] = (EVERYTHING,)) -> bool:
    """Draws the grid and the reliability of these groups. False if none of their tasks has several runs."""
    runs = shell.session().call(repeated_runs, view.selection, by, list(groups))
    if runs.empty:
        return False
    left, right = (st.container(), st.container()) if is_wide(runs) else st.columns(2, gap="large")
    with left:
        slot, shown = st.container(), url_state.page_of(int(runs["row"].max()) + 1, TASKS_A_PAGE)
        grid = trial_grid(runs[runs["row"].between(shown.start, shown.stop - 1)])
        with slot:
            st.markdown(f"**{grid.title}**")
            st.caption("Click a run to read it beside one that ended otherwise.")
            clicked = show_chart(grid.figure, view.basis.selected.stamp(grid.table), grid.title, caption=grid.caption)
    if clicked:
        url_state.go("review", trace=clicked[0], beside=shell.session().call(siblings_of, clicked[0])["contrast"])
    with right:
        table = view.report("reliability", by=by)
        table = table[table["group"].isin(groups)]
        if not (table["k"] > 1).any():
            st.info("Reliability needs two runs of a task in one configuration, both with a known outcome.")
            return True
        lines = reliability_lines(table)
        st.markdown(f"**{lines.title}**")
        show_chart(lines.figure, lines.table, lines.title, caption=lines.caption, clickable=False)
        show_table(table)
    return True
