"""The filters that pages share. What is chosen on one page holds on the next."""

from typing import Any

import streamlit as st

from masft_core.access.selection import RULES, TRACE_FILTERS, Selection
from masft_core.access.signals import MOST_OFFERED
from masft_core.formats.structure.expected import FINDINGS
from masft_core.model import MACHINE_SOURCES, OUTCOMES
from masft_core.reports.charts.palette import OUTCOME_TITLES
from masft_core.search.trace_list import Choices, filter_choices, progress
from masft_core.web.frame import shell, url_state

_SOURCES = {
    "human": "Humans only",
    "adjudicated": "Adjudicated only",
    "model": "LLM judges",
    "detector": "Detectors",
}
_ERRORS = {False: "With or without", True: "At least one call failed"}
_RULES = {"majority": "most of them found it", "any": "any of them found it", "all": "all of them found it"}


def trace_filters(choices: Choices) -> dict[str, Any]:
    """Draws system, outcome, metadata and calls into the current row, and returns them as `Selection` arguments."""
    systems = url_state.several("System", choices.systems, "system", placeholder="All")
    outcomes = url_state.several("Outcome", OUTCOMES, "outcome", format_func=OUTCOME_TITLES.get, placeholder="All")
    meta = []
    if choices.meta:
        keys = url_state.several("Metadata", choices.meta, "meta", placeholder="Choose a key")
        for key in keys:
            values = url_state.several(shell.plain(key), choices.meta[key], f"meta.{key}", placeholder="All")
            meta.append((key, tuple(values)))
        if dropped := [name for name in url_state.filters() if name.startswith("meta.") and name[5:] not in keys]:
            url_state.put(**dict.fromkeys(dropped))
    chosen = {"systems": tuple(systems), "outcomes": tuple(outcomes), "meta": tuple(meta), **_calls(choices)}
    if choices.signals:
        chosen["signals"] = _signals(choices)
    # A filter that has no box of its own comes from a link, and shows for as long as it filters.
    for declared in TRACE_FILTERS:
        if declared.field not in chosen and (given := url_state.current().get(declared.keyword)):
            title = declared.keyword.replace("_", " ").capitalize()
            if declared.takes:
                offered = declared.takes if isinstance(declared.takes, tuple) else dict.fromkeys(given)
                chosen[declared.field] = tuple(url_state.several(title, offered, declared.keyword))
            else:
                chosen[declared.field] = url_state.switch(title, declared.keyword)
    return chosen


def address_of(selection: Selection) -> dict[str, object]:
    """The parameters from which `selection_bar` makes this selection again. Single ids have none."""
    values: dict[str, object] = {}
    for declared in TRACE_FILTERS:
        if chosen := getattr(selection, declared.field):
            values[declared.keyword] = list(chosen) if declared.takes else True
    if selection.meta:
        values["meta"] = [key for key, _ in selection.meta]
        values |= {f"meta.{key}": list(chosen) for key, chosen in selection.meta if chosen}
    values["whose"] = f"{selection.source}:{selection.author}" if selection.annotator else selection.source
    values["rule"] = None if selection.rule == "majority" else selection.rule
    values |= {"in_round": selection.round, "judged": selection.judged_outcomes or None}
    return {name: value for name, value in values.items() if value is not None}


def _calls(choices: Choices) -> dict[str, Any]:
    if not (choices.tools or choices.has_checklists):
        return {}
    # The popover hides its widgets, so its title says how many of them are filtering.
    active = sum(bool(url_state.get(name)) for name in ("called", "not_called", "actions")) + url_state.is_on(
        "tool_error"
    )
    with st.popover(f"Calls ({active})" if active else "Calls", icon=":material/build:", key="masft_call_filters"):
        called = url_state.several("Called", choices.tools, "called", placeholder="Any tool")
        not_called = url_state.several("Never called", choices.tools, "not_called", placeholder="No tool")
        failed = url_state.one(st.radio, "Errors", _ERRORS, "tool_error", format_func=_ERRORS.get)
        actions = _actions() if choices.has_checklists else []
    return {"called": tuple(called), "not_called": tuple(not_called), "tool_error": failed, "actions": tuple(actions)}


def _signals(choices: Choices) -> tuple[str, ...]:
    asked = set(url_state.current().get("signal", ()))
    offered = [name for place, name in enumerate(choices.signals) if place < MOST_OFFERED or name in asked]
    hint = "Runs with any of these: a call, an error, a departure from the expected actions, or a detector's finding."
    return tuple(url_state.several("Signal", offered, "signal", placeholder="Any", help=hint))


def _actions() -> list[str]:
    hint = "Runs of which any of these holds. It is an aid to finding them, not a verdict."
    return url_state.several(
        "Expected actions", FINDINGS, "actions", format_func=FINDINGS.get, placeholder="Any", help=hint
    )


def selection_bar(*, whose: bool = True, rounds: bool = True, counting: bool = True, notice: bool = True) -> Selection:
    """System, outcome and metadata; with the flags, whose labels, round, the counting rules and the blind notice."""
    choices = shell.session().call(filter_choices)
    with st.container(horizontal=True, vertical_alignment="bottom", key="masft_filters"):
        chosen = trace_filters(choices)
        if rounds and any(choices.rounds):
            chosen["round"] = url_state.optional(
                "Round", choices.rounds, "in_round", format_func=_round, placeholder="All"
            )
        if whose:
            chosen |= _whose(choices, counting)
        if counting:
            chosen |= _counting()
    selection = Selection(**chosen)
    if notice:
        shell.blind_notice(selection)
    return selection


def _round(name: str) -> str:
    return name or "Outside any round"


def _whose(choices: Choices, counting: bool) -> dict[str, Any]:
    default = "Reviewers'" if counting else "Everyone's"
    sources = {source for source, _ in choices.annotators}
    titles = {"": default} | {source: title for source, title in _SOURCES.items() if source in sources}
    titles |= {f"{source}:{name}": f"{name} ({source})" for source, name in choices.annotators}
    first = list(titles).index(_first_source(choices) if counting else "")
    hint = "Reviewers' labels are a trace's adjudication if it has one, and else people's own." if counting else None
    source, named, name = url_state.one(
        st.selectbox, "Whose labels", titles, "whose", first, format_func=titles.get, help=hint
    ).partition(":")
    return {"source": source or None, "annotator": name if named else None}


def _first_source(choices: Choices) -> str:
    """People's labels, or a machine's for as long as no person has finished a review."""
    session, sources = shell.session(), {source for source, _ in choices.annotators}
    machine = next((source for source in ("model", "detector") if source in sources), "")
    people = {(source, name) for source, name in choices.annotators if source not in MACHINE_SOURCES}
    if not machine or people - {("human", session.actor.name)} or (people and session.call(progress).has_verdicts):
        return ""
    return machine


def _counting() -> dict[str, Any]:
    changed = sum(url_state.get(name) is not None for name in ("rule", "judged"))
    with st.popover(f"Counting ({changed})" if changed else "Counting", icon=":material/tune:", key="masft_counting"):
        label = "With several annotators, a mode is present when"
        rule = url_state.one(st.radio, label, RULES, "rule", format_func=_RULES.get)
        outcomes = {False: "unknown", True: "the outcome that its reviewers judged"}
        label = "Where the log gives no outcome, a trace counts as"
        judged = url_state.one(st.radio, label, outcomes, "judged", format_func=outcomes.get)
    return {"rule": rule, "judged_outcomes": judged}
