"""Merging a review from an export, which says when each field and label was last changed. The later change wins."""

from dataclasses import replace

from masft_core.codebook import Codebook
from masft_core.importing.labels.merging.from_sheet import is_from_a_file
from masft_core.importing.labels.values import MATRIX_TIME, STAND_IN, ImportRemark, Incoming, LabelTableKind, quoted
from masft_core.model import AWAITED, MACHINE_SOURCES, Attribution, Label, Review
from masft_core.reports.counting import awaited
from masft_core.reports.counting.awaited import Awaited
from masft_core.review import field_times
from masft_core.review.field_times import FIELDS, Times, is_blank, take, times

OLDER = "{n} {review has|reviews have} a later version in this project, whose changes stay"
EDITED = (
    "{n} {review differs|reviews differ} from the same version in this project, as after an edit to the exported "
    "file. The project's version stays; make such changes on the review page"
)
CLASH = "{n} {field was|fields were} filled in both here and in the file. The later stays, and this gives way"
REPLACED = "{n} {review|reviews} from a sheet gave way to a later sheet's, by the same annotator"
COMBINED = (
    "{n} {review comes|reviews come} from different sheets here and in the file. Both count, so a mode is present if "
    "either says so"
)


def merge_from_export(
    review: Review, item: Incoming, table: LabelTableKind, codebook: Codebook, stamp: str
) -> list[ImportRemark]:
    """Bring `review`, which may be new and empty, up to date. Returns the warnings that are due."""
    new, was = item.review, review.updated_at
    field_times.fill_in(new)
    lacking = awaited.read(review.details, was)
    review.details.pop(AWAITED, None)
    both_from_files = is_from_a_file(review) and is_from_a_file(new)
    # Two projects that read the same labels from one trace file stamp them with different times.
    if both_from_files and new.updated_at != was and _says_the_same(review, item, table):
        _restamp(review, new)
    is_newer, is_older = new.updated_at > review.updated_at, new.updated_at < review.updated_at
    is_whole = _later_is_whole(review, new, both_from_files)
    is_combined = both_from_files and not is_whole and new.updated_at != review.updated_at
    findings: list[ImportRemark] = [(OLDER, "")] if is_older and not is_combined else []
    if is_whole and is_newer:
        findings += _give_way(review, new, both_from_files)

    finish, is_replaced = review.finished_at, is_whole and is_older
    for name in _fields_to_merge(item, table, is_replaced):
        findings += _merge_field(review, item, name, is_newer, codebook)
    if was == MATRIX_TIME == new.updated_at:
        review.finished_at, review.codebook = new.finished_at, new.codebook
    if not is_replaced:
        if _merge_labels(review, new, codebook):
            findings.append((EDITED, ""))
        if table == "reviews":
            _merge_reveal(review, new)
        if is_newer or (is_older and review.finished_at != finish):
            lacking = _awaited_of(review, item, was, lacking.alone, is_newer)
        _note_arrival(review, item, table, lacking, is_older)
    review.updated_at = max(review.updated_at, new.updated_at)
    if is_combined:
        # As a version of its own, neither sheet can replace it any more.
        review.updated_at = max(stamp, review.updated_at)
        findings.append((COMBINED, ""))
    awaited.write(review.details, replace(lacking, version=review.updated_at))
    return findings


def _give_way(review: Review, new: Review, both_from_files: bool) -> list[ImportRemark]:
    """Empty a review that a later version replaces whole."""
    is_another_sheet = both_from_files and review.updated_at != MATRIX_TIME and not _began_together(review, new)
    review.labels = [label for label in review.labels if label.origin == STAND_IN]
    for name in FIELDS if review.source in MACHINE_SOURCES else ["status"]:
        take(review, Review("", ""), name, Times())
    return [(REPLACED, "")] if is_another_sheet else []


def _fields_to_merge(item: Incoming, table: LabelTableKind, is_replaced: bool) -> list[str]:
    """`is_replaced` says that the project has a later version, which replaced the file's whole."""
    names = field_times.carried(table, item.n_attributions)
    if not is_replaced:
        return names
    return [] if item.review.source in MACHINE_SOURCES else [name for name in names if name != "status"]


def _awaited_of(review: Review, item: Incoming, was: str, is_alone: bool, is_newer: bool) -> Awaited:
    """What the other tables of the item's export have yet to bring. `was` is the review's time before the merge."""
    lacking = Awaited(was, item.review.updated_at, attributions=item.n_attributions, alone=is_alone or not was)
    lacking.labels, lacking.verdicts = item.n_labels, bool(item.n_labels) and was != MATRIX_TIME
    _count_labels(review, item, lacking, is_newer)
    return lacking


def _note_arrival(review: Review, item: Incoming, table: LabelTableKind, lacking: Awaited, is_older: bool) -> None:
    """Take what this table brings off the list of what the review waits for."""
    if item.review.updated_at < (lacking.export or review.updated_at):
        return
    if table == "labels":
        _count_labels(review, item, lacking, not is_older)
    elif len(item.review.attributions) >= item.n_attributions:
        lacking.attributions = 0
    if table == "reviews":
        lacking.alone = False


def _began_together(review: Review, new: Review) -> bool:
    return times(review, "status").first == times(new, "status").first


def _later_is_whole(review: Review, new: Review, both_from_files: bool) -> bool:
    """Whether the later version replaces the earlier: a machine's run, or a sheet that answers all the earlier did."""
    earlier, later = sorted((review, new), key=lambda version: version.updated_at)
    if review.source in MACHINE_SOURCES or earlier.updated_at == MATRIX_TIME:
        return True
    return both_from_files and (_began_together(review, new) or set(earlier.modes_covered) <= set(later.modes_covered))


def _says_the_same(review: Review, item: Incoming, table: LabelTableKind) -> bool:
    new = item.review
    return (
        (review.source not in MACHINE_SOURCES or bool(review.credit))
        and MATRIX_TIME not in (review.updated_at, new.updated_at)
        and not review.deleted_labels
        and not new.deleted_labels
        and "imported_at" not in review.details
        and set(review.modes_covered) == set(new.modes_covered)
        and (len(review.labels), len(review.attributions)) == (item.n_labels, item.n_attributions)
        and {label.label_id for label in new.labels} <= {label.label_id for label in review.labels}
        and set(map(_blame, new.attributions)) <= set(map(_blame, review.attributions))
        and (table != "reviews" or review.memo == new.memo)
    )


def _restamp(review: Review, new: Review) -> None:
    review.updated_at, review.finished_at, review.codebook = new.updated_at, new.finished_at, new.codebook
    review.labels, review.changed_at = [replace(label, updated_at=new.updated_at) for label in review.labels], {}
    field_times.fill_in(review)


def _merge_field(review: Review, item: Incoming, name: str, is_newer: bool, codebook: Codebook) -> list[ImportRemark]:
    new = item.review
    ours, theirs = times(review, name), times(new, name)
    if name == "attributions" and len(new.attributions) < item.n_attributions:
        # Some rows are missing or were refused. The rest stand in until all arrive.
        if not ours.last and new.attributions:
            take(review, new, name, Times("", MATRIX_TIME))
        return []
    old = replace(review)
    field_times.merge(review, new, name, is_newer)
    if name == "status" and new.source not in MACHINE_SOURCES and not (is_from_a_file(old) or is_from_a_file(new)):
        # In the app a mode that was looked for stays so, also when the review is opened again.
        review.modes_covered = tuple(dict.fromkeys((*old.modes_covered, *new.modes_covered)))
    if is_blank(old, name) != is_blank(new, name):
        return [(EDITED, "")] if name == "status" and ours.last == theirs.last and is_blank(new, name) else []
    if name in ("status", "unsure"):
        _merge_modes(review, old, new, name, codebook)
        return []
    return _differences(review, old, new, name)


def _merge_modes(review: Review, old: Review, new: Review, name: str, codebook: Codebook) -> None:
    """A mode that this project lacked at an earlier import joins at a later one. Two finishes each vouch for theirs."""
    ours, theirs = times(old, name), times(new, name)
    is_tie = ours.last == theirs.last
    both_vouch = old.status == "finished" and (ours.first != theirs.first or not is_from_a_file(old))
    if name == "status" and (is_tie or both_vouch):
        review.modes_covered = tuple(dict.fromkeys((*review.modes_covered, *old.modes_covered, *new.modes_covered)))
    elif name == "unsure" and is_tie:
        unsure = {codebook.current(mode).id for mode in review.unsure}
        review.unsure += tuple(mode for mode in new.unsure if codebook.current(mode).id not in unsure)


def _differences(review: Review, old: Review, new: Review, name: str) -> list[ImportRemark]:
    """The warning that is due if both versions fill in a field, and neither follows from the other."""
    ours, theirs = times(old, name), times(new, name)
    if _wording(old, name) == _wording(new, name):
        return []
    if ours.last == theirs.last:
        return [(EDITED, "")]
    earlier, later = (old, new) if theirs.last > ours.last else (new, old)
    is_news = times(earlier, name).last < field_times.all_times(later, name).first
    if name != "details" and is_news and times(review, name).last == times(later, name).last:
        return [(CLASH, f"{name} {quoted(_wording(earlier, name))}")]
    return []


def _wording(review: Review, name: str) -> str:
    if name == "attributions":
        return "; ".join(
            f"{agent or ''} at turn {turn} {why}" for _, agent, turn, why in map(_blame, review.attributions)
        )
    return str(sorted(review.details.items()) if name == "details" else getattr(review, name))


def _blame(attribution: Attribution) -> tuple[object, ...]:
    return attribution.rank, attribution.agent or None, attribution.turn, attribution.reason


def _content(label: Label, codebook: Codebook) -> tuple[object, ...]:
    return codebook.current(label.mode_id).id, label.span, label.agent or None, label.note


def _merge_labels(review: Review, new: Review, codebook: Codebook) -> bool:
    """Label by label, so that work on two laptops adds up. True if one differs with no later time to show for it."""
    labels, gone, edited = {label.label_id: label for label in review.labels}, review.deleted_labels, False
    own_modes = {label.mode_id for label in review.labels if label.origin != STAND_IN}
    for label_id, time in new.deleted_labels.items():
        gone[label_id] = max(time, gone.get(label_id, ""))
    for label in new.labels:
        label.updated_at = label.updated_at or new.updated_at
        known = labels.get(label.label_id)
        if known is None:
            if label.origin != STAND_IN or label.mode_id not in own_modes:
                labels[label.label_id] = label
        elif label.updated_at > known.updated_at:
            labels[label.label_id] = label
        elif label.updated_at == known.updated_at:
            edited |= _content(label, codebook) != _content(known, codebook)
    for label_id in labels.keys() & gone.keys():
        del (labels if gone[label_id] >= labels[label_id].updated_at else gone)[label_id]
    review.labels = _without_replaced_stand_ins(labels, new, codebook)
    return edited


def _without_replaced_stand_ins(labels: dict[str, Label], new: Review, codebook: Codebook) -> list[Label]:
    arrived = {label.label_id for label in new.labels}
    arrived_modes = {codebook.current(label.mode_id).id for label in new.labels if label.label_id in labels}
    return [
        label
        for label in labels.values()
        if label.origin != STAND_IN or label.label_id in arrived or label.mode_id not in arrived_modes
    ]


def _count_labels(review: Review, item: Incoming, lacking: Awaited, is_latest: bool) -> None:
    """End the wait if the review has all its labels. Until it has, a mode without one cannot count as absent."""
    arrived = {label.label_id for label in item.review.labels}
    own = [label for label in review.labels if label.origin != STAND_IN or label.label_id in arrived]
    if len(arrived) >= item.n_labels or (is_latest and len(own) >= item.n_labels):
        review.labels, lacking.labels, lacking.verdicts = own, 0, False


def _merge_reveal(review: Review, new: Review) -> None:
    """Blindness ends at the first reveal on any laptop."""
    if new.revealed_at and (not review.revealed_at or new.revealed_at < review.revealed_at):
        review.revealed_at, review.before_reveal = new.revealed_at, new.before_reveal or review.before_reveal
    elif not review.before_reveal or new.revealed_at == review.revealed_at:
        review.before_reveal = max(review.before_reveal, new.before_reveal, key=len)
