"""Put a question to every run, run the other machines, and score them all against people."""

from masft_core.web.frame import shell, url_state
from masft_core.web.frame.filters import selection_bar
from masft_core.web.views.ask import discovery, offline, question, scores, sending

shell.page_header("Ask", "A model reads the runs, and you check it. What it finds stays apart from people's labels.")
shell.require_traces()
session = shell.session()
if not session.actor.lead:
    scores.draw(session, selection_bar(whose=False))
else:
    is_scores = url_state.get("tab") == "scores"
    selection = selection_bar(whose=False, rounds=is_scores, counting=is_scores, notice=is_scores)
    sending.last_run(session)
    TABS = {
        "model": ("Your question", question.draw),
        "discover": ("What goes wrong here?", discovery.draw),
        "detect": ("Detectors", offline.detectors),
        "attribute": ("Decisive turn", offline.attribution),
        "scores": ("Scores", scores.draw),
    }
    # A tab has its job's name, by which the corner that shows jobs links to it.
    tabs = url_state.tabs([title for title, _ in TABS.values()], names=TABS)
    for tab, (_, draw) in zip(tabs, TABS.values(), strict=True):
        if tab.open:
            with tab:
                draw(session, selection)
