"""The report `estimate`: from a random sample to the traces that it was drawn from."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from masft_core.access.rounds import list_rounds
from masft_core.access.selection import Selection
from masft_core.access.traces import hidden_traces
from masft_core.dataframes import among
from masft_core.errors import MasftError, NotFoundError
from masft_core.model import MACHINE_SOURCES
from masft_core.reports.counting.grouping import with_reason
from masft_core.reports.counting.population import load_population
from masft_core.reports.counting.samples import Sample, all_samples, how_drawn, sample_of
from masft_core.reports.counting.scope import Scope, scope_of
from masft_core.reports.counting.verdict_cache import chosen_by
from masft_core.reports.distribution.statistics import ONLY_TAGGED, rests_on_tags
from masft_core.reports.estimate.statistics import estimate
from masft_core.runtime.operations import Context, operation
from masft_core.store.labels import people, rounds, traces
from masft_core.text.plurals import agree, count

WIDTH = 0.2
JUDGE_HIDDEN = "The judge is left out until you have finished the traces that you read without its verdicts."
_COLUMNS = [
    "mode", "estimate", "ci_low", "ci_high", "n", "population", "method", "judge_alone", "people_alone", "people_low",
    "people_high", "found", "drawn", "more_reviews", "name",
]  # fmt: skip


@dataclass(frozen=True)
class SampleState:
    name: str
    waiting: int
    """Traces that the actor has neither finished nor skipped."""
    can_grow: bool


@operation()
def samples(ctx: Context) -> list[SampleState]:
    """The rounds that have weights and that the actor may know of, newest first."""
    known, found = all_samples(ctx), []
    for item in list_rounds(ctx):
        sample, own = known[item.name], {} if item.ended_at else item.progress.get(ctx.actor.assignee, {})
        if sample.drawn_from:
            can_grow = not item.ended_at and len(sample.drawn) < len(sample.strata)
            found.append(SampleState(item.name, own.get("waiting", 0) + own.get("in_progress", 0), can_grow))
    return found


def _weighted_sample(ctx: Context, selection: Selection) -> Sample:
    if not selection.round:
        raise MasftError("An estimate needs a random sample: name its round (--round), or draw one with `masft round`.")
    sample = sample_of(ctx, selection.round)
    if not sample.drawn_from:
        raise MasftError(
            f"The round “{selection.round}” has no weights: what it was drawn from was not recorded, and cannot be "
            "worked out from the traces as they are now. Draw a new sample."
        )
    return sample


@operation()
def estimate_report(
    ctx: Context, selection: Selection, *, judge: str | None = None, width: float = WIDTH
) -> pd.DataFrame:
    """Each mode's share of the traces that the selection's round was drawn from, or of those that pass its filters."""
    if not 0 < width <= 1:
        raise MasftError(f"The width is that of an interval of shares, so above 0 and at most 1, not {width:g}.")
    sample, counted = _weighted_sample(ctx, selection), load_population(ctx, selection)
    members = counted.verdicts.index
    members = members[members.isin(sample.strata or sample.drawn)]
    strata, names = pd.factorize(pd.Index([*(sample.strata.get(each, "") for each in members), *sample.outside]))
    strata, unnamed = strata[: len(members)], np.array([sample.outside.get(name, 0) for name in names], int)
    # Where the other traces are known only by their number, nothing can be said of any one of them.
    if unnamed.any() and (judge or len(counted.traces) < len(traces.frame(ctx.store))):
        raise MasftError(
            f"The traces that “{selection.round}” was drawn from are not known singly, so no judge or filter applies."
        )
    is_drawn = members.isin(sample.drawn)
    n_drawn, found = int(is_drawn.sum()), counted.verdicts.loc[members]
    judged = _judged(ctx, selection, judge) if judge else None
    is_hidden = bool(judge) and judged is None
    judged = None if judged is None else judged.reindex(members)

    rows = []
    for mode in counted.codebook.modes:
        verdicts = found[mode.code].where(is_drawn).to_numpy(float)
        best = alone = estimate(verdicts, strata, unnamed=unnamed)
        judge_alone = np.nan
        if judged is not None:
            best, judge_alone = estimate(verdicts, strata, judged[mode.code].to_numpy(float)), judged[mode.code].mean()
        method = "weighted sample and judge" if best.with_judge else "weighted sample"
        if best.reviewed < n_drawn:
            method += ", unfinished"
        more = best.reviews_to_reach(width) if best.reviewed else None
        figures = (best.share, *best.interval(), best.reviewed, best.population, method, judge_alone)
        rows.append((mode.code, *figures, alone.share, *alone.interval(), best.found, n_drawn, more, mode.name))
    table = pd.DataFrame(rows, columns=_COLUMNS).astype({"more_reviews": "Int64"})
    is_early = rests_on_tags(table["found"], table["n"], counted.owed.sum().reset_index(drop=True))
    table.loc[is_early, ["estimate", "ci_low", "ci_high", "people_alone", "people_low", "people_high"]] = np.nan
    without_judge = ~table["method"].str.contains("judge") & bool(judge)
    return with_reason(
        table,
        (table["n"] == 0, "No finished review in this round gives a verdict on this mode."),
        (is_early, ONLY_TAGGED),
        (without_judge & is_hidden, JUDGE_HIDDEN),
        (without_judge & table["judge_alone"].isna(), "The judge gives no verdict on this mode."),
        (without_judge, "The judge is left out: no reviewed trace shows how far one of its verdicts can be trusted."),
    )


def _judged(ctx: Context, selection: Selection, judge: str) -> pd.DataFrame | None:
    """None if some of its verdicts may be hidden: those that show would be the ones on traces already read."""
    name = people.known_spelling(ctx.store, judge)
    counted = load_population(ctx, replace(selection, round=None, source=None, annotator=name, version=None))
    if counted.kinds.empty and not counted.hidden_traces:
        raise NotFoundError(f"“{judge}” has reviewed none of these traces. A judge's name is like judge:MODEL.")
    is_machine = counted.kinds["source"].isin(MACHINE_SOURCES).all()
    hidden = hidden_traces(ctx, replace(selection, source="model")) if is_machine else counted.hidden_traces
    return None if hidden else counted.verdicts


@operation()
def sample_cautions(ctx: Context, selection: Selection) -> list[str]:
    sample, counted = _weighted_sample(ctx, selection), load_population(ctx, selection)
    drawn = sample.drawn.intersection(counted.verdicts.index)
    left = drawn.difference(counted.matrix()["trace_id"])
    cautions = []
    if left:
        cautions.append(
            f"The sample is unfinished: {count(len(left), 'trace')} of {len(drawn):,} without a finished review that "
            "you may see. The estimate holds only if those are no different from the others."
        )
    keys = chosen_by(ctx, selection).table["trace_key"]
    if later := int(keys.isin(rounds.keys_imported_since(ctx.store.labels, selection.round or "")).sum()):
        cautions.append(
            agree(
                "The estimate leaves out {n} {trace that was|traces that were} imported after the sample was drawn.",
                later,
            )
        )
    return cautions


@dataclass(frozen=True)
class Estimated:
    scope: Scope
    table: pd.DataFrame
    method: str
    """How the sample was drawn and counted, in words that can go into a paper."""
    cautions: list[str]


@operation()
def read_samples(ctx: Context, selection: Selection) -> dict[str, int]:
    """The samples that give an estimate for the selection, each with the number of its traces that have a verdict.

    The best read comes first, so that the start of a new sample never displaces a finished one. Of two that are read
    as far, that from more traces does, and then the newer.
    """
    known, read = all_samples(ctx), {}
    is_filtered = len(chosen_by(ctx, selection).table) < traces.count(ctx.store)
    for name in (sample.name for sample in samples(ctx) if selection.round in (None, sample.name)):
        if not (is_filtered and known[name].outside):
            found = load_population(ctx, replace(selection, round=name))
            if n := int(among(found.traces.index[found.judged], known[name].drawn).sum()):
                read[name] = n
    return dict(sorted(read.items(), key=lambda item: (-item[1], -known[item[0]].drawn_from)))


def estimated(ctx: Context, selection: Selection) -> Estimated:
    """From the selection's round."""
    design = rounds.read(ctx.store.labels)[selection.round or ""]["design"]
    method = (
        f"The estimates rest on “{selection.round}”: {how_drawn(design)}, each weighted by the number that it stands "
        "for, with beta-binomial 95% intervals."
    )
    scope = scope_of(ctx, selection, "estimate")
    return Estimated(scope, estimate_report(ctx, selection), method, sample_cautions(ctx, selection))
