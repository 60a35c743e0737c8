"""Files that may hold a piece of a run wait here until the import has seen all the others."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import IO

from masft_core.formats.base import Document, Format
from masft_core.formats.files.containers import Entry
from masft_core.formats.files.unpacking import File


@dataclass(slots=True)
class TiedFile:
    """A file that may belong with others."""

    file: File
    format: str
    ties: frozenset[str]


def tied_file(file: File, document: Document, formats: Sequence[Format]) -> TiedFile | None:
    for known in formats:
        if known.multi_file and (ties := frozenset(known.multi_file.ties(document))):
            return TiedFile(file, known.name, ties)
        if known.one_record and known.detect(document):
            break
    return None


@dataclass(slots=True)
class _Waiting:
    entry: Entry
    format: str
    ties: frozenset[str]
    offset: int
    size: int


@dataclass(slots=True)
class Group:
    format: str
    files: list[File]
    ties: list[frozenset[str]]
    """Of each file."""
    done: float
    """The share of the waiting bytes that are in it and in the groups before."""


class MultiFileRuns:
    """Keeps the waiting files' bytes in `scratch`, so that memory holds one group at a time."""

    def __init__(self, scratch: IO[bytes]) -> None:
        self._scratch = scratch
        self._waiting: list[_Waiting] = []
        self.share = 0.0
        """The share of all the input that is waiting."""

    def add(self, tied: TiedFile) -> None:
        file = tied.file
        self._waiting.append(_Waiting(file.entry, tied.format, tied.ties, self._scratch.tell(), len(file.raw)))
        self._scratch.write(file.raw)
        self.share += file.entry.end - file.entry.start
        file.raw = b""  # let go of it before the next file is read

    def ties(self) -> set[str]:
        return {f"{file.format} {tie}" for file in self._waiting for tie in file.ties}

    def groups(self) -> Iterator[Group]:
        """The files that are tied to each other, directly or through others, in the order of the import."""
        tied: dict[tuple[str, str], list[int]] = defaultdict(list)
        for index, file in enumerate(self._waiting):
            for tie in file.ties:
                tied[file.format, tie].append(index)
        seen: set[int] = set()
        done, total = 0, sum(file.size for file in self._waiting)
        for start in (index for index in range(len(self._waiting)) if index not in seen):
            seen.add(start)
            indexes = [start]
            for file in (self._waiting[index] for index in indexes):
                found = {index for tie in file.ties for index in tied.pop((file.format, tie), ())} - seen
                seen |= found
                indexes += found
            members = [self._waiting[index] for index in sorted(indexes)]
            done += sum(member.size for member in members)
            ties = [member.ties for member in members]
            yield Group(members[0].format, list(map(self._file, members)), ties, done / total)

    def _file(self, waiting: _Waiting) -> File:
        self.share -= waiting.entry.end - waiting.entry.start
        self._scratch.seek(waiting.offset)
        return File(waiting.entry, self._scratch.read(waiting.size))
