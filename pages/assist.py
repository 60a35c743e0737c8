"""Run the detectors, the ranker or a language model."""

import streamlit as st

from masft_core.access import policy
from masft_core.web.frame import shell, url_state
from masft_core.web.frame.filters import selection_bar
from masft_core.web.views.assist import model, offline

shell.page_header("Assist", "Machines point at likely failures. What they find stays apart from people's labels.")
shell.require_lead()
shell.require_traces()
session = shell.session()

allowed = session.call(policy.suggestions_outside_rounds)
st.toggle(
    "Show suggestions to annotators outside rounds",
    allowed,
    key=f"assist_allowed_{allowed}",
    on_change=lambda: session.call(policy.set_suggestions_outside_rounds, not allowed),
    help="While this is off, they stay hidden until a review is finished. Each round has a switch of its own.",
)
selection = selection_bar(whose=False, rounds=False, counting=False, notice=False)
TABS = {
    "detect": ("Detectors", offline.detectors),
    "attribute": ("Decisive turn", offline.attribution),
    "model": ("Language model", model.draw),
}
# A tab has its job's name, by which the corner that shows jobs links to it.
tabs = url_state.tabs([title for title, _ in TABS.values()], names=TABS)
for tab, (_, draw) in zip(tabs, TABS.values(), strict=True):
    with tab:
        draw(session, selection)
