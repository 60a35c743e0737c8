"""Importing traces. Files are read here, in the caller, while the project stores the batch before."""

from collections import Counter, defaultdict, deque
from collections.abc import Callable, Container, Sequence
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePosixPath
from typing import Literal

from masft_core.errors import MasftError
from masft_core.exporting.study_archive.detect import MANIFEST, FoundStudy, manifest_in, study_at
from masft_core.formats.files.containers import Entry, entries_on_disk
from masft_core.formats.files.unpacking import File, unpacked
from masft_core.formats.labels.misplaced import TRACES_TABLE
from masft_core.formats.pipeline import FileResult, Pipeline
from masft_core.importing.traces.options import FactsFromOptions, ImportOptions
from masft_core.importing.traces.parallel_parse import PackedResult, ParallelReader
from masft_core.importing.traces.store_traces import Receipt, store_traces
from masft_core.importing.traces.to_store import TraceToStore, traces_to_store
from masft_core.runtime.operations import Session
from masft_core.runtime.workers import cores
from masft_core.runtime.workspace import read_server_note
from masft_core.store.labels.statements import Statement
from masft_core.store.labels.traces import META_PREFIX
from masft_core.text.plurals import agree

BATCH_BYTES = 24_000_000
BATCH_TRACES = 1_000
BATCHES_AHEAD = 3
IDLE_BATCH = 0.25
"""The share of a batch that is worth storing if the writer has nothing to do."""
SERVED_BATCH = 0.2
"""The share of a batch that a running server is given at once, since people's saves wait for each step of it."""
STUDY_FORMAT = "masft"
_NO_OPTIONS = ImportOptions()
_KEPT_APART = "{n} {run was|runs were} added beside another with the same transcript, since the two differ in"

Progress = Callable[[float, str], None]
"""Told the share that is done, from 0 to 1, and what is being worked on."""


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
    recovered: set[str] = field(default_factory=set)
    """The traces whose lost transcript is back."""
    has_study: bool = False
    """A packed study was among the files. Its traces have their metadata, and the paths that they had at first."""

    @property
    def counts(self) -> Counter[str]:
        return Counter(row.status for row in self.rows)

    def reasons(self, status: str) -> list[str]:
        """A line for each file that was skipped, or refused."""
        return [f"{row.file}: {row.detail}" for row in self.rows if row.status == status]

    @property
    def reviews_added(self) -> int:
        return self.reviews_apart + sum(row.reviews_added for row in self.rows)


class _Batches:
    """Gathers traces, and has another thread store them."""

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

    def add(self, path: str, to_store: Sequence[TraceToStore]) -> None:
        for each in to_store:
            if self._fullness() >= self._full:
                self._hand_over()
            arrival, trace = each.arrival, each.arrival.reading.trace
            row = ImportRow(path, "added", arrival.format, trace.trace_id, trace.name, arrival.n_turns)
            self._to_store.append(each)
            self._rows.append(row)
            self._report.rows.append(row)
            self._size += each.size
        is_idle = not self._writing or self._writing[-1].done()
        if self._fullness() >= (min(self._full, IDLE_BATCH) if is_idle else self._full):
            self._hand_over()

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
        if before:
            before.result()  # after a failure nothing more is stored, since this batch may rest on that one's files
        stated = [each.arrival.statement for each in to_store if each.arrival.statement]
        unstored: dict[str, list[Statement]] = defaultdict(list)
        for transcript_id in self._unstored.keys() & {statement.transcript_id for statement in stated}:
            for trace_id, statement in self._unstored[transcript_id]:
                unstored[trace_id].append(statement)
        options = self._options
        receipts = store_traces(self._session, to_store, options.run_key, options.dry_run, unstored)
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
        if receipt.is_recovered:
            self._report.recovered.add(row.trace_id)
        if receipt.apart_by:
            facts = " and ".join(name.removeprefix(META_PREFIX) for name in receipt.apart_by)
            row.detail = (
                f"A separate run: another has the same transcript, but differs in {facts}. {row.detail}".strip()
            )
            self.kept_apart[facts] += 1


def import_traces(
    session: Session,
    paths: Sequence[Path],
    options: ImportOptions = _NO_OPTIONS,
    progress: Progress | None = None,
    relative_to: Path | None = None,
    with_workers: bool = True,
) -> ImportReport:
    pipeline, report, facts = Pipeline(options.for_reading()), ImportReport(), FactsFromOptions(options)
    studies, entries = _studies_apart(entries_on_disk(paths, relative_to), relative_to)
    report.has_study = bool(studies)
    for shown, study in studies.items():
        _import_study(session, shown, study, facts, report, progress)
    files = (_unless_manifest(file) for entry in entries for file in unpacked(entry))
    spare = 1 if read_server_note(session.folder) else 0
    reader = ParallelReader(options, cores() - spare if with_workers else 1)
    tables: dict[str, bytes] = {}
    with closing(reader), ThreadPoolExecutor(1) as writer:
        batches = _Batches(session, options, report, writer)
        for result in pipeline.results(files, reader):
            assert isinstance(result, PackedResult)
            if progress:
                progress(result.progress, result.path)
            report.warnings += [f"{result.path}: {warning}" for warning in result.warnings]
            if result.status != "read":
                report.rows.append(ImportRow(result.path, result.status, result.format, detail=result.reason))
            elif result.format == TRACES_TABLE:
                tables[result.path] = result.raw
            elif result.to_store:
                batches.add(result.path, result.to_store)
        batches.finish()
    report.warnings += [f"{agree(_KEPT_APART, n)} {names}." for names, n in batches.kept_apart.items()]
    unmatched = facts.warnings([row.file for row in report.rows if row.trace_id])
    for path, raw in tables.items():
        _fill_in(session, path, raw, options, report)
    report.warnings += unmatched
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
    read_with = options.for_reading().saved()
    try:
        with damage_named(), ThreadPoolExecutor(1) as writer:
            total = study.begin(session, options.dry_run)
            batches = _Batches(session, replace(options, run_key=""), report, writer)
            for done, (source_file, reading) in enumerate(study.readings()):
                if progress:
                    progress(done / total, shown)
                result = FileResult(source_file, "read", format=STUDY_FORMAT, readings=[reading])
                facts.apply(result)
                # Without statements, since its labels point at these very ids.
                batches.add(source_file, traces_to_store(result, read_with))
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
