"""The console output of Magentic-One, and of any other AutoGen AgentChat team."""

import re
from itertools import pairwise

from masft_core.formats.base import Document, Format, Run
from masft_core.formats.logs import has_line, merge_noise, noise, split_records, split_runs, trimmed
from masft_core.formats.readers.runs import first_request
from masft_core.model import Kind, ParsedTrace, Trace, Turn

_HEADER = re.compile(
    r"^-{10} (?:(?P<type>\w{1,60}) \((?P<source>[\w -]{1,80})\)|(?P<name>\w[\w -]{0,80})) -{10}[ \t]*$", re.MULTILINE
)
_SIGN = re.compile(r"^-{10} (?:\w+ \()?(?:user|\w*Orchestrator)\)? -{10}[ \t]*$", re.MULTILINE)
_RUN_START = re.compile(r"^RUN\.SH STARTING !#!#", re.MULTILINE)
_HARNESS = re.compile(r"^(?:[A-Z.]+ [^\n]{0,60}!#!#|\[Prompt tokens: \d+)", re.MULTILINE)
_KINDS: dict[str, Kind] = {
    "ThoughtEvent": "thought",
    "ToolCallRequestEvent": "tool_call",
    "ToolCallExecutionEvent": "tool_result",
    "ToolCallSummaryMessage": "log",
}


def _read(document: Document) -> list[Run]:
    return [_run(text) for text in split_runs(document.text or "", _RUN_START)]


def _run(text: str) -> Run:
    turns = []
    for header, body in split_records(text, _HEADER.finditer(text)):
        if header is None or header["name"] == "Summary":
            turns.append(noise(body))
            continue
        end = harness.start() if (harness := _HARNESS.search(body)) else len(body)
        speaker = header["source"] or header["name"]
        kind = _KINDS.get(header["type"], "tool_result" if speaker == "ComputerTerminal" else "message")
        turns += [Turn(speaker, trimmed(body[:end]), kind), noise(body[end:])]
    orchestrator = next((turn.speaker for turn in turns if turn.speaker.endswith("Orchestrator")), None)
    # The log names no addressee. The orchestrator gives the floor to whoever speaks next, who reports back to it.
    for turn, following in pairwise(turn for turn in turns if turn.kind != "log"):
        if orchestrator in (turn.speaker, following.speaker) and following.speaker not in (turn.speaker, "user"):
            turn.recipient = following.speaker
    system = "Magentic-One" if orchestrator else "AutoGen"
    return Run(ParsedTrace(Trace(merge_noise(turns), system=system, task=first_request(turns))), text)


FORMAT = Format(
    "magentic-one",
    "Magentic-One",
    "Console output with `---------- name ----------` lines, also of other AutoGen teams.",
    lambda document: has_line(document, " ----------", _SIGN) or has_line(document, " !#!#", _RUN_START),
    _read,
)
