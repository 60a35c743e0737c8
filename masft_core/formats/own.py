"""The product's own trace format: one JSON object for each run."""

from typing import Any

from masft_core.errors import MasftError
from masft_core.formats import limits
from masft_core.formats.base import Document, Format, Run
from masft_core.formats.frameworks.runs import outcome_of
from masft_core.formats.logs import joined
from masft_core.formats.messages.values import first, is_blank, iso_time, mapping, one_line, readable, word
from masft_core.model import KINDS, Outcome, Reading, Trace, Turn

SYSTEM = "Custom"
"""The system of a trace whose file names none."""

_FIELDS = frozenset({"name", "system", "task", "outcome", "meta", "reference", "turns"})
_TURN_FIELDS = ("speaker", "text", "kind", "recipient", "time")


def _detect(document: Document) -> bool:
    turns = mapping(document.data).get("turns")
    return isinstance(turns, list) and any(isinstance(turn, dict) and "speaker" in turn for turn in turns[:20])


def _read(document: Document) -> list[Run]:
    record = mapping(document.data)
    if not isinstance(record.get("turns"), list):
        raise MasftError("It needs a list of “turns”, each with a “speaker” and a “text”.")
    limits.check_turns(len(record["turns"]))
    turns = [_turn(number, fields) for number, fields in enumerate(record["turns"])]
    if unknown := sorted(record.keys() - _FIELDS):
        document.warnings.append(f"Fields that the format does not have were left out: {', '.join(unknown[:8])}.")
    name, system, task = word(record.get("name")), word(record.get("system")), joined(record.get("task")).strip()
    meta = {key: fact(value) for key, value in mapping(record.get("meta")).items() if not is_blank(value)}
    answers = record.get("reference")
    answers = answers if isinstance(answers, dict) else {"Expected answer": answers}
    reference = {title: readable(value) for title, value in answers.items() if not is_blank(value)}
    trace = Trace(turns, name, system or SYSTEM, task, stated_outcome(record.get("outcome"), document), meta)
    return [Run(Reading(trace, reference), payload_of(turns))]


def _turn(number: int, fields: Any) -> Turn:
    speaker, kind = word(mapping(fields).get("speaker")), word(mapping(fields).get("kind")).lower() or "message"
    if not speaker:
        raise MasftError(f"Turn {number} has no “speaker”.")
    if "text" not in fields and (other := fields.keys() - {*_TURN_FIELDS, "end_time", "source_step"}) - {"content"}:
        raise MasftError(f"Turn {number} has no “text”. Is it in “{min(other)}”?")
    if kind not in KINDS:
        raise MasftError(f"Turn {number} has the kind “{kind}”. The kinds are: {', '.join(KINDS)}.")
    text, recipient = readable(first(fields, "text", "content")), word(fields.get("recipient")) or None
    times = iso_time(fields.get("time")), iso_time(fields.get("end_time"))
    return Turn(speaker, text, KINDS[KINDS.index(kind)], recipient, *times, step_number(fields.get("source_step")))


def step_number(value: Any) -> int | None:
    text = word(value).removesuffix(".0")
    return int(text) if text.isdecimal() and len(text) < 10 else None


def fact(value: Any) -> str:
    return value.strip() if isinstance(value, str) else one_line(value)


def stated_outcome(value: Any, document: Document) -> Outcome:
    outcome = outcome_of(value)
    if outcome == "unknown" and word(value).lower() not in ("", "unknown"):
        document.warnings.append(f"The outcome “{word(value)[:40]}” is neither success nor failure, so it is unknown.")
    return outcome


def payload_of(turns: list[Turn]) -> list[list[str]]:
    """Here the source itself cuts the turns, so they are the transcript, whether it is JSON or a table."""
    return [[turn.speaker, turn.text, turn.kind, turn.recipient or "", turn.time or ""] for turn in turns]


FORMAT = Format(
    "masft",
    "MASFT Workbench",
    "JSON or JSONL with an object for each run, whose `turns` have `speaker` and `text`.",
    _detect,
    _read,
    one_record=True,
)
