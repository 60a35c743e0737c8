"""One run with its labels, masked, in the shapes that the review page draws."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import TypedDict

from masft_core.access.selection import Selection
from masft_core.access.traces import get_parsed_traces
from masft_core.codebook import Codebook
from masft_core.errors import NotFoundError
from masft_core.masking.masker import Masker
from masft_core.model import MACHINE_SOURCES, ExpectedAction, Label, ParsedTrace, Review
from masft_core.review.opening import Request, facts_of, standing_on
from masft_core.review.reference import Reference, reference_from
from masft_core.review.storage import read_reviews
from masft_core.review.transcript_view.error_summary import ShownError, error_summary
from masft_core.review.transcript_view.outline import Node
from masft_core.review.transcript_view.shown_turns import Window, whole_run
from masft_core.review.view import ShownCodebook, ShownReview, ShownTrace, shown_codebook, shown_review
from masft_core.runtime.operations import Context, operation
from masft_core.store.labels import people, remarks, traces
from masft_core.text.repeats import Piece, differences


class SharedRun(TypedDict):
    trace: ShownTrace
    window: Window
    """All turns, with their styles."""
    outline: list[Node]
    diffs: dict[int, list[Piece]]
    """By turn, how it differs from the one that it nearly repeats."""
    errors: list[ShownError]
    reference: Reference
    codebook: ShownCodebook
    reviews: list[ShownReview]
    masking: str
    """What was masked, in words."""


@dataclass(frozen=True)
class RunToShare:
    """All that the policy lets the actor have of it, as it is stored."""

    parsed: ParsedTrace
    facts: ShownTrace
    codebook: Codebook
    reviews: list[Review]


@operation()
def run_as_on_page(ctx: Context, request: Request, review_ids: Collection[str]) -> RunToShare:
    """With the review that the page is writing, and those of `review_ids` that the actor may see there."""
    row = traces.get(ctx.store, request.trace_id or "")
    standing = standing_on(ctx, row.trace_id, request)
    own = standing.own
    decisions = remarks.decisions(ctx.store.labels, row.trace_key, own.review_id) if own else {}
    decided = {name for name, made in decisions.items() if made["decision"]}
    others = [*(standing.others or []), *(_without(machine, decided) for machine in standing.machines)]
    return _run(ctx, row.trace_id, [*filter(None, [own]), *(one for one in others if one.review_id in review_ids)])


def _without(machine: Review, suggestion_ids: Collection[str]) -> Review:
    """An accepted suggestion is a tag already, and a rejected one is no finding."""
    labels = [
        label
        for label in machine.labels
        if f"{machine.source}:{machine.annotator}:{label.label_id}" not in suggestion_ids
    ]
    causes = [
        cause
        for cause in machine.attributions
        if f"{machine.review_id}:{cause.turn}:{cause.agent or 'null'}" not in suggestion_ids
    ]
    return replace(machine, labels=labels, attributions=causes)


@operation(lead=True)
def run_with_labels(ctx: Context, trace_id: str, whose: Selection) -> RunToShare:
    """With the reviews that the actor may see and that pass the filters. Detectors' come only when asked for."""
    found = read_reviews(ctx, trace_id, reveal=read_reviews(ctx, trace_id).may_reveal)
    annotator = whose.annotator and people.known_spelling(ctx.store, whose.annotator)
    reviews = [
        review
        for review in [*filter(None, [found.own]), *found.others, *found.suggestions]
        if whose.source in (None, review.source)
        and annotator in (None, review.annotator)
        and whose.round in (None, review.round)
        and (review.source != "detector" or whose.source or annotator)
    ]
    if annotator and not reviews:
        raise NotFoundError(f"“{annotator}” has no such review of this trace.")
    return _run(ctx, trace_id, reviews)


def _run(ctx: Context, trace_id: str, reviews: list[Review]) -> RunToShare:
    row = traces.get(ctx.store, trace_id)
    return RunToShare(get_parsed_traces(ctx, [row.trace_id])[0], facts_of(ctx, row), ctx.codebook, reviews)


def shared_run(run: RunToShare, masker: Masker) -> SharedRun:
    """The text is masked before anything is worked out from it, since a fold or a gist may cut a secret in two."""
    masker.learn(_written_in(run.reviews))
    masker.learn(action.arguments for action in run.parsed.expected)
    texts, trace = masker.fields(run.parsed.reference), masker.trace(run.parsed.trace)
    expected = [
        ExpectedAction(masker.apply(action.tool), masker.apply(action.arguments)) for action in run.parsed.expected
    ]
    window, outline = whole_run(trace)
    reviews = [_masked_review(review, run.codebook, masker) for review in run.reviews]
    facts = run.facts | {
        "name": trace.name,
        "system": trace.system,
        "task": trace.task,
        "meta": trace.meta,
        "agents": [masker.apply(agent) for agent in run.facts["agents"]],
        "has_leftovers": False,
        "why_hidden": run.facts["why_hidden"] and "The reference data was hidden from whoever saved this page.",
    }
    return SharedRun(
        trace=facts,
        window=window,
        outline=outline,
        diffs={
            number: differences(trace.turns[turn["repeat"][0]].text, trace.turns[number].text)
            for number, turn in enumerate(window["turns"])
            if "repeat" in turn and turn["repeat"][1] < 1
        },
        errors=error_summary(trace),
        reference=reference_from(
            texts, expected if facts["has_checklist"] else None, trace.structure.calls, lambda: trace.turns
        ),
        codebook=_used_modes(run.codebook, reviews, masker),
        reviews=reviews,
        masking=masker.summary(),
    )


def _written_in(reviews: Sequence[Review]) -> list[str]:
    texts = []
    for review in reviews:
        texts += [review.annotator, review.memo, *(label.note for label in review.labels)]
        texts += [cause.reason for cause in review.attributions]
    return texts


def _masked_review(review: Review, codebook: Codebook, masker: Masker) -> ShownReview:
    """It has only what the page shows. A quote is left out, since the page takes it from the masked turn."""
    mask, is_machine = masker.apply, review.source in MACHINE_SOURCES
    labels = [
        Label(
            f"{review.review_id}-{number}",
            codebook.current(label.mode_id).id,
            label.span,
            label.agent and mask(label.agent),
            note=mask(label.note),
            support=label.support,
        )
        for number, label in enumerate(review.labels)
    ]
    causes = [
        replace(cause, agent=cause.agent and mask(cause.agent), reason=mask(cause.reason))
        for cause in review.attributions
        if cause.rank == 1 or not is_machine  # a machine's further ranks are its other guesses
    ]
    masked = replace(
        review,
        annotator=mask(review.annotator),
        round=masker.text(review.round),
        memo=mask(review.memo),
        credit=masker.text(review.credit),
        modes_covered=(),
        labels=labels,
        attributions=causes,
    )
    return shown_review(masked, masked.round, codebook)


def _used_modes(codebook: Codebook, reviews: Sequence[ShownReview], masker: Masker) -> ShownCodebook:
    """Without their examples, which may quote other traces."""
    whole = shown_codebook(codebook)
    used = {label.mode_id for review in reviews for label in review["labels"]}
    entries = [
        mode
        | {
            "code": masker.text(mode["code"]),
            "name": masker.text(mode["name"]),
            "definition": masker.text(mode["definition"]),
            "distinguish": "",
            "example": "",
            "counter_example": "",
        }
        for mode in whole["entries"]
        if mode["id"] in used
    ]
    return ShownCodebook(categories=whole["categories"], entries=entries)
