"""OpenHands events: the actions and observations of its application, and the events of its SDK."""

import posixpath
import re
from collections.abc import Sequence
from typing import Any

from masft_core.formats.base import Document, Format, MultiFile, Run
from masft_core.formats.messages import Conversation, Message, Part, decode_all
from masft_core.formats.messages.exchanges import system_message
from masft_core.formats.messages.parts import (
    call_part,
    decode_call,
    decode_parts,
    decode_result,
    result_text,
    thoughts_once,
)
from masft_core.formats.messages.tokens import tokens_of
from masft_core.formats.messages.values import (
    dig,
    first,
    is_blank,
    iso_time,
    mapping,
    readable,
    records,
    sequence,
    whole_number,
    word,
)
from masft_core.formats.readers.runs import facts_of, make_run

_AGENT = "agent"
_SILENT = ("null", "change_agent_state", "agent_state_changed", "recall", "ConversationStateUpdateEvent")
_SETTINGS = (
    *("thought", "is_input", "blocking", "is_static", "hidden", "confirmation_state", "is_confirmed", "keep_prompt"),
    *("security_risk", "impl_source", "include_extra", "kernel_init_code", "return_axtree", "translated_ipython_code"),
)
_FILE_NUMBER = re.compile(r"(?:event-)?(\d{1,9})")


def _is_event(item: Any) -> bool:
    event = mapping(item)
    if "kind" in event:
        return word(event["kind"]).endswith(("Event", "Observation", "Condensation")) and "source" in event
    return (isinstance(event.get("action"), str) and "args" in event) or {"observation", "extras"} <= event.keys()


def _events(data: Any) -> list[Any]:
    """Early evaluations wrote each action with its observation as a pair."""
    found = sequence(first(data, "history", "events", "trajectory", "items") or data)
    if isinstance(data, dict) and found and isinstance(found[0], list):
        found = [event for pair in found for event in sequence(pair)]
    return found if any(_is_event(event) and "source" in event for event in found[:5]) else []


def _note(title: str, content: Any) -> list[Message]:
    return [] if is_blank(content) else [Message("log", [Part("log", f"{title}: {readable(content)}")])]


def _action(event: dict[str, Any]) -> list[Message]:
    action, given = word(event["action"]), mapping(event.get("args"))
    role = "user" if event.get("source") == "user" else _AGENT
    if action == "system":
        return system_message(given.get("content") or "")
    if action in _SILENT:
        return []
    if action.startswith("condensation"):
        return _note("The history was condensed", given.get("summary"))
    parts = [Part("thought", readable(given["thought"]))] if given.get("thought") and action != "think" else []
    if action in ("message", "finish", "reject"):
        said = first(given, "content", "final_thought", "outputs") or event.get("message")
        return [Message(role, [*parts, *decode_parts(readable(said))])]
    arguments = given if action == "think" else {k: v for k, v in given.items() if k not in _SETTINGS and v is not None}
    return [Message(role, [*parts, call_part(action, arguments, word(event.get("id")))])]


def _observation(event: dict[str, Any]) -> list[Message]:
    kind, extras = word(event["observation"]), mapping(event.get("extras"))
    if kind == "recall":
        return _note("Context", {key: value for key, value in extras.items() if value and key != "recall_type"})
    if kind in _SILENT:
        return _note(f"State {word(extras.get('agent_state'))}", extras.get("reason"))
    if kind == "error" and not word(event.get("cause")):
        return _note("Error", event.get("content"))
    error = extras.get("last_browser_action_error") or kind in ("error", "user_rejected") or None
    return [_result(event.get("content") or extras.get("outputs"), event.get("cause"), extras, error)]


def _result(content: Any, call_id: Any, details: dict[str, Any], error: Any) -> Message:
    """An exit code of -1 means that the command is still running."""
    code = whole_number(details.get("exit_code", dig(details, "metadata", "exit_code")))
    error = error or (f"exit code {code}" if code else None if code is None else False)
    return Message("tool", [decode_result({"content": content, "call_id": call_id, "error": error})])


def _sdk_event(event: dict[str, Any]) -> list[Message]:
    kind = word(event["kind"])
    if kind == "SystemPromptEvent":
        return system_message(
            [block for key in ("system_prompt", "dynamic_context") for block in records(event.get(key))]
        )
    if kind == "MessageEvent":
        role = "user" if event.get("source") == "user" else _AGENT
        said = decode_all({**mapping(event.get("llm_message")), "role": role})
        return said + system_message(event.get("extended_content") or "")
    if kind == "ActionEvent":
        thoughts = [*decode_parts(event.get("reasoning_content") or ""), *decode_parts(event.get("thought") or "")]
        made = mapping(event.get("tool_call")) or {"name": event.get("tool_name"), "arguments": event.get("action")}
        call = decode_call({**made, "call_id": event.get("tool_call_id")})
        return [Message(_AGENT, [*thoughts_once([Part("thought", part.text) for part in thoughts]), call])]
    if "tool_call_id" in event:
        seen = mapping(event.get("observation"))
        content = result_text(first(seen, "content", "output", "message"))
        error = first(event, "error", "rejection_reason") or seen.get("error") or seen.get("is_error") or None
        return [_result(content, event["tool_call_id"], seen, error)]
    if kind == "ConversationErrorEvent":
        return _note("Error", f"{word(event.get('code'))}: {readable(event.get('detail'))}")
    return [] if kind in _SILENT else _note(kind, first(event, "summary", "text") or f"from the {event['source']}")


def _run(events: list[Any], record: Any) -> Run:
    conversation, agents = Conversation(), [_AGENT]
    counted: set[str] = set()
    for step, event in enumerate(filter(_is_event, events)):
        if event.get("observation") == "delegate" and len(agents) > 1:
            agents.pop()
        read = _sdk_event if "kind" in event else _action if isinstance(event.get("action"), str) else _observation
        # One response can make several calls, each of which records it.
        response = dig(event, "tool_call_metadata", "model_response")
        for message in read(event):
            message.time = iso_time(event.get("timestamp"))
            if message.from_model and word(dig(response, "id")) not in counted:
                message.tokens = tokens_of(response)
                counted.add(word(dig(response, "id")))
            conversation.add(message, agents[-1], step)
        if event.get("action") == "delegate":
            agents.append(word(dig(event, "args", "agent")) or "delegate")
    if error := readable(dig(record, "error")):
        conversation.note(f"Error: {error}")
    graded = {**mapping(dig(record, "test_result", "report")), **mapping(dig(record, "report")), **mapping(record)}
    facts = facts_of(
        graded, word(dig(record, "metadata", "llm_config", "model") or dig(record, "metadata", "llm", "model"))
    )
    facts["reference"] |= {
        "Gold patch": dig(record, "instance", "patch"),
        "Patch": dig(record, "test_result", "git_patch"),
    }
    return make_run(conversation.turns, events, "OpenHands", **facts)


def _read_folder(documents: Sequence[Document]) -> list[Run]:
    """A conversation's `events` folder has a numbered file for each event."""

    def number(document: Document) -> int:
        found = _FILE_NUMBER.match(posixpath.basename(document.path))
        return int(found[1]) if found else 0

    run = _run([document.data for document in sorted(documents, key=number)], None)
    run.reading.trace.name = posixpath.basename(posixpath.dirname(documents[0].path).removesuffix("/events"))
    return [run]


FORMAT = Format(
    "openhands",
    "OpenHands",
    "A list of events, a conversation's `events` folder, or an evaluation's `output.jsonl`.",
    lambda document: bool(_events(document.data)),
    lambda document: [_run(_events(document.data), document.data)],
    one_record=True,
    ignored=(
        *("message", "tool_call_metadata", "llm_metrics", "extras", "tools", "metadata", "metrics", "instance"),
        *(
            "action",
            "observation",
            "value",
            "thinking_blocks",
            "responses_reasoning_item",
            "summary",
            "kernel_init_code",
        ),
    ),
    multi_file=MultiFile(
        lambda document: [f"{posixpath.dirname(document.path)}/"] if _is_event(document.data) else (), _read_folder
    ),
)
