"""How a document finds its reader."""

import json
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from masft_core.errors import MasftError, NotFoundError
from masft_core.formats import readers
from masft_core.formats.base import Document, Format, NotATraceError, Run
from masft_core.formats.documents import text_document
from masft_core.formats.files import limits
from masft_core.formats.labels.misplaced import refuse_labels
from masft_core.formats.messages import is_message
from masft_core.formats.messages.values import first, mapping, parsed, sequence
from masft_core.formats.readers.chats import openai_chat
from masft_core.formats.readers.generic import own, turn_table
from masft_core.formats.readers.generic.proposals import proposed_mapping
from masft_core.formats.released.first_ids import with_first_ids
from masft_core.formats.released.second_ids import NEWER, with_second_ids
from masft_core.formats.unread_text import find_unread_text

FORMATS = readers.FORMATS

_ANY_MESSAGES = openai_chat.FORMAT
_ENVELOPE_KEYS = ("traces", "runs", "trajectories", "records", "results", "rows", "data")
_SAMPLE = 20
_LISTED = 5

LEFT_OUT = object()
"""Stands for a record that is already reported as broken, so that the later ones keep their numbers."""

FormatAndRuns = tuple[Format, list[Run]]


def _read_embedded(outer: Document, content: Any) -> list[Run]:
    """The runs in a transcript that a wrapper holds as text or as data, found as if it were a file."""
    document = Document("", warnings=outer.warnings)
    if isinstance(content, str):
        return read_document(text_document(document, content))[1]
    return read_document(replace(document, data=content))[1]


def _runs_of(document: Document, known: Format) -> list[Run]:
    document.read_embedded = _read_embedded
    runs = with_first_ids(list(known.read(document)), document, known)
    return with_second_ids(runs, document, known, _read_as_before)


def _read_as_before(document: Document) -> list[Run]:
    try:
        return read_fully(document, None, tuple(known for known in FORMATS if known.name not in NEWER))[1]
    except MasftError:
        return []


def format_named(name: str) -> Format:
    for known in FORMATS:
        if known.name == name.strip().lower().replace("_", "-"):
            return known
    raise NotFoundError(f"There is no format “{name}”. The formats are: {', '.join(known.name for known in FORMATS)}.")


def read_document(document: Document, chosen: Format | None = None) -> FormatAndRuns:
    """The document's format and its runs, of which there is at least one."""
    return _read(document, chosen, (chosen,) if chosen else FORMATS)


def read_fully(document: Document, chosen: Format | None, among: tuple[Format, ...] = ()) -> FormatAndRuns:
    """As `read_document`, with what is left over. A reader that leaves most of it over has not recognised it."""
    formats, refusal, warned = (chosen,) if chosen else among or FORMATS, None, list(document.warnings)
    while True:
        try:
            found_as, runs = _read(document, chosen, formats)
        except MasftError as error:
            raise refusal or error from None
        left = find_unread_text([document], found_as, runs)
        if chosen or found_as.one_record or not left.is_most:
            document.warnings += left.warnings
            return found_as, runs
        refusal = refusal or MasftError(
            f"It is in no known trace format. It resembles “{found_as.name}”, but most of its text would be left out: "
            f"{left.where}. Give a mapping (`--mapping`), or name that format to import it anyway.{_proposal(document)}"
        )
        formats, document.warnings[:] = tuple(known for known in formats if known is not found_as), warned


def _read(document: Document, chosen: Format | None, formats: tuple[Format, ...]) -> FormatAndRuns:
    if isinstance(document.data, list) and document.data and _holds_turns_as_text(document.data[0]):
        document = replace(document, data=[_with_structures(record) for record in document.data], lines=None)
    found = _read_as_any(_out_of_envelope(document, formats), formats)
    if found is None and document.whole_text:
        del document.warnings[-1:]
        return _read(Document(document.path, document.whole_text, warnings=document.warnings), chosen, formats)
    if found is None:
        found = _read_unwrapped(document, formats)
    if found is None and chosen and chosen in (own.FORMAT, turn_table.FORMAT) and document.text is None:
        # These two can say what is missing.
        found = chosen, _runs_of(document, chosen)
    if found and any(run.reading.trace.turns for run in found[1]):
        return found
    raise _refusal(document, chosen, found)


def _read_unwrapped(document: Document, formats: tuple[Format, ...]) -> FormatAndRuns | None:
    for data in _unwrapped(document):
        if found := _read_as_any(replace(document, data=data, lines=None), formats):
            return found
    return None


def _refusal(document: Document, chosen: Format | None, found: FormatAndRuns | None) -> NotATraceError:
    if chosen:
        return NotATraceError(f"It holds no trace in the format “{chosen.name}”. Try without naming a format.")
    if found:
        return NotATraceError(f"It looks like the format “{found[0].name}”, but holds no turns.")
    refuse_labels(document)
    row = mapping(next(iter(sequence(document.data)), None))
    is_flat = not any(isinstance(value, dict | list) for value in row.values())
    if is_flat and (column := turn_table.missing_column(document)):
        return NotATraceError(
            f"As a table of turns it needs a “{column}” column{_described(document.data)}.{_proposal(document)}"
        )
    return NotATraceError(
        f"It is in no known trace format{_described(document.data)}. "
        "`masft formats` lists them. A mapping (`--mapping`) reads any other JSON, and a plugin (`--plugin`) anything."
        f"{_proposal(document)}"
    )


def _proposal(document: Document) -> str:
    paths = proposed_mapping(document.data)
    return f" This mapping may fit: {json.dumps(paths, ensure_ascii=False)}" if paths else ""


def read_together(documents: Sequence[Document], known: Format) -> list[Run]:
    """The runs that are spread over these documents, of which there is at least one."""
    runs = [run for run in known.multi_file.read(documents) if run.reading.trace.turns] if known.multi_file else []
    if not runs:
        raise MasftError("They hold no turns.")
    documents[0].warnings += find_unread_text(documents, known, runs).warnings
    return runs


def _detected(document: Document, formats: tuple[Format, ...]) -> Format | None:
    return next((known for known in formats if known.detect(document)), None)


def _out_of_envelope(document: Document, formats: tuple[Format, ...]) -> Document:
    """The runs in `{"traces": [...]}`, unless a reader knows the envelope itself."""
    runs = first(document.data, *_ENVELOPE_KEYS)
    if not isinstance(runs, list) or _detected(document, formats) not in (None, _ANY_MESSAGES):
        return document
    is_run = _detected(Document(document.path, data=runs[0]), formats) not in (None, _ANY_MESSAGES)
    return replace(document, data=runs) if is_run else document


def _read_as_any(document: Document, formats: tuple[Format, ...]) -> FormatAndRuns | None:
    records = document.data if isinstance(document.data, list) else []
    limits.check_records(len(records))
    sample = [Document(document.path, data=record) for record in records[:_SAMPLE] if isinstance(record, dict | list)]
    if any(known.one_record and known.detect(record) for known in formats for record in sample):
        return read_records(document, formats)
    if known := _detected(document, formats):
        if known is _ANY_MESSAGES and records and is_message(records[0]):
            limits.check_turns(len(records))  # before the work of reading them
        return known, _runs_of(document, known)
    if document.lines is None and any(_detected(record, formats) for record in sample):
        return read_records(document, formats)
    return None


def read_records(
    document: Document, formats: tuple[Format, ...] = FORMATS, first_number: int = 1
) -> FormatAndRuns | None:
    """A list in which each record is a whole run. Records that are not are named in a warning."""
    used: Format | None = None
    runs: list[Run] = []
    faults: list[str] = []
    for number, record in enumerate(document.data, first_number):
        if record is LEFT_OUT:
            continue
        part = Document(document.path, data=record, warnings=document.warnings)
        try:
            known = _detected(part, formats) if isinstance(record, dict | list) else None
            found = [run for run in _runs_of(part, known) if run.reading.trace.turns] if known else []
            if not found:
                raise MasftError("It holds no turns." if known else "It is in no known trace format.")
        except MasftError as error:
            faults.append(f"Record {number}: {error}")
        else:
            used = used or known
            for run in found:
                run.record = number
            runs += found
    if faults and not runs:
        raise MasftError(faults[0])
    if faults:
        listed = " ".join(faults[:_LISTED])
        document.warnings.append(f"{len(faults):,} of {len(document.data):,} records were left out. {listed}")
    return (used, runs) if used else None


def _unwrapped(document: Document) -> list[Any]:
    """Other ways to see data that no reader knows: tables keep structures as text, and exports add an envelope."""
    data = document.data
    if isinstance(data, list):
        return [[_with_structures(record) for record in data]]
    if not isinstance(data, dict):
        return []
    values = [parsed(value) for value in data.values()]
    keyed_by_name = len(values) > 1 and all(isinstance(value, dict | list) for value in values)
    inner = [value for value in values if isinstance(value, dict | list)]
    return [_with_structures(data), *([values] if keyed_by_name else []), *inner[:_SAMPLE]]


def _holds_turns_as_text(record: Any) -> bool:
    turns = first(record, "turns", "history", "trajectory")
    return isinstance(turns, str) and isinstance(parsed(turns), list | dict)


def _with_structures(record: Any) -> Any:
    if isinstance(record, dict):
        return {key: parsed(value) for key, value in record.items() if value != ""}
    return parsed(record)


def _described(data: Any) -> str:
    record = data[0] if isinstance(data, list) and data else data
    if not isinstance(record, dict) or not record:
        return ""
    keys = [str(key)[:30] for key in record]
    return f" (its fields are {', '.join(keys[:8])}{', …' if len(keys) > 8 else ''})"
