"""LangChain messages as `pretty_print()` shows them."""

import re

from masft_core.formats.base import Document, Format, Run
from masft_core.formats.logs import has_line, split_records, trimmed
from masft_core.formats.messages import Conversation, Message, Part
from masft_core.formats.messages.parts import call_part, decode_parts, decode_result
from masft_core.formats.messages.values import parsed
from masft_core.formats.readers.runs import make_run

_HEADER = re.compile(r"^={10,40} (Human|Ai|AI|System|Tool|Function|Chat) Message ={10,40}[ \t]*$", re.MULTILINE)
_NAME = re.compile(r"\nName: (.*)")
_CALLS = re.compile(r"^(?:Invalid )?Tool Calls:\n(?=  \S.* \(.*\)\n Call ID: )", re.MULTILINE)
_CALL = re.compile(r"^  (?P<tool>\S.*) \(.*\)\n Call ID: (?P<id>.*)\n(?:  Error: .*\n)?  Args:", re.MULTILINE)
_ARGUMENT = re.compile(r"^    (\w+): ?", re.MULTILINE)


def _calls(text: str) -> list[Part]:
    calls = []
    for call, body in split_records(text, _CALL.finditer(text)):
        if call:
            named = split_records(body, _ARGUMENT.finditer(body))
            arguments = {name[1]: parsed(value.rstrip()) for name, value in named if name}
            calls.append(call_part(call["tool"], arguments or body.strip()))
    return calls


def _message(role: str, body: str) -> Message:
    named = _NAME.match(body)
    name, text = (named[1].strip(), body[named.end() :]) if named else ("", body)
    if role in ("tool", "function"):
        return Message("tool", [decode_result({"content": trimmed(text), "name": name})])
    said, *calls = _CALLS.split(text) if role == "ai" else [text]
    blocks = parsed(said)
    is_blocks = isinstance(blocks, list) and all(isinstance(block, dict) and "type" in block for block in blocks)
    # A provider's own blocks repeat the calls that are listed below them.
    parts = [part for part in decode_parts(blocks if is_blocks else trimmed(said)) if part.kind != "tool_call"]
    if role == "system":
        parts = [Part("system", part.text) for part in parts]
    return Message(role, parts + [call for listed in calls for call in _calls(listed)], name)


def _read(document: Document) -> list[Run]:
    text, conversation = document.text or "", Conversation()
    for step, (header, body) in enumerate(split_records(text, _HEADER.finditer(text))):
        if header:
            conversation.add(_message(header[1].lower(), body), step=step)
        elif body.strip():
            conversation.note(trimmed(body))
    return [make_run(conversation.turns, text, "LangGraph")]


FORMAT = Format(
    "langchain-print",
    "LangChain's printed messages",
    "The output of `pretty_print()`, with `== Ai Message ==` lines.",
    lambda document: has_line(document, " Message =====", _HEADER),
    _read,
)
