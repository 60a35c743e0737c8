"""One annotator's reviews of several pieces of a run, as one review of the whole."""

from collections.abc import Iterable
from dataclasses import replace

from masft_core.model import MACHINE_SOURCES, Label, Review, stable_id
from masft_core.review import field_times
from masft_core.review.span_mapping import UnplacedError
from masft_core.review.storage import snapshot_of, while_blind


def by_review_id(reviews: Iterable[Review]) -> dict[str, Review]:
    found: dict[str, Review] = {}
    for review in reviews:
        found[review.review_id] = joined(found[review.review_id], review) if review.review_id in found else review
    return found


def joined(first: Review, second: Review) -> Review:
    """Nothing that either says is lost, and it vouches only for what both do. One without a time is no review."""
    if not (first.updated_at and second.updated_at):
        return first if first.updated_at else second
    if first.outcome and second.outcome and first.outcome != second.outcome:
        raise UnplacedError("somebody gave its pieces different outcomes")
    labels, causes = _all_labels(first, second), [*first.attributions, *second.attributions]
    if first.source in MACHINE_SOURCES:
        causes.sort(key=lambda cause: cause.rank)
    either = dict.fromkeys((*first.modes_covered, *second.modes_covered))
    vouched = {*first.modes_covered} & {*second.modes_covered} | {label.mode_id for label in labels}
    status = first.status if first.status == second.status else "in_progress"
    whole = replace(
        first,
        status=status,
        modes_covered=tuple(mode for mode in either if mode in vouched),
        unsure=tuple(sorted({*first.unsure, *second.unsure})),
        has_spans=first.has_spans and second.has_spans,
        outcome=first.outcome or second.outcome,
        memo="\n\n".join(dict.fromkeys(filter(None, (first.memo, second.memo)))),
        credit=first.credit or second.credit,
        details=second.details | first.details,
        updated_at=max(first.updated_at, second.updated_at),
        finished_at=max(first.finished_at, second.finished_at) if status == "finished" else "",
        revealed_at=min(filter(None, (first.revealed_at, second.revealed_at)), default=""),
        labels=labels,
        attributions=[replace(cause, rank=rank) for rank, cause in enumerate(causes, 1)],
        deleted_labels=second.deleted_labels | first.deleted_labels,
    )
    for label in labels:
        whole.deleted_labels.pop(label.label_id, None)
    for name in field_times.FIELDS:
        field_times.set_times(
            whole, name, field_times.all_times(first, name).joined(field_times.all_times(second, name))
        )
    if first.before_reveal or second.before_reveal:
        whole.before_reveal = snapshot_of(joined(while_blind(first), while_blind(second)))
    return whole


def _all_labels(first: Review, second: Review) -> list[Label]:
    """A label of the second review gets a new id if the first has used its id."""
    taken = {*(label.label_id for label in first.labels), *first.deleted_labels}
    return first.labels + [
        replace(label, label_id=stable_id(label.label_id, len(taken))) if label.label_id in taken else label
        for label in second.labels
    ]
