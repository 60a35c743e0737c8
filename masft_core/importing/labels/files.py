"""From files to reports. Reading happens in the caller, and only the merge where the project is open."""

import hashlib
import io
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from masft_core.access.traces import get_codebook
from masft_core.errors import MasftError
from masft_core.exporting.study_archive.detect import study_in_zip
from masft_core.formats.files.containers import expanded, is_zip
from masft_core.formats.files.sheets import Sheet
from masft_core.formats.files.tables import read_tables
from masft_core.formats.labels import agentrx
from masft_core.importing.labels.merging.batches import check_whole_file
from masft_core.importing.labels.merging.chunked_commit import merge_batches
from masft_core.importing.labels.merging.undo import label_imports
from masft_core.importing.labels.reading import cross_file
from masft_core.importing.labels.reading.equal_run_finder import EqualRunFinder, list_equal_runs
from masft_core.importing.labels.reading.label_file import ImportContext, LabelFile, list_people
from masft_core.importing.labels.reading.own_tables import refuse_own_table
from masft_core.importing.labels.reading.records import Records
from masft_core.importing.labels.reading.sheet import read_sheet_rows
from masft_core.importing.labels.reading.trace_finder import (
    MATCHES_SEVERAL,
    TraceFinder,
    list_redirects,
    list_trace_names,
)
from masft_core.importing.labels.trace_facts import read_facts
from masft_core.importing.labels.values import Column, LabelBatch, LabelOptions, LabelReport, TraceFacts, quoted, some
from masft_core.model import Review
from masft_core.runtime.operations import Session, person_name

BLANKS = ("unknown", "absent")


@dataclass(slots=True)
class LabelFileResult:
    """Of one file, or one worksheet."""

    report: LabelReport
    header: list[str] = field(default_factory=list)
    columns: list[Column] = field(default_factory=list)
    """How a sheet's columns, or a list's mode names, were read."""
    worksheets: list[str] = field(default_factory=list)
    """All that its workbook has."""
    facts: list[TraceFacts] = field(default_factory=list)


def import_labels(session: Session, paths: Sequence[Path], options: LabelOptions) -> list[LabelReport]:
    """A report for each file or worksheet. One that is refused does not stop the others."""
    files = [(path, path.read_bytes) for path in expanded(paths)]
    return [result.report for result in import_files(session, files, options)]


def import_uploads(
    session: Session, files: Sequence[tuple[str, bytes]], options: LabelOptions, author: str, progress: object = None
) -> list[LabelFileResult]:
    """`import_files` with arguments that can go to a child process."""
    return import_files(session, [(name, partial(bytes, raw)) for name, raw in files], options, author)


def import_files(
    session: Session,
    files: Iterable[tuple[Path | str, Callable[[], bytes]]],
    options: LabelOptions,
    author: str = "",
    amend: Callable[[Review], None] | None = None,
) -> list[LabelFileResult]:
    """`import_labels` for anything with a way to get its bytes, and a path or, if it was uploaded, just a name.

    `amend` may change each review that was read, before it is merged.
    """
    if options.blank not in BLANKS:
        raise MasftError(f"A blank is “unknown” or “absent”, not {quoted(str(options.blank))}.")
    person_name(options.annotator or "")
    earlier = [file for made in session.call(label_imports) if not made.undone_at for file in made.files]
    finder = TraceFinder(session.call(list_trace_names), session.call(list_redirects))
    equal_runs = EqualRunFinder(session.call(list_equal_runs))
    setting = ImportContext(options, session.call(get_codebook), finder, equal_runs, session.call(list_people), earlier)
    results, opened = [], []
    for path, read in files:
        for result, source in _open(path, read, setting):
            results.append(result)
            opened += [(result, source)] if source else []

    batches: list[tuple[LabelFile, LabelReport, LabelBatch]] = []
    # The other tables of an export can explain the codes of its matrix.
    for result, source in sorted(opened, key=lambda pair: pair[1].table == "matrix"):
        with _refusing(result.report):
            batches.append((source, result.report, batch := _read(source, result.report, amend)))
            result.facts = batch.facts
    unused = set(options.map).intersection(*(source.modes.unused for source, _, _ in batches))
    if unused and len(batches) == len(results):
        raise MasftError(f"No column or mode name is called {some(sorted(map(quoted, unused)))}. Nothing was imported.")
    cross_file.respell([batch for source, _, batch in batches if source.is_export], setting.people)
    cross_file.settle_clashes([(batch, source.remarks) for source, _, batch in batches], setting.codebook)
    if batches:
        merged = merge_batches(session, [batch for _, _, batch in batches], options.dry_run, author)
        for (source, report, batch), file_merge in zip(batches, merged, strict=True):
            check_whole_file(file_merge)
            file_merge.remarks.add_to(file_merge.report)
            _conclude(report, source, batch, file_merge.report)
    return results


@contextmanager
def _refusing(report: LabelReport) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        report.refused = f"It cannot be read: {error.strerror or error}."
    except MasftError as error:
        report.refused = str(error)


def _open(
    path: Path | str, read: Callable[[], bytes], setting: ImportContext
) -> list[tuple[LabelFileResult, LabelFile | None]]:
    whole = LabelFileResult(LabelReport(str(path)))
    with _refusing(whole.report):
        data = read()
        if is_zip(data[:512]) and study_in_zip(io.BytesIO(data)):
            raise MasftError(
                "It is a packed study. Bring it in with `masft import`, or unzip it and give only its reviews, labels "
                "and attributions here."
            )
        # An exported table without rows is an empty file in JSONL.
        if not data and Path(path).suffix.lower() in ("", ".jsonl", ".ndjson"):
            whole.report.warnings.append("It is empty, so nothing was imported.")
            return [(whole, None)]
        tables = list(map(agentrx.with_causes, read_tables(data, setting.is_header, setting.options.encoding)))
        whole.worksheets = [table.worksheet for table in tables if table.worksheet]
        chosen, digest = _chosen(tables, setting), hashlib.sha256(data).hexdigest()
        file = cross_file.identify(path, digest, setting.earlier, setting.files)
        setting.files.append(file)
        opened: list[tuple[LabelFileResult, LabelFile | None]] = []
        for table in chosen:
            is_one_of_several = table.worksheet and (len(chosen) > 1 or (setting.options.sheet and len(tables) > 1))
            worksheet = table.worksheet if is_one_of_several else ""
            source = LabelFile(file, worksheet, table, setting)
            report = LabelReport(f"{path} [{worksheet}]" if worksheet else str(path), source.table)
            opened.append((LabelFileResult(report, source.header, source.columns, whole.worksheets), source))
        if not setting.options.sheet and (others := [quoted(t.worksheet) for t in tables if t not in chosen]):
            source.remarks.warn(f"Not read, as no header names a trace and a mode: {some(others)} (--sheet).")
        return opened
    return [(whole, None)]


def _chosen(tables: list[Sheet], setting: ImportContext) -> list[Sheet]:
    wanted = setting.options.sheet
    if not wanted or not tables[0].worksheet:
        return [table for table in tables if setting.is_header(table.header)] or tables[:1]
    if named := [table for table in tables if table.worksheet.strip().casefold() == wanted.strip().casefold()]:
        return named
    raise MasftError(f"It has no worksheet {quoted(wanted)}, only {some([quoted(t.worksheet) for t in tables])}.")


def _read(source: LabelFile, report: LabelReport, amend: Callable[[Review], None] | None) -> LabelBatch:
    refuse_own_table(source.header)
    batch = LabelBatch(source.file, source.table, [], [], [])
    if source.table == "traces":
        batch.facts = read_facts(source)
    else:
        batch.incoming = read_sheet_rows(source) if source.table in ("sheet", "matrix") else Records(source).read()
    if amend:
        for item in batch.incoming:
            amend(item.review)
    batch.open_codes = list(source.modes.open_codes.values())
    report.rows, report.key = source.n_rows, source.header[source.key]
    if not source.n_rows:
        source.remarks.warn("It has a header and no rows, so nothing was imported.")
    return batch


def _conclude(report: LabelReport, source: LabelFile, batch: LabelBatch, merged: LabelReport) -> None:
    source.remarks.add_to(report)
    if source.n_rows and not (batch.incoming or batch.facts or report.refused):
        advice = "Import the traces first, or name the key column (--key)."
        if MATCHES_SEVERAL in source.remarks.warnings:
            advice = "Several runs share those names. Add a trace_id column, with ids from the exported traces table."
        elif source.table == "traces":
            advice = "The traces table holds no text: import the turns table with it, or before it."
        report.refused = f"No row names exactly one trace of this project under {quoted(report.key)}. {advice}"
    report.add_counts(merged)
    report.import_number = merged.import_number
    report.warnings += merged.warnings
    report.refused = f"{report.refused} {merged.refused}".strip()
