"""The ids that earlier releases gave to the files of formats that the first release lacked.

It took some of those files for a LangGraph state, a table or a list of messages, and 1.2 kept the ids. Labels point at
them, so a new import must know them too. What was hashed then is picked out of the parsed JSON here.
"""

from dataclasses import replace
from typing import Any

from masft_core.errors import MasftError
from masft_core.formats.base import Document, Format, Run
from masft_core.formats.messages.values import mapping, sequence
from masft_core.formats.readers.chats import openai_chat
from masft_core.formats.readers.generic import turn_table
from masft_core.formats.readers.libraries import langgraph

_MISTAKEN = frozenset(
    {
        "magentic-one-history",
        "agent-process-bench",
        "agent-error-bench",
        "openhands",
        "gemini-cli",
        "smolagents",
        "strands",
        "langgraph-stream",
        "sharegpt",
        "google-adk",
        "pydantic-ai",
        "camel",
    }
)
"""The formats whose files, or an object in them, the first release could take for another. This never grows."""


def with_first_ids(runs: list[Run], document: Document, known: Format) -> list[Run]:
    """A run keeps its first id if that hashed all of it. Otherwise it has its own, and the first ones lead to it."""
    if known.name not in _MISTAKEN or not (payloads := _first_payloads(document)):
        return runs
    if len(runs) == len(payloads) == 1 and any(
        _holds(payloads[0], whole) for whole in (runs[0].payload, document.data)
    ):
        return [replace(runs[0], payload=payloads[0])]
    if len(runs) == len(payloads):
        return [replace(run, pieces=[payload]) for run, payload in zip(runs, payloads, strict=True)]
    return [replace(run, pieces=payloads) for run in runs]


def _holds(payload: Any, transcript: Any) -> bool:
    """Whether it is the transcript: bare, as a graph's state, or after a system prompt."""
    return payload in (transcript, {"messages": transcript}) or sequence(payload)[1:] == [transcript]


def _first_payloads(document: Document) -> list[Any]:
    """From the whole, else from each record, else from the first object or list inside that has any."""
    if found := _payloads(document):
        return found
    if isinstance(document.data, list):
        return [payload for record in document.data for payload in _payloads(Document("", data=record))]
    inside = (_payloads(Document("", data=value)) for value in mapping(document.data).values())
    return next(filter(None, inside), [])


def _payloads(document: Document) -> list[Any]:
    if langgraph.FORMAT.detect(document):
        return langgraph.payloads(document.data)
    if turn_table.FORMAT.detect(document):
        return _table_payloads(document)
    chats = openai_chat.chat_records(document.data)
    return [openai_chat.listed_payload(chat) for chat in chats if openai_chat.message_list(chat)]


def _table_payloads(document: Document) -> list[Any]:
    """A table's id hashes its turns, so those must be made: of a Gemini CLI stream, the messages without the calls."""
    try:
        return [run.payload for run in turn_table.FORMAT.read(replace(document, warnings=[]))]
    except MasftError:
        return []
