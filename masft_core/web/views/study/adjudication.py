"""The adjudication queue as a table that opens traces."""

from collections.abc import Mapping

import pandas as pd
import streamlit as st

from masft_core.dataframes import records_of
from masft_core.text.plurals import count
from masft_core.web.frame import shell, url_state
from masft_core.web.frame.queue import open_list
from masft_core.web.frame.rows import pick_row

MAX_ROWS = 1000
_GROUPS = {"To do": ["open", "started", "stale"], "Settled": ["done"], "Agreed": ["agreed"]}
_EMPTY = {
    "To do": ("Nothing is left to settle", "Every disagreement has been adjudicated."),
    "Settled": ("Nothing is settled yet", "Finished adjudications are listed here."),
    "Agreed": ("No trace without a disagreement", "Traces on which everyone agrees are listed here."),
}
_STATES = {"open": "Open", "started": "Started", "stale": "Stale", "done": "Settled", "agreed": "Agreed"}


def show_queue(queue: pd.DataFrame) -> None:
    groups = {name: queue[queue["state"].isin(states)] for name, states in _GROUPS.items()}
    with st.container(horizontal=True, vertical_alignment="center", horizontal_alignment="distribute"):
        group = url_state.segments("Show", {name: f"{name} · {len(groups[name]):,}" for name in groups}, "show")
        to_do = groups["To do"]
        if len(to_do) and st.button("Adjudicate the worst", type="primary", icon=":material/gavel:"):
            _adjudicate(to_do, 0)
    if stale := int((queue["state"] == "stale").sum()):
        text = f"Stale: {count(stale, 'adjudication')}. A review changed, or a later round says otherwise. Look again."
        st.warning(text, icon=":material/update:")
    if groups[group].empty:
        shell.empty_state(*_EMPTY[group])
    else:
        _table(groups[group])


def _table(items: pd.DataFrame) -> None:
    shown = items.head(MAX_ROWS)
    table = {
        "Trace": shown["name"],
        "Round": shown["round"],
        "State": shown["state"].map(_STATES),
        "Weight": shown["score"],
        "They differ on": [_about(item) for item in records_of(shown)],
        "Modes": shown["modes"],
        "Reviews": [f"{done} of {done + more}" for done, more in zip(shown["reviews"], shown["to_come"], strict=True)],
    }
    weight = "4 for a mode, the agent or the outcome, 3 for the turn, 2 for a passage, 1 for an own code, ½ for edges."
    helps = {"Weight": weight, "Reviews": "Finished, of those that the round expects."}
    place = pick_row(pd.DataFrame(table), "Adjudication queue", helps)
    more = f" These are the first {MAX_ROWS:,} of {len(items):,}." if len(items) > MAX_ROWS else ""
    st.caption(f"Click a trace to see everyone's labels beside its transcript.{more}")
    if place is not None:
        _adjudicate(shown, place)


def _about(item: Mapping[str, int]) -> str:
    counted = {"verdict": "verdict", "place": "passage", "extent": "passage edge", "own code": "own code"}
    parts = [count(item[kind], noun) for kind, noun in counted.items() if item[kind]]
    named = {"agent": "agent", "decisive turn": "turn", "outcome": "outcome", "overruled": "an earlier decision"}
    return ", ".join(parts + [name for kind, name in named.items() if item[kind]])


def _adjudicate(items: pd.DataFrame, place: int) -> None:
    """An adjudication belongs to one round, so "next trace" stays in the chosen trace's."""
    chosen = items.iloc[place]
    queue = items.loc[items["round"] == chosen["round"], "trace_id"].tolist()
    open_list("Adjudication queue", queue, queue.index(chosen["trace_id"]), adjudicate=1, round=chosen["round"])
