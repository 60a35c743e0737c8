"""A row for each review and a column for each mode: people's sheets, and the exported matrix."""

import re
from collections import defaultdict

from masft_core.codebook import Mode, default_codebook
from masft_core.codebook.taxonomy import OPEN_PREFIX
from masft_core.errors import MasftError
from masft_core.formats.files.sheets import Row, column_key
from masft_core.formats.labels.repeated import RepeatedLabels
from masft_core.importing.labels.reading import cells
from masft_core.importing.labels.reading.exported_modes import Legend
from masft_core.importing.labels.reading.label_file import LabelFile
from masft_core.importing.labels.reading.mode_finder import close_name, number_in
from masft_core.importing.labels.reading.trace_finder import KEY_NAMES, is_index
from masft_core.importing.labels.values import (
    IGNORE,
    MEMO,
    OPEN_CODE,
    STAND_IN,
    Column,
    Incoming,
    RowError,
    quoted,
    some,
)
from masft_core.model import OUTCOMES, Annotation, Label, ParsedTrace, Review, Trace, stable_id

KEY = "trace key"
FIELDS = ("annotator", "source", "round", "status", "outcome")
_ABOUT_THE_TRACE = (
    *KEY_NAMES,
    *FIELDS,
    "system",
    "task",
    "question",
    "problem",
    "model",
    "benchmark",
    "seed",
    "total",
    "count",
    "stratum",
    "weight",
    "ownmodes",
    "earliernames",
)
_FREE_TEXT = ("memo", "note", "comment", "remark", "text", "reason", "rationale", "explanation")
_OWN_CODE = re.compile(rf"{OPEN_PREFIX}\S+")
_NOT_PROSE = re.compile(r"\s*(?:\w+://\S+|=HYPERLINK\(.*|[\d\W_TZ]+)\s*", re.S)

Verdicts = dict[str, bool | None]


def read_sheet_rows(source: LabelFile) -> list[Incoming]:
    if {"speaker", "kind"} <= source.column_of.keys() and not any(map(source.is_mode, source.header)):
        raise MasftError("It holds traces, not labels. Bring traces in with `masft import`.")
    legend = _legend(source) if source.table == "matrix" else {}
    if source.table == "sheet":
        source.modes.check_numbering(source.header)
    source.find_key({index for index, name in enumerate(source.header) if source.modes.named(name)})
    rows = [(row, review) for row in source.rows() if (review := source.review_of(row))]
    for index, name in enumerate(source.header):
        source.columns.append(_column(source, index, name, [row.cells[index] for row, _ in rows], legend))
    if not rows:
        return []
    _describe_columns(source)
    return _Answers(source, rows).incoming()


def _legend(source: LabelFile) -> Legend:
    """What a matrix's codes stood for, by its own word or that of the other tables in this import."""
    try:
        legends = [source.legend(row) for row in source.sample] if "ownmodes" in source.column_of else []
    except RowError as error:
        raise MasftError(f"Its column {error}") from error
    meanings: dict[str, dict[str, Mode]] = defaultdict(dict)
    for legend in legends or source.setting.legends.values():
        for code, mode in (legend or {}).items():
            meanings[code][mode.name] = mode
    if legends and any(len(modes) > 1 for modes in meanings.values()):
        raise MasftError("Its rows come from projects with different codebooks. Import each matrix on its own.")
    explained = {code: mode for code, modes in meanings.items() if len(modes) == 1 for mode in modes.values()}
    if legends:
        return {mode.code: mode for mode in default_codebook().modes} | explained
    _refuse_doubtful_codes(source, explained)
    return explained


def _refuse_doubtful_codes(source: LabelFile, explained: Legend) -> None:
    doubtful = [
        f"{quoted(name)} (here {quoted(ours.name)})"
        for name in source.header
        if not (name in explained or _OWN_CODE.fullmatch(name) or source.modes.asked(name))
        and (ours := source.exported.in_doubt(name))
    ]
    if doubtful and source.sample and not source.options.same_codes:
        raise MasftError(
            f"It does not say which modes its codes stood for, and the exporting project may have meant others by "
            f"{some(doubtful)}. Import it together with that project's reviews table, map each such column "
            "(--map CODE=MODE), or confirm that both projects use the same codes (--same-codes)."
        )


def _column(source: LabelFile, index: int, name: str, column: list[str], legend: Legend) -> Column:
    values = [cell for cell in column if cell.strip()]
    examples = ", ".join(list(dict.fromkeys(cells.tidy(cell)[:40] for cell in values[:200]))[:3])
    target = KEY if index == source.key else source.modes.asked(name)
    if not target and (name in legend or _OWN_CODE.fullmatch(name)):
        mode_id, modes = source.exported.of_code(name, legend), source.modes
        target = modes.open_codes.get(mode_id) or modes.codebook.current(mode_id) if mode_id else IGNORE
    target = target or source.modes.named(name) or _guess(source, index, name, values)
    if isinstance(target, Mode):
        return Column(name, target.code if target.category else OPEN_CODE, target, None, examples)
    mode = source.modes.keep_open(name) if target == OPEN_CODE else None
    close = source.modes.suggestion(name) if target in (OPEN_CODE, MEMO, IGNORE) else None
    return Column(name, target, mode, None if source.modes.asked(name) else close, examples)


def _guess(source: LabelFile, index: int, name: str, values: list[str]) -> str:
    field = next((field for field in FIELDS if source.column_of.get(field) == index), None)
    if field and (field != "outcome" or any(cells.word(value) in OUTCOMES for value in values)):
        return field
    if number_in(name):
        source.modes.note_lacking(name)
        return IGNORE
    if not name and not all(map(_NOT_PROSE.fullmatch, values)):
        source.remarks.warn("{n} {column has|columns have} no header and {was|were} left out", f"column {index + 1}")
    if is_index(name) or column_key(name) in _ABOUT_THE_TRACE or not values:
        return IGNORE
    if column_key(name).removesuffix("s") in _FREE_TEXT:
        return MEMO
    return _guess_by_cells(source, name, values)


def _guess_by_cells(source: LabelFile, name: str, values: list[str]) -> str:
    answers = [answer for answer in map(cells.answer, values) if answer != "unsure"]
    prose = [value for value in values if cells.answer(value) == "prose"]
    if prose and all(map(_NOT_PROSE.fullmatch, prose)) and any(map(str.isdigit, "".join(prose))):
        return IGNORE
    if len(prose) < len(answers) and len(prose) <= len(answers) / 2:
        return OPEN_CODE
    if prose:
        return MEMO
    return OPEN_CODE if not answers and source.modes.suggestion(name) else IGNORE


def _describe_columns(source: LabelFile) -> None:
    warn = source.remarks.warn
    by_mode = defaultdict(list)
    for column in source.columns:
        if column.mode:
            by_mode[column.mode].append(quoted(column.name))
        if column.suggestion:
            warn(close_name(column.name, column.suggestion))
        if column.target == OPEN_CODE and not (source.modes.asked(column.name) or _OWN_CODE.fullmatch(column.name)):
            kind = "{n} {column matches|columns match} no mode and {is kept as an own code|are kept as own codes}"
            warn(kind, quoted(column.name))
    for mode, names in by_mode.items():
        if len(names) > 1:
            warn(f"{' and '.join(names)} all count as {mode.title}, which is present if any of them says so.")
    if not by_mode and source.table == "sheet":
        raise MasftError(
            "No column holds yes and no for a mode, and none lists modes. "
            "Name a column after a mode, or map it to one (--map COLUMN=MODE)."
        )


def _read_otherwise_before(source: LabelFile) -> tuple[str, ...]:
    """The modes that this file's columns gave at an earlier import, and give no more."""
    file, before = source.file, []
    for known in source.setting.earlier:
        is_this_file = known.title == file.title or known.digest == file.digest
        if is_this_file and (known.worksheet, known.annotator) == (file.worksheet, file.annotator):
            before += [mode_id for name, mode_id in known.columns.items() if name in source.header]
    return tuple(mode_id for mode_id in dict.fromkeys(before) if mode_id not in file.columns.values())


class _Answers:
    """The verdicts of a sheet's rows, once its columns are known."""

    def __init__(self, source: LabelFile, rows: list[tuple[Row, Review]]) -> None:
        self.source, self.rows, self.remarks = source, rows, source.remarks
        self.modes = {index: column.mode.id for index, column in enumerate(source.columns) if column.mode}
        source.file.columns = {source.header[index]: mode_id for index, mode_id in self.modes.items()}
        self.withdrawn = _read_otherwise_before(source)
        self.texts = {index: {row.cells[index] for row, _ in rows} for index in self.modes}
        self.meaning = cells.meanings(set().union(*self.texts.values()), self.remarks)
        self.blank_is_absent = source.options.blank == "absent"
        self.targets = {column.target: index for index, column in enumerate(source.columns)}
        self.memos = [index for index, column in enumerate(source.columns) if column.target == MEMO]

    def incoming(self) -> list[Incoming]:
        found: dict[str, tuple[Incoming, Verdicts]] = {}
        given = tuple(name for name in ("memo", "outcome", "status") if name in self.targets)
        for row, review in self.rows:
            try:
                verdicts = self._fill(row, review)
            except RowError as error:
                self.remarks.refuse(row.line, str(error))
                continue
            first, known = found.setdefault(review.review_id, (Incoming(review, row.line, given=given), verdicts))
            if first.review is not review:
                self._join_duplicate(first, known, row.line, review, verdicts)
        for item, verdicts in found.values():
            item.asked = (*verdicts, *self.withdrawn)
            self._label(item.review, verdicts)
        self._check_noes()
        if self.source.table == "sheet":
            self._check_repeats(list(found.values()))
        return [item for item, _ in found.values()]

    def _fill(self, row: Row, review: Review) -> Verdicts:
        """Set the review's own fields, and return its verdicts by mode id. A sheet's blank cell says nothing."""
        source = self.source
        review.has_spans = False
        review.status = source.status(row)
        if "outcome" in self.targets:
            review.outcome = cells.choice(source.cell(row, "outcome"), "outcome", OUTCOMES)
        notes = [(source.header[index], text) for index in self.memos if (text := row.cells[index].strip())]
        review.memo = "\n".join(f"{name}: {text}" if len(self.memos) > 1 else text for name, text in notes)
        verdicts: Verdicts = {}
        answered = set()
        for index, mode_id in self.modes.items():
            answer = self.meaning[row.cells[index]]
            if answer == "prose":
                self.remarks.warn(
                    "{n} {cell holds|cells hold} something other than yes or no, and {counts|count} as unknown",
                    f"line {row.line} under {quoted(source.header[index])} ({quoted(row.cells[index])})",
                )
                review.memo = f"{review.memo}\n{source.header[index]}: {row.cells[index].strip()}".lstrip()
            is_no = answer == "no" or (answer == "blank" and self.blank_is_absent)
            if answer == "yes" or verdicts.get(mode_id, False) is False:
                verdicts[mode_id] = True if answer == "yes" else False if is_no else None
            if answer != "blank" or is_no or source.table == "matrix":
                answered.add(mode_id)
        return {mode_id: verdict for mode_id, verdict in verdicts.items() if mode_id in answered}

    def _join_duplicate(self, first: Incoming, known: Verdicts, line: int, review: Review, verdicts: Verdicts) -> None:
        if review.memo not in first.review.memo:
            first.review.memo = f"{first.review.memo}\n{review.memo}".lstrip()
        clashes = [mode for mode, verdict in verdicts.items() if {verdict, known.get(mode)} == {True, False}]
        first.refused_modes = (*(first.refused_modes or ()), *clashes)
        for mode, verdict in verdicts.items():
            known[mode] = None if mode in first.refused_modes else verdict if known.get(mode) is None else known[mode]
        outcome = "The modes on which they disagree count as unknown" if clashes else "Each counts once"
        self.remarks.warn(
            "{n} {row repeats|rows repeat} the trace and annotator of an earlier row. " + outcome,
            f"line {line} repeats line {first.line}",
        )

    def _label(self, review: Review, verdicts: Verdicts) -> None:
        origin = STAND_IN if self.source.table == "matrix" else self.source.file.origin
        review_id = review.review_id
        review.modes_covered = tuple(mode for mode, verdict in verdicts.items() if verdict is not None)
        review.labels = [Label(stable_id(review_id, mode), mode, origin=origin) for mode in verdicts if verdicts[mode]]

    def _check_noes(self) -> None:
        for index, texts in self.texts.items():
            answers = {self.meaning[text] for text in texts}
            if {"yes", "blank"} <= answers and "no" not in answers and not self.blank_is_absent:
                self.remarks.warn(
                    "{n} {column has|columns have} ticks but no noes. A blank is unknown, so {this mode|these modes} "
                    "will show 100%. If a blank means absent, import it again and say so (--blank absent)",
                    quoted(self.source.header[index]),
                )

    def _check_repeats(self, found: list[tuple[Incoming, Verdicts]]) -> None:
        readings: dict[str, ParsedTrace] = {}
        for item, verdicts in found:
            review = item.review
            trace = Trace([], self.source.finder.names[review.trace_id], trace_id=review.trace_id)
            known = {mode: verdict for mode, verdict in verdicts.items() if verdict is not None}
            annotation = Annotation(review.annotator, verdicts=known, memo=review.memo)
            readings.setdefault(review.trace_id, ParsedTrace(trace)).annotations.append(annotation)
        for warning in RepeatedLabels().warnings(list(readings.values())):
            self.remarks.warn(warning)
