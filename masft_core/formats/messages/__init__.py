"""Chat messages of every dialect, and the conversation that they make."""

from masft_core.formats.messages.conversation import Conversation, turns_of
from masft_core.formats.messages.dialects import Message, decode, decode_all, is_message
from masft_core.formats.messages.parts import Part

__all__ = ["Conversation", "Message", "Part", "decode", "decode_all", "is_message", "turns_of"]
