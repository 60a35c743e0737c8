"""Which model is asked, the notice that comes before anything is sent, and how the last run ended."""

import os
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import streamlit as st

from masft_core.access.selection import Selection
from masft_core.assist.jobs import ASKING, ModelRequest
from masft_core.assist.llm.endpoint import HOSTED_URL, KEY_VARIABLE, SMALLEST_CONTEXT, Endpoint, configured_url
from masft_core.assist.llm.judge import Judge
from masft_core.assist.llm.notes import NoteTaker
from masft_core.assist.run_model import WORKERS
from masft_core.runtime.operations import Session
from masft_core.text.plurals import count
from masft_core.web.frame import jobs, shell
from masft_core.web.frame.masking import choose_masking, show_preview
from masft_core.web.frame.text import for_page

_SERVERS = (
    "Ollama: `http://localhost:11434/v1`. llama.cpp: `http://localhost:8080/v1`. vLLM: `http://localhost:8000/v1`. "
    f"OpenAI: `{HOSTED_URL}`."
)
PLAN = "ask_plan"


def last_run(session: Session) -> None:
    """Its progress and, afterwards, whatever went wrong. Always one container, so that the tabs below stay put."""
    with st.container():
        job, last = jobs.status(session, ASKING, "The answers so far are kept."), ASKING.request(session)
        if not (job and last) or jobs.is_running(job):
            return
        result = ASKING.result(session)
        if result and result.warnings:
            st.warning("\n\n".join(shell.plain(for_page(text)) for text in result.warnings), icon=":material/warning:")
        if result and result.problems:
            with st.expander(f"{count(len(result.problems), 'run')} got no usable answer"):
                rows = [{"Run": each.name, "Why": for_page(each.reason)} for each in result.problems]
                st.dataframe(rows, hide_index=True)
        if not result or result.left:
            # What was to be asked again is remembered by itself. Starting afresh would pay for the finished part twice.
            rest = replace(last, fresh=False, limit=None)
            # These two change no answer, so they are as the settings show them now.
            timeout = st.session_state.get("ask_timeout", last.endpoint.timeout)
            workers = st.session_state.get("ask_workers", last.workers)
            rest = replace(rest, endpoint=replace(last.endpoint, timeout=timeout), workers=workers)
            if st.button("Go on with what is left", icon=":material/resume:"):
                _estimate(session, rest, rest, Selection(trace_ids=last.trace_ids))
            _notice(session, rest)


def summary(session: Session, *names: str) -> None:
    """Of the last run, if it was one of these jobs."""
    job, last, result = ASKING.last(session), ASKING.request(session), ASKING.result(session)
    if job and last and result and last.job in names:
        st.caption(f"{shell.plain(for_page(result.summary))} {jobs.when(job)}")


@shell.refusals()
def offer(
    session: Session,
    label: str,
    selection: Selection,
    job: str = Judge.name,
    *,
    before: Callable[[], object] | None = None,
    tried: str = "",
    **of_task: Any,
) -> None:
    """The model's fields and a button. That calls `before`, and shows what would be sent, with a button to send it.

    `tried` names the version that the run is meant to continue. `of_task` are further fields of the request.
    """
    if jobs.is_running(ASKING.last(session)):
        return
    with st.container(horizontal=True, vertical_alignment="bottom"):
        of_endpoint, of_run = _settings(ASKING.request(session))
        is_wanted = st.button(label, key="ask_estimate")
    form = (label, job, of_endpoint, of_run, of_task, selection)
    if is_wanted:
        request = ModelRequest(job, Endpoint(**of_endpoint), **of_run, **of_task)
        if before:
            before()
        _estimate(session, form, request, selection)
        if before and PLAN in st.session_state:
            st.rerun()
    _notice(session, form, tried)


def _settings(last: ModelRequest | None) -> tuple[dict[str, Any], dict[str, Any]]:
    """Arguments of `Endpoint` and of `ModelRequest`. The fields open as the last run left them."""
    was = last or ModelRequest(Judge.name, Endpoint("unnamed", "http://localhost"), WORKERS)
    model, url = (was.endpoint.model, was.endpoint.base_url) if last else ("", configured_url())
    start = {
        "model": model, "url": url, "context": was.endpoint.context_tokens, "answer": was.endpoint.answer_tokens,
        "workers": was.workers, "timeout": int(was.endpoint.timeout), "reference": was.with_reference,
    }  # fmt: skip
    for name, value in start.items():
        st.session_state.setdefault(f"ask_{name}", value)

    def kept(name: str) -> dict[str, Any]:
        return {"key": f"ask_{name}", "persist_state": "session"}

    model = st.text_input("Model", placeholder="Its name on the server", width=220, **kept("model")).strip()
    url = st.text_input("Base URL", placeholder="http://localhost:11434/v1", help=_SERVERS, width=280, **kept("url"))
    url = url.strip().rstrip("/")
    with st.popover("Settings", icon=":material/tune:"):
        left, right = st.columns(2)
        of_endpoint = {
            "context_tokens": left.number_input("Context (tokens)", SMALLEST_CONTEXT, step=1024, **kept("context")),
            "answer_tokens": right.number_input(
                "Longest answer", 1, value=None, placeholder="An eighth", **kept("answer")
            ),
            "timeout": left.number_input("Seconds for a reply", 1, 3600, **kept("timeout")),
        }
        hint = "Such as the expected answer. Never anyone's labels."
        of_run = {
            "workers": right.number_input("Runs at a time", 1, 64, **kept("workers")),
            "limit": left.number_input("Stop after", 1, value=None, placeholder="All runs", key="ask_limit"),
            "with_reference": st.checkbox("Show reference data", help=hint, **kept("reference")),
            "fresh": st.checkbox("Ask again", help="Even where an answer is stored or cached."),
            "masking": choose_masking("ask", was.masking),
        }
    # The server's key was set for one address. Any other gets it only on a tick that is made for that address.
    send_key = url == configured_url() or (
        bool(url and os.environ.get(KEY_VARIABLE)) and st.checkbox(f"Send `{KEY_VARIABLE}` here", key=f"ask_key_{url}")
    )
    return {"model": model, "base_url": url, "key_variable": KEY_VARIABLE if send_key else "", **of_endpoint}, of_run


def _estimate(session: Session, asked_by: object, request: ModelRequest, selection: Selection) -> None:
    st.session_state.pop(PLAN, None)
    with shell.refusals(), st.spinner("Measuring the runs …"):
        plan = request.plan(session, selection)
        st.session_state[PLAN] = asked_by, replace(request, trace_ids=plan.trace_ids), plan


def _notice(session: Session, asked_by: object, tried: str = "") -> None:
    """The notice and the button, for as long as what was estimated is what the page shows."""
    planned_for, request, plan = st.session_state.get(PLAN, (None, None, None))
    if not plan or planned_for != asked_by:
        return
    stays_here = request.endpoint.is_local and not request.endpoint.is_passed_on
    notice = st.info if stays_here or not plan.trace_ids else st.warning
    then = " One further request groups the notes." if request.job == NoteTaker.name and plan.trace_ids else ""
    notice(shell.plain(plan.notice() + then), icon=":material/outbound:")
    if tried and f"{plan.task.annotator}#{plan.task.version}" != tried:
        shell.caution(["The wording, the examples or the model have changed, so this is a new version with no score."])
    if plan.trace_ids and plan.task.masker.preview():
        with st.expander("Preview masking"):
            show_preview(plan.task.masker)
    if plan.trace_ids and st.button("Send", type="primary", icon=":material/send:"):
        del st.session_state[PLAN]
        name = request.endpoint.model if request.job == NoteTaker.name else plan.task.annotator
        jobs.start(session, ASKING, f"The run of {name}", request)
