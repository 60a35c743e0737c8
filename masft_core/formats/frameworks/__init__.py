"""Readers for the traces of agent frameworks, tracing tools and benchmarks."""

from masft_core.formats.base import Format
from masft_core.formats.frameworks import (
    anthropic,
    atif,
    autogen,
    claude_code,
    crewai,
    inspect_ai,
    langfuse,
    langgraph,
    langsmith,
    openai_chat,
    openai_responses,
    openmanus,
    otel,
    swe_agent,
    tau_bench,
)

FORMATS: tuple[Format, ...] = (
    atif.FORMAT,
    inspect_ai.FORMAT,
    tau_bench.FORMAT,
    swe_agent.FORMAT,
    swe_agent.MINI_FORMAT,
    claude_code.FORMAT,
    langsmith.FORMAT,
    langfuse.FORMAT,
    otel.FORMAT,
    crewai.FORMAT,
    openmanus.FORMAT,
    autogen.FORMAT,
    langgraph.FORMAT,
    openai_responses.FORMAT,
    anthropic.FORMAT,
    openai_chat.FORMAT,
)
"""The most specific first, and the generic list of messages last."""
