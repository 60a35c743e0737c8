"""The overview of the runs, on Home."""

from html import escape

import streamlit as st

from masft_core.access.selection import EVERYTHING
from masft_core.access.traces import get_codebook
from masft_core.assist.detectors import choose_detectors
from masft_core.assist.jobs import DETECTING, OfflineRequest
from masft_core.dataframes import rows_of
from masft_core.reports.charts import palette
from masft_core.reports.charts.base import percent
from masft_core.reports.overview import Overview, overview, success_basis
from masft_core.reports.signals import sentences
from masft_core.web.frame import shell, url_state
from masft_core.web.frame.jobs import is_running, start, status
from masft_core.web.views.reports import signals


def draw() -> None:
    with st.spinner("Counting …"):
        found = shell.session().call(overview)
    shell.caution(found.cautions)
    tiles = (
        f"<div><span>{escape(each.title)}</span><strong>{escape(each.value)}</strong>"
        f"<small>{escape(each.remark)}</small></div>"
        for each in found.headlines
    )
    st.html(f'<div class="masft-headlines">{"".join(tiles)}</div>')
    if len(found.groups):
        _groups(found)
    _signals(found)


def _groups(found: Overview) -> None:
    colour = palette.OUTCOME_COLOURS["success"]
    bars = (
        signals.share_bar(
            row.group, row.rate, f"{percent(row.rate)} · {success_basis(row)}", colour, (row.ci_low, row.ci_high)
        )
        for row in rows_of(found.groups)
    )
    with st.container(horizontal=True, vertical_alignment="center"):
        st.subheader(f"Success by {shell.plain(found.by or '')}", anchor=False, width="stretch")
        if st.button("Compare them", type="tertiary", icon=":material/arrow_forward:"):
            url_state.go_unfiltered("compare", by=found.by)
    st.html(f'<div class="masft-bars masft-groups">{"".join(bars)}</div>')


def _signals(found: Overview) -> None:
    if found.signals.empty:
        _offer_detectors(found)
        return
    leading = rows_of(sentences.leading(found.signals))
    is_compared = any(map(sentences.is_compared, leading))
    with st.container(horizontal=True, vertical_alignment="center"):
        if is_compared:
            title = "What sets failed runs apart"
            remark = "" if leading[0].clear else "None of these is beyond chance."
        else:
            title = "What goes wrong most often" if leading else "What the runs do"
            remark = "" if leading else "Nothing in them points at trouble."
        st.subheader(title, anchor=False, width="content")
        st.caption(remark, width="stretch")
        _offer_detectors(found)
    signals.draw(found.scope.stamp(found.signals), EVERYTHING)


def _offer_detectors(found: Overview) -> None:
    session = shell.session()
    names = tuple(each.name for each in choose_detectors(session.call(get_codebook)))
    if not (session.actor.lead and names):
        return
    if is_running(status(session, DETECTING, "Only some of the runs were done.")) or not found.without_detectors:
        return
    meaning = "Rules that need no model look for loops, ignored errors and false claims of success"
    if st.button("Look for loops and false claims", icon=":material/radar:", type="tertiary", help=meaning):
        start(session, DETECTING, "The detectors' run", OfflineRequest(EVERYTHING, names))
