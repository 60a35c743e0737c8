"""Every machine scored against the project's people."""

from collections.abc import Mapping
from typing import Any

import pandas as pd
import streamlit as st

from masft_core.access.selection import Selection
from masft_core.access.traces import get_codebook
from masft_core.assist.tuning.held_out import note_shown
from masft_core.codebook import Codebook
from masft_core.reports.charts.base import percent
from masft_core.reports.counting.scope import scope_of
from masft_core.reports.registry import report_cautions
from masft_core.reports.scoreboard.figures import score_chart, score_text
from masft_core.reports.scoreboard.query import LENGTH, attribution_report, scoreboard_report, scored_traces
from masft_core.runtime.operations import Session
from masft_core.store.labels.judge_versions import is_judge
from masft_core.web.frame import shell, url_state
from masft_core.web.frame.charts import show_chart
from masft_core.web.frame.queue import open_list

MEASURES = {"f1": "F1", "precision": "Precision", "recall": "Recall", "kappa": "Kappa"}
ACCURACIES = {
    "step_accuracy": "Exact step",
    "within_1": "Within 1",
    "within_3": "Within 3",
    "within_5": "Within 5",
    "top_3": "Top three",
    "agent_accuracy": "Agent",
}


def _table(columns: Mapping[str, pd.Series]) -> None:
    """Its cells wrap, where a grid's would be cut off."""
    table = pd.DataFrame({title: column.astype(str).map(shell.plain) for title, column in columns.items()})
    st.table(table.loc[:, (table != "").any()], hide_index=True, border="horizontal")


def draw(session: Session, selection: Selection) -> None:
    shell.caution(report_cautions(session, "scoreboard", selection, {}))
    scope = session.call(scope_of, selection, "labels")
    with st.container(horizontal=True, vertical_alignment="center", gap="medium"):
        kind = url_state.segments("Scores of", {"modes": "Modes and questions", "attribution": "Decisive turn"}, "of")
        shared = url_state.switch("Only traces that every machine was run on", "shared")
    if kind == "modes":
        scores = scope.stamp(session.call(scoreboard_report, selection, shared))
        if shared and not scores["n"].any() and session.call(scoreboard_report, selection)["n"].any():
            _no_shared_trace()
        else:
            _modes(scores, session.call(get_codebook), selection, shared)
        return
    overall, by_length = (scope.stamp(session.call(attribution_report, selection, by, shared)) for by in (None, LENGTH))
    if shared and overall.empty and len(session.call(attribution_report, selection)):
        _no_shared_trace()
    else:
        _attributions(overall, by_length)


def _no_shared_trace() -> None:
    advice = "No trace that people have judged was given to every machine. Switch that option off to score each alone."
    shell.empty_state("The machines have no trace in common", advice)


def _nothing_yet(title: str, advice: str) -> None:
    if not shell.session().actor.lead:
        advice = "Scores appear here once your study lead has run a machine on traces you can see."
    shell.empty_state(title, advice)


def _offer_traces(rows: pd.DataFrame, codebook: Codebook, selection: Selection, shared: bool) -> None:
    """For one machine's rows: the traces behind each count."""
    session, by_code = shell.session(), {mode.code: mode for mode in codebook.modes}
    rows = rows[rows["mode"].isin(list(by_code)) & (rows["n"] > 0)].set_index("mode")
    if rows.empty or not session.actor.lead:
        return
    with st.container(horizontal=True, vertical_alignment="bottom"):
        looks: dict[str, Any] = {"format_func": lambda code: by_code[code].title, "width": 340}
        hint = "A judge's runs that you open here are no longer held out for that mode."
        code = url_state.one(st.selectbox, "Open the traces of", rows.index, "scored", help=hint, **looks)
        machine, mode = str(rows.at[code, "annotator"]), by_code[code]
        for cell, title in {"tp": "Both", "fp": "Machine only", "fn": "People only", "tn": "Neither"}.items():
            n = int(rows[cell][code])
            if st.button(f"{title}: {n:,}", disabled=not n):
                cells = session.call(scored_traces, selection, machine, code, shared)
                if is_judge(machine):
                    session.call(note_shown, mode.id, [trace_id for ids in cells.values() for trace_id in ids])
                open_list(f"{mode.title}, {machine}: {title.lower()}", cells[cell], compare=1)


def _modes(scores: pd.DataFrame, codebook: Codebook, selection: Selection, shared: bool) -> None:
    if scores.empty:
        _nothing_yet(
            "No judge or detector to score",
            "None has judged a trace that passes the filters. Run one first, or loosen a filter.",
        )
        return
    if not scores["n"].any():
        advice = "Finish reviews of traces that a machine has judged, and its scores appear here."
        shell.empty_state("No human verdicts to compare with", advice, "review", "Review traces")
        return
    pooled = scores[scores["mode"] == "all"]
    with st.container(horizontal=True, vertical_alignment="bottom"):
        measure = url_state.segments("Measure", MEASURES, "measure", label_visibility="visible")
        names = [*pooled["annotator"].unique(), *([""] if len(pooled) > 1 else [])]
        machine = url_state.one(
            st.selectbox, "Machine", names, "machine", format_func=lambda name: name or "All, side by side", width=340
        )

    titles = {mode.code: mode.title for mode in codebook.modes} | {"all": "All its modes"}
    if machine:
        rows = scores[scores["annotator"] == machine]
        labels = rows["mode"].map(titles)
    else:
        order = {code: place for place, code in enumerate(["all", *titles]) if place < len(titles)}
        rows = scores[scores["n"] > 0].sort_values("mode", key=lambda modes: modes.map(order), kind="stable")
        labels = rows["mode"].replace("all", titles["all"]) + " · " + rows["annotator"]
    figure = score_chart(rows, labels.tolist(), rows["n"].tolist(), measure, MEASURES[measure], "Always “present”")
    caption = (
        "n counts the traces on which both sides have a verdict, once for each mode. "
        "People who saw a suggestion tend to agree with it, so blind reviews make the fairer test."
    )
    show_chart(figure, scores, "Scores by mode", caption=caption, basis=machine, clickable=False)
    table = {
        "Mode": labels,
        "n": rows["n"],
        "Both": rows["tp"],
        "Machine only": rows["fp"],
        "People only": rows["fn"],
        **{title: rows.apply(score_text, axis=1, measure=name) for name, title in MEASURES.items()},
        "Baseline F1": rows["baseline_f1"].map(percent).replace("unknown", "–"),
    }
    if rows["reason"].notna().any():
        table["Why undefined"] = rows["reason"].fillna("")
    _table(table)
    if machine:
        _offer_traces(rows, codebook, selection, shared)


def _attributions(overall: pd.DataFrame, grouped: pd.DataFrame) -> None:
    """`grouped` has the same methods, by trace length."""
    if overall.empty:
        advice = "This needs a method's guesses, and finished reviews in which people marked the decisive turn."
        _nothing_yet("No causes to score", advice)
        return
    measure = url_state.segments("Measure", ACCURACIES, "accuracy", label_visibility="visible")
    n = "n_agent" if measure == "agent_accuracy" else "n_step"
    grouped = grouped[grouped[n] > 0]
    rows = pd.concat([overall, grouped], ignore_index=True)
    labels = pd.concat([overall["annotator"], grouped["annotator"] + " · " + grouped["group"]])
    figure = score_chart(rows, labels.tolist(), rows[n].tolist(), measure, ACCURACIES[measure], "Best constant answer")
    caption = "Against the adjudicated cause, else the one that most annotators gave. No answer counts as wrong."
    show_chart(figure, rows, "Attribution accuracy", caption=caption, clickable=False)
    table = {
        "Method": rows["annotator"],
        "Traces": rows["group"],
        "n": rows["n"],
        "Answered": rows["answered"],
        **{title: rows.apply(score_text, axis=1, measure=name) for name, title in ACCURACIES.items()},
    }
    _table(table)
