"""One file on its way in: its rows, and whose review of which trace each belongs to."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import chain, islice
from pathlib import PurePath
from typing import Any

from masft_core.codebook import Codebook
from masft_core.exporting.table_files import unguard_formula
from masft_core.formats.files.sheets import Row, Sheet, column_key
from masft_core.formats.labels.misplaced import TRACES_TABLE_KEYS
from masft_core.importing.labels.reading import cells
from masft_core.importing.labels.reading.equal_run_finder import EqualRunFinder
from masft_core.importing.labels.reading.exported_modes import ExportedModes, Legend, read_legend
from masft_core.importing.labels.reading.mode_finder import ModeFinder
from masft_core.importing.labels.reading.trace_finder import KEY_NAMES, TraceFinder
from masft_core.importing.labels.values import (
    ANNOTATOR,
    Column,
    FileRecord,
    LabelOptions,
    LabelTableKind,
    Remarks,
    RowError,
    quoted,
)
from masft_core.model import SOURCES, STATUSES, Review, Status
from masft_core.runtime.operations import Context, operation
from masft_core.store.labels import people
from masft_core.tables import TABLES
from masft_core.text.names import spelling_among

_SYNONYMS = {
    "annotator": "annotatorname annotatorid annotatedby rater coder reviewer labeler labeller labelledby labeledby",
    "mode": "failuremode failuremodes modes modecode code codes label labels tag tags modename failure failures",
    "quote": "excerpt evidence passage",
    "note": "notes comment comments",
    "startturn": "turn",
    "startoffset": "start",
    "endoffset": "end",
    "present": "verdict value",
    "agent": "responsibleagent mistakeagent",
    "turn": "decisiveturn",
    "reason": "mistakereason",
}
_MATRIX_START = list(map(column_key, TABLES["matrix"].listed))
_SAMPLE = 500


@operation(lead=True)
def list_people(ctx: Context) -> set[str]:
    return people.names(ctx.store.labels)


@dataclass
class ImportContext:
    """What the files of one import share."""

    options: LabelOptions
    codebook: Codebook
    finder: TraceFinder
    equal_runs: EqualRunFinder
    people: set[str]
    earlier: list[FileRecord]
    """The files of earlier imports."""
    files: list[FileRecord] = field(default_factory=list)
    legends: dict[tuple[str, str], Legend] = field(default_factory=dict)
    """Those of the exports read so far, by their cells."""

    def is_header(self, names: list[str]) -> bool:
        modes = ModeFinder(self.codebook, self.options.map, Remarks())
        short = [name for name in names if len(name) < 300]
        known = [name for name in short if column_key(name) in KEY_NAMES or modes.named(name) or modes.asked(name)]
        is_list = any(column_key(name) in ("mode", "failuremode", "annotator") for name in names)
        filled = sum(1 for name in names if name.strip())
        # A title such as "Annotator:, Kim" may stand above the header, and a list's rows each name a mode.
        return len(known) + is_list >= 2 or (self.options.key in names and filled > 1)


class LabelFile:
    def __init__(self, file: FileRecord, worksheet: str, table: Sheet, setting: ImportContext) -> None:
        self.setting, self.options, self.finder, self._file = setting, setting.options, setting.finder, table
        self.remarks = Remarks()
        self.modes = ModeFinder(setting.codebook, self.options.map, self.remarks)
        self.exported = ExportedModes(self.modes)
        stem = file.title.removesuffix(PurePath(file.title).suffix)
        named = cells.tidy(self.options.annotator or "") or cells.tidy(f"{stem}/{worksheet}".strip("/")) or "imported"
        self.file = replace(file, worksheet=worksheet, annotator=named, columns={})
        self.columns: list[Column] = []
        self.n_rows = 0
        self.header = [cells.tidy(unguard_formula(name)) if "\n" not in name else name for name in table.header]
        self._rest = iter(table.rows)
        self.sample = list(islice(self._rest, _SAMPLE))
        self.column_of = self._field_columns()
        self.table = self._kind()
        self.is_export = "reviewid" in self.column_of or self.table == "matrix"
        self.key = -1
        self._spellings: dict[str, str] = {}
        for warning in table.warnings:
            self.remarks.warn(warning)

    def _field_columns(self) -> dict[str, int]:
        """The column of each field, by its `column_key`. A column that the user mapped is no field."""
        column_of: dict[str, int] = {}
        for index, name in enumerate(self.header):
            asked = self.modes.asked(name)
            if asked == ANNOTATOR:
                column_of["annotator"] = index
            elif asked is None:
                column_of.setdefault(column_key(name), index)
        for name, others in _SYNONYMS.items():
            if name not in column_of and (other := next((key for key in others.split() if key in column_of), None)):
                column_of[name] = column_of[other]
        # In somebody's own sheet these headers may hold something else, such as the benchmark or the task's state.
        for name, choices in (("source", SOURCES), ("status", STATUSES)):
            values = self.values(column_of[name]) if name in column_of and "reviewid" not in column_of else []
            is_field = any(cells.word(cell).replace(" ", "_") in choices for cell in values)
            if not is_field and not all(name == "status" and cells.status(cell) in choices for cell in values):
                del column_of[name]
                if name == "status":
                    self.remarks.warn("“status” does not hold a review's status, so every row counts as finished.")
        return column_of

    def values(self, index: int) -> list[str]:
        """The cells of a column's first rows that are not blank."""
        return [row.cells[index] for row in self.sample if index < len(row.cells) and row.cells[index].strip()]

    def _kind(self) -> LabelTableKind:
        column_of = self.column_of
        if column_of.keys() >= TRACES_TABLE_KEYS and not any(map(self.is_mode, self.header)):
            return "traces"
        if "modescovered" in column_of and not column_of.keys() & {"labelid", "modeid", "mode", "rank"}:
            return "reviews"
        if "labelid" in column_of and column_of.keys() & {"mode", "modeid"}:
            return "labels"
        if "rank" in column_of and "agent" in column_of and "mode" not in column_of:
            return "attributions"
        if list(map(column_key, self.header[:6])) == _MATRIX_START:
            return "matrix"
        if any(self.is_mode(name) for name in self.header):
            return "sheet"
        if "modeid" in column_of or ("mode" in column_of and self._lists_modes(column_of["mode"])):
            return "label list"
        is_transcript = column_of.keys() & {"kind", "arguments"}
        return "attributions" if {"agent", "turn"} <= column_of.keys() and not is_transcript else "sheet"

    def is_mode(self, name: str) -> bool:
        found = self.modes.asked(name) or self.modes.named(name)
        return found is not None and not isinstance(found, str)

    def _lists_modes(self, index: int) -> bool:
        values = self.values(index)
        return not values or any(cells.answer(value) == "prose" for value in values)

    def find_key(self, taken: set[int]) -> None:
        fields = {self.column_of.get(name, -1) for name in ("annotator", "round", "source")}
        self.key = self.finder.key_column(self.header, self.sample, self.options.key, taken | fields)

    def rows(self) -> Iterator[Row]:
        """Those that are whole, with the formula guard removed."""
        width = len(self.header)
        for line, row in chain(self.sample, self._rest):
            self.n_rows += 1
            if len(row) < width or any(map(str.strip, row[width:])):
                self.remarks.refuse(line, f"it has {len(row)} cells, not {width}. Was the file cut off or edited?")
            elif self._file.is_csv:
                yield Row(line, [unguard_formula(cell) if cell[:1] == "'" else cell for cell in row])
            else:
                yield Row(line, row)

    def cell(self, row: Row, name: str) -> str:
        index = self.column_of.get(name)
        return "" if index is None else row.cells[index]

    def legend(self, row: Row) -> Legend | None:
        if "ownmodes" not in self.column_of:
            return None
        texts, known = (self.cell(row, "ownmodes"), self.cell(row, "earliernames")), self.setting.legends
        return known[texts] if texts in known else known.setdefault(texts, read_legend(*texts))

    def status(self, row: Row) -> Status:
        try:
            return cells.choice(cells.status(self.cell(row, "status")), "status", STATUSES) or "finished"
        except RowError as error:
            advice = "" if self.is_export else " If it is not the review's status, leave it out (--map status=ignore)."
            raise RowError(f"{error}{advice}") from None

    def review_of(self, row: Row) -> Review | None:
        """An empty review of the row's trace, annotator, source and round. None if the row is left out."""
        name = self.cell(row, "name") if self.column_of.get("traceid") == self.key else ""
        key = self.setting.equal_runs.id_here(row.cells[self.key], self.cell(row, "factsfingerprint"))
        trace_id = self.finder.locate(row.line, key, self.remarks, name, self.cell(row, "system"))
        if trace_id is None:
            return None
        try:
            source: Any = cells.choice(self.cell(row, "source"), "source", SOURCES) or "human"
        except RowError as error:
            self.remarks.refuse(row.line, str(error))
            return None
        annotator, round_name = self.cell(row, "annotator"), self.cell(row, "round")
        if not self.is_export:
            annotator = annotator.strip() and self._spelling(annotator)
            round_name = "" if cells.is_missing(round_name) else round_name
        return Review(trace_id, annotator.strip() or self._somebody(), source, round_name.strip())

    def _spelling(self, name: str) -> str:
        if name not in self._spellings:
            known = self._spellings[name] = spelling_among(tidy := cells.tidy(name), self.setting.people)
            self.setting.people.add(known)
            if known != tidy:
                kind = "{n} {name differs|names differ} from another only in case or form, and {is|are} the same person"
                self.remarks.warn(kind, f"{quoted(tidy)} is {quoted(known)}")
        return self._spellings[name]

    def _somebody(self) -> str:
        name = self._spelling(self.file.annotator)
        if not cells.tidy(self.options.annotator or ""):
            self.remarks.warn(
                "{n} {row names|rows name} no annotator, so {it is|they are} credited to "
                f"{quoted(name)}, after the file. Give an annotator (--annotator) to choose the name."
            )
        return name
