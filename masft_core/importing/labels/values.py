"""What a label import takes, passes on and answers."""

from collections import defaultdict
from dataclasses import dataclass, field, fields
from typing import Literal

from masft_core.codebook import Mode
from masft_core.model import Review
from masft_core.text.plurals import agree

LabelTableKind = Literal["reviews", "labels", "attributions", "matrix", "traces", "label list", "sheet"]
ImportRemark = tuple[str, str]
"""A kind of warning, and what to say after the line number."""

MATRIX_TIME = "1970-01-01T00:00:00.000000Z"
"""When a matrix row was last changed. It does not say, so it gives way to anything that does."""
STAND_IN = "import:matrix"
"""The origin of a whole-trace label that stands for a 1 in a matrix until the review's own labels arrive."""
NOT_GIVEN = -1
"""A part of a span that a row leaves out."""

IGNORE, MEMO, OPEN_CODE, ANNOTATOR = "ignore", "memo", "open code", "annotator"
"""What a column can be mapped to besides a mode."""

_EXAMPLES = 10


@dataclass(frozen=True)
class LabelOptions:
    annotator: str | None = None
    """For rows that name nobody."""
    key: str | None = None
    """The column that names the trace, where it is not to be detected."""
    map: dict[str, str] = field(default_factory=dict)
    """From a column, or a value of a mode column, to a mode, `ignore`, `memo`, `open code` or `annotator`."""
    blank: str = "unknown"
    dry_run: bool = False
    sheet: str | None = None
    """The one worksheet to read. By default each that holds labels is read."""
    same_codes: bool = False
    """Whether the codes in a matrix that does not explain them mean what they do in this project."""
    encoding: str | None = None


@dataclass(slots=True)
class LabelReport:
    """What became of one file."""

    file: str
    table: str = ""
    """What it was read as: one of the exported tables, a `sheet` or a `label list`."""
    key: str = ""
    """The column that named the traces."""
    rows: int = 0
    rows_left_out: int = 0
    reviews_added: int = 0
    reviews_updated: int = 0
    reviews_unchanged: int = 0
    labels_added: int = 0
    labels_updated: int = 0
    labels_deleted: int = 0
    attributions_stored: int = 0
    refused: str = ""
    """Why the file, or some of its rows, was refused."""
    warnings: list[str] = field(default_factory=list)
    traces_updated: int = 0
    import_number: int | None = None
    """By which it can be undone, if it changed anything."""

    def add_counts(self, other: "LabelReport") -> None:
        for name in (counter.name for counter in fields(self) if counter.type is int):
            setattr(self, name, getattr(self, name) + getattr(other, name))


@dataclass(slots=True)
class Column:
    """How a sheet's column, or a name in a list's mode column, is read."""

    name: str
    target: str
    """A mode's code, or a word such as `open code`, `memo` or `ignore`."""
    mode: Mode | None = None
    suggestion: Mode | None = None
    """A mode with a close name. It is never applied unasked."""
    examples: str = ""


@dataclass(frozen=True, slots=True)
class Anchor:
    """What a row has besides a number to find a decisive turn by."""

    quote: str = ""
    source_step: int | None = None


@dataclass(slots=True)
class Incoming:
    """What one file says about one review."""

    review: Review
    """Its `updated_at` is empty unless the file is an export that dates it."""
    line: int
    part_lines: list[int] = field(default_factory=list)
    """The line of each label or attribution."""
    n_labels: int = 0
    n_attributions: int = 0
    given: tuple[str, ...] = ()
    """The fields of a review from a sheet that the file speaks of."""
    asked: tuple[str, ...] = ()
    """Ids of the modes that a sheet speaks of, if only to say that they are unknown."""
    refused_modes: tuple[str, ...] | None = None
    """Once a row of this review is refused: the ids of the modes that such rows had."""
    anchors: list[Anchor] = field(default_factory=list)
    """One for each attribution."""
    trace_turns: int | None = None
    """How many turns the trace has in the exporting project."""
    turns_fingerprint: str = ""
    """Of those turns. The first two releases exported none."""


@dataclass(slots=True)
class TraceFacts:
    """A row of the `traces` table."""

    trace_id: str
    line: int
    given: dict[str, str]
    meta: dict[str, str]


@dataclass(slots=True)
class FileRecord:
    """What the project remembers of a file, to tell its next version from another file of the same name."""

    title: str
    """Its name, and as much more as tells it from other files."""
    path: str
    digest: str
    worksheet: str = ""
    """If its workbook has several."""
    annotator: str = ""
    """The one for rows that name nobody."""
    columns: dict[str, str] = field(default_factory=dict)
    """The id of the mode that each of a sheet's columns was read as."""

    @property
    def origin(self) -> str:
        """Of the labels that it brings."""
        return f"file:{self.title}" + (f" [{self.worksheet}]" if self.worksheet else "")


@dataclass(slots=True)
class LabelBatch:
    """One file, ready to be merged."""

    file: FileRecord
    table: LabelTableKind
    incoming: list[Incoming]
    open_codes: list[Mode]
    facts: list[TraceFacts]


@dataclass(slots=True)
class Remarks:
    """Findings by kind, each told once with its first few examples. A kind is a template for `agree`."""

    warnings: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    refusals: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    left_out: int = 0

    def warn(self, kind: str, example: str = "") -> None:
        self.warnings.setdefault(kind, []).append(example)

    def leave_out(self, kind: str, example: str, rows: int = 1) -> None:
        self.left_out += rows
        self.warn(kind, example)

    def refuse(self, line: int, cause: str) -> None:
        self.left_out += 1
        self.refusals[cause].append(str(line))

    def add_to(self, report: LabelReport) -> None:
        report.rows_left_out += self.left_out
        for kind, examples in self.warnings.items():
            text = agree(kind, len(examples))
            report.warnings.append(f"{text}: {some(examples)}." if examples[0] else text)
        causes = [f"{'Lines' if len(at) > 1 else 'Line'} {some(at)}: {cause}" for cause, at in self.refusals.items()]
        if len(causes) > _EXAMPLES:
            causes[_EXAMPLES:] = [f"{len(causes) - _EXAMPLES:,} more causes are not shown."]
        report.refused = " ".join(filter(None, [report.refused, *causes]))


class RowError(Exception):
    """One row cannot be used. The message goes after its line number."""


def some(items: list[str]) -> str:
    return ", ".join(items[:_EXAMPLES]) + (f" and {len(items) - _EXAMPLES:,} more" if len(items) > _EXAMPLES else "")


def quoted(text: str) -> str:
    line = " ".join(text.split())
    return f"“{line if len(line) <= 80 else line[:77] + '…'}”"
