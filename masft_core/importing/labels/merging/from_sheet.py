"""Merging a review from a sheet, a list or a matrix. These carry no times, so they never change work in the app."""

from dataclasses import replace

from masft_core.codebook import Codebook
from masft_core.importing.labels.values import MATRIX_TIME, STAND_IN, ImportRemark, Incoming, LabelBatch
from masft_core.model import Label, Review, stable_id
from masft_core.reports.counting import awaited
from masft_core.review import field_times

KEPT = (
    "{n} {review is|reviews are} already in this project, from the app or an export, and {differs|differ} from the "
    "file. {It stays as it is|They stay as they are}. To keep both, import the file under another annotator's name "
    "or round"
)
CORRECTED = "{n} {review|reviews} from an earlier import {was|were} changed to agree with this file"
EMPTY = "{n} {row holds|rows hold} no verdict and {was|were} left out"
NO_NOES = (
    "It lists what is present, but not what was looked for: it has ticks but no noes. Other modes are unknown, so "
    "the listed ones will show 100%. If a mode that is not listed is absent, import it again and say so "
    "(--blank absent)."
)


def is_from_a_file(review: Review) -> bool:
    """Whether it came from a sheet, a list, a matrix or a trace file, and nobody has changed it in the app since."""
    untouched = not review.has_spans and "" < review.updated_at <= review.finished_at
    return untouched or review.details.get("imported_at") == review.updated_at


def merge_from_sheet(
    review: Review, item: Incoming, batch: LabelBatch, codebook: Codebook, stamp: str
) -> list[ImportRemark]:
    """Apply the file to `review`, which may be new and empty. Returns the warnings that are due."""
    new, is_new = item.review, not review.updated_at
    if item.refused_modes and batch.table != "sheet":
        unproven = set(item.refused_modes) - {label.mode_id for label in new.labels}
        new.modes_covered = tuple(mode for mode in new.modes_covered if mode not in unproven)
    if is_new and batch.table != "matrix" and not _says_something(item, batch):
        return [(EMPTY, "")]
    if batch.table == "matrix":
        return _merge_from_matrix(review, item, batch, codebook, stamp)
    return _apply(review, item, batch, codebook, stamp, stamp)


def _merge_from_matrix(
    review: Review, item: Incoming, batch: LabelBatch, codebook: Codebook, stamp: str
) -> list[ImportRemark]:
    """A matrix replaces an earlier matrix, and adds to a sheet that it agrees with. It overrules nothing else."""
    lacking = awaited.read(review.details, review.updated_at)
    if lacking.alone:
        lacking.alone = False
        awaited.write(review.details, lacking)
    if lacking.verdicts:
        return _settle_from_matrix(review, item.review, lacking, codebook)
    if review.updated_at in ("", MATRIX_TIME):
        return _apply(review, item, batch, codebook, MATRIX_TIME, stamp)
    known, said = _verdicts(review, codebook), _verdicts(item.review, codebook)
    if any(known.get(mode, verdict) != verdict for mode, verdict in said.items()):
        return [(KEPT, "")]
    if said.keys() <= known.keys():
        return []
    if not is_from_a_file(review):
        return [(KEPT, "")]
    return _apply(review, replace(item, asked=tuple(said.keys() - known.keys())), batch, codebook, stamp, stamp)


def _apply(
    review: Review, item: Incoming, batch: LabelBatch, codebook: Codebook, time: str, stamp: str
) -> list[ImportRemark]:
    """`time` dates the changes, and `stamp` the finish."""
    is_new = not review.updated_at
    draft = replace(review, deleted_labels=dict(review.deleted_labels), details=dict(review.details))
    _overlay(draft, item, batch, codebook, time)
    if not is_new and _judgement(draft, codebook) == _judgement(review, codebook):
        return []
    if not is_new and not is_from_a_file(review):
        return [(KEPT, "")]
    draft.updated_at, draft.finished_at = time, stamp if draft.status == "finished" else ""
    if time != MATRIX_TIME:
        draft.details["imported_at"] = time
        field_times.note_changes(review, draft)
    else:
        field_times.set_times(draft, "status", field_times.Times("", MATRIX_TIME))
    findings = [] if is_new else [(CORRECTED, _overwritten(review, draft, codebook))]
    for name in Review.__slots__:
        setattr(review, name, getattr(draft, name))
    return findings


def _overwritten(old: Review, new: Review, codebook: Codebook) -> str:
    """What the review said and says no more."""
    said, says = _verdicts(old, codebook), _verdicts(new, codebook)
    lost = [
        f"{codebook.by_id[mode].code} was {'present' if verdict else 'absent'}"
        for mode, verdict in said.items()
        if says.get(mode) != verdict
    ]
    fields = ("memo", "outcome", "attributions")
    lost += [f"its {name} differed" for name in fields if getattr(old, name) not in (None, "", [], getattr(new, name))]
    return f"({', '.join(lost)})" if lost else ""


def _says_something(item: Incoming, batch: LabelBatch) -> bool:
    new = item.review
    if item.refused_modes is not None and batch.table != "sheet":
        return bool(new.labels or new.attributions)
    return bool(new.modes_covered or new.labels or new.attributions or new.memo or batch.table == "reviews")


def _verdicts(review: Review, codebook: Codebook) -> dict[str, bool]:
    present = {codebook.current(label.mode_id).id for label in review.labels}
    unsure = {codebook.current(mode).id for mode in review.unsure}
    return {mode: mode in present for mode in review.modes_covered if mode not in unsure}


def _judgement(review: Review, codebook: Codebook) -> tuple[dict[str, bool], object]:
    labels = {label.label_id: (label.mode_id, label.span, label.agent, label.note) for label in review.labels}
    return _verdicts(review, codebook), (labels, review.attributions, review.status, review.outcome, review.memo)


def _settle_from_matrix(
    review: Review, new: Review, lacking: awaited.Awaited, codebook: Codebook
) -> list[ImportRemark]:
    """A review whose labels have not arrived takes its verdicts from the matrix meanwhile."""
    labelled = {codebook.current(label.mode_id).id for label in review.labels if label.origin != STAND_IN}
    ticked = {label.mode_id for label in new.labels}
    answerable = {mode for mode in _verdicts(review, codebook) if codebook.by_id[mode].category}
    if review.status != "finished" or answerable - set(new.modes_covered) or labelled & set(new.modes_covered) - ticked:
        return [(KEPT, "")]
    review.labels = [label for label in review.labels if label.origin != STAND_IN]
    review.labels += [
        replace(label, updated_at=MATRIX_TIME)
        for label in new.labels
        if label.mode_id not in labelled and label.label_id not in review.deleted_labels
    ]
    awaited.write(review.details, replace(lacking, verdicts=False))
    return []


def _overlay(review: Review, item: Incoming, batch: LabelBatch, codebook: Codebook, time: str) -> None:
    """The file decides what it speaks of, and the rest stays. A blank speaks of nothing."""
    new, is_new, covered = item.review, not review.updated_at, review.modes_covered
    for name in ("status", "memo", "outcome", "has_spans", "unsure", "credit") if is_new else item.given:
        if is_new or getattr(new, name):
            setattr(review, name, getattr(new, name))
    if batch.table == "attributions":
        if item.refused_modes is None or not review.attributions:
            review.attributions = new.attributions
        return
    if batch.table == "reviews":
        review.modes_covered = new.modes_covered or covered
        return

    asked = set(item.asked)
    if batch.table in ("sheet", "matrix"):
        dropped, added = _changes_by_sheet(review, item, codebook)
    else:
        dropped, added = _changes_by_list(review, item, batch)
        asked |= {codebook.current(label.mode_id).id for label in dropped}
        review.has_spans |= new.has_spans
    _change_labels(review, dropped, added, time)
    if is_new or batch.table != "labels":
        withdrawn = asked - {label.mode_id for label in review.labels} - set(new.modes_covered)
        still = [mode for mode in covered if mode not in withdrawn]
        review.modes_covered = tuple(dict.fromkeys([*still, *new.modes_covered]))


def _changes_by_sheet(review: Review, item: Incoming, codebook: Codebook) -> tuple[list[Label], list[Label]]:
    """The labels to drop and to add. A no drops all of a mode's labels, and an unknown only its tick."""
    new, dropped, present = item.review, [], set()
    unticked = set(item.asked) - {label.mode_id for label in new.labels}
    for label in review.labels:
        present.add(mode := codebook.current(label.mode_id).id)
        is_a_tick = label.origin == STAND_IN or label.label_id == stable_id(review.review_id, label.mode_id)
        if mode in unticked and (is_a_tick or mode in new.modes_covered):
            dropped.append(label)
    return dropped, [label for label in new.labels if label.mode_id in item.asked and label.mode_id not in present]


def _changes_by_list(review: Review, item: Incoming, batch: LabelBatch) -> tuple[list[Label], list[Label]]:
    """The labels to drop and to add. A list replaces its own earlier labels, and the stand-ins for its modes."""
    new, dropped = item.review, []
    listed, ticked = {label.label_id for label in new.labels}, {label.mode_id for label in new.labels}
    for label in review.labels:
        is_its_own = label.origin == batch.file.origin and item.refused_modes is None
        if label.label_id not in listed and (is_its_own or (label.origin == STAND_IN and label.mode_id in ticked)):
            dropped.append(label)
    if batch.table == "label list":
        return dropped, new.labels
    # A label that kept its exported id must not undo its own deletion.
    return dropped, [label for label in new.labels if label.label_id not in review.deleted_labels]


def _change_labels(review: Review, dropped: list[Label], added: list[Label], time: str) -> None:
    labels = {label.label_id: label for label in review.labels}
    for label in dropped:
        del labels[label.label_id]
        review.deleted_labels[label.label_id] = time
    for label in added:
        known = labels.get(label.label_id)
        if known is None or replace(label, updated_at=known.updated_at, origin=known.origin) != known:
            labels[label.label_id] = replace(label, updated_at=time)
            review.deleted_labels.pop(label.label_id, None)
    review.labels = list(labels.values())
