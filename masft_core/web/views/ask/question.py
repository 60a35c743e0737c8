"""Choosing a question, trying it on a few runs, and running it on all."""

from typing import Any

import streamlit as st

from masft_core.access.selection import Selection
from masft_core.access.traces import get_codebook
from masft_core.assist.llm.judge import Judge
from masft_core.assist.run_detectors import count_selected
from masft_core.assist.tuning.answers import show_answer
from masft_core.assist.tuning.held_out import note_shown
from masft_core.assist.tuning.scores import Tuning, tuning_of
from masft_core.assist.tuning.share import question_share
from masft_core.codebook import Mode
from masft_core.reports.charts.base import percent
from masft_core.runtime.operations import Session
from masft_core.study.codebook_edits import add_mode
from masft_core.text.plurals import count
from masft_core.web.frame import identity, shell, url_state
from masft_core.web.frame.shell import plain
from masft_core.web.views.ask import answer_card, improving, offline, sending

_NEW, _ALL = "", "all failures"
_STEPS = {"try": "1 Try it", "improve": "2 Improve it", "score": "3 Score it", "run": "4 Run on all"}


def draw(session: Session, selection: Selection) -> None:
    codebook = session.call(get_codebook)
    titles = {_NEW: "A new question"} | {mode.id: mode.title for mode in codebook.own_codes}
    titles |= {_ALL: "All failure modes at once"} | {mode.id: mode.title for mode in codebook.categorised}
    with st.container(horizontal=True, vertical_alignment="center", gap="medium"):
        looks: dict[str, Any] = {"format_func": titles.get, "label_visibility": "collapsed", "width": 340}
        chosen = url_state.one(st.selectbox, "Question", titles, "question", **looks)
        step = url_state.segments("Step", _STEPS, "step") if chosen not in (_NEW, _ALL) else ""
    if chosen == _NEW:
        _new_question(session)
    elif chosen == _ALL:
        _all_failures(session, selection)
    else:
        mode = codebook.by_id[chosen]
        tuning = session.call(tuning_of, selection, mode.id)
        if step == "improve" or not mode.definition:
            improving.improve(session, mode, tuning)
        else:
            st.markdown(f"**{plain(mode.definition)}**")
            {"try": _try, "score": improving.score, "run": _run_on_all}[step](session, selection, mode, tuning)


def _new_question(session: Session) -> None:
    with st.form("new_question", border=False, enter_to_submit=False, width=760):
        question = st.text_area(
            "A yes-or-no question about a run", placeholder="Did the agent act before the user confirmed?", height=80
        )
        name = st.text_input("A short name for it", placeholder="Acts unconfirmed", max_chars=120, width=340)
        is_failure = st.checkbox("A yes is a failure", help="Otherwise it stays out of the totals of failures.")
        if not st.form_submit_button("Add the question", type="primary"):
            return
        if not (question.strip() and name.strip()):
            st.warning("It needs both the question and a name.")
            return
        with shell.refusals():
            url_state.put(question=session.call(add_mode, name, question, failure=is_failure), step=None)
            st.rerun()


def _all_failures(session: Session, selection: Selection) -> None:
    st.caption("The judge looks for every failure of the codebook in one pass. Its scores are under Scores.")
    with_examples = st.checkbox("Show people's labels as examples", help="Never the judged run's.")
    label = f"Run on {count(count_selected(session, selection), 'run')}"
    sending.offer(session, label, selection, with_examples=with_examples)
    sending.summary(session, Judge.name)
    offline.suggestions_switch(session)


def _try(session: Session, selection: Selection, mode: Mode, tuning: Tuning) -> None:
    skipped = st.session_state.setdefault(f"ask_skipped_{mode.id}", set())
    waiting = [trace_id for trace_id in tuning.waiting if trace_id not in skipped]
    if waiting and tuning.current:
        if not session.actor.name:
            identity.ask_name()
            return
        version = tuning.current.stored.name
        answer = session.call(show_answer, mode.id, version, waiting[0])
        progress = f"{len(waiting):,} to go · {len(tuning.labelled):,} labelled"
        answer_card.to_decide(session, mode, version, answer, progress, lambda: skipped.add(answer.trace_id))
        return
    if tuning.current and (compared := sum(map(len, tuning.current.tuning.values()))):
        with st.container(border=True, horizontal=True, vertical_alignment="center"):
            differing = len(tuning.current.tuning["fp"] + tuning.current.tuning["fn"])
            st.markdown(
                f"The judge differs from the labels on **{differing:,} of {count(compared, 'run')}**.", width="stretch"
            )
            following = {"step": "improve" if differing else "score", "show": None}
            st.button(
                "Improve it" if differing else "Score it", type="primary", on_click=url_state.put, kwargs=following
            )
    elif tuning.to_try:
        st.caption("A model answers it for a few runs. You then agree or disagree with each answer.")
    if not tuning.to_try:
        st.caption("No run is left to try it on: each has a label, is held out, or waits for a review of yours.")
        return
    sending.offer(
        session,
        f"Try it on {count(len(tuning.to_try), 'more run' if tuning.current else 'run')}",
        Selection(trace_ids=tuple(sorted(tuning.to_try))),
        before=lambda: session.call(note_shown, mode.id, tuning.to_try),
        **_as_last_run(mode, tuning),
    )


def _as_last_run(mode: Mode, tuning: Tuning) -> dict[str, Any]:
    """The fields of a request that keep the current version's examples."""
    examples = tuple(tuning.current.stored.examples) if tuning.current else ()
    return {"mode": mode.id, "with_examples": bool(examples), "example_traces": examples or None}


def _run_on_all(session: Session, selection: Selection, mode: Mode, tuning: Tuning) -> None:
    total, current = count_selected(session, selection), tuning.current
    if not current or current.answered < total or current.stored.question != mode.definition:
        tried = current.stored.name if current else ""
        sending.offer(session, f"Run on {count(total, 'run')}", selection, tried=tried, **_as_last_run(mode, tuning))
    if not current:
        return
    share = session.call(question_share, selection, mode.id, current.stored.name)
    with st.container(border=True):
        if share.estimate is not None:
            st.metric("Share of runs", percent(share.estimate))
        st.markdown("  \n".join(map(plain, share.sentences)))
        with st.container(horizontal=True, vertical_alignment="center"):
            improving.offer_reviews(session, selection, mode, share.sample)
            whose = {"whose": f"model:{current.stored.judge}"}
            st.page_link(
                "pages/distribution.py",
                label="The judge's answers in charts",
                icon=":material/bar_chart:",
                query_params=whose,
            )
