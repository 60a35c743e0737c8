"""The sessions of the pi coding agent, and the events of its JSON mode."""

from typing import Any

from masft_core.formats.base import Document, Format, Run
from masft_core.formats.messages import Conversation, Message, Part, decode_all
from masft_core.formats.messages.parts import call_part, decode_result, result_text
from masft_core.formats.messages.values import dig, epoch_time, first, mapping, readable, records, word
from masft_core.formats.readers.runs import head, make_run, named_apart

Entry = dict[str, Any]

_SUMMARIES = {
    **dict.fromkeys(("compaction", "compactionSummary"), "The conversation was compacted."),
    **dict.fromkeys(("branch_summary", "branchSummary"), "A summary of the abandoned branch:"),
}


def _is_header(entry: Entry) -> bool:
    return entry.get("type") == "session" and {"id", "cwd"} <= entry.keys()


def _detect(document: Document) -> bool:
    entries = head(document)
    spoken = (entry for entry in entries if entry.get("type") in ("message", "message_end"))
    return any(map(_is_header, entries)) and any("role" in mapping(entry.get("message")) for entry in spoken)


def _typed_command(fields: Entry) -> Message:
    """A command that the user ran with `!`."""
    code = fields.get("exitCode")
    error = f"exit code {code}" if code else "cancelled" if fields.get("cancelled") else False
    call = call_part("bash", {"command": fields.get("command")})
    return Message("user", [call, decode_result({"content": fields.get("output"), "error": error, "name": "bash"})])


def _messages(entry: Entry) -> list[Message]:
    fields = mapping(entry.get("message")) if entry.get("type") in ("message", "message_end") else entry
    kind = word(first(fields, "role", "type"))
    if kind in _SUMMARIES:
        return [Message("log", [Part("log", f"{_SUMMARIES[kind]}\n{readable(fields.get('summary'))}")])]
    if kind in ("custom_message", "custom", "hookMessage") and fields.get("content"):
        return [Message("system", [Part("system", result_text(fields["content"]))])]
    if kind == "bashExecution":
        return [_typed_command(fields)]
    messages = decode_all(fields) if "role" in fields else []
    if messages and fields.get("stopReason") in ("error", "aborted"):
        messages[-1].parts.append(Part("log", f"Error: {readable(first(fields, 'errorMessage', 'stopReason'))}"))
    return messages


def _abandoned(entries: list[Entry]) -> set[str]:
    """The entries form a tree, and the conversation is the path to the last one. The first version has no tree."""
    parents = {word(entry.get("id")): word(entry["parentId"]) for entry in entries if "parentId" in entry}
    entry_id = next(reversed(parents), "")
    while entry_id in parents:
        entry_id = parents.pop(entry_id)
    return set() if entry_id else set(parents)  # a path that breaks off tells nothing


def _run(entries: list[Entry]) -> Run:
    conversation, abandoned = Conversation(), _abandoned(entries)
    branch_start = None
    for step, entry in enumerate(entries):
        time = epoch_time(entry.get("timestamp") or dig(entry, "message", "timestamp"), "ms")
        if word(entry.get("id")) in abandoned:
            branch_start = conversation.position if branch_start is None else branch_start
        elif branch_start is not None:
            conversation.rewind(branch_start, time)
            branch_start = None
        for message in _messages(entry):
            message.time = time
            conversation.add(message, step=step)
    models = dict.fromkeys(filter(None, (word(dig(entry, "message", "model")) for entry in entries)))
    titled = (entry for entry in reversed(entries) if entry.get("type") in ("session_info", "session"))
    name = next(filter(None, (word(first(entry, "name", "title")) for entry in titled)), "")
    session = next((entry["id"] for entry in entries if _is_header(entry)), "")
    payload = [entry.get("message") for entry in entries if entry.get("type") in ("message", "message_end")]
    return make_run(conversation.turns, payload, "pi", name=name, meta={"model": ", ".join(models), "session": session})


def _read(document: Document) -> list[Run]:
    sessions: list[list[Entry]] = [[]]
    for entry in records(document.data):
        if _is_header(entry):
            sessions.append([])
        sessions[-1].append(entry)
    return named_apart(document, map(_run, sessions))


FORMAT = Format(
    "pi",
    "pi",
    "A session's JSONL file from `~/.pi/agent/sessions`, or the output of `--mode json`.",
    _detect,
    _read,
    ignored=("details", "*Signature", "assistantMessageEvent", "partialResult", "partialArgs", "partialJson", "data"),
)
