"""CrewAI's `output_log_file`, which notes when each task starts and what it gives."""

import re
from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import Any

from masft_core.formats.base import Document, Format, Run
from masft_core.formats.messages.conversation import LOG
from masft_core.formats.messages.values import iso_time, readable, records, seconds, word
from masft_core.formats.readers.runs import consecutive, head, make_run, named_apart
from masft_core.model import Turn

_TIME = r"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d"
_RECORD = re.compile(rf'^({_TIME}): (?=(?:task_name|task|agent)=")', re.MULTILINE)
_FIELD = re.compile(r'(?:^|", )(task_name|task|agent|status|output)="')
_GLUED_RECORD = re.compile(r"^(?=(?:agent|task_name)=)", re.MULTILINE)
_GLUED_FIELD = re.compile(rf"({_TIME}): (task|agent|status|output)=")
_STARTED = re.compile(rf'", status="started"|{_TIME}: status=started')
_LONGEST_PAUSE = 20
"""Seconds. Within a run, a task starts as soon as the one before it ends."""


def _detect(document: Document) -> bool:
    if document.text is None:
        return any(
            record.keys() >= {"timestamp", "task", "agent"} and record.get("status") in ("started", "completed")
            for record in head(document)
        )
    text = document.text[:200_000]
    return "started" in text and bool(_STARTED.search(text) and (_RECORD.search(text) or _GLUED_RECORD.search(text)))


def _entries(text: str) -> Iterator[dict[str, Any]]:
    """A file that was kept across an upgrade has the 2024 form first."""
    opening, *rest = _RECORD.split(text)
    for record in _GLUED_RECORD.split(opening):
        yield _glued_entry(record)
    for time, record in zip(rest[::2], rest[1::2], strict=True):
        entry = {"timestamp": time}
        marks: dict[str, re.Match[str]] = {}
        # Quotes in values are not escaped, so only the first mark of each field counts, and none in the output.
        for mark in _FIELD.finditer(record):
            marks.setdefault(mark[1], mark)
            if mark[1] == "output" and "status" in marks:
                break
        ends = [*(mark.start() for mark in marks.values()), len(record.rstrip().removesuffix('"'))][1:]
        yield entry | {key: record[mark.end() : end] for (key, mark), end in zip(marks.items(), ends, strict=True)}


def _glued_entry(record: str) -> dict[str, Any]:
    opening, *rest = _GLUED_FIELD.split(record.rstrip("\n"))
    if not rest:
        return {"note": opening.strip()}
    key, _, value = opening.partition("=")
    entry = {"timestamp": rest[0], key: value, **dict(zip(rest[1::3], rest[2::3], strict=True))}
    if word(entry.get("status")) == "completed" and "output" not in entry:
        entry["output"] = entry.pop("task", "")
    return entry


def _runs(entries: list[dict[str, Any]]) -> Iterator[list[dict[str, Any]]]:
    """Runs are appended with nothing between them. One ends at a pause, or where a task starts over."""
    run: list[dict[str, Any]] = []
    started: set[tuple[str, str]] = set()
    last = None
    for entry in entries:
        time = seconds(entry.get("timestamp"))
        if word(entry.get("status")) == "started":
            name = word(entry.get("task_name"))
            task = (word(entry.get("agent")), name if name not in ("", "None") else word(entry.get("task")))
            if task in started or (time and last and time - last > _LONGEST_PAUSE):
                yield run
                run, started = [], set()
            started.add(task)
        run.append(entry)
        last = time or last
    yield run


def _run(document: Document, entries: list[dict[str, Any]]) -> Run:
    turns: list[Turn] = []
    tasks: list[tuple[int, str]] = []
    begun: dict[str, list[str | None]] = {}
    for entry in entries:
        agent, time = word(entry.get("agent")) or "agent", iso_time(entry.get("timestamp"))
        if word(entry.get("status")) == "started":
            title = word(entry.get("task_name"))
            tasks.append((len(turns), title if title not in ("", "None") else f"Task {len(tasks) + 1}"))
            begun.setdefault(agent, []).append(time)
            turns.append(Turn("user", readable(entry.get("task")).strip(), recipient=agent, time=time))
        elif word(entry.get("status")) == "completed":
            start = begun[agent].pop() if begun.get(agent) else time
            turns.append(Turn(agent, readable(entry.get("output")).strip(), time=start, end_time=time))
        elif text := readable(entry.get("note", entry)):
            turns.append(Turn(LOG, text, "log", time=time))
    turns += [Turn(LOG, f"The log shows no end to the task of {agent}", "log") for agent in begun if begun[agent]]
    opened = next(filter(None, (word(entry.get("timestamp")) for entry in entries)), "")
    payload = [entry for entry in entries if "note" not in entry]
    name = f"{PurePosixPath(document.path).stem} {opened}".strip()
    return make_run(turns, payload, "CrewAI", name=name, parts=consecutive("phase", tasks, len(turns)))


def _read(document: Document) -> list[Run]:
    entries = records(document.data) if document.text is None else list(_entries(document.text))
    runs = named_apart(document, (_run(document, run) for run in _runs(entries)))
    if len(runs) > 1:
        document.warnings.append(
            f"CrewAI does not mark where a run ends. Pauses and restarted tasks suggest {len(runs)} runs."
        )
    return runs


FORMAT = Format(
    "crewai", "CrewAI", "A crew's `output_log_file`, as text or JSON. Appended runs are split.", _detect, _read
)
