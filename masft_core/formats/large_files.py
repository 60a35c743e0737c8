"""Large JSONL files with a whole run on each line. Their parts are read apart: on any core, and in flat memory."""

import io
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from typing import IO, Any

from masft_core.errors import MasftError
from masft_core.formats import registry
from masft_core.formats.base import Document, Format, Run
from masft_core.formats.files import limits
from masft_core.formats.files.containers import JsonlPart
from masft_core.formats.files.decoding import Decoder, clean_text
from masft_core.formats.files.json_text import json_values, looks_like_json, strict_json, strict_json_lines
from masft_core.formats.files.unpacking import File
from masft_core.formats.normalise import file_stem
from masft_core.formats.unread_text import find_unread_text

_PROBED_LINES = 200


def format_of_lines(head: File, chosen: Format | None, decoder: Decoder) -> Format | None:
    """None if the file's first lines are not each a run, as when a line is one span or one message."""
    if b"\0" in head.raw[:1000]:  # in UTF-16 and UTF-32, lines cannot be told apart as bytes
        return None
    whole_lines = b"\n".join(head.raw.split(b"\n", _PROBED_LINES)[:-1])
    lines = [line for line in decoder.text(whole_lines, []).split("\n") if line.strip()]
    try:
        if len(lines) < 2 or not looks_like_json(lines[0]):
            return None
        records = [record for line in lines for record in _values(line, 1, [])]
        found_as, runs = registry.read_document(Document(head.entry.path, data=records), chosen)
    except MasftError:
        return None
    return found_as if len(runs) > 0.9 * len(records) else None


def jsonl_parts(head: File, rest: IO[bytes], found_as: Format) -> Iterator[File]:
    entry, raw, part = head.entry, head.raw, JsonlPart(found_as.name, offset=0, first_line=1, first_record=1)

    def share_before(offset: int) -> float:
        return entry.start + (entry.end - entry.start) * min(1, offset / max(entry.size, 1))

    while raw:
        if not raw.endswith(b"\n"):
            raw += rest.readline(limits.FILE_BYTES)
            limits.check_file_size(len(raw))
        end = part.offset + len(raw)
        yield File(
            replace(entry, part=part, size=len(raw), start=share_before(part.offset), end=share_before(end)), raw
        )
        blank = [line.isspace() for line in io.BytesIO(raw)]
        part = JsonlPart(part.format, end, part.first_line + len(blank), part.first_record + blank.count(False))
        raw = rest.read(limits.PART_BYTES)


def read_part(file: File, part: JsonlPart, chosen: Format | None, decoder: Decoder) -> tuple[list[Run], list[str]]:
    """Its runs and its warnings. Other parts may be stored by now, so a fault in it cannot refuse the whole file."""
    document = Document(file.entry.path, data=None if decoder.encoding else strict_json_lines(file.raw))
    if document.data is None:
        document.data = _records(decoder.text(file.raw, document.warnings), part.first_line, document.warnings)
    try:
        found = registry.read_records(document, (chosen,) if chosen else registry.FORMATS, part.first_record)
    except MasftError as error:
        found = None
        document.warnings.append(f"{len(document.data):,} records in a row were left out. {error}")
    if not found:
        return [], document.warnings
    document.data = [record for record in document.data if record is not registry.LEFT_OUT]
    document.warnings += find_unread_text([document], *found).warnings
    _name_by_record(found[1], file_stem(file.entry.path))
    return found[1], document.warnings


def _records(text: str, first_line: int, warnings: list[str]) -> list[Any]:
    records = []
    for number, line in enumerate(text.removesuffix("\n").split("\n"), first_line):
        try:
            records += _values(line, number, warnings)
        except MasftError as error:
            warnings.append(f"Line {number} was left out. {error}")
            records.append(registry.LEFT_OUT)
    return records


def _values(line: str, number: int, warnings: list[str]) -> list[Any]:
    if (value := strict_json(line.encode(errors="surrogatepass"))) is not None:
        return [value]
    return json_values(clean_text(line), warnings, number)


def _name_by_record(runs: list[Run], stem: str) -> None:
    """A part cannot know how many runs the parts before it gave, but it knows their lines."""
    seen: Counter[int] = Counter()
    for run in runs:
        seen[run.record] += 1
        further = f".{seen[run.record]}" if seen[run.record] > 1 else ""
        run.reading.trace.name = run.reading.trace.name or f"{stem} #{run.record}{further}"
