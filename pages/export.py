"""Downloading the project's tables, querying them, or taking the whole study."""

import streamlit as st

from masft_core.masking.options import NO_MASKING
from masft_core.tables import LABEL_TABLES, TABLES
from masft_core.web.frame import filters, shell, url_state
from masft_core.web.frame.masking import choose_masking
from masft_core.web.views import downloads, sql_editor

FORMAT_NAMES = {"csv": "CSV", "jsonl": "JSONL", "parquet": "Parquet", "xlsx": "Excel"}
OFFSETS = " Turns and offsets count from 0. Offsets are code points, and the end is exclusive."


def way_back(name: str) -> str:
    if name in LABEL_TABLES:
        return "Can be imported again, as labels. To restore whole reviews, take Reviews, Labels and Attributions."
    if name == "turns":
        return "Can be imported again, as traces."
    if name == "traces":
        return "Can be imported again, together with Turns, which has the transcripts."
    return "Cannot be imported again. To move all of a project, use Whole study."


@shell.refusals()
def one_table() -> None:
    selection = filters.selection_bar(counting=False)
    choice, result = st.columns([1, 3], gap="large")
    captions = [table.summary for table in TABLES.values()]
    name = url_state.one(choice.radio, "Table", TABLES, "table", captions=captions, format_func=str.capitalize)
    with result:
        with st.container(horizontal=True, vertical_alignment="bottom"):
            file_format = url_state.segments("Format", FORMAT_NAMES, "format", label_visibility="visible")
            masking = choose_masking("table", NO_MASKING)
            button = st.container(width="content")
            bom = file_format == "csv" and url_state.switch(
                "For Excel",
                "bom",
                widget=st.checkbox,
                help="Starts the file with a byte order mark, without which Excel misreads accents.",
            )
        st.caption(way_back(name) + (OFFSETS if name == "labels" else ""))
        downloads.draw(name, selection, file_format, bom, masking, button)


shell.page_header("Export", "Download a table, query the tables, or take the whole study.")
shell.require_traces()
notice = st.empty()
TABS = {"Tables": one_table, "SQL": sql_editor.draw, "Whole study": downloads.whole_study}
for tab, fill in zip(url_state.tabs(TABS), TABS.values(), strict=True):
    if tab.open:
        with tab:
            fill()
downloads.waiting_changes(notice)
