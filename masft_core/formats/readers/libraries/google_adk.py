"""Sessions of Google's Agent Development Kit. Its Python and its web API spell the same keys in two ways."""

from typing import Any

from masft_core.formats.base import Document, Format, Run
from masft_core.formats.messages import Conversation, Message, Part
from masft_core.formats.messages.parts import decode_parts
from masft_core.formats.messages.tokens import tokens_of
from masft_core.formats.messages.values import (
    dig,
    epoch_time,
    first,
    is_blank,
    mapping,
    readable,
    records,
    sequence,
    word,
)
from masft_core.formats.readers.runs import make_run


def _events(data: Any) -> list[Any]:
    found = sequence(first(data, "events") or dig(data, "session", "events") or data)
    is_ours = ("author" in e and not e.keys().isdisjoint(("invocation_id", "invocationId")) for e in records(found[:5]))
    return found if any(is_ours) else []


def _whole(events: list[dict[str, Any]]) -> list[tuple[int, dict[str, Any]]]:
    """Streamed pieces are followed by the whole event, unless the run broke off."""
    kept = [(step, event) for step, event in enumerate(events) if not event.get("partial")]
    if tail := events[kept[-1][0] + 1 if kept else 0 :]:
        text = "".join(readable(part.get("text")) for e in tail for part in records(dig(e, "content", "parts")))
        kept.append((len(events) - len(tail), {**tail[0], "content": {"parts": [{"text": text}]}}))
    return kept


def _notes(event: dict[str, Any], said: str) -> list[Part]:
    actions = mapping(event.get("actions"))
    state = mapping(first(actions, "state_delta", "stateDelta"))
    # An agent's `output_key` copies its reply into the state.
    changed = {key: value for key, value in state.items() if readable(value).strip() != said.strip()}
    error = ": ".join(
        word(event[key]) for key in ("error_code", "errorCode", "error_message", "errorMessage") if event.get(key)
    )
    notes = {
        "Error": error,
        "Output": event.get("output"),
        "State": changed,
        "Escalates": actions.get("escalate") or None,
    }
    return [Part("log", readable({title: note})) for title, note in notes.items() if not is_blank(note)]


def _read(document: Document) -> list[Run]:
    events, conversation = records(_events(document.data)), Conversation()
    for step, event in _whole(events):
        author, parts = word(event.get("author")), decode_parts(sequence(dig(event, "content", "parts")))
        message = Message(
            "user" if author == "user" else "model", parts, author, epoch_time(event.get("timestamp"), "s")
        )
        message.parts, message.tokens = parts + _notes(event, message.text), tokens_of(event)
        if message.parts:
            conversation.add(message, step=step)
    session = mapping(dig(document.data, "session") or document.data)
    meta = {
        "model": next(filter(None, (first(event, "model_version", "modelVersion") for event in events)), ""),
        "app": first(session, "app_name", "appName"),
        "session": session.get("id"),
    }
    return [make_run(conversation.turns, events, "Google ADK", meta=meta)]


FORMAT = Format(
    "google-adk",
    "Google ADK",
    "A saved session, or a list of its events.",
    lambda document: bool(_events(document.data)),
    _read,
    one_record=True,
    ignored=("thought_signature", "thoughtSignature", "inline_data", "inlineData", "node_info", "nodeInfo", "branch"),
)
