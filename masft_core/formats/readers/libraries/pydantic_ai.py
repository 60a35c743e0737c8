"""Pydantic AI's message history."""

from typing import Any

from masft_core.formats.base import Document, Format, Run
from masft_core.formats.messages import Conversation, Message, Part
from masft_core.formats.messages.parts import decode_call, decode_parts, decode_result
from masft_core.formats.messages.tokens import tokens_of
from masft_core.formats.messages.values import first, iso_time, parsed, readable, records, sequence, word
from masft_core.formats.readers.runs import facts_of, make_run

_HOLDERS = ("messages", "all_messages", "message_history", "history")


def _messages(data: Any) -> list[Any]:
    found = sequence(parsed(first(data, *_HOLDERS)) or data)
    is_ours = (item.get("kind") in ("request", "response") and "parts" in item for item in records(found[:3]))
    return found if any(is_ours) else []


def _content(item: Any) -> Any:
    """A file that goes with a prompt has a kind such as `image-url` or `binary`."""
    if not isinstance(item, dict) or "content" in item:
        return first(item, "content") or item
    medium = word(item.get("media_type") if item.get("kind") == "binary" else item.get("kind"))
    known = next((name for name in ("image", "audio", "video") if medium.startswith(name)), "file")
    return {"type": known, "url": item.get("url")} if "url" in item or "data" in item else ""


def _part(part: dict[str, Any], from_model: bool) -> tuple[str, list[Part]]:
    """Its role, and what it holds."""
    kind, content = word(part.get("part_kind")), part.get("content")
    if kind.endswith("tool-call"):
        return "assistant", [decode_call({"args": None, **part})]
    if kind.endswith("tool-return"):
        return "tool", [decode_result(part)]
    if kind == "retry-prompt" and part.get("tool_name"):
        return "tool", [decode_result({**part, "is_error": True})]
    if kind.startswith("retry-"):
        return "system", [Part("message", f"The reply was rejected:\n{readable(content)}")]
    if kind == "system-prompt":
        return "system", [Part("system", readable(content))]
    if kind == "thinking":
        return "assistant", decode_parts([part])
    if kind in ("text", "user-prompt", "file", "speech"):
        items = content if isinstance(content, list) else [content or part.get("transcript") or ""]
        return "assistant" if from_model else "user", decode_parts(list(map(_content, items)))
    return "log", [Part("log", f"{kind}\n{readable(content)}")] if content else []


def _read(document: Document) -> list[Run]:
    messages, conversation = records(_messages(document.data)), Conversation()
    instructions = ""
    for step, message in enumerate(messages):
        # Every request repeats the instructions, which change when another agent takes the history over.
        if (given := readable(message.get("instructions"))) and given != instructions:
            conversation.add(Message("system", [Part("system", instructions := given)]), step=step)
        tokens = tokens_of(message)
        for part in records(message.get("parts")):
            role, parts = _part(part, message.get("kind") == "response")
            if parts:
                time = iso_time(part.get("timestamp") or message.get("timestamp"))
                conversation.add(Message(role, parts, time=time, tokens=tokens), step=step)
                tokens = None
    model = next(filter(None, (word(message.get("model_name")) for message in messages)), "")
    return [make_run(conversation.turns, messages, "Pydantic AI", **facts_of(document.data, model))]


FORMAT = Format(
    "pydantic-ai",
    "Pydantic AI",
    "What `all_messages_json()` returns.",
    lambda document: bool(_messages(document.data)),
    _read,
    one_record=True,
    ignored=("provider_details", "signature", "encrypted_content", "provider_url"),
)
