"""Paths in, one result for each file out."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from masft_core.model import Reading


@dataclass(frozen=True, slots=True)
class ReadOptions:
    format: str | None = None
    """A format's name, to skip detection."""
    turn_pattern: str | None = None
    """A regular expression with a `speaker` group that matches where each turn of a text log starts."""
    run_key: str = ""
    """Enters the trace id, to keep identical transcripts from separate runs apart."""


@dataclass(slots=True)
class FileResult:
    """What came of one file. A very large file of records arrives as several results with the same path."""

    path: str
    """As the user named it, with forward slashes; a zip's member follows the zip's own path."""
    status: Literal["read", "skipped", "refused"]
    reason: str = ""
    """Why it was skipped or refused."""
    format: str = ""
    raw: bytes = b""
    """The bytes that the readings came from."""
    readings: list[Reading] = field(default_factory=list)
    """Each with `trace_id`, `name` and `system` set, and with no text that UTF-8 cannot hold."""
    warnings: list[str] = field(default_factory=list)
    progress: float = 0.0
    """The share of all the input that is done, from 0 to 1."""


def read_paths(paths: Sequence[Path], options: ReadOptions, relative_to: Path | None = None) -> Iterator[FileResult]:
    """Read files, folders and zips lazily, in a stable order. Bad content is a result, never an exception.

    With `relative_to`, results name their files from that folder on, as uploads need.
    """
    raise NotImplementedError
