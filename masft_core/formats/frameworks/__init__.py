"""Readers for the traces of agent frameworks, tracing tools and benchmarks."""

from masft_core.formats.base import Format
from masft_core.formats.frameworks import openai_chat

FORMATS: tuple[Format, ...] = (openai_chat.FORMAT,)
"""The most specific first, and the generic list of messages last."""
