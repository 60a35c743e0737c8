"""Strands Agents: a session's folder, with a file for each message, or a snapshot."""

import posixpath
import re
from collections.abc import Sequence
from typing import Any

from masft_core.formats.base import Document, Format, MultiFile, Run
from masft_core.formats.messages import Conversation, decode_all, turns_of
from masft_core.formats.messages.exchanges import system_message
from masft_core.formats.messages.values import dig, first, iso_time, mapping, records, whole_number, word
from masft_core.formats.readers.runs import head, make_run

_AGENT_PATH = re.compile(r"(?P<session>.*)/agents/agent_(?P<agent>[^/]+)/(?:messages/)?[^/]+")
_SIGNS = ({"session_id", "session_type"}, {"agent_id", "conversation_manager_state"}, {"message", "message_id"})


def _is_message(record: dict[str, Any]) -> bool:
    return "role" in mapping(record.get("message")) and {"message_id", "created_at", "updated_at"} <= record.keys()


def _is_snapshot(record: dict[str, Any]) -> bool:
    return {"scope", "schema_version"} <= record.keys() and isinstance(dig(record, "data", "messages"), list)


def _folder_and_agent(document: Document) -> tuple[str, str]:
    """The session's folder, and the agent. An agent that was given no id is called `default`."""
    if found := _AGENT_PATH.fullmatch(f"/{document.path}"):
        return found["session"], "" if found["agent"] == "default" else found["agent"]
    return posixpath.dirname(f"/{document.path}").rstrip("/"), ""


def _ties(document: Document) -> list[str]:
    is_ours = "updated_at" in mapping(document.data) and any(sign <= document.data.keys() for sign in _SIGNS)
    return [f"{_folder_and_agent(document)[0]}/"] if is_ours else []


def _session_run(documents: Sequence[Document]) -> Run:
    saved = [
        (_folder_and_agent(each)[1], record)
        for each in documents
        for record in records(each.data)
        if _is_message(record)
    ]
    several = len({agent for agent, _ in saved}) > 1
    saved.sort(key=lambda m: (word(m[1]["created_at"]) if several else "", whole_number(m[1]["message_id"]) or 0))
    conversation = Conversation()
    for agent, record in saved:
        for message in decode_all(first(record, "redact_message", "message")):
            message.time = iso_time(record["created_at"])
            conversation.add(message, agent, whole_number(record["message_id"]))
    session = next(filter(None, (word(dig(document.data, "session_id")) for document in documents)), "")
    payload = [[agent, record["created_at"], record["message"]] for agent, record in saved]
    return make_run(conversation.turns, payload, "Strands", name=session, meta={"session": session})


def _snapshot_run(snapshot: dict[str, Any]) -> Run:
    messages = snapshot["data"]["messages"]
    turns = turns_of(messages, preamble=system_message(snapshot["data"].get("system_prompt") or ""))
    return make_run(turns, messages, "Strands")


FORMAT = Format(
    "strands",
    "Strands Agents",
    "A `session_…` folder of the file session manager, or a snapshot.",
    lambda document: any(_is_message(record) or _is_snapshot(record) for record in head(document)),
    lambda document: (
        list(map(_snapshot_run, filter(_is_snapshot, records(document.data)))) or [_session_run([document])]
    ),
    ignored=("conversation_manager_state", "_internal_state", "signature"),
    multi_file=MultiFile(_ties, lambda documents: [_session_run(documents)]),
)
