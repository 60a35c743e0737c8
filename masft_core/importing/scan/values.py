"""What a scan is asked, what its workers are told, and what it answers."""

import shlex
from dataclasses import dataclass, field

from masft_core.access.selection import Selection
from masft_core.codebook import Codebook
from masft_core.importing.traces.options import ImportOptions
from masft_core.text.matching import SearchKind


@dataclass(frozen=True)
class ScanRequest:
    paths: list[str]
    output: str
    options: ImportOptions = field(default_factory=ImportOptions)
    sample: int = 0
    stratify: str = ""
    equal: bool = False
    seed: int = 1
    scheduler: str | None = None
    round: str = ""
    """By default the first free one of scan-1, scan-2 and so on."""
    annotators: tuple[str, ...] = ()
    """By default whoever scans."""


@dataclass(frozen=True)
class SavedQuery:
    title: str
    text: str
    """Empty for one that lists calls."""
    kind: SearchKind
    mode_id: str | None
    selection: Selection


@dataclass(frozen=True)
class Orders:
    """All that a file's rows depend on, besides the file."""

    options: ImportOptions
    codebook: Codebook
    queries: list[SavedQuery]
    release: str


@dataclass
class ScanReport:
    traces: int = 0
    repeats: int = 0
    """Runs whose transcript an earlier file had."""
    labels: int = 0
    skipped: int = 0
    refused: int = 0
    resumed: float = 0.0
    """The share of the input that an earlier scan into the same folder had read."""
    round: str = ""
    sampled: int = 0
    refusals: list[str] = field(default_factory=list)
    """The first few."""
    notes: list[str] = field(default_factory=list)

    @property
    def summary(self) -> str:
        text = (
            f"Traces: {self.traces} scanned, {self.repeats} repeated. Labels: {self.labels}. "
            f"Files: {self.skipped} skipped, {self.refused} refused."
        )
        if self.round:
            command = f"masft stats estimate --round {shlex.quote(self.round)}"
            text += f"\nRound “{self.round}”: {self.sampled} imported. Once they are reviewed, run: {command}"
        return text
