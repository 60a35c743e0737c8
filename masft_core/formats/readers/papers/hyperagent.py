"""HyperAgent's log."""

import re
from itertools import pairwise

from masft_core.formats.base import Document, Format, Run
from masft_core.formats.logs import has_line, merge_noise, noise, split_records, trimmed
from masft_core.formats.messages.values import iso_time
from masft_core.formats.readers.runs import attempts, make_run
from masft_core.formats.structure import Draft
from masft_core.model import Turn

_RECORD = re.compile(
    r"^(?:(?P<time>\d{4}-\d\d-\d\d [\d:,.]{8,15}) - )?HyperAgent(?:_(?P<instance>\S{1,200}))? - [A-Z]{4,8} -(?: |$)",
    re.MULTILINE,
)
_SPEECH = re.compile(r"(?P<speaker>[\w -]{1,60}?)(?:'s Response|->(?P<recipient>[\w -]{1,60})): ?")
_STARTED = "Initialized HyperAgent instance"
_PLANNER = "Planner"
_INNER = re.compile(r"Inner-(\w+)-Assistant")
_INTERN = re.compile(r"^\W{0,4}Intern Name\W{1,6}[^\n]{0,40}?(Navigator|Editor|Executor)", re.MULTILINE)


def _read(document: Document) -> list[Run]:
    text = document.text or ""
    starts: list[tuple[int, str]] = []
    for header in _RECORD.finditer(text):
        if not starts or header["instance"] not in (None, starts[-1][1]):
            starts.append((header.start() if starts else 0, header["instance"] or ""))
    return [_run(text[start:end], instance) for (start, instance), (end, _) in pairwise([*starts, (len(text), "")])]


def _run(text: str, instance: str) -> Run:
    turns = []
    for header, body in split_records(text, _RECORD.finditer(text)):
        time = iso_time(header["time"]) if header else None
        speech = _SPEECH.match(body) if header else None
        turns.append(_turn(speech, trimmed(body[speech.end() :].lstrip(" ")), time) if speech else noise(body, time))
    turns = merge_noise(turns)
    # The harness appends each new try at the task to the same log.
    starts = [number for number, turn in enumerate(turns) if number and turn.kind == "log" and _STARTED in turn.text]
    parts = attempts([0, *starts], len(turns))
    return make_run(turns, text, "HyperAgent", name=instance, meta={"task_id": instance}, parts=parts)


def _turn(speech: re.Match[str], text: str, time: str | None) -> Turn:
    speaker, recipient = speech["speaker"], speech["recipient"]
    # The Navigator at work and the Navigator who reports to the Planner are one agent.
    speaker = inner[1] if (inner := _INNER.fullmatch(speaker)) else speaker
    if speaker == _PLANNER and not recipient and (intern := _INTERN.search(text)):
        recipient = intern[1]
    return Draft(speaker, text, recipient=recipient, time=time, works_for="" if speaker == _PLANNER else _PLANNER)


FORMAT = Format(
    "hyperagent",
    "HyperAgent",
    "The log of one run, with `HyperAgent_<id> - INFO` lines.",
    lambda document: has_line(document, "HyperAgent", _RECORD),
    _read,
)
