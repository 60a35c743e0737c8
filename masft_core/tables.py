"""The public tables, each declared once. Exports, their import, the command and the manual's test follow from here.

A column with the name of a field in `model.py` holds that field. The command reads this module before it loads pandas.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal

from masft_core.model import KINDS, OUTCOMES, SOURCES, STATUSES

if TYPE_CHECKING:
    import pyarrow as pa

Holds = (
    Literal["text", "optional text", "whole", "wholes", "number", "flag", "time", "modes", "json", "deletions"]
    | tuple[str, ...]
)
"""What a column holds: a kind of value, or one of some words."""
Columns = Mapping[str, Holds]

FILE_FORMATS = ("csv", "jsonl", "parquet", "xlsx")


@dataclass(frozen=True)
class Table:
    summary: str
    listed: Columns
    """The columns that the manual lists, in their order."""
    for_merging: Columns = field(default_factory=dict)
    """Those that follow, so that an import can restore calls, and merge reviews."""

    @property
    def columns(self) -> Columns:
        return {**self.listed, **self.for_merging}


def _texts(names: str) -> Columns:
    return dict.fromkeys(names.split(), "text")


_WHOSE: Columns = {**_texts("review_id trace_id annotator"), "source": SOURCES}

OF_THE_REVIEW: Columns = {
    "codebook": "text",
    "modes_covered": "modes",
    "unsure": "modes",
    "own_modes": "json",
    "has_spans": "flag",
    "n_labels": "whole",
    "n_attributions": "whole",
    "finished_at": "time",
    "deleted_labels": "deletions",
    "review_updated_at": "time",
    "changed_at": "json",
    "earlier_names": "json",
    "trace_turns": "whole",
    "turns_fingerprint": "optional text",
    "facts_fingerprint": "text",
}
"""What labels and attributions repeat of their review, so that each table can be imported without the others."""

# fmt: off
TABLES = {
    "labels": Table(
        "Every tag: its mode, span, quote, agent and note.",
        {
            "label_id": "text", **_WHOSE, "mode": "text", "mode_id": "text", "start_turn": "whole",
            "start_offset": "whole", "end_turn": "whole", "end_offset": "whole", "agent": "optional text",
            "quote": "optional text", **_texts("note mode_name round"), "status": STATUSES, "origin": "text",
            "related_turns": "wholes", "score": "number", "support": ("exact", "fuzzy", "unsupported"),
        },
        {"updated_at": "time", **OF_THE_REVIEW},
    ),
    "matrix": Table(
        "A row for each finished review and a column for each mode: 1, 0, or empty for unknown.",
        {**_texts("trace_id name system annotator"), "source": SOURCES, "round": "text"},
    ),
    "reviews": Table(
        "Who reviewed what, how far they are, the outcome as judged and the memo.",
        {
            **_WHOSE, "round": "text", "codebook": "text", "modes_covered": "modes", "status": STATUSES,
            "outcome": OUTCOMES, "memo": "text", "unsure": "modes", "has_spans": "flag", "n_labels": "whole",
            "credit": "text", "details": "json", "updated_at": "time", "finished_at": "time", "revealed_at": "time",
        },
        {
            "before_reveal": "text", "deleted_labels": "deletions", "n_attributions": "whole", "own_modes": "json",
            "changed_at": "json", "earlier_names": "json", "trace_turns": "whole", "turns_fingerprint": "optional text",
            "facts_fingerprint": "text",
        },
    ),
    "attributions": Table(
        "The responsible agent and the decisive turn, with the reason.",
        {
            **_WHOSE, "rank": "whole", "agent": "optional text", "turn": "whole", "reason": "text", "round": "text",
            "status": STATUSES, "score": "number",
        },
        {**OF_THE_REVIEW, "quote": "optional text"},
    ),
    "traces": Table(
        "A row for each trace, with its system, outcome, task and metadata.",
        {
            **_texts("trace_id name system"), "outcome": OUTCOMES, "task": "text", "n_turns": "whole",
            "source_file": "text",
        },
    ),
    "turns": Table(
        "The transcripts, a row for each turn.",
        {
            "trace_id": "text", "turn": "whole", "source_step": "whole", "speaker": "text",
            "recipient": "optional text", "kind": KINDS, **_texts("text time end_time"),
        },
        {"tool": "optional text", "arguments": "optional text", "result_turn": "whole", "error": "flag"},
    ),
    "calls": Table(
        "A row for each tool call: its agent, its arguments, the turn of its result and whether it failed.",
        {
            "trace_id": "text", "turn": "whole", **_texts("agent tool arguments"), "result_turn": "whole",
            "error": "flag",
        },
    ),
    "expected": Table(
        "A row for each action that the source expected of a run: whether a call matched it, and in which turn.",
        {
            "trace_id": "text", "step": "whole", **_texts("tool arguments"),
            "status": ("matched", "different", "missing"), "turn": "whole",
        },
    ),
    "usage": Table(
        "The tokens of each model call, at the first turn of its reply. Cached and reasoning tokens are included.",
        {"trace_id": "text", "turn": "whole", "input_tokens": "whole", "output_tokens": "whole"},
    ),
    "verdicts": Table(
        "A row for each trace and mode, by the counting rule: 1, 0, or empty for unknown.",
        {**_texts("trace_id mode"), "verdict": "whole"},
    ),
    "assignments": Table(
        "Who was given which trace in each round, and how many traces it stands for.",
        {**_texts("round trace_id annotator stratum"), "weight": "number"},
    ),
}
# fmt: on
LABEL_TABLES = ("labels", "matrix", "reviews", "attributions")
"""The tables that an import of labels takes back."""


def schema_of(name: str) -> "pa.Schema":
    """Of the declared columns."""
    import pyarrow as pa

    types: dict[Holds, pa.DataType] = {"whole": pa.int64(), "number": pa.float64(), "flag": pa.bool_()}
    return pa.schema([(column, types.get(holds, pa.string())) for column, holds in TABLES[name].columns.items()])
