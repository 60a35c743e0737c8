"""CAMEL: an agent's saved memory, and the role-playing chats of its data sets."""

import re
from collections import defaultdict
from typing import Any

from masft_core.formats.base import Document, Format, Run
from masft_core.formats.messages import Conversation, Message, Part
from masft_core.formats.messages.parts import call_part, decode_call, decode_parts, decode_result
from masft_core.formats.messages.values import dig, epoch_time, first, mapping, readable, records, word
from masft_core.formats.readers.runs import head, make_run, named_apart

_NUMBERED = re.compile(r"message_(\d{1,9})")


def _is_memory(record: dict[str, Any]) -> bool:
    return "role_at_backend" in record and "role_name" in mapping(record.get("message"))


def _is_chat(record: dict[str, Any]) -> bool:
    return "role_name" in mapping(record.get("message_1"))


def _message(fields: dict[str, Any], role: str, called: set[str]) -> Message:
    tool, call_id = word(fields.get("func_name")), word(fields.get("tool_call_id"))
    if role in ("function", "tool"):
        returned = fields.get("result") if tool else fields.get("content")
        failed = (isinstance(returned, str) and returned.startswith("Tool execution failed")) or None
        return Message("tool", [decode_result({"result": returned, "name": tool, "id": call_id, "is_error": failed})])
    if role in ("system", "developer"):
        return Message("system", [Part("system", readable(fields.get("content")))])
    thoughts = [Part("thought", part.text) for part in decode_parts(fields.get("reasoning_content") or "")]
    calls = [decode_call(call) for call in records(dig(fields, "meta_dict", "tool_calls"))]
    calls += [call_part(tool, fields.get("args"), call_id)] if tool and call_id not in called else []
    called.update(call.call_id for call in calls if call.call_id)
    parts = thoughts + decode_parts(fields.get("content") or "") + calls
    return Message(role, parts, word(fields.get("role_name")))


def _memory_run(memory: list[dict[str, Any]]) -> Run:
    conversation = Conversation()
    called: set[str] = set()
    for step, record in enumerate(memory):
        message = _message(record["message"], word(record["role_at_backend"]).lower(), called)
        message.time = epoch_time(record.get("timestamp"), "s")
        conversation.add(message, step=step)
    turns = conversation.turns
    task = next((turn.text for turn in turns if turn.kind == "message"), "")
    return make_run(turns, memory, "CAMEL", task=task, meta={"agent": memory[0].get("agent_id")})


def _chat_run(chat: dict[str, Any]) -> Run:
    numbered = {int(found[1]): mapping(chat[key]) for key in chat if (found := _NUMBERED.fullmatch(key)) and chat[key]}
    conversation = Conversation()
    for number in sorted(numbered):
        conversation.add(_message(numbered[number], "assistant", set()), step=number)
    task, meta = readable(first(chat, "specified_task", "original_task")), {"stop": chat.get("termination_reason")}
    payload = [numbered[number] for number in sorted(numbered)]
    return make_run(conversation.turns, payload, "CAMEL", name=word(chat.get("id")), task=task, meta=meta)


def _read(document: Document) -> list[Run]:
    """A memory is one agent's view of the chat, so each agent's is a trace."""
    memories = defaultdict(list)
    for record in filter(_is_memory, records(document.data)):
        memories[word(record.get("agent_id"))].append(record)
    chats = filter(_is_chat, records(document.data))
    return named_apart(document, [*map(_memory_run, memories.values()), *map(_chat_run, chats)])


FORMAT = Format(
    "camel",
    "CAMEL",
    "The file that `save_memory()` writes, or role-playing chats with `message_1`, `message_2` and so on.",
    lambda document: any(_is_memory(record) or _is_chat(record) for record in head(document)),
    _read,
    ignored=("original_task", "image_list", "video_bytes", "extra_content"),
)
