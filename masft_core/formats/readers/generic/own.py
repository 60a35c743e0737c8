"""The product's own trace format: one JSON object for each run."""

from typing import Any

from masft_core.errors import MasftError
from masft_core.formats.base import Document, Format, Run
from masft_core.formats.files import limits
from masft_core.formats.files.sheets import column_key
from masft_core.formats.logs import joined
from masft_core.formats.messages.parts import call_part
from masft_core.formats.messages.values import first, is_blank, mapping, one_line, readable, sequence, word
from masft_core.formats.readers.generic import own_structure
from masft_core.formats.readers.generic.times import stated_time
from masft_core.formats.readers.runs import expected_actions, outcome_of
from masft_core.formats.structure.expected import ACTIONS_TITLE, NO_ACTIONS
from masft_core.model import KINDS, Outcome, ParsedTrace, Trace, Turn

SYSTEM = "Custom"
"""The system of a trace whose file names none."""

_FIELDS = frozenset({"name", "system", "task", "outcome", "meta", "reference", "expected", "parts", "turns"})
_TURN_FIELDS = (
    frozenset({"speaker", "kind", "recipient", "time", "end_time", "source_step"}) | own_structure.TURN_FIELDS
)


def _detect(document: Document) -> bool:
    turns = mapping(document.data).get("turns")
    return isinstance(turns, list) and any("speaker" in mapping(turn) for turn in turns[:20])


def _read(document: Document) -> list[Run]:
    record = mapping(document.data)
    if not isinstance(record.get("turns"), list):
        raise MasftError("It needs a list of “turns”, each with a “speaker” and a “text”.")
    limits.check_turns(len(record["turns"]))
    turns = [_turn(document, number, fields) for number, fields in enumerate(record["turns"])]
    check_spellings(turns, document)
    if unknown := sorted(record.keys() - _FIELDS):
        document.warnings.append(f"Fields that the format does not have were left out: {', '.join(unknown[:8])}.")
    name, system, task = word(record.get("name")), word(record.get("system")), joined(record.get("task")).strip()
    meta = {key: fact(value) for key, value in mapping(record.get("meta")).items() if not is_blank(value)}
    answers = record.get("reference")
    answers = answers if isinstance(answers, dict) else {"Expected answer": answers}
    reference = {title: readable(value) for title, value in answers.items() if not is_blank(value)}
    expected = expected_actions(record.get("expected"))
    if expected or record.get("expected") == []:
        reference.setdefault(ACTIONS_TITLE, readable(record["expected"] or NO_ACTIONS))
    if not is_blank(record.get("expected")) and len(expected) < max(len(sequence(record["expected"])), 1):
        document.warnings.append("“expected” lists actions, each with a “tool”. What has none was left out.")
    turns = own_structure.with_calls(turns, record["turns"], document.warnings)
    trace = Trace(turns, name, system or SYSTEM, task, stated_outcome(record.get("outcome"), document), meta)
    trace.structure.parts = own_structure.stated_parts(record.get("parts"), len(turns), document.warnings)
    return [Run(ParsedTrace(trace, reference, expected=expected), payload_of(task, turns))]


def _turn(document: Document, number: int, fields: Any) -> Turn:
    speaker, kind = word(mapping(fields).get("speaker")), word(mapping(fields).get("kind")).lower() or "message"
    if not speaker:
        raise MasftError(f"Turn {number} has no “speaker”.")
    if kind == "tool_call" and word(fields.get("tool")) and not fields.keys() & {"text", "content"}:
        fields = {**fields, "text": call_part(word(fields["tool"]), fields.get("arguments")).text}
    if not fields.keys() & {"text", "content"}:
        if other := fields.keys() - _TURN_FIELDS:
            raise MasftError(f"Turn {number} has no “text”. Is it in “{min(other)}”?")
        document.warnings.append("Turns with no “text” were read as empty.")
    if kind not in KINDS:
        raise MasftError(f"Turn {number} has the kind “{kind}”. The kinds are: {', '.join(KINDS)}.")
    text, recipient = readable(first(fields, "text", "content")), word(fields.get("recipient")) or None
    time, end_time = (stated_time(fields.get(key), document.warnings) for key in ("time", "end_time"))
    return Turn(
        speaker, text, KINDS[KINDS.index(kind)], recipient, time, end_time, step_number(fields.get("source_step"))
    )


def step_number(value: Any) -> int | None:
    try:
        number = float(word(value))
    except ValueError:
        return None
    return int(number) if number.is_integer() and 0 <= number < 1e9 else None


def fact(value: Any) -> str:
    if isinstance(value, float) and value.is_integer():
        return str(int(value))  # pandas turns a column of seeds with a gap in it into 1.0, 2.0
    return value.strip() if isinstance(value, str) else one_line(value)


def check_spellings(turns: list[Turn], document: Document) -> None:
    """Names are kept as they are typed, so one agent spelled in two ways would silently count as two."""
    spellings: dict[str, str] = {}
    for name in dict.fromkeys(name for turn in turns for name in (turn.speaker, turn.recipient) if name):
        key = column_key(name) or name
        if (other := spellings.setdefault(key, name)) != name:
            document.warnings.append(f"“{other}” and “{name}” count as two agents. If they are one, spell them alike.")
            return


def stated_outcome(value: Any, document: Document) -> Outcome:
    outcome = outcome_of(value)
    if outcome == "unknown" and word(value).lower() not in ("", "unknown"):
        document.warnings.append(f"The outcome “{word(value)[:40]}” is neither success nor failure, so it is unknown.")
    return outcome


def payload_of(task: str, turns: list[Turn]) -> list[Any]:
    """Here the source itself cuts the turns, so they are the transcript, whether it is JSON or a table."""
    return [task, *([turn.speaker, turn.text, turn.kind, turn.recipient or ""] for turn in turns)]


FORMAT = Format(
    "masft",
    "MASFT Workbench",
    "JSON or JSONL with an object for each run, whose `turns` have `speaker` and `text`.",
    _detect,
    _read,
    one_record=True,
)
