"""The Traces tab of the Import page."""

import uuid
from collections.abc import Sequence
from operator import attrgetter
from pathlib import Path

import pandas as pd
import streamlit as st

from masft_core.errors import MasftError
from masft_core.formats.files.containers import Entry, entries_in_memory, entries_on_disk
from masft_core.formats.registry import FORMATS
from masft_core.importing.jobs import IMPORTING, ImportRequest, uploads_folder
from masft_core.importing.traces.files import ImportReport, ImportRow
from masft_core.importing.traces.options import ImportOptions
from masft_core.text.plurals import count
from masft_core.web.compat import UploadedFile
from masft_core.web.frame import jobs, shell
from masft_core.web.frame.queue import open_list
from masft_core.web.frame.text import for_page
from masft_core.web.views.importing import trace_options

PLACES = ("Files and zips", "A folder", "A path on the server")
LISTED_FILES = 20_000
MOST_MESSAGES = 10
FEW_ROWS, MOST_ROWS = 200, 5_000
_STARTED, _DONE, _FORM, _TRIED = "import_started", "imports_done", "import_form", "import_tried"
_PARTLY = "Only some of its traces may be here, each of them whole. Import the same files again to add the rest."


def draw() -> None:
    session, state = shell.session(), st.session_state
    job = jobs.status(session, IMPORTING, _PARTLY)
    report = IMPORTING.result(session)
    # The files stay in the form if one was refused, so that another option can be tried.
    if report and not jobs.is_running(job) and state.pop(_STARTED, False) and not report.counts["refused"]:
        state[_DONE] = state.get(_DONE, 0) + 1
    place = st.segmented_control("From", PLACES, default=PLACES[0], required=True, label_visibility="collapsed")
    uploads: Sequence[UploadedFile] = []
    path = ""
    if place == PLACES[2]:
        path = st.text_input("File, folder or zip on the machine that runs the app").strip().strip("\"'")
    else:
        uploads = st.file_uploader(
            "Logs, JSON, JSONL, tables or zips",
            accept_multiple_files="directory" if place == PLACES[1] else True,
            key=f"upload {place} {state.get(_DONE, 0)}",
        )
    chosen = state.get(_DONE, 0), path, [upload.file_id for upload in uploads]
    if state.get(_TRIED, chosen) != chosen:
        del state[_TRIED]
        state[_FORM] = state.get(_FORM, 0) + 1
    with shell.refusals():
        last = IMPORTING.request(session)
        last_mapping = last.options.mapping if last else None
        options = trace_options.choose(_entries(uploads, path), state.get(_FORM, 0), last_mapping)
        is_ready = bool(uploads or path) and not jobs.is_running(job)
        if st.button("Import traces", type="primary", icon=":material/upload:", disabled=not is_ready):
            request = _request(uploads, path, options)
            what = uploads[0].name.partition("/")[0] if uploads else path
            if len(request.paths) > 1:
                what += " and others"
            state[_STARTED], state[_TRIED] = True, chosen
            jobs.start(session, IMPORTING, f"The import of {what}", request)
    if job and report:
        _show(report, jobs.when(job))
    with st.expander(f"The {len(FORMATS)} formats that are understood"):
        st.markdown("\n".join(f"- **{known.title}**: {known.description}" for known in FORMATS))


def _entries(uploads: Sequence[UploadedFile], path: str) -> list[Entry]:
    """For previews."""
    if not path:
        return entries_in_memory((upload.name, upload.getvalue()) for upload in uploads)
    try:
        return entries_on_disk([Path(path).expanduser()], None, LISTED_FILES)
    except (OSError, ValueError, RuntimeError):
        return []


def _request(uploads: Sequence[UploadedFile], path: str, options: ImportOptions) -> ImportRequest:
    if path:
        return ImportRequest([Path(path).expanduser()], options)
    folder = uploads_folder(shell.session()) / uuid.uuid4().hex
    saved = save_uploads(uploads, folder)
    # A folder's strays are skipped, while a file that was picked by hand is refused with the reason.
    is_folder = any("/" in upload.name for upload in uploads)
    return ImportRequest([folder] if is_folder else saved, options, folder)


def save_uploads(uploads: Sequence[UploadedFile], folder: Path) -> list[Path]:
    """Write uploads under their own names, which come from the browser and must not lead out of the folder."""
    paths = []
    for number, upload in enumerate(uploads, 1):
        parts = [part.replace(":", "_") for part in upload.name.replace("\\", "/").split("/") if part.strip(". ")]
        path = folder.joinpath(*parts)
        if path.exists():
            path = folder.joinpath(f"upload {number}", *parts or ["unnamed"])
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(upload.getbuffer())
        except (OSError, ValueError) as error:
            raise MasftError(f"{upload.name} could not be received: {error}") from error
        paths.append(path)
    return paths


def _show(report: ImportReport, when: str) -> None:
    counts = report.counts
    st.subheader("Last import", anchor=False)
    st.caption(when)
    with st.container(horizontal=True):
        st.metric("Traces added", f"{counts['added']:,}", border=True)
        st.metric("Already there", f"{counts['already there']:,}", border=True)
        st.metric("Reviews added", f"{report.reviews_added:,}", border=True)
        st.metric("Files skipped", f"{counts['skipped']:,}", border=True)
        st.metric("Files refused", f"{counts['refused']:,}", border=True)
    refused = [row for row in report.rows if row.status == "refused"]
    for row in refused[:MOST_MESSAGES]:
        st.error(shell.plain(f"{row.file}: {for_page(row.detail)}"), icon=":material/block:")
    if report.warnings:
        with st.expander(count(len(report.warnings), "warning"), expanded=True, icon=":material/warning:"):
            st.container(height=200 if len(report.warnings) > 4 else "content", border=False).text(
                "\n".join(map(for_page, report.warnings[:1000]))
            )
    trace_ids = list(dict.fromkeys(row.trace_id for row in report.rows if row.trace_id))
    if trace_ids and st.button("Review what was imported", type="primary", icon=":material/play_arrow:"):
        open_list("The last import", trace_ids, rests_on_labels=False)
    is_worth_a_look = len(report.rows) <= FEW_ROWS or bool(counts["refused"] or counts["skipped"])
    listing = st.expander("Each file and trace", is_worth_a_look, key=f"import rows {when}", on_change="rerun")
    if listing.open:
        with listing:
            _list(report.rows)


def _list(rows: Sequence[ImportRow]) -> None:
    problems_first = sorted(rows, key=lambda row: (row.status != "refused", row.status != "skipped"))
    headings = {
        "file": "File",
        "status": "Result",
        "name": "Trace",
        "format": "Format",
        "n_turns": "Turns",
        "detail": "Why",
    }
    table = pd.DataFrame(list(map(attrgetter(*headings), problems_first[:MOST_ROWS])), columns=list(headings))
    table["detail"] = table["detail"].map(for_page)
    table = table[[name for name in headings if name == "file" or table[name].astype(bool).any()]]
    # The end of a path tells files apart, and a reason is for reading.
    table["file"] = table["file"].map(lambda name: name if len(name) <= 48 else f"…{name[-47:]}")
    wide = {"Why": st.column_config.TextColumn(width="large")}
    st.dataframe(table.rename(columns=headings), hide_index=True, column_config=wide)
    if len(rows) > MOST_ROWS:
        st.caption(f"The first {MOST_ROWS:,} of {len(rows):,} rows. Refused and skipped files come first.")
