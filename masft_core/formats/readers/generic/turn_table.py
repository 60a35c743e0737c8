"""A table with a row for each turn, the product's own `turns` export among them."""

import re
from dataclasses import astuple
from functools import lru_cache
from typing import Any

from masft_core.errors import MasftError
from masft_core.formats.base import Document, Format, Run
from masft_core.formats.files import limits
from masft_core.formats.files.sheets import column_key
from masft_core.formats.identity import TRACE_ID
from masft_core.formats.messages.values import is_blank, readable, records, word
from masft_core.formats.readers.generic import own
from masft_core.formats.readers.generic.times import stated_time
from masft_core.formats.readers.runs import first_request
from masft_core.formats.structure import Draft
from masft_core.model import KINDS, Kind, ParsedTrace, Trace, Turn
from masft_core.text.names import name_key

COLUMNS = {
    "speaker": ("speaker", "agent", "agent_name", "sender", "from", "author", "name", "role", "source"),
    "text": ("text", "content", "message", "utterance", "body"),
    "trace": (
        *("trace_id", "trace", "conversation_id", "conversation", "run_id", "run"),
        *("session_id", "session", "thread_id", "dialogue_id", "chat_id", "episode_id", "episode", "instance_id"),
        *("name", "task_id"),
    ),
    "turn": ("turn", "turn_index", "turn_id", "turn_number", "step", "index", "seq", "order"),
    "recipient": ("recipient", "to", "receiver"),
    "kind": ("kind",),
    "role": ("role",),
    "time": ("time", "timestamp", "created_at", "start_time"),
    "end_time": ("end_time",),
    "source_step": ("source_step",),
    "tool": ("tool",),
    "arguments": ("arguments",),
    "result_turn": ("result_turn",),
    "error": ("error",),
    "name": ("name", "trace_name"),
    "system": ("system",),
    "task": ("task",),
    "task_id": ("task_id",),
    "outcome": ("outcome", "success"),
}
"""What each column may be called, the likeliest name first."""

_OF_CALLS = {"tool", "arguments", "result_turn", "error"}
_KIND_OF_ROLE: dict[str, Kind] = {"system": "system", "tool": "tool_result", "function": "tool_result"}
_GUARDED_FORMULA = re.compile(r"'+(?:[\t\r]|\s*[=+\-@])")
_HEADER_CELLS = 100
_FULL_XLSX_CELL = 32_767

TurnRecord = tuple[str, dict[str, Any]]
"""Where a row is, in words, and its cells by what they mean."""


@lru_cache(maxsize=64)
def _columns(names: tuple[str, ...]) -> dict[str, str]:
    """The table's own name for each meaning."""
    by_key = {column_key(name): name for name in reversed(names)}
    found: dict[str, str] = {}
    for meaning, spellings in COLUMNS.items():
        # “name” is the speaker's or the trace's, never both.
        taken = found.get("speaker") if meaning != "role" else None
        present = (by_key.get(column_key(spelling)) for spelling in spellings)
        if name := next((name for name in present if name and name != taken), None):
            found[meaning] = name
    return found


def is_header(cells: list[str]) -> bool:
    return {"speaker", "text"} <= _columns(tuple(cell[:40] for cell in cells[:_HEADER_CELLS])).keys()


def _names(rows: list[dict[str, Any]]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(name for row in rows for name in row))


def _detect(document: Document) -> bool:
    rows = records(document.data[:20]) if isinstance(document.data, list) else []
    names = _names(rows)
    columns = _columns(names)
    if not {"speaker", "text"} <= columns.keys():
        return False
    if document.lines is not None:
        return True
    # Chat messages have a reader of their own, which knows tool calls; a table of them says which run each is from.
    flat = not any(isinstance(row.get(columns["text"]), dict | list) or row.get("tool_calls") for row in rows)
    has_trace = "trace" in columns and column_key(columns["trace"]) != "name"
    return flat and (
        has_trace or (column_key(columns["speaker"]) not in ("role", "name", "source") and "role" not in columns)
    )


def missing_column(document: Document) -> str | None:
    """The one of the two necessary columns that a table of turns lacks."""
    columns = _columns(_names(records(document.data)[:1]))
    missing = {"speaker", "text"} - columns.keys()
    return (
        missing.pop()
        if len(missing) == 1 and isinstance(document.data, list) and len(columns.keys() - _OF_CALLS) > 2
        else None
    )


def _read(document: Document) -> list[Run]:
    rows = records(document.data)
    names = _names(rows)
    columns = _columns(names)
    if not {"speaker", "text"} <= columns.keys():
        raise MasftError("A table of turns needs a “speaker” column and a “text” column.")
    columns = columns | {f"meta.{_meta_key(name)}": name for name in names if name.lower().startswith("meta.")}
    row_names = (f"line {line}" for line in document.lines) if document.lines else None
    groups: dict[str, list[TurnRecord]] = {}
    spellings: dict[str, str] = {}
    key = ""
    for number, row in enumerate(rows, 1):
        cells = {meaning: row.get(name) for meaning, name in columns.items()}
        row_name = next(row_names) if row_names else f"record {number}"
        if not word(cells["speaker"]) and not word(cells.get("role")) and is_blank(cells["text"]):
            continue  # a note or a total below the table
        # People write a trace's id on its first row only, or merge the cells.
        if stated := word(cells.get("trace")):
            key = spellings.setdefault(name_key(stated), stated)
        groups.setdefault(key, []).append((row_name, cells))
    runs = [_run(document, key, group) for key, group in groups.items()]
    own.check_spellings([turn for run in runs for turn in run.reading.trace.turns], document)
    return runs


def _meta_key(column: str) -> str:
    """A header that was recased as a whole shows it in the prefix."""
    return column[5:] if column.startswith("meta.") else column[5:].lower()


def _run(document: Document, key: str, group: list[TurnRecord]) -> Run:
    limits.check_turns(len(group))
    numbers = [own.step_number(cells.get("turn")) for _, cells in group]
    group = _in_order(group, numbers)
    exported = bool(TRACE_ID.fullmatch(key))
    is_workbook = document.path.lower().endswith(".xlsx")
    if exported and document.lines is not None and not is_workbook:
        group = [
            (row_name, {meaning: _unguarded(cell) for meaning, cell in cells.items()}) for row_name, cells in group
        ]
    turns = [_turn(document, row_name, cells, exported) for row_name, cells in group]
    name, system = word(_stated(group, "name")) or key, word(_stated(group, "system")) or own.SYSTEM
    task, outcome = word(_stated(group, "task")), own.stated_outcome(_stated(group, "outcome"), document)
    trace = Trace(turns, name, system, task or first_request(turns), outcome, _meta(group))
    # Labels count turns, so only a trace with all of its turns may keep its id.
    whole = exported and set(numbers) == set(range(len(numbers)))
    if is_workbook and any(_fills_a_cell(turn.text) for turn in turns):
        whole = False
        document.warnings.append("A cell is as full as Excel allows, so its turn may be cut off. Prefer CSV or JSONL.")
    if exported:
        trace.turns = _with_calls(turns, group, is_workbook)
    return Run(ParsedTrace(trace), own.payload_of(task, turns), key if whole else "")


def _fills_a_cell(text: str) -> bool:
    """Our export counts an emoji as one character, and Excel as two."""
    return _FULL_XLSX_CELL in (len(text), len(text.encode("utf-16-le", "surrogatepass")) // 2)


def _with_calls(turns: list[Turn], group: list[TurnRecord], is_workbook: bool) -> list[Turn]:
    """The turns with the calls that our export states beside them, since a call's text does not keep its JSON."""
    if not any(cells.get("tool") for _, cells in group):
        return turns
    drafts = [Draft(*astuple(turn)) for turn in turns]
    numbered = {own.step_number(cells.get("turn")): draft for draft, (_, cells) in zip(drafts, group, strict=True)}
    for draft, (_, cells) in zip(drafts, group, strict=True):
        arguments = readable(cells.get("arguments"))
        if not cells.get("tool") or (is_workbook and _fills_a_cell(arguments)):
            continue
        draft.tool, draft.arguments = readable(cells["tool"]), arguments
        result_turn = own.step_number(cells.get("result_turn"))
        if result_turn is not None and (result := numbered.get(result_turn)):
            draft.result, result.failed = result, word(cells.get("error")).lower() in ("true", "1", "1.0")
    return list(drafts)


def _in_order(group: list[TurnRecord], numbers: list[int | None]) -> list[TurnRecord]:
    """By their numbers, if each row has one of its own."""
    if None in numbers or len(set(numbers)) < len(numbers):
        return group
    return [record for _, record in sorted(zip(numbers, group, strict=True), key=lambda pair: pair[0] or 0)]


def _stated(group: list[TurnRecord], meaning: str) -> Any:
    """Of a fact about the trace, the first row with a value counts."""
    return next((cells[meaning] for _, cells in group if not is_blank(cells.get(meaning))), None)


def _meta(group: list[TurnRecord]) -> dict[str, str]:
    facts = [meaning for meaning in group[0][1] if meaning.startswith("meta.") or meaning == "task_id"]
    return {
        name.removeprefix("meta."): own.fact(value) for name in facts if (value := _stated(group, name)) is not None
    }


def _unguarded(cell: Any) -> Any:
    """Without the apostrophe that our CSV export puts before text that a spreadsheet would run."""
    return cell[1:] if isinstance(cell, str) and _GUARDED_FORMULA.match(cell) else cell


def _turn(document: Document, row_name: str, cells: dict[str, Any], exported: bool) -> Turn:
    role = word(cells.get("role"))
    speaker = word(cells["speaker"]) or role
    if not speaker:
        raise MasftError(f"The turn on {row_name} has no speaker.")
    stated = word(cells.get("kind")).lower().replace(" ", "_")
    kind = next((kind for kind in KINDS if kind == stated), _KIND_OF_ROLE.get(role.lower(), "message"))
    if stated and stated != kind:
        document.warnings.append(f"Kinds other than {', '.join(KINDS)} were read as “message”.")
    time, end_time = (stated_time(cells.get(key), document.warnings) for key in ("time", "end_time"))
    step = own.step_number(cells.get("source_step" if exported or "source_step" in cells else "turn"))
    return Turn(speaker, readable(cells["text"]), kind, word(cells.get("recipient")) or None, time, end_time, step)


FORMAT = Format(
    "turn-table",
    "Table of turns",
    "CSV, TSV, xlsx, Parquet or JSONL with a row for each turn, and columns such as `speaker` and `text`.",
    _detect,
    _read,
)
