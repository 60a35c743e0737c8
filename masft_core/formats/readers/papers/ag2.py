"""AG2, once AutoGen 0.2: its console output, and its messages as the study saved them."""

import re
from collections.abc import Iterator
from typing import Any

from masft_core.formats.base import Document, Format, Run
from masft_core.formats.logs import has_line, joined, merge_noise, noise, split_records, trimmed
from masft_core.formats.messages import turns_of
from masft_core.formats.messages.parts import arguments_text
from masft_core.formats.messages.values import parsed, readable, records, word
from masft_core.formats.structure import Draft
from masft_core.model import ParsedTrace, Trace, Turn

_HEADER = re.compile(r"^(?P<speaker>[\w -]{1,80}) \(to (?P<recipient>[\w -]{1,80})\):[ \t]*$", re.MULTILINE)
_RULE = re.compile(r"^-{80}[ \t]*$", re.MULTILINE)
_BANNER = re.compile(
    r"^\*{5} (?:Suggested \w+ [Cc]all(?: \((?P<call_id>.*)\))?: (?P<tool>\S+)"
    r"|Response from calling \w+ [(\"](?P<answers>.*)[)\"]) \*{5}[ \t]*$",
    re.MULTILINE,
)
_MOST_AT_ONCE = 100


def _detect(document: Document) -> bool:
    if document.text is not None:
        return has_line(document, "-" * 80, _HEADER)
    messages = records(document.data[:3]) if isinstance(document.data, list) else []
    return bool(messages) and all("name" in message and _is_lines(message.get("content")) for message in messages)


def _is_lines(content: Any) -> bool:
    return isinstance(content, list) and bool(content) and isinstance(content[0], str)


def _read(document: Document) -> list[Run]:
    return [messages_run(records(document.data)) if document.text is None else _console_run(document.text)]


def messages_run(found: list[dict[str, Any]]) -> Run:
    # With whole texts, the messages have the id that they would have as a plain list of chat messages.
    messages = [
        {**message, "content": joined(message["content"])} if _is_lines(message.get("content")) else message
        for message in found
    ]
    if any(len(message) > 3 or message.get("role") == "tool" for message in messages):
        turns = turns_of(messages)
    else:
        # The role is that of one agent's view of the chat, so it does not say who spoke.
        turns = [
            Turn(
                word(m.get("name")) or word(m.get("role")) or "unknown",
                readable(m.get("content") or ""),
                source_step=step,
            )
            for step, m in enumerate(messages)
        ]
    speakers = list({turn.speaker for turn in turns if turn.kind == "message"})
    if len(speakers) == 2:
        for turn in turns:
            if turn.kind == "message":
                turn.recipient = speakers[turn.speaker == speakers[0]]
    return Run(ParsedTrace(Trace(turns, system="AG2", task=turns[0].text.strip() if turns else "")), messages)


def _console_run(text: str) -> Run:
    turns: list[Turn] = []
    waiting: list[tuple[str, Draft]] = []
    for header, body in split_records(text, _HEADER.finditer(text)):
        rules = list(_RULE.finditer(body)) if header else []
        said, after = (body[: rules[-1].start()], body[rules[-1].end() :]) if rules else (body, "")
        if not header:
            turns.append(noise(said))
        elif rules or said.strip():  # in older versions the header of a tool's result is printed twice
            turns += [*_printed_turns(header, said, waiting), noise(after)]
    task = next((turn.text for turn in turns if turn.kind == "message"), "")
    return Run(ParsedTrace(Trace(merge_noise(turns), system="AG2", task=task)), text)


def _printed_turns(header: re.Match[str], said: str, waiting: list[tuple[str, Draft]]) -> Iterator[Turn]:
    """One message may hold text and several calls, or several results. `waiting` has the unanswered calls by id."""
    for banner, body in split_records(said, _BANNER.finditer(said)):
        turn = Draft(header["speaker"], trimmed(body), recipient=header["recipient"])
        if banner is None:
            if turn.text or body == said:
                yield turn
            continue
        turn.text = trimmed(banner[0] + body).removesuffix("-" * 80).rstrip()
        if banner["tool"]:
            arguments = body.strip().removeprefix("Arguments:").rstrip("*").strip()
            turn.kind, turn.tool = "tool_call", banner["tool"]
            turn.arguments = arguments_text(parsed(arguments))
            waiting.append((banner["call_id"] or turn.tool, turn))
        else:
            turn.kind = "tool_result"
            _answer(waiting, banner["answers"], turn)
        yield turn


def _answer(waiting: list[tuple[str, Draft]], call_id: str, result: Turn) -> None:
    """Ids can recur, so the latest call has the first claim."""
    recent = range(len(waiting) - 1, max(-1, len(waiting) - 1 - _MOST_AT_ONCE), -1)
    index = next((index for index in recent if call_id in (waiting[index][0], waiting[index][1].tool)), None)
    if waiting:
        waiting.pop(-1 if index is None else index)[1].result = result


FORMAT = Format(
    "ag2",
    "AG2",
    "Console output with `A (to B):` lines, or messages whose `content` is a list of lines.",
    _detect,
    _read,
)
