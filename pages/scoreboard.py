"""Machines scored against people."""

from masft_core.access.traces import get_codebook
from masft_core.reports.counting.scope import scope_of
from masft_core.reports.registry import report_cautions
from masft_core.reports.scoreboard.query import LENGTH, attribution_report, scoreboard_report
from masft_core.web.frame import shell, url_state
from masft_core.web.frame.filters import selection_bar
from masft_core.web.views.assist import scoreboard

shell.page_header(
    "Scoreboard", "Judges, detectors and attribution methods against the verdicts of this project's people."
)
shell.require_traces()
session = shell.session()
selection = selection_bar(whose=False)
shell.caution(report_cautions(session, "scoreboard", selection, {}))
scope = session.call(scope_of, selection, "labels")
shared = url_state.switch("Only traces that every machine was run on", "shared")

modes_tab, attribution_tab = url_state.tabs(["Failure modes", "Attribution"])
with modes_tab:
    scores = scope.stamp(session.call(scoreboard_report, selection, shared))
    if shared and not scores["n"].any() and session.call(scoreboard_report, selection)["n"].any():
        scoreboard.no_shared_trace()
    else:
        scoreboard.modes(scores, session.call(get_codebook))
with attribution_tab:
    overall, by_length = (scope.stamp(session.call(attribution_report, selection, by, shared)) for by in (None, LENGTH))
    if shared and overall.empty and len(session.call(attribution_report, selection)):
        scoreboard.no_shared_trace()
    else:
        scoreboard.attributions(overall, by_length)
