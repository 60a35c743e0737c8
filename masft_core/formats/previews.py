"""A quick look at what an import would do, from the start of its first files."""

import zipfile
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice
from typing import Any

from masft_core.errors import MasftError
from masft_core.formats.documents import document_of
from masft_core.formats.files.containers import Entry, is_hidden
from masft_core.formats.files.decoding import Decoder, encoding_named
from masft_core.formats.files.unpacking import File, is_stray, unpacked
from masft_core.formats.pipeline import FileResult, Pipeline, ReadOptions

FILES = 30
LOG_BYTES = 300_000


def preview(entries: Iterable[Entry], options: ReadOptions, format_name: str) -> FileResult | None:
    """The first file that is read in this format; else the first that cannot be read; else the first of all."""
    pipeline = Pipeline(options)
    results: list[FileResult] = []
    for file in _first_files(entries):
        results += pipeline.results([file])
        if results and results[-1].format == format_name:
            return results[-1]
    return min(results, key=lambda result: result.status == "read", default=None)


def first_data(entries: Iterable[Entry], encoding: str | None) -> Any:
    """The content of the first file that holds JSON or records, if any does."""
    for file in _first_files(entries):
        with suppress(MasftError, zipfile.BadZipFile):
            if data := document_of(file, Decoder(encoding_named(encoding))).data:
                return data
    return None


def file_paths(entries: Iterable[Entry]) -> list[str]:
    """The paths of the files that may hold traces, those in a zip too, without reading any."""
    paths = []
    for entry in (entry for entry in entries if not entry.hidden):
        if not entry.path.lower().endswith(".zip"):
            paths.append(entry.path)
            continue
        with suppress(MasftError, OSError, zipfile.BadZipFile), entry.open() as raw, zipfile.ZipFile(raw) as archive:
            paths += [f"{entry.path}/{name}" for name in archive.namelist() if name[-1:] != "/" and not is_hidden(name)]
    return [path for path in paths if not is_stray(path)]


def _first_files(entries: Iterable[Entry]) -> Iterator[File]:
    files = (file for entry in entries for file in unpacked(entry))
    for file in islice((file for file in files if file.error is None or file.entry.named), FILES):
        # JSON and binary files can only be read whole.
        is_whole = len(file.raw) <= LOG_BYTES or file.raw.lstrip()[:1] in b"{[" or b"\0" in file.raw[:1000]
        yield File(file.entry, file.raw if is_whole else file.raw[:LOG_BYTES].rpartition(b"\n")[0], error=file.error)
