"""The list of traces as one person sees it, and what it can be filtered by."""

from dataclasses import dataclass, replace
from itertools import compress

import numpy as np
import pandas as pd

from masft_core.access import policy
from masft_core.access.selection import EVERYTHING, Selection
from masft_core.access.signals import signal_names
from masft_core.reports.counting.verdict_cache import chosen_by, counted_for, verdict_cache_of
from masft_core.review.coverage import ids_of_answers
from masft_core.runtime.operations import Context, operation
from masft_core.store.content import structures
from masft_core.store.counting import queries
from masft_core.store.counting.queries import Counted
from masft_core.store.labels import judge_versions, rounds, traces
from masft_core.store.labels.traces import META_PREFIX

MAX_META_VALUES = 1_000
NOT_STARTED = "not_started"


@dataclass(frozen=True)
class Choices:
    systems: list[str]
    meta: dict[str, list[str]]
    """Each metadata key's values, the commonest if there are very many."""
    rounds: list[str]
    annotators: list[tuple[str, str]]
    """Source and name of everyone whose reviews may be seen."""
    tools: list[str]
    """Those that a trace calls."""
    has_checklists: bool
    """Whether any source lists expected actions."""
    signals: list[str]
    """Those that may be seen."""


@dataclass(frozen=True)
class ReviewProgress:
    traces: int
    systems: int
    finished: int
    in_progress: int
    owed: int
    """Traces that the actor has still to finish in open rounds."""
    has_verdicts: bool
    """Whether they have finished a trace, or answered for one on the Ask page."""


def _own_statuses(ctx: Context, table: pd.DataFrame) -> pd.Series:
    """A trace that somebody has finished stays so when a later round deals it to them again.

    An answer on the Ask page starts no review of its trace.
    """
    db, name = ctx.store.labels, ctx.actor.name
    current = table["trace_key"].map(policy.visibility_of(ctx).statuses).astype("str").fillna(NOT_STARTED)
    is_finished = table["trace_key"].isin(rounds.finished_by(db, name, ids_of_answers(db, name)))
    return current.mask(current == "finished", NOT_STARTED).mask(is_finished, "finished")


@operation()
def progress(ctx: Context) -> ReviewProgress:
    view, table = policy.visibility_of(ctx), traces.frame(ctx.store)
    counts = _own_statuses(ctx, table).value_counts()
    owed = int(table["trace_key"].isin(view.pending).sum())
    finished = counts.get("finished", 0)
    has_verdicts = bool(finished or table["trace_key"].isin(view.finished).any())
    return ReviewProgress(
        len(table), table["system"].nunique(), finished, counts.get("in_progress", 0), owed, has_verdicts
    )


@operation()
def filter_choices(ctx: Context) -> Choices:
    def of_traces() -> tuple[list[str], dict[str, list[str]]]:
        table = traces.frame(ctx.store)
        return sorted(table["system"].unique()), {
            column.removeprefix(META_PREFIX): sorted(table[column].value_counts().index[:MAX_META_VALUES])
            for column in table.columns
            if column.startswith(META_PREFIX)
        }

    systems, meta = ctx.store.labels.cached("trace choices", ["traces"], of_traces)
    authors, live = policy.visible_authors(ctx), traces.ids_by_key(ctx.store)
    annotators = {(source, annotator) for annotator, source, _ in authors}
    with_versions = [judge for judge in judge_versions.latest(ctx.store) if ("model", judge) in annotators]
    annotators |= {("model", each.name) for each in judge_versions.listed(ctx.store) if each.judge in with_versions}
    return Choices(
        systems=systems,
        meta=meta,
        rounds=sorted({in_round for _, _, in_round in authors}),
        annotators=sorted(annotators),
        tools=[tool for tool, keys in structures.tools(ctx.store.content).items() if not live.keys().isdisjoint(keys)],
        has_checklists=ctx.store.content.cached(
            "any checklist",
            ["expected_actions", "reference_data"],
            lambda: bool(structures.with_checklist(ctx.store.content)),
        ),
        signals=signal_names(ctx, traces.frame(ctx.store)["trace_key"]),
    )


@operation()
def list_traces(
    ctx: Context, selection: Selection = EVERYTHING, mode_ids: tuple[str, ...] = (), others: bool = False
) -> pd.DataFrame:
    """The `traces` table with `status` (the actor's), `modes` and `suspicion` (0 to 1, from machine labels).

    `modes` lists the codes that the actor tagged; with `others`, those of every person whom they may see.
    With `mode_ids`, only traces that list one of those modes are kept.
    """
    chosen = chosen_by(ctx, replace(selection, judged_outcomes=False))
    counted = (
        counted_for(ctx, EVERYTHING, chosen, machines=False) if others else Counted(verdict_cache_of(ctx), chosen.rows)
    )
    codebook, table = counted.cache.rule.codebook, chosen.table.copy(deep=False)
    tagged, suspected = queries.labelled(counted, None if others else ctx.actor.name), queries.suspicion(counted)
    # The modes are worked out once for each distinct set of entries. The last set is that of no review.
    sets, kinds = np.full(len(table), -1), pd.factorize(tagged["entries"])
    sets[tagged["row"].to_numpy(int)] = kinds[0]
    now = [codebook.current(mode_id) for mode_id in codebook.by_id]
    titles = {mode.code: mode.code if mode.category else f"“{mode.name}”" for mode in now}
    codes = [mode.code for mode in now]
    listed = [sorted(set(compress(codes, map(int, entries)))) for entries in [*kinds[1].tolist(), ""]]
    table["status"] = _own_statuses(ctx, table)
    table["modes"] = pd.array(["  ".join(map(titles.__getitem__, each)) for each in listed], dtype="str").take(sets)
    table["suspicion"] = suspected.astype({"row": int}).set_index("row")["chance"].astype(float)
    if wanted := {codebook.current(mode_id).code for mode_id in mode_ids}:
        table = table[np.array([not wanted.isdisjoint(each) for each in listed])[sets]]
    return table.drop(columns="trace_key").reset_index(drop=True)
