"""From a number to the traces and passages behind it."""

import math
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from masft_core.access.selection import Selection
from masft_core.dataframes import among, indices_among
from masft_core.errors import NotFoundError
from masft_core.reports.counting import grouping
from masft_core.reports.counting.population import Population, load_population
from masft_core.reports.counting.samples import sample_of
from masft_core.reports.counting.scope import Scope, scope_of
from masft_core.reports.counting.tallies import successes
from masft_core.review.trace_lists import Stop
from masft_core.runtime.operations import Context, operation
from masft_core.store.counting import passages
from masft_core.store.counting.passages import Wanted

PAGE = 10
_MOST_DIFFERENCES = 4


@dataclass(frozen=True)
class Focus:
    """What a bar or a cell counted. A trace must meet every condition that is given."""

    title: str
    modes: tuple[str, ...] = ()
    """Codes of modes that are all present."""
    categories: tuple[str, ...] = ()
    """Codes of categories that are all present."""
    any_of: tuple[str, ...] = ()
    """Codes of modes of which one is present."""
    by: str | None = None
    groups: tuple[str, ...] = ()
    outcome: str | None = None
    part: int | None = None
    """The fifth of the trace in which the span starts."""
    agent: str | None = None
    blamed: str | None = None
    in_order: bool = False
    """The first of two `modes` starts before the second."""
    disputed: bool = False
    """In place of the above: traces with a tie on some mode."""
    task_of: str | None = None
    """The id of a trace: only runs of the same task."""
    round: str | None = None
    """Only this sample's traces count, and only their reviews in its round."""
    paired: bool = False
    """Only tasks on which each of the `groups` has a verdict on the mode or, without one, a known outcome."""
    repeat: str | None = None
    """A field in which a trace must have a value."""


@dataclass(frozen=True)
class Evidence:
    scope: Scope
    stops: list[Stop]
    """Each trace, at its first passage."""
    traces: pd.DataFrame
    """One page of them: `trace_id, name, system, outcome, task, group`, and `repeat` for runs of one task."""
    passages: pd.DataFrame
    """Their labels or attributions: `trace_id, label_id, mode, start_turn, agent, quote, note, annotator`."""


_PASSAGE = ["trace_id", "label_id", "mode", "start_turn", "agent", "quote", "note", "annotator"]


@operation()
def find_evidence(ctx: Context, selection: Selection, focus: Focus, page: int = 1) -> Evidence:
    selection = replace(selection, round=focus.round) if focus.round else selection
    found = load_population(ctx, selection)
    named, known = {*focus.modes, *focus.categories}, {*found.verdicts, *found.categories}
    if gone := named - known:
        raise NotFoundError(f"The codebook has no “{min(gone)}” in use.")
    traces = found.traces[["name", "system", "outcome", "task"]].assign(group=found.groups(focus.by))
    keep = _meeting(found, focus)
    if focus.round:
        keep &= among(traces.index, sample_of(ctx, focus.round).drawn)

    wanted, causes = _wanted(found, focus), _causes(found, focus.blamed) if focus.blamed else None
    if focus.in_order:
        first, second = passages.first_spans(found.counted, wanted)[:, list(map(found.modes.index, focus.modes))].T
        keep &= first < second
    starts = found.with_ids(passages.first_turns(found.counted, wanted)) if causes is None else causes
    firsts = starts.groupby("trace_id")["start_turn"].min()
    if focus.any_of or focus.part or focus.agent or focus.blamed or focus.disputed:
        keep &= among(traces.index, firsts.index)
    chosen = traces[keep].sort_values(["group", "system", "name"], kind="stable")
    # By turn and not by label, since opening somebody's label is a reveal, which "next" must not make unasked.
    stops = list(map(stop_at, chosen.index, firsts.reindex(chosen.index)))
    page = min(page, max(1, math.ceil(len(chosen) / PAGE)))
    shown = chosen.iloc[(page - 1) * PAGE : page * PAGE].astype({"group": "str"}).reset_index()
    shown["repeat"] = _differences(found.traces.loc[chosen.index], focus.by, shown["trace_id"]) if focus.task_of else ""
    rows = indices_among(found.traces.index, shown["trace_id"]).tolist()
    quotes = found.with_ids(passages.on_traces(found.counted, wanted, rows)) if causes is None else causes
    quotes = quotes[quotes["row"].isin(rows)].reindex(columns=_PASSAGE)
    # Annotators who marked the same words share a row.
    same = quotes.groupby(["trace_id", "mode", "start_turn", "agent", "quote"], dropna=False, sort=False)
    for column, between in (("annotator", ", "), ("note", " / ")):
        quotes[column] = same[column].transform(
            lambda texts, between=between: between.join(filter(None, texts.unique()))
        )
    quotes = quotes[same.cumcount() == 0]
    scope = scope_of(ctx, selection, "estimate" if focus.round else "labels")
    return Evidence(scope, stops, shown, quotes.sort_values("start_turn", kind="stable", ignore_index=True))


def _meeting(found: Population, focus: Focus) -> pd.Series:
    """Whether each trace meets the conditions that need no single label."""
    groups = found.groups(focus.by)
    keep = (found.verdicts[list(focus.modes)] == 1).all(axis=1)
    if focus.categories:
        keep &= (found.categories[list(focus.categories)] == 1).all(axis=1)
    if focus.groups:
        keep &= groups.isin(focus.groups)
    if focus.outcome:
        keep &= found.traces["outcome"] == focus.outcome
    if focus.task_of:
        keep &= found.tasks == found.tasks.get(focus.task_of)
    if focus.repeat:
        keep &= found.groups(focus.repeat) != grouping.NO_VALUE
    if focus.paired:
        is_known = (found.verdicts[focus.modes[0]] if focus.modes else successes(found.traces)).notna()
        for group in focus.groups:
            keep &= found.tasks.isin(found.tasks[is_known & (groups == group)])
    return keep


def stop_at(trace_id: str, turn: Any, label_id: Any = None) -> Stop:
    """A passage's cells, which may be empty, as a place to open."""
    return Stop(trace_id, None if pd.isna(turn) else int(turn), label=None if pd.isna(label_id) else label_id)


def _differences(runs: pd.DataFrame, by: str | None, shown: pd.Series) -> list[str]:
    """For each shown run, the metadata in which these runs differ, such as their seed."""
    meta = runs.filter(regex=r"^meta\.").rename(columns=lambda name: name.removeprefix("meta."))
    varying = [key for key in meta if key != by and meta[key].nunique() > 1][:_MOST_DIFFERENCES]
    return [
        " · ".join(f"{key} {value[:30]}" for key, value in meta.loc[run, varying].dropna().items()) for run in shown
    ]


def _causes(found: Population, agent: str) -> pd.DataFrame:
    causes = found.causes(deciding=True)
    blamed = grouping.blamed_agents(causes)
    causes = causes[among(causes["trace_id"], blamed.index[blamed == agent]) & (causes["agent"] == agent)]
    return causes.rename(columns={"turn": "start_turn", "reason": "note"})


def _wanted(found: Population, focus: Focus) -> Wanted:
    if focus.disputed:
        return Wanted("disputed")
    in_categories = [mode.code for mode in found.codebook.modes if mode.category in focus.categories]
    return Wanted("present", (*focus.modes, *focus.any_of, *in_categories), focus.agent, focus.part)
