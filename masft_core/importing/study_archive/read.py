"""Reading a packed study, as a zip or as the folder that it unpacks to."""

import zipfile
from collections.abc import Callable, Iterator, Set
from contextlib import contextmanager
from dataclasses import fields
from functools import partial
from itertools import groupby
from operator import itemgetter
from pathlib import Path
from typing import Any, TypeVar

import pyarrow as pa
import pyarrow.parquet as pq

from masft_core.access.traces import get_codebook
from masft_core.errors import MasftError
from masft_core.exporting.study_archive import layout
from masft_core.formats.files.containers import clear_failures
from masft_core.formats.identity import facts_fingerprint
from masft_core.importing.labels import LabelOptions, LabelReport, import_files
from masft_core.importing.labels.reading.equal_run_finder import EqualRunFinder, list_equal_runs
from masft_core.importing.study_archive.restore import ELSEWHERE, adopt_codebook, adopt_study
from masft_core.model import (
    KINDS,
    OUTCOMES,
    ExpectedAction,
    ParsedTrace,
    Review,
    RunPart,
    Structure,
    ToolCall,
    Trace,
    Turn,
    Usage,
)
from masft_core.runtime.operations import Session
from masft_core.store.labels.copying import COPIED
from masft_core.store.labels.statements import facts_of
from masft_core.store.labels.traces import META_PREFIX

T = TypeVar("T")
ArchiveRow = dict[str, Any]
_LABELS = ("reviews", "labels", "attributions")
_CONTENT = ("turns", "calls", "expected", "usage", *layout.OF_CONTENT)


@contextmanager
def damage_named() -> Iterator[None]:
    try:
        with clear_failures():
            yield
    except (pa.ArrowException, LookupError, TypeError, ValueError) as error:
        cause = " ".join(str(error).split())[:200]
        raise MasftError(f"It is a packed study, but damaged or edited ({type(error).__name__}: {cause}).") from error


class StudyArchive:
    def __init__(self, root: Path | zipfile.Path, manifest: ArchiveRow) -> None:
        self._root, self._manifest = root, manifest

    def _open(self, name: str) -> pq.ParquetFile:
        if not (file := self._root / layout.file_of(name)).is_file():
            raise MasftError(f"It is a packed study, but lacks {layout.file_of(name)}.")
        return pq.ParquetFile(file.open("rb"))

    def _rows(self, name: str) -> Iterator[ArchiveRow]:
        return (row for batch in self._open(name).iter_batches(1024) for row in batch.to_pylist())

    def _small_tables(self) -> dict[str, pa.Table]:
        return {name: self._open(name).read() for name in (*COPIED, *layout.OF_NOTEBOOK)}

    def begin(self, session: Session, dry_run: bool) -> int:
        """Checks that it fits the project, and brings in its codebook. Returns the number of its traces."""
        if self._manifest["version"] > layout.VERSION:
            raise MasftError("It is a study that a newer MASFT Workbench packed. Upgrade to import it.")
        sizes = {name: self._open(name).metadata.num_rows for name in ("traces", *_CONTENT, *_LABELS)}
        self._refuse_other_ids(session)
        session.call(adopt_codebook, self._small_tables(), dry_run)
        return sizes["traces"]

    def _refuse_other_ids(self, session: Session) -> None:
        """Its rounds and notes name traces by id, and would reach another run with the same transcript."""
        ids = self._open("traces").read(["trace_id"])["trace_id"].to_pylist()
        if not (known := session.call(list_equal_runs, ids)):
            return
        finder = EqualRunFinder(known)
        for row in self._rows("traces"):
            fingerprint = facts_fingerprint(facts_of(row["system"], row["outcome"], _meta(row)))
            if finder.id_here(row["trace_id"], fingerprint) != row["trace_id"]:
                raise MasftError(
                    f"Its run “{row['name']}” has another id here, because runs with equal transcripts were imported "
                    f"in another order. {ELSEWHERE}"
                )

    def readings(self) -> Iterator[tuple[str, ParsedTrace]]:
        """Each trace with the name of its source file. All the tables have the traces in one order."""
        streams = {name: groupby(self._rows(name), itemgetter("trace_id")) for name in _CONTENT}
        ahead = {name: next(stream, None) for name, stream in streams.items()}
        for row in self._rows("traces"):
            own: dict[str, list[ArchiveRow]] = {name: [] for name in _CONTENT}
            for name, group in ahead.items():
                if group and group[0] == row["trace_id"]:
                    own[name], ahead[name] = list(group[1]), next(streams[name], None)
            yield row["source_file"], _reading(row, own)
        if stray := next((name for name, group in ahead.items() if group), None):
            raise ValueError(f"{stray} has rows that are out of order, or of no trace")

    def finish(self, session: Session, with_labels: bool) -> list[LabelReport]:
        """Brings in all that needs its traces to be here."""
        session.call(adopt_study, self._small_tables(), bool(self._manifest.get("suggestions_outside_rounds")))
        filled = [layout.file_of(name) for name in _LABELS if with_labels and self._open(name).metadata.num_rows]
        files: list[tuple[Path | str, Callable[[], bytes]]] = [
            (name, (self._root / name).read_bytes) for name in filled
        ]
        if not files:
            return []
        has_merges = (self._root / layout.file_of(layout.BEFORE_MERGES)).is_file()
        stored = {row["review_id"]: row for row in self._rows(layout.BEFORE_MERGES)} if has_merges else {}
        amend = partial(_with_stored_modes, stored, session.call(get_codebook).by_id.keys())
        return [result.report for result in import_files(session, files, LabelOptions(), amend=amend)]


def _with_stored_modes(stored: dict[str, ArchiveRow], known: Set[str], review: Review) -> None:
    """Give a review the modes that it was made with, so that a merge of two modes can still be undone."""
    if not (row := stored.get(review.review_id)):
        return
    if not known >= {*row["modes_covered"], *row["unsure"], *row["mode_ids"]}:
        raise MasftError(f"{layout.file_of(layout.BEFORE_MERGES)} names a mode that the study's codebook lacks.")
    review.modes_covered, review.unsure = tuple(row["modes_covered"]), tuple(row["unsure"])
    mode_ids = dict(zip(row["label_ids"], row["mode_ids"], strict=True))
    for label in review.labels:
        label.mode_id = mode_ids.get(label.label_id, label.mode_id)


def _each(kind: type[T], rows: list[ArchiveRow]) -> list[T]:
    names = [field.name for field in fields(kind)]  # type: ignore[arg-type]
    return [kind(*(row[name] for name in names)) for row in rows]


def _meta(row: ArchiveRow) -> dict[str, str]:
    return {
        name.removeprefix(META_PREFIX): str(value)
        for name, value in row.items()
        if name.startswith(META_PREFIX) and value is not None
    }


def _reading(row: ArchiveRow, own: dict[str, list[ArchiveRow]]) -> ParsedTrace:
    turns = _each(Turn, own["turns"])
    built = Structure(_each(RunPart, own["parts"]), _each(ToolCall, own["calls"]), _each(Usage, own["usage"]))
    numbers = [
        *(turn for part in built.parts for turn in (part.first_turn, part.last_turn)),
        *(turn for call in built.calls for turn in (call.turn, call.result_turn or 0)),
        *(usage.turn for usage in built.usage),
    ]
    is_whole = turns and [each["turn"] for each in own["turns"]] == list(range(len(turns)))
    is_known = row["outcome"] in OUTCOMES and all(turn.kind in KINDS for turn in turns)
    if not (is_whole and is_known and all(0 <= number < len(turns) for number in numbers)):
        raise ValueError(f"the rows of the trace “{row['name']}” do not fit together")
    trace = Trace(turns, row["name"], row["system"], row["task"], row["outcome"], _meta(row), row["trace_id"], built)
    return ParsedTrace(
        trace, {each["title"]: each["text"] for each in own["reference"]}, [], _each(ExpectedAction, own["expected"])
    )
