"""The Assist page's language-model tab: a form, the notice before sending, and the last run."""

import os
from dataclasses import replace
from typing import Any

import streamlit as st

from masft_core.access.selection import Selection
from masft_core.access.traces import get_codebook
from masft_core.assist.jobs import ASKING, ModelRequest
from masft_core.assist.llm.endpoint import HOSTED_URL, KEY_VARIABLE, SMALLEST_CONTEXT, Endpoint, configured_url
from masft_core.assist.llm.methods import METHODS
from masft_core.assist.run_attribution import failed_only
from masft_core.assist.run_model import WORKERS
from masft_core.runtime.operations import Session
from masft_core.web.frame import jobs, shell
from masft_core.web.frame.masking import choose_masking, show_preview
from masft_core.web.views.assist.scoreboard import scoreboard_link

JOBS = {
    "judge": "Label failure modes",
    "all-at-once": "Attribute: all at once",
    "step-by-step": "Attribute: step by step",
    "binary-search": "Attribute: binary search",
}
_SERVERS = (
    "Ollama: `http://localhost:11434/v1`. llama.cpp: `http://localhost:8080/v1`. vLLM: `http://localhost:8000/v1`. "
    f"OpenAI: `{HOSTED_URL}`."
)
_PLAN = "assist_plan"


def draw(session: Session, selection: Selection) -> None:
    job, last = jobs.status(session, ASKING, "The answers so far are kept."), ASKING.request(session)
    if jobs.is_running(job):
        return
    if job and last:
        with st.container(border=True):
            _outcome(session, last, jobs.when(job))
    _form(session, selection, last)


def _outcome(session: Session, last: ModelRequest, when: str) -> None:
    result = ASKING.result(session)
    with st.container(horizontal=True, vertical_alignment="center"):
        st.markdown(
            f"{shell.plain(result.summary) if result else JOBS[last.job] + '.'} :small[{when}]", width="stretch"
        )
        scoreboard_link(attribution=last.job in METHODS)
    if result and result.warnings:
        st.warning("\n\n".join(map(shell.plain, result.warnings)), icon=":material/warning:")
    if result and result.problems:
        st.dataframe([{"Trace": each.name, "Why": each.reason} for each in result.problems], hide_index=True)
    if not result or result.left:
        # What was to be asked again is remembered by itself. Starting afresh would pay for the finished part twice.
        rest, selection = replace(last, fresh=False, limit=None), Selection(trace_ids=last.trace_ids)
        # These two change no answer, so they are as the form below shows them.
        timeout = st.session_state.get("assist_timeout", last.endpoint.timeout)
        workers = st.session_state.get("assist_workers", last.workers)
        rest = replace(rest, endpoint=replace(last.endpoint, timeout=timeout), workers=workers)
        if st.button("Go on with what is left", icon=":material/resume:"):
            _estimate(session, rest, rest, selection)
        _offer(session, rest)


@shell.refusals()
def _form(session: Session, selection: Selection, last: ModelRequest | None) -> None:
    """It opens as the last run left it."""
    was = last or ModelRequest("judge", Endpoint("unnamed", "http://localhost"), WORKERS)
    model, url = (was.endpoint.model, was.endpoint.base_url) if last else ("", configured_url())
    start = {
        "job": was.job, "model": model, "url": url, "context": was.endpoint.context_tokens, "limit": was.limit,
        "answer": was.endpoint.answer_tokens, "workers": was.workers, "timeout": int(was.endpoint.timeout),
        "reference": was.with_reference, "examples": was.with_examples, "unknown": was.include_unknown,
        "mode": was.mode,
    }  # fmt: skip
    for name, value in start.items():
        st.session_state.setdefault(f"assist_{name}", value)

    def kept(name: str) -> dict[str, Any]:
        return {"key": f"assist_{name}", "persist_state": "session"}

    job_column, model_column, url_column = st.columns([3, 3, 4])
    job = job_column.selectbox("Job", JOBS, format_func=JOBS.__getitem__, **kept("job"))
    model = model_column.text_input("Model", placeholder="Its name on the server", **kept("model")).strip()
    url = (
        url_column.text_input("Base URL", placeholder="Such as http://localhost:11434/v1", help=_SERVERS, **kept("url"))
        .strip()
        .rstrip("/")
    )

    columns = st.columns(5, vertical_alignment="bottom")
    context = columns[0].number_input("Context (tokens)", SMALLEST_CONTEXT, step=1024, **kept("context"))
    answer = columns[1].number_input("Longest answer", 1, value=None, placeholder="An eighth", **kept("answer"))
    workers = columns[2].number_input("Traces at a time", 1, 64, **kept("workers"))
    limit = columns[3].number_input("Stop after", 1, value=None, placeholder="All traces", **kept("limit"))
    timeout = columns[4].number_input("Seconds for a reply", 1, 3600, **kept("timeout"))

    with st.container(horizontal=True, gap="medium", vertical_alignment="center"):
        titles = {each.id: f"Only {each.title}" for each in session.call(get_codebook).modes}
        looks: dict[str, Any] = {"placeholder": "All modes", "label_visibility": "collapsed", "width": 250}
        mode = (
            st.selectbox("Modes", titles, None, titles.__getitem__, **looks, **kept("mode")) if job == "judge" else None
        )
        hint = "Such as the expected answer. Never anyone's labels."
        with_reference = st.checkbox("Show reference data", help=hint, **kept("reference"))
        hint = "Never the judged trace's."
        with_examples = job == "judge" and st.checkbox("Show adjudicated examples", help=hint, **kept("examples"))
        unknown = job != "judge" and st.checkbox("Include unknown outcomes", **kept("unknown"))
        fresh = st.checkbox("Ask again", help="Even where an answer is stored or cached.")
        # The server's key was set for one address. Any other gets it only on a tick that is made for that address.
        send_key = url == configured_url() or (
            bool(os.environ.get(KEY_VARIABLE)) and st.checkbox(f"Send `{KEY_VARIABLE}` here", key=f"assist_key_{url}")
        )

    with st.container(horizontal=True, vertical_alignment="bottom"):
        masking = choose_masking("assist", was.masking)
        wants_estimate = st.button("Estimate before sending", icon=":material/calculate:")

    if job != "judge":
        selection = failed_only(selection, include_unknown=unknown)
    settings = (job, model, url, context, answer, workers, limit, timeout, with_reference, with_examples, fresh)
    form = (*settings, mode, send_key, masking, selection)
    if wants_estimate:
        with shell.refusals():
            endpoint = Endpoint(model, url, KEY_VARIABLE if send_key else "", context, timeout, answer_tokens=answer)
            request = ModelRequest(
                job, endpoint, workers, limit, with_reference, with_examples, unknown, fresh, mode=mode, masking=masking
            )
            _estimate(session, form, request, selection)
    _offer(session, form)


def _estimate(session: Session, asked_by: object, request: ModelRequest, selection: Selection) -> None:
    st.session_state.pop(_PLAN, None)
    with shell.refusals(), st.spinner("Measuring the traces …"):
        plan = request.plan(session, selection)
        st.session_state[_PLAN] = asked_by, replace(request, trace_ids=plan.trace_ids), plan


def _offer(session: Session, asked_by: object) -> None:
    """The notice and the button, for as long as what was estimated is what the page shows."""
    planned_for, request, plan = st.session_state.get(_PLAN, (None, None, None))
    if plan and planned_for == asked_by:
        stays_here = request.endpoint.is_local and not request.endpoint.is_passed_on
        notice = st.info if stays_here or not plan.trace_ids else st.warning
        notice(shell.plain(plan.notice()), icon=":material/outbound:")
        if plan.trace_ids and plan.task.masker.preview():
            with st.expander("Preview masking"):
                show_preview(plan.task.masker)
        if plan.trace_ids and st.button("Send", type="primary", icon=":material/send:"):
            del st.session_state[_PLAN]
            jobs.start(session, ASKING, f"The run of {plan.task.annotator}", request)
