"""Importing traces. Files are read here, in the caller, while the project stores the batch before."""

from collections import Counter, defaultdict, deque
from collections.abc import Callable, Container, Mapping, Sequence
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePosixPath
from typing import Literal

from masft_core.errors import MasftError
from masft_core.exporting.study_archive.detect import MANIFEST, FoundStudy, manifest_in, study_at
from masft_core.formats.files.containers import Entry, entries_on_disk
from masft_core.formats.files.unpacking import File, unpacked
from masft_core.formats.labels.misplaced import TRACES_TABLE
from masft_core.formats.pipeline import FileResult, Pipeline, ReadOptions
from masft_core.formats.readers.generic.mapped import JsonMapping
from masft_core.importing.traces.equal_runs import statement_of
from masft_core.importing.traces.parallel_parse import results_in_parallel
from masft_core.importing.traces.path_pattern import PathPattern
from masft_core.importing.traces.store_traces import Receipt, SourceFile, TraceToStore, source_id_of, store_traces
from masft_core.model import ParsedTrace
from masft_core.plugins import PluginFile
from masft_core.runtime.operations import Session
from masft_core.runtime.workspace import read_server_note
from masft_core.store.content import turns
from masft_core.store.labels.statements import Statement
from masft_core.store.labels.traces import META_PREFIX
from masft_core.text.plurals import agree, count

BATCH_BYTES = 8_000_000
BATCH_TRACES = 1_000
BATCHES_AHEAD = 3
IDLE_BATCH = 0.25
"""The share of a batch that is worth storing if the writer has nothing to do."""
SERVED_BATCH = 0.125
"""The share of a batch that a running server is given at once, since people's saves wait for it."""
STUDY_FORMAT = "masft"
LARGE_FILE_BYTES = 50_000_000
_KEPT_APART = "{n} {run was|runs were} added beside another with the same transcript, since the two differ in"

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
    plugins: tuple[PluginFile, ...] = ()

    def for_reading(self) -> ReadOptions:
        return ReadOptions(
            self.format, self.turn_pattern, self.run_key, self.encoding, self.mapping, plugins=self.plugins
        )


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
        self._unstored: dict[str, list[tuple[str, Statement]]] = defaultdict(list)
        """By transcript id. A dry run stores nothing, so it must remember its earlier batches itself."""
        self.kept_apart: Counter[str] = Counter()
        """Runs that were added beside one with the same transcript, by the facts that differ."""
        self._read_with = options.for_reading().saved()

    def add(self, result: FileResult, statements: Sequence[Statement] = ()) -> None:
        of_file = trace_to_store(result, self._read_with, [])
        files, size = of_file.files, sum(len(file.raw) for file in of_file.files)
        self._to_store.append(of_file)
        for number, reading in enumerate(result.readings):
            if of_file.readings and self._fullness() >= self._full:
                self._hand_over()
                of_file = replace(of_file, files=[replace(file, raw=b"") for file in files], readings=[], statements=[])
                self._to_store.append(of_file)
            trace = reading.trace
            row = ImportRow(result.path, "added", result.format, trace.trace_id, trace.name, len(trace.turns))
            of_file.readings.append(reading)
            of_file.statements += statements[number : number + 1]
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
        stated = [statement for of_file in to_store for statement in of_file.statements]
        unstored: dict[str, list[Statement]] = defaultdict(list)
        for transcript_id in self._unstored.keys() & {statement.transcript_id for statement in stated}:
            for trace_id, statement in self._unstored[transcript_id]:
                unstored[trace_id].append(statement)
        options = self._options
        receipts = self._session.call(store_traces, to_store, options.run_key, options.dry_run, packed, unstored)
        for row, receipt in zip(rows, receipts, strict=True):
            self._take(row, receipt)
        if options.dry_run:
            for row, statement in zip(rows, stated, strict=False):
                self._unstored[statement.transcript_id].append((row.trace_id, statement))

    def _take(self, row: ImportRow, receipt: Receipt) -> None:
        row.trace_id = receipt.trace_id
        row.status = "added" if receipt.added and row.trace_id not in self._seen else "already there"
        row.reviews_added, row.detail = receipt.reviews_added, " ".join(receipt.conflicts)
        self._report.warnings.extend(f"{row.file}: {conflict}" for conflict in receipt.conflicts)
        self._seen.add(row.trace_id)
        if receipt.apart_by:
            facts = " and ".join(name.removeprefix(META_PREFIX) for name in receipt.apart_by)
            row.detail = (
                f"A separate run: another has the same transcript, but differs in {facts}. {row.detail}".strip()
            )
            self.kept_apart[facts] += 1


class FactsFromOptions:
    """Gives traces the system and the metadata that the user typed, or that the path pattern finds."""

    def __init__(self, options: ImportOptions) -> None:
        self.options = options
        self._pattern = PathPattern(options.path_pattern) if options.path_pattern else None
        self._unmatched: dict[str, None] = {}

    def apply(self, result: FileResult) -> list[Statement]:
        """Returns what the file and the options together state about each reading."""
        options, from_path = self.options, self._pattern.match(result.path) if self._pattern else {}
        if from_path is None:
            self._unmatched[result.path], from_path = None, {}
        meta, system = {**from_path, **options.meta}, options.system or from_path.get("system")
        given = [META_PREFIX + key for key, value in meta.items() if value]
        if system:
            given.append("system")
        statements = []
        for reading in result.readings:
            trace = reading.trace
            trace.meta, trace.system = {**trace.meta, **meta}, system or trace.system
            statements.append(statement_of(reading, given, result.format))
            if not options.labels:
                reading.annotations = []
        return statements

    def warnings(self) -> list[str]:
        if not self._unmatched:
            return []
        files = f"{count(len(self._unmatched), 'file')}, such as {next(iter(self._unmatched))}"
        return [f"The path pattern does not match {files}. They were imported without its metadata."]


def import_traces(
    session: Session,
    paths: Sequence[Path],
    options: ImportOptions = ImportOptions(),
    progress: Progress | None = None,
    relative_to: Path | None = None,
    with_workers: bool = True,
) -> ImportReport:
    pipeline, report, facts = Pipeline(options.for_reading()), ImportReport(), FactsFromOptions(options)
    studies, entries = _studies_apart(entries_on_disk(paths, relative_to), relative_to)
    for shown, study in studies.items():
        _import_study(session, shown, study, facts, report, progress)
    files = (_unless_manifest(file) for entry in entries for file in unpacked(entry))
    spare = 1 if read_server_note(session.folder) else 0
    results = (
        results_in_parallel(pipeline, files, options.for_reading(), spare) if with_workers else pipeline.results(files)
    )
    tables: dict[str, bytes] = {}
    with ThreadPoolExecutor(2) as writer:
        batches = _Batches(session, options, report, writer)
        for result in results:
            if progress:
                progress(result.progress, result.path)
            report.warnings += [f"{result.path}: {warning}" for warning in result.warnings]
            if result.status != "read":
                report.rows.append(ImportRow(result.path, result.status, result.format, detail=result.reason))
            elif result.format == TRACES_TABLE:
                tables[result.path] = result.raw
            elif result.readings:
                batches.add(result, facts.apply(result))
            result.raw, result.readings, result.companions = b"", [], []  # let go of it before the next file is read
        batches.finish()
    report.warnings += [f"{agree(_KEPT_APART, n)} {names}." for names, n in batches.kept_apart.items()]
    for path, raw in tables.items():
        _fill_in(session, path, raw, options, report)
    report.warnings += facts.warnings()
    return report


def _studies_apart(entries: Sequence[Entry], relative_to: Path | None) -> tuple[dict[str, FoundStudy], list[Entry]]:
    """The packed studies, as zips or unpacked, by their names; and the files that are no part of one."""
    studies = {}
    for entry in entries:
        shown = PurePosixPath(entry.path)
        if shown.name == MANIFEST:
            shown = shown.parent
        elif entry.hidden or not (entry.named or shown.suffix.lower() == ".zip"):
            continue
        if found := study_at((relative_to or Path()) / shown):
            studies[shown] = found
    if studies:
        entries = [entry for entry in entries if not _is_part_of(PurePosixPath(entry.path), studies)]
    return {str(shown): found for shown, found in studies.items()}, list(entries)


def _is_part_of(path: PurePosixPath, studies: Container[PurePosixPath]) -> bool:
    is_studys_file = path.suffix == ".parquet" or path.name in (MANIFEST, "README.md")
    return path in studies or (is_studys_file and path.parent in studies)


def _unless_manifest(file: File) -> File:
    if file.entry.path.endswith(f"/{MANIFEST}") and manifest_in(file.raw):
        cause = "It belongs to a packed study inside another archive, whose reviews and rounds cannot be read there."
        return File(
            replace(file.entry, named=True), error=MasftError(f"{cause} Unpack that archive, and import the study.")
        )
    return file


def _import_study(
    session: Session,
    shown: str,
    found: FoundStudy,
    facts: FactsFromOptions,
    report: ImportReport,
    progress: Progress | None,
) -> None:
    from masft_core.importing.study_archive.read import StudyArchive, damage_named

    study, options = StudyArchive(*found), facts.options
    try:
        with damage_named(), ThreadPoolExecutor(2) as writer:
            total = study.begin(session, options.dry_run)
            batches = _Batches(session, replace(options, run_key=""), report, writer)
            for done, (source_file, reading) in enumerate(study.readings()):
                if progress:
                    progress(done / total, shown)
                result = FileResult(source_file, "read", format=STUDY_FORMAT, readings=[reading])
                facts.apply(result)
                batches.add(result)  # without statements, since its labels point at these very ids
            batches.finish()
            merged = [] if options.dry_run else study.finish(session, options.labels)
    except MasftError as error:
        report.rows.append(ImportRow(shown, "refused", STUDY_FORMAT, detail=str(error)))
        return
    report.reviews_apart += sum(each.reviews_added for each in merged)
    report.warnings += [f"{shown}/{each.file}: {warning}" for each in merged for warning in each.warnings]
    report.rows += [
        ImportRow(f"{shown}/{each.file}", "refused", detail=each.refused) for each in merged if each.refused
    ]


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
