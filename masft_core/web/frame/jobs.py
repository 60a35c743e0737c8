"""The server's jobs: a corner that shows them on every page, and their place on their own."""

from typing import Any

import streamlit as st

from masft_core.runtime import jobs
from masft_core.runtime.jobs import Job, Q, Work
from masft_core.runtime.operations import Session
from masft_core.web.frame.shell import refusals
from masft_core.web.frame.text import for_page, plain


def corner(session: Session, page: str) -> None:
    """Always one container, since an element that came and went would remount the page's components."""
    with st.container(key="masft_jobs", gap="xsmall"):
        elsewhere = [job for job in jobs.unseen(session) if job.page != page]
        if elsewhere:
            st.fragment(_cards, run_every=2 if any(job.state == "running" for job in elsewhere) else None)(
                session, page
            )


def _cards(session: Session, page: str) -> None:
    for job in jobs.unseen(session):
        if job.page != page:
            with st.container(border=True, gap="xxsmall", key=f"masft_job_{job.kind}"):
                _card(session, job)


def _card(session: Session, job: Job) -> None:
    if job.state == "running":
        st.progress(job.share, plain(job.title))
    else:
        icon = ":green[:material/check:]" if job.state == "finished" else ":orange[:material/warning:]"
        st.markdown(f"{icon} {_ending(job)}")
    with st.container(horizontal=True, vertical_alignment="center", horizontal_alignment="distribute"):
        st.page_link(f"pages/{job.page}.py", label="Show", query_params={"tab": job.kind})
        label, act = ("Cancel", jobs.cancel) if job.state == "running" else ("Dismiss", jobs.mark_seen)
        st.button(label, key=f"job_{label}_{job.kind}", type="tertiary", on_click=act, args=(session, job))


def _ending(job: Job) -> str:
    return plain(f"{job.title} {for_page(job.ending)}")


def start(session: Session, work: Work[Q, Any], title: str, request: Q) -> None:
    with refusals():
        work.start(session, title, request)
        st.rerun()


def status(session: Session, work: Work[Any, Any], if_unfinished: str) -> Job | None:
    """Shows the last job's progress or, unless it finished, how it ended. Returns it."""
    job = work.last(session)
    if job and job.state == "running":
        _progress(session, work)
    elif job:
        jobs.mark_seen(session, job)
        if job.state != "finished":
            st.warning(f"{_ending(job)} {if_unfinished}", icon=":material/warning:")
    return job


def is_running(job: Job | None) -> bool:
    return job is not None and job.state == "running"


def when(job: Job) -> str:
    by = f" by {job.author}" if job.author else ""
    return plain(f"Started {job.started_at[:10]} at {job.started_at[11:16]} UTC{by}.")


@st.fragment(run_every=1)
def _progress(session: Session, work: Work[Any, Any]) -> None:
    job = work.last(session)
    if job is None or job.state != "running":
        st.rerun()
    with st.container(border=True):
        st.progress(job.share, f"**{plain(job.title)}** · {plain(job.doing or 'Starting …')}")
        with st.container(horizontal=True, vertical_alignment="center"):
            st.caption("It goes on if you leave this page.", width="stretch")
            st.button(
                "Cancel", key=f"cancel_{job.kind}", icon=":material/stop:", on_click=jobs.cancel, args=(session, job)
            )
