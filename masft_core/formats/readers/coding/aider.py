"""Aider's `.aider.chat.history.md`, to which every session is appended."""

import re
from collections.abc import Iterator
from itertools import groupby
from typing import Literal

from masft_core.formats.base import Document, Format, Run
from masft_core.formats.logs import LOG, has_line, split_runs, trimmed
from masft_core.formats.messages.parts import arguments_text
from masft_core.formats.messages.values import iso_time
from masft_core.formats.readers.runs import make_run, named_apart
from masft_core.formats.structure import Draft

_START = re.compile(r"^# aider chat started at (\d{4}-\d\d-\d\d \d\d:\d\d:\d\d)", re.MULTILINE)
_MODEL = re.compile(r"^> (?:Main model|Models?): (\S+)", re.MULTILINE)
_VERSION = re.compile(r"^> Aider v(\S+)", re.MULTILINE)
_TOKENS = re.compile(r"^Tokens: (\d[\d,]*(?:\.\d+)?)(k?) sent,.* (\d[\d,]*(?:\.\d+)?)(k?) received", re.MULTILINE)
_APPLIED = re.compile(r"^Applied edit to (.+)", re.MULTILINE)
_NOT_APPLIED = re.compile(r"^(?:The LLM did not conform to the edit format|Failed to apply edit to )", re.MULTILINE)
_REQUEST = re.compile(r"/(?:ask|code|architect|context)\s+|(?!/)")

Author = Literal["user", "log", "assistant"]


def _lines(session: str, keeps_line_ends: bool) -> Iterator[tuple[Author, str]]:
    """Aider ends its own lines and the user's with two spaces, which tells them from a reply's quotes and headings."""
    author: Author = "log"
    for line in session.split("\n"):
        is_marked = line.endswith("  ") or not keeps_line_ends
        if is_marked and (line.startswith("#### ") or line == "####"):
            author, line = "user", line[5:].rstrip()
        elif (is_marked or author != "assistant") and (line.startswith("> ") or line == ">"):
            author, line = "log", line[2:].rstrip()
        elif author != "log" or not line.strip():  # a notice may run on over several lines
            author = "assistant"
        yield author, line


def _count(number: str, thousands: str) -> int:
    return round(float(number.replace(",", "")) * (1000 if thousands else 1))


def _apply_notices(reply: Draft, notices: Draft) -> None:
    """The lines after a reply say what it cost, and whether its edits could be made."""
    if tokens := _TOKENS.search(notices.text):
        reply.tokens = _count(tokens[1], tokens[2]), _count(tokens[3], tokens[4])
    files, failed = _APPLIED.findall(notices.text), _NOT_APPLIED.search(notices.text) is not None
    if files or failed:
        reply.tool, reply.arguments = "edit", arguments_text({"files": files} if files else None)
        reply.result, notices.failed = notices, failed


def _turns(session: str, keeps_line_ends: bool) -> list[Draft]:
    turns: list[Draft] = []
    reply = None
    for author, lines in groupby(_lines(session, keeps_line_ends), lambda line: line[0]):
        if not (text := trimmed("\n".join(line for _, line in lines))):
            continue
        if author == "log":
            turns.append(Draft(LOG, text, "log"))
            if reply:
                _apply_notices(reply, turns[-1])
        elif author == "assistant":
            turns.append(reply := Draft(author, text))
        elif not (turns and turns[-1].text.startswith("/") and turns[-1].text.endswith(text)):  # `/ask` logs it twice
            turns.append(Draft(author, text))
            reply = None
    return turns


def _run(session: str, keeps_line_ends: bool) -> Run:
    start = _START.search(session)
    turns = _turns(_START.sub("", session).lstrip(), keeps_line_ends)
    if all(turn.kind == "log" for turn in turns):  # Aider was started and closed
        turns = []
    if turns and start:
        turns[0].time = iso_time(start[1])
    asked = (
        turn.text[found.end() :] for turn in turns if turn.speaker == "user" and (found := _REQUEST.match(turn.text))
    )
    version = _VERSION.search(session)
    meta = {"model": ", ".join(dict.fromkeys(_MODEL.findall(session))), "version": version and version[1]}
    name = f"aider {start[1] if start else ''}".strip()
    return make_run(list(turns), session, "Aider", name=name, task=next(asked, ""), meta=meta)


def _read(document: Document) -> list[Run]:
    text = document.text or ""
    keeps_line_ends = "  \n" in text  # an editor may have trimmed them
    sessions = [_run(session, keeps_line_ends) for session in split_runs(text, _START)]
    return named_apart(document, sessions)


FORMAT = Format(
    "aider",
    "Aider",
    "`.aider.chat.history.md`. Each session is a trace.",
    lambda document: has_line(document, "# aider chat started at ", _START),
    _read,
)
