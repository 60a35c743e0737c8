"""Which failures come together, and which comes first."""

import streamlit as st

from masft_core.reports.cooccurrence import MEASURES, order_map, pair_map
from masft_core.reports.findings import sentences
from masft_core.web.frame import shell, url_state
from masft_core.web.views.reports.report_view import ReportView, no_verdicts, open_view, say, show_table, within


def mutes() -> bool:
    meaning = "Cells that could be chance, or rest on very few traces, keep their number and lose their colour."
    return url_state.switch("Mute weak evidence", "mute", True, help=meaning)


def together(view: ReportView, level: str) -> None:
    with st.container(horizontal=True, vertical_alignment="center", gap="medium"):
        measure = url_state.segments("Measure", {name: name for name in MEASURES}, "measure")
        url_state.switch(
            "Within systems",
            "within",
            disabled=len(view.basis.fields.get("system", ())) < 2,
            help="Two failures look linked if both are common in one system. This sets each trace only against its "
            "own system's, which changes lift, phi and what counts as beyond chance.",
        )
        mute = measure != "Count" and mutes()
    stratum = within()
    table = view.report("cooccurrence", level=level, within=stratum)
    if not table["n"].any():
        shell.empty_state("No pairs yet", "No trace has a verdict on two of these.")
        return
    if not table["both"].any():
        shell.empty_state("No two occur together", "No trace has more than one of these.")
        return
    say(sentences.strongest_link(table, view.basis.codebook))
    view.show(pair_map(table, view.basis.codebook, measure, level=level, within=stratum, mute=mute))
    show_table(table)


def which_first(view: ReportView) -> None:
    table = view.report("order")
    if not table["n"].any():
        shell.empty_state("No order to show", "This needs a trace with tagged passages of two different modes.")
        return
    view.show(order_map(table, view.basis.codebook, mute=mutes()))
    show_table(table)


view = open_view("Co-occurrence", "Which failures come together. Click a cell for its traces and quotes.")
if not view.basis.judged:
    no_verdicts(view, "No verdicts yet")
    st.stop()
modes, categories, first = url_state.tabs(["Modes", "Categories", "Which comes first"])
with modes if modes.open else categories if categories.open else first:
    if first.open:
        which_first(view)
    else:
        together(view, "mode" if modes.open else "category")
