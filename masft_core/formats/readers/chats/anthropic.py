"""Anthropic's Messages API."""

from masft_core.formats.base import Document, Format
from masft_core.formats.messages.values import records
from masft_core.formats.readers.chats.openai_chat import read_chats, sample_messages

_BLOCKS = ("tool_use", "tool_result", "server_tool_use", "thinking", "redacted_thinking")


def _detect(document: Document) -> bool:
    return any(
        "stop_reason" in message or any(block.get("type") in _BLOCKS for block in records(message.get("content")))
        for message in sample_messages(document)
    )


FORMAT = Format(
    "anthropic",
    "Anthropic messages",
    "Messages with content blocks: a list, a request with its `system` prompt, or requests logged with responses.",
    _detect,
    lambda document: read_chats(document, "Anthropic"),
    ignored=("citations", "encrypted_*", "signature"),
)
