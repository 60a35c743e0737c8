"""Files named by paths or by fsspec URLs, listed one by one, in a form that another machine can open."""

import glob
import os
import uuid
import weakref
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import IO, Any, NamedTuple

import fsspec

from masft_core.errors import MasftError
from masft_core.formats.files import containers, limits
from masft_core.formats.files.containers import Entry, JsonlPart

_VERSION_KEYS = ("ETag", "etag", "Last-Modified", "LastModified", "last_modified", "mtime", "updated", "CRC")


class Located(NamedTuple):
    shown: str
    path: str
    url: str
    """The one that the user gave, which leads to its file system. Empty for the local one."""
    size: int
    version: str
    """Changes when the file does."""
    named: bool
    hidden: bool
    part: Sequence[Any] | None = None
    """The fields of a `JsonlPart`, if it stands for only so much of its file. `size` is then the part's."""

    def entry(self) -> Entry:
        opener = self._open_remote if self.url else partial(containers.open_file, Path(self.path), named=self.named)
        part = JsonlPart(*self.part) if self.part else None
        return Entry(self.shown, opener, self.size, limits.Allowance(self.size), self.named, self.hidden, part=part)

    def _open_remote(self) -> IO[bytes]:
        try:
            system = file_system(self.url)[0]
            file = system.open(self.path, "rb")
            # An archive's file system closes the archive when it goes, so it must outlive the file.
            weakref.finalize(file, id, system)
            return file
        except Exception as error:
            raise OSError(str(error)) from error


def is_url(location: str) -> bool:
    return "://" in location


def file_system(location: str) -> tuple[Any, str]:
    """With the path in it."""
    with reaching(location):
        options = {"use_listings_cache": False} if is_url(location) else {}
        return fsspec.core.url_to_fs(location, **options)


@contextmanager
def reaching(location: str) -> Iterator[None]:
    """Each file system has errors of its own."""
    try:
        yield
    except MasftError:
        raise
    except Exception as error:
        cause = "there is no such file or folder" if isinstance(error, FileNotFoundError) else error
        raise MasftError(f"{location} cannot be reached: {cause}".rstrip(".") + ".") from error


def located(locations: Iterable[str]) -> Iterator[Located]:
    """In a stable order. Only one folder's names are in memory at a time."""
    for location in locations:
        yield from _remote(location) if is_url(location) else _local(Path(location).expanduser())


def _local(given: Path) -> Iterator[Located]:
    for path in containers.expanded([given]):
        for file in containers.files_under(path):
            size, changed = containers.stat_of(file)
            hidden = containers.is_hidden_under(path, file)
            yield Located(file.as_posix(), os.path.abspath(file), "", size, str(changed), file == path, hidden)  # noqa: PTH100


def _remote(url: str) -> Iterator[Located]:
    system, path = file_system(url)

    def under(info: dict[str, Any], root: str) -> Iterator[Located]:
        name = info["name"].rstrip("/")
        hidden = containers.is_hidden(name.removeprefix(root))
        if info["type"] == "directory" and not hidden:
            for child in sorted(system.ls(name, detail=True), key=lambda child: child["name"].rstrip("/")):
                if child["name"].rstrip("/") != name:
                    yield from under(child, root)
                elif child["type"] == "directory":
                    # An object store's key may have a level without a name, which no listing of a folder reaches.
                    for key, found in sorted(system.find(name, detail=True).items()):
                        if key.startswith(f"{name}//") and not key.endswith("/"):
                            yield from under(found, root)
            return
        # Where nothing tells whether a file has changed, it is read again.
        version = " ".join(str(info[key]) for key in _VERSION_KEYS if key in info) or uuid.uuid4().hex
        yield Located(system.unstrip_protocol(name), name, url, info.get("size") or 0, version, name == root, hidden)

    with reaching(url):
        is_pattern = glob.has_magic(path) and not url.startswith("http")
        for name in (sorted(system.glob(path)) if is_pattern else []) or [path]:
            info = system.info(name)
            yield from under(info, info["name"].rstrip("/"))
