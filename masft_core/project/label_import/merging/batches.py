"""Merging the files of one import into the project, all or nothing."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, replace

import orjson

from masft_core.codebook import Codebook
from masft_core.model import Review, now
from masft_core.project.counting import awaited
from masft_core.project.label_import.merging.dated import merge_dated
from masft_core.project.label_import.merging.recut import Cuts, for_whole_run
from masft_core.project.label_import.merging.undated import CORRECTED, EMPTY, KEPT, NO_NOES, merge_undated
from masft_core.project.label_import.merging.undoing import Changes
from masft_core.project.label_import.trace_facts import with_facts
from masft_core.project.label_import.values import Batch, Facts, Incoming, LabelReport, Remarks, quoted
from masft_core.project.review.storage import write_reviews
from masft_core.project.runtime.operations import Context, operation
from masft_core.store.content import turns
from masft_core.store.database import Reader, Transaction
from masft_core.store.labels import codebooks, history, imports, rereads, reviews, traces
from masft_core.store.labels.traces import TraceRow

_ORDER = ("traces", "reviews", "labels", "attributions", "matrix", "sheet", "label list")
_TRACES_AT_ONCE = 200

AWAITS_LABELS = (
    "{n} {review has|reviews have} labels that have not arrived. {It counts|They count} as unknown in every mode, "
    "and shares are too low, until you import the labels table (or the matrix) of the same export"
)
AWAITS_ATTRIBUTIONS = (
    "{n} {review has|reviews have} attributions that have not arrived. Import the attributions table too."
)
AWAITS_REVIEWS = (
    "{n} {review|reviews} came without the reviews table. Finished reviews that found nothing are in that table "
    "only, so if there were any, shares are too high until you import it. It also brings memos, outcomes and the "
    "state before a reveal."
)
ROUNDS_UNORDERED = "The file does not say which of an annotator's rounds came last, so the last by name counts."


@dataclass
class _Tally:
    """One file's share of the merge."""

    batch: Batch
    report: LabelReport
    remarks: Remarks = field(default_factory=Remarks)


@operation(lead=True)
def merge_labels(ctx: Context, batches: Sequence[Batch], dry_run: bool) -> list[LabelReport]:
    """What each batch changed, or would. Only the counts, refusals and warnings of the merge itself are filled in."""
    tallies = [_Tally(batch, LabelReport(batch.file.title)) for batch in batches]
    work: dict[str, list[tuple[_Tally, Incoming]]] = defaultdict(list)
    facts: dict[str, list[tuple[_Tally, Facts]]] = defaultdict(list)
    for tally in sorted(tallies, key=lambda tally: _ORDER.index(tally.batch.table)):
        for item in tally.batch.incoming:
            work[rereads.current_id(ctx.store, item.review.trace_id)].append((tally, item))
        for row in tally.batch.facts:
            if row.trace_id not in rereads.redirects(ctx.store):  # those of a piece say nothing about the whole
                facts[row.trace_id].append((tally, row))
    keys = traces.find_keys(ctx.store, [*work, *facts])
    trace_ids = sorted({*work, *facts}, key=lambda trace_id: traces.key_of(ctx.store, trace_id))
    chunks = [trace_ids[start : start + _TRACES_AT_ONCE] for start in range(0, len(trace_ids), _TRACES_AT_ONCE)]
    for chunk in chunks:
        _check_spans(ctx, {keys[trace_id]: work[trace_id] for trace_id in chunk})

    database = ctx.store.labels
    opened: AbstractContextManager[Reader] = database.snapshot() if dry_run else database.transaction()
    with opened as db:
        codebook, stamp = codebooks.latest(db), now()
        fresh = {mode.id: mode for batch in batches for mode in batch.open_codes if mode.id not in codebook.by_id}
        codebook = replace(codebook, entries=codebook.entries + tuple(fresh.values()))
        used, n_changed, number = set[str](), 0, imports.next_number(db)
        for chunk in chunks:
            stored = reviews.read(db, {keys[trace_id]: trace_id for trace_id in chunk})
            pairs = _merge(stored, [pair for trace_id in chunk for pair in work[trace_id]], codebook, stamp)
            rows = _merge_facts(db, {keys[trace_id]: facts[trace_id] for trace_id in chunk if trace_id in facts})
            if isinstance(db, Transaction) and not dry_run:
                _store(ctx, db, keys, number, pairs, rows)
                n_changed += len(pairs) + len(rows)
                used.update(mode for mode in fresh.keys() - used if any(_uses(after, mode) for _, after in pairs))
        if isinstance(db, Transaction) and n_changed:
            codebooks.add_open_codes(db, [mode for mode in fresh.values() if mode.id in used], ctx.actor.name)
            files = orjson.dumps([batch.file for batch in batches]).decode()
            imports.add(db, number, ctx.actor.name, files, sorted(used), n_changed)
            history.record(db, ctx.actor.name, "import_labels", {"import": number})
    for tally in tallies:
        tally.report.import_number = number if n_changed else None
        _check_whole_file(tally)
        tally.remarks.add_to(tally.report)
    return [tally.report for tally in tallies]


@operation(lead=True)
def merge_basis(ctx: Context) -> tuple[int, ...]:
    """Changes when a dry run may have gone out of date, short of every tag that somebody saves."""
    return ctx.store.labels.revision("traces", "codebooks", "label_imports")


def _store(
    ctx: Context,
    tx: Transaction,
    keys: dict[str, int],
    number: int,
    pairs: list[tuple[Review, Review]],
    rows: list[tuple[TraceRow, TraceRow]],
) -> None:
    """The changed reviews and traces, and how they stood before."""
    write_reviews(ctx, tx, keys, [after for _, after in pairs])
    traces.replace(tx, [after for _, after in rows])
    changes = defaultdict(Changes, {pair[0].trace_key: Changes(trace=pair) for pair in rows})
    for before, after in pairs:
        changes[keys[after.trace_id]].reviews.append((before, after))
    imports.add_changes(tx, number, {key: orjson.dumps(change) for key, change in changes.items()})


def _merge_facts(db: Reader, facts: dict[int, list[tuple[_Tally, Facts]]]) -> list[tuple[TraceRow, TraceRow]]:
    changed = []
    for before in traces.read(db, list(facts)).values() if facts else ():
        row = before
        for tally, given in facts[before.trace_key]:
            earlier, row = row, with_facts(row, given, tally.remarks)
            tally.report.traces_updated += row != earlier
        if row != before:
            changed.append((before, row))
    return changed


def _check_spans(ctx: Context, work: dict[int, list[tuple[_Tally, Incoming]]]) -> None:
    def points_at_text(review: Review) -> bool:
        return bool(review.attributions or review.before_reveal) or any(
            label.span or label.quote for label in review.labels
        )

    wanted = [key for key, pairs in work.items() if any(points_at_text(item.review) for _, item in pairs)]
    for key, found in turns.read(ctx.store, wanted).items():
        cuts = Cuts(ctx.store, found)
        for tally, item in work[key]:
            cuts.placing_for(item).check(item, tally.remarks)
    for pairs in work.values():
        pairs[:] = for_whole_run(ctx.store, pairs)


def _uses(review: Review, mode_id: str) -> bool:
    in_header = mode_id in review.modes_covered or mode_id in review.unsure or mode_id in review.before_reveal
    return in_header or any(label.mode_id == mode_id for label in review.labels)


def _merge(
    stored: dict[str, Review], pairs: list[tuple[_Tally, Incoming]], codebook: Codebook, stamp: str
) -> list[tuple[Review, Review]]:
    """The reviews that changed, before and after. `stored` is brought up to date on the way."""
    changed: dict[str, Review] = {}
    told: dict[str, tuple[_Tally, Incoming]] = {}
    for tally, item in pairs:
        new, review_id = item.review, item.review.review_id
        before = stored.get(review_id) or Review(new.trace_id, new.annotator, new.source, new.round)
        after = replace(
            before, labels=[*before.labels], details={**before.details}, deleted_labels={**before.deleted_labels}
        )
        if new.updated_at:
            findings = merge_dated(after, item, tally.batch.table, codebook, stamp)
            told.setdefault(review_id, (tally, item))
        else:
            findings = merge_undated(after, item, tally.batch, codebook, stamp)
        if findings in ([(EMPTY, "")], [(KEPT, "")]):
            # A row that was refused is counted already.
            if rows := len(item.part_lines) or int(item.refused_modes is None or tally.batch.table == "sheet"):
                tally.remarks.leave_out(findings[0][0], f"line {item.line}", rows)
            continue
        for kind, detail in dict.fromkeys(findings):
            if kind != CORRECTED or detail or review_id not in changed:
                tally.remarks.warn(kind, f"line {item.line} {detail}".rstrip())
        if _count(tally.report, before, after, is_counted=review_id in changed):
            stored[review_id] = after
            changed.setdefault(review_id, before)
    for review_id, (tally, item) in told.items():
        lacking = awaited.read(stored[review_id].details, stored[review_id].updated_at)
        if lacking.verdicts:
            tally.remarks.warn(AWAITS_LABELS, f"line {item.line} by {quoted(item.review.annotator)}")
        if lacking.attributions:
            tally.remarks.warn(AWAITS_ATTRIBUTIONS)
        if lacking.alone and tally.batch.table == "labels":
            tally.remarks.warn(AWAITS_REVIEWS)
    return [(before, stored[review_id]) for review_id, before in changed.items()]


def _count(report: LabelReport, before: Review, after: Review, *, is_counted: bool) -> bool:
    """Add a review's changes to the report. False if there are none. A review that several files change counts once."""
    old, new = ({label.label_id: label for label in review.labels} for review in (before, after))
    if old == new and replace(before, labels=[]) == replace(after, labels=[]):
        report.reviews_unchanged += 1
        return False
    if not before.updated_at:
        report.reviews_added += 1
    elif not is_counted:
        report.reviews_updated += 1
    report.attributions_stored += sum(item not in before.attributions for item in after.attributions)
    report.labels_added += len(new.keys() - old.keys())
    report.labels_deleted += len(old.keys() - new.keys())
    report.labels_updated += sum(old[label_id] != new[label_id] for label_id in old.keys() & new.keys())
    return True


def _check_whole_file(tally: _Tally) -> None:
    report, undated = tally.report, [item.review for item in tally.batch.incoming if not item.review.updated_at]
    is_list = tally.batch.table == "label list" or (tally.batch.table == "labels" and report.reviews_added)
    has_noes = any(set(review.modes_covered) - {label.mode_id for label in review.labels} for review in undated)
    if is_list and any(review.labels for review in undated) and not has_noes:
        tally.remarks.warn(NO_NOES)
    if report.reviews_added and len({(r.trace_id, r.annotator, r.source) for r in undated}) < len(undated):
        tally.remarks.warn(ROUNDS_UNORDERED)
