"""Folders, archives and compressed files, opened down to the files in them."""

import bz2
import glob
import gzip
import io
import lzma
import os
import re
import struct
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from pathlib import Path
from typing import IO, Any, NamedTuple

import zstandard

from masft_core.errors import MasftError
from masft_core.formats.base import NotATraceError
from masft_core.formats.files import limits


def _zstandard(stream: IO[bytes]) -> IO[bytes]:
    return zstandard.ZstdDecompressor().stream_reader(stream, read_across_frames=True)


_CONTROL_CODE = re.compile(r"[\x00-\x06\x0e-\x1a\x1c-\x1f]")
_ZIP_ZSTANDARD = 93
_NAME_LENGTH_OFFSET = 26
_DAMAGE = (zipfile.BadZipFile, tarfile.TarError, zlib.error, lzma.LZMAError, zstandard.ZstdError, struct.error)
_COMPRESSIONS: dict[bytes, Callable[[IO[bytes]], Any]] = {
    b"\x1f\x8b\x08": gzip.open,
    b"\xfd7zXZ\0": lzma.open,
    b"\x28\xb5\x2f\xfd": _zstandard,
    **{b"BZh%d1AY&SY" % level: bz2.open for level in range(1, 10)},
}
_COMPRESSION_MARKS = tuple(_COMPRESSIONS)
_HIDDEN = re.compile(r"/(?:\.[^./]|~\$|(?:__MACOSX|__pycache__|node_modules)(?:/|$))")


class UnreachableError(MasftError):
    """A file's bytes could not be fetched. Unlike a fault in them, that may pass."""


class JsonlPart(NamedTuple):
    """Whole lines of a large file that has a run on each."""

    format: str
    offset: int
    first_line: int
    first_record: int
    """Records are the lines that are not blank."""


@dataclass(slots=True)
class Entry:
    """A file, on disk or inside another."""

    path: str
    open: Callable[[], IO[bytes]]
    size: int
    """For a compressed file, the size before unpacking."""
    allowance: limits.Allowance
    named: bool = False
    """The user named this very file, so it is refused if it is no trace, and never skipped."""
    hidden: bool = False
    depth: int = 0
    start: float = 0.0
    end: float = 1.0
    """The share of all the input that is done before and after it."""
    part: JsonlPart | None = None
    """Set if it stands for only so much of its file. `size` is then the part's."""


def entries_on_disk(paths: Sequence[Path], relative_to: Path | None, most: int | None = None) -> list[Entry]:
    """`most` limits the files that are taken from one folder."""
    entries = []
    for path in expanded(paths):
        for file in islice(files_under(path), most):
            shown = file.relative_to(relative_to) if relative_to and file.is_relative_to(relative_to) else file
            size = stat_of(file)[0]
            hidden = is_hidden_under(path, file)
            opener = partial(open_file, file, named=file == path)
            entries.append(Entry(shown.as_posix(), opener, size, limits.Allowance(size), file == path, hidden))
    return _with_shares(entries)


def files_under(path: Path) -> Iterator[Path]:
    """A file, an empty folder or a wrong name stands for itself."""
    found = _walk(path) if os.path.isdir(path) else iter(())  # noqa: PTH112
    yield next(found, path)
    yield from found


def is_hidden_under(path: Path, file: Path) -> bool:
    """What the user named is never hidden."""
    return file != path and is_hidden(file.relative_to(path).as_posix())


def stat_of(file: Path) -> tuple[int, int]:
    """Its size and the time of its last change."""
    if not os.path.isfile(file):  # noqa: PTH113 (pathlib raises if not allowed)
        return 0, 0
    stat = file.stat()
    return stat.st_size, stat.st_mtime_ns


def entries_in_memory(files: Iterable[tuple[str, bytes]]) -> list[Entry]:
    """For files given by their path and bytes, each as if the user had named it."""
    return _with_shares(
        [Entry(path, partial(io.BytesIO, raw), len(raw), limits.Allowance(len(raw)), True) for path, raw in files]
    )


def _with_shares(entries: list[Entry]) -> list[Entry]:
    total, done = sum(entry.size + 1 for entry in entries), 0
    for entry in entries:
        entry.start, done = done / total, done + entry.size + 1
        entry.end = done / total
    return entries


def expanded(paths: Iterable[Path]) -> Iterator[Path]:
    """With the matches in place of each name that has `*` or `?`, since Windows leaves that to the program."""
    for path in paths:
        is_pattern = re.search(r"[*?]", str(path)) and not os.path.lexists(path)
        matches = glob.glob(str(path).replace("[", "[[]"), recursive=True) if is_pattern else []  # noqa: PTH207
        yield from sorted(map(Path, matches)) or [path]


def _walk(folder: Path) -> Iterator[Path]:
    """Hidden, linked and unreadable folders come back like files, to be reported once each."""
    try:
        children = sorted(os.listdir(folder), key=os.path.normcase)  # noqa: PTH208 (a million paths would be large)
    except OSError:
        children = []
        yield folder
    for child in map(folder.joinpath, children):
        if os.path.isdir(child) and not child.is_symlink() and not is_hidden(child.name):  # noqa: PTH112
            yield from _walk(child)
        else:
            yield child


def open_file(path: Path, *, named: bool) -> IO[bytes]:
    if path.is_dir() and path.is_symlink() and not named:
        raise NotATraceError("It is a link to a folder. Name the link itself to import that folder.")
    if path.is_dir():
        next(path.iterdir(), None)  # raises if the folder may not be read
        raise NotATraceError("The folder holds no files.")
    if not path.exists():
        raise UnreachableError("There is no such file or folder.")
    if path.is_file():
        return path.open("rb")
    if not named:
        raise NotATraceError("It is not a regular file.")
    with path.open("rb") as pipe:
        return io.BytesIO(read_whole(pipe))


def is_hidden(path: str) -> bool:
    return _HIDDEN.search("/" + path) is not None


@contextmanager
def clear_failures() -> Iterator[None]:
    """Turns the errors of the disk and of every unpacker into ones for the user."""
    try:
        yield
    except (*_DAMAGE, EOFError, gzip.BadGzipFile, NotImplementedError) as error:
        raise MasftError(f"It cannot be unpacked, and may be damaged or cut off ({error}).") from error
    except OSError as error:
        raise UnreachableError(f"It cannot be read: {error.strerror or error}.") from error


def read_whole(stream: IO[bytes], head: bytes = b"") -> bytes:
    buffer = io.BytesIO()
    buffer.write(head)
    while chunk := stream.read(4 * limits.MB):
        buffer.write(chunk)
        limits.check_file_size(buffer.tell())
    return buffer.getvalue()


def is_zip(head: bytes) -> bool:
    return head.startswith((b"PK\x03\x04", b"PK\x05\x06"))


def is_binary(text: str) -> bool:
    """Whether it is strewn with control codes. A log may have many, but then has no undecodable bytes."""
    head = text[:4096].rstrip("\0")
    share = len(_CONTROL_CODE.findall(head)) / max(len(head), 100)
    return share > (0.03 if "\ufffd" in head else 0.3)


def is_tar(head: bytes) -> bool:
    return head[257:263] in (b"ustar\0", b"ustar ")


def is_compressed(head: bytes) -> bool:
    return head.startswith(_COMPRESSION_MARKS)


class _Metered(io.RawIOBase):
    """A stream whose bytes count against an allowance, since a compressed file does not state its size."""

    def __init__(self, stream: IO[bytes], allowance: limits.Allowance) -> None:
        self._stream, self._allowance = stream, allowance

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        chunk = self._stream.read(len(buffer))
        self._allowance.spend(len(chunk))
        buffer[: len(chunk)] = chunk
        return len(chunk)


class _Rewound(io.RawIOBase):
    def __init__(self, stream: IO[bytes], head: bytes) -> None:
        self._stream, self._head = stream, io.BytesIO(head)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        chunk = self._head.read(len(buffer)) or self._stream.read(len(buffer))
        buffer[: len(chunk)] = chunk
        return len(chunk)


def rewound(stream: IO[bytes], head: bytes) -> IO[bytes]:
    """The stream from its start, although `head` has been read and it may not be able to seek."""
    return io.BufferedReader(_Rewound(stream, head))


def decompressed(entry: Entry, stream: IO[bytes], head: bytes) -> Entry:
    opener = next(opener for mark, opener in _COMPRESSIONS.items() if head.startswith(mark))
    return replace(
        entry, open=lambda: io.BufferedReader(_Metered(opener(stream), entry.allowance)), depth=_deeper(entry)
    )


def zip_members(entry: Entry, archive: zipfile.ZipFile) -> list[Entry]:
    members = sorted((info for info in archive.infolist() if not info.is_dir()), key=lambda info: info.filename)
    _check_members(len(members))
    entry.allowance.spend(sum(info.file_size for info in members))
    share = (entry.end - entry.start) / max(len(members), 1)
    entries = []
    for index, info in enumerate(members):
        member = _member(entry, info.filename, partial(_open_member, archive, info), info.file_size)
        member.start, member.end = entry.start + index * share, min(entry.start + (index + 1) * share, entry.end)
        entries.append(member)
    return entries


def _open_member(archive: zipfile.ZipFile, info: zipfile.ZipInfo) -> IO[bytes]:
    if info.flag_bits & 1:
        raise MasftError("It is protected by a password. Unpack it first.")
    is_small = info.compress_type == zipfile.ZIP_DEFLATED and info.file_size < limits.PART_BYTES
    if archive.fp is None or not (is_small or info.compress_type == _ZIP_ZSTANDARD):
        return archive.open(info)
    # zipfile is slow on thousands of small members, and reads the Zstandard that Inspect writes only from Python 3.14.
    limits.check_file_size(info.file_size)
    archive.fp.seek(info.header_offset + _NAME_LENGTH_OFFSET)
    archive.fp.seek(sum(struct.unpack("<HH", archive.fp.read(4))), os.SEEK_CUR)
    packed = archive.fp.read(min(info.compress_size, 2 * info.file_size + 1000))
    if is_small:
        data = zlib.decompressobj(-zlib.MAX_WBITS).decompress(packed, info.file_size + 1)
    else:
        data = _zstandard(io.BytesIO(packed)).read(info.file_size)
    if zlib.crc32(data) != info.CRC:
        raise zipfile.BadZipFile("wrong checksum")
    return io.BytesIO(data)


def tar_members(entry: Entry, stream: IO[bytes]) -> Iterator[Entry]:
    """In the archive's order. Each must be read before the next is asked for."""
    with tarfile.open(fileobj=stream, mode="r|") as archive:
        for count, info in enumerate(archive, 1):
            _check_members(count)
            if info.isfile() and (content := archive.extractfile(info)):
                opener = partial(io.BufferedReader, _Metered(content, entry.allowance))
                yield _member(entry, info.name, opener, info.size)


def _member(archive: Entry, name: str, opener: Callable[[], IO[bytes]], size: int) -> Entry:
    name = name.replace("\\", "/").removeprefix("./").lstrip("/")
    path, done = f"{archive.path}/{name}", archive.start
    return Entry(path, opener, size, archive.allowance, False, is_hidden(name), _deeper(archive), done, done)


def _deeper(entry: Entry) -> int:
    if entry.depth >= limits.ARCHIVE_DEPTH:
        raise limits.LimitError(f"Archives are nested deeper than the limit of {limits.ARCHIVE_DEPTH} levels.")
    return entry.depth + 1


def _check_members(count: int) -> None:
    if count > limits.ARCHIVE_MEMBERS:
        raise limits.LimitError(f"It holds more than the limit of {limits.ARCHIVE_MEMBERS:,} files for one archive.")
