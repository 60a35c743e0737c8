"""Where the project stands, and what to do next."""

import streamlit as st

from masft_core.importing import demo
from masft_core.search.trace_list import progress
from masft_core.text.plurals import count
from masft_core.web.frame import identity, shell
from masft_core.web.http import host
from masft_core.web.views.importing import reread
from masft_core.web.views.reports import findings

server, session = host.current(), shell.session()
shell.page_header("MASFT Workbench", "Find, tag and count the failures in traces of multi-agent LLM systems.")

if session.actor.lead:
    for notice in server.workspace.notices:
        st.warning(shell.plain(notice), icon=":material/history:")

shell.demo_banner()
if server.is_demo and (failed := session.call(demo.first_trace)):
    label = "**Begin here:** a run that failed, with what was expected of it. Press V there for one that succeeded."
    st.page_link("pages/review.py", label=label, icon=":material/arrow_forward:", query_params={"trace": failed})
shell.require_traces()
reread.notice()
state = session.call(progress)
facts = [f"{count(state.traces, 'trace')} from {count(state.systems, 'system')}"]
for words, n in {
    "finished by you": state.finished,
    "begun": state.in_progress,
    "left in your rounds": state.owed,
}.items():
    if n:
        facts.append(f"{n:,} {words}")
st.markdown(" · ".join(facts))

if not session.actor.name:
    identity.ask_name()
findings.next_step(state.traces)
# Counting a large study takes seconds, which the links below need not wait for.
findings_slot = st.container()

STEPS = [
    ("Read and tag", "Select a passage and type a failure mode's two digits. Every change is saved at once.",
     [("review", "Continue reviewing" if state.in_progress else "Start reviewing"), ("traces", "Browse and search")]),
    ("Explore", "See which failures are common, which go together, and whether a change helped.",
     [("distribution", "Distribution of failures"), ("compare", "Compare configurations")]),
    ("Work as a team", "Label blind in rounds, measure agreement, and settle the differences.",
     [("rounds", "Rounds and queues"), ("agreement", "Agreement")]),
    ("Take it with you", "Download the labels with their quotes and offsets, or read what each mode means.",
     [("export", "Export tables"), ("codebook", "Codebook")]),
]  # fmt: skip
for column, (title, text, links) in zip(st.columns(len(STEPS), border=True), STEPS, strict=True):
    column.subheader(title, anchor=False)
    column.markdown(text)
    for page, label in links:
        column.page_link(f"pages/{page}.py", label=label, icon=":material/arrow_forward:")

if session.actor.lead:
    st.caption(f"Project folder: {shell.plain(str(session.folder.resolve()))}")
with findings_slot:
    findings.draw(has_finished=bool(state.finished))
