"""A file's bytes as a document for the readers. The content decides, whatever the extension says."""

import io
import re
import zipfile
from typing import Any

from masft_core.errors import MasftError
from masft_core.formats import readers
from masft_core.formats.base import Document, NotATraceError
from masft_core.formats.files import containers, limits, sheets
from masft_core.formats.files.containers import Entry, read_whole
from masft_core.formats.files.decoding import Decoder, clean_text
from masft_core.formats.files.json_text import (
    BrokenJsonError,
    json_values,
    looks_like_json,
    strict_json,
    strict_json_lines,
)
from masft_core.formats.files.parquet import is_parquet, parquet_records
from masft_core.formats.files.unpacking import File, is_workbook
from masft_core.formats.messages.values import mapping, parsed
from masft_core.formats.readers.generic import text_log
from masft_core.formats.readers.generic.turn_table import is_header
from masft_core.formats.readers.libraries import ag2_runtime
from masft_core.formats.readers.tracing import otlp_protobuf

_JSON_NAME = re.compile(r"\.(json|jsonl|ndjson|traj)(\.\w{2,3})?$", re.IGNORECASE)
_SHEET_NAME = re.compile(r"\.(csv|tsv)(\.\w{2,3})?$", re.IGNORECASE)
_JSON_LINE = re.compile(r'^(?:\{\s*"|\[\s*[{\[])', re.MULTILINE)
_PYTHON_OPENING = re.compile(r"\s*(?:\[\s*)?\{\s*'")
_PREAMBLE_CHARACTERS = 20_000


def document_of(file: File, decoder: Decoder) -> Document:
    if not containers.is_zip(file.raw):
        return _plain_document(file.entry.path, file.raw, decoder)
    with zipfile.ZipFile(io.BytesIO(file.raw)) as archive:
        if is_workbook(archive.namelist()):
            return sheet_document(Document(file.entry.path), sheets.workbook_sheet(file.raw, is_header))
        return _inspect_document(file.entry, containers.zip_members(file.entry, archive))


def log_of(file: File, decoder: Decoder) -> Document:
    """The file as a text log, whatever else it looks like."""
    log = Document(file.entry.path)
    log.text = clean_text(_text_of(file.raw, log.warnings, decoder))
    return log


def is_false_json(file: File, decoder: Decoder) -> bool:
    """Whether its name says JSON, and its content is none."""
    if not _JSON_NAME.search(file.entry.path):
        return False
    try:
        return not json_values(decoder.text(file.raw, []), [])
    except MasftError:
        return True


def _plain_document(path: str, raw: bytes, decoder: Decoder) -> Document:
    limits.check_json_values(raw)
    # Well-formed JSON is UTF-8 by its standard, and is parsed from its bytes like Parquet and protobuf.
    document = Document(path, data=None if decoder.encoding else strict_json_lines(raw) or strict_json(raw))
    if document.data is None and is_parquet(raw):
        document.data = parquet_records(raw)
    if document.data is None:
        document.data = otlp_protobuf.decoded(raw)
    if document.data is not None:
        return document
    return text_document(document, _text_of(raw, document.warnings, decoder))


def _text_of(raw: bytes, warnings: list[str], decoder: Decoder) -> str:
    text = decoder.text(raw, warnings)
    if containers.is_binary(text):
        raise NotATraceError("It is a binary file of a kind that holds no traces. If it is text, name its encoding.")
    return text


def text_document(document: Document, text: str) -> Document:
    """Fills the document with what the text turns out to be: JSON, a log or a table."""
    text = clean_text(text)
    if not text or text.isspace():
        raise NotATraceError("It is empty.")
    if text.startswith(ag2_runtime.OPENING):
        document.data, document.whole_text = ag2_runtime.records_in(text), text
        return document
    if _fill_with_python(document, text):
        return document
    if looks_like_json(text):
        try:
            return _with_json(document, text)
        except BrokenJsonError as error:
            # A log may open with a line of settings in JSON.
            if not (error.whole_values and is_known_log(document, text)):
                raise
    elif sheets.is_table(text, is_header, named_so=_is_named_as_table(document, text)):
        return sheet_document(document, sheets.text_sheet(text, is_header))
    elif _fill_with_late_json(document, text):
        return document
    elif _JSON_NAME.search(document.path) and text.lstrip()[0] in '{["' and not is_known_log(document, text):
        return _with_json(document, text)
    document.text = text
    return document


def _is_named_as_table(document: Document, text: str) -> bool:
    """Some logs part their fields with bars, so the name is not believed if the first line is a known log's."""
    return bool(_SHEET_NAME.search(document.path)) and not is_known_log(document, text[:2000].partition("\n")[0])


def is_known_log(document: Document, text: str) -> bool:
    log = Document(document.path, text)
    return any(known.detect(log) for known in readers.FORMATS if known is not text_log.FORMAT)


def _with_json(document: Document, text: str, first_line: int = 1) -> Document:
    values = json_values(text, document.warnings, first_line)
    document.data = parsed(values[0]) if len(values) == 1 else values
    return document


def _fill_with_python(document: Document, text: str) -> bool:
    """Records that a program printed as Python values, whole or one to a line."""
    if not _PYTHON_OPENING.match(text):
        return False
    values = [parsed(text)]
    if values[0] is text:
        values = [parsed(line) for line in text.split("\n") if line.strip()]
    if any(isinstance(value, str) for value in values):
        return False
    document.data = values[0] if len(values) == 1 else values
    return True


def _fill_with_late_json(document: Document, text: str) -> bool:
    """JSON that a program printed after lines of its own."""
    start = _JSON_LINE.search(text, 0, _PREAMBLE_CHARACTERS)
    if not start or is_known_log(document, text[: start.start()]):
        return False
    line = text.count("\n", 0, start.start()) + 1
    try:
        _with_json(document, text[start.start() :].rstrip().removesuffix("```"), line)
    except BrokenJsonError as error:
        if _JSON_NAME.search(document.path) and not error.whole_values:
            raise
        return False
    document.whole_text = text
    document.warnings.append(f"The text before the JSON, which starts on line {line}, was left out.")
    return True


def sheet_document(document: Document, sheet: sheets.Sheet) -> Document:
    # Of two columns with one name, the first counts.
    columns = {name: index for index, name in reversed(list(enumerate(sheet.header))) if name}
    ordered = sorted(columns.items(), key=lambda column: column[1])
    rows = list(sheet.rows)
    document.data = [{name: row.cells[index] for name, index in ordered} for row in rows]
    document.lines = [row.line for row in rows]
    document.warnings += sheet.warnings
    if not rows:
        raise NotATraceError("It is a table with a header and no rows.")
    return document


def _inspect_document(entry: Entry, members: list[Entry]) -> Document:
    """An Inspect `.eval` archive, put together as the JSON log of the same run."""
    limits.check_file_size(sum(member.size for member in members))
    document = Document(entry.path)
    # A sample that was run again is in the archive twice, and the later one counts.
    by_name = {member.path.removeprefix(entry.path + "/"): member for member in members}

    def value(name: str) -> Any:
        with by_name[name].open() as stream:
            try:
                return _plain_document(name, read_whole(stream), Decoder()).data
            except MasftError as error:
                raise MasftError(f"{name}: {error}") from error

    header = value("header.json" if "header.json" in by_name else "_journal/start.json")
    samples = [value(name) for name in by_name if name.startswith("samples/") and name.endswith(".json")]
    document.data = {**mapping(header), "samples": samples}
    return document
