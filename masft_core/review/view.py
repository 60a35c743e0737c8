"""What the review page is sent."""

from dataclasses import replace
from typing import NotRequired, TypedDict, cast

from masft_core.codebook import Codebook
from masft_core.model import Attribution, Label, Outcome, Review, Source, Status
from masft_core.review.coverage import only_answers
from masft_core.review.transcript_view.shown_turns import Window
from masft_core.store.labels.remarks import Decision

LONGEST_QUOTE = 300
"""The page has the transcript, so it needs a quote only to list a label whose turn has not arrived."""


class ShownReview(TypedDict):
    review_id: str
    annotator: str
    name: str
    source: Source
    status: Status
    modes_covered: tuple[str, ...]
    only_answers: bool
    unsure: tuple[str, ...]
    outcome: Outcome | None
    memo: str
    credit: str
    labels: list[Label]
    attributions: list[Attribution]


class ShownCategory(TypedDict):
    code: str
    name: str


class ShownMode(TypedDict):
    id: str
    code: str
    name: str
    category: str
    definition: str
    distinguish: str
    example: str
    counter_example: str
    in_use: bool
    merged_into: str
    key: str | None


class ShownCodebook(TypedDict):
    categories: list[ShownCategory]
    entries: list[ShownMode]


class ShownTrace(TypedDict):
    trace_id: str
    name: str
    system: str
    outcome: Outcome
    task: str
    meta: dict[str, str]
    n_turns: int
    agents: list[str]
    failed_calls: int
    has_reference: bool
    has_checklist: bool
    why_hidden: str
    """Empty unless a round hides the reference data."""
    has_leftovers: bool


class ReviewView(TypedDict):
    cut: str
    source: Source
    round: str
    codebook: ShownCodebook
    review: ShownReview | None
    decisions: dict[str, Decision]
    machines: list[ShownReview]
    others: list[ShownReview] | None
    may_compare: bool
    may_adjudicate: bool
    stale: bool
    rests_on: str | None
    """What an adjudication finished from this view rests on. The page sends it back."""
    trace: NotRequired[ShownTrace]
    turn: NotRequired[int]
    window: NotRequired[Window]
    notice: NotRequired[str]


def shown_review(review: Review, round_name: str, codebook: Codebook) -> ShownReview:
    asides = [
        "adjudicated" if review.source == "adjudicated" else "",
        review.round if review.round != round_name else "",
    ]
    aside = ", ".join(filter(None, asides))
    return ShownReview(
        review_id=review.review_id,
        annotator=review.annotator,
        name=f"{review.annotator} ({aside})" if aside else review.annotator,
        source=review.source,
        status=review.status,
        modes_covered=tuple(dict.fromkeys(codebook.current(mode_id).id for mode_id in review.modes_covered)),
        only_answers=only_answers(review),
        unsure=tuple(sorted(codebook.doubted(review.unsure, (label.mode_id for label in review.labels)))),
        outcome=review.outcome,
        memo=review.memo,
        credit=review.credit,
        labels=[replace(label, quote=label.quote and label.quote[:LONGEST_QUOTE]) for label in review.labels],
        attributions=review.attributions,
    )


def shown_codebook(codebook: Codebook) -> ShownCodebook:
    fields = ShownMode.__annotations__.keys() - {"key"}
    return ShownCodebook(
        categories=[ShownCategory(code=category.code, name=category.name) for category in codebook.categories],
        entries=[
            cast("ShownMode", {name: getattr(mode, name) for name in fields} | {"key": codebook.hotkeys.get(mode.id)})
            for mode in codebook.entries
        ],
    )
