"""CSV, TSV and xlsx files as people save them, as a header and rows of text."""

import csv
import io
import re
import unicodedata
import warnings as python_warnings
import zipfile
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from datetime import date, datetime, time
from itertools import chain, islice
from typing import Any, NamedTuple

from masft_core.errors import MasftError
from masft_core.formats.files import limits

_SEPARATORS = "\t;|,"
_SEP_LINE = re.compile(r'"?sep=(.)"?[,;\t]*(?:\r\n|\r|\n)', re.IGNORECASE)
_XLSX_ESCAPE = re.compile(r"_x(00[01][0-9A-Fa-f]|005[Ff]|[Ff]{3}[EeFf])_")
_MERGED = re.compile(rb'<(?:\w+:)?mergeCell ref="([A-Z]+\d+:[A-Z]+\d+)"')
_HEAD_ROWS = 40
_HEAD_CHARACTERS = 200_000
_HEADER_CHARACTERS = 4_000
_NOT_IN_NAMES = re.compile(r"[:={}\[\]]")
_CONTINUED = re.compile(r"(.+) \(\d+\)")
_LONG_COLUMNS = (
    "quote",
    "own_modes",
    "note",
    "memo",
    "reason",
    "details",
    "before_reveal",
    "deleted_labels",
    "changed_at",
    "related_turns",
)

csv.field_size_limit(limits.FILE_BYTES)

HeaderTest = Callable[[list[str]], bool]


class Row(NamedTuple):
    line: int
    """The line of the file, or the row of the worksheet, on which it starts, from 1."""
    cells: list[str]


@dataclass(slots=True)
class Sheet:
    header: list[str]
    """As spelled, without surrounding space. Compare names through `column_key`. A name can be empty or repeated."""
    rows: Iterable[Row]
    """With their cells untrimmed, and without blank rows and repeats of the header. Those of an export can be read
    only once, and one of them that is not as wide as the header was cut off or damaged. All others are as wide."""
    header_line: int = 1
    warnings: list[str] = field(default_factory=list)
    is_csv: bool = False
    """Whether text may carry the apostrophe that guards a formula."""
    worksheet: str = ""


def column_key(name: str) -> str:
    """`Trace ID`, `traceId` and `trace-id` all give `traceid`."""
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", name).casefold())


def text_sheet(text: str, is_header: HeaderTest | None = None) -> Sheet:
    sheet = _table(_laid_out_rows(text, is_header, strict=True), is_header)
    sheet.is_csv = True
    return sheet


def streamed_sheet(lines: Iterable[str]) -> Sheet:
    """CSV with commas and its header first, as our exports are, read a row at a time since they may hold millions."""
    rows = _text_rows(lines, ",", 1, is_padded=False, strict=True)
    header = next(rows).cells
    body = (row for row in rows if row.cells != ["\x1a"] and row.cells[0].lstrip("\ufeff") != header[0])
    return Sheet(header, body, is_csv=True)


def is_table(text: str, is_header: HeaderTest, *, named_so: bool) -> bool:
    """Whether text is a table and not a log. `named_so` says that its extension is a table's."""
    rows = list(islice(_laid_out_rows(text[:_HEAD_CHARACTERS], is_header, strict=False), _HEAD_ROWS))
    if not rows:
        return False
    index = _header_index(rows, is_header)
    header, body = rows[index].cells, rows[index + 1 : -1] or rows[index + 1 :]
    if len(header) < 2 or index > 10:
        return False
    regular = sum(len(row.cells) == len(header) for row in body) >= 0.9 * len(body)
    if is_header(header):
        return index == 0 or named_so or regular
    has_names = len(header) > 2 and not any(_NOT_IN_NAMES.search(cell) for cell in header)
    return regular and bool(body) and (named_so or (has_names and index == 0))


def _layout(text: str, is_header: HeaderTest | None) -> tuple[str, int]:
    """The separator, and the number of lines before the table."""
    if declared := _SEP_LINE.match(text):
        return declared[1], 1
    # Only the header is asked, since title rows and transcripts hold every kind of separator.
    lines = [(line, cells) for line in _first_lines(text) if sum(map(bool, cells := _loose_cells(line))) > 1]
    passing = (line for line, cells in lines if is_header and is_header(cells))
    names = (line for line, cells in lines if all(cells))
    sniffer = csv.Sniffer()
    sniffer.preferred = list(_SEPARATORS)
    try:
        return sniffer.sniff(next(chain(passing, names, (line for line, _ in lines)), ""), _SEPARATORS).delimiter, 0
    except csv.Error:
        return ",", 0  # one column


def _first_lines(text: str) -> list[str]:
    lines = filter(str.strip, io.StringIO(text[:_HEAD_CHARACTERS], newline=None))
    return [line[:_HEADER_CHARACTERS].rstrip("\n") for line in islice(lines, _HEAD_ROWS)]


def _loose_cells(line: str) -> list[str]:
    return [cell.strip('" ') for cell in re.split(f"[{_SEPARATORS}]", line)]


def _laid_out_rows(text: str, is_header: HeaderTest | None, *, strict: bool) -> Iterator[Row]:
    separator, skipped = _layout(text, is_header)
    lines = islice(io.StringIO(text.rstrip("\x1a\0"), newline=""), skipped, None)
    return _text_rows(lines, separator, skipped + 1, is_padded=_is_padded(text, separator), strict=strict)


def _text_rows(
    lines: Iterable[str], separator: str, first_line: int, *, is_padded: bool, strict: bool
) -> Iterator[Row]:
    has_ended = False

    def with_end() -> Iterator[str]:
        """A last line of our own shows whether a quote was left open: it is then swallowed by that cell."""
        nonlocal has_ended
        yield from lines
        has_ended = True
        yield "end"

    reader = csv.reader(with_end(), delimiter=separator, skipinitialspace=is_padded)
    line = first_line
    for cells in reader:
        if has_ended:
            if cells != ["end"] and strict:
                raise MasftError(f"A quote that opens in the row on line {line} is never closed. Was the file cut off?")
            return
        if any(map(str.strip, cells)):
            yield Row(line, cells)
        line = reader.line_num + first_line


def _is_padded(text: str, separator: str) -> bool:
    """Whether the header was typed with a space after each separator."""
    line = text[:2000].lstrip().partition("\n")[0]
    return line.count(separator) == line.count(separator + " ") > 0


def _table(found: Iterable[Row], is_header: HeaderTest | None) -> Sheet:
    rows = list(islice(found, limits.RECORDS + 1))
    limits.check_records(len(rows))
    if not rows:
        raise MasftError("It is empty.")
    index = _header_index(rows[:_HEAD_ROWS], is_header)
    header = [cell.strip().lstrip("\ufeff") for cell in rows[index].cells]
    body = [row for row in rows[index + 1 :] if not _repeats(row.cells, header)]
    width = max(_used_width(cells) for cells in chain([header], (row.cells for row in body)))
    if width * len(body) > 50 * limits.RECORDS:
        raise limits.LimitError(f"It has more than the limit of {50 * limits.RECORDS:,} cells.")
    sheet = Sheet(_fitted(header, width), [Row(line, _fitted(cells, width)) for line, cells in body], rows[index].line)
    if too_wide := next((row for row in body if _used_width(row.cells) > len(header)), None):
        sheet.warnings.append(
            f"Line {too_wide.line} has more cells than the header. Does a cell hold the separator without quotes?"
        )
    _join_continued(sheet)
    return sheet


def _join_continued(sheet: Sheet) -> None:
    """Makes the long texts whole again that an xlsx export spread over `note`, `note (2)` and so on."""
    if "review_id" not in sheet.header:
        return
    for piece, name in enumerate(sheet.header):
        if (found := _CONTINUED.fullmatch(name)) and found[1] in _LONG_COLUMNS and found[1] in sheet.header:
            start = sheet.header.index(found[1])
            for row in sheet.rows:
                row.cells[start] += row.cells[piece]


def _header_index(rows: list[Row], is_header: HeaderTest | None) -> int:
    filled = [sum(1 for cell in row.cells if cell.strip()) for row in rows]
    passing = [index for index, row in enumerate(rows) if is_header and is_header(row.cells)]
    full = [index for index, count in enumerate(filled) if count >= 0.7 * max(filled)]
    return next((index for index in passing if filled[index] > 1), full[0])


def _repeats(cells: list[str], header: list[str]) -> bool:
    """Files that were joined end to end repeat their header."""
    return len(cells) == len(header) and all(a.strip("\ufeff ") == b for a, b in zip(cells, header, strict=True))


def _used_width(cells: list[str]) -> int:
    width = len(cells)
    while width and not cells[width - 1].strip():
        width -= 1
    return width


def _fitted(cells: list[str], width: int) -> list[str]:
    return cells if len(cells) == width else (cells + [""] * width)[:width]


def worksheets(data: bytes, is_header: HeaderTest | None = None) -> dict[str, Sheet]:
    """Those that have any rows, by title. There is at least one."""
    try:
        with python_warnings.catch_warnings():
            python_warnings.simplefilter("ignore")  # about styles and extensions, which do not matter here
            sheets = _worksheets(data, is_header)
    except MasftError:
        raise
    except Exception as error:  # openpyxl passes on whatever its zip and XML parsers raise
        raise MasftError("It is not an .xlsx workbook, or is damaged. Save it again as .xlsx or CSV.") from error
    if not sheets:
        raise MasftError("It is empty.")
    return sheets


def workbook_sheet(data: bytes, is_header: HeaderTest | None = None) -> Sheet:
    """The first worksheet whose header passes the test, else the first with any rows."""
    sheets = worksheets(data, is_header)
    title = next(
        (title for title, sheet in sheets.items() if is_header and is_header(sheet.header)), next(iter(sheets))
    )
    if others := [f"“{other}”" for other in sheets if other != title]:
        sheets[title].warnings.append(f"Only the worksheet “{title}” was read, not {', '.join(others)}.")
    return sheets[title]


def _worksheets(data: bytes, is_header: HeaderTest | None) -> dict[str, Sheet]:
    import openpyxl

    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        size = sum(member.file_size for member in archive.infolist())
    limits.Allowance(len(data)).spend(size)
    limits.check_file_size(size)
    sheets = {}
    for worksheet in openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True).worksheets:
        worksheet.reset_dimensions()  # some writers state them wrongly
        values = enumerate(islice(worksheet.iter_rows(values_only=True), limits.RECORDS), 1)
        rows = [Row(line, cells) for line, row in values if any(map(str.strip, cells := list(map(_cell_text, row))))]
        if rows:
            # In read-only mode openpyxl does not report merged cells.
            with worksheet._get_source() as xml:
                _fill_merged(rows, _MERGED.findall(xml.read()))
            # The warnings are of a misread separator, which a worksheet does not have.
            sheets[worksheet.title] = replace(_table(rows, is_header), warnings=[], worksheet=worksheet.title)
    return sheets


def _fill_merged(rows: list[Row], ranges: list[bytes]) -> None:
    """A cell that is merged downwards holds for each of its rows. One merged sideways is a title, and stays one."""
    from openpyxl.utils import range_boundaries

    lines = [row.line for row in rows]
    for column, top, _, bottom in (range_boundaries(text.decode()) for text in ranges):
        covered = rows[bisect_left(lines, top) : bisect_right(lines, bottom)]
        if covered and covered[0].line == top and column <= len(covered[0].cells):
            for _, cells in covered[1:]:
                cells += [""] * (column - len(cells))
                cells[column - 1] = covered[0].cells[column - 1]


def _cell_text(value: Any) -> str:
    if isinstance(value, str):
        return _XLSX_ESCAPE.sub(lambda code: chr(int(code[1], 16)), value)
    if isinstance(value, bool):
        return "TRUE" if value else "FALSE"
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    if isinstance(value, datetime | date | time):
        return value.isoformat()
    return "" if value is None else str(value)
