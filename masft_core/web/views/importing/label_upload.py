"""The Labels tab of the Import page."""

from collections.abc import Sequence
from dataclasses import replace

import streamlit as st

from masft_core.access.traces import count_traces, get_codebook
from masft_core.codebook import Codebook
from masft_core.formats.files.decoding import ENCODINGS
from masft_core.formats.files.sheets import column_key
from masft_core.importing.labels import Column, LabelFileResult, LabelOptions
from masft_core.importing.labels.files import import_uploads
from masft_core.importing.labels.merging.batches import merge_basis
from masft_core.importing.labels.reading.sheet import FIELDS, KEY
from masft_core.importing.labels.values import ANNOTATOR, IGNORE, MEMO, OPEN_CODE
from masft_core.runtime.child_process import in_child_process
from masft_core.web.compat import UploadedFile
from masft_core.web.frame import shell
from masft_core.web.views.importing import label_results

BLANKS = {"unknown": "Unknown", "absent": "Absent"}
ROLES = {OPEN_CODE: "Keep as an own code", MEMO: "Memo", ANNOTATOR: "Annotator", IGNORE: "Leave out"}
MOST_MAPPED = 80
APART_BYTES = 1_000_000
"""Larger files are read in a child process, where that holds up no save."""
_REPORT, _DONE, _PREVIEW, _MAPPING = "label_report", "label_imports_done", "label_preview", "label_mapping"


def draw() -> None:
    if not shell.session().call(count_traces):
        shell.empty_state("Traces come first", "Labels are joined to traces by id or name. Import the traces first.")
        return
    uploads = st.file_uploader(
        "A colleague's exported tables, or your own sheet (CSV, TSV, xlsx, JSONL or Parquet)",
        accept_multiple_files=True,
        key=f"label upload {st.session_state.get(_DONE, 0)}",
    )
    if uploads:
        with shell.refusals():
            _prepare(uploads)
    elif _REPORT in st.session_state:
        st.subheader("Last label import", anchor=False)
        label_results.show(st.session_state[_REPORT], done=True)
        st.page_link("pages/distribution.py", label="See the distribution", icon=":material/arrow_forward:")
    else:
        st.caption(
            "A sheet needs a column with each trace's id or name, and a yes/no column for each mode, or one that "
            "lists modes. To merge a colleague's work, add their reviews, labels and attributions tables together. "
            "You will see what would change before anything is stored."
        )
    if not uploads:
        label_results.earlier_imports(lambda: st.session_state.pop(_REPORT, None))


def _prepare(uploads: Sequence[UploadedFile]) -> None:
    files = " ".join(upload.file_id for upload in uploads)
    state = st.session_state
    if state.get(_MAPPING, ("", {}))[0] != files:
        state[_MAPPING] = files, {}
    mapping: dict[str, str] = state[_MAPPING][1]
    options = LabelOptions(
        annotator=state.get("label annotator", "").strip() or None,
        key=state.get(f"label key {files}"),
        map=dict(mapping),
        blank=state.get("label blank", "unknown"),
        dry_run=True,
        sheet=state.get(f"label sheet {files}"),
        same_codes=state.get(f"label codes {files}", False),
        encoding=state.get(f"label encoding {files}"),
    )
    controls = st.container()
    results: list[LabelFileResult] = []
    try:
        results = _preview(uploads, files, options)
    finally:
        # A refused option must stay on the page, or it could not be taken back.
        with controls:
            _options(results, files)
    reports = [result.report for result in results]
    columns = list({c.name: c for result in results if _is_mappable(result) for c in result.columns}.values())
    _suggestions(columns, mapping)
    st.subheader("What would change", anchor=False)
    label_results.show(reports, done=False)
    changes = sum(report.reviews_added + report.reviews_updated + report.traces_updated for report in reports)
    if st.button("Import labels", type="primary", icon=":material/upload:", disabled=not changes):
        with st.spinner("Importing …", show_time=True):
            state[_REPORT] = [result.report for result in _run(uploads, replace(options, dry_run=False))]
        state[_DONE] = state.get(_DONE, 0) + 1
        del state[_PREVIEW]
        st.rerun()
    if not columns:  # refused before its columns were read, which a mapping may mend
        columns = [Column(name, "") for result in results if _is_mappable(result) for name in result.header]
    if columns:
        _mapping(columns, mapping, shell.session().call(get_codebook), files)


def _is_mappable(result: LabelFileResult) -> bool:
    """A matrix's columns need no say, unless it is refused or names a mode that this project lacks."""
    report = result.report
    if report.table == "matrix":
        return bool(report.refused or report.warnings)
    return report.table == "sheet" or bool(result.columns)


def _run(uploads: Sequence[UploadedFile], options: LabelOptions) -> list[LabelFileResult]:
    session, files = shell.session(), [(upload.name, upload.getvalue()) for upload in uploads]
    if sum(upload.size for upload in uploads) < APART_BYTES:
        return import_uploads(session, files, options, session.actor.name)
    return in_child_process(
        session, lambda *_: None, import_uploads, files=files, options=options, author=session.actor.name
    )


def _preview(uploads: Sequence[UploadedFile], files: str, options: LabelOptions) -> list[LabelFileResult]:
    """A dry run, repeated only when the files, the options or the project change."""
    basis = files, options, shell.session().call(merge_basis)
    if st.session_state.get(_PREVIEW, (None,))[0] != basis:
        with st.spinner("Reading …", show_time=True):
            st.session_state[_PREVIEW] = basis, _run(uploads, options)
    return st.session_state[_PREVIEW][1]


def _options(results: list[LabelFileResult], files: str) -> None:
    left, middle, right = st.columns(3)
    header = [name for result in results for name in result.header if name]
    chosen = st.session_state.get(f"label key {files}")
    detected = next((result.report.key for result in results if result.report.key), "")
    left.selectbox(
        "Column with the trace's id or name",
        list(dict.fromkeys([*header, *filter(None, [chosen])])),
        None,
        placeholder=f"Detected: {detected}" if detected else "Choose a column",
        key=f"label key {files}",
    )
    middle.text_input("Annotator", placeholder="For rows that name nobody", key="label annotator")
    right.radio(
        "A blank cell means",
        list(BLANKS),
        format_func=BLANKS.__getitem__,
        horizontal=True,
        key="label blank",
        help="Unknown stays out of every denominator. Choose Absent only if each mode was looked for in each trace.",
    )
    refusals = " ".join(result.report.refused for result in results)
    places = iter(st.columns(3, vertical_alignment="bottom"))
    if len(titles := list(dict.fromkeys(title for result in results for title in result.worksheets))) > 1:
        next(places).selectbox("Worksheet", titles, None, placeholder="Each with labels", key=f"label sheet {files}")
    if any(not result.worksheets for result in results):
        next(places).selectbox(
            "Encoding", ENCODINGS, None, ENCODINGS.__getitem__, f"label encoding {files}", placeholder="Detect it"
        )
    if "--same-codes" in refusals or st.session_state.get(f"label codes {files}"):
        next(places).checkbox("The matrix uses this project's codes", key=f"label codes {files}")


def _suggestions(columns: list[Column], mapping: dict[str, str]) -> None:
    for column in columns[:MOST_MAPPED]:
        if mode := column.suggestion:
            with st.container(horizontal=True, vertical_alignment="center", key=f"masft_banner_{column.name}"):
                st.markdown(f"Is **{shell.plain(column.name)}** the mode **{shell.plain(mode.title)}**?")
                confirm = f"Yes, read it as {shell.plain(mode.code)}"
                answers = st.container(horizontal=True, width="content")
                answers.button(
                    confirm, key=f"yes {column.name}", on_click=mapping.update, args=({column.name: mode.code},)
                )
                answers.button(
                    "No", key=f"no {column.name}", on_click=mapping.update, args=({column.name: column.target},)
                )


def _mapping(columns: list[Column], mapping: dict[str, str], codebook: Codebook, files: str) -> None:
    titles = {mode.code: mode.title for mode in codebook.modes} | ROLES

    def choose(name: str, key: str) -> None:
        mapping[name] = st.session_state[key]
        if mapping[name] not in titles:
            del mapping[name]

    st.subheader("How each column is read", anchor=False)
    named = [column for column in columns if column.name]
    for start in range(0, min(len(named), MOST_MAPPED), 3):
        for place, (cell, column) in enumerate(zip(st.columns(3), named[start : start + 3], strict=False), start):
            target = mapping.get(column.name, column.target)
            is_fixed = target == KEY
            # A field such as the status is detected, and can be read as anything else instead.
            field = next((name for name in (*FIELDS, KEY) if name in (target, column_key(column.name))), None)
            choices = ({field: field.capitalize()} if field else {}) | titles
            key = f"label column {files} {place} {target}"
            cell.selectbox(
                shell.plain(column.name[:120]),
                list(choices),
                list(choices).index(target) if target in choices else None,
                format_func=choices.__getitem__,
                placeholder="As detected",
                disabled=is_fixed,
                help=shell.plain(f"It holds: {column.examples}") if column.examples else None,
                key=key,
                on_change=choose,
                args=(column.name, key),
            )
    if len(named) > MOST_MAPPED:
        advice = f"To choose for one of them, move it among the sheet's first {MOST_MAPPED} columns."
        st.caption(f"{len(named) - MOST_MAPPED:,} more are read as detected. {advice}")
