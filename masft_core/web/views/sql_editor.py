"""The SQL editor on the Export page."""

import pandas as pd
import streamlit as st

from masft_core.access.selection import EVERYTHING
from masft_core.access.traces import known_traces
from masft_core.errors import MasftError
from masft_core.exporting.sql import EXAMPLES, SqlResult, data_version, run_query
from masft_core.exporting.table_files import csv_bytes
from masft_core.exporting.tables import to_frame
from masft_core.review.trace_lists import Stop
from masft_core.store.sql.running import Limits
from masft_core.tables import TABLES
from masft_core.text.plurals import count
from masft_core.web.frame import shell, url_state
from masft_core.web.frame.queue import open_list
from masft_core.web.views import downloads

SHOWN_ROWS = 1_000
_ANSWER = "masft_sql_answer"
_MORE_COLUMNS = {"traces": ', "meta.KEY"', "matrix": ', "FM-1.1", …'}


def draw() -> None:
    editor, tables = st.columns([3, 1], gap="large")
    with tables:
        st.caption("Tables and their columns")
        for name, table in TABLES.items():
            with st.expander(name, type="compact"):
                st.caption(table.summary)
                st.code(", ".join(table.listed) + _MORE_COLUMNS.get(name, ""), None, wrap_lines=True)
    with editor:
        shell.blind_notice(EVERYTHING)
        query = url_state.text(
            "Query",
            "sql",
            st.text_area,
            height=150,
            placeholder="SELECT system, count(*) FROM traces GROUP BY system",
            label_visibility="collapsed",
        )
        with st.container(horizontal=True, vertical_alignment="center"):
            again = st.button("Run", type="primary", icon=":material/play_arrow:", help="Or Ctrl+Enter in the query")
            if example := st.menu_button("Worked questions", list(EXAMPLES)):
                url_state.put(sql=EXAMPLES[example].strip())
                st.rerun()
            st.caption(f"DuckDB's SQL, read-only: at most {Limits.seconds} s and {Limits.rows:,} rows.")
        if not query.strip():
            shell.empty_state(
                "Ask anything of the tables",
                "Write a query, or start from a worked question. A result with `trace_id` opens as a list to review.",
            )
            return
        with shell.refusals(), st.spinner("Querying …", show_time=True):
            _show(query, again)


def _show(query: str, again: bool) -> None:
    session, state = shell.session(), st.session_state
    asked = query, session.actor, session.folder, session.call(data_version)
    if again or state.get(_ANSWER, (None,))[0] != asked:
        state.pop(_ANSWER, None)
        try:
            state[_ANSWER] = asked, run_query(session, query)
        except MasftError as error:
            st.error("The query gave no result.", icon=":material/error:")
            st.code(str(error), None, wrap_lines=True)
            return
    answer: SqlResult = state[_ANSWER][1]
    table = to_frame(answer.table)
    with st.container(horizontal=True, vertical_alignment="center"):
        cut = f", of which these are the first {SHOWN_ROWS:,}" if len(table) > SHOWN_ROWS else ""
        st.markdown(f"**{count(len(table), 'row')}**{cut}", width="stretch")
        if "trace_id" in table and st.button("Review these", icon=":material/ink_highlighter:"):
            _review(table)
        st.download_button(
            "Download CSV", lambda: csv_bytes(table), "query.csv", icon=":material/download:", on_click="ignore"
        )
    downloads.preview(answer.table.slice(0, SHOWN_ROWS))
    if answer.notes:
        st.caption("  \n".join(map(shell.plain, answer.notes)))


def _review(table: pd.DataFrame) -> None:
    ids = table["trace_id"].astype(str).tolist()
    sizes = shell.session().call(known_traces, ids)
    turns = pd.to_numeric(table.get("turn", table.get("start_turn", pd.Series(index=table.index))), errors="coerce")
    stops = [
        Stop(trace_id, int(turn) if 0 <= turn < sizes[trace_id] else None)
        for trace_id, turn in zip(ids, turns.astype(float), strict=True)
        if trace_id in sizes
    ]
    if not stops:
        raise MasftError("No row has the id of a trace under trace_id.")
    open_list("The query's result", stops)
