"""The log of the study's AppWorld system: a supervisor that calls on an agent for each app."""

import re
from collections.abc import Iterator

from masft_core.formats.base import Document, Format, Run
from masft_core.formats.logs import has_line, merge_noise, noise, split_records, split_runs, trimmed
from masft_core.formats.messages.conversation import TOOL
from masft_core.formats.messages.values import mapping, parsed, word
from masft_core.formats.readers.runs import outcome_of
from masft_core.formats.structure import Draft
from masft_core.model import ParsedTrace, Trace, Turn

SUPERVISOR = "Supervisor"

_BANNER = re.compile(r"^\*{5,40} Task \d+/\d+ \((?P<task_id>[^\n()]{1,80})\) *\*{5,}[ \t]*$", re.MULTILINE)
_HEADER = re.compile(
    r"^(?P<indent> {4}|\t)?(?:Response from (?P<speaker>[\w -]{1,60}) Agent"
    r"|Message to (?P<addressee>[\w -]{1,60}) Agent"
    r"|Reply from (?P<replier>[\w -]{1,60}) Agent to Supervisor|Code Execution Output|Response from \w{1,60} API"
    r"|(?P<loop>Entering|Exiting) [\w -]{1,60} Agent message loop)[ \t]*$",
    re.MULTILINE,
)
_SIGN = re.compile(r"^Response from Supervisor Agent[ \t]*$", re.MULTILINE)
_EVALUATION = re.compile(r"^Evaluation[ \t]*\n\s{0,9}(?=\{)", re.MULTILINE)
_SUCCESS = re.compile(r'"success": *(\w+)')


def _read(document: Document) -> list[Run]:
    return [_run(text) for text in split_runs(document.text or "", _BANNER)]


def _run(text: str) -> Run:
    dialogue, *evaluation = _EVALUATION.split(text, maxsplit=1)
    trace = Trace([], system="AppWorld")
    if banner := _BANNER.search(dialogue):
        trace.name = trace.meta["task_id"] = banner["task_id"]
        first = _HEADER.search(dialogue, banner.end())
        end = first.start() if first else len(dialogue)
        trace.task = dialogue[banner.end() : end].strip()
        trace.turns = [noise(dialogue[: banner.start()]), Turn("user", trace.task, recipient=SUPERVISOR)]
        dialogue = dialogue[end:]
    trace.turns = merge_noise([*trace.turns, *_turns(dialogue)])
    reading = ParsedTrace(trace)
    if evaluation:
        # It lists the expected changes, so it is reference data and no turn.
        reading.reference["Evaluation"] = evaluation[0].strip()
        trace.outcome = outcome_of(verdict[1]) if (verdict := _SUCCESS.search(evaluation[0])) else "unknown"
        if difficulty := word(mapping(parsed(evaluation[0])).get("difficulty")):
            trace.meta["difficulty"] = difficulty
    return Run(reading, text)


def _headers(text: str) -> Iterator[re.Match[str]]:
    """Outside an app agent's loop, an indented line is part of a body, whatever it says."""
    in_loop = False
    for header in _HEADER.finditer(text):
        if in_loop or not header["indent"]:
            in_loop = header["loop"] == "Entering" or bool(header["indent"])
            yield header


def _turns(text: str) -> Iterator[Turn]:
    # The supervisor's code spells an app's name as it pleases.
    names = {header["speaker"].lower(): header["speaker"] for header in [*_headers(text)][::-1] if header["speaker"]}
    last_said, entering = "", False
    for header, body in split_records(text, _headers(text)):
        if header is None or header["loop"]:
            yield noise((header[0].strip() if header else "") + body)
            entering = header is not None and header["loop"] == "Entering"
            continue
        said = _dedented(body, 2 if header["indent"] else 1)
        name = header["speaker"] or header["replier"] or header["addressee"] or SUPERVISOR
        yield _turn(header, names.get(name.lower(), name), said, entering, is_repeat=said == last_said)
        last_said, entering = said, False


def _turn(header: re.Match[str], agent: str, said: str, entering: bool, is_repeat: bool) -> Turn:
    if header["speaker"] or header["replier"]:
        lead = "" if agent == SUPERVISOR else SUPERVISOR
        return Draft(agent, said, recipient=SUPERVISOR if header["replier"] else None, works_for=lead)
    if entering and header["addressee"]:
        return Turn(SUPERVISOR, said, recipient=agent)
    if (is_repeat and not header["indent"]) or said.startswith("# CallExtension"):
        return noise(f"{header[0].strip()}\n{said}")
    return Turn(TOOL, said, "tool_result", agent)


def _dedented(body: str, levels: int) -> str:
    return trimmed(re.sub(rf"(?m)^(?: {{4}}|\t){{1,{levels}}}", "", body))


FORMAT = Format(
    "appworld",
    "AppWorld",
    "The log of a task, with `Response from Supervisor Agent` lines. Its evaluation gives the outcome.",
    lambda document: has_line(document, "Response from Supervisor", _SIGN) or has_line(document, "* Task ", _BANNER),
    _read,
)
