"""OpenCode: `opencode export`, the messages that its server returns, and the events of `opencode run --format json`."""

from collections.abc import Iterator
from itertools import groupby
from typing import Any

from masft_core.formats.base import Document, Format, Run
from masft_core.formats.messages import Conversation, Message, Part
from masft_core.formats.messages.dialects import CUT_OFF
from masft_core.formats.messages.parts import call_part, decode_parts, decode_result
from masft_core.formats.messages.tokens import counted
from masft_core.formats.messages.values import dig, epoch_time, first, mapping, readable, records, sequence, word
from masft_core.formats.readers.runs import head, make_run, named_apart
from masft_core.formats.structure.drafts import Tokens

_SILENT = ("step-start", "snapshot", "patch", "agent")


def _is_message(record: dict[str, Any]) -> bool:
    return "role" in mapping(record.get("info")) and isinstance(record.get("parts"), list)


def _is_event(record: dict[str, Any]) -> bool:
    return "sessionID" in record and "messageID" in mapping(record.get("part"))


def _detect(document: Document) -> bool:
    messages = records(sequence(mapping(document.data).get("messages"))[:1])
    lines = head(document) if isinstance(document.data, list) else []
    return any(map(_is_message, messages + lines)) or any(map(_is_event, lines))


def _tokens(stated: Any) -> Tokens | None:
    cache = mapping(dig(stated, "cache"))
    return counted({**mapping(stated), "cacheRead": cache.get("read"), "cacheWrite": cache.get("write")})


def _tool(part: dict[str, Any]) -> list[Part]:
    """A command that exits with an error code has the status `completed`."""
    state = mapping(part.get("state"))
    call = call_part(word(part.get("tool")), state.get("input"), word(part.get("callID")))
    if state.get("status") not in ("completed", "error"):
        return [call]
    code = dig(state, "metadata", "exit")
    error = state.get("error") or (f"exit code {code}" if code else state["status"] == "error")
    output = state.get("output") or dig(state, "metadata", "output")
    return [call, decode_result({"content": output, "error": error, "id": call.call_id, "name": call.tool})]


def _error(error: Any) -> Part:
    said = filter(None, (word(dig(error, "name")), readable(dig(error, "data", "message"))))
    return Part("log", f"Error: {': '.join(said) or readable(error)}")


def _parts(part: dict[str, Any]) -> list[Part]:
    kind, text = word(part.get("type")), readable(part.get("text"))
    if kind == "tool":
        return _tool(part)
    if kind == "text" and first(part, "synthetic", "ignored"):  # OpenCode's own additions to the user's words
        return [Part("system", text)]
    if kind == "subtask":
        return [Part("message", f"@{word(part.get('agent'))} {readable(part.get('prompt'))}")]
    if kind == "step-finish":
        return [Part("log", CUT_OFF)] if part.get("reason") == "length" else []
    if kind in ("retry", "error"):
        return [_error(part.get("error"))]
    return [] if kind in _SILENT or (kind == "reasoning" and not text.strip()) else decode_parts([part])


def _model_calls(item: dict[str, Any]) -> Iterator[Message]:
    """One message can hold several calls of the model, each ended by a part with its tokens."""
    info, stated = mapping(item.get("info")), records(item.get("parts"))
    role, time = word(info.get("role")), epoch_time(dig(info, "time", "created"), "ms")
    agent = word(first(info, "agent", "mode")) if role == "assistant" else ""
    parts: list[Part] = []
    for part in stated:
        parts += _parts(part)
        if part.get("type") == "step-finish":
            yield Message(role, parts, agent, time, tokens=_tokens(part.get("tokens") or info.get("tokens")))
            parts = []
    parts += [_error(info["error"])] if info.get("error") else []
    if parts:
        is_counted = any(part.get("type") == "step-finish" for part in stated)
        yield Message(role, parts, agent, time, tokens=None if is_counted else _tokens(info.get("tokens")))


def _run(messages: list[dict[str, Any]], about: dict[str, Any], payload: Any) -> Run:
    conversation, undone = Conversation(), None
    for step, item in enumerate(messages):
        if "revert" in about and dig(item, "info", "id") == dig(about, "revert", "messageID"):
            undone = conversation.position
        for message in _model_calls(item):
            conversation.add(message, step=step)
    if undone is not None:
        conversation.rewind(undone)
    models = dict.fromkeys(filter(None, (word(dig(item, "info", "modelID")) for item in messages)))
    meta = {"model": ", ".join(models), "session": about.get("id"), "version": about.get("version")}
    return make_run(conversation.turns, payload, "OpenCode", name=word(about.get("title")), meta=meta)


def _events_run(session: Any, events: list[dict[str, Any]]) -> Run:
    messages = []
    for _, row in groupby(events, lambda event: dig(event, "part", "messageID")):
        of_message = list(row)
        info = {"role": "assistant", "time": {"created": of_message[0].get("timestamp")}}
        messages.append({"info": info, "parts": [event.get("part") or event for event in of_message]})
    return _run(messages, {"id": session}, events)


def _read(document: Document) -> list[Run]:
    found = records(first(document.data, "messages") or document.data)
    if any(map(_is_message, found)):
        return [_run(found, mapping(dig(document.data, "info")), found)]
    sessions = groupby(found, lambda event: event.get("sessionID"))
    return named_apart(document, (_events_run(session, list(events)) for session, events in sessions))


FORMAT = Format(
    "opencode",
    "OpenCode",
    "What `opencode export` writes, or the output of `opencode run --format json`, which does not hold the prompt.",
    _detect,
    _read,
    one_record=True,
    ignored=(
        *("metadata", "state.title", "state.raw", "attachments", "info.summary", "info.system", "revert", "source"),
        *("responseBody", "responseHeaders", "parts.description", "url"),
    ),
)
