"""ChatDev's log, in today's dialect and that of mid-2023."""

import re

from masft_core.formats.base import Document, Format, Run
from masft_core.formats.logs import SYSTEM, has_line, merge_noise, noise, split_records, split_runs, trimmed
from masft_core.formats.messages.conversation import TOOL
from masft_core.formats.messages.values import iso_time
from masft_core.formats.readers.runs import consecutive
from masft_core.formats.structure.drafts import Draft, Tokens
from masft_core.model import ParsedTrace, Trace, Turn

_PREFIX = r"^\[(?P<year>\d{4})-(?P<day>\d\d)-(?P<month>\d\d) (?P<clock>\d\d:\d\d:\d\d) [A-Z]{4,8}\] "
_RECORD = re.compile(_PREFIX, re.MULTILINE)
_START = r"\*\*\[Preprocessing\]\*\*|AgentTech Starts"
_RUN_START = re.compile(rf"{_PREFIX}(?:{_START})", re.MULTILINE)
_ROLE = r"[^\n:*<>]{1,80}"
_REPLY = rf"(?P<speaker>{_ROLE}): \*\*(?P<one>{_ROLE})<->(?P<other>{_ROLE}) on : (?P<phase>[^\n*]{{1,120}})\*\*"
_OPENING = rf"(?P<opener>{_ROLE}): \*\*\[Start Chat\]\*\*"
_OLD_REPLY = r"\[\d+\] AI (?:Assistant|User) \((?P<role>[^\n()]{1,80})\):"
_SPEECH = re.compile(rf"{_REPLY}|{_OPENING}|{_OLD_REPLY}|(?P<engineer>Prompt Engineer): ")
_SIGN = re.compile(rf"{_PREFIX}(?:{_START}|{_REPLY}|{_OPENING}|{_OLD_REPLY})", re.MULTILINE)
_PROMPT_MARK = re.compile(r"\[|\](?P<ends_paragraph>[ \t]*(?:\n[ \t]*\n|\s*\Z))?")
_COMMENT = re.compile(r"\*\*\[User Provided Comments\]\*\*\s*(?:In the #\d+ of total \d+ comments:)?")
_USAGE = re.compile(r"\*\*\[OpenAI_Usage_Info Receive\]\*\*\s+prompt_tokens: (\d{1,9})\s+completion_tokens: (\d{1,9})")
_TEST_REPORT = "**[Test Reports]**"
_PROJECT = re.compile(r"^\*\*project_name\*\*: *(.*)", re.MULTILINE)
_MODEL = re.compile(r"\*\*model_type\*\* \| ModelType\.(\w+)")


def _read(document: Document) -> list[Run]:
    return [_run(text) for text in split_runs(document.text or "", _RUN_START)]


def _run(text: str) -> Run:
    turns: list[Turn] = []
    opening: Turn | None = None
    phases: dict[int, str] = {}  # by the identity of the turn that opens each
    start: Turn | None = None
    tokens: Tokens | None = None
    for header, body in split_records(text, _RECORD.finditer(text)):
        # ChatDev writes the day before the month.
        time = iso_time("{year}-{month}-{day} {clock}".format_map(header)) if header else None
        speech = _SPEECH.match(body) if header else None
        if not speech:
            turns += _unspoken(body, time)
            tokens = _with_usage(tokens, body)
            continue
        spoken = _spoken(speech, body[speech.end() :], time)
        turns += spoken
        start = spoken[0] if speech["opener"] or not start else start
        if speech["phase"]:
            # A chat's opening does not name its phase; the replies do.
            phases.setdefault(id(start), speech["phase"].partition(",")[0].strip())
        if not speech["opener"]:
            spoken[-1].tokens, tokens = tokens, None
        if opening and speech["phase"]:
            opening.recipient = _partner(speech, opening.speaker)
        opening = turns[-1] if speech["opener"] else None
    project, model = _PROJECT.search(text), _MODEL.search(text)
    meta = {key: found[1].strip() for key, found in (("task_id", project), ("model", model)) if found}
    turns = merge_noise(turns)
    starts = [(number, phases[id(turn)]) for number, turn in enumerate(turns) if id(turn) in phases]
    trace = Trace(turns, system="ChatDev", task=_task(text, project), meta=meta)
    trace.structure.parts = consecutive("phase", starts, len(turns))
    return Run(ParsedTrace(trace), text)


def _with_usage(tokens: Tokens | None, record: str) -> Tokens | None:
    """Each model call is logged before the reply that it leads to, and a reply can take several."""
    if not (usage := _USAGE.match(record)):
        return tokens
    read, written = tokens or (0, 0)
    return (read or 0) + int(usage[1]), (written or 0) + int(usage[2])


def _task(text: str, project: re.Match[str] | None) -> str:
    task = text[: project.start() if project else None].partition("\n**task_prompt**:")[2]
    return (task if project else task.partition("\n\n")[0]).strip()


def _spoken(speech: re.Match[str], rest: str, time: str | None) -> list[Draft]:
    if speaker := speech["role"] or speech["engineer"]:
        return [Draft(speaker, trimmed(rest.lstrip(" ")), time=time)]
    speaker = speech["speaker"] or speech["opener"]
    prompt, said = _split_prompt(trimmed(rest))
    # The phase heads the prompt, where it shows while the prompt is folded.
    setting = f"{speech['phase'] or 'Start Chat'}\n\n{prompt}".rstrip()
    recipient = _partner(speech, speaker) if speech["phase"] else None
    return [Draft(SYSTEM, setting, "system", time=time), Draft(speaker, said, recipient=recipient, time=time)]


def _partner(speech: re.Match[str], speaker: str) -> str | None:
    """The pair is written in a fixed order, whichever of them speaks."""
    pair = [speech["one"], speech["other"]]
    return pair[1 - pair.index(speaker)] if speaker in pair else None


def _split_prompt(text: str) -> tuple[str, str]:
    """The system prompt in square brackets, and the reply. The task inside the prompt may have brackets of its own."""
    if not text.startswith("["):
        return "", text
    depth, end = 0, None
    for mark in _PROMPT_MARK.finditer(text):
        depth += 1 if mark[0] == "[" else -1
        if mark["ends_paragraph"] is not None:
            end = mark if end is None or depth == 0 else end
            if depth <= 0:
                break
        elif depth == 0 and text.startswith("\n", mark.end()):
            end = mark  # a copy of the log without its blank lines
            break
    return (text[1 : end.start()], trimmed(text[end.end() :])) if end else ("", text)


def _unspoken(body: str, time: str | None) -> list[Turn]:
    if comment := _COMMENT.match(body):
        return [noise(comment[0], time), Turn("Human", trimmed(body[comment.end() :]), time=time)]
    if body.startswith(_TEST_REPORT):
        return [Turn(TOOL, trimmed(body).replace(_TEST_REPORT, "Test Reports", 1), "tool_result", time=time)]
    return [noise(body, time)]


FORMAT = Format(
    "chatdev",
    "ChatDev",
    "The `.log` file in a project's WareHouse folder.",
    lambda document: has_line(document, " INFO] ", _SIGN),
    _read,
)
