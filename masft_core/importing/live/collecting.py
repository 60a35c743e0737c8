"""Making traces of the spans that have arrived. Each step can be done twice, so a crash between two loses nothing."""

import time
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime

from masft_core.formats.files.containers import entries_in_memory
from masft_core.formats.pipeline import ReadOptions, read_entries
from masft_core.formats.readers.tracing import otel
from masft_core.importing.live.receiving import MOST_WAITING_BYTES
from masft_core.importing.reread import sources, storing
from masft_core.importing.reread.rereading import reread_traces
from masft_core.importing.traces.store_traces import store_traces
from masft_core.importing.traces.to_store import TraceToStore, traces_to_store
from masft_core.runtime.operations import Context, Session, operation
from masft_core.store.content import live_batches
from masft_core.store.content.live_batches import LIVE_FOLDER, LiveBatch, Waiting
from masft_core.store.labels import rereads, traces

SETTLE_SECONDS = 1.0
"""Batches that were sent together with the root may arrive just after it."""
LONGEST_SETTLE_SECONDS = 4.0
QUIET_SECONDS = 15.0
KEEP_SECONDS = 24 * 3600
RUNS_AT_ONCE, BYTES_AT_ONCE = 200, 8_000_000
LONG_RUN_CHARACTERS = 100_000
GROWTH, QUIET_SHARE, LONGEST_QUIET_SECONDS = 0.25, 0.1, 300.0
"""A long run is read again once its batches have grown by `GROWTH`, or it has been quiet for that share of its age."""

_ROOT = "/root-"
_OPTIONS = ReadOptions(otel.FORMAT.name)


@dataclass
class _Known:
    """A run that is a trace already."""

    trace_id: str
    is_deleted: bool
    characters: int
    since: float
    has_root: bool = False
    batches: int = 0


@dataclass
class ReadyRun:
    known: _Known | None
    batches: list[LiveBatch] = field(default_factory=list)


@dataclass(frozen=True)
class LiveState:
    traces: int
    waiting: int
    without_work: int
    """Runs whose spans show no model call, tool call or agent so far."""
    held_back: int = 0
    """Traces that lack their late spans, since somebody's work would have no place in the new turns."""


def _path(batch: LiveBatch) -> str:
    return f"{LIVE_FOLDER}{batch.run}{_ROOT if batch.has_root else '/'}{batch.source_id[:16]}.json"


def _known(ctx: Context) -> dict[str, _Known]:
    def load() -> dict[str, _Known]:
        found: dict[str, _Known] = {}
        for path, imported_at, trace_id, is_deleted, characters in rereads.files_under(ctx.store.labels, LIVE_FOLDER):
            run = path.removeprefix(LIVE_FOLDER).partition("/")[0]
            if run not in found:
                found[run] = _Known(trace_id, is_deleted, characters, datetime.fromisoformat(imported_at).timestamp())
            found[run].has_root |= _ROOT in path
            found[run].batches += 1
        return found

    return ctx.store.labels.cached("live runs", ["traces", "provenance"], load)


def _is_ready(run: Waiting, known: _Known | None, now: float) -> bool:
    if run.has_root or (known and known.has_root):
        return now - run.last_at >= SETTLE_SECONDS or now - run.first_at >= LONGEST_SETTLE_SECONDS
    return now - run.last_at >= QUIET_SECONDS


def _is_held_back(run: Waiting, known: _Known | None, now: float) -> bool:
    """A late span may change any turn, so each reading costs as much as the whole run, in time and on disk.

    With pauses that grow with the run, all its readings together cost a few times the last one.
    """
    if known is None or known.is_deleted or known.characters < LONG_RUN_CHARACTERS:
        return False
    if (run.has_root and not known.has_root) or run.batches >= GROWTH * known.batches:
        return False
    return now - run.last_at < min(QUIET_SHARE * (run.last_at - known.since), LONGEST_QUIET_SECONDS)


@operation(lead=True)
def ready_runs(ctx: Context, now: float) -> list[ReadyRun]:
    ready: dict[str, ReadyRun] = {}
    size, waiting = 0, live_batches.waiting(ctx.store.content)
    is_crowded = sum(run.size for run in waiting) > MOST_WAITING_BYTES / 2
    for run in waiting:
        if size >= BYTES_AT_ONCE or len(ready) >= RUNS_AT_ONCE:
            break
        known = _known(ctx).get(run.run)
        if _is_ready(run, known, now) and (is_crowded or not _is_held_back(run, known, now)):
            ready[run.run], size = ReadyRun(known), size + run.size
    for batch in live_batches.read(ctx.store.content, list(ready)) if ready else ():
        ready[batch.run].batches.append(batch)
    return list(ready.values())


@operation(lead=True)
def settle(ctx: Context, stored: Sequence[str], tried: Sequence[str]) -> None:
    with ctx.store.content.transaction() as tx:
        live_batches.settle(tx, stored, tried, time.time() - KEEP_SECONDS, MOST_WAITING_BYTES)


@operation(lead=True)
def live_state(ctx: Context) -> LiveState:
    store, shown = ctx.store, [known.trace_id for known in _known(ctx).values() if not known.is_deleted]
    left = [key for key, is_due in rereads.marks(store).items() if not is_due]
    held_back = traces.read(store.labels, left).keys() & set(shown) if left else ()
    waiting, tried = live_batches.waiting(store.content), live_batches.count_tried(store.content)
    return LiveState(len(shown), len(waiting), tried, len(held_back))


def collect(session: Session, now: float | None = None) -> int:
    """Take in some of the runs that are ready, and say how many. Late spans go through a re-read."""
    runs = session.call(ready_runs, time.time() if now is None else now)
    if not runs:
        return 0
    deliveries: list[TraceToStore] = []
    source_ids: dict[bool, list[str]] = defaultdict(list)
    grown = []
    for run in runs:
        is_deleted = bool(run.known and run.known.is_deleted)
        read = [] if is_deleted else _read(session, run)
        deliveries += read
        grown += [run.known.trace_id] if read and run.known else []
        source_ids[bool(read) or is_deleted] += [batch.source_id for batch in run.batches]
    if deliveries:
        store_traces(session, deliveries)
    if grown:
        session.call(storing.mark, grown, True)
        reread_traces(session, session.call(sources.stored_traces, grown))
    session.call(settle, source_ids[True], source_ids[False])
    return len(runs)


def _read(session: Session, run: ReadyRun) -> list[TraceToStore]:
    stored = session.call(sources.stored_traces, [run.known.trace_id]) if run.known else []
    earlier = [file for trace in stored for file in trace.files if file.path.startswith(LIVE_FOLDER)]
    files = dict(sources.contents(session, earlier)) | {_path(batch): batch.body for batch in run.batches}
    deliveries = []
    for result in read_entries(entries_in_memory(files.items()), _OPTIONS):
        for reading in result.readings:
            # Its id hashes all of its spans, so with more of them it would pass for another run.
            reading.former_ids += [trace.trace_id for trace in stored if trace.trace_id != reading.trace.trace_id]
        deliveries += traces_to_store(result, _OPTIONS.saved())
    return deliveries
