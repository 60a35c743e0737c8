"""What the files of one import make of the stored reviews and traces."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any

from masft_core.codebook import Codebook
from masft_core.importing.labels.merging.from_export import merge_from_export
from masft_core.importing.labels.merging.from_sheet import CORRECTED, EMPTY, KEPT, NO_NOES, merge_from_sheet
from masft_core.importing.labels.merging.turns_version import TurnsVersions, for_whole_run, with_first_turns
from masft_core.importing.labels.trace_facts import with_facts
from masft_core.importing.labels.values import (
    ImportRemark,
    Incoming,
    LabelBatch,
    LabelReport,
    Remarks,
    TraceFacts,
    quoted,
)
from masft_core.model import Review
from masft_core.reports.counting import awaited
from masft_core.runtime.operations import Context, operation
from masft_core.store.content import fingerprints, turns
from masft_core.store.labels.traces import TraceRow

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
    "labels as they stood before their annotator saw other people's."
)
ROUNDS_UNORDERED = "The file does not say which of an annotator's rounds came last, so the last by name counts."


@dataclass
class FileMerge:
    """One file's share of the merge."""

    batch: LabelBatch
    report: LabelReport
    remarks: Remarks = field(default_factory=Remarks)
    seen: set[str] = field(default_factory=set)
    """Which of `ticks`, `noes` and `rounds` of one annotator its rows from a sheet have."""

    def note(self, incoming: Iterable[Incoming]) -> None:
        from_sheet = [item.review for item in incoming if not item.review.updated_at]
        facts = {
            "ticks": any(review.labels for review in from_sheet),
            "noes": any(set(each.modes_covered) - {label.mode_id for label in each.labels} for each in from_sheet),
            "rounds": len({(r.trace_id, r.annotator, r.source) for r in from_sheet}) < len(from_sheet),
        }
        self.seen.update(name for name, holds in facts.items() if holds)

    def add(self, other: "FileMerge") -> None:
        self.report.add_counts(other.report)
        self.seen |= other.seen
        self.remarks.left_out += other.remarks.left_out
        for ours, theirs in (
            (self.remarks.warnings, other.remarks.warnings),
            (self.remarks.refusals, other.remarks.refusals),
        ):
            for kind, examples in theirs.items():
                ours[kind] += examples


@operation(lead=True)
def merge_basis(ctx: Context) -> tuple[int, ...]:
    """Changes when a dry run may have gone out of date, short of every tag that somebody saves."""
    return ctx.store.labels.revision("traces", "codebooks", "label_imports")


def merge_facts(
    stored: Iterable[TraceRow], facts: dict[int, list[tuple[FileMerge, TraceFacts]]]
) -> list[tuple[TraceRow, TraceRow]]:
    changed = []
    for before in stored:
        row = before
        for file_merge, given in facts[before.trace_key]:
            earlier, row = row, with_facts(row, given, file_merge.remarks)
            file_merge.report.traces_updated += row != earlier
        if row != before:
            changed.append((before, row))
    return changed


def check_spans(ctx: Context, work: dict[int, list[tuple[FileMerge, Incoming]]]) -> None:
    def points_at_text(review: Review) -> bool:
        return bool(review.attributions or review.before_reveal) or any(
            label.span or label.quote for label in review.labels
        )

    wanted = [key for key, pairs in work.items() if any(points_at_text(item.review) for _, item in pairs)]
    stored = turns.read(ctx.store, wanted)
    as_first_read = with_first_turns(ctx.store, list(stored))
    fingerprint_of = fingerprints.read(ctx.store.content, list(stored))
    for key, found in stored.items():
        items = [item for _, item in work[key]]
        versions = TurnsVersions(ctx.store, found, items, key in as_first_read, fingerprint_of.get(key, ""))
        # A check moves its item's spans, so all are chosen first.
        for (file_merge, item), span_check in zip(work[key], list(map(versions.check_for, items)), strict=True):
            span_check.check(item, file_merge.remarks)
    for pairs in work.values():
        pairs[:] = for_whole_run(ctx.store, pairs)


def uses(review: Review, mode_id: str) -> bool:
    in_header = mode_id in review.modes_covered or mode_id in review.unsure or mode_id in review.before_reveal
    return in_header or any(label.mode_id == mode_id for label in review.labels)


def merge_reviews(
    stored: dict[str, Review],
    withdrawn: dict[str, dict[str, Any]],
    pairs: list[tuple[FileMerge, Incoming]],
    codebook: Codebook,
    stamp: str,
) -> list[tuple[Review, Review]]:
    """The reviews that changed, before and after. `stored` is brought up to date on the way."""
    changed: dict[str, Review] = {}
    told: dict[str, tuple[FileMerge, Incoming]] = {}
    for file_merge, item in pairs:
        new, review_id = item.review, item.review.review_id
        before = stored.get(review_id) or Review(new.trace_id, new.annotator, new.source, new.round)
        is_withdrawn = bool(new.updated_at) and review_id in withdrawn and review_id not in stored
        start = replace(before, **withdrawn[review_id]) if is_withdrawn else before
        after = replace(
            start, labels=[*start.labels], details={**start.details}, deleted_labels={**start.deleted_labels}
        )
        if new.updated_at:
            findings = merge_from_export(after, item, file_merge.batch.table, codebook, stamp)
            told.setdefault(review_id, (file_merge, item))
        else:
            findings = merge_from_sheet(after, item, file_merge.batch, codebook, stamp)
        if findings in ([(EMPTY, "")], [(KEPT, "")]):
            # A row that was refused is counted already.
            if rows := len(item.part_lines) or int(item.refused_modes is None or file_merge.batch.table == "sheet"):
                file_merge.remarks.leave_out(findings[0][0], f"line {item.line}", rows)
            continue
        _warn_of(findings, file_merge, item, is_counted=review_id in changed)
        if is_withdrawn and _is_empty(after):
            file_merge.report.reviews_unchanged += 1
        elif _count(file_merge.report, before, after, is_counted=review_id in changed):
            stored[review_id] = after
            changed.setdefault(review_id, before)
    for review_id, (file_merge, item) in told.items():
        if review_id in stored:
            _warn_of_awaited(stored[review_id], file_merge, item)
    return [(before, stored[review_id]) for review_id, before in changed.items()]


def _warn_of(findings: list[ImportRemark], file_merge: FileMerge, item: Incoming, *, is_counted: bool) -> None:
    for kind, detail in dict.fromkeys(findings):
        if kind != CORRECTED or detail or not is_counted:
            file_merge.remarks.warn(kind, f"line {item.line} {detail}".rstrip())


def _is_empty(review: Review) -> bool:
    written = review.labels or review.attributions or review.unsure or review.outcome or review.memo
    return review.status == "in_progress" and not written


def _warn_of_awaited(review: Review, file_merge: FileMerge, item: Incoming) -> None:
    lacking = awaited.read(review.details, review.updated_at)
    if lacking.verdicts:
        file_merge.remarks.warn(AWAITS_LABELS, f"line {item.line} by {quoted(item.review.annotator)}")
    if lacking.attributions:
        file_merge.remarks.warn(AWAITS_ATTRIBUTIONS)
    if lacking.alone and file_merge.batch.table == "labels":
        file_merge.remarks.warn(AWAITS_REVIEWS)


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


def check_whole_file(file_merge: FileMerge) -> None:
    is_list = file_merge.batch.table == "label list" or (
        file_merge.batch.table == "labels" and file_merge.report.reviews_added
    )
    if is_list and "ticks" in file_merge.seen and "noes" not in file_merge.seen:
        file_merge.remarks.warn(NO_NOES)
    if file_merge.report.reviews_added and "rounds" in file_merge.seen:
        file_merge.remarks.warn(ROUNDS_UNORDERED)
