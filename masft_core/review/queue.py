"""Which trace an annotator starts on, and which comes before and after it."""

from collections.abc import Sequence
from dataclasses import dataclass

from masft_core.errors import NotFoundError
from masft_core.review import trace_lists
from masft_core.review.coverage import ids_of_answers
from masft_core.review.trace_lists import Stop
from masft_core.runtime.operations import Context, operation
from masft_core.store.labels import queues, traces


@dataclass(frozen=True)
class QueuePosition:
    """Where a trace stands in a queue."""

    title: str
    previous: Stop | None
    next: Stop | None
    position: int
    """From 1; 0 if the trace is not in the queue."""
    total: int
    all_done: bool = False
    """Every other trace of the queue is finished or skipped, so `next` is simply the one after."""
    origin: str | None = None
    """If the queue is a list, the address of the page that it came from."""


@operation()
def position_in_queue(ctx: Context, trace_id: str, list_name: str = "", round_name: str = "") -> QueuePosition:
    """By the list that they came from, else an open round's queue, else the traces that still wait for them.

    `round_name` is the round that the page shows.
    """
    if list_name and (found := _position_in_list(ctx, list_name, trace_id)):
        return found
    db, name = ctx.store.labels, ctx.actor.assignee
    if found := _position_in_round(queues.assigned(db, name), trace_id, round_name):
        return found
    key = traces.key_of(ctx.store, trace_id)
    previous, following, position, total = queues.position_among_all(db, key)
    waiting = queues.next_unfinished(db, name, key, ids_of_answers(db, name))
    title = "All traces; the next is one that you have neither finished nor skipped"
    return QueuePosition(
        title, _stop(previous), _stop(waiting or following), position, total, total > 1 and not waiting
    )


def _stop(trace_id: str | None, round_name: str | None = None) -> Stop | None:
    return Stop(trace_id, round=round_name) if trace_id else None


def _position_in_list(ctx: Context, name: str, trace_id: str) -> QueuePosition | None:
    if not (listed := trace_lists.load(ctx, name)):
        return None
    live = {trace_id, *traces.ids_by_key(ctx.store).values()}
    stops = [stop for stop in listed.stops if stop.trace_id in live]
    at = next((at for at, stop in enumerate(stops) if stop.trace_id == trace_id), None)
    if at is None:
        return None
    previous, following = stops[at - 1] if at else None, stops[at + 1] if at + 1 < len(stops) else None
    return QueuePosition(listed.title, previous, following, at + 1, len(stops), origin=listed.origin)


def _position_in_round(assigned: Sequence[tuple[str, str, bool]], trace_id: str, shown: str) -> QueuePosition | None:
    # The round on the page, else the oldest that still needs this trace, one that holds it, or one with work left.
    ranked = sorted(assigned, key=lambda row: (row[1] != trace_id, row[0] != shown, row[2]))
    if not ranked or (ranked[0][1] != trace_id and ranked[0][2]):
        return None
    name = ranked[0][0]
    queue = [other for in_round, other, _ in assigned if in_round == name]
    done = {other for in_round, other, is_done in assigned if in_round == name and is_done}
    position = queue.index(trace_id) + 1 if trace_id in queue else 0
    onward = [*queue[position:], *queue[: max(0, position - 1)]]
    waiting = [other for other in onward if other not in done]
    following = _stop(next(iter(waiting or queue[position:]), None), name)
    previous = _stop(queue[position - 2] if position > 1 else None, name)
    title = f"Your queue in the round “{name}”"
    return QueuePosition(title, previous, following, position, len(queue), all_done=bool(onward) and not waiting)


def where_to_resume(ctx: Context, last_read: str | None) -> str:
    """The trace last read in this browser, unless a round is waiting elsewhere; else the first that needs them."""
    db, name = ctx.store.labels, ctx.actor.assignee
    assigned = queues.assigned(db, name)
    owed = [trace_id for _, trace_id, is_done in assigned if not is_done]
    known = traces.find_keys(ctx.store, [last_read] if last_read else [])
    for row in traces.read(db, list(known.values())).values():
        if not row.deleted_at and (not owed or any(trace_id == row.trace_id for _, trace_id, _ in assigned)):
            return row.trace_id
    begun = queues.last_in_progress(db, name)
    if owed:
        return begun if begun and begun in owed else owed[0]
    if found := begun or queues.next_unfinished(db, name, 0, ids_of_answers(db, name)) or queues.first(db):
        return found
    raise NotFoundError("This project has no traces yet. Import some first.")
