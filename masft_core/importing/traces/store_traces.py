"""Storing what the readers found: new traces, and what a re-import adds to known ones."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from masft_core.codebook import Codebook, Mode, default_codebook
from masft_core.codebook.taxonomy import OPEN_ID_PREFIX, OPEN_PREFIX
from masft_core.formats.structure import expected
from masft_core.importing.traces.equal_runs import merged
from masft_core.importing.traces.placing import (
    meet_earlier_decodings,
    meet_stored_pieces,
    separate_equal_runs,
)
from masft_core.importing.traces.to_store import Arrival, TraceToStore
from masft_core.model import Annotation, Label, Review, now, stable_id
from masft_core.review.storage import REFITTED, refit_reviews, write_reviews
from masft_core.runtime.operations import Context, Session, operation
from masft_core.store.content import leftovers, packing, signals, structures, turns
from masft_core.store.content.packing import PackedTable
from masft_core.store.database import Reader, Transaction, giving_way
from masft_core.store.labels import codebooks, history, rereads, reviews, statements, traces
from masft_core.store.labels.statements import Statement, facts_of
from masft_core.store.labels.traces import TraceRow
from masft_core.store.store import Store


@dataclass(slots=True)
class Receipt:
    """What became of one trace."""

    trace_id: str
    added: bool
    reviews_added: int = 0
    conflicts: list[str] = field(default_factory=list)
    apart_by: tuple[str, ...] = ()
    """The facts by which it was added beside a run with the same transcript."""
    is_recovered: bool = False
    """It was listed, and its transcript was lost."""


@dataclass(frozen=True)
class PackedContent:
    tables: dict[str, PackedTable]
    sources: dict[str, bytes]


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


def store_traces(
    session: Session,
    to_store: Sequence[TraceToStore],
    run_key: str = "",
    dry_run: bool = False,
    unstored: Mapping[str, Sequence[Statement]] | None = None,
) -> list[Receipt]:
    """A receipt for each, in order. `unstored` has, by trace id, what the earlier batches of a dry run stated."""
    arrivals = [each.arrival for each in to_store]
    if dry_run:
        return session.call(take_in, arrivals, run_key, None, unstored or {})
    sources = {source_id: source for each in to_store for source_id, source in each.sources.items()}
    content = PackedContent(packing.tables_of([each.rows for each in to_store]), sources)
    return session.call(take_in, arrivals, run_key, content, {})


@operation(lead=True)
def take_in(
    ctx: Context,
    arrivals: Sequence[Arrival],
    run_key: str,
    content: PackedContent | None,
    unstored: Mapping[str, Sequence[Statement]],
) -> list[Receipt]:
    """Without `content` it is a dry run. Content is committed first, so a crash leaves nothing half visible."""
    store = ctx.store
    with store.import_lock:
        with giving_way(store.rwlock.give_way):
            meet_earlier_decodings(store, arrivals, run_key)
            other_ids = meet_stored_pieces(store, arrivals)
            stated = separate_equal_runs(store, arrivals, unstored)
            keys = traces.find_keys(store, [*_ids(arrivals), *other_ids.values()])
            known = {key: trace_id for trace_id, key in keys.items()}
            fresh = dict.fromkeys(trace_id for trace_id in _ids(arrivals) if trace_id not in keys)
            keys.update({trace_id: key for key, trace_id in enumerate(fresh, traces.last_key(store) + 1)})
            if content is None:
                return _plan(ctx.codebook, store.labels, arrivals, keys, known).receipts
            stored = turns.stored_keys(store, list(known))
            _store_content(store, arrivals, keys, stored, content)
        refitted = refit_reviews(ctx, list(known)) if known else set()
        receipts: list[Receipt] = []

        def insert(tx: Transaction) -> None:
            plan = _plan(ctx.codebook, tx, arrivals, keys, known)
            _store_plan(ctx, tx, plan, keys)
            traces.add_provenance(tx, _origins(arrivals, keys, run_key))
            statements.add(tx, [(keys[trace_id], statement) for trace_id, statement in stated])
            receipts.extend(plan.receipts)

        def insert_beside_saves(tx: Transaction) -> None:
            with giving_way(store.rwlock.give_way):
                insert(tx)

        # New traces without labels rest on nothing that a save can change, so saves wait only for their commit.
        is_apart = not known and not any(arrival.reading.annotations for arrival in arrivals)
        store.rwlock.give_way()
        with store.labels.transaction(insert_beside_saves if is_apart else None) as tx:
            if not is_apart:
                insert(tx)
            rereads.add_redirects(tx, {other: keys[own] for other, own in other_ids.items() if own in keys})
            history.record(tx, ctx.actor.name, "import", {"added": len(fresh), "known": len(known)})
    recovered = {known[key] for key in known.keys() - stored}
    for receipt in receipts:
        receipt.is_recovered = receipt.trace_id in recovered
        if receipt.trace_id in refitted:
            receipt.conflicts.append(REFITTED)
    return receipts


def _ids(arrivals: Sequence[Arrival]) -> list[str]:
    return [arrival.reading.trace.trace_id for arrival in arrivals]


def _store_plan(ctx: Context, tx: Transaction, plan: _Plan, keys: dict[str, int]) -> None:
    traces.add(tx, list(plan.new_rows.values()))
    traces.replace(tx, [plan.rows[trace_id] for trace_id in sorted(plan.changed - plan.new_rows.keys())])
    traces.note_outcome_conflicts(tx, plan.other_outcomes)
    rereads.mark(tx, plan.grown, due=True)
    codebooks.add_open_codes(tx, plan.open_codes.values(), ctx.actor.name)
    write_reviews(ctx, tx, keys, plan.new_reviews)


def _origins(arrivals: Sequence[Arrival], keys: dict[str, int], run_key: str) -> list[dict[str, object]]:
    stamp = {"run_key": run_key, "imported_at": now()}
    return [
        {
            "trace_key": keys[arrival.reading.trace.trace_id],
            "source_file": path,
            "source_id": source_id,
            "format": arrival.format,
            "read_with": arrival.read_with,
            **stamp,
        }
        for arrival in arrivals
        for path, source_id in arrival.files.items()
    ]


def _store_content(
    store: Store, arrivals: Sequence[Arrival], keys: dict[str, int], stored: set[int], content: PackedContent
) -> None:
    readings = [(keys[arrival.reading.trace.trace_id], arrival.reading) for arrival in arrivals]
    new: dict[int, Arrival] = {}
    references: dict[int, dict[str, str]] = {}
    for arrival, (key, reading) in zip(arrivals, readings, strict=True):
        if key not in stored:
            new.setdefault(key, arrival)
        references[key] = {**reading.reference, **references.get(key, {})}
    new_keys = [key if new.get(key) is arrival else 0 for arrival, (key, _) in zip(arrivals, readings, strict=True)]
    with_checklist = {
        key for key, reading in readings if reading.expected or expected.ACTIONS_TITLE in reading.reference
    }
    with store.content.transaction() as tx:
        packing.add_tables(tx, content.tables, new_keys)
        packing.add_contents(tx, [(key, each.reading.trace.trace_id, each.n_turns) for key, each in new.items()])
        turns.add_references(tx, references)
        structures.add_expected(tx, {key: reading.expected for key, reading in readings})
        if with_checklist:
            signals.derive(tx, sorted(with_checklist))
        leftovers.add(tx, {key: reading.leftovers for key, reading in readings})
        turns.add_sources(tx, content.sources)


def _plan(
    codebook: Codebook,
    db: Reader,
    arrivals: Sequence[Arrival],
    keys: dict[str, int],
    known: dict[int, str],
) -> _Plan:
    annotated = any(arrival.reading.annotations for arrival in arrivals)
    plan = _Plan(traces.read(db, list(known)), reviews.read(db, known) if annotated else {})
    for arrival in arrivals:
        trace = arrival.reading.trace
        if trace.trace_id in plan.rows:
            receipt = _merge(plan, arrival)
        else:
            facts = (trace.name, trace.system, trace.outcome, trace.task, dict(trace.meta))
            row = TraceRow(
                keys[trace.trace_id],
                trace.trace_id,
                *facts,
                arrival.n_turns,
                arrival.n_chars,
                next(iter(arrival.files)),
            )
            plan.rows[trace.trace_id] = plan.new_rows[trace.trace_id] = row
            receipt = Receipt(trace.trace_id, added=True, apart_by=arrival.placement.apart_by)
        for annotation in _placeable(plan, arrival, receipt):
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
    has_other_size = (arrival.n_turns, arrival.n_chars) != (row.n_turns, row.n_chars)
    if reading.former_ids and has_other_size and not arrival.is_decoded_otherwise:
        receipt.conflicts = [f"a part of this run is already here as “{row.name}”. `masft reread` adds the rest."]
        plan.grown.append(row.trace_key)
    if row != before:
        plan.changed.add(trace.trace_id)
    return receipt


def _placeable(plan: _Plan, arrival: Arrival, receipt: Receipt) -> list[Annotation]:
    """A file's causes count the turns that were just read, which need not be the stored ones."""
    reading, trace_id = arrival.reading, arrival.reading.trace.trace_id
    if arrival.n_turns == plan.rows[trace_id].n_turns:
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
