"""What a reader is given and what it gives back."""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from masft_core.errors import MasftError
from masft_core.model import ParsedTrace


class NotATraceError(MasftError):
    """The content is sound but holds no trace. In a folder or an archive such a file is skipped, not refused."""


@dataclass(slots=True)
class Document:
    """Decoded content, handed to a reader."""

    path: str
    """Where it came from, with forward slashes; a zip's member follows the zip's own path."""
    text: str | None = None
    """Set for a text log: LF line ends, no BOM, no ANSI codes."""
    data: Any = None
    """Set for structured content: the JSON value, or a list of the records of a JSONL, CSV or Parquet file."""
    warnings: list[str] = field(default_factory=list)
    """A reader appends what the user should know about this file."""
    lines: list[int] | None = None
    """Set for a spreadsheet: the line on which each record starts. Its values are all text."""
    whole_text: str | None = None
    """Set when `data` was found after other text: all of that text, in case the data is no trace."""
    read_embedded: "ReadEmbedded | None" = None
    """Set when a reader gets it: reads a transcript of any format that the document holds as text or as data."""


@dataclass(slots=True)
class Run:
    """One run that a reader found."""

    reading: ParsedTrace
    payload: Any
    """The source's own transcript of this run, as text or a JSON value, without annotations.

    Its hash is the trace id. It must not depend on how the reader cuts turns, so that a better reader
    gives the same id.
    """
    known_id: str = ""
    """The id that the trace had in the project it was exported from."""
    pieces: Sequence[Any] = ()
    """The payloads of those pieces of the run that, read apart or by earlier readers, are traces of their own."""
    ties: Collection[str] = ()
    """For a run from `MultiFile.read`: it came from the files with one of these ties. If empty, from all of them."""
    record: int = 0
    """In a list of records that are each whole runs, the number of its own, from 1."""


ReadEmbedded = Callable[[Document, Any], list[Run]]


@dataclass(frozen=True, slots=True)
class MultiFile:
    """How a format reads a run that is spread over several files of one import."""

    ties: Callable[[Document], Collection[str]]
    """What ties a document to others, such as its session's id. Quick, safe on any content, and empty for a document
    that is not of this format. Documents that share a tie, also through a third, are read together."""
    read: Callable[[Sequence[Document]], Iterable[Run]]
    """Is given two or more documents, in the order of the import. One that stays alone is read like any other."""


@dataclass(frozen=True, slots=True)
class Format:
    name: str
    """The value for `--format`."""
    title: str
    description: str
    """One line for `masft formats` and the docs: which file to bring."""
    detect: Callable[[Document], bool]
    """Quick, and safe on any content."""
    read: Callable[[Document], Iterable[Run]]
    """Raises `MasftError` with the cause if the content cannot be read. The caller adds the file's name."""
    one_record: bool = False
    """`detect` knows a single record for certain, so a list of such records is read one by one."""
    ignored: tuple[str, ...] = ()
    """Keys whose text the reader knowingly leaves out, with all that is under them. Any other text that it leaves out
    is reported. `usage` is that key at any depth, `info.config` is `config` under `info`, and `*` is any characters.
    Lists add nothing to a path, and an attribute written as `{"key": "a.b", "value": ...}` counts as the key `a.b`."""
    multi_file: MultiFile | None = None
