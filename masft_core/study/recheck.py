"""A second look at earlier reviews, for a mode that was added after they were finished."""

from masft_core.dataframes import rows_of
from masft_core.reports.counting.labelsets import own_labels
from masft_core.review.trace_lists import Stop
from masft_core.runtime.operations import Context, operation


@operation()
def to_recheck(ctx: Context) -> dict[str, list[Stop]]:
    """By mode id, the actor's finished reviews that do not cover it, oldest first."""
    reviews = own_labels(ctx, ()).reviews
    reviews = reviews[reviews["status"] == "finished"].sort_values("finished_at", kind="stable")
    found: dict[str, list[Stop]] = {}
    for row in rows_of(reviews):
        covered = row.modes_covered.split(";")
        for mode in ctx.codebook.modes:
            if mode.code not in covered:
                found.setdefault(mode.id, []).append(Stop(row.trace_id, round=row.round))
    return found
