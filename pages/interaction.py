"""Who talks to whom, in a system or in one trace. It needs no labels."""

import html
from dataclasses import replace
from typing import Any

import pandas as pd
import streamlit as st

from masft_core.access.selection import Selection
from masft_core.access.traces import get_trace
from masft_core.model import Turn
from masft_core.reports.charts.base import Chart, percent
from masft_core.reports.interaction import figures
from masft_core.reports.interaction.figures import graph, has_times, volume_bars
from masft_core.reports.interaction.query import SAMPLE, find_exchanges, trace_choices
from masft_core.reports.interaction.statistics import SHAPES, profile
from masft_core.reports.registry import run_report
from masft_core.review.trace_lists import Stop
from masft_core.text.plurals import clipped, count
from masft_core.web.frame import shell, url_state
from masft_core.web.frame.charts import show_chart
from masft_core.web.frame.filters import selection_bar
from masft_core.web.frame.queue import query_of, save_list
from masft_core.web.views.reports.report_view import say, show_table, stop

LONGEST_SHOWN = 5_000
TURNS_A_PAGE = 20


def report(name: str, selection: Selection, system: str | None = None) -> pd.DataFrame:
    with st.spinner("Reading transcripts …"):
        table = run_report(shell.session(), name, selection, {})
    return table if system is None else table[table["group"] == system]


def draw(chart: Chart, *, hint: str = "", clickable: bool = False) -> tuple[str, ...] | None:
    st.markdown(f"**{chart.title}**")
    return show_chart(chart.figure, chart.table, chart.title, caption=chart.caption, hint=hint, clickable=clickable)


def measures(row: Any) -> None:
    columns = iter(st.columns(4))

    def share(label: str, name: str, meaning: str) -> None:
        if not (n := row[f"{name}_n"]):
            return
        basis = f"median of {count(n, 'trace')}" if row["n"] > 1 else "this trace"
        if name == "hub" and pd.notna(row["hub"]):
            basis = f"{shell.plain(row['hub'])} · {basis}"
        next(columns).metric(label, percent(row[f"{name}_share"]), help=meaning, delta_description=basis, border=True)

    basis = f"{percent(row['shape_share'])} of {count(row['n'], 'trace')}" if row["n"] > 1 else "this trace"
    next(columns).metric(
        "Shape", row["shape"].capitalize(), help=SHAPES[row["shape"]], delta_description=basis, border=True
    )
    through = "Through the hub" if pd.notna(row["hub"]) else "Through the busiest agent"
    share(through, "hub", "Messages that the busiest agent sends or receives")
    share("Repeated text", "repeated", "Text in lines that an earlier turn already had")
    share("Overlap in time", "overlap", "Working time shared by two or more agents")


def show_turn(trace_id: str, number: int, turn: Turn) -> None:
    say(f"Turn {number} · {turn.speaker}" + (f" to {turn.recipient}" if turn.recipient else ""))
    if st.button("Open it in the transcript", type="primary"):
        url_state.go("review", trace=trace_id, turn=number)
    st.text(clipped(turn.text, LONGEST_SHOWN))


def show_exchanges(scope: Selection, agent: str, recipient: str | None = None) -> None:
    with st.spinner("Reading transcripts …"):
        found = shell.session().call(find_exchanges, scope, agent, recipient)
    title = f"{agent} → {recipient}" if recipient else f"From and to {agent}"
    st.markdown(f"**{shell.plain(title)}**")
    traces = count(len({one.trace_id for one in found}), "trace")
    st.caption(f"{count(len(found), 'turn')} in {traces}. Click one to open it in its transcript.")
    listed = save_list(title, [Stop(one.trace_id, one.turn) for one in found], rests_on_labels=False)
    shown = found[url_state.page_of(len(found), TURNS_A_PAGE, url_state.DRAWER_PAGE)]
    with st.container(gap=None):
        for one in shown:
            label = f"**{shell.plain(one.name)}** · turn {one.turn} · {shell.plain(one.speaker)}"
            st.page_link("pages/review.py", label=label, query_params=query_of(Stop(one.trace_id, one.turn), listed))
            st.html(f'<p class="masft-snippet">{html.escape(one.excerpt)}</p>')


def timeline(trace_id: str) -> None:
    turns = shell.session().call(get_trace, trace_id).turns
    by_clock = has_times(turns) and url_state.switch("Place turns by the clock", "clock")
    if clicked := draw(figures.timeline(turns, profile(turns), by_clock=by_clock), clickable=True):
        url_state.open_drawer(*clicked)
    if (number := url_state.whole(url_state.DRAWER)) is not None and number < len(turns):
        url_state.drawer(
            "One turn", lambda: show_turn(trace_id, number, turns[number]), width="medium", position="right"
        )


shell.page_header("Interaction", "Who talks to whom, and what shape that gives a system. No labels are needed.")
shell.require_traces()
selection = selection_bar(whose=False, rounds=False, counting=False, notice=False)
choices = shell.session().call(trace_choices, selection)
# The trace in the address need not be among those on offer.
asked = shell.session().call(trace_choices, replace(selection, trace_ids=(url_state.get("trace") or "",)))
choices = pd.concat([choices, asked]).drop_duplicates("trace_id")
if choices.empty:
    stop("No trace passes the filters", "Loosen a filter above.")
with st.container(horizontal=True, vertical_alignment="bottom"):
    systems = sorted(choices["group"].unique())
    usual = systems.index(asked["group"].iloc[0]) if len(asked) else 0
    system = url_state.one(st.selectbox, "Show", systems, "show", usual, width=240)
    names = choices[choices["group"] == system].set_index("trace_id")["name"].to_dict()
    hint = "All of them together, or pick one for its timeline"
    chosen = url_state.optional("Trace", names, "trace", format_func=names.get, placeholder=hint, width=480)

scope = replace(selection, trace_ids=(chosen,)) if chosen else selection
row = report("interaction", scope, system).iloc[0]
measures(row)
if row["n"] < row["traces"]:
    st.caption(f"From a fixed sample of {SAMPLE} of this system's {row['traces']:,} traces.")
traffic, volume = report("traffic", scope, system), report("volume", scope, system)
if volume.empty:
    stop("Nobody speaks", "These traces hold no messages, thoughts or tool calls.")
if chosen:
    timeline(chosen)
if row["shape"] == "single agent" and row["shape_share"] == 1:
    advice = "" if chosen else " Pick a trace above for its timeline."
    st.markdown(f"One agent works alone here, so there is no talk between agents to draw.{advice}")
elif len(traffic):
    left, right = st.columns(2, gap="large")
    with left:
        if clicked := draw(graph(traffic), clickable=True, hint="Click an agent or an arrow to read those turns."):
            url_state.open_drawer(*clicked)
    with right:
        draw(volume_bars(volume))
else:
    draw(volume_bars(volume))
*names_clicked, last = url_state.drawer_values() or [""]
if last == "turns" and len(names_clicked) in (1, 2):
    of_system = replace(scope, systems=(system,))
    url_state.drawer("Turns", lambda: show_exchanges(of_system, *names_clicked), width="medium", position="right")
show_table(report("interaction", selection), "Every system side by side")
with st.expander("How the shape is decided"):
    st.markdown("The first rule that holds decides. A system's shape is that of most of its traces.")
    st.markdown("\n".join(f"1. **{shape.capitalize()}.** {rule}" for shape, rule in SHAPES.items()))
