"""ShareGPT conversations, with tool calls as LLaMA-Factory or Hermes write them."""

import re
from typing import Any

from masft_core.formats.base import Document, Format, Run
from masft_core.formats.messages import Conversation, Message, Part
from masft_core.formats.messages.dialects import MODEL_ROLES, SYSTEM_ROLES, TOOL_ROLES
from masft_core.formats.messages.exchanges import system_message
from masft_core.formats.messages.parts import call_part, decode_call, decode_parts, decode_result
from masft_core.formats.messages.values import first, mapping, parsed, readable, records, sequence, word
from masft_core.formats.readers.runs import facts_of, make_run

_HOLDERS = ("conversations", "conversation", "messages", "items")
_TAGGED = re.compile(r"<(tool_call|think)>((?:(?!<\1>).)*?)</\1>", re.DOTALL)
_RESPONSE = re.compile(r"<tool_response>((?:(?!<tool_response>).)*?)</tool_response>", re.DOTALL)


def _messages(data: Any) -> list[Any]:
    found = sequence(parsed(first(data, *_HOLDERS)) or data)
    return found if found and all({"from", "value"} <= mapping(item).keys() for item in found[:3]) else []


def _calls(text: str) -> list[Part]:
    return [decode_call(call) for call in records(parsed(text))] or [call_part("", text.strip())]


def _reply(text: str) -> list[Part]:
    parts, start = [], 0
    for tagged in _TAGGED.finditer(text):
        parts += decode_parts(text[start : tagged.start()].strip())
        thought = [Part("thought", part.text) for part in decode_parts(tagged[2].strip())]
        parts, start = parts + (thought if tagged[1] == "think" else _calls(tagged[2])), tagged.end()
    return parts + decode_parts(text[start:].strip() if start else text)


def _result(text: str) -> Part:
    named = mapping(parsed(text))
    return decode_result(named if named.keys() >= {"name", "content"} else {"content": text.strip()})


def _message(role: str, text: str, model: str) -> Message:
    if role in ("function_call", "function-call", "tool_call"):
        return Message(model, _reply(text) if "<tool_call>" in text else _calls(text))
    if role in (*TOOL_ROLES, "function-response", "function_response"):
        outside = _RESPONSE.sub("", text).strip()
        return Message("tool", [_result(each) for each in ([text] if outside else _RESPONSE.findall(text) or [""])])
    if role in SYSTEM_ROLES:
        return Message(role, [Part("system", text)])
    return Message(role, _reply(text) if role in MODEL_ROLES else decode_parts(text))


def _read(document: Document) -> list[Run]:
    messages, conversation = records(_messages(document.data)), Conversation()
    for message in system_message(first(document.data, "system", "system_prompt") or ""):
        conversation.add(message)
    model = next((role for item in messages if (role := word(item.get("from"))) in MODEL_ROLES), "gpt")
    for step, item in enumerate(messages):
        message = _message(word(item.get("from")) or "unknown", readable(item.get("value")), model)
        message.name = word(item.get("name"))
        conversation.add(message, step=step)
    return [make_run(conversation.turns, messages, "Chat", **facts_of(document.data))]


FORMAT = Format(
    "sharegpt",
    "ShareGPT",
    "Records whose `conversations` have `from` and `value`.",
    lambda document: bool(_messages(document.data)),
    _read,
    one_record=True,
    ignored=("tools",),
)
