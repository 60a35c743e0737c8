"""Gemini CLI: a saved chat, and the output of `--output-format stream-json`."""

from typing import Any

from masft_core.formats.base import Document, Format, Run
from masft_core.formats.messages import Conversation, Message, Part
from masft_core.formats.messages.parts import call_part, decode_parts, decode_result, result_text
from masft_core.formats.messages.tokens import counted, tokens_of
from masft_core.formats.messages.values import dig, first, iso_time, mapping, readable, records, word
from masft_core.formats.readers.runs import head, make_run, named_apart

_SYSTEM = "Gemini CLI"


def _is_chat(record: dict[str, Any]) -> bool:
    return {"sessionId", "projectHash"} <= record.keys()


def _is_stream(record: dict[str, Any]) -> bool:
    opens = record.get("type") == "init" and {"session_id", "model"} <= record.keys()
    return opens or (record.get("type") == "tool_use" and {"tool_name", "tool_id"} <= record.keys())


def _messages(lines: list[dict[str, Any]]) -> tuple[list[dict[str, Any]], dict[int, str]]:
    """In JSONL a message is written again whenever it grows. With them comes the id that each rewind went back to."""
    rewinds = {}
    messages: dict[object, dict[str, Any]] = {}
    for line in lines:
        listed = records(first(line, "messages") or dig(line, "$set", "messages"))
        patch = mapping(line.get("$patch"))
        for fields in (*listed, line, patch, *records(patch.get("updates"))):
            if "type" in fields or word(fields.get("id")) in messages:
                messages.setdefault(word(fields.get("id")) or len(messages), {}).update(fields)
        if "$rewindTo" in line:
            rewinds[len(messages)] = word(line["$rewindTo"])
            messages[len(messages)] = {"type": "info", "content": "The conversation was rewound to an earlier message."}
    return list(messages.values()), rewinds


def _call(call: dict[str, Any]) -> list[Part]:
    made = call_part(word(call.get("name")), call.get("args"), word(call.get("id")))
    returned, status = decode_parts(call.get("result") or []), call.get("status")
    if not returned and status not in ("success", "error", "cancelled"):
        return [made]
    text = "\n\n".join(part.text for part in returned) or result_text(call.get("resultDisplay"))
    failed = status in ("error", "cancelled") or any(part.failed for part in returned) or None
    return [made, decode_result({"content": text, "name": made.tool, "id": made.call_id, "is_error": failed})]


def _chat_run(lines: list[dict[str, Any]]) -> Run:
    (messages, rewinds), conversation = _messages(lines), Conversation()
    positions: dict[str, int] = {}
    answered: set[str] = set()
    for step, item in enumerate(messages):
        kind, time = word(item.get("type")), iso_time(item.get("timestamp"))
        if step in rewinds and rewinds[step] in positions:
            conversation.rewind(positions[rewinds[step]])
            continue
        positions[word(item.get("id"))] = conversation.position
        if kind not in ("user", "gemini"):
            text = result_text(item.get("content"))
            conversation.note(text if kind == "info" else f"{kind.capitalize()}: {text}", time, step)
            continue
        thoughts = (
            "\n".join(filter(None, (word(t.get("subject")), word(t.get("description")))))
            for t in records(item.get("thoughts"))
        )
        calls = [part for call in records(item.get("toolCalls")) for part in _call(call)]
        answered.update(part.call_id for part in calls if part.call_id)
        said = [part for part in decode_parts(item.get("content") or "") if part.call_id not in answered]
        if parts := [Part("thought", text) for text in thoughts] + said + calls:
            message = Message("user" if kind == "user" else "model", parts, kind, time, tokens=tokens_of(item))
            conversation.add(message, step=step)
    model = ", ".join(dict.fromkeys(filter(None, (word(item.get("model")) for item in messages))))
    return make_run(conversation.turns, messages, _SYSTEM, meta={"model": model, "session": lines[0].get("sessionId")})


def _joined(events: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """With the pieces of each streamed reply put together."""
    whole: list[dict[str, Any]] = []
    for event in events:
        if event.get("delta") and whole and whole[-1].get("delta") and whole[-1].get("role") == event.get("role"):
            whole[-1] = {**whole[-1], "content": readable(whole[-1].get("content")) + readable(event.get("content"))}
        else:
            whole.append(event)
    return whole


def _stream_run(events: list[dict[str, Any]]) -> Run:
    conversation = Conversation()
    for step, event in enumerate(_joined(events)):
        kind, call_id, time = event.get("type"), word(event.get("tool_id")), iso_time(event.get("timestamp"))
        if kind == "message":
            parts = decode_parts(event.get("content") or "")
        elif kind == "tool_use":
            parts = [call_part(word(event.get("tool_name")), event.get("parameters"), call_id)]
        elif kind == "tool_result":
            parts = [decode_result({**event, "id": call_id})]
        else:
            if problem := readable(dig(event, "error", "message") or event.get("message")):
                conversation.note(f"{word(event.get('severity')).capitalize() or 'Error'}: {problem}", time, step)
            conversation.count(counted(event.get("stats")))
            continue
        conversation.add(Message(word(event.get("role")) or "assistant", parts, time=time), step=step)
    meta = {"model": events[0].get("model"), "session": events[0].get("session_id")}
    return make_run(conversation.turns, events, _SYSTEM, meta=meta)


def _read(document: Document) -> list[Run]:
    sessions: list[list[dict[str, Any]]] = []
    for line in records(document.data):
        session = first(line, "sessionId", "session_id")
        if not sessions or (session and session != first(sessions[-1][0], "sessionId", "session_id")):
            sessions.append([])
        sessions[-1].append(line)
    return named_apart(document, (_chat_run(s) if _is_chat(s[0]) else _stream_run(s) for s in sessions))


FORMAT = Format(
    "gemini-cli",
    "Gemini CLI",
    "A chat from `~/.gemini/tmp`, as JSON or JSONL, or the output of `--output-format stream-json`.",
    lambda document: any(_is_chat(record) or _is_stream(record) for record in head(document)),
    _read,
    ignored=("resultDisplay", "toolCalls.description", "displayContent", "thoughtSignature", "inlineData"),
)
