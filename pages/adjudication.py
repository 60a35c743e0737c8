"""The traces in dispute, worst first."""

import streamlit as st

from masft_core.study.adjudication import adjudication_queue
from masft_core.web.frame import shell
from masft_core.web.frame.filters import selection_bar
from masft_core.web.views.study import adjudication as views

shell.require_lead()
shell.page_header(
    "Adjudication", "Settle disagreements, worst first. Your decision counts in the charts; the originals stay."
)
shell.require_traces()

selection = selection_bar(whose=False, counting=False)
with st.spinner("Comparing reviews …"):
    queue = shell.session().call(adjudication_queue, selection)
if queue.empty:
    advice = "A trace comes here once two annotators have finished it in the same round."
    shell.empty_state("Nothing to adjudicate yet", advice, "rounds")
else:
    views.show_queue(queue)
