"""What a re-read takes and answers."""

from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from masft_core.model import ParsedTrace
from masft_core.text.plurals import agree

Result = Literal["cut anew", "joined", "unchanged", "left as it was"]


@dataclass(slots=True)
class RereadRun:
    """What today's readers make of one trace, or of several that prove to be one run."""

    trace_ids: list[str]
    """The first is the one that the run keeps."""
    reading: ParsedTrace
    is_plugins: bool = False
    """A plugin may have changed since, which no generation of our readers shows."""


@dataclass(slots=True)
class RereadRow:
    trace_id: str
    name: str
    result: Result
    turns_before: int
    turns_after: int
    joined_into: str = ""
    detail: str = ""
    """Why it stays as it was, or what somebody should look at."""
    renamed: str = ""
    """The blamed agents that have another name in the new turns."""
    in_the_way: str = ""
    """The span or cause for which it stays as it was, and whose that is."""

    @property
    def remarks(self) -> str:
        return " ".join(filter(None, (self.detail, self.in_the_way, self.renamed)))


@dataclass
class RereadReport:
    dry_run: bool
    rows: list[RereadRow] = field(default_factory=list)
    backup: Path | None = None

    @property
    def counts(self) -> Counter[Result]:
        return Counter(row.result for row in self.rows)

    @property
    def listed(self) -> list[RereadRow]:
        """The rows that need a reader, those that were left first."""
        return sorted((row for row in self.rows if row.remarks), key=lambda row: row.result != "left as it was")

    @property
    def summary(self) -> str:
        counts = self.counts
        runs = len({row.joined_into for row in self.rows if row.joined_into})
        joined = f"{counts['joined']:,} joined" + (agree(" into {n} {run|runs}", runs) if runs else "")
        return (
            f"Traces: {counts['cut anew']:,} cut anew, {joined}, {counts['unchanged']:,} unchanged, "
            f"{counts['left as it was']:,} left as they were."
        )
