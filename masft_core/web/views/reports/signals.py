"""Signals on a page: a sentence, a picture and the way to the runs, for each."""

from html import escape
from typing import Any

import pandas as pd
import streamlit as st

from masft_core.access.selection import Selection
from masft_core.dataframes import rows_of
from masft_core.exporting.table_files import csv_bytes
from masft_core.formats.structure.signals import may_be_hidden
from masft_core.reports.charts import palette
from masft_core.reports.charts.base import percent
from masft_core.reports.counting.scope import with_counts
from masft_core.reports.signals import sentences
from masft_core.reports.signals.query import signal_stops
from masft_core.text.plurals import count
from masft_core.web.frame import shell, url_state
from masft_core.web.frame.filters import address_of
from masft_core.web.frame.queue import open_list
from masft_core.web.frame.rows import pick_row

MOST_LISTED = 300


def share_bar(name: str, share: float, note: str, colour: str, interval: tuple[float, float] | None = None) -> str:
    """One row of a `masft-bars` grid, from plain texts. Only a bar with an interval is drawn against all of 100%."""
    track = "" if interval else ' style="background: none"'
    marks = f'<i style="width: {share:.1%}; background: {colour}"></i>'
    if interval:
        marks += f'<b style="left: {interval[0]:.1%}; width: {interval[1] - interval[0]:.1%}"></b>'
    return f'<span title="{escape(name)}">{escape(name)}</span><div{track}>{marks}</div><small>{escape(note)}</small>'


def draw(table: pd.DataFrame, selection: Selection, by: str | None = None) -> None:
    """The leading rows of a stamped signals report, and all of them in a fold."""
    shown = sentences.leading(table)
    most_often = shown["times"].max()
    commonest = pd.concat([shown["group_runs"] / shown["n"], shown["baseline_runs"] / shown["baseline_n"]]).max()
    for number, row in enumerate(rows_of(shown)):
        with st.container(key=f"masft_signal_{number}"):
            words, picture, ways = st.columns([10, 7, 5], vertical_alignment="center")
        headline, detail = escape(sentences.headline(row)), escape(sentences.detail(row))
        emphasis = "strong" if row.clear or not sentences.is_compared(row) else "span"
        words.html(f'<div class="masft-signal"><{emphasis}>{headline}</{emphasis}><small>{detail}</small></div>')
        picture.html(f'<div class="masft-bars">{_bars(row, most_often, commonest)}</div>')
        with ways.container(horizontal=True, horizontal_alignment="right", vertical_alignment="center"):
            if st.button(f"Open {count(row.runs, 'run')}", key=f"open_signal_{number}"):
                _open(row, selection, by)
            if st.button("List", key=f"list_signal_{number}", type="tertiary", help="To search or sample these runs"):
                url_state.go_unfiltered("traces", **address_of(selection) | {"signal": [row.signal]})
    _all(table, selection, by)


def _bars(row: Any, most_often: int, commonest: float) -> str:
    """The longest bar of the list fills its row."""
    if not sentences.is_compared(row):
        return share_bar("", row.times / most_often, count(row.times, "time"), palette.VERMILION)
    colours = palette.ORANGE, palette.BLUE
    if sentences.is_by_outcome(row):
        colours = palette.OUTCOME_COLOURS["failure"], palette.OUTCOME_COLOURS["success"]
    sides = (row.group_runs, row.n), (row.baseline_runs, row.baseline_n)
    return "".join(
        share_bar(name, runs / n / commonest if runs else 0, f"{percent(runs / n)} · {runs:,} of {n:,}", colour)
        for name, (runs, n), colour in zip(sentences.side_names(row), sides, colours, strict=True)
    )


def _all(table: pd.DataFrame, selection: Selection, by: str | None) -> None:
    with st.expander(f"All {count(len(table), 'signal')}"):
        rows = rows_of(table.head(MOST_LISTED))
        cut = f" These are the first {MOST_LISTED:,}." if len(table) > MOST_LISTED else ""
        st.caption(f"Click one to open its runs.{cut}")
        index = pick_row(pd.DataFrame(map(_listed, rows)), "Signals")
        st.download_button(
            "CSV", lambda: csv_bytes(with_counts(table)), "signals.csv", icon=":material/download:", type="tertiary"
        )
    if index is not None:
        _open(rows[index], selection, by)


def _listed(row: Any) -> dict[str, object]:
    listed: dict[str, object] = {"Signal": sentences.subject(row.signal), "Runs": row.runs, "Times": row.times}
    if sentences.is_compared(row):
        group, baseline = sentences.side_names(row)
        listed[f"In {group} runs"] = f"{row.group_runs:,} of {row.n:,}"
        listed[f"In {baseline} runs"] = f"{row.baseline_runs:,} of {row.baseline_n:,}"
        listed["Beyond chance"] = "also within tasks" if row.clear_within_task else "yes" if row.clear else ""
    return listed


def _open(row: Any, selection: Selection, by: str | None) -> None:
    stops = shell.session().call(signal_stops, selection, row.signal, by, (row.group, row.baseline))
    open_list(sentences.subject(row.signal), stops, rests_on_labels=may_be_hidden(row.signal))
