"""How far annotators agree, and where they do not."""

from dataclasses import replace

import streamlit as st

from masft_core.access.traces import get_codebook
from masft_core.reports.agreement.query import agreement_overview
from masft_core.text.plurals import count
from masft_core.web.frame import shell, url_state
from masft_core.web.frame.filters import selection_bar
from masft_core.web.frame.shell import plain
from masft_core.web.views.study import agreement as views

FEW_TRACES = 20
SOURCES = {"human": "People", "model": "LLM judges"}
VIEWS = {
    "By mode": views.modes,
    "By pair": views.pairs,
    "Agent and turn": views.attribution,
    "Over rounds": views.trend,
    "Mix-ups": views.confusions,
}

top = st.container(horizontal=True, vertical_alignment="center")
with (header := top.container()):
    shell.page_header("Agreement")
shell.require_traces()
with top.popover("Counting", icon=":material/tune:"):
    source = url_state.one(st.radio, "Compare the reviews of", SOURCES, "source", format_func=SOURCES.__getitem__)
    after_reveal = url_state.switch("Count what people changed after seeing others' labels", "after_reveal")

selection = replace(selection_bar(whose=False, counting=False), source=source)
question = views.AgreementView(selection, after_reveal, shell.session().call(get_codebook))
with st.spinner("Comparing reviews …"):
    overview = question.ask(agreement_overview)
basis = f"{count(overview.shared_traces, 'shared trace')} and {count(overview.compared, 'annotator')}."
when = (
    "as they stand now, so not all are independent"
    if after_reveal
    else "as they stood before anybody saw others' labels"
)
late = (
    f" Left out, as finished only after seeing others' labels: {count(overview.not_blind, 'review')}."
    if overview.not_blind
    else ""
)
few = " With so few traces the intervals are too narrow." if 0 < overview.shared_traces < FEW_TRACES else ""
header.caption(f"{basis} Finished reviews only, {when}.{late}{few}")

if not overview.shared_traces:
    finished = ", ".join(f"{plain(name)} {number:,}" for name, number in sorted(overview.finished.items())) or "none"
    advice = f"Two annotators must finish the same trace in the same round.  \nFinished reviews: {finished}."
    shell.empty_state("No finished trace in common", advice, "rounds")
    views.own_rounds(question)
    st.stop()
shell.caution(overview.cautions)

for tab, view in zip(url_state.tabs(VIEWS), VIEWS.values(), strict=True):
    if tab.open:
        with tab, st.spinner("Comparing reviews …"):
            view(question)
