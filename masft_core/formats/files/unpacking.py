"""From entries to the plain files in them, however deep they are packed."""

import io
import re
import zipfile
from collections.abc import Generator, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import IO

from masft_core.errors import MasftError
from masft_core.formats.base import NotATraceError
from masft_core.formats.files import containers, limits
from masft_core.formats.files.containers import Entry, JsonlPart

_NOT_TRACES = re.compile(
    r"^(readme|licen[cs]e|changelog|contributing|notice|manifest|requirements|thumbs|desktop)(\.\w+)?$"
    r"|\.(png|jpe?g|gif|svg|webp|ico|pdf|docx?|pptx?|mp[34]|wav|html?|css|js|ts|pyc?|ipynb|sh|toml|ya?ml|ini|cfg|lock"
    r"|rst|duckdb|wal|db|sqlite)$",
    re.IGNORECASE,
)


@dataclass(slots=True)
class File:
    entry: Entry
    raw: bytes = b""
    rest: IO[bytes] | None = None
    """What follows `raw` in a large file. It can be read until the next file is asked for."""
    error: Exception | None = None
    """Why it could not be opened."""

    @property
    def done(self) -> float:
        """The share of all the input that is in it and before it."""
        return self.entry.end


def unpacked(entry: Entry) -> Generator[File, None, None]:
    try:
        if entry.hidden:
            raise NotATraceError("It is a hidden or system file.")
        if not entry.named and is_stray(entry.path):
            raise NotATraceError("By its name it is not a trace.")
        with containers.clear_failures(), entry.open() as stream:
            yield from _part(entry, entry.part, stream) if entry.part else _opened(entry, stream)
        entry.allowance.spend(0)  # raises if whoever read the rest has used it up
    except Exception as error:
        if entry.depth and entry.allowance.exhausted and isinstance(error, MasftError):
            raise  # the outermost file is refused, once
        yield File(entry, error=error)


def is_stray(path: str) -> bool:
    return _NOT_TRACES.search(path.rpartition("/")[2]) is not None


def is_workbook(names: Sequence[str]) -> bool:
    return "xl/workbook.xml" in names


def _is_inspect_log(names: Sequence[str]) -> bool:
    has_header = "header.json" in names or "_journal/start.json" in names
    return has_header and any(name.startswith(("samples/", "_journal/")) for name in names)


def _part(entry: Entry, part: JsonlPart, stream: IO[bytes]) -> Iterator[File]:
    stream.seek(part.offset)
    yield File(entry, stream.read(entry.size))


def _opened(entry: Entry, stream: IO[bytes]) -> Iterator[File]:
    head = stream.read(min(entry.size + 1, limits.PART_BYTES) if entry.size > 512 else 512)
    if containers.is_zip(head):
        yield from _zip(entry, io.BytesIO(containers.read_whole(stream, head)) if entry.depth else stream)
    elif containers.is_compressed(head):
        yield from unpacked(containers.decompressed(entry, containers.rewound(stream, head), head))
    elif containers.is_tar(head):
        yield from _members(containers.tar_members(entry, containers.rewound(stream, head)))
    else:
        if more := stream.read(1):
            head += more + stream.read(limits.PART_BYTES - len(head))
        is_large = len(head) >= limits.PART_BYTES
        yield File(entry, head + stream.readline(limits.PART_BYTES), stream) if is_large else File(entry, head)


def _zip(entry: Entry, stream: IO[bytes]) -> Iterator[File]:
    with zipfile.ZipFile(stream) as archive:
        if is_workbook(names := archive.namelist()) or _is_inspect_log(names):
            stream.seek(0)
            yield File(entry, containers.read_whole(stream))
        else:
            yield from _members(containers.zip_members(entry, archive))


def _members(members: Iterable[Entry]) -> Iterator[File]:
    empty = True
    for member in members:
        empty = False
        yield from unpacked(member)
    if empty:
        raise NotATraceError("It is an empty archive.")
