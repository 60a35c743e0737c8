"""The runs whose disagreements were never shown. Tuning a prompt on the runs that score it would flatter it."""

from collections.abc import Sequence

import pandas as pd

from masft_core.access.selection import EVERYTHING
from masft_core.model import stable_id
from masft_core.reports.counting.verdict_cache import chosen_by
from masft_core.review.coverage import IN_VIEW, SUGGESTED
from masft_core.runtime.operations import Context, operation
from masft_core.store.labels import history, judge_versions, rereads, reviews
from masft_core.store.labels.settings import Setting


def _shown(mode_id: str) -> Setting[list[str]]:
    return Setting(f"answers shown for {mode_id}", [])


def in_second_half(ctx: Context) -> pd.Series:
    """By trace id. A hash of the task decides, so a run stays in its half whatever is imported later."""

    def split() -> pd.Series:
        tasks = chosen_by(ctx, EVERYTHING).tasks
        firsts = chosen_by(ctx, EVERYTHING).traces[~tasks.duplicated()]
        names = firsts["task"].fillna("").str.strip().replace("", None).fillna(firsts.index.to_series())
        if "meta.task_id" in firsts:
            names = firsts["meta.task_id"].replace("", None).fillna(names)
        is_odd = [int(stable_id(name)[-1], 16) % 2 == 1 for name in names]
        return tasks.isin(tasks.drop_duplicates().loc[is_odd])

    return ctx.store.labels.cached("halves of the tasks", ["traces"], split)


def held_out(ctx: Context, mode_id: str) -> pd.Series:
    """By trace id: the second half, less each task of which an answer was shown or a passage was an example."""
    parts = ctx.codebook.parts(mode_id)
    seen = {trace_id for part in parts for trace_id in _shown(part).get(ctx.store)}
    seen |= reviews.with_detail(ctx.store.labels, [how + part for how in (IN_VIEW, SUGGESTED) for part in parts])
    for version in judge_versions.listed(ctx.store):
        if not set(parts).isdisjoint(version.modes_covered):
            seen.update(version.examples)
    tasks = chosen_by(ctx, EVERYTHING).tasks
    is_seen = tasks.index.isin([rereads.current_id(ctx.store, trace_id) for trace_id in seen])
    return in_second_half(ctx) & ~tasks.isin(tasks[is_seen])


@operation(lead=True)
def note_shown(ctx: Context, mode_id: str, trace_ids: Sequence[str]) -> None:
    """Their tasks are held out no longer. Give all the runs of a score: without its errors alone, it would rise."""
    is_held = held_out(ctx, mode_id)
    if spent := [trace_id for trace_id in trace_ids if is_held.get(trace_id)]:
        with ctx.store.labels.transaction() as tx:
            _shown(mode_id).put(tx, [*_shown(mode_id).get(ctx.store), *spent])
            history.record(tx, ctx.actor.name, "show_answers", {"mode_id": mode_id, "traces": len(spent)})
