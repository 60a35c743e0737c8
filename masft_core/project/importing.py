"""Importing traces. Files are read here, in the caller, while the project stores the batch before."""

import hashlib
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from masft_core.formats.files import FileResult, ReadOptions, read_paths
from masft_core.project.intake import Delivery, take_in
from masft_core.project.operations import Session
from masft_core.project.path_pattern import PathPattern

BATCH_BYTES = 8_000_000
BATCH_TRACES = 1_000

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

    @property
    def counts(self) -> Counter[str]:
        return Counter(row.status for row in self.rows)

    @property
    def reviews_added(self) -> int:
        return sum(row.reviews_added for row in self.rows)


def import_traces(
    session: Session,
    paths: Sequence[Path],
    options: ImportOptions = ImportOptions(),
    progress: Progress | None = None,
    relative_to: Path | None = None,
) -> ImportReport:
    pattern = PathPattern(options.path_pattern) if options.path_pattern else None
    report, unmatched = ImportReport(), []
    batch: list[Delivery] = []
    rows: list[ImportRow] = []
    size = 0
    seen: set[str] = set()

    def store(deliveries: list[Delivery], their_rows: list[ImportRow]) -> None:
        receipts = session.call(take_in, deliveries, options.run_key, options.dry_run)
        for row, receipt in zip(their_rows, receipts, strict=True):
            # A dry run stores nothing, so it must remember its earlier batches itself.
            row.status = "added" if receipt.added and row.trace_id not in seen else "already there"
            row.reviews_added, row.detail = receipt.reviews_added, " ".join(receipt.conflicts)
            report.warnings += [f"{row.file}: {conflict}" for conflict in receipt.conflicts]
            seen.add(row.trace_id)

    with ThreadPoolExecutor(1) as writer:
        writing: Future[None] | None = None
        for result in read_paths(
            paths, ReadOptions(options.format, options.turn_pattern, options.run_key), relative_to
        ):
            if progress:
                progress(result.progress, result.path)
            report.warnings += [f"{result.path}: {warning}" for warning in result.warnings]
            if result.status != "read":
                report.rows.append(ImportRow(result.path, result.status, result.format, detail=result.reason))
                continue
            from_path = pattern.match(result.path) if pattern else {}
            if from_path is None:
                unmatched.append(result.path)
            _apply_options(result, options, from_path or {})
            source_id = hashlib.sha256(result.raw).hexdigest()[:32]
            size += len(result.raw)
            for reading in result.readings:
                trace = reading.trace
                row = ImportRow(result.path, "added", result.format, trace.trace_id, trace.name, len(trace.turns))
                report.rows.append(row)
                rows.append(row)
            batch.append(Delivery(result.path, result.format, source_id, result.raw, result.readings))
            if size >= BATCH_BYTES or len(rows) >= BATCH_TRACES:
                if writing:
                    writing.result()
                writing, batch, rows, size = writer.submit(store, batch, rows), [], [], 0
        if writing:
            writing.result()
    if rows:
        store(batch, rows)
    if unmatched:
        report.warnings.append(
            f"The path pattern does not match {len(unmatched)} file(s), such as {unmatched[0]}. "
            "They were imported without its metadata."
        )
    return report


def _apply_options(result: FileResult, options: ImportOptions, from_path: Mapping[str, str]) -> None:
    for reading in result.readings:
        trace = reading.trace
        trace.meta = {**trace.meta, **from_path, **options.meta}
        trace.system = options.system or from_path.get("system") or trace.system
        if not options.labels:
            reading.annotations = []
