"""Work that was done on the turns that a trace had before a re-read: in a browser, by a machine, or in an export."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import asdict

from masft_core.errors import MasftError, OutdatedError
from masft_core.model import Review
from masft_core.review import changes
from masft_core.review.changes import Change
from masft_core.review.span_mapping import Follower, UnplacedError
from masft_core.runtime.operations import Context, operation
from masft_core.store.content import fingerprints, turns
from masft_core.store.labels import rereads, traces
from masft_core.store.labels.rereads import FormerTurnsVersion
from masft_core.store.store import Store

READ_AGAIN = "This trace has been read again since the page opened it, and its turns have changed."


def is_current(store: Store, trace_id: str, turns_version: str) -> bool:
    return (
        trace_id not in rereads.redirects(store)
        and rereads.current_turns_versions(store).get(trace_id, "") == turns_version
    )


@operation()
def require_turns_version(ctx: Context, trace_id: str, turns_version: str) -> None:
    """A page must not draw anything that counts other turns than it shows."""
    if not is_current(ctx.store, trace_id, turns_version):
        raise OutdatedError(READ_AGAIN)


def follower_from(store: Store, former: FormerTurnsVersion) -> Follower:
    old = fingerprints.find(store.content, former.trace_id, former.fingerprint)
    if old is None:
        raise UnplacedError("the project does not have its earlier turns")
    new = traces.key_of(store, rereads.current_id(store, former.trace_id))
    found = turns.read(store, [old, new])
    return Follower(found[old], found[new])


def _former(store: Store, trace_id: str, turns_version: str) -> FormerTurnsVersion:
    for former in rereads.former_turns_versions(store).get(trace_id, ()):
        if former.cut == turns_version:
            return former
    raise UnplacedError("the project does not have its earlier turns")


def turn_of_piece(store: Store, trace_id: str, turn: int) -> int:
    """Where a link to a piece of a run leads in the whole: to that turn if it can be found, else to the first."""
    with suppress(UnplacedError):
        for former in rereads.former_turns_versions(store).get(trace_id, ())[-1:]:
            return follower_from(store, former).turn(turn)
    return 0


def still_current(store: Store, reviews: Iterable[Review], turns_versions: Mapping[str, str]) -> Iterator[Review]:
    """Machines' reviews on today's turns. One that cannot follow, or saw only a piece, waits for the next run."""
    for review in reviews:
        if is_current(store, review.trace_id, turns_versions[review.trace_id]):
            yield review
            continue
        with suppress(UnplacedError):
            if not (former := _former(store, review.trace_id, turns_versions[review.trace_id])).is_piece:
                yield follower_from(store, former).review(review, review.trace_id)


def current_change(store: Store, change: Change) -> Change:
    """The change as it would have been made on today's turns."""
    if is_current(store, change.trace_id, change.cut):
        return change
    try:
        former = _former(store, change.trace_id, change.cut)
        moved = _moved_fields(store, former, change)
    except UnplacedError as error:
        raise MasftError(f"{READ_AGAIN} Make this change again, because {error}.") from None
    return change.model_copy(update={**moved, "trace_id": rereads.current_id(store, change.trace_id)})


def _moved_fields(store: Store, former: FormerTurnsVersion, change: Change) -> dict[str, object]:
    if former.is_piece and isinstance(change, changes.SetAttributions | changes.SetReview | changes.SetStatus):
        raise UnplacedError("it speaks for a whole run, of which the page showed a part")
    if isinstance(change, changes.PutLabel) and (given := change.label.span):
        follower = follower_from(store, former)
        span = follower.span(given.span)
        if change.label.quote not in (None, given.span.quote(follower.old.texts)):
            raise UnplacedError("the selected text is not where the page says")
        return {"label": change.label.model_copy(update={"span": changes.SpanFields(**asdict(span)), "quote": None})}
    if isinstance(change, changes.SetAttributions):
        follower = follower_from(store, former)
        return {
            "attributions": [
                cause if cause.turn is None else cause.model_copy(update={"turn": follower.turn(cause.turn)})
                for cause in change.attributions
            ]
        }
    if isinstance(change, changes.Decide) and (cause := cause_named(change.suggestion_id)):
        review_id, turn, agent = cause
        return {"suggestion_id": f"{review_id}:{follower_from(store, former).turn(turn)}:{agent}"}
    return {}


def cause_named(suggestion_id: str) -> tuple[str, int, str] | None:
    """The review, turn and agent by which the page names a proposed cause. A label's name starts with a source."""
    review_id, turn, agent = [*suggestion_id.split(":", 2), "", ""][:3]
    return (review_id, int(turn), agent) if review_id.startswith("x") and turn.isdecimal() else None
