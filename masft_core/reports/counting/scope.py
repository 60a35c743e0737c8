"""What a pooled share is a share of."""

from dataclasses import dataclass

from masft_core.access.selection import Selection
from masft_core.dataframes import among
from masft_core.reports.counting.population import Population, load_population
from masft_core.reports.counting.samples import all_samples
from masft_core.runtime.operations import Context, operation


@dataclass(frozen=True)
class Scope:
    describes: str
    """A few words, for a column."""
    sentence: str
    misleads: bool = False
    """Whether a reader would take the shares for a random sample's, which they are not."""


@operation()
def scope_of(ctx: Context, selection: Selection) -> Scope:
    found = load_population(ctx, selection)
    return found.derived(Scope, lambda: _scope(ctx, found, selection))


def _scope(ctx: Context, found: Population, selection: Selection) -> Scope:
    ids, judged, is_all = found.traces.index, int(found.judged.sum()), found.judged.all()
    for name, sample in all_samples(ctx).items():
        if not (sample.drawn_from and 0 < judged <= len(sample.drawn)) or (
            is_all and not (sample.strata and sample.outside)
        ):
            continue
        is_drawn = among(ids, sample.drawn)
        drawn, is_meant = int(is_drawn.sum()), is_drawn[found.judged].all()
        if not is_meant or not (selection.round == name or (judged == drawn and among(ids, sample.strata).all())):
            continue
        if not sample.is_even:
            advice = "They are not weighted, so small strata count for too much. The estimate weights them."
            return Scope("an unweighted sample", f"Shares describe the round “{name}” alone. {advice}", misleads=True)
        if judged < drawn:
            done = f"{judged:,} of its {drawn:,} traces"
            return Scope("an unfinished random sample", f"Shares describe {done}: the sample “{name}” is unfinished.")
        return Scope(
            "a random sample", f"Shares describe the random sample “{name}”, drawn from {sample.drawn_from:,}."
        )
    if is_all:
        return Scope("every trace", "Shares describe every one of these traces.")
    return Scope("the reviewed traces", "Shares describe only the traces that happen to be reviewed.")
