"""The overview of the runs, what the labels have found, and what to do next."""

import streamlit as st

from masft_core.importing import demo
from masft_core.search.trace_list import progress
from masft_core.text.plurals import count
from masft_core.web.frame import shell
from masft_core.web.http import host
from masft_core.web.views import downloads
from masft_core.web.views.importing import reread
from masft_core.web.views.reports import findings, overview

server, session = host.current(), shell.session()
top = st.container(horizontal=True, vertical_alignment="bottom", key="masft_header")
top.title("Overview", anchor=False, width="content")

if session.actor.lead:
    for notice in server.workspace.notices:
        st.warning(shell.plain(notice), icon=":material/history:")

shell.demo_banner()
if server.is_demo and (failed := session.call(demo.first_trace)):
    label = "**Begin here:** a run that failed, with what was expected of it. Press V there for one that succeeded."
    st.page_link("pages/review.py", label=label, icon=":material/arrow_forward:", query_params={"trace": failed})
shell.require_traces()
reread.notice()
unsaved = st.empty()
state = session.call(progress)
facts = [f"{count(state.traces, 'trace')} from {count(state.systems, 'system')}"]
for words, n in {
    "finished by you": state.finished,
    "begun": state.in_progress,
    "left in your rounds": state.owed,
}.items():
    if n:
        facts.append(f"{n:,} {words}")
top.caption(" · ".join(facts), width="stretch")
offers_a_sample = findings.next_step(state.traces)
if not offers_a_sample:
    reading = "Continue reviewing" if state.in_progress else "Start reviewing"
    top.page_link("pages/review.py", label=reading, icon=":material/play_arrow:")
top.page_link("pages/traces.py", label="Browse and search", icon=":material/search:")

overview.draw()
findings.draw(has_finished=state.has_verdicts)
downloads.waiting_changes(unsaved)
if session.actor.lead:
    st.caption(f"Project folder: {shell.plain(str(session.folder.resolve()))}")
