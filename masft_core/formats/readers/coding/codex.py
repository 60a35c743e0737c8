"""Codex CLI: the events of `codex exec --json`, and a saved session."""

import re
from typing import Any

from masft_core.formats.base import Document, Format, Run
from masft_core.formats.messages import Conversation, Message, Part, decode_all
from masft_core.formats.messages.exchanges import system_message
from masft_core.formats.messages.parts import call_part, decode_result
from masft_core.formats.messages.tokens import counted
from masft_core.formats.messages.values import dig, first, iso_time, mapping, readable, records, whole_number, word
from masft_core.formats.readers.runs import head, make_run, named_apart
from masft_core.model import Kind

_SYSTEM = "Codex CLI"
_SPOKEN: dict[str, Kind] = {
    "agent_message": "message",
    "assistant_message": "message",
    "plan": "message",
    "reasoning": "thought",
}
_OUTCOME = ("id", "type", "item_type", "status", "error", "result", "exit_code", "aggregated_output", "agents_states")
_NOT_TYPED = re.compile(
    r"\s*(?:<(?:environment_context|user_instructions|turn_aborted|skill|permissions)\b|# AGENTS\.md)"
)


def _call(item: dict[str, Any], kind: str) -> Part:
    if kind == "mcp_tool_call":
        return call_part(word(item.get("tool")), item.get("arguments"), word(item.get("id")))
    arguments = {key: value for key, value in item.items() if key not in (*_OUTCOME, "tool")}
    tool = "shell" if kind == "command_execution" else word(item.get("tool")) or kind
    return call_part(tool, arguments, word(item.get("id")))


def _result(item: dict[str, Any]) -> list[Part]:
    """A web search has no status, and its results are not logged."""
    code, status = item.get("exit_code"), word(item.get("status"))
    returned = dig(item, "result", "content") or first(item, "result", "aggregated_output", "agents_states")
    failed = bool(code) or status in ("failed", "declined")
    error = item.get("error") or (f"exit code {code}" if code else status if failed else None)
    fields = {"content": returned, "error": error, "is_error": failed, "id": item.get("id")}
    return [decode_result(fields)] if status else []


def _parts(event: dict[str, Any], started: set[str]) -> list[Part]:
    item, is_done = mapping(event.get("item")), event.get("type") == "item.completed"
    kind, item_id = word(first(item, "type", "item_type")), word(item.get("id"))
    if kind in _SPOKEN:
        return [Part(_SPOKEN[kind], readable(item.get("text")))] if is_done else []
    if kind == "error" or not item:
        problem = readable(first(item or event, "message") or dig(event, "error", "message"))
        return [Part("log", f"Error: {problem}")] if problem else []
    if kind == "todo_list":
        lines = (
            f"[{'x' if todo.get('completed') else ' '}] {word(todo.get('text'))}" for todo in records(item.get("items"))
        )
        return [] if is_done and item_id in started else [Part("log", "\n".join(lines))]
    if kind == "web_search":  # its query is known only at the end
        return [_call(item, kind)] if is_done else []
    return ([] if item_id in started else [_call(item, kind)]) + (_result(item) if is_done else [])


def _exec_run(events: list[dict[str, Any]]) -> Run:
    conversation = Conversation()
    started: set[str] = set()
    for step, event in enumerate(events):
        if event.get("type") == "thread.started":  # a resumed thread numbers its items from the start
            started.clear()
        if parts := _parts(event, started):
            conversation.add(Message("assistant", parts), step=step)
        started.add(word(dig(event, "item", "id")))
        conversation.count(counted(event.get("usage")))
    return make_run(conversation.turns, events, _SYSTEM, meta={"session": events[0].get("thread_id")})


def _read(document: Document) -> list[Run]:
    threads: list[list[dict[str, Any]]] = []
    for event in records(document.data):
        if not threads or event.get("thread_id") not in (None, threads[-1][0].get("thread_id")):
            threads.append([])
        threads[-1].append(event)
    return named_apart(document, map(_exec_run, threads))


def is_session(lines: list[dict[str, Any]]) -> bool:
    return any(line.get("type") == "response_item" and "payload" in line for line in lines)


def session_run(lines: list[dict[str, Any]]) -> Run:
    """Most lines that are no response item repeat one for the screen."""
    conversation = Conversation()
    items: list[dict[str, Any]] = []
    prompts: list[int] = []
    for line in lines:
        fields, time = mapping(line.get("payload")), iso_time(line.get("timestamp"))
        kind = word(fields.get("type") if line.get("type") == "event_msg" else line.get("type"))
        if kind == "response_item":
            items.append({"timestamp": line.get("timestamp"), **fields})
            for message in decode_all(items[-1]):
                if message.from_user and _NOT_TYPED.match(message.text):
                    message.role, message.parts = "system", [Part("system", part.text) for part in message.parts]
                elif message.from_user:
                    prompts.append(conversation.position)
                conversation.add(message, step=len(items) - 1)
        elif kind == "thread_rolled_back" and prompts and (taken_back := whole_number(fields.get("num_turns"))):
            conversation.rewind(prompts[-taken_back:][0], time)
            del prompts[-taken_back:]
        elif kind == "session_meta":
            for message in system_message(dig(fields, "base_instructions", "text") or ""):
                conversation.add(message)
        elif kind == "token_count":
            conversation.count(counted(dig(fields, "info", "last_token_usage")))
        elif kind == "turn_aborted":
            conversation.note(f"The turn was aborted: {word(fields.get('reason'))}", time)
        elif kind in ("error", "stream_error"):
            conversation.note(f"Error: {readable(fields.get('message'))}", time)
        elif kind == "compacted":
            conversation.note(f"The conversation was compacted.\n{readable(fields.get('message'))}".strip(), time)
    model = next(filter(None, (word(dig(line, "payload", "model")) for line in lines)), "")
    return make_run(conversation.turns, items, _SYSTEM, meta={"model": model})


FORMAT = Format(
    "codex-exec",
    "Codex CLI",
    "The output of `codex exec --json`. It does not hold the prompt.",
    lambda document: any(record.get("type") in ("thread.started", "item.completed") for record in head(document)),
    _read,
)
