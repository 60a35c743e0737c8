"""Storing what the readers found: new traces, and what a re-import adds to known ones."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import zip_longest

from masft_core.codebook import Codebook, Mode, default_codebook
from masft_core.codebook.taxonomy import OPEN_ID_PREFIX, OPEN_PREFIX
from masft_core.importing.traces.equal_runs import facts_of, merged
from masft_core.importing.traces.placing import (
    Arrival,
    file_key,
    meet_earlier_decodings,
    meet_stored_pieces,
    separate_equal_runs,
)
from masft_core.model import Annotation, Label, ParsedTrace, Review, Trace, now, stable_id
from masft_core.review.storage import REFITTED, refit_reviews, write_reviews
from masft_core.runtime.operations import Context, operation
from masft_core.store.content import leftovers, signals, structures, turns
from masft_core.store.content.blocks import Packed
from masft_core.store.database import Reader, Transaction
from masft_core.store.labels import codebooks, history, rereads, reviews, statements, traces
from masft_core.store.labels.statements import Statement
from masft_core.store.labels.traces import TraceRow


@dataclass(slots=True)
class SourceFile:
    path: str
    source_id: str
    raw: bytes
    """Empty if it came with an earlier batch."""


def source_id_of(raw: bytes) -> str:
    return hashlib.sha256(raw).hexdigest()[:32]


@dataclass(slots=True)
class TraceToStore:
    """The traces of one file, or of the several files that each of them is spread over."""

    files: list[SourceFile]
    format: str
    readings: list[ParsedTrace]
    read_with: str = "{}"
    """See `ReadOptions.saved`."""
    statements: list[Statement] = field(default_factory=list)
    """One for each reading. Without them, equal transcripts are one run."""

    def arrivals(self) -> list[Arrival]:
        files = [file_key(file.path, file.source_id) for file in self.files]
        return [
            Arrival(reading, files, stated, self.read_with)
            for reading, stated in zip_longest(self.readings, self.statements)
        ]


@dataclass(slots=True)
class Receipt:
    """What became of one trace."""

    trace_id: str
    added: bool
    reviews_added: int = 0
    conflicts: list[str] = field(default_factory=list)
    apart_by: tuple[str, ...] = ()
    """The facts by which it was added beside a run with the same transcript."""


@dataclass
class _Plan:
    rows: dict[str, TraceRow]
    """The traces concerned, as they will stand."""
    reviews: dict[str, Review]
    new_rows: dict[str, TraceRow] = field(default_factory=dict)
    changed: set[str] = field(default_factory=set)
    other_outcomes: set[int] = field(default_factory=set)
    grown: list[int] = field(default_factory=list)
    """The keys of the traces that hold only a part of their run."""
    new_reviews: list[Review] = field(default_factory=list)
    open_codes: dict[str, Mode] = field(default_factory=dict)
    receipts: list[Receipt] = field(default_factory=list)


@operation(lead=True)
def store_traces(
    ctx: Context,
    to_store: Sequence[TraceToStore],
    run_key: str,
    dry_run: bool,
    packed: Mapping[str, Packed] | None = None,
    unstored: Mapping[str, Sequence[Statement]] | None = None,
) -> list[Receipt]:
    """A receipt for each reading, in order. Content is committed first, so a crash leaves nothing half visible."""
    store = ctx.store
    readings = [(of_file, arrival) for of_file in to_store for arrival in of_file.arrivals()]
    arrivals = [arrival for _, arrival in readings]
    own_ids = _ids(arrivals)
    with store.import_lock:
        store.rwlock.give_way()
        meet_earlier_decodings(store, arrivals, run_key)
        other_ids = meet_stored_pieces(store, arrivals)
        stated = separate_equal_runs(store, arrivals, unstored or {})
        keys = traces.find_keys(store, [*_ids(arrivals), *other_ids.values()])
        known = {key: trace_id for trace_id, key in keys.items()}
        fresh = dict.fromkeys(trace_id for trace_id in _ids(arrivals) if trace_id not in keys)
        keys.update({trace_id: key for key, trace_id in enumerate(fresh, traces.last_key(store) + 1)})
        if dry_run:
            return _plan(ctx.codebook, store.labels, readings, keys, known).receipts
        # What was packed under an id must be that reading's, so none may have changed its id.
        packed = packed if own_ids == _ids(arrivals) else None
        store.rwlock.give_way()
        _store_content(ctx, to_store, keys, turns.stored_keys(store, list(known)), packed)
        refitted = refit_reviews(ctx, list(known)) if known else set()
        store.rwlock.give_way()
        with store.labels.transaction() as tx:
            plan = _plan(ctx.codebook, tx, readings, keys, known)
            _store_plan(ctx, tx, plan, keys)
            traces.add_provenance(tx, _origins(to_store, keys, run_key))
            statements.add(tx, [(keys[trace_id], statement) for trace_id, statement in stated])
            rereads.add_redirects(tx, {other: keys[own] for other, own in other_ids.items() if own in keys})
            history.record(tx, ctx.actor.name, "import", {"added": len(plan.new_rows), "known": len(known)})
    for receipt in plan.receipts:
        if receipt.trace_id in refitted:
            receipt.conflicts.append(REFITTED)
    return plan.receipts


def _ids(arrivals: Sequence[Arrival]) -> list[str]:
    return [arrival.reading.trace.trace_id for arrival in arrivals]


def _store_plan(ctx: Context, tx: Transaction, plan: _Plan, keys: dict[str, int]) -> None:
    traces.add(tx, list(plan.new_rows.values()))
    traces.replace(tx, [plan.rows[trace_id] for trace_id in sorted(plan.changed - plan.new_rows.keys())])
    traces.note_outcome_conflicts(tx, plan.other_outcomes)
    rereads.mark(tx, plan.grown, due=True)
    codebooks.add_open_codes(tx, plan.open_codes.values(), ctx.actor.name)
    write_reviews(ctx, tx, keys, plan.new_reviews)


def _origins(to_store: Sequence[TraceToStore], keys: dict[str, int], run_key: str) -> list[dict[str, object]]:
    stamp = {"run_key": run_key, "imported_at": now()}
    return [
        {
            "trace_key": keys[reading.trace.trace_id],
            "source_file": file.path,
            "source_id": file.source_id,
            "format": of_file.format,
            "read_with": of_file.read_with,
            **stamp,
        }
        for of_file in to_store
        for reading in of_file.readings
        for file in of_file.files
    ]


def _store_content(
    ctx: Context,
    to_store: Sequence[TraceToStore],
    keys: dict[str, int],
    stored: set[int],
    packed: Mapping[str, Packed] | None,
) -> None:
    new: dict[int, Trace] = {}
    references: dict[int, dict[str, str]] = {}
    for reading in (reading for of_file in to_store for reading in of_file.readings):
        key = keys[reading.trace.trace_id]
        if key not in stored and key not in new:
            new[key] = reading.trace
        references[key] = {**reading.reference, **references.get(key, {})}
    with ctx.store.content.transaction() as tx:
        turns.add(tx, new, packed)
        turns.add_references(tx, references)
        structures.add_expected(tx, {keys[r.trace.trace_id]: r.expected for d in to_store for r in d.readings})
        signals.derive(tx, list(references))
        leftovers.add(tx, {keys[r.trace.trace_id]: r.leftovers for d in to_store for r in d.readings})
        turns.add_sources(tx, {file.source_id: file.raw for d in to_store for file in d.files if file.raw})


def _plan(
    codebook: Codebook,
    db: Reader,
    readings: list[tuple[TraceToStore, Arrival]],
    keys: dict[str, int],
    known: dict[int, str],
) -> _Plan:
    annotated = any(arrival.reading.annotations for _, arrival in readings)
    plan = _Plan(traces.read(db, list(known)), reviews.read(db, known) if annotated else {})
    for of_file, arrival in readings:
        reading, trace = arrival.reading, arrival.reading.trace
        if trace.trace_id in plan.rows:
            receipt = _merge(plan, arrival)
        else:
            facts = (trace.name, trace.system, trace.outcome, trace.task, dict(trace.meta))
            row = TraceRow(
                keys[trace.trace_id], trace.trace_id, *facts, len(trace.turns), _size(trace), of_file.files[0].path
            )
            plan.rows[trace.trace_id] = plan.new_rows[trace.trace_id] = row
            receipt = Receipt(trace.trace_id, added=True, apart_by=arrival.placement.apart_by)
        for annotation in _placeable(plan, reading, receipt):
            _add_annotation(plan, codebook, trace.trace_id, annotation, receipt)
        plan.receipts.append(receipt)
    return plan


def _merge(plan: _Plan, arrival: Arrival) -> Receipt:
    """Fill what the stored trace lacks. Where the two differ, one value is kept and the user is told."""
    reading, trace, placement = arrival.reading, arrival.reading.trace, arrival.placement
    row = plan.rows[trace.trace_id]
    before = replace(row, meta=dict(row.meta))
    receipt = Receipt(trace.trace_id, added=row.deleted_at is not None)
    row.deleted_at, row.task = None, row.task or trace.task
    stored, stated = (facts_of(each.system, each.outcome, each.meta) for each in (row, trace))
    row.outcome, row.meta = merged(row, trace, placement.corrects)
    differing = [name for name in stated if stored.get(name, stated[name]) != stated[name]]
    if "outcome" in differing:
        plan.other_outcomes.add(row.trace_key)
    differences = []
    for name in differing:
        shown = name.removeprefix(traces.META_PREFIX)
        if name in placement.corrects:
            differences.append(f"{shown} is now “{stated[name]}”, where a labelled copy said “{stored[name]}”")
        elif name not in placement.edited:
            differences.append(f"{shown} stays “{stored[name]}”, not “{stated[name]}”")
    if differences:
        receipt.conflicts.append(
            f"the same transcript is already here as “{row.name}”: {'; '.join(differences)}. "
            "If this is a separate run, import it with a run key."
        )
    has_other_size = (len(trace.turns), _size(trace)) != (row.n_turns, row.n_chars)
    if reading.former_ids and has_other_size and not arrival.is_decoded_otherwise:
        receipt.conflicts = [f"a part of this run is already here as “{row.name}”. `masft reread` adds the rest."]
        plan.grown.append(row.trace_key)
    if row != before:
        plan.changed.add(trace.trace_id)
    return receipt


def _size(trace: Trace) -> int:
    return sum(len(turn.text) for turn in trace.turns)


def _placeable(plan: _Plan, reading: ParsedTrace, receipt: Receipt) -> list[Annotation]:
    """A file's causes count the turns that were just read, which need not be the stored ones."""
    trace_id = reading.trace.trace_id
    if len(reading.trace.turns) == plan.rows[trace_id].n_turns:
        return reading.annotations
    with_turns = [each for each in reading.annotations if any(cause.turn is not None for cause in each.attributions)]
    if any(
        Review(trace_id, each.annotator, each.source, each.round).review_id not in plan.reviews for each in with_turns
    ):
        receipt.conflicts.append("its labels count other turns than the stored ones. Import it again after a re-read.")
    return [each for each in reading.annotations if each not in with_turns]


def _add_annotation(plan: _Plan, codebook: Codebook, trace_id: str, annotation: Annotation, receipt: Receipt) -> None:
    review = Review(
        trace_id,
        annotation.annotator,
        annotation.source,
        annotation.round,
        status="finished",
        modes_covered=tuple(annotation.verdicts),
        has_spans=False,
        memo=annotation.memo,
        credit=annotation.credit,
        attributions=annotation.attributions,
    )
    present = [mode_id for mode_id, found in annotation.verdicts.items() if found]
    review.labels = [Label(stable_id(review.review_id, mode_id), mode_id) for mode_id in present]
    if stored := plan.reviews.get(review.review_id):
        if _judgement(stored) != _judgement(review):
            receipt.conflicts.append(f"the labels by {review.annotator} differ from those already here, which stay.")
        return
    for mode_id in annotation.verdicts.keys() - codebook.by_id.keys():
        name = annotation.mode_names.get(mode_id) or default_codebook().current(mode_id).name
        plan.open_codes[mode_id] = Mode(mode_id, OPEN_PREFIX + mode_id.removeprefix(OPEN_ID_PREFIX), name)
    plan.reviews[review.review_id] = review
    plan.new_reviews.append(review)
    receipt.reviews_added += 1


def _judgement(review: Review) -> tuple[set[str], list[tuple[str | None, int | None]]]:
    return {label.mode_id for label in review.labels}, [(item.agent, item.turn) for item in review.attributions]
