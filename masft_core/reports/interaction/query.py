"""The interaction reports, which read transcripts and no labels."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import pandas as pd

from masft_core.access.selection import Selection, select_traces
from masft_core.dataframes import rows_of
from masft_core.errors import MasftError
from masft_core.reports.counting.grouping import groups_of
from masft_core.reports.counting.verdict_cache import chosen_by
from masft_core.reports.interaction import statistics
from masft_core.reports.interaction.statistics import Profile
from masft_core.runtime.operations import Context, operation
from masft_core.store.content import turns
from masft_core.store.labels import traces

SAMPLE = 100
"""Traces read from each group. Reading every transcript of a large project would take minutes."""
_READ_AT_ONCE = 25
_MOST_LISTED = 2_000
_MOST_KEPT = 5_000
_EXCERPT = 300


def _sampled(ctx: Context, selection: Selection, by: str | None, sample: int) -> pd.DataFrame:
    """The sampled traces, with their `group` and its `size`."""
    if sample < 1:
        raise MasftError(f"The sample must be at least 1 trace, not {sample}.")
    if selection.judged_outcomes and (selection.outcomes or by == "outcome"):
        chosen = chosen_by(ctx, selection).table
    else:
        chosen = select_traces(ctx, selection)
    # Ids are hashes of content, so the lowest are a fair sample, and the same one whatever the order of import.
    chosen = chosen.assign(group=groups_of(chosen, by)).sort_values("trace_id")
    groups = chosen.groupby("group", observed=True)
    return chosen.assign(size=groups["trace_id"].transform("size"))[groups.cumcount() < sample]


def _profiles(ctx: Context, trace_ids: Sequence[str]) -> list[Profile]:
    """Only a re-read changes turns, so a profile is worked out once."""
    kept: dict[str, Profile] = ctx.store.labels.cached("interaction", ["former_cuts"], dict)
    found = {trace_id: known for trace_id in trace_ids if (known := kept.get(trace_id))}
    keys = traces.find_keys(ctx.store, [trace_id for trace_id in trace_ids if trace_id not in found])
    waiting = sorted(keys, key=keys.__getitem__)
    for start in range(0, len(waiting), _READ_AT_ONCE):
        batch = waiting[start : start + _READ_AT_ONCE]
        read = turns.read(ctx.store, [keys[trace_id] for trace_id in batch])
        found |= {trace_id: statistics.profile(read[keys[trace_id]]) for trace_id in batch}
    if len(kept) > _MOST_KEPT:
        kept.clear()
    kept.update(found)
    return [found[trace_id] for trace_id in trace_ids]


def _by_group(ctx: Context, sampled: pd.DataFrame) -> dict[str, list[Profile]]:
    groups = sampled.groupby("group", observed=True)["trace_id"]
    return {str(group): _profiles(ctx, ids.tolist()) for group, ids in groups}


def _stacked(samples: dict[str, list[Profile]], tabulate: Callable[[list[Profile]], pd.DataFrame]) -> pd.DataFrame:
    tables = [tabulate(some).assign(group=group, n=len(some)) for group, some in (samples or {"": []}).items()]
    table = pd.concat([table for table in tables if len(table)] or tables, ignore_index=True)
    return table[["group", *table.columns.drop("group")]]


@operation()
def interaction_report(ctx: Context, selection: Selection, *, by: str = "system", sample: int = SAMPLE) -> pd.DataFrame:
    sampled = _sampled(ctx, selection, by, sample)
    return statistics.summary(_by_group(ctx, sampled), dict(zip(sampled["group"], sampled["size"], strict=True)))


@operation()
def traffic_report(ctx: Context, selection: Selection, *, by: str = "system", sample: int = SAMPLE) -> pd.DataFrame:
    return _stacked(_by_group(ctx, _sampled(ctx, selection, by, sample)), statistics.traffic)


@operation()
def volume_report(ctx: Context, selection: Selection, *, by: str = "system", sample: int = SAMPLE) -> pd.DataFrame:
    return _stacked(_by_group(ctx, _sampled(ctx, selection, by, sample)), statistics.volume)


@operation()
def trace_choices(ctx: Context, selection: Selection) -> pd.DataFrame:
    """`trace_id, name, group` of as many traces of each system as a list can hold. Equal names are told apart."""
    listed = _sampled(ctx, selection, "system", _MOST_LISTED)[["trace_id", "name", "group"]].astype("str")
    told_apart = listed["name"] + " (" + listed["trace_id"].str[:8] + ")"
    return listed.assign(
        name=told_apart.where(listed.duplicated(["group", "name"], keep=False), listed["name"])
    ).sort_values("name")


@dataclass(frozen=True)
class Exchange:
    trace_id: str
    name: str
    turn: int
    speaker: str
    excerpt: str


@operation()
def find_exchanges(ctx: Context, selection: Selection, agent: str, recipient: str | None = None) -> list[Exchange]:
    """The turns behind an arrow of the graph, or behind an agent: what it says, and the messages that it gets."""
    sampled = _sampled(ctx, selection, "system", SAMPLE).sort_values("trace_key")
    agent, recipient, found = agent.casefold(), recipient and recipient.casefold(), []
    for row, profile in zip(rows_of(sampled), _profiles(ctx, sampled["trace_id"].tolist()), strict=True):
        ends = [(one.turn, one.sender.casefold(), one.recipient.casefold()) for one in profile.messages]
        wanted = {n for n, *pair in ends if (pair == [agent, recipient] if recipient else pair[1] == agent)}
        speaks = not recipient and agent in map(str.casefold, profile.turns)
        for number, turn in enumerate(
            turns.read(ctx.store, [row.trace_key])[row.trace_key] if wanted or speaks else ()
        ):
            if number in wanted or (speaks and turn.kind in statistics.SPOKEN and turn.speaker.casefold() == agent):
                found.append(Exchange(row.trace_id, row.name, number, turn.speaker, turn.text[:_EXCERPT]))
    return found
