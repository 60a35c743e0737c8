"""Where a question stands: each version's answers against people's verdicts, and the runs to try it on."""

from dataclasses import dataclass, replace

import pandas as pd

from masft_core.access import policy
from masft_core.access.selection import Selection
from masft_core.assist.tuning.held_out import held_out
from masft_core.errors import NotFoundError
from masft_core.model import stable_id
from masft_core.reports.counting.population import Population, load_population
from masft_core.reports.counting.samples import sample_of
from masft_core.reports.counting.tallies import tally
from masft_core.reports.counting.verdict_cache import chosen_by
from masft_core.reports.scoreboard.statistics import cells_of
from masft_core.review.coverage import coverable
from masft_core.runtime.operations import Context, operation
from masft_core.store.labels import judge_versions
from masft_core.store.labels.judge_versions import JudgeVersion

TRIAL_SIZE = 10
Cells = dict[str, list[str]]
"""Trace ids under `tp`, `fp`, `fn` and `tn`."""


@dataclass(frozen=True)
class ScoredVersion:
    number: int
    stored: JudgeVersion
    answered: int
    tuning: Cells
    held_out: Cells
    held_out_worth: float
    """How many independent runs those are worth, since runs of one task tend to be alike."""
    fixed: list[str]
    """Tuning runs that the version before got wrong, and this one right."""
    broke: list[str]


@dataclass(frozen=True)
class Tuning:
    versions: list[ScoredVersion]
    """Oldest first."""
    current: ScoredVersion | None
    """The one that answered last."""
    labelled: list[str]
    """The runs on which people have a verdict."""
    held_out: list[str]
    """Those of them that are held out."""
    to_try: list[str]
    waiting: list[str]
    """Runs on which the current version's answer waits for the actor's verdict."""


def looking(ctx: Context) -> Context:
    """Tuning is a lead's choice to look. A lead who still owes a trace to a round stays blind to it."""
    return replace(ctx, actor=replace(ctx.actor, sees_all=True))


def visible_answers(ctx: Context, mode_id: str) -> pd.DataFrame:
    answers = judge_versions.answers_on(ctx.store.labels, ctx.codebook.parts(mode_id))
    return policy.visible_rows(policy.visibility_of(looking(ctx)), answers)


@operation(lead=True)
def tuning_of(ctx: Context, selection: Selection, mode_id: str) -> Tuning:
    mode = ctx.codebook.current(mode_id)
    if not mode.in_use:
        raise NotFoundError(f"{mode.title} is retired. Restore it on the Codebook page first.")
    found = load_population(looking(ctx), selection)
    truth, is_held = found.verdicts[mode.code], held_out(ctx, mode.id).reindex(found.traces.index, fill_value=False)
    answers, keys = visible_answers(ctx, mode.id), found.chosen.table["trace_key"]
    said = {
        name: keys.map(rows.groupby("trace_key")["found"].max().astype(float)).set_axis(truth.index)
        for name, rows in answers.groupby("name")
    }
    versions, error_before = list[ScoredVersion](), truth * float("nan")
    for stored in judge_versions.listed(ctx.store):
        if (own := said.get(stored.name)) is not None:
            error = (own - truth).abs().mask(is_held)
            fixed, broke = (truth.index[error - error_before == step].tolist() for step in (-1, 1))
            cells = cells_of(own, truth[~is_held]), cells_of(own, truth[is_held])
            worth = tally((own - truth).abs().where(is_held), found.groups(None), found.tasks)["effective"].sum()
            versions.append(
                ScoredVersion(len(versions) + 1, stored, int(own.count()), *cells, float(worth), fixed, broke)
            )
            error_before = error
    current = max(versions, key=lambda each: each.stored.last_at, default=None)
    unlabelled = _open_to_a_verdict(ctx, found, mode.id, is_held)
    is_answered = (said[current.stored.name] if current else truth * float("nan")).notna().loc[unlabelled]
    return Tuning(
        versions,
        current,
        labelled=truth.index[truth.notna()].tolist(),
        held_out=truth.index[truth.notna() & is_held].tolist(),
        to_try=unlabelled[~is_answered][:TRIAL_SIZE].tolist(),
        waiting=unlabelled[is_answered & ~is_held.loc[unlabelled]].tolist(),
    )


def _open_to_a_verdict(ctx: Context, found: Population, mode_id: str, is_held: pd.Series) -> pd.Index:
    """One run of each task in turn, at random. Those that the actor has reviewed come late, and held-out ones last.

    A verdict that is given with the answer in view would make a random sample lean towards the judge.
    """
    view, keys = policy.visibility_of(ctx), found.chosen.table["trace_key"].set_axis(found.traces.index)
    closed = {
        name for name in set(view.rounds.values()) if mode_id not in coverable(ctx.store.labels, ctx.codebook, name)
    }
    busy = [key for key, status in view.statuses.items() if status != "finished" or view.round_of(key) in closed]
    is_open = ~found.covered[ctx.codebook.current(mode_id).code] & ~keys.isin([*busy, *view.pending])
    order = pd.DataFrame({"is_held": is_held, "is_reviewed": keys.isin(list(view.finished))})[is_open]
    order = order.sort_index(key=lambda ids: ids.map(stable_id))
    order = order.assign(repeat=order.groupby(found.tasks).cumcount())
    return order.sort_values(["is_held", "is_reviewed", "repeat"], kind="stable").index


@operation(lead=True)
def narrowed(ctx: Context, selection: Selection, round_name: str | None, labelled: bool, mode: str | None) -> Selection:
    """The selected traces that were drawn in a round and, if `labelled`, that people have a verdict on."""
    ids = chosen_by(ctx, selection).traces.index
    if labelled:
        verdicts, meant = load_population(looking(ctx), selection).verdicts, ctx.codebook.find(mode or "")
        if mode:
            verdicts = verdicts.filter([meant.code] if meant else [])
        ids = verdicts.index[verdicts.notna().any(axis=1)]
    if round_name is not None:
        ids = ids[ids.isin(sample_of(ctx, round_name).drawn)]
    return replace(selection, trace_ids=tuple(ids))
