"""Merging an import a chunk of traces at a time, beside people's saves, and then storing all of it at once."""

from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace

import orjson
import zstandard

from masft_core.errors import MasftError
from masft_core.importing.labels.merging.batches import FileMerge, check_spans, merge_facts, merge_reviews, uses
from masft_core.importing.labels.merging.undo import ImportChanges
from masft_core.importing.labels.values import Incoming, LabelBatch, LabelReport, TraceFacts
from masft_core.model import Review, now
from masft_core.review.storage import withdrawn_reviews, write_reviews
from masft_core.runtime import rpc_codec
from masft_core.runtime.operations import Context, Session, operation
from masft_core.store.database import Reader, Transaction
from masft_core.store.labels import codebooks, history, imports, rereads, reviews, traces
from masft_core.store.labels.traces import TraceRow
from masft_core.store.staging import Staged, store_all

_ORDER = ("traces", "reviews", "labels", "attributions", "matrix", "sheet", "label list")
_TRACES_AT_ONCE, _ROWS_AT_ONCE = 200, 1_000
_TRIES = 2

RowsByTrace = dict[int, tuple[list[tuple[int, Incoming]], list[tuple[int, TraceFacts]]]]
"""By trace key, what the files say about its reviews and about itself. A file is named by its index."""


def merge_batches(session: Session, batches: Sequence[LabelBatch], dry_run: bool, author: str) -> list[FileMerge]:
    """What each batch changed, or would. Only the counts and remarks of the merge itself are filled in."""
    ids = {item.review.trace_id for batch in batches for item in batch.incoming}
    keys, pieces = session.call(keys_of_runs, [*ids, *(row.trace_id for batch in batches for row in batch.facts)])
    work: RowsByTrace = defaultdict(lambda: ([], []))
    for index, batch in sorted(enumerate(batches), key=lambda pair: _ORDER.index(pair[1].table)):
        for item in batch.incoming:
            work[keys[item.review.trace_id]][0].append((index, item))
        for row in batch.facts:
            if row.trace_id not in pieces:  # those of a piece say nothing about the whole
                work[keys[row.trace_id]][1].append((index, row))
    chunks, size = list[RowsByTrace](), _ROWS_AT_ONCE
    for key in sorted(work):
        if size >= _ROWS_AT_ONCE or len(chunks[-1]) == _TRACES_AT_ONCE:
            chunks.append({})
            size = 0
        chunks[-1][key] = work[key]
        size += sum(len(item.review.labels) for _, item in work[key][0])
    # Packed, so that the server never holds more than one chunk as objects.
    packed = [zstandard.compress(rpc_codec.encode(chunk), 1) for chunk in chunks]
    headers = [replace(batch, incoming=[], facts=[]) for batch in batches]
    return session.call(merge_labels, headers, packed, dry_run, author)


@operation(lead=True)
def keys_of_runs(ctx: Context, trace_ids: Sequence[str]) -> tuple[dict[str, int], set[str]]:
    """The key that each id leads to, and the ids that only lead to another."""
    traces.find_keys(ctx.store, trace_ids)
    keys = {trace_id: traces.key_of(ctx.store, trace_id) for trace_id in trace_ids}
    return keys, keys.keys() & rereads.redirects(ctx.store)


@dataclass
class _Merged:
    file_merges: list[FileMerge]
    concerned: set[str]
    """The ids of the reviews that the chunk speaks of."""
    rests_on: dict[int, int]
    """By key, a hash of the trace and of those reviews, as they stood."""
    staged: Staged = field(default_factory=Staged)
    replaced: list[str] = field(default_factory=list)
    rows: list[TraceRow] = field(default_factory=list)
    changes: dict[int, bytes] = field(default_factory=dict)
    open_codes: set[str] = field(default_factory=set)
    n_changed: int = 0


@operation(lead=True)
def merge_labels(
    ctx: Context, batches: Sequence[LabelBatch], chunks: Sequence[bytes], dry_run: bool, author: str
) -> list[FileMerge]:
    """All or nothing. `author` is for a caller that has no name of its own."""
    work = _Import(replace(ctx, actor=replace(ctx.actor, name=ctx.actor.name or author)), batches, chunks, dry_run)
    number = None if dry_run else work.store()
    totals = [FileMerge(batch, LabelReport(batch.file.title, import_number=number)) for batch in batches]
    for part in work.merged:
        for total, file_merge in zip(totals, part.file_merges, strict=True):
            total.add(file_merge)
    return totals


class _OvertakenError(Exception):
    pass


class _Import:
    def __init__(self, ctx: Context, batches: Sequence[LabelBatch], chunks: Sequence[bytes], dry_run: bool) -> None:
        self._ctx, self._batches, self._chunks, self._dry_run = ctx, batches, chunks, dry_run
        self._database, known = ctx.store.labels, ctx.codebook
        self._fresh = {mode.id: mode for batch in batches for mode in batch.open_codes if mode.id not in known.by_id}
        self._codebook = replace(known, entries=known.entries + tuple(self._fresh.values()))
        self._events, stamp = history.length(self._database), now()
        self.merged = [self._merge(chunk, stamp, ctx.store.rwlock.give_way) for chunk in chunks]

    def store(self) -> int | None:
        """Returns its number, if it changed anything. Saves wait only for the commit, unless they keep interfering."""
        for _ in range(_TRIES):
            self._catch_up()
            with suppress(_OvertakenError), self._database.transaction(ahead=self._insert) as tx:
                if self._catch_up():
                    raise _OvertakenError
                return self._finish(tx)
        with self._database.transaction() as tx:
            self._catch_up()
            self._insert(tx)
            return self._finish(tx)

    def _catch_up(self) -> bool:
        """Merges anew the chunks in which something has changed since. True if there were any."""
        with self._database.snapshot() as db:
            changed, self._events = history.due(db, self._events)
        stale = [
            index
            for index, part in enumerate(self.merged)
            if (keys := list(part.rests_on.keys() & (part.rests_on if changed is None else changed)))
            and not _stored(self._database, keys, part.concerned)[2].items() <= part.rests_on.items()
        ]
        for index in stale:
            self.merged[index] = self._merge(self._chunks[index], now(), lambda: None)
        return bool(stale)

    def _insert(self, tx: Transaction) -> None:
        store_all(tx, [part.staged for part in self.merged])

    def _finish(self, tx: Transaction) -> int | None:
        merged, author = self.merged, self._ctx.actor.name
        if not (n_changed := sum(part.n_changed for part in merged)):
            return None
        number, used = imports.next_number(self._database), {mode for part in merged for mode in part.open_codes}
        changes = {key: body for part in merged for key, body in part.changes.items()}
        if replaced := [review_id for part in merged for review_id in part.replaced]:
            imports.remove_reviews(tx, list(changes), replaced)
        traces.replace(tx, [row for part in merged for row in part.rows])
        imports.add_changes(tx, number, changes)
        lacking = used - self._ctx.codebook.by_id.keys()
        codebooks.add_open_codes(tx, [mode for mode in self._fresh.values() if mode.id in lacking], author)
        imports.add(
            tx, number, author, orjson.dumps([batch.file for batch in self._batches]).decode(), sorted(used), n_changed
        )
        history.record(tx, author, "import_labels", {"import": number})
        return number

    def _merge(self, chunk: bytes, stamp: str, pause: Callable[[], None]) -> _Merged:
        """`pause` comes between the steps, since a save that shares the interpreter with one is four times as slow."""
        pause()
        work: RowsByTrace = rpc_codec.decode(zstandard.decompress(chunk))
        file_merges = [FileMerge(batch, LabelReport(batch.file.title)) for batch in self._batches]
        by_key = {key: [(file_merges[index], item) for index, item in items] for key, (items, _) in work.items()}
        pause()
        check_spans(self._ctx, by_key)
        pause()
        incoming = [pair for pairs in by_key.values() for pair in pairs]
        concerned = {item.review.review_id for _, item in incoming}
        with self._database.snapshot() as db:
            rows, stored, rests_on = _stored(db, list(work), concerned)
            withdrawn = withdrawn_reviews(db, list(work))
        result = _Merged(file_merges, concerned, rests_on)
        pause()
        pairs = merge_reviews(stored, withdrawn, incoming, self._codebook, stamp)
        for file_merge in file_merges:
            file_merge.note(item for owner, item in incoming if owner is file_merge)
        facts = {key: [(file_merges[index], row) for index, row in given] for key, (_, given) in work.items()}
        edits = merge_facts(rows.values(), facts)
        if not self._dry_run:
            self._stage(result, {trace_id: row.trace_key for trace_id, row in rows.items()}, pairs, edits, pause)
        return result

    def _stage(
        self,
        result: _Merged,
        keys: dict[str, int],
        pairs: list[tuple[Review, Review]],
        edits: list[tuple[TraceRow, TraceRow]],
        pause: Callable[[], None],
    ) -> None:
        """Prepares the rows that store a chunk's changed reviews and traces, each given as before and after."""
        pause()
        write_reviews(self._ctx, result.staged, keys, [after for _, after in pairs])
        pause()
        changes = defaultdict(ImportChanges, {edit[0].trace_key: ImportChanges(trace=edit) for edit in edits})
        for before, after in pairs:
            changes[keys[after.trace_id]].reviews.append((before, after))
        result.replaced = [before.review_id for before, _ in pairs if before.updated_at]
        result.rows = [after for _, after in edits]
        result.changes = imports.packed({key: orjson.dumps(change) for key, change in changes.items()})
        result.open_codes = {mode for mode in self._fresh if any(uses(after, mode) for _, after in pairs)}
        result.n_changed = len(pairs) + len(edits)


def _stored(
    db: Reader, keys: list[int], concerned: Collection[str]
) -> tuple[dict[str, TraceRow], dict[str, Review], dict[int, int]]:
    rows = traces.read(db, keys)
    if len(rows) < len(keys):
        raise MasftError("The traces were re-read meanwhile. Nothing was imported. Import the files again.")
    found = reviews.read(db, {row.trace_key: trace_id for trace_id, row in rows.items()})
    states: dict[str, list[object]] = {trace_id: [row] for trace_id, row in rows.items()}
    for review in (review for review_id, review in found.items() if review_id in concerned):
        states[review.trace_id].append(review)
    return rows, found, {rows[trace_id].trace_key: hash(orjson.dumps(state)) for trace_id, state in states.items()}
