"""Reading a random sample, and what it says about all the traces."""

from dataclasses import replace

import streamlit as st

from masft_core.access.selection import Selection
from masft_core.access.versions import version_cautions
from masft_core.reports.counting.scope import scope_of
from masft_core.reports.estimate.figures import estimate_bars, more_reviews
from masft_core.reports.estimate.query import JUDGE_HIDDEN, WIDTH, read_samples, sample_cautions, samples
from masft_core.reports.registry import run_report
from masft_core.reports.saturation import could_be_missed, saturation_line
from masft_core.search.trace_list import filter_choices
from masft_core.study import rounds
from masft_core.web.frame import shell, url_state
from masft_core.web.views.reports.report_view import ReportView, say, show_table

SIZE, MORE = 30, 10
_WIDTHS = {width: f"{width * 100:.0f} points" for width in (0.1, WIDTH, 0.3)}


def offer_sample(selection: Selection, available: int, *, primary: bool = False) -> None:
    """A button that draws a sample of the selected traces, and opens the first."""
    actor, size = shell.session().actor, min(SIZE, available)
    among = shell.session().call(scope_of, selection, "traces").population
    hint = f"A random sample estimates how common each failure is in {shell.plain(among)}."
    if actor.lead and st.button(
        f"Read {size} at random",
        type="primary" if primary else "secondary",
        icon=":material/shuffle:",
        help=hint,
    ):
        read_on(shell.session().call(rounds.read_at_random, selection, size))


def read_on(name: str) -> None:
    """Opens the first trace of a round that waits for this person, if there is one."""
    for entry in shell.session().call(rounds.own_queue, name):
        if entry["status"] in ("waiting", "in_progress"):
            url_state.go("review", trace=entry["trace_id"], round=name)


def estimates(view: ReportView) -> None:
    session = shell.session()
    offered = {sample.name: sample for sample in session.call(samples) if view.selection.round in (None, sample.name)}
    if not offered:
        shell.empty_state("No random sample yet", "Only a random sample says how common a failure is in all traces.")
        offer_sample(view.selection, view.basis.traces, primary=True)
        return
    judges = [name for source, name in session.call(filter_choices).annotators if source in ("model", "detector")]
    with st.container(horizontal=True, vertical_alignment="bottom"):
        best_first = dict.fromkeys([*session.call(read_samples, view.selection), *offered])
        name = url_state.one(st.selectbox, "Sample", best_first, "sample", width=200)
        advice = "Its verdicts on the unread traces narrow the intervals. Run one on the Ask page."
        judge = url_state.optional("With a judge", judges, "judge", placeholder="None", help=advice, width=280)
        width = url_state.one(
            st.selectbox,
            "Width to reach",
            _WIDTHS,
            "width",
            1,
            format_func=_WIDTHS.get,
            width=140,
        )
        if offered[name].waiting and st.button("Continue reading", icon=":material/play_arrow:"):
            read_on(name)
        may_extend = session.actor.lead and offered[name].can_grow and not offered[name].waiting
        if may_extend and st.button(f"Read {MORE} more", icon=":material/shuffle:"):
            session.call(rounds.extend_round, name, MORE)
            read_on(name)
            st.rerun()
    selection = replace(view.selection, round=name)
    with shell.refusals():
        table = run_report(session, "estimate", selection, {"judge": judge, "width": width})
        if not table["n"].any():
            shell.empty_state("Nothing of this sample is finished", "The estimate appears with its first review.")
            return
        cautions = session.call(sample_cautions, selection)
        cautions += session.call(version_cautions, Selection(annotator=judge))
        if (table["reason"] == JUDGE_HIDDEN).any():
            cautions.append(JUDGE_HIDDEN + ("" if offered[name].waiting else " Show everyone's labels to use it."))
        shell.caution(cautions)
        say(more_reviews(table, width))
        scope = session.call(scope_of, selection, "estimate")
        view.show(estimate_bars(table, view.basis.codebook, scope, draws_empty=False))
        show_table(table)


def saturation(view: ReportView) -> None:
    table = view.report("saturation")
    if table.empty:
        shell.empty_state("No finished review by a person", "Finish some, to see whether new failures still come.")
        return
    say(could_be_missed(table))
    view.show(saturation_line(table))
    show_table(table)
