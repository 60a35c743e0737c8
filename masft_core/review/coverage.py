"""Which modes a finished review speaks of, and which it still owes a look for."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace

from masft_core.codebook import Codebook
from masft_core.model import Review
from masft_core.review import field_times
from masft_core.review.storage import basis, is_stale, snapshot_of
from masft_core.store.database import Reader, Transaction
from masft_core.store.labels import codebooks, history, reviews

IN_VIEW = "answer in view: "
"""With a mode's id, the key in a review's `details` that names the judge whose answer its annotator had in view."""
SUGGESTED = "suggestion in view: "
"""The same for an answer that stood as a suggestion on the review page."""


@dataclass(frozen=True)
class Debt:
    """A finished review that came before some modes. They are given by id."""

    key: int
    review: Review
    """Without its labels."""
    unchecked: list[str]
    tagged: list[str]
    """Those that it has a label of, so that nobody need look again."""


def coverable(db: Reader, codebook: Codebook, round_name: str) -> set[str]:
    """The modes that a review in this round can cover. A team's round keeps those it began with, until it ends."""
    kept = {codebook.current(mode_id).id for mode_id in codebooks.ids_kept_by(db, round_name) & codebook.by_id.keys()}
    # A lead who has replaced the whole taxonomy has left nothing to keep.
    if any(mode.id in kept for mode in codebook.categorised):
        return {mode.id for mode in codebook.entries if codebook.current(mode.id).id in kept}
    return set(codebook.by_id)


def cover(review: Review, codebook: Codebook, mode_ids: Iterable[str]) -> None:
    covered = {*review.modes_covered, *mode_ids}
    review.modes_covered = tuple(mode_id for mode_id in codebook.by_id if mode_id in covered)


def only_answers(review: Review) -> bool:
    """Whether all that it says are verdicts on a judge's answers."""
    return bool(review.modes_covered) and all(IN_VIEW + mode_id in review.details for mode_id in review.modes_covered)


def ids_of_answers(db: Reader, annotator: str) -> list[str]:
    """Somebody's reviews that only answer questions on the Ask page. Their traces still wait to be reviewed."""
    return [review.review_id for review in reviews.own_with_detail(db, annotator, IN_VIEW) if only_answers(review)]


def debts(db: Reader, codebook: Codebook, annotator: str) -> list[Debt]:
    """Oldest first. A review that only answers questions on the Ask page owes nothing."""
    found, allowed = [], dict[str, set[str]]()
    for key, review, labelled in reviews.not_covering(db, annotator, [mode.id for mode in codebook.modes]):
        if only_answers(review):
            continue
        if review.round not in allowed:
            allowed[review.round] = coverable(db, codebook, review.round)
        covered, tagged = ({codebook.current(each).id for each in ids} for ids in (review.modes_covered, labelled))
        if lacking := [mode.id for mode in codebook.modes if mode.id in allowed[review.round] - covered]:
            unchecked = [mode_id for mode_id in lacking if mode_id not in tagged]
            found.append(Debt(key, review, unchecked, [mode_id for mode_id in lacking if mode_id in tagged]))
    return found


def cover_tagged(tx: Transaction, codebook: Codebook, annotator: str, mode_ids: Collection[str], stamp: str) -> None:
    """Count the earlier reviews that have a tag of these modes, as far as a recheck has come.

    Were they counted sooner, a share would rest on the traces in which the mode was found.
    """
    passed = set(mode_ids)
    for debt in debts(tx, codebook, annotator):
        passed.difference_update(debt.unchecked)
        if due := passed.intersection(debt.tagged):
            before = reviews.read(tx, {debt.key: debt.review.trace_id}, debt.review.review_id)[debt.review.review_id]
            review = replace(before, updated_at=stamp)
            if before.revealed_at and not before.before_reveal:
                review.before_reveal = snapshot_of(before)
            cover(review, codebook, due)
            keep_settled(tx, debt.key, before, stamp)
            _store(tx, debt.key, before, review)
            history.record(tx, annotator, "cover", {"review_id": review.review_id, "modes": sorted(due)}, debt.key)


def keep_settled(tx: Transaction, key: int, rechecked: Review, stamp: str) -> None:
    """Before a recheck is stored. It changes no label, so an adjudication that held before it still does."""
    finished = [
        review
        for review in reviews.read(tx, {key: rechecked.trace_id}, whole=False).values()
        if (review.status, review.round) == ("finished", rechecked.round)
    ]
    versions = {review.review_id: review.updated_at for review in finished if review.source == "human"}
    for final in finished:
        is_settled = final.source == "adjudicated" and not is_stale(final.details, final.finished_at, versions.items())
        if is_settled and rechecked.review_id in versions:
            rests_on = basis((versions | {rechecked.review_id: stamp}).items())
            _store(tx, key, final, replace(final, details=final.details | {"rests_on": rests_on}, updated_at=stamp))


def _store(tx: Transaction, key: int, before: Review, after: Review) -> None:
    field_times.note_changes(before, after)
    reviews.put_header(tx, key, after, reviews.review_record(before))
