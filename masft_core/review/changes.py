"""The changes that the review page sends. A browser may hold some for days, so old shapes must stay valid."""

from typing import Annotated, Literal, NotRequired, TypedDict

from pydantic import Field, TypeAdapter

from masft_core.model import Outcome, Span, Status
from masft_core.runtime.messages import BrowserMessage

UNSAVED_CODE = "new:"
"""The page names a new own code so, followed by its name, since it may have to tag before it hears the id."""


class Addressed(BrowserMessage):
    op_id: str = Field(min_length=1)
    trace_id: str
    source: Literal["human", "adjudicated"] = "human"
    round: str | None = None
    """None is the round that the actor's work on the trace belongs to."""
    cut: str = ""
    """The version of the turns that the page showed. Empty for those that the trace was imported with."""


class SpanFields(BrowserMessage):
    start_turn: int
    start_offset: int
    end_turn: int
    end_offset: int

    @property
    def span(self) -> Span:
        return Span(self.start_turn, self.start_offset, self.end_turn, self.end_offset)


class Tag(BrowserMessage):
    label_id: str
    mode_id: str
    span: SpanFields | None = None
    quote: str | None = None
    """A quote of many pages is too much for a browser to queue, so it may be left out."""
    agent: str | None = None
    note: str = ""
    origin: str = ""


class Cause(BrowserMessage):
    agent: str | None = None
    turn: int | None = None
    reason: str = ""
    rank: int = 0


class PutLabel(Addressed):
    action: Literal["put_label"]
    label: Tag


class DeleteLabel(Addressed):
    action: Literal["delete_label"]
    label_id: str


class SetAttributions(Addressed):
    action: Literal["set_attributions"]
    attributions: list[Cause]


class SetReview(Addressed):
    """A field that is left out stays as it is."""

    action: Literal["set_review"]
    outcome: Outcome | Literal[""] | None = None
    memo: str | None = None
    details: dict[str, str] = Field(default_factory=dict)


class SetUnsure(Addressed):
    action: Literal["set_unsure"]
    mode_id: str
    unsure: bool


class SetStatus(Addressed):
    action: Literal["set_status"]
    status: Status
    modes: list[str] | None = None
    """The modes that the page showed."""
    rests_on: str | None = None
    """For an adjudication, the reviews as the page showed them."""


class Cover(Addressed):
    """A finished review has been looked over for one more mode."""

    action: Literal["cover"]
    mode_id: str


class AddOpenCode(Addressed):
    action: Literal["add_open_code"]
    name: str


class Decide(Addressed):
    action: Literal["decide"]
    suggestion_id: str
    decision: Literal["accepted", "rejected", ""] = ""
    """Empty takes a decision back."""
    reason: str = ""


class FlagMode(Addressed):
    action: Literal["flag_mode"]
    mode_id: str
    note: str = ""


class Withdraw(Addressed):
    """The step that began a review was undone. If nothing else is in it, it was never begun."""

    action: Literal["withdraw"]


Change = (
    PutLabel
    | DeleteLabel
    | SetAttributions
    | SetReview
    | SetUnsure
    | SetStatus
    | Cover
    | AddOpenCode
    | Decide
    | FlagMode
    | Withdraw
)
CHANGE: TypeAdapter[Change] = TypeAdapter(Annotated[Change, Field(discriminator="action")])


class ChangeResult(TypedDict):
    op_id: object
    ok: bool
    error: NotRequired[str]
