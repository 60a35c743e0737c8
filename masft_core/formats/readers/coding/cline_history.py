"""What Cline and Roo Code sent to the model: `api_conversation_history.json`, and a task exported as Markdown."""

import re
from typing import Any

from masft_core.formats.base import Document, Run
from masft_core.formats.logs import split_records
from masft_core.formats.messages import Conversation, Message, Part, decode_all
from masft_core.formats.messages.parts import call_part, decode_parts
from masft_core.formats.messages.values import dig, epoch_time, readable, records, sequence
from masft_core.formats.readers.runs import make_run
from masft_core.formats.structure import reports_failure

SYSTEM = "Cline"
REPLY_TOOLS = (
    "attempt_completion",
    "ask_followup_question",
    "plan_mode_respond",
    "plan_mode_response",
    "act_mode_respond",
)
"""With these the agent speaks to the user, and their result is the user's answer."""

_ENVIRONMENT = "<environment_details>"
_RESULT = re.compile(
    r"^\[(?P<tool>[a-z_]+)(?: (?:for|to|in) (?:[^\n]|\n(?!\[)){0,5000}?)?\] Result:[ \t]*\n*", re.MULTILINE
)
_ADDITIONS = re.compile(
    rf"{_ENVIRONMENT}|^# (?:TODO LIST|Todo List|task_progress )|^\[ERROR\] You did not", re.MULTILINE
)
_FAILED = re.compile(
    r"The user denied this operation|Command execution was not successful|\bExit code: -?[1-9]|exit code [1-9]"
    r'|<error_details>|\A\{"status": ?"denied"|\A<file><path>[^\n]*<error>'
)
_TAG_LINE = re.compile(r"^<([a-z_]+)>", re.MULTILINE)
_PARAMETER = re.compile(r"\s*<(\w+)>")
_TYPED = re.compile(r"<(task|feedback|answer|user_message)>\n?((?:(?!<\1>).)*?)\n?</\1>", re.DOTALL)
_ROLE_LINE = re.compile(r"^(?:---\n\n)?\*\*(User|Assistant):\*\*\n", re.MULTILINE)


def is_history(document: Document) -> bool:
    if document.text is not None:
        return document.text.startswith("**User:**") and _ENVIRONMENT in document.text
    opening = next(iter(sequence(document.data)), None)
    texts = [readable(block.get("text")).lstrip() for block in records(dig(opening, "content"))]
    return dig(opening, "role") == "user" and any(text.startswith(_ENVIRONMENT) for text in texts)


def has_failed(result: str) -> bool:
    return reports_failure(result) or _FAILED.search(result[:400]) is not None


def request_parts(request: str) -> list[Part]:
    """A request in the user's role: tools' results, what the user typed, and what the extension adds as a log."""
    parts = []
    for header, body in split_records(request, _RESULT.finditer(request)):
        cut = added.start() if (added := _ADDITIONS.search(body)) else len(body)
        said, additions = body[:cut].strip(), body[cut:].strip()
        if header and header["tool"] not in REPLY_TOOLS:
            parts.append(Part("tool_result", said, header["tool"], failed=has_failed(said)))
        elif typed := _TYPED.search(said):
            parts.append(Part("message", typed[2]))
            additions = f"{said[: typed.start()]}{said[typed.end() :]}\n{additions}".strip()
        elif said:
            parts.append(Part("log", said))
        if additions:
            parts.append(Part("log", additions))
    return parts


def _parameters(body: str) -> dict[str, str] | None:
    """None unless the text consists of tagged values. A value, such as a file's content, may hold any tags."""
    found, at = {}, 0
    while tag := _PARAMETER.match(body, at):
        if (end := body.find(f"</{tag[1]}>", tag.end())) < 0:
            return None
        found[tag[1]], at = body[tag.end() : end].strip("\n"), end + len(tag[1]) + 3
    return None if body[at:].strip() else found


def _reply_parts(text: str) -> list[Part]:
    """Without native function calling, a call is written as `<read_file><path>…</path></read_file>`."""
    parts, at = [], 0
    unclosed = set()
    for tag in _TAG_LINE.finditer(text):
        if tag.start() < at or tag[1] in unclosed:
            continue
        if (end := text.find(f"</{tag[1]}>", tag.end())) < 0:
            unclosed.add(tag[1])
            continue
        body = text[tag.end() : end]
        if tag[1] in ("thinking", "think"):
            made = Part("thought", body.strip())
        elif "_" in tag[1] and (arguments := _parameters(body)) is not None:
            made = call_part(tag[1], arguments)
        else:
            continue
        parts += [*decode_parts(text[at : tag.start()].strip()), made]
        at = end + len(tag[1]) + 3
    return parts + decode_parts(text[at:].strip())


def _said_to_user(part: Part) -> Part:
    if part.tool not in REPLY_TOOLS or not isinstance(part.arguments, dict):
        return part
    return Part("message", "\n\n".join(filter(None, map(readable, part.arguments.values()))))


def _parts(message: Message, replies: set[str]) -> list[Part]:
    """`replies` gathers the ids of the calls that only speak to the user."""
    parts = []
    for part in message.parts:
        if part.kind == "message":
            parts += _reply_parts(part.text) if message.from_model else request_parts(part.text)
        elif part.kind == "tool_result" and part.call_id in replies:
            parts += request_parts(_RESULT.sub("", part.text))
        else:
            part.failed = part.failed or (part.kind == "tool_result" and has_failed(_RESULT.sub("", part.text, 1)))
            parts.append(part)
    replies.update(part.call_id for part in parts if part.tool in REPLY_TOOLS and part.call_id)
    return list(map(_said_to_user, parts))


def history_run(document: Document) -> Run:
    items: list[Any] = sequence(document.data)
    if document.text is not None:
        sections = split_records(document.text, _ROLE_LINE.finditer(document.text))
        items = [{"role": role[1], "content": body.strip().removesuffix("\n---")} for role, body in sections if role]
    conversation, replies = Conversation(), set[str]()
    for step, item in enumerate(items):
        for message in decode_all([item]):
            message.parts, message.time = _parts(message, replies), epoch_time(dig(item, "ts"), "ms")
            conversation.add(message, step=step)
    return make_run(conversation.turns, document.text or items, SYSTEM)
