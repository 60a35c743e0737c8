"""“What goes wrong here?”: the codes that a machine proposes, one at a time."""

import streamlit as st

from masft_core.access.selection import Selection
from masft_core.access.traces import get_codebook
from masft_core.assist.discovery import failed_sample
from masft_core.assist.llm.notes import NoteTaker
from masft_core.review.trace_lists import Stop
from masft_core.runtime.operations import Session
from masft_core.study.proposed_codes import ProposedCode, accept_code, drop_code, proposed_codes
from masft_core.text.plurals import clipped, count
from masft_core.web.frame import shell, url_state
from masft_core.web.frame.queue import open_list
from masft_core.web.frame.shell import plain
from masft_core.web.views.ask import sending

_MOST_SHOWN = 3
_ACCEPTED = "ask_accepted"


def draw(session: Session, selection: Selection) -> None:
    if waiting := session.call(proposed_codes):
        sending.summary(session, NoteTaker.name)
        _proposal(session, waiting[0], len(waiting))
        return
    for mode_id, name in st.session_state.get(_ACCEPTED, {}).items():
        address = {"tab": None, "question": mode_id, "step": None}
        st.button(f"Try “{plain(name)}”", f"try {mode_id}", type="primary", on_click=url_state.put, kwargs=address)
    sample = session.call(failed_sample, selection)
    if not sample:
        shell.empty_state("No failed run to read", "All of these runs succeeded, or wait for you in a round.")
        return
    st.caption(
        "No question yet? A model notes what went wrong in some failed runs, and groups its notes into a few codes. "
        "You accept, rename or drop each. It labels nothing."
    )
    sending.offer(session, f"Read {count(len(sample), 'run')}", Selection(trace_ids=tuple(sample)), NoteTaker.name)
    sending.summary(session, NoteTaker.name)


@shell.refusals()
def _proposal(session: Session, proposed: ProposedCode, waiting: int) -> None:
    sightings = proposed["sightings"]
    with st.form(f"proposal {proposed['name']}", enter_to_submit=False):
        facts = [f"{waiting:,} to go", f"proposed by {proposed['proposer']}"]
        facts.append(f"seen in {count(len({each['trace_id'] for each in sightings}), 'run')}")
        if proposed["like"]:
            facts.append(f"a kind of {session.call(get_codebook).current(proposed['like']).title}")
        st.caption(plain(" · ".join(facts)))
        left, right = st.columns(2, gap="medium")
        name = left.text_input("Name", proposed["name"], 120)
        definition = left.text_area("Question", proposed["definition"], height=90)
        for each in sightings[:_MOST_SHOWN]:
            right.markdown(f"> {plain(clipped(each['quote'], 300))}  \n> :small[*{plain(each['note'] or '…')}*]")
        with left.container(horizontal=True):
            accepted, dropped = st.form_submit_button("Accept", type="primary"), st.form_submit_button("Drop")
            opened = st.form_submit_button("Open the runs", type="tertiary", disabled=not sightings)
    if opened:
        open_list(f"Proposed: {proposed['name']}", [Stop(each["trace_id"], each["turn"]) for each in sightings])
    if accepted:
        mode_id = session.call(accept_code, proposed["name"], name, definition)
        st.session_state.setdefault(_ACCEPTED, {})[mode_id] = name.strip() or proposed["name"]
    if dropped:
        session.call(drop_code, proposed["name"])
    if accepted or dropped:
        st.rerun()
