"""What Home opens on: the next useful step, and the commonest failures."""

import math
from dataclasses import replace
from textwrap import shorten

import streamlit as st

from masft_core.access.selection import EVERYTHING, Selection
from masft_core.access.traces import get_codebook
from masft_core.reports.charts.base import percent
from masft_core.reports.charts.mode_titles import click
from masft_core.reports.counting.scope import Scope
from masft_core.reports.estimate.query import samples
from masft_core.reports.findings import sentences
from masft_core.reports.findings.query import COMMONEST, ModeFinding, Written, list_findings, write_finding
from masft_core.study.recheck import to_recheck
from masft_core.text.plurals import count
from masft_core.web.frame import shell, url_state
from masft_core.web.frame.filters import address_of
from masft_core.web.frame.shell import plain
from masft_core.web.views.reports import sampling
from masft_core.web.views.study.note_groups import offer_recheck

_LONGEST_QUOTE = 180


def next_step(traces: int) -> bool:
    """Read on in a sample, look again for a new mode, or draw a first sample. True if it offers to read on."""
    session = shell.session()
    drawn = session.call(samples)
    if waiting := next((sample for sample in drawn if sample.waiting), None):
        with st.container(border=True, horizontal=True, vertical_alignment="center"):
            st.markdown(
                f"**{plain(waiting.name)}** has {count(waiting.waiting, 'trace')} left for you.", width="stretch"
            )
            if st.button("Continue reading", type="primary", icon=":material/play_arrow:"):
                sampling.read_on(waiting.name)
    elif (recheck := session.call(to_recheck)).modes:
        offer_recheck(recheck)
    elif not drawn and session.actor.lead and traces > sampling.SIZE:
        with st.container(border=True, horizontal=True, vertical_alignment="center"):
            advice = f"Read a random sample to learn how common each failure is in all {traces:,} traces."
            st.markdown(advice, width="stretch")
            sampling.offer_sample(EVERYTHING, traces, primary=True)
    return waiting is not None


def draw(*, has_finished: bool) -> None:
    """Seeing others' labels on a finished trace is a reveal, so somebody who has any must ask for that."""
    session = shell.session()
    is_own = has_finished and not url_state.is_on("everyone")
    selection = Selection(source="human", annotator=session.actor.name) if is_own else EVERYTHING
    with st.spinner("Counting …"):
        found = session.call(list_findings, selection, url_state.get("sample"), url_state.get("also") or "")
    if not (found.items or has_finished):
        return
    scope = found.scope
    with st.container(horizontal=True, vertical_alignment="center"):
        heading = "The commonest failures in your reviews" if is_own else "The commonest failures"
        st.subheader(heading, anchor=False, width="stretch")
        if len(found.samples) > 1 and scope.kind == "estimate":
            looks = {"format_func": "Sample: {}".format, "label_visibility": "collapsed", "width": 220}
            url_state.one(st.selectbox, "Sample", found.samples, "sample", 0, **looks)
        titles = {mode.id: mode.title for mode in session.call(get_codebook).modes}
        looks = {"format_func": titles.get, "label_visibility": "collapsed", "width": 220}
        url_state.optional("Another finding", titles, "also", placeholder="Show another", **looks)
        if has_finished:
            url_state.switch("Count everyone's labels", "everyone")
    method = plain(found.sample.method) if found.sample and scope.kind == "estimate" else None
    st.caption(plain(" ".join([scope.summary, "" if method else scope.sentence, *found.cautions])), help=method)
    for first in range(0, len(found.items), COMMONEST):
        for column, finding in zip(st.columns(COMMONEST), found.items[first:], strict=False):
            with column.container(border=True, height="stretch", gap="xsmall"):
                _card(finding, scope)


def _short(text: str) -> str:
    return plain(shorten(text, _LONGEST_QUOTE, placeholder=" …"))


def _card(finding: ModeFinding, scope: Scope) -> None:
    """Its links lead to what it counted, whatever filters another page has left in the address."""
    mode, sample = finding.mode, scope.sample if scope.kind == "estimate" else None
    share = "" if math.isnan(finding.share) else f"{percent(finding.share)} · "
    st.markdown(f"**{share}{plain(finding.title)}**")
    st.caption(plain(sentences.finding_facts(finding, scope)))
    for example in finding.shown:
        quote = f"> :small[{_short(example.quote)}]"
        if example.note:
            quote += f"  \n> :small[*{_short(example.note)}*]"
        st.markdown(quote)
    if finding.fix:
        st.markdown(f":small[**Fix:** {plain(finding.fix)}]")
    st.space("stretch")
    with st.container(horizontal=True):
        if st.button("Traces", key=f"traces_{mode.id}", type="tertiary", icon=":material/list:"):
            opened = {url_state.DRAWER: list(click(mode.title, modes=(mode.code,), round=sample))}
            address = address_of(replace(scope.selection, round=None) if sample else scope.selection)
            url_state.go_unfiltered("distribution", **address, **opened, tab=sample and "estimate", sample=sample)
        if finding.shown and st.button("More", key=f"more_{mode.id}", type="tertiary", icon=":material/search:"):
            url_state.go_unfiltered(
                "traces", q=" ".join(finding.shown[0].quote[:600].split()), kind="ranked", tag=mode.id
            )
        if shell.session().actor.lead and st.button(
            "Write up", key=f"write_{mode.id}", type="tertiary", icon=":material/edit:"
        ):
            _write(finding)


@st.dialog("Write up a finding", width="medium")
def _write(finding: ModeFinding) -> None:
    was = finding.written
    with st.form("finding", border=False, enter_to_submit=False):
        title = st.text_input("Title", was["title"], 200, placeholder=finding.mode.title)
        fix = st.text_area("Fix", was["fix"], placeholder=next(iter(finding.mode.remedies), ""), height=80)
        st.markdown("Examples to pin")
        with st.container(height=260 if len(finding.examples) > 4 else "content", border=False):
            ticks = {
                one.label_id: st.checkbox(
                    f"{_short(one.quote)} :gray[{plain(one.name)}]", one.label_id in was["pinned"], f"pin_{index}"
                )
                for index, one in enumerate(finding.examples)
            }
        if st.form_submit_button("Save", type="primary"):
            # A pin on a label that is hidden just now stays.
            pinned = [label_id for label_id in dict.fromkeys([*was["pinned"], *ticks]) if ticks.get(label_id, True)]
            written = Written(title=title.strip(), fix=fix.strip(), pinned=pinned)
            shell.session().call(write_finding, finding.mode.id, written)
            st.rerun()
