"""The drill-down: click a bar or a cell, and see its traces and quotes."""

from html import escape
from textwrap import shorten
from typing import Any

import pandas as pd
import streamlit as st

from masft_core.access.selection import Selection
from masft_core.access.traces import get_codebook
from masft_core.dataframes import rows_of
from masft_core.reports.charts import palette
from masft_core.reports.charts.base import Chart
from masft_core.reports.charts.mode_titles import click_of, focus_of, row_click
from masft_core.reports.evidence import PAGE, Focus, find_evidence, stop_at
from masft_core.review.trace_lists import Stop
from masft_core.text.plurals import clipped, count
from masft_core.web.frame import shell, url_state
from masft_core.web.frame.charts import show_chart
from masft_core.web.frame.queue import query_of, save_list

_LONGEST_QUOTE = 400
_PASSAGES_A_TRACE = 6


def explore(chart: Chart, basis: str) -> None:
    """Draw a chart whose marks carry a `Focus`, and open the evidence for the one that is clicked."""
    clicked = show_chart(
        chart.figure, chart.table, chart.title, caption=chart.caption, basis=basis, whole_row=row_click
    )
    if clicked:
        url_state.open_drawer(*clicked)


def open_evidence(focus: Focus) -> None:
    url_state.open_drawer(*click_of(focus))


def draw_evidence(selection: Selection) -> None:
    """The drawer, if the address has it open."""
    if url_state.drawer_values():
        url_state.drawer("The traces behind this", lambda: _drawer(selection), width="medium", position="right")


@shell.refusals()
def _drawer(selection: Selection) -> None:
    session, focus = shell.session(), focus_of(url_state.drawer_values())
    evidence = session.call(find_evidence, selection, focus, url_state.whole(url_state.DRAWER_PAGE) or 1)
    st.markdown(f"**{shell.plain(focus.title)}**")
    # The review page's "next" and "previous" then walk through these same traces.
    listed = save_list(focus.title, evidence.stops)
    hint = ". Click a quote to open it in its transcript." if len(evidence.passages) else ""
    st.caption(count(len(evidence.stops), "trace") + hint)
    st.caption(shell.plain(f"Among {evidence.scope.population}, by {evidence.scope.selection.whose_labels}."))
    url_state.page_of(len(evidence.stops), PAGE, url_state.DRAWER_PAGE)
    colours = palette.mode_colours(session.call(get_codebook))
    cards = [
        _card(trace, evidence.passages[evidence.passages["trace_id"] == trace.trace_id], colours, focus, listed)
        for trace in rows_of(evidence.traces)
    ]
    if cards:
        st.html("".join(cards))


def _link(stop: Stop, listed: str, kind: str, content: str, style: str = "") -> str:
    url = url_state.url("review", **query_of(stop, listed))
    return f'<a class="{kind}" href="{escape(url)}" style="{style}">{content}</a>'


def _card(trace: Any, passages: pd.DataFrame, colours: dict[str, str], focus: Focus, listed: str) -> str:
    facts = dict.fromkeys(filter(None, [trace.group if focus.by not in (None, "outcome") else "", trace.system]))
    colour, outcome = palette.OUTCOME_COLOURS[trace.outcome], palette.OUTCOME_TITLES[trace.outcome]
    parts = [_link(Stop(trace.trace_id), listed, "trace", escape(trace.name))]
    parts.append(f'<span class="outcome" style="background: {palette.translucent(colour, 0.22)}">{outcome}</span>')
    parts.append(f"<small>{escape(' · '.join([*facts, *filter(None, [trace.repeat])]))}</small>")
    # Each mode's first passage is sure of a place, so that one long loop does not crowd out the other mode of a pair.
    rank = passages.groupby("mode", dropna=False).cumcount()
    shown = passages.loc[rank.nsmallest(_PASSAGES_A_TRACE).index].sort_index()
    parts += [_passage(row, colours, listed) for row in rows_of(shown.astype(object).where(shown.notna(), None))]
    if passages.empty:
        parts.append(f"<div><small>{escape(shorten(trace.task[:_LONGEST_QUOTE], 180, placeholder=' …'))}</small></div>")
    if len(passages) > len(shown):
        parts.append(f"<small>and {len(passages) - len(shown):,} more</small>")
    return f'<div class="evidence">{"".join(parts)}</div>'


def _passage(row: Any, colours: dict[str, str], listed: str) -> str:
    where = "whole trace" if row.start_turn is None else f"turn {row.start_turn}"
    facts = [row.mode or "Primary cause", row.agent, where, f"marked by {row.annotator}"]
    content = f"<small>{escape(' · '.join(filter(None, facts)))}</small>"
    for tag, text in (("q", row.quote), ("em", row.note)):
        if text:
            content += f"<{tag}>{escape(clipped(text, _LONGEST_QUOTE))}</{tag}>"
    stop = stop_at(row.trace_id, row.start_turn, row.label_id)
    return _link(stop, listed, "passage", content, f"border-color: {colours.get(row.mode, palette.GREY)}")
