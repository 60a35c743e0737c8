"""Parsing the files of a long import on all cores, while their order stays."""

import io
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor, Future
from contextlib import closing, suppress
from dataclasses import replace
from typing import TypeVar

from masft_core.formats.files.unpacking import File
from masft_core.formats.multi_file import Group
from masft_core.formats.pipeline import FileResult, Pipeline, ReadOptions
from masft_core.runtime.workers import Workers, cores

WORTH_SECONDS = 2.0
"""Workers take about half a second to start, so they come in only if this much work seems to be left."""
_TRIAL_SECONDS = 0.2
_BYTES_AT_ONCE, _FILES_AT_ONCE, _MOST_WORKERS = 1_000_000, 100, 4
_LARGEST_GROUP = 16_000_000

Job = TypeVar("Job", File, Group)
Read = list[list[FileResult]]
"""For each job. A file that may belong with others has no result."""


def results_in_parallel(
    pipeline: Pipeline, files: Iterable[File], options: ReadOptions, spare: int = 0
) -> Iterator[FileResult]:
    """As `pipeline.results`. `spare` cores are left to others."""

    def share_out(jobs: Iterator[Job], share_done: Callable[[Job], float]) -> Iterator[Job | FileResult]:
        started = time.monotonic()
        for number, job in enumerate(jobs):
            done = share_done(job)
            yield job
            spent = time.monotonic() - started
            is_long = spent > _TRIAL_SECONDS and spent * (1 - done) >= WORTH_SECONDS * done
            if number and is_long and cores() - spare > 1:
                with closing(Workers(min(cores() - spare, _MOST_WORKERS))) as workers:
                    yield from _in_workers(jobs, options, workers)

    return pipeline.results(
        share_out(iter(files), lambda file: file.entry.end), lambda groups: share_out(groups, lambda group: group.done)
    )


def _in_workers(jobs: Iterator[Job], options: ReadOptions, workers: Workers) -> Iterator[Job | FileResult]:
    """Each job's results or, where the caller's pipeline must read it, the job."""
    waiting: deque[tuple[list[Job], Future[Read]]] = deque()
    batch: list[Job] = []
    size = 0

    def hand_over() -> None:
        nonlocal batch, size
        if batch:
            waiting.append((batch, workers.submit(_read, (options, list(map(_to_send, batch))))))
        batch, size = [], 0

    def take(left: int) -> Iterator[Job | FileResult]:
        while len(waiting) > left:
            (sent, future), read = waiting.popleft(), iter(Read())
            with suppress(BrokenExecutor):  # the files of a lost worker are read here
                read = iter(future.result())
            for job in sent:
                if not (results := next(read, [])):
                    yield job
                for result in results:
                    yield replace(result, raw=job.raw) if isinstance(job, File) else result

    for job in jobs:
        # The rest of a file can be read only until the next is asked for.
        if job.rest if isinstance(job, File) else _size(job) > _LARGEST_GROUP:
            hand_over()
            yield from take(0)
            yield job
            continue
        batch.append(job)
        size += _size(job)
        if size >= _BYTES_AT_ONCE or len(batch) == _FILES_AT_ONCE:
            hand_over()
            yield from take(3 * workers.slots)
    hand_over()
    yield from take(0)


def _size(job: File | Group) -> int:
    return len(job.raw) if isinstance(job, File) else sum(map(_size, job.files))


def _to_send(job: File | Group) -> File | Group | None:
    if isinstance(job, Group):
        return replace(job, files=list(map(_bare, job.files)))
    return None if job.error else _bare(job)


def _bare(file: File) -> File:
    return File(replace(file.entry, open=io.BytesIO), file.raw)


def _read(task: tuple[ReadOptions, list[File | Group | None]]) -> Read:
    options, jobs = task
    pipeline = Pipeline(options)

    def results(job: File | Group | None) -> list[FileResult]:
        if isinstance(job, Group):
            return list(pipeline.read_group(job))
        result = pipeline.read_alone(job) if job else None
        return [replace(result, raw=b"")] if result else []

    return list(map(results, jobs))
