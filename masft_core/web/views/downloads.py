"""The preview and the download on the Export page."""

import io
import tempfile

import pyarrow as pa
import streamlit as st

from masft_core.access.selection import EVERYTHING, Selection
from masft_core.access.traces import selection_size
from masft_core.errors import NotAllowedError
from masft_core.exporting.masked_tables import masked_export
from masft_core.exporting.study_archive.data_card import data_card
from masft_core.exporting.study_archive.write import write_study
from masft_core.exporting.table_files import XLSX_CELL, XLSX_ROWS, write_table
from masft_core.exporting.tables import export_table, to_frame
from masft_core.masking.options import Masking
from masft_core.text.plurals import agree, count
from masft_core.web.assets import static_text
from masft_core.web.compat import Container
from masft_core.web.frame import shell
from masft_core.web.frame.masking import choose_masking, show_preview
from masft_core.web.http import host
from masft_core.web.http.export_routes import export_url

PREVIEW_ROWS = 50
# A page holds its download in memory, so anything larger goes through a route and a file.
IN_MEMORY_BYTES = 50_000_000


def waiting_changes(container: Container) -> None:
    """Warn of tags that this browser has not handed to the server, since no export can hold them."""
    key = "masft_waiting_changes"
    count = st.session_state.get(key, {}).get("count") or 0
    data = {"prefix": f"masft/{host.current().workspace.project_id}/", "told": count}
    counter = st.components.v2.component(key, js=static_text("components/waiting-changes.js"))
    counter(key=key, data=data, height=0, on_count_change=lambda: None)
    if count:
        text = (
            "{n} {change|changes} made in this browser {is|are} not saved yet, so figures and exports lack {it|them}. "
            "Open Review under the same name to save {it|them}, or to see why {it was|they were} refused."
        )
        container.warning(agree(text, count), icon=":material/cloud_off:")


def draw(name: str, selection: Selection, file_format: str, bom: bool, masking: Masking, button: Container) -> None:
    session = shell.session()
    export = export_table(session, name, selection)
    first = next(export.parts)
    if name == "turns":
        rows, size = session.call(selection_size, selection)
    else:
        rows = len(first) + sum(map(len, export.parts)) if export.rows is None else export.rows
        size = first.nbytes * rows // max(len(first), 1)

    def contents() -> bytes:
        out = io.BytesIO()
        write_table(masked_export(session, name, selection, masking).parts, file_format, out, bom=bom)
        return out.getvalue()

    label, icon = f"Download {name}.{file_format}", ":material/download:"
    if file_format == "xlsx" and rows >= XLSX_ROWS:
        st.warning(f"An Excel sheet holds {XLSX_ROWS:,} rows, and this table has {rows:,}. Choose another format.")
    elif size > IN_MEMORY_BYTES:
        button.link_button(
            label, export_url(session, name, selection, file_format, bom, masking), type="primary", icon=icon
        )
    else:
        button.download_button(label, contents, f"{name}.{file_format}", type="primary", icon=icon, on_click="ignore")

    if file_format == "xlsx" and name in ("turns", "traces"):
        st.warning(f"Excel cuts any cell at {XLSX_CELL:,} characters. The other formats keep long texts whole.")
    if export.notes:
        st.info("  \n".join(map(shell.plain, export.notes)), icon=":material/info:")
    if masking.is_on:
        st.caption("The download is masked. The rows below are shown as stored.")
    st.caption(count(rows, "row") + (f", of which these are the first {PREVIEW_ROWS}" if rows > PREVIEW_ROWS else ""))
    if rows:
        preview(first.slice(0, PREVIEW_ROWS))


def preview(table: pa.Table) -> None:
    shown = to_frame(table)
    for column in shown.columns[shown.dtypes == "str"]:
        shown[column] = shown[column].str.slice(0, 300)
    st.dataframe(shown, hide_index=True, placeholder="")


@shell.refusals()
def whole_study() -> None:
    session = shell.session()
    st.markdown(
        "One zip of Parquet tables: traces, labels, rounds and their weights, the codebook's history, decisions on "
        "suggestions, saved searches and findings. Another project imports it like any file, with the same figures."
    )
    try:
        card = data_card(session)
    except NotAllowedError as error:
        shell.blind_notice(EVERYTHING)
        shell.empty_state("Not the whole study", shell.plain(str(error)))
        return
    with st.container(horizontal=True, vertical_alignment="bottom"):
        masking = choose_masking("study")
        wants_preview = masking.is_on and st.button("Preview masking", icon=":material/visibility:")
        url = export_url(session, "study", EVERYTHING, "zip", False, masking)
        st.link_button("Download study.zip", url, type="primary", icon=":material/download:")
    st.caption("It holds every transcript, reference answer, note and annotator's name. Read them before you publish.")
    if wants_preview:
        with st.spinner("Looking through the study …"), tempfile.TemporaryFile(prefix="masft-export-") as file:
            masker = write_study(session, file, masking=masking)
        st.info(masker.summary(), icon=":material/visibility_off:")
        show_preview(masker)
    with st.expander("Its data card"):
        st.code(card, "markdown", wrap_lines=True)
