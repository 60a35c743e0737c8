"""Importing traces. Files are read here, in the caller, while the project stores the batch before."""

from collections import Counter, deque
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

from masft_core.errors import MasftError
from masft_core.exporting.study_archive.detect import study_at
from masft_core.formats.files.containers import entries_on_disk, expanded
from masft_core.formats.files.unpacking import unpacked
from masft_core.formats.labels.misplaced import TRACES_TABLE
from masft_core.formats.pipeline import FileResult, Pipeline, ReadOptions
from masft_core.formats.readers.generic.mapped import JsonMapping
from masft_core.importing.traces.parallel_parse import parse_in_parallel
from masft_core.importing.traces.path_pattern import PathPattern
from masft_core.importing.traces.store_traces import SourceFile, TraceToStore, source_id_of, store_traces
from masft_core.model import ParsedTrace
from masft_core.runtime.operations import Session
from masft_core.runtime.workspace import read_server_note
from masft_core.store.content import turns
from masft_core.text.plurals import count

BATCH_BYTES = 8_000_000
BATCH_TRACES = 1_000
BATCHES_AHEAD = 3
IDLE_BATCH = 0.25
"""The share of a batch that is worth storing if the writer has nothing to do."""
SERVED_BATCH = 0.125
"""The share of a batch that a running server is given at once, since people's saves wait for it."""
STUDY_FORMAT = "masft"
LARGE_FILE_BYTES = 50_000_000

Progress = Callable[[float, str], None]
"""Told the share that is done, from 0 to 1, and what is being worked on."""


@dataclass(frozen=True)
class ImportOptions:
    format: str | None = None
    system: str | None = None
    meta: Mapping[str, str] = field(default_factory=dict)
    path_pattern: str | None = None
    turn_pattern: str | None = None
    run_key: str = ""
    labels: bool = True
    """Whether labels inside the files become reviews."""
    dry_run: bool = False
    encoding: str | None = None
    mapping: JsonMapping | None = None

    def for_reading(self) -> ReadOptions:
        return ReadOptions(self.format, self.turn_pattern, self.run_key, self.encoding, self.mapping)


@dataclass(slots=True)
class ImportRow:
    """A trace, or a file that gave none."""

    file: str
    status: Literal["added", "already there", "skipped", "refused"]
    format: str = ""
    trace_id: str = ""
    name: str = ""
    n_turns: int = 0
    reviews_added: int = 0
    detail: str = ""


@dataclass
class ImportReport:
    rows: list[ImportRow] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    reviews_apart: int = 0
    """Those that came in tables of their own."""

    @property
    def counts(self) -> Counter[str]:
        return Counter(row.status for row in self.rows)

    def reasons(self, status: str) -> list[str]:
        """A line for each file that was skipped, or refused."""
        return [f"{row.file}: {row.detail}" for row in self.rows if row.status == status]

    @property
    def reviews_added(self) -> int:
        return self.reviews_apart + sum(row.reviews_added for row in self.rows)


def trace_to_store(result: FileResult, read_with: str, readings: list[ParsedTrace]) -> TraceToStore:
    files = [SourceFile(path, source_id_of(raw), raw) for path, raw in ((result.path, result.raw), *result.companions)]
    return TraceToStore(files, result.format, readings, read_with)


class _Batches:
    """Gathers traces, and has other threads pack them and, in order, store them."""

    def __init__(self, session: Session, options: ImportOptions, report: ImportReport, writer: Executor) -> None:
        self._session, self._options, self._report, self._writer = session, options, report, writer
        self._full = SERVED_BATCH if read_server_note(session.folder) else 1.0
        self._to_store: list[TraceToStore] = []
        self._rows: list[ImportRow] = []
        self._size = 0
        self._writing: deque[Future[None]] = deque()
        self._seen: set[str] = set()
        self._read_with = options.for_reading().saved()

    def add(self, result: FileResult) -> None:
        of_file = trace_to_store(result, self._read_with, [])
        files, size = of_file.files, sum(len(file.raw) for file in of_file.files)
        self._to_store.append(of_file)
        for reading in result.readings:
            if of_file.readings and self._fullness() >= self._full:
                self._hand_over()
                of_file = replace(of_file, files=[replace(file, raw=b"") for file in files], readings=[])
                self._to_store.append(of_file)
            trace = reading.trace
            row = ImportRow(result.path, "added", result.format, trace.trace_id, trace.name, len(trace.turns))
            of_file.readings.append(reading)
            self._rows.append(row)
            self._report.rows.append(row)
            self._size += size // len(result.readings) or sum(len(turn.text) for turn in trace.turns)
        is_idle = not self._writing or self._writing[-1].done()
        if self._fullness() >= (min(self._full, IDLE_BATCH) if is_idle else self._full):
            self._hand_over()
        if size > LARGE_FILE_BYTES:
            self.finish()  # or two such files would be in memory at once

    def finish(self) -> None:
        if self._rows:
            self._hand_over()
        self._wait()

    def _fullness(self) -> float:
        return max(self._size / BATCH_BYTES, len(self._rows) / BATCH_TRACES)

    def _wait(self, left: int = 0) -> None:
        while len(self._writing) > left:
            self._writing.popleft().result()

    def _hand_over(self) -> None:
        self._wait(BATCHES_AHEAD)
        before = self._writing[-1] if self._writing else None
        self._writing.append(self._writer.submit(self._store, self._to_store, self._rows, before))
        self._to_store, self._rows, self._size = [], [], 0

    def _store(self, to_store: list[TraceToStore], rows: list[ImportRow], before: Future[None] | None) -> None:
        traces = (reading.trace for of_file in to_store for reading in of_file.readings)
        packed = None if self._options.dry_run else turns.pack(traces)
        if before:
            before.result()  # after a failure nothing more is stored, since this batch may rest on that one's files
        receipts = self._session.call(store_traces, to_store, self._options.run_key, self._options.dry_run, packed)
        for row, receipt in zip(rows, receipts, strict=True):
            row.trace_id = receipt.trace_id
            # A dry run stores nothing, so it must remember its earlier batches itself.
            row.status = "added" if receipt.added and row.trace_id not in self._seen else "already there"
            row.reviews_added, row.detail = receipt.reviews_added, " ".join(receipt.conflicts)
            self._report.warnings.extend(f"{row.file}: {conflict}" for conflict in receipt.conflicts)
            self._seen.add(row.trace_id)


def import_traces(
    session: Session,
    paths: Sequence[Path],
    options: ImportOptions = ImportOptions(),
    progress: Progress | None = None,
    relative_to: Path | None = None,
    with_workers: bool = True,
) -> ImportReport:
    pattern = PathPattern(options.path_pattern) if options.path_pattern else None
    pipeline, report, unmatched = Pipeline(options.for_reading()), ImportReport(), []
    others = [
        path for path in expanded(paths) if not _import_if_study(session, path, options, report, progress, relative_to)
    ]
    files = (file for entry in entries_on_disk(others, relative_to) for file in unpacked(entry))
    spare = 1 if read_server_note(session.folder) else 0
    results = pipeline.results(parse_in_parallel(files, options.for_reading(), spare) if with_workers else files)
    tables: dict[str, bytes] = {}
    with ThreadPoolExecutor(2) as writer:
        batches = _Batches(session, options, report, writer)
        for result in results:
            if progress:
                progress(result.progress, result.path)
            report.warnings += [f"{result.path}: {warning}" for warning in result.warnings]
            if result.status != "read":
                report.rows.append(ImportRow(result.path, result.status, result.format, detail=result.reason))
                continue
            if result.format == TRACES_TABLE:
                tables[result.path] = result.raw
                continue
            from_path = pattern.match(result.path) if pattern else {}
            if from_path is None:
                unmatched.append(result.path)
            apply_options(result, options, from_path or {})
            if result.readings:
                batches.add(result)
            result.raw, result.readings, result.companions = b"", [], []  # let go of it before the next file is read
        batches.finish()
    for path, raw in tables.items():
        _fill_in(session, path, raw, options, report)
    if unmatched:
        report.warnings.append(
            f"The path pattern does not match {count(len(unmatched), 'file')}, such as {unmatched[0]}. "
            "They were imported without its metadata."
        )
    return report


def _import_if_study(
    session: Session,
    path: Path,
    options: ImportOptions,
    report: ImportReport,
    progress: Progress | None,
    relative_to: Path | None,
) -> bool:
    """True if it is a packed study. An upload of a folder has that one level down."""
    if relative_to == path and len(inside := list(path.iterdir())) == 1:
        path = inside[0]
    if not (found := study_at(path)):
        return False
    from masft_core.importing.study_archive.read import StudyArchive, damage_named

    study = StudyArchive(*found)
    shown = (path.relative_to(relative_to) if relative_to else path).as_posix()
    try:
        with damage_named(), ThreadPoolExecutor(2) as writer:
            total = study.begin(session, options.dry_run)
            batches = _Batches(session, replace(options, run_key=""), report, writer)
            for done, (source_file, reading) in enumerate(study.readings()):
                if progress:
                    progress(done / total, shown)
                batches.add(FileResult(source_file, "read", format=STUDY_FORMAT, readings=[reading]))
            batches.finish()
            merged = [] if options.dry_run else study.finish(session, options.labels)
    except MasftError as error:
        report.rows.append(ImportRow(shown, "refused", STUDY_FORMAT, detail=str(error)))
        return True
    report.reviews_apart += sum(each.reviews_added for each in merged)
    report.warnings += [f"{shown}/{each.file}: {warning}" for each in merged for warning in each.warnings]
    report.rows += [
        ImportRow(f"{shown}/{each.file}", "refused", detail=each.refused) for each in merged if each.refused
    ]
    return True


def _fill_in(session: Session, path: str, raw: bytes, options: ImportOptions, report: ImportReport) -> None:
    """Apply an exported `traces` table to the transcripts that are here by now."""
    from masft_core.importing.labels import LabelOptions, import_files

    rows = {row.trace_id: row for row in report.rows}
    if options.dry_run and any(row.status == "added" for row in report.rows):
        report.warnings.append(f"{path}: A dry run cannot try this traces table on transcripts that it did not store.")
        return
    [result] = import_files(
        session, [(path, lambda: raw)], LabelOptions(dry_run=options.dry_run, encoding=options.encoding)
    )
    report.warnings += [f"{path}: {warning}" for warning in result.report.warnings]
    if result.report.refused:
        report.rows.append(ImportRow(path, "refused", TRACES_TABLE, detail=result.report.refused))
    for facts in result.facts:
        if facts.trace_id not in rows:
            report.rows.append(ImportRow(path, "already there", TRACES_TABLE, facts.trace_id, facts.given["name"]))
        elif rows[facts.trace_id].name == facts.trace_id:
            rows[facts.trace_id].name = facts.given["name"]


def apply_options(result: FileResult, options: ImportOptions, from_path: Mapping[str, str]) -> None:
    for reading in result.readings:
        trace = reading.trace
        trace.meta = {**trace.meta, **from_path, **options.meta}
        trace.system = options.system or from_path.get("system") or trace.system
        if not options.labels:
            reading.annotations = []
