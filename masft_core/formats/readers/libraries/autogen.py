"""AutoGen AgentChat, from version 0.4: messages, task results and saved states."""

from typing import Any

from masft_core.formats.base import Document, Format, Run
from masft_core.formats.messages import Conversation, Part
from masft_core.formats.messages.parts import decode_call, decode_result
from masft_core.formats.messages.results import failure_in
from masft_core.formats.messages.tokens import tokens_of
from masft_core.formats.messages.values import dig, first, iso_time, mapping, readable, records, seconds, sequence, word
from masft_core.formats.readers.runs import graded, make_run, named_apart, task_id_of
from masft_core.formats.structure import Draft
from masft_core.model import Kind

_CHUNK = "ModelClientStreamingChunkEvent"
_KINDS: dict[str, Kind] = {
    "ThoughtEvent": "thought",
    "SelectorEvent": "thought",
    "SystemMessage": "system",
    "CodeGenerationEvent": "message",
    "ToolCallSummaryMessage": "log",  # repeats the results before it
}


def _is_message(item: dict[str, Any]) -> bool:
    typed = word(item.get("type")).endswith(("Message", "Event")) or "models_usage" in item
    return typed and "source" in item and not item.keys().isdisjoint(("content", "result"))


def _messages(value: Any, depth: int = 0) -> list[dict[str, Any]]:
    """A team's conversation is its manager's thread. Each agent's own context only repeats it."""
    if isinstance(value, list):
        return records(value) if any(map(_is_message, records(value[:5]))) else []
    if not isinstance(value, dict) or depth > 20:
        return []
    states = list(mapping(value.get("agent_states")).values())
    if not states:
        keys = ("message_thread", "messages", "task_result", "llm_context", "agent_state", "inner_team_state")
        return next(filter(None, (_messages(value.get(key), depth + 1) for key in keys)), [])
    thread = [item for state in states for item in records(dig(state, "message_thread"))]
    teams = [state for state in states if first(dig(state, "agent_state"), "agent_states", "inner_team_state")]
    known = {_identity(item) for item in thread}
    for state in teams if thread else states:
        added = [item for item in _messages(state, depth + 1) if _identity(item) not in known]
        known.update(map(_identity, added))
        thread += added
    if teams and all(seconds(item.get("created_at")) for item in thread):
        thread.sort(key=lambda item: seconds(item["created_at"]) or 0)
    return thread


def _identity(item: dict[str, Any]) -> str:
    return word(item.get("id")) or repr((item.get("source"), item.get("content")))


def _parts(item: dict[str, Any], after_results: bool) -> list[Part]:
    kind, content = word(item.get("type")), item.get("content")
    entries = records(content) if isinstance(content, list) else []
    thought = [Part("thought", readable(item["thought"]))] if item.get("thought") else []
    if entries and "call_id" in entries[0]:
        return [decode_result(entry) for entry in entries]
    if entries and "arguments" in entries[0]:
        return thought + [decode_call(entry) for entry in entries]
    if kind == "CodeExecutionEvent":
        return [Part("tool_result", readable(item.get("result")), failed=failure_in(item.get("result")))]
    if kind == "MultiModalMessage" or (kind == "UserMessage" and isinstance(content, list)):
        content = "\n\n".join(piece if isinstance(piece, str) else "[image]" for piece in sequence(content)) or content
    if kind == "ToolCallSummaryMessage" and not after_results:
        return [Part("message", readable(content))]
    if kind.endswith("Event") and kind not in _KINDS:
        return [Part("log", f"{kind}\n{readable(content)}".strip())]
    return [*thought, Part(_KINDS.get(kind, "message"), readable(content))]


def _without_chunks(messages: list[dict[str, Any]]) -> list[tuple[int, dict[str, Any]]]:
    """Streamed pieces are followed by the whole message, unless the run broke off."""
    kept = [(step, item) for step, item in enumerate(messages) if item.get("type") != _CHUNK]
    if tail := messages[kept[-1][0] + 1 if kept else 0 :]:
        text = "".join(readable(item.get("content")) for item in tail)
        kept.append((len(messages) - len(tail), {**tail[0], "type": "TextMessage", "content": text}))
    return kept


def _run(record: Any) -> Run:
    messages = _messages(record)
    conversation = Conversation()
    parts: list[Part] = []
    for step, item in _without_chunks(messages):
        parts = _parts(item, any(part.kind == "tool_result" for part in parts))
        speaker, recipient = word(item.get("source")) or "system", word(item.get("target")) or None
        time, tokens = iso_time(item.get("created_at")), tokens_of(item)
        for part in parts:
            conversation.add_part(part, Draft(speaker, "", "message", recipient, time, None, step, tokens=tokens))
            tokens = None
    turns = conversation.turns
    outcome, reference = graded(record)
    meta = {"task_id": task_id_of(record), "stop_reason": first(first(record, "task_result") or record, "stop_reason")}
    task = next((turn.text for turn in turns if turn.kind == "message"), "")
    return make_run(
        turns, messages, "AutoGen", name=task_id_of(record), task=task, outcome=outcome, meta=meta, reference=reference
    )


def _records(data: Any, limit: int | None = None) -> list[Any]:
    return [data] if _messages(data) else [record for record in sequence(data)[:limit] if _messages(record)]


def _read(document: Document) -> list[Run]:
    return named_apart(document, map(_run, _records(document.data)))


FORMAT = Format(
    "autogen",
    "AutoGen AgentChat",
    "A list of messages, a `TaskResult`, or the state that `save_state()` returns, as JSON.",
    lambda document: bool(_records(document.data, 5)),
    _read,
)
