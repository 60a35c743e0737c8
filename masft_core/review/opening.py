"""What the review page is told when it opens a trace. Other people's labels come only through the policy."""

from collections import Counter
from dataclasses import dataclass, replace
from functools import partial

from masft_core.access import policy
from masft_core.errors import NotAllowedError
from masft_core.model import Attribution, Label, Review, Source
from masft_core.review.queue import where_to_resume
from masft_core.review.storage import TraceReviews, basis, is_stale, read_reviews
from masft_core.review.transcript_view.shown_turns import first_window
from masft_core.review.turns_version import require_turns_version, turn_of_piece
from masft_core.review.view import ReviewView, ShownTrace, shown_codebook, shown_review
from masft_core.runtime.messages import BrowserMessage
from masft_core.runtime.operations import Context, operation
from masft_core.store.content import leftovers, structures, summaries
from masft_core.store.labels import blindness, remarks, traces

LIKELIEST_TURNS = 3
HIDDEN = "Other people's labels on this trace stay hidden until you finish your own review."


class Request(BrowserMessage):
    trace_id: str | None = None
    """None resumes where the annotator was."""
    last_read: str | None = None
    """The trace that their browser last showed."""
    turn: int | None = None
    label: str | None = None
    """The id of a label to show, whoever made it."""
    compare: bool = False
    adjudicate: bool = False
    round: str | None = None
    """By default the round that waits for the trace or, to adjudicate, the one with most finished reviews of it."""
    bare: bool = False
    """Leaves out the trace itself, for a page that has it already."""
    cut: str = ""
    """The version of the turns that such a page has."""


@dataclass(frozen=True)
class Standing:
    """The review to write, and what may be shown beside it."""

    source: Source
    round: str
    own: Review | None
    machines: list[Review]
    others: list[Review] | None
    """None while they are not revealed."""
    may_compare: bool
    stale: bool = False
    rests_on: str | None = None
    notice: str = ""


@operation()
def review_view(ctx: Context, request: Request) -> ReviewView:
    if request.bare and request.trace_id:
        require_turns_version(ctx, request.trace_id, request.cut)
    row = traces.get(ctx.store, request.trace_id or where_to_resume(ctx, request.last_read))
    standing = standing_on(ctx, row.trace_id, request)
    own, others = standing.own, standing.others
    show = partial(shown_review, codebook=ctx.codebook)
    view = ReviewView(
        cut=row.cut,
        source=standing.source,
        round=standing.round,
        codebook=shown_codebook(ctx.codebook),
        review=show(own, standing.round) if own else None,
        decisions=remarks.decisions(ctx.store.labels, row.trace_key, own.review_id) if own else {},
        machines=[show(review, "") for review in _likeliest_turns_only(standing.machines)],
        others=None if others is None else [show(review, standing.round) for review in others],
        may_compare=standing.may_compare,
        may_adjudicate=ctx.actor.lead,
        stale=standing.stale,
        rests_on=standing.rests_on,
    )
    if request.bare:
        return view
    label = _find_label(request.label, [own, *standing.machines, *(others or [])])
    wanted = _wanted_turn(ctx, request, row.trace_id, label)
    turn = max(0, min(wanted, row.n_turns - 1))
    notices = [
        standing.notice,
        "That label no longer exists." if request.label and not label else "",
        f"The trace has no turn {wanted}." if wanted != turn else "",
    ]
    window = first_window(ctx, row.trace_key, turn)
    return view | {
        "trace": facts_of(ctx, row),
        "turn": turn,
        "window": window,
        "notice": next(filter(None, notices), ""),
    }


def _wanted_turn(ctx: Context, request: Request, trace_id: str, label: Label | None) -> int:
    if label and label.span:
        return label.span.start_turn
    if request.trace_id and request.trace_id != trace_id:
        return turn_of_piece(ctx.store, request.trace_id, request.turn or 0)
    return request.turn or 0 if trace_id in (request.trace_id, request.last_read) else 0


def facts_of(ctx: Context, row: traces.TraceRow) -> ShownTrace:
    key, content = row.trace_key, ctx.store.content
    hidden = key in policy.without_reference(ctx)
    has_reference = not hidden and summaries.has_reference(ctx.store, key)
    return ShownTrace(
        trace_id=row.trace_id,
        name=row.name,
        system=row.system,
        outcome=row.outcome,
        task=row.task,
        meta=row.meta,
        n_turns=row.n_turns,
        agents=summaries.agents(ctx.store, key),
        failed_calls=sum(bool(call.error) for call in structures.read_calls(content, [key])[key]),
        has_leftovers=not hidden and leftovers.exist(content, key),
        has_reference=has_reference,
        has_checklist=has_reference and bool(structures.with_checklist(content, [key])),
        why_hidden=policy.REFERENCE_HIDDEN if hidden else "",
    )


def standing_on(ctx: Context, trace_id: str, request: Request) -> Standing:
    return (_as_adjudicator if request.adjudicate else _as_annotator)(ctx, trace_id, request)


def _as_annotator(ctx: Context, trace_id: str, request: Request) -> Standing:
    # A page that is open stays in its round, whatever has begun or been finished since.
    in_round = request.round if request.bare or _has_part(ctx, trace_id, request.round) else None
    found = read_reviews(ctx, trace_id, in_round=in_round)
    asks = request.compare or bool(request.label and not _find_label(request.label, [found.own, *found.suggestions]))
    if asks and found.may_reveal:
        found = read_reviews(ctx, trace_id, reveal=True, in_round=in_round)
        return Standing("human", found.round, found.own, found.suggestions, found.others, may_compare=True)
    notice = HIDDEN if asks else ""
    return Standing("human", found.round, found.own, found.suggestions, None, found.may_reveal, notice=notice)


def _has_part(ctx: Context, trace_id: str, round_name: str | None) -> bool:
    """Whether the actor has a review of the trace in that round, or is asked for one."""
    if round_name is None:
        return False
    db, name, key = ctx.store.labels, ctx.actor.assignee, traces.key_of(ctx.store, trace_id)
    reviewed = {in_round for _, in_round, _ in blindness.own_statuses(db, name, [key])}
    return round_name in reviewed or blindness.is_assigned(db, name, key, round_name)


def _as_adjudicator(ctx: Context, trace_id: str, request: Request) -> Standing:
    ctx.require_lead()
    if not ctx.actor.name:
        raise NotAllowedError("Give your name before you adjudicate.")
    # Adjudicating is a lead's choice to look. A lead who still owes this trace to a round stays blind.
    found = read_reviews(replace(ctx, actor=replace(ctx.actor, sees_all=True)), trace_id, reveal=True)
    everyone = _everyone(found)
    finished = [review for review in everyone if (review.source, review.status) == ("human", "finished")]
    round_name = _busiest_round(finished) if request.round is None else request.round
    originals = [review for review in finished if review.round == round_name]
    versions = [(review.review_id, review.updated_at) for review in originals]
    # Those of other rounds show too, since one of them may be deciding the trace.
    adjudications = [review for review in everyone if review.source == "adjudicated"]
    own = next((item for item in adjudications if (item.annotator, item.round) == (ctx.actor.name, round_name)), None)
    return Standing(
        "adjudicated",
        round_name,
        own,
        found.suggestions,
        originals + [review for review in adjudications if review is not own],
        may_compare=True,
        stale=own is not None and own.status == "finished" and is_stale(own.details, own.finished_at, versions),
        rests_on=basis(versions),
        notice="" if originals else "Nobody has finished a review of this trace in this round.",
    )


def _everyone(found: TraceReviews) -> list[Review]:
    return sorted([*found.others, *filter(None, [found.own])], key=lambda review: review.annotator)


def _busiest_round(finished: list[Review]) -> str:
    latest_first = sorted(finished, key=lambda review: review.finished_at, reverse=True)
    counts = Counter(review.round for review in latest_first)
    return counts.most_common(1)[0][0] if counts else ""


def _find_label(label_id: str | None, reviews: list[Review | None]) -> Label | None:
    return next((label for review in reviews if review for label in review.labels if label.label_id == label_id), None)


def _likeliest_turns_only(machines: list[Review]) -> list[Review]:
    """Of all the machines' guesses, one for each of the likeliest turns. The scoreboard's baseline is no guess."""
    guessers = [review for review in machines if review.annotator != "prior"]
    guesses = [(review, guess) for review in guessers for guess in review.attributions if guess.turn is not None]
    guesses.sort(key=lambda pair: (pair[1].rank, -(pair[1].score or 0)))
    kept: dict[int | None, tuple[Review, Attribution]] = {}
    for review, guess in guesses:
        if len(kept) < LIKELIEST_TURNS:
            kept.setdefault(guess.turn, (review, replace(guess, rank=len(kept) + 1)))
    return [
        replace(review, attributions=[guess for author, guess in kept.values() if author is review])
        for review in machines
    ]
