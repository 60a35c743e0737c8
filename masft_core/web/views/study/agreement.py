"""The views of the Agreement page. Each figure opens the disagreements behind it."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd
import streamlit as st

from masft_core.access.selection import Selection
from masft_core.codebook import Codebook
from masft_core.dataframes import rows_of
from masft_core.reports.agreement import figures
from masft_core.reports.agreement.comparison import ATTRIBUTION, OWN
from masft_core.reports.agreement.figures import by_mode, by_pair, by_round, scope_titles
from masft_core.reports.agreement.measure_names import MEASURES, ON_SPANS, ON_VERDICTS
from masft_core.reports.agreement.query import (
    agreement_report,
    agreement_trend,
    confused_modes,
    confused_traces,
    disputes,
)
from masft_core.reports.counting.scope import scope_of
from masft_core.review.trace_lists import Stop
from masft_core.text.plurals import count
from masft_core.web.frame import shell, url_state
from masft_core.web.frame.charts import show_chart
from masft_core.web.frame.queue import open_list
from masft_core.web.frame.rows import pick_row
from masft_core.web.frame.shell import plain

UNITS = {"trace": "Traces", "turn": "Turns", "span": "Spans"}
MAX_CONFUSIONS = 15
_CLICK = "Click one for the disagreements behind it."


@dataclass(frozen=True)
class AgreementView:
    """Whose reviews are compared."""

    selection: Selection
    after_reveal: bool
    codebook: Codebook

    @property
    def titles(self) -> dict[str, str]:
        return scope_titles(self.codebook)

    def ask(self, operation: Any, *args: Any) -> Any:
        return shell.session().call(operation, self.selection, self.after_reveal, *args)

    def stamp(self, table: pd.DataFrame) -> pd.DataFrame:
        return shell.session().call(scope_of, self.selection, "labels").stamp(table)

    def report(self, unit: str) -> pd.DataFrame:
        return shell.session().call(agreement_report, self.selection, unit, self.after_reveal)


def modes(question: AgreementView) -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        unit, name = _unit_and_measure()
        st.caption(MEASURES[name].meaning, width="stretch")
    rows = question.report(unit)
    if not rows["traces"].any():
        _nothing_to_compare(unit)
        return
    shown = rows[rows["measure"] == name]
    drawn, left_out = figures.without_undefined(shown, question.codebook)
    figure = by_mode(drawn, MEASURES[name], question.codebook)
    hint = "Click a row for its other measures and its disagreements. The CSV has them all."
    caption, basis = f"Lines are 95% intervals.{left_out}", _basis(MEASURES[name].title, unit, shown)
    clicked = show_chart(
        figure, question.stamp(_flat(rows)), "Agreement by mode", caption=caption, hint=hint, basis=basis
    )
    if opened := _opened(clicked, shown[["mode"]].to_numpy()):
        [scope] = opened
        details = rows[(rows["mode"] == scope) & (rows["measure"] != "cohen_kappa")]
        _open(question.titles[scope], details, *question.ask(disputes, unit, scope))


def pairs(question: AgreementView) -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        unit, scope = _unit(["trace", "turn"]), _scope(question)
    rows = question.report(unit)
    rows = rows[rows["mode"] == scope]
    if not rows["traces"].any():
        _nothing_to_compare(unit)
        return
    mean, shown = rows[rows["measure"] == "mean_cohen_kappa"].iloc[0], rows[rows["measure"] == "cohen_kappa"]
    kappa = MEASURES["cohen_kappa"]
    caption = f"Cohen's kappa for each pair; the mean is {kappa.text(mean['value'])}."
    basis = _basis(question.titles[scope], unit, shown)
    figure = by_pair(shown)
    with st.container(width=min(1000, 530 + 110 * len(figure.layout.yaxis.ticktext))):
        clicked = show_chart(
            figure, question.stamp(_flat(shown)), "Kappa by pair", caption=caption, hint=_CLICK, basis=basis
        )
    if clicked := _opened(clicked, shown["annotators"]):
        details = shown[[tuple(names) == clicked for names in shown["annotators"]]]
        title = f"{' and '.join(clicked)}: {question.titles[scope]}"
        _open(title, details, *question.ask(disputes, unit, scope, clicked))


def attribution(question: AgreementView) -> None:
    rows = question.report(ATTRIBUTION)
    if not rows["n"].any():
        shell.empty_state("No causes to compare", "Two annotators must blame an agent or a turn in one trace.")
        return
    for column, row in zip(st.columns(len(rows)), rows_of(rows), strict=True):
        measure = MEASURES[row.measure]
        with column.container(border=True, gap=None):
            st.metric(measure.title, measure.text(row.value), help=measure.meaning if row.n else row.reason)
            interval = measure.interval(row.ci_low, row.ci_high) or "No interval"
            st.caption(f"{interval}, n = {row.n:,}", help=row.note if pd.notna(row.note) else None)
    st.caption("Shares of the pairs of reviews that both name a primary cause, with 95% intervals.")
    _disputes("agent and turn", *question.ask(disputes, ATTRIBUTION, "all"))


def trend(question: AgreementView) -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        (unit, name), scope = _unit_and_measure(), _scope(question)
    rows = question.ask(agreement_trend, unit, scope)
    shown = rows[rows["measure"] == name]
    if not shown["traces"].any():
        _nothing_to_compare(unit)
        own_rounds(question, scope)
        return
    caption = "Every round, whichever is chosen in the filters, with 95% intervals."
    basis = _basis(f"{MEASURES[name].title} for {question.titles[scope]}", unit, shown)
    figure = by_round(shown, MEASURES[name])
    clicked = show_chart(
        figure, question.stamp(_flat(rows)), "Agreement by round", caption=caption, hint=_CLICK, basis=basis
    )
    if clicked := _opened(clicked, shown[["round"]].to_numpy()):
        in_round = replace(question, selection=replace(question.selection, round=clicked[0]))
        details = rows[(rows["round"] == clicked[0]) & (rows["measure"] != "cohen_kappa")]
        title = f"{clicked[0] or 'Outside any round'}: {question.titles[scope]}"
        _open(title, details, *in_round.ask(disputes, unit, scope))
    own_rounds(question, scope)


def own_rounds(question: AgreementView, scope: str = "all") -> None:
    """Shows nothing until somebody has finished a trace twice."""
    rows = replace(question, selection=replace(question.selection, round=None)).report(OWN)
    rows = rows[rows["mode"] == scope]
    if rows.empty:
        return
    st.subheader("Against their own earlier round", anchor=False)
    table: dict[str, dict[str, str]] = {}
    for row in rows_of(rows):
        measure = MEASURES[row.measure]
        interval = measure.interval(row.ci_low, row.ci_high)
        known = {"Annotator": row.annotators[0], "Traces": f"{row.traces:,}", "Verdicts": f"{row.n:,}"}
        value = measure.text(row.value)
        table.setdefault(row.annotators[0], known)[measure.title] = f"{value} ({interval})" if interval else value
    st.dataframe(list(table.values()), hide_index=True, alt="Agreement with one's own earlier round")
    st.caption("Each person's last review of a trace against their one before, with 95% intervals.")


def confusions(question: AgreementView) -> None:
    found = question.ask(confused_modes)
    if found.empty:
        shell.empty_state("No mix-ups", "No two annotators gave the same passage different modes.")
        return
    st.caption("One annotator gave a passage the first mode and another the second. Sharpen the line between them.")
    figure = figures.confusions(found.head(MAX_CONFUSIONS), question.titles)
    clicked = show_chart(figure, question.stamp(found), "Modes mistaken for each other", hint=_CLICK)
    if clicked := _opened(clicked, found[["mode_a", "mode_b"]].to_numpy()):
        title = " or ".join(question.titles[code] for code in clicked)
        _open(title, None, *question.ask(confused_traces, *clicked))


def _unit(options: list[str]) -> str:
    return url_state.segments("Compare on", {unit: UNITS[unit] for unit in options}, "unit")


def _unit_and_measure() -> tuple[str, str]:
    unit = _unit(list(UNITS))
    titles = {name: measure.title for name, measure in (ON_SPANS if unit == "span" else ON_VERDICTS).items()}
    return unit, _select("Measure", titles, 210)


def _scope(question: AgreementView) -> str:
    return _select("Mode", question.titles, 340)


def _select(label: str, titles: dict[str, str], width: int) -> str:
    looks: dict[str, Any] = {"format_func": titles.get, "label_visibility": "collapsed", "width": width}
    return url_state.one(st.selectbox, label, titles, label.lower(), **looks)


def _nothing_to_compare(unit: str) -> None:
    if unit == "trace":
        shell.empty_state("No verdicts to compare", "No two annotators judged this on the same trace.")
    else:
        shell.empty_state(
            "No tagged passages to compare", "These reviews judge whole traces, so they do not say where."
        )


def _basis(measure: str, unit: str, rows: pd.DataFrame) -> str:
    return f"{measure}, compared on {UNITS[unit].lower()}; n = up to {count(int(rows['traces'].max()), 'trace')}."


def _flat(rows: pd.DataFrame) -> pd.DataFrame:
    return rows.assign(annotators=rows["annotators"].map("; ".join))


def _opened(clicked: tuple[str, ...] | None, drawn: Iterable[Iterable[str]]) -> tuple[str, ...]:
    """The mark whose dialog is open, if the chart has it."""
    if clicked:
        url_state.open_drawer(*clicked)
    opened = tuple(url_state.drawer_values())
    return opened if opened in map(tuple, drawn) else ()


def _open(title: str, details: pd.DataFrame | None, listed: pd.DataFrame, total: int) -> None:
    def dialog() -> None:
        if details is not None:
            _details(details)
        _disputes(title, listed, total)

    url_state.drawer(plain(title), dialog, width="large")


def _details(rows: pd.DataFrame) -> None:
    with st.container(horizontal=True):
        for row in rows_of(rows):
            measure = MEASURES[row.measure]
            with st.container(gap=None, width=165):
                st.metric(measure.title, "–" if pd.isna(row.value) else measure.text(row.value), help=measure.meaning)
                st.caption("undefined" if pd.isna(row.value) else measure.interval(row.ci_low, row.ci_high))
    remarks = dict.fromkeys([*rows["reason"].dropna(), *rows["note"].dropna()])
    first = rows.iloc[0]
    st.caption(plain(f"n = {first['n']:,} on {count(first['traces'], 'trace')}, 95% intervals. {' '.join(remarks)}"))


def _disputes(title: str, listed: pd.DataFrame, total: int) -> None:
    if not total:
        st.markdown("There are no disagreements here.")
        return
    more = f" These are the first {len(listed)}." if total > len(listed) else ""
    # A lead who opened it as a reviewer could only add a vote.
    settles = shell.session().actor.lead and bool(shell.session().actor.name)
    aim = "adjudicate it" if settles else "see everyone's labels beside the transcript"
    st.markdown(f"**{count(total, 'disagreement')}.** Click one to {aim}.{more}")
    table = listed[["name", "round", "mode"]].assign(said=listed["said"].map(" · ".join))
    place = pick_row(table.set_axis(["Trace", "Round", "Mode", "Who said what"], axis=1), "Disagreements")
    if place is not None:
        stops = [Stop(row.trace_id, int(row.turn), round=row.round) for row in rows_of(listed)]
        open_list(f"Disagreements: {title}", stops, place, adjudicate=settles or None, compare=not settles or None)
