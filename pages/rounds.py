"""Each annotator's queue and, for a lead, every round."""

import streamlit as st

from masft_core.access.rounds import list_rounds
from masft_core.web.frame import shell
from masft_core.web.views.study import rounds as views

session = shell.session()
rounds = session.call(list_rounds)
own = [item for item in rounds if session.actor.assignee in item.progress and not item.ended_at]

top = st.container(horizontal=True, vertical_alignment="center")
with top.container():
    shell.page_header("Rounds", "Several people label the same traces, each blind to the others' labels.")
shell.require_traces()
if session.actor.lead and top.button("New round", type="primary", icon=":material/add:"):
    views.new_round(rounds)

if not session.actor.name and not own and any(not item.ended_at for item in rounds):
    st.info("Give your name, at the top right, to see your own queue.", icon=":material/person:")
for item in reversed(own):
    views.own_queue(item)
if session.actor.lead:
    for item in rounds:
        views.round_card(item)
    if not rounds:
        advice = "Choose **New round** to draw a sample and give it to your annotators. Working alone needs no round."
        shell.empty_state("No rounds yet", advice)
elif not own:
    advice = "No open round has traces for you. You can still review any trace."
    shell.empty_state("Your queue is empty", advice, "traces")
