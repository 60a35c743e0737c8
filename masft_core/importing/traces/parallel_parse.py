"""Parsing the files of a long import on all cores, while their order stays."""

import io
import time
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import BrokenExecutor, Future
from contextlib import closing, suppress
from dataclasses import replace

from masft_core.formats.files.unpacking import File
from masft_core.formats.pipeline import FileResult, Pipeline, ReadOptions
from masft_core.runtime.workers import Workers, cores

WORTH_SECONDS = 2.0
"""Workers take about half a second to start, so they come in only if this much work seems to be left."""
_TRIAL_SECONDS = 0.2
_BYTES_AT_ONCE, _FILES_AT_ONCE, _MOST_WORKERS = 1_000_000, 100, 4

Read = list[FileResult | None]


def parse_in_parallel(files: Iterable[File], options: ReadOptions, spare: int = 0) -> Iterator[File | FileResult]:
    """Each file's result or, where the caller's pipeline must read it, the file. `spare` cores are left to others."""
    rest, started = iter(files), time.monotonic()
    for number, file in enumerate(rest):
        done = file.entry.end
        yield file
        spent = time.monotonic() - started
        if number and spent > _TRIAL_SECONDS and spent * (1 - done) >= WORTH_SECONDS * done and cores() - spare > 1:
            with closing(Workers(min(cores() - spare, _MOST_WORKERS))) as workers:
                yield from _in_workers(rest, options, workers)


def _in_workers(files: Iterator[File], options: ReadOptions, workers: Workers) -> Iterator[File | FileResult]:
    waiting, batch, size = deque[tuple[list[File], Future[Read]]](), list[File](), 0

    def hand_over() -> None:
        nonlocal batch, size
        if batch:
            bare = [File(replace(file.entry, open=io.BytesIO), file.raw) for file in batch if not file.error]
            waiting.append((batch, workers.submit(_read, (options, bare))))
        batch, size = [], 0

    def take(left: int) -> Iterator[File | FileResult]:
        while len(waiting) > left:
            (sent, future), results = waiting.popleft(), iter(Read())
            with suppress(BrokenExecutor):  # the files of a lost worker are read here
                results = iter(future.result())
            for file in sent:
                result = None if file.error else next(results, None)
                yield replace(result, raw=file.raw) if result else file

    for file in files:
        if file.rest:  # it can be read only until the next file is asked for
            hand_over()
            yield from take(0)
            yield file
            continue
        batch.append(file)
        size += len(file.raw)
        if size >= _BYTES_AT_ONCE or len(batch) == _FILES_AT_ONCE:
            hand_over()
            yield from take(3 * workers.slots)
    hand_over()
    yield from take(0)


def _read(task: tuple[ReadOptions, list[File]]) -> Read:
    options, files = task
    return [result and replace(result, raw=b"") for result in map(Pipeline(options).read_alone, files)]
