"""Everything that points into a run's old turns, as it will point into the new ones. Nothing is written here."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from masft_core.importing.labels.merging.undo import ImportChanges
from masft_core.model import MACHINE_SOURCES, Review, Turn
from masft_core.review.joining import by_review_id, joined
from masft_core.review.span_mapping import Follower, UnplacedError
from masft_core.review.storage import basis, is_stale
from masft_core.review.turns_version import cause_named
from masft_core.store.labels.remarks import StoredDecision
from masft_core.store.labels.traces import TraceRow


class WorkInTheWayError(UnplacedError):
    """Its message may be shown to somebody who is blind on the trace. `which` says whose work it is, and where."""

    def __init__(self, message: str, which: str) -> None:
        super().__init__(message)
        self.which = which


@dataclass
class StoredPiece:
    """A stored trace, and all the work on it."""

    row: TraceRow
    turns: list[Turn]
    reviews: list[Review] = field(default_factory=list)
    decisions: list[StoredDecision] = field(default_factory=list)
    imports: dict[int, ImportChanges] = field(default_factory=dict)
    """What undoing each label import would bring back, by the import's number."""


@dataclass
class Moved:
    reviews: list[Review] = field(default_factory=list)
    decisions: list[StoredDecision] = field(default_factory=list)
    imports: dict[int, ImportChanges] = field(default_factory=dict)
    renames: list[str] = field(default_factory=list)
    """A sentence for each blamed agent whose name means something else now."""
    has_partial_reviews: bool = False


def moved(pieces: Sequence[StoredPiece], turns: list[Turn]) -> Moved:
    """The work on these pieces, on the turns of the whole, which keeps the first one's id. Raises `UnplacedError`."""
    trace_id, result = pieces[0].row.trace_id, Moved()
    all_reviews: list[Review] = []
    stale: set[str] = set()
    for piece in pieces:
        if not (piece.reviews or piece.imports):
            continue
        follower = Follower(piece.turns, turns)
        pairs = [(review, _review(follower, review, trace_id)) for review in piece.reviews]
        if _length(turns) > _length(piece.turns):
            pairs = [(old, _no_verdict(new) if _is_a_models_answer(new) else new) for old, new in pairs]
        all_reviews += [new for _, new in pairs]
        stale |= {new.review_id for old, new in pairs if _is_stale(old, piece.reviews)}
        result.decisions += _decisions(follower, piece, {old.review_id: new.review_id for old, new in pairs})
        result.renames += [note for old, new in pairs for note in _renamed(follower, old, new)]
        for number, changes in piece.imports.items():
            _add_import(
                result.imports.setdefault(number, ImportChanges(trace=changes.trace)), follower, changes, trace_id
            )
    result.reviews = list(by_review_id(all_reviews).values())
    for review in result.reviews:
        if review.review_id not in stale and _is_stale(review, result.reviews):
            review.details["rests_on"] = basis(_versions(review, result.reviews))
    result.has_partial_reviews = _has_partial(all_reviews, len(pieces))
    return result


def _length(turns: Sequence[Turn]) -> int:
    return sum(len(turn.text) for turn in turns)


def _is_a_models_answer(review: Review) -> bool:
    """One that was asked for here, and so can be asked for again."""
    return review.source == "model" and "prompt_hash" in review.details


def _no_verdict(review: Review) -> Review:
    """The model has not read all that the trace now holds. Its suggestions stay."""
    return replace(review, status="in_progress", finished_at="")


def _has_partial(reviews: Sequence[Review], n_pieces: int) -> bool:
    """Whether somebody finished a review of some of the pieces only."""
    finished = Counter(each.review_id for each in reviews if each.status == "finished" and each.source == "human")
    return any(count < n_pieces for count in finished.values())


def _review(follower: Follower, review: Review, trace_id: str) -> Review:
    try:
        return follower.review(review, trace_id)
    except UnplacedError as error:
        kind = "a machine's suggestion" if review.source in MACHINE_SOURCES else "somebody's span or cause"
        which = f"In the review by {review.annotator}, {error}."
        raise WorkInTheWayError(f"{kind} has no certain place in the new turns", which) from error


def _versions(adjudication: Review, reviews: Sequence[Review]) -> list[tuple[str, str]]:
    behind = ("human", "finished", adjudication.round)
    return [(item.review_id, item.updated_at) for item in reviews if (item.source, item.status, item.round) == behind]


def _is_stale(review: Review, reviews: Sequence[Review]) -> bool:
    is_adjudication = (review.source, review.status) == ("adjudicated", "finished")
    return is_adjudication and is_stale(review.details, review.finished_at, _versions(review, reviews))


def _decisions(follower: Follower, piece: StoredPiece, review_ids: dict[str, str]) -> Iterator[StoredDecision]:
    for decision in piece.decisions:
        suggestion_id = decision["suggestion_id"]
        if cause := cause_named(suggestion_id):
            proposer, turn, agent = cause
            try:
                suggestion_id = f"{review_ids.get(proposer, proposer)}:{follower.turn(turn)}:{agent}"
            except UnplacedError:
                continue  # nobody proposes this cause any more, or their review would not have been placed
        review_id = review_ids.get(decision["review_id"], decision["review_id"])
        yield decision | {"review_id": review_id, "suggestion_id": suggestion_id}


def _add_import(whole: ImportChanges, follower: Follower, changes: ImportChanges, trace_id: str) -> None:
    pairs = {after.review_id: (before, after) for before, after in whole.reviews}
    for pair in changes.reviews:
        before, after = (_review(follower, review, trace_id) for review in pair)
        if other := pairs.get(after.review_id):
            before, after = joined(other[0], before), joined(other[1], after)
        pairs[after.review_id] = before, after
    whole.reviews = list(pairs.values())


def _renamed(follower: Follower, old: Review, new: Review) -> Iterator[str]:
    """Whom somebody blamed is their judgement, so it stays. They are told if that name means something else now."""
    if old.source in MACHINE_SOURCES:
        return
    blames = [(was.agent, was.turn, now.turn) for was, now in zip(old.attributions, new.attributions, strict=True)]
    blames += [
        (was.agent, was.span.start_turn, now.span.start_turn) if was.span and now.span else (was.agent, None, None)
        for was, now in zip(old.labels, new.labels, strict=True)
    ]
    before, after = follower.old_turns, follower.new_turns
    gone = {turn.speaker for turn in before} - {turn.speaker for turn in after}
    for agent, was, now in blames:
        if was is not None and now is not None and before[was].speaker == agent != after[now].speaker:
            yield f"“{agent}” is blamed for what “{after[now].speaker}” says in the new turns."
        elif agent in gone:
            yield f"“{agent}” is blamed, and no speaker of the new turns has that name."
