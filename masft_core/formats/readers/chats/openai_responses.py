"""Items of OpenAI's Responses API, as the API, the Agents SDK and the Codex CLI save them."""

from dataclasses import replace
from typing import Any

from masft_core.formats.base import Document, Format, Run
from masft_core.formats.messages.values import dig, first, records
from masft_core.formats.readers.chats.openai_chat import read_chats, sample_messages
from masft_core.formats.readers.coding import codex
from masft_core.formats.readers.runs import head

_TYPES = ("reasoning", "function_call", "function_call_output", "input_text", "output_text")


def _detect(document: Document) -> bool:
    if codex.is_session(head(document)):
        return True
    items = sample_messages(document)
    parts = [part for item in items for part in records(item.get("content"))[:1] if part.get("type") != "reasoning"]
    return any(item.get("type") in _TYPES or item.get("object") == "thread.message" for item in items + parts)


def _in_order(data: Any) -> Any:
    page = records(first(data, "data"))
    if dig(data, "object") == "list" and page and page[-1].get("role") == "user" and not _opens(page[0]):
        return {**data, "data": page[::-1]}  # the API lists the newest first unless asked otherwise
    return data


def _opens(item: dict[str, Any]) -> bool:
    return item.get("role") in ("user", "system", "developer")


def _read(document: Document) -> list[Run]:
    if codex.is_session(lines := records(document.data)):
        return [codex.session_run(lines)]
    return read_chats(replace(document, data=_in_order(document.data)), "OpenAI Responses")


FORMAT = Format(
    "openai-responses",
    "OpenAI Responses",
    "A conversation's items, a response, the Agents SDK's `to_input_list()`, or a Codex CLI session.",
    _detect,
    _read,
)
