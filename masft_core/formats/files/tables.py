"""A table in any of the export formats, or as people save a sheet, as rows of text. Its content tells which."""

import re
from collections.abc import Iterable, Iterator
from typing import IO, Any

import orjson

from masft_core.errors import MasftError
from masft_core.formats.files import limits
from masft_core.formats.files.containers import is_binary, is_zip
from masft_core.formats.files.decoding import Decoder, encoding_named, without_surrogates
from masft_core.formats.files.json_text import json_values, looks_like_json
from masft_core.formats.files.parquet import is_parquet, parquet_rows
from masft_core.formats.files.sheets import HeaderTest, Row, Sheet, streamed_sheet, text_sheet, worksheets

_EXPORT_START = re.compile(r"(?:label_id,)?review_id,trace_id,annotator,source,[a-z_,]+\r?\n")
_OLD_EXCEL = b"\xd0\xcf\x11\xe0"
_SAVE_AS = "Save it as CSV, TSV, xlsx, JSONL or Parquet."


def read_tables(data: bytes, is_header: HeaderTest | None = None, encoding: str | None = None) -> list[Sheet]:
    """One, or one for each worksheet. A refusal does not name the file.

    The header is the first row that passes `is_header`, else the first that is about as full as any other.
    """
    if data.startswith(_OLD_EXCEL):
        raise MasftError("It is an old .xls workbook, or has a password. Save it as .xlsx or CSV.")
    if is_zip(data):
        limits.check_file_size(len(data))
        return list(worksheets(data, is_header).values())
    if is_parquet(data):
        names, rows = parquet_rows(data)
        return [Sheet(names, (_row(number, values) for number, values in enumerate(rows, 1)))]
    warnings: list[str] = []
    try:
        sheet = _from_text(Decoder(encoding_named(encoding)).stream(data, warnings), len(data), is_header)
    except UnicodeError as error:  # UTF-16 and UTF-32 need their byte order mark
        raise MasftError(f"It is not in the encoding {encoding}. Name the one that it was saved in.") from error
    sheet.warnings[:0] = warnings
    return [sheet]


def _from_text(stream: IO[str], size: int, is_header: HeaderTest | None) -> Sheet:
    head = stream.read(4096)
    if is_binary(head):
        raise MasftError(f"It is not a table. {_SAVE_AS}")
    if _EXPORT_START.match(head):
        return streamed_sheet(_rewound(stream))
    if head.startswith("{") and (sheet := _json_lines(stream)):
        return sheet
    limits.check_file_size(size)
    text = _rewound(stream).read()
    if looks_like_json(head):
        return _json(text)
    sheet = text_sheet(text, is_header)
    if len(sheet.header) < 2:
        raise MasftError(f"It is not a table of two columns or more. {_SAVE_AS}")
    return sheet


def _rewound(stream: IO[str]) -> IO[str]:
    stream.seek(0)
    return stream


def _json_lines(stream: IO[str]) -> Sheet | None:
    """Read a row at a time. None unless every line is a well-formed record."""

    def records() -> Iterator[tuple[int, Any]]:
        return ((line, orjson.loads(text)) for line, text in enumerate(_rewound(stream), 1) if not text.isspace())

    def rows() -> Iterator[Row]:
        for line, record in records():
            yield _row(line, map(record.get, names))

    names: dict[str, Any] = {}
    try:
        for _, record in records():
            if not isinstance(record, dict):
                return None
            names.update(record)
    except orjson.JSONDecodeError:
        return None
    return Sheet(list(names), rows()) if len(names) != 1 else None


def _json(text: str) -> Sheet:
    warnings: list[str] = []
    records = json_values(text, warnings)
    if len(records) == 1 and isinstance(records[0], dict) and len(records[0]) == 1:
        records = list(records[0].values())
    if len(records) == 1 and isinstance(records[0], list):
        records = records[0]
    if not all(isinstance(record, dict) for record in records):
        raise MasftError("Its JSON is not a list of rows.")
    names = list(dict.fromkeys(name for record in records for name in record))
    rows = [
        Row(number, [without_surrogates(cell_text(record.get(name))) for name in names])
        for number, record in enumerate(records, 1)
    ]
    return Sheet(list(map(without_surrogates, names)), rows, warnings=warnings)


def _row(line: int, values: Iterable[Any]) -> Row:
    return Row(line, list(map(cell_text, values)))


def cell_text(value: Any) -> str:
    if isinstance(value, str):
        return value
    if value is None or value != value:  # NaN is how pandas writes a missing value
        return ""
    if isinstance(value, list) and all(isinstance(item, str | int) for item in value):
        return ";".join(map(str, value))
    if isinstance(value, dict | list):
        return orjson.dumps(value, default=str).decode()
    return str(value)
