"""Large JSONL files with a whole run on each line, read a part at a time so that memory stays flat."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import IO, Any

from masft_core.errors import MasftError
from masft_core.formats import registry
from masft_core.formats.base import Document, Format, Run
from masft_core.formats.files import limits
from masft_core.formats.files.decoding import clean_text, decode_text
from masft_core.formats.files.json_text import json_values, looks_like_json, strict_json
from masft_core.formats.unread_text import find_unread_text

_PROBED_LINES = 200


@dataclass(slots=True)
class FileChunk:
    raw: bytes
    format: Format
    runs: list[Run]
    warnings: list[str]


def jsonl_chunks(
    path: str, head: bytes, rest: IO[bytes], chosen: Format | None, encoding: str | None
) -> Iterator[FileChunk] | None:
    """None if the file's first lines are not each a run, as when a line is one span or one message."""
    lines = [line for line in head.split(b"\n", _PROBED_LINES)[:-1] if line.strip()]
    try:
        if len(lines) < 2 or b"\0" in lines[0] or not looks_like_json(decode_text(lines[0], [], encoding)):
            return None
        records = [record for line in lines for record in _values(line, 1, [], encoding)]
        found_as, runs = registry.read_document(Document(path, data=records), chosen)
    except MasftError:
        return None
    return _parts(path, head, rest, found_as, chosen, encoding) if len(runs) > 0.9 * len(records) else None


def _parts(
    path: str, raw: bytes, rest: IO[bytes], found_as: Format, chosen: Format | None, encoding: str | None
) -> Iterator[FileChunk]:
    line_number, record_number = 1, 1
    while raw:
        if not raw.endswith(b"\n"):
            raw += rest.readline(limits.FILE_BYTES)
            limits.check_file_size(len(raw))
        document = Document(path, data=[])
        for line in raw.removesuffix(b"\n").split(b"\n"):
            try:
                document.data += _values(line, line_number, document.warnings, encoding)
            except MasftError as error:
                # Earlier parts are already handed over, so the file cannot be refused as a whole.
                document.warnings.append(f"Line {line_number} was left out. {error}")
            line_number += 1
        try:
            found = registry.read_records(document, (chosen,) if chosen else registry.FORMATS, record_number)
        except MasftError as error:
            found = None
            document.warnings.append(f"{len(document.data):,} records in a row were left out. {error}")
        if found:
            document.warnings += find_unread_text([document], *found).warnings
        record_number += len(document.data)
        yield FileChunk(raw, found_as, found[1] if found else [], document.warnings)
        raw = rest.read(limits.PART_BYTES)


def _values(line: bytes, number: int, warnings: list[str], encoding: str | None) -> list[Any]:
    if (value := strict_json(line)) is not None:
        return [value]
    return json_values(clean_text(decode_text(line, warnings, encoding)), warnings, number)
