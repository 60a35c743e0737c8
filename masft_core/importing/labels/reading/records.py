"""A row for each review, label or attribution: three of the exported tables, and lists made by hand."""

import re
from dataclasses import fields, replace
from pathlib import PurePath
from sys import intern
from typing import Any

import orjson

from masft_core.codebook import Mode
from masft_core.formats.files.sheets import Row, column_key
from masft_core.importing.labels.reading import cells
from masft_core.importing.labels.reading.exported_modes import Legend
from masft_core.importing.labels.reading.label_file import LabelFile
from masft_core.importing.labels.reading.mode_finder import close_name, number_in
from masft_core.importing.labels.values import IGNORE, NOT_GIVEN, OPEN_CODE, Anchor, Column, Incoming, RowError, quoted
from masft_core.model import AWAITED, OUTCOMES, STATUSES, Attribution, Label, Review, Span, is_label_id, stable_id
from masft_core.review import field_times
from masft_core.store.labels.reviews import SPAN_COLUMNS, attribution_record, label_record, modes_in_snapshot
from masft_core.tables import OF_THE_REVIEW, TABLES, Columns, Holds

_READ_APART = (
    "trace_id", "annotator", "source", "round", "status", "modes_covered", "unsure", "before_reveal", "mode_id",
)  # fmt: skip
_SPAN_KEYS = [(name.replace("_", ""), name) for name in SPAN_COLUMNS]
_NO_MODE = frozenset({"no", "no failure", "no failures", "clean", "ok"})
_REPEATED = "{n} {row repeats|rows repeat} an earlier row and {counts|count} once"
_RECODED = "In {n} {row|rows} the code means another mode in this project, so the mode itself was followed"
_KEPT_OPEN = "{n} {name matches|names match} no mode and {is kept as an own code|are kept as own codes}"


class Records:
    def __init__(self, source: LabelFile) -> None:
        self.source, self.cell, self.modes, self.remarks = source, source.cell, source.modes, source.remarks
        self.version = "updatedat" if source.table == "reviews" else "reviewupdatedat"
        of_review = TABLES["reviews"].columns if source.table == "reviews" else OF_THE_REVIEW
        if source.table == "attributions":
            of_review = {**of_review, "memo": "text", "credit": "text"}
        self._of_review = self._plan(Review, of_review)
        self._of_label = self._plan(Label, TABLES["labels"].columns)
        self._of_cause = self._plan(Attribution, TABLES["attributions"].columns)
        spoken = (
            "status",
            "modes_covered",
            "unsure",
            *(name for name in ("memo", "outcome", "credit") if name in of_review),
        )
        self.given = tuple(name for name in spoken if column_key(name) in source.column_of)
        verdicts = source.values(source.column_of["present"]) if "present" in source.column_of else []
        self._answers = cells.meanings(set(verdicts), self.remarks)
        self._named: dict[str, Mode | None] = {}
        self._lists: dict[tuple[str, int], tuple[str, ...]] = {}

    def _plan(self, kind: type, columns: Columns) -> list[tuple[str, int, Holds]]:
        """The declared columns that the file has and that are fields of this record, each with its index."""
        known = {field.name for field in fields(kind)}
        column_of = {name: self.source.column_of.get(column_key(name)) for name in columns if name not in _READ_APART}
        return [(name, at, columns[name]) for name, at in column_of.items() if at is not None and name in known]

    @staticmethod
    def _values(row: Row, plan: list[tuple[str, int, Holds]]) -> dict[str, Any]:
        """An empty cell leaves its field at the default."""
        values = ((name, cells.value(cell, name, holds)) for name, at, holds in plan if (cell := row.cells[at]))
        return {name: value for name, value in values if value is not None}

    def read(self) -> list[Incoming]:
        source = self.source
        parts = ("mode", "quote", "note", "agent", "turn", "rank", *(key for key, _ in _SPAN_KEYS))
        source.find_key({source.column_of.get(name, -1) for name in parts})
        if source.table == "label list" and "mode" in source.column_of:
            self.modes.check_numbering(
                {name for cell in source.values(source.column_of["mode"]) for name in _names(cell)}
            )
        if source.table == "label list" and source.file.title != PurePath(source.file.path).name:
            self.remarks.warn("Another file has the same name. Its labels stay beside those of this one.")
        found: dict[tuple[str, ...], Incoming] = {}
        for row in source.rows():
            if review := source.review_of(row):
                self._read_row(row, review, found)
        incoming = [item for item in found.values() if item.part_lines or item.refused_modes is None]
        for item in incoming:
            self._finish(item)
        return incoming

    def _read_row(self, row: Row, review: Review, found: dict[tuple[str, ...], Incoming]) -> None:
        # Rows of one review from two exports, or typed in below an export, are merged one after the other.
        identity = review.trace_id, review.annotator, review.source, review.round, self.cell(row, self.version)
        item, table = found.get(identity), self.source.table
        try:
            if item is None:
                item = found[identity] = self._incoming(row, review)
            elif table == "reviews":
                self.remarks.leave_out(_REPEATED, f"line {row.line}")
            if table == "attributions":
                self._add_attribution(row, item)
            elif table != "reviews":
                self._add_labels(row, item)
        except RowError as error:
            self.remarks.refuse(row.line, str(error))
            if item:
                known = self.modes.named(self.cell(row, "mode"))
                item.refused_modes = (*(item.refused_modes or ()), *([known.id] if known else []))

    def _incoming(self, row: Row, whose: Review) -> Incoming:
        review, legend = (
            replace(whose, **{"has_spans": False, **self._values(row, self._of_review)}),
            self.source.legend(row),
        )
        review.status, review.codebook = self.source.status(row), intern(review.codebook)
        review.modes_covered, review.unsure = (self._listed(row, name, legend) for name in ("modescovered", "unsure"))
        review.updated_at = cells.stamp(self.cell(row, self.version), "updated_at")
        review.details.pop(AWAITED, None)
        if not all(isinstance(text, str) for text in review.details.values()):
            raise cells.damaged("details")
        review.changed_at = {name: self._times(name, text, legend or {}) for name, text in review.changed_at.items()}
        review.before_reveal = self._snapshot(self.cell(row, "beforereveal"), legend or {})
        n_labels, n_attributions, trace_turns = (
            cells.whole_number(self.cell(row, name.replace("_", "")), name)
            for name in ("n_labels", "n_attributions", "trace_turns")
        )
        item = Incoming(review, row.line, [], n_labels or 0, n_attributions or 0, self.given, trace_turns=trace_turns)
        item.turns_fingerprint = self.cell(row, "turnsfingerprint")
        return item

    def _listed(self, row: Row, name: str, legend: Legend | None) -> tuple[str, ...]:
        key = self.cell(row, name), id(legend)
        if key not in self._lists:
            self._lists[key] = self.source.exported.of_codes(key[0], legend)
        return self._lists[key]

    def _times(self, name: str, text: Any, legend: Legend) -> str:
        """An entry of `changed_at`, checked, and in this project's modes."""
        try:
            first, last = (cells.stamp(time, "changed_at") for time in text.partition(" ")[0].split("/"))
            others = [
                [cells.stamp(start, "changed_at"), cells.stamp(end, "changed_at"), str(said)]
                for start, end, said in field_times.set_aside(text)
            ]
            is_sound = last and all(end and (not said or _is_a_version(name, said)) for _, end, said in others)
        except (AttributeError, TypeError, ValueError):
            is_sound = False
        if not is_sound:
            raise cells.damaged("changed_at")
        for other in others if name == "unsure" else ():
            here = (self.source.exported.of_id(mode_id, legend) for mode_id in other[2].split())
            other[2] = " ".join(sorted(filter(None, here)))
        return field_times.entry(field_times.Times(first, last), others)

    def _snapshot(self, text: str, legend: Legend) -> str:
        """The review as it stood at the reveal, checked, and in this project's modes."""
        if cells.is_missing(text):
            return ""
        state = cells.json_object(text, "before_reveal")
        shapes = {"labels": label_record(Label("", "")), "attributions": attribution_record(Attribution(None, None))}
        try:
            sound = state["status"] in STATUSES and state["outcome"] in (None, *OUTCOMES)
            sound &= all(_has_shape(record, shape) for name, shape in shapes.items() for record in state[name])
            ids = modes_in_snapshot(state)
        except (KeyError, TypeError, AttributeError):
            sound = False
        if not sound:
            raise cells.damaged("before_reveal")
        here = {mode_id: self.source.exported.of_id(mode_id, legend) for mode_id in ids}
        if all(mode_id == found for mode_id, found in here.items()):
            return text
        for name in ("modes_covered", "unsure"):
            state[name] = " ".join(filter(None, map(here.get, state[name].split())))
        state["labels"] = [{**old, "mode_id": here[old["mode_id"]]} for old in state["labels"] if here[old["mode_id"]]]
        return orjson.dumps(state).decode()

    def _add_attribution(self, row: Row, item: Incoming) -> None:
        earlier = item.review.attributions
        new = replace(Attribution(None, None), **self._values(row, self._of_cause))
        new.rank = cells.whole_number(self.cell(row, "rank"), "rank") or len(earlier) + 1
        anchor = Anchor(
            self.cell(row, "quote").strip(), cells.whole_number(self.cell(row, "sourcestep"), "source_step")
        )
        if new in earlier:
            self.remarks.leave_out(_REPEATED, f"line {row.line}")
        elif any(other.rank == new.rank for other in earlier):
            raise RowError(f"an earlier row of this review has rank {new.rank} too.")
        else:
            earlier.append(new)
            item.anchors.append(anchor)
            item.part_lines.append(row.line)

    def _add_labels(self, row: Row, item: Incoming) -> None:
        cell, review = self.cell, item.review
        mode_ids = self._mode_ids(row, bool(review.updated_at))
        if "present" in self.source.column_of and not self.source.is_export:
            answer = self._answers.get(cell(row, "present")) or cells.answer(cell(row, "present"))
            if answer == "prose":
                raise RowError(f"{quoted(cell(row, 'present'))} is neither yes nor no.")
            item.asked += tuple(mode_ids)
            if answer == "no" or (answer == "blank" and self.source.options.blank == "absent"):
                review.modes_covered += tuple(mode_ids)
            if answer != "yes":
                return
        ends = [cells.whole_number(cell(row, key), name) for key, name in _SPAN_KEYS]
        span = Span(*(NOT_GIVEN if end is None else end for end in ends)) if ends != [None] * 4 else None
        values = self._values(row, self._of_label)
        for mode_id in mode_ids:
            label = Label(**{"label_id": "", **values}, mode_id=intern(mode_id), span=span)
            label.label_id, label.updated_at = label.label_id.strip(), review.updated_at and label.updated_at
            if not label.label_id or len(mode_ids) > 1:
                particulars = filter(None, (span, label.quote, label.agent, label.note))
                label.label_id = stable_id(review.review_id, mode_id, *particulars)
            elif not is_label_id(label.label_id):
                raise RowError("a label's id must be one word of at most 100 characters.")
            if self.source.table == "label list":
                label.origin = self.source.file.origin
            review.labels.append(label)
            item.part_lines.append(row.line)

    def _mode_ids(self, row: Row, is_from_export: bool) -> list[str]:
        code, mode_id = self.cell(row, "mode"), self.cell(row, "modeid").strip()
        asked = self.modes.asked(code)
        if mode_id and not asked:
            return [self._exported_mode_id(row, code, mode_id)]
        if not is_from_export and (cells.is_missing(code) or cells.word(code) in _NO_MODE):
            if self.cell(row, "quote").strip():
                raise RowError("it has a quote but no mode.")
            return []
        if not code.strip():
            raise RowError("it has no mode.")
        names = [code] if asked or self.modes.codebook.find(code) else _names(code)
        if not all(self.modes.asked(name) or self.modes.named(name) or number_in(name) for name in names):
            names = _names(code, ";|\n")
        return [mode.id for name in names if (mode := self._mode(name))]

    def _exported_mode_id(self, row: Row, code: str, mode_id: str) -> str:
        name, listed = self.cell(row, "modename"), (self.source.legend(row) or {}).get(code)
        theirs = listed if listed and listed.id == mode_id else Mode(mode_id, code, name)
        if (found := self.source.exported.counterpart(theirs)) is None:
            raise RowError(
                f"this project's codebook lacks {quoted(f'{code} {name or mode_id}')}. Load that codebook on the "
                "Codebook page, or map the mode (--map), and import the file again."
            )
        known = self.modes.codebook.by_id.get(found)
        if known and code != known.code and self.modes.named(code) not in (None, self.modes.codebook.current(found)):
            self.remarks.warn(_RECODED, f"line {row.line} {quoted(f'{code} {name}')} is {known.code}")
        return found

    def _mode(self, name: str) -> Mode | None:
        if name not in self._named:
            asked = self.modes.asked(name)
            mode, close = asked if isinstance(asked, Mode) else None if asked else self.modes.named(name), None
            if mode is None and asked in (None, OPEN_CODE):
                if not asked and (number_in(name) or len(name) > 120):
                    raise RowError(f"this project's codebook has no mode {quoted(name)}.")
                mode = self.modes.keep_open(name)
            if mode and not mode.category and not asked:
                self.remarks.warn(_KEPT_OPEN, quoted(name))
                if close := self.modes.suggestion(name):
                    self.remarks.warn(close_name(name, close))
            target = IGNORE if mode is None else mode.code if mode.category else OPEN_CODE
            self.source.columns.append(Column(name, target, mode, close))
            self._named[name] = mode
        return self._named[name]

    def _finish(self, item: Incoming) -> None:
        """Drop repeated labels, and work out what a list made by hand covers."""
        review = item.review
        if review.labels:
            first: dict[str, tuple[Label, int]] = {}
            for label, line in zip(review.labels, item.part_lines, strict=True):
                earlier, earlier_line = first.setdefault(label.label_id, (label, line))
                if earlier is not label and earlier == label:
                    self.remarks.leave_out(_REPEATED, f"line {line}")
                elif earlier is not label:
                    self.remarks.refuse(line, f"line {earlier_line} has the same label_id.")
            review.labels = [label for label, _ in first.values()]
            item.part_lines = [line for _, line in first.values()]
        if review.updated_at or self.source.table not in ("labels", "label list") or "modes_covered" in item.given:
            return
        covered = [*review.modes_covered, *(label.mode_id for label in review.labels)]
        if self.source.options.blank == "absent":
            covered += [mode.id for mode in self.modes.codebook.categorised if mode.id not in item.asked]
        review.modes_covered = tuple(dict.fromkeys(covered))
        review.has_spans = any(label.span or label.quote for label in review.labels)


def _is_a_version(name: str, text: str) -> bool:
    """Whether a text can be that of a field which was set aside in a merge."""
    if name == "attributions":
        shape = attribution_record(Attribution(None, None))
        return all(
            _has_shape(cause, shape) and None not in (cause["rank"], cause["reason"]) for cause in orjson.loads(text)
        )
    if name == "status":
        parts = orjson.loads(text)
        return list(map(type, parts)) == [str, str, str, bool] and parts[0] in STATUSES
    return text in OUTCOMES if name == "outcome" else name in ("memo", "unsure")


def _names(cell: str, separators: str = ";|\n,") -> list[str]:
    return [name for part in re.split(f"[{separators}]", cell.strip("[] ")) if (name := part.strip("'\" \r\t"))]


def _has_shape(record: dict[str, Any], shape: dict[str, Any]) -> bool:
    """Whether a record has these fields, with numbers where they belong and text elsewhere."""
    kinds = dict.fromkeys((*SPAN_COLUMNS, "turn", "rank"), (int,)) | {"score": (int, float)}
    return record.keys() == shape.keys() and all(
        value is None or type(value) in kinds.get(name, (str,)) for name, value in record.items()
    )
