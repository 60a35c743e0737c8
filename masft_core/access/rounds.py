"""The rounds that a person may know of, and how far they are."""

from dataclasses import dataclass

from masft_core.access import policy
from masft_core.runtime.operations import Context, operation
from masft_core.store.labels import rounds


@dataclass(frozen=True)
class Round:
    name: str
    created_at: str
    ended_at: str | None
    allow_suggestions: bool
    design: rounds.Draw
    hide_reference: bool
    progress: dict[str, dict[str, int]]
    """The number of traces by annotator and status: `waiting`, `in_progress`, `finished` or `skipped`."""


@operation()
def list_rounds(ctx: Context) -> list[Round]:
    """Newest first. An annotator gets only the rounds that they are in, with only their own progress."""
    with ctx.store.labels.snapshot() as db:
        found = {name: Round(**record, progress={}) for name, record in rounds.read(db).items()}
        for name, annotator, status, n in rounds.progress(db):
            if policy.sees_queue_of(ctx.actor, annotator):
                found[name].progress.setdefault(annotator, {})[status] = n
    return [item for item in reversed(found.values()) if item.progress or ctx.actor.lead]
