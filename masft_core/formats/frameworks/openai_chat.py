"""Lists of chat messages."""

from masft_core.formats.base import Document, Format, Run
from masft_core.formats.frameworks.runs import make_run
from masft_core.formats.messages import is_message, turns_of
from masft_core.formats.messages.values import first, sequence


def _messages(document: Document) -> list[object]:
    return sequence(first(document.data, "messages") or document.data)


def _read(document: Document) -> list[Run]:
    return [make_run(turns_of(_messages(document)), _messages(document), "Chat")]


FORMAT = Format(
    "openai-chat",
    "OpenAI-style messages",
    "A list of messages with `role` and `content`.",
    lambda document: any(map(is_message, _messages(document)[:5])),
    _read,
)
