"""The Ask page's tabs for the detectors and for the decisive turn."""

import streamlit as st

from masft_core.access import policy
from masft_core.access.selection import Selection
from masft_core.access.traces import get_codebook
from masft_core.assist.detectors import choose_detectors
from masft_core.assist.jobs import ATTRIBUTING, DETECTING, OfflineRequest
from masft_core.assist.run_attribution import OFFLINE_METHODS, failed_only
from masft_core.assist.run_detectors import count_selected
from masft_core.runtime.operations import Session
from masft_core.text.plurals import count
from masft_core.web.frame import jobs, url_state
from masft_core.web.frame.text import plain
from masft_core.web.views.ask import sending

METHODS = {
    "ranker": "Ranks turns by position, structure, wording and detector findings, and suggests the top three.",
    "prior": "The baseline: whichever agent and turn people blame most often in this system.",
    "all-at-once": "A model reads the whole run, and names the agent and the turn.",
    "step-by-step": "A model judges one turn at a time, and stops at the first decisive one.",
    "binary-search": "A model picks the half that holds the error, until one turn is left.",
}
_PARTLY = "Only some of the traces were done. Run it again for the rest."


def detectors(session: Session, selection: Selection) -> None:
    job, codebook = jobs.status(session, DETECTING, _PARTLY), session.call(get_codebook)
    if job and (found := DETECTING.result(session)):
        by_mode = ", ".join(f"{n:,} × {plain(mode)}" for mode, n in found.findings.items() if n)
        total = f"{count(sum(found.findings.values()), 'finding')} in {count(found.traces, 'trace')}"
        sentence = f"{total}: {by_mode}" if by_mode else total
        st.success(f"{sentence}. :small[{jobs.when(job)}]")
        st.page_link("pages/traces.py", label="Go to Traces", icon=":material/arrow_forward:")
    st.caption("Rules that need no model and send nothing anywhere. Each replaces its own earlier findings.")
    modes = {each: codebook.current(each.mode_id) for each in choose_detectors(codebook)}
    names = tuple(
        each.name
        for each in sorted(modes, key=lambda each: modes[each].code)
        if url_state.switch(f"**{plain(modes[each].title)}**: {each.looks_for}", f"run.{each.name}", True, st.checkbox)
    )
    n = count_selected(session, selection)
    is_ready = bool(n and names) and not jobs.is_running(job)
    if st.button(f"Run on {count(n, 'trace')}", key="ask_detect", type="primary", disabled=not is_ready):
        jobs.start(session, DETECTING, "The detectors' run", OfflineRequest(selection, names))
    suggestions_switch(session)


def suggestions_switch(session: Session) -> None:
    allowed = session.call(policy.suggestions_outside_rounds)
    st.toggle(
        "Show suggestions to annotators outside rounds",
        allowed,
        key=f"ask_allowed_{allowed}",
        on_change=lambda: session.call(policy.set_suggestions_outside_rounds, not allowed),
        help="While this is off, they stay hidden until a review is finished. Each round has a switch of its own.",
    )


def attribution(session: Session, selection: Selection) -> None:
    job = jobs.status(session, ATTRIBUTING, _PARTLY)
    if job and (done := ATTRIBUTING.result(session)):
        st.success(f"{done.summary()} :small[{jobs.when(job)}]")
    st.caption(
        "Who caused a failure, and when. The first two need no model, and learn from the causes that people mark."
    )
    titles = {name: name.replace("-", " ").capitalize() for name in METHODS}
    looks = {"format_func": titles.get, "captions": list(METHODS.values()), "label_visibility": "collapsed"}
    method = url_state.one(st.radio, "Method", METHODS, "method", 0, **looks)
    unknown = url_state.switch("Include traces whose outcome is unknown", "unknown", widget=st.checkbox)
    failed = failed_only(selection, include_unknown=unknown)
    n = count_selected(session, failed)
    is_ready = bool(n) and not jobs.is_running(job)
    label = f"Find the turn in {count(n, 'trace')}"
    if method not in OFFLINE_METHODS:
        sending.offer(session, label, failed, method)
        sending.summary(session, method)
    elif st.button(label, key="ask_rank", type="primary", disabled=not is_ready):
        jobs.start(session, ATTRIBUTING, f"The {method}'s run", OfflineRequest(failed, (method,)))
    if not n:
        st.caption("None of the selected traces is known to have failed.")
