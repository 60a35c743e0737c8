"""A second look at earlier reviews, for the modes that were added after they were finished."""

from dataclasses import dataclass

from masft_core.codebook import Mode
from masft_core.model import now
from masft_core.review import coverage
from masft_core.review.trace_lists import Stop
from masft_core.runtime.operations import Context, operation


@dataclass(frozen=True)
class Recheck:
    modes: list[Mode]
    """Those that some finished review of the actor's does not cover."""
    reviews: int
    stops: list[Stop]
    """The reviews to look at, oldest first. One that has a tag of each mode that it lacks is not among them."""


@operation()
def to_recheck(ctx: Context) -> Recheck:
    debts = coverage.debts(ctx.store.labels, ctx.codebook, ctx.actor.name)
    lacking = {mode_id for debt in debts for mode_id in (*debt.unchecked, *debt.tagged)}
    stops = [Stop(debt.review.trace_id, round=debt.review.round) for debt in debts if debt.unchecked]
    return Recheck([mode for mode in ctx.codebook.modes if mode.id in lacking], len(debts), stops)


@operation()
def count_tagged(ctx: Context) -> None:
    """Ends the recheck of each mode that all of the actor's earlier reviews have a tag of."""
    with ctx.store.labels.transaction() as tx:
        unchecked = {mode_id for debt in coverage.debts(tx, ctx.codebook, ctx.actor.name) for mode_id in debt.unchecked}
        coverage.cover_tagged(tx, ctx.codebook, ctx.actor.name, ctx.codebook.by_id.keys() - unchecked, now())
