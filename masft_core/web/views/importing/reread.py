"""The Re-read tab of the Import page, and the notice that leads there."""

from dataclasses import asdict

import pandas as pd
import streamlit as st

from masft_core.importing.jobs import REREADING
from masft_core.importing.reread.sources import count_due
from masft_core.importing.reread.storing import as_seen
from masft_core.importing.reread.values import RereadReport
from masft_core.text.plurals import agree
from masft_core.web.frame import jobs, shell, url_state

TAB = "Re-read"
MOST_ROWS = 5000
_DUE = "{n} {trace was|traces were} imported by an earlier version, or before all of {its|their} files were here."
_PARTLY = "Each trace is either as it was or wholly re-read. Start it again to do the rest."
_HEADINGS = {
    "name": "Trace",
    "result": "Result",
    "turns_before": "Turns before",
    "turns_after": "Turns after",
    "detail": "Look at",
    "link": "Open",
}


def notice() -> None:
    session = shell.session()
    if session.actor.lead and (due := session.call(count_due)):
        with st.container(border=True, horizontal=True, vertical_alignment="center"):
            st.markdown(
                f":material/autorenew: {agree(_DUE, due)} Labels follow their text in a re-read.", width="stretch"
            )
            if st.button("Preview a re-read"):
                if not jobs.is_running(REREADING.last(session)):
                    REREADING.start(session, "The preview of a re-read", True)
                url_state.go("import", tab=url_state.slug(TAB))


def draw() -> None:
    session = shell.session()
    due = session.call(count_due)
    st.markdown(
        f"{agree(_DUE, due) if due else 'No trace is waiting for a re-read.'} A re-read imports the stored files "
        "again as this version would, after a backup. Ids stay, and tags, causes and suggestions follow their text. "
        "A trace on which one of them has no certain place stays as it is."
    )
    job, report = jobs.status(session, REREADING, _PARTLY), REREADING.result(session)
    if jobs.is_running(job):
        return
    is_previewed = bool(report and report.dry_run)
    with st.container(horizontal=True):
        if is_previewed and st.button("Back up and re-read", type="primary", icon=":material/autorenew:"):
            jobs.start(session, REREADING, "The re-read", False)
        if st.button("Preview", type="secondary" if is_previewed else "primary", icon=":material/visibility:"):
            jobs.start(session, REREADING, "The preview of a re-read", True)
    if job and report:
        _show(report, jobs.when(job))


def _show(report: RereadReport, when: str) -> None:
    st.subheader("Preview: nothing has changed yet" if report.dry_run else "Last re-read", anchor=False)
    st.caption(when + (f" The labels as they were: {shell.plain(str(report.backup))}" if report.backup else ""))
    with st.container(horizontal=True):
        st.metric("Turns changed", f"{report.counts['cut anew']:,}", border=True)
        st.metric("Joined with others", f"{report.counts['joined']:,}", border=True)
        st.metric("Unchanged", f"{report.counts['unchanged']:,}", border=True)
        st.metric("Left as they were", f"{report.counts['left as it was']:,}", border=True)
    if rows := report.listed + [row for row in report.rows if row.result != "unchanged" and not row.remarks]:
        records = [
            asdict(row) | {"detail": row.remarks, "link": f"/review?trace={row.trace_id}"}
            for row in shell.session().call(as_seen, rows[:MOST_ROWS])
        ]
        looks = {
            "Look at": st.column_config.TextColumn(width="large"),
            "Open": st.column_config.LinkColumn("", display_text="Open"),
        }
        table = pd.DataFrame(records, columns=list(_HEADINGS)).rename(columns=_HEADINGS)
        st.dataframe(table, hide_index=True, column_config=looks)
