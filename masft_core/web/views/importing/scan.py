"""The Scan tab of the Import page."""

import streamlit as st

from masft_core.importing.jobs import SCANNING
from masft_core.importing.scan.values import ScanReport, ScanRequest
from masft_core.text.plurals import count
from masft_core.web.frame import jobs, shell
from masft_core.web.frame.text import for_page
from masft_core.web.http import host
from masft_core.web.views.importing.trace_upload import MOST_MESSAGES


def draw() -> None:
    session = shell.session()
    job = jobs.status(session, SCANNING, "Scan again into the same folder to go on from there.")
    own_folder = str(session.folder.absolute() / "scan")
    last = SCANNING.request(session) or ScanRequest([""], own_folder, sample=100)
    st.caption(
        "For more traces than a project should hold. A scan stores no file: it runs the detectors and saved searches "
        "on every trace, writes Parquet, and imports a random sample whose estimate speaks for all of them."
    )
    left, right = st.columns(2)
    path = left.text_input(
        "Folder on the machine that runs the app, or a URL", last.paths[0], placeholder="s3://bucket/runs"
    )
    # A scheduler can run code on whoever connects to it, and a lead of a shared server need not own its machine.
    is_shared = host.current().needs_sign_in
    output = right.text_input("Folder for the tables", last.output, disabled=is_shared)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        size = st.number_input("Traces to import", 0, value=last.sample, step=10, width=160)
        field = st.text_input("Stratify by", last.stratify, placeholder="system, outcome or a key", width=220).strip()
        equal = st.checkbox("As many from each", last.equal, disabled=not field)
        seed = st.number_input("Seed", value=last.seed, width=130)
        scheduler = st.text_input(
            "Dask scheduler", last.scheduler or "", placeholder="This machine's cores", width=220, disabled=is_shared
        )
    if is_shared:
        output, scheduler = own_folder, ""
    path, output = (text.strip().strip("\"'") for text in (path, output))
    is_ready = bool(path and output) and not jobs.is_running(job)
    if st.button("Scan", type="primary", icon=":material/radar:", disabled=not is_ready):
        request = ScanRequest(
            [path], output, sample=size, stratify=field, equal=equal and bool(field), seed=seed,
            scheduler=scheduler.strip() or None, annotators=(session.actor.assignee,),
        )  # fmt: skip
        jobs.start(session, SCANNING, f"The scan of {path}", request)
    if job and (report := SCANNING.result(session)):
        _show(report, last.output, jobs.when(job))


def _show(report: ScanReport, output: str, when: str) -> None:
    st.subheader("Last scan", anchor=False)
    st.caption(f"{when} Its tables are in {shell.plain(output)}.")
    counts = {
        "Traces": report.traces,
        "Labels": report.labels,
        "Imported": report.sampled,
        "Files refused": report.refused,
    }
    with st.container(horizontal=True):
        for title, n in counts.items():
            st.metric(title, f"{n:,}", border=True)
    for text in report.refusals[:MOST_MESSAGES]:
        st.error(shell.plain(for_page(text)), icon=":material/block:")
    if report.notes:
        st.caption("  \n".join(map(shell.plain, report.notes)))
    if report.round:
        label = f"Review the {count(report.sampled, 'trace')} of “{shell.plain(report.round)}”"
        st.page_link("pages/rounds.py", label=label, icon=":material/arrow_forward:")
