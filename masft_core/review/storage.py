"""Whole reviews: reading those of one trace under the policy, and storing those of machines and files."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import orjson

from masft_core.access import policy
from masft_core.errors import NotAllowedError
from masft_core.model import MACHINE_SOURCES, Attribution, Label, Review, Span, now, stable_id
from masft_core.review import field_times
from masft_core.review.span_mapping import QuoteFollower, TextFinder
from masft_core.runtime.operations import Context, operation
from masft_core.store.content import fingerprints, turns
from masft_core.store.database import Reader, Transaction
from masft_core.store.labels import history, judge_versions, rereads, reviews, traces

REFITTED = (
    "its lost transcript was cut differently. Spans were found by their quotes, and causes have lost their turns, "
    "which their reasons name."
)


@dataclass(frozen=True)
class TraceReviews:
    round: str
    """The round that the actor's work on this trace belongs to."""
    own: Review | None
    suggestions: list[Review]
    """Machine output that the actor may see."""
    others: list[Review]
    """Everyone else's reviews, and the actor's own from other rounds. Empty until a reveal."""
    may_reveal: bool
    revealed: bool


@operation()
def read_reviews(ctx: Context, trace_id: str, reveal: bool = False, in_round: str | None = None) -> TraceReviews:
    """What the review page may show. With `reveal`, other people's labels too, which is recorded.

    `in_round` chooses among the actor's own reviews, and has no say in what else they see.
    """
    key = traces.key_of(ctx.store, trace_id)
    view = policy.visibility_of(ctx, [key])
    if reveal and not view.may_reveal(key):
        raise NotAllowedError("Other people's labels on this trace stay hidden until you finish your own review.")
    with ctx.store.labels.snapshot() as db:
        found = reviews.read(db, {key: trace_id})
    in_round = view.round_of(key) if in_round is None else in_round
    own = found.pop(Review(trace_id, ctx.actor.name, round=in_round).review_id, None)
    allowed = [item for item in found.values() if view.allows(key, item.annotator, item.source, item.round)]
    machines = [
        item for item in allowed if item.source in MACHINE_SOURCES and not judge_versions.split_name(item.annotator)[1]
    ]
    people = [item for item in allowed if item.source not in MACHINE_SOURCES]
    free = [item for item in machines if view.is_free(key, item.annotator, item.source)]
    # A lone user's sample shows its suggestions once it is finished. What they said before stays on record.
    ends_blind_reading = view.works_alone and free and view.round_of(key) and key in view.finished
    if ends_blind_reading or (reveal and (people or len(free) < len(machines))):
        policy.record_reveals(ctx, view, [key])
    return TraceReviews(
        round=in_round,
        own=own,
        suggestions=machines if reveal else free,
        others=people if reveal else [],
        may_reveal=view.may_reveal(key),
        revealed=reveal or key in view.revealed,
    )


@operation(lead=True)
def save_reviews(ctx: Context, whole: Sequence[Review], turns_versions: Mapping[str, str] | None = None) -> None:
    """Store reviews in place of any by the same annotator, source and round. The caller has checked the spans.

    A judge's answer to another version of its prompt is kept.
    `turns_versions` names the turns that each review was made on. If a re-read has replaced them, the review follows.
    """
    from masft_core.review.turns_version import still_current  # `masft import` starts sooner without pydantic

    whole = whole if turns_versions is None else list(still_current(ctx.store, whole, turns_versions))
    with ctx.store.labels.transaction() as tx:
        keys = traces.find_keys(ctx.store, {review.trace_id for review in whole})
        for review in whole:
            traces.key_of(ctx.store, review.trace_id)
        _keep_suggestion_ids(ctx, tx, keys, whole)
        write_reviews(ctx, tx, keys, [*judge_versions.make_room(tx, keys, whole), *whole])


def _keep_suggestion_ids(ctx: Context, db: Reader, keys: dict[str, int], whole: Sequence[Review]) -> None:
    """Machines name a suggestion after its turn, which a re-read changes. People's decisions go by the first name."""
    versions = rereads.current_turns_versions(ctx.store)
    again = [review for review in whole if review.source in MACHINE_SOURCES and review.trace_id in versions]
    stored = reviews.read(db, {keys[review.trace_id]: review.trace_id for review in again}) if again else {}

    def finding(label: Label, source: str) -> object:
        """A detector has one finding in a turn, whichever words it quotes."""
        where = label.span.start_turn if label.span and source == "detector" else label.span
        return ctx.codebook.current(label.mode_id).id, where

    for review in again:
        ids = defaultdict(list)
        for label in sorted(stored[review.review_id].labels if review.review_id in stored else [], key=_order):
            ids[finding(label, review.source)].append(label.label_id)
        for label in sorted((label for label in review.labels if label.span), key=_order):
            known = ids[finding(label, review.source)]
            label.label_id = known.pop(0) if known else stable_id(label.label_id, versions[review.trace_id])


def _order(label: Label) -> tuple[Span, str]:
    return label.span or Span(0, 0, 0, 0), label.note


def write_reviews(ctx: Context, tx: Transaction, keys: dict[str, int], whole: Sequence[Review]) -> None:
    """`save_reviews` inside a transaction. Fills in the codebook and times where they are empty."""
    stamp, title = now(), ctx.codebook.title
    for review in whole:
        review.codebook = review.codebook or title
        review.updated_at = review.updated_at or stamp
        if review.status == "finished":
            review.finished_at = review.finished_at or review.updated_at
        for label in review.labels:
            label.updated_at = label.updated_at or review.updated_at
        field_times.fill_in(review)
    reviews.replace(tx, keys, whole)
    events = [(keys[review.trace_id], "", {"review_id": review.review_id}) for review in whole]
    history.record_many(tx, ctx.actor.name, "store_review", events)


def refit_reviews(ctx: Context, keys: Sequence[int]) -> set[str]:
    """Move reviews to a lost transcript that came back in other turns. Returns the ids of traces on which any moved."""
    store = ctx.store
    sizes, moved = fingerprints.sizes(store.content, keys), set()
    for row in traces.read(store.labels, keys).values():
        key = row.trace_key
        if not (size := sizes.get(key)) or size == (row.n_turns, row.n_chars):
            continue
        follower = QuoteFollower(TextFinder([turn.text for turn in turns.read(store, [key])[key]]))
        turns_version = fingerprints.read(store.content, [key])[key]
        with store.labels.transaction() as tx:
            stored = reviews.read(tx, {key: row.trace_id}).values()
            changed = [after for review in stored if (after := follower.review(review, row.trace_id)) != review]
            reviews.replace(tx, {row.trace_id: key}, changed)
            traces.replace(tx, [replace(row, n_turns=size[0], n_chars=size[1], cut=turns_version)])
            former = rereads.FormerTurnsVersion(row.trace_id, row.cut, "", row.n_turns, 1, False, now())
            rereads.add_former_turns_versions(tx, [former])
            history.record(tx, ctx.actor.name, "refit", {}, key)
        if changed:
            moved.add(row.trace_id)
    return moved


def withdrawn_reviews(db: Reader, keys: Sequence[int]) -> dict[str, dict[str, Any]]:
    """By review id, the fields of withdrawn reviews that keep an old export from bringing back what was undone."""
    events = history.details_of(db, keys, "withdraw")
    return {event["review_id"]: event["remains"] for event in events if event.get("remains")}


def snapshot_of(review: Review) -> str:
    """As `before_reveal` holds it."""
    record = reviews.review_record(review)
    state = {name: record[name] for name in ("status", "modes_covered", "unsure", "outcome")}
    state["labels"] = [reviews.label_record(label) for label in review.labels]
    state["attributions"] = [reviews.attribution_record(item) for item in review.attributions]
    return orjson.dumps(state).decode()


def while_blind(review: Review) -> Review:
    """The review as its `before_reveal` has it."""
    if not review.before_reveal:
        return review
    state = orjson.loads(review.before_reveal)
    return replace(
        review,
        before_reveal="",
        status=state["status"],
        modes_covered=tuple(state["modes_covered"].split()),
        unsure=tuple(state["unsure"].split()),
        outcome=state["outcome"],
        labels=list(map(reviews.restored_label, state["labels"])),
        attributions=[reviews.restored(Attribution, record) for record in state["attributions"]],
    )


def basis(versions: Iterable[tuple[str, str]]) -> str:
    """What an adjudication rests on, from (review id, updated_at) of its round's finished human reviews."""
    return " ".join(sorted(f"{review_id}@{updated_at}" for review_id, updated_at in versions))


def is_stale(details: Mapping[str, str], finished_at: str, versions: Iterable[tuple[str, str]]) -> bool:
    """Whether the reviews behind a finished adjudication have changed since. `versions` is as for `basis`."""
    if (rests_on := details.get("rests_on")) is None:
        # One that came from a spreadsheet does not say what it rests on, so only the times can tell.
        return any(updated_at > finished_at for _, updated_at in versions)
    return rests_on != basis(versions)
