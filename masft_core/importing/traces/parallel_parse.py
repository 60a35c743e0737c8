"""Reading and packing the files of a long import on all cores, while their order stays."""

import io
from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import BrokenExecutor, Future
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from masft_core.formats.files import limits
from masft_core.formats.files.unpacking import File
from masft_core.formats.labels.misplaced import TRACES_TABLE
from masft_core.formats.multi_file import Group, TiedFile
from masft_core.formats.pipeline import FileOrGroup, FileResult, Pipeline, ResultOrTie
from masft_core.importing.traces.options import FactsFromOptions, ImportOptions
from masft_core.importing.traces.to_store import TraceToStore, traces_to_store
from masft_core.runtime.workers import Workers

WORTH_BYTES = 20_000_000
"""Workers take about half a second to start, so they come in only if this much seems to be left."""
MOST_WORKERS = 4
_FILE_BYTES = 5_000
"""A file costs as much to read as this many bytes more."""
_TRIAL_ITEMS = 3
_QUEUED = 3
"""Batches for each worker. With fewer it would run out while this process reads one."""
_BYTES_AT_ONCE = 1_000_000
_LARGEST_ITEM = 2 * limits.PART_BYTES


@dataclass(slots=True)
class PackedResult(FileResult):
    """Its readings have no turns, and it has its bytes only if it is an exported table."""

    to_store: list[TraceToStore] = field(default_factory=list)


class _PackingReader:
    def __init__(self, options: ImportOptions) -> None:
        self._pipeline, self._facts = Pipeline(options.for_reading()), FactsFromOptions(options)
        self._read_with = options.for_reading().saved()

    def read(self, item: FileOrGroup) -> list[ResultOrTie]:
        return [self._packed(each) if isinstance(each, FileResult) else each for each in self._pipeline.read(item)]

    def _packed(self, result: FileResult) -> PackedResult:
        packed = PackedResult(result.path, result.status, result.reason, result.format)
        packed.warnings, packed.progress = result.warnings, result.progress
        packed.raw = result.raw if result.format == TRACES_TABLE else b""
        packed.to_store = traces_to_store(result, self._read_with, self._facts.apply(result))
        packed.readings = [each.arrival.reading for each in packed.to_store]
        return packed


_BatchResults = Sequence[list[ResultOrTie] | None]
"""For each item. None where it was not read: its file could not be opened, or its worker was lost."""


class _ItemBatch(NamedTuple):
    items: list[FileOrGroup]
    results: Future[_BatchResults]


class ParallelReader:
    """For `Pipeline.results`. Each `FileResult` that it gives is a `PackedResult`."""

    def __init__(self, options: ImportOptions, cores: int) -> None:
        self._options, self._here = options, _PackingReader(options)
        self._workers = Workers(min(cores - 1, MOST_WORKERS)) if cores > 1 else None
        self._started: Future[_BatchResults] | None = None

    def close(self) -> None:
        if self._workers:
            self._workers.close()

    def __call__(self, items: Iterator[FileOrGroup]) -> Iterator[ResultOrTie]:
        seen = 0
        for number, item in enumerate(items, 1):
            seen += _size(item)
            if self._workers and not self._started and _is_much_left(item, number, seen):
                self._started = self._workers.submit(_read, (self._options, []))
            yield from self._here.read(item)
            if self._workers and self._started and self._started.done():
                yield from self._in_workers(items, self._workers)

    def _in_workers(self, items: Iterator[FileOrGroup], workers: Workers) -> Iterator[ResultOrTie]:
        """This process reads too, whenever the workers have enough to do."""
        waiting: deque[_ItemBatch] = deque()
        for batch in _batches(items):
            if not _can_be_sent(batch[0]):
                while waiting:
                    yield from self._taken(waiting.popleft())
            under_way = sum(not each.results.done() for each in waiting)
            if _can_be_sent(batch[0]) and under_way < _QUEUED * workers.slots:
                waiting.append(_ItemBatch(batch, workers.submit(_read, (self._options, list(map(_to_send, batch))))))
            else:
                waiting.append(_ItemBatch(batch, Future()))
                waiting[-1].results.set_result([self._here.read(item) for item in batch])
            while waiting and (waiting[0].results.done() or len(waiting) > 2 * _QUEUED * workers.slots):
                yield from self._taken(waiting.popleft())
        while waiting:
            yield from self._taken(waiting.popleft())

    def _taken(self, batch: _ItemBatch) -> Iterator[ResultOrTie]:
        by_item: _BatchResults
        try:
            by_item = batch.results.result()
        except BrokenExecutor:
            by_item = [None] * len(batch.items)
        for item, results in zip(batch.items, by_item, strict=True):
            for result in self._here.read(item) if results is None else results:
                if isinstance(result, TiedFile) and isinstance(item, File):
                    result.file = item
                yield result


def _is_much_left(item: FileOrGroup, number: int, seen: int) -> bool:
    """`seen` is the size of the items so far, of which this is the last."""
    if isinstance(item, File) and item.entry.part:
        return True
    if not item.done:  # as in a tar archive, whose length is not known
        return seen >= WORTH_BYTES
    is_telling = number >= _TRIAL_ITEMS or seen > _BYTES_AT_ONCE
    return is_telling and seen * (1 - item.done) >= WORTH_BYTES * item.done


def _batches(items: Iterator[FileOrGroup]) -> Iterator[list[FileOrGroup]]:
    """An item that cannot be sent is a batch of its own."""
    batch: list[FileOrGroup] = []
    size = 0
    for item in items:
        if batch and not _can_be_sent(item):
            yield batch
            batch, size = [], 0
        batch.append(item)
        size += _size(item)
        if size >= _BYTES_AT_ONCE:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def _size(item: FileOrGroup) -> int:
    return len(item.raw) + _FILE_BYTES if isinstance(item, File) else sum(map(_size, item.files))


def _can_be_sent(item: FileOrGroup) -> bool:
    """Several very large ones must not be in memory at once."""
    return _size(item) <= _LARGEST_ITEM


def _to_send(item: FileOrGroup) -> FileOrGroup | None:
    if isinstance(item, Group):
        return replace(item, files=list(map(_bare, item.files)))
    return None if item.error else _bare(item)


def _bare(file: File) -> File:
    return File(replace(file.entry, open=io.BytesIO), file.raw)


def _read(task: tuple[ImportOptions, list[FileOrGroup | None]]) -> _BatchResults:
    """The caller still has the bytes of a file that is tied to others."""
    options, items = task
    reader = _PackingReader(options)
    by_item = [reader.read(item) if item else None for item in items]
    for result in (result for results in by_item for result in results or ()):
        if isinstance(result, TiedFile):
            result.file.raw = b""
    return by_item
