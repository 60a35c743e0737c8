"""The Scoreboard page's two tabs, and the link to them."""

from collections.abc import Mapping

import pandas as pd
import streamlit as st

from masft_core.codebook import Codebook
from masft_core.reports.charts.base import percent
from masft_core.reports.scoreboard.figures import score_chart, score_text
from masft_core.web.frame import shell, url_state
from masft_core.web.frame.charts import show_chart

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


def no_shared_trace() -> None:
    advice = "No trace that people have judged was given to every machine. Switch that option off to score each alone."
    shell.empty_state("The machines have no trace in common", advice)


def _nothing_yet(title: str, advice: str) -> None:
    if shell.session().actor.lead:
        shell.empty_state(title, advice, "assist")
    else:
        shell.empty_state(title, "Scores appear here once your study lead has run a machine on traces you can see.")


def modes(scores: pd.DataFrame, codebook: Codebook) -> None:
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
        "Why undefined": rows["reason"].fillna(""),
    }
    _table(table)


def attributions(overall: pd.DataFrame, grouped: pd.DataFrame) -> None:
    """`grouped` has the same methods, by trace length."""
    if overall.empty:
        advice = "This needs a method's guesses, and finished reviews in which people marked the decisive turn."
        _nothing_yet("No attributions to score", advice)
        return
    measure = url_state.segments("Measure", ACCURACIES, "accuracy", label_visibility="visible")
    rows = pd.concat([overall, grouped], ignore_index=True)
    labels = pd.concat([overall["annotator"], grouped["annotator"] + " · " + grouped["group"]])
    counts = rows["n_agent" if measure == "agent_accuracy" else "n_step"].tolist()
    figure = score_chart(rows, labels.tolist(), counts, measure, ACCURACIES[measure], "Best constant answer")
    caption = "Against the adjudicated attribution, else the one that most annotators gave. No answer counts as wrong."
    show_chart(figure, rows, "Attribution accuracy", caption=caption, clickable=False)
    table = {
        "Method": rows["annotator"],
        "Traces": rows["group"],
        "n": rows["n"],
        "Answered": rows["answered"],
        **{title: rows.apply(score_text, axis=1, measure=name) for name, title in ACCURACIES.items()},
    }
    _table(table)


def scoreboard_link(*, attribution: bool) -> None:
    """To the tab that scores what has just been run."""
    tab = {"tab": "attribution" if attribution else "failure-modes"}
    st.page_link("pages/scoreboard.py", label="Go to Scoreboard", icon=":material/arrow_forward:", query_params=tab)
