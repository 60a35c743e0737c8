"""The values that every layer shares. No I/O happens here."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Literal, get_args

Kind = Literal["message", "thought", "tool_call", "tool_result", "system", "log"]
Outcome = Literal["success", "failure", "unknown"]
Source = Literal["human", "adjudicated", "model", "detector"]
Status = Literal["in_progress", "finished", "skipped"]
PartKind = Literal["attempt", "phase", "agent", "sub_agent", "abandoned"]

KINDS: tuple[Kind, ...] = get_args(Kind)
OUTCOMES: tuple[Outcome, ...] = get_args(Outcome)
SOURCES: tuple[Source, ...] = get_args(Source)
STATUSES: tuple[Status, ...] = get_args(Status)
PART_KINDS: tuple[PartKind, ...] = get_args(PartKind)
MACHINE_SOURCES: tuple[Source, ...] = ("model", "detector")
FIFTHS = 5
"""The parts of a trace by which spans are placed."""
AWAITED = "awaited"
"""The key in a review's `details` for what an import has yet to bring. It is never exported."""


def now() -> str:
    """The time in UTC as ISO 8601 text, which sorts in time order and survives every export format."""
    return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")


def stable_id(*parts: object) -> str:
    """An id that is the same for the same parts in every project, so that merges meet."""
    digest = hashlib.sha256("\x1f".join(map(str, parts)).encode("utf-8", "replace")).hexdigest()
    return "x" + digest[:19]  # the letter stops a spreadsheet from reading it as a number


def is_label_id(text: str) -> bool:
    """One word, since exports list deleted labels with spaces between."""
    return len(text.split()) == 1 and len(text) <= 100


@dataclass(slots=True)
class Turn:
    """One thing said or done. Its number is its place in the trace, from 0."""

    speaker: str
    text: str
    kind: Kind = "message"
    recipient: str | None = None
    time: str | None = None
    """When it began, as ISO 8601 text; without a zone if the source gives none."""
    end_time: str | None = None
    source_step: int | None = None
    """The source's own number for the step, where it has one."""


@dataclass(slots=True)
class RunPart:
    """A stretch of turns, both ends included. Two parts never overlap unless one lies inside the other."""

    kind: PartKind
    name: str
    first_turn: int
    last_turn: int


@dataclass(slots=True)
class ToolCall:
    turn: int
    agent: str
    tool: str
    arguments: str
    """JSON where the source has it."""
    result_turn: int | None = None
    error: bool | None = None
    """None if there is no result."""


@dataclass(slots=True)
class Usage:
    """The tokens of one model call, at the first turn of its reply. The input includes what was cached."""

    turn: int
    input_tokens: int | None
    output_tokens: int | None


@dataclass(slots=True)
class Structure:
    """How a run is built. Each list is in the order of the turns, and a part comes before those inside it."""

    parts: list[RunPart] = field(default_factory=list)
    calls: list[ToolCall] = field(default_factory=list)
    usage: list[Usage] = field(default_factory=list)


@dataclass(slots=True)
class ExpectedAction:
    """A call that the source says the run should have made."""

    tool: str
    arguments: str
    """JSON where the source has it."""


@dataclass(slots=True)
class Trace:
    """One run of a system. Only a re-read changes the turns; the other fields can be edited."""

    turns: list[Turn]
    name: str = ""
    system: str = ""
    task: str = ""
    outcome: Outcome = "unknown"
    meta: dict[str, str] = field(default_factory=dict)
    """Facts about the run, shown to every reviewer. Never labels, never the expected answer."""
    trace_id: str = ""
    structure: Structure = field(default_factory=Structure)
    turns_version: str = ""
    """Changes whenever a re-read changes the turns."""


@dataclass(frozen=True, slots=True, order=True)
class Span:
    """A passage. Offsets count code points and the end is exclusive."""

    start_turn: int
    start_offset: int
    end_turn: int
    end_offset: int

    def fits(self, texts: Mapping[int, str]) -> bool:
        """Whether it runs forwards and both of its ends lie inside turns. `texts` is keyed by turn."""
        ends = [(self.start_turn, self.start_offset), (self.end_turn, self.end_offset)]
        return ends[0] <= ends[1] and all(turn in texts and 0 <= at <= len(texts[turn]) for turn, at in ends)

    def quote(self, texts: Sequence[str] | Mapping[int, str]) -> str:
        """The text that the span covers, with one newline between turns. `texts` is indexed by turn."""
        if self.start_turn == self.end_turn:
            return texts[self.start_turn][self.start_offset : self.end_offset]
        middle = [texts[turn] for turn in range(self.start_turn + 1, self.end_turn)]
        first, last = texts[self.start_turn], texts[self.end_turn]
        return "\n".join([first[self.start_offset :], *middle, last[: self.end_offset]])


@dataclass(slots=True)
class Label:
    """A mode on a span, or on the whole trace when `span` is None."""

    label_id: str
    mode_id: str
    span: Span | None = None
    agent: str | None = None
    quote: str | None = None
    note: str = ""
    origin: str = ""
    """Where it came from, if it was not made by hand here: an accepted suggestion, an adopted label, a file."""
    related_turns: tuple[int, ...] = ()
    """Other turns that are evidence, such as the rest of a loop."""
    score: float | None = None
    """A machine's confidence, from 0 to 1."""
    support: Literal["", "exact", "fuzzy", "unsupported"] = ""
    """How a model's quote was found in the transcript. An unsupported label has no span."""
    updated_at: str = ""


@dataclass(slots=True)
class Attribution:
    """Who caused the failure, and when. The agent need not be the speaker of the turn."""

    agent: str | None
    turn: int | None
    reason: str = ""
    rank: int = 1
    """1 is the primary cause. Higher ranks are contributing causes, or a machine's next guesses."""
    score: float | None = None


@dataclass(slots=True)
class Review:
    """One annotator's pass over one trace in one round."""

    trace_id: str
    annotator: str
    source: Source = "human"
    round: str = ""
    """Empty outside any round."""
    status: Status = "in_progress"
    codebook: str = ""
    """The codebook's name and version."""
    modes_covered: tuple[str, ...] = ()
    """Ids of the modes that were considered. Any other mode is unknown in this review, never absent."""
    unsure: tuple[str, ...] = ()
    """Ids of covered modes on which the annotator gives no verdict."""
    has_spans: bool = True
    """False where the annotator could only judge whole traces, as in a spreadsheet."""
    outcome: Outcome | None = None
    memo: str = ""
    credit: str = ""
    """Who made imported labels, and where they were published."""
    details: dict[str, str] = field(default_factory=dict)
    """How it was made: a judge's model and prompt, or the reviews that an adjudication rests on."""
    updated_at: str = ""
    finished_at: str = ""
    revealed_at: str = ""
    """When the annotator first saw other people's labels for the trace."""
    before_reveal: str = ""
    """The review as it stood at that moment, as JSON. Empty until the first change after the reveal."""
    labels: list[Label] = field(default_factory=list)
    attributions: list[Attribution] = field(default_factory=list)
    deleted_labels: dict[str, str] = field(default_factory=dict)
    """When each deleted label was deleted, by its id."""
    changed_at: dict[str, str] = field(default_factory=dict)
    """When its fields were written, by name, for merging."""

    @property
    def review_id(self) -> str:
        """Follows from what makes a review unique, so two tabs or two laptops write to the same one."""
        return stable_id(self.trace_id, self.annotator, self.source, self.round)


@dataclass(slots=True)
class Annotation:
    """Somebody's judgement of a whole trace, found inside a trace file."""

    annotator: str
    source: Source = "human"
    round: str = ""
    credit: str = ""
    verdicts: dict[str, bool] = field(default_factory=dict)
    """Present or absent, by mode id. A mode that is left out is unknown."""
    mode_names: dict[str, str] = field(default_factory=dict)
    """A name for each id in `verdicts` that is an open code."""
    attributions: list[Attribution] = field(default_factory=list)
    memo: str = ""


@dataclass(slots=True)
class ParsedTrace:
    """What a reader finds for one run. Trace, reference data and annotations stay apart so that none leaks."""

    trace: Trace
    reference: dict[str, str] = field(default_factory=dict)
    """The expected answer, a gold patch and the like, by title."""
    annotations: list[Annotation] = field(default_factory=list)
    expected: list[ExpectedAction] = field(default_factory=list)
    """Reference data too."""
    leftovers: dict[str, str] = field(default_factory=dict)
    """The source's text that is in none of the above, by its place in the file. It may hold labels."""
    former_ids: list[str] = field(default_factory=list)
    """The ids that pieces of the run have where they were read as traces of their own."""
