"""Large JSONL files with a whole run on each line, read a part at a time so that memory stays flat."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import IO, Any

from masft_core.errors import MasftError
from masft_core.formats import registry
from masft_core.formats.base import Document, Format, Run
from masft_core.formats.files import limits
from masft_core.formats.files.decoding import Decoder, clean_text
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
    path: str, head: bytes, rest: IO[bytes], chosen: Format | None, decoder: Decoder
) -> Iterator[FileChunk] | None:
    """None if the file's first lines are not each a run, as when a line is one span or one message."""
    if b"\0" in head[:1000]:  # in UTF-16 and UTF-32, lines cannot be told apart as bytes
        return None
    lines = [line for line in decoder.text(head, []).split("\n", _PROBED_LINES)[:-1] if line.strip()]
    try:
        if len(lines) < 2 or not looks_like_json(lines[0]):
            return None
        records = [record for line in lines for record in _values(line, 1, [])]
        found_as, runs = registry.read_document(Document(path, data=records), chosen)
    except MasftError:
        return None
    return _parts(path, head, rest, found_as, chosen, decoder) if len(runs) > 0.9 * len(records) else None


def _parts(
    path: str, raw: bytes, rest: IO[bytes], found_as: Format, chosen: Format | None, decoder: Decoder
) -> Iterator[FileChunk]:
    line_number, record_number = 1, 1
    while raw:
        if not raw.endswith(b"\n"):
            raw += rest.readline(limits.FILE_BYTES)
            limits.check_file_size(len(raw))
        document = Document(path, data=[])
        for line in decoder.text(raw, document.warnings).removesuffix("\n").split("\n"):
            try:
                document.data += _values(line, line_number, document.warnings)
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


def _values(line: str, number: int, warnings: list[str]) -> list[Any]:
    if (value := strict_json(line.encode(errors="surrogatepass"))) is not None:
        return [value]
    return json_values(clean_text(line), warnings, number)
