"""Readers for the traces of agent frameworks, tracing tools and benchmarks."""

from masft_core.formats.base import Format
from masft_core.formats.readers.benchmarks import inspect_ai, tau_bench
from masft_core.formats.readers.chats import anthropic, openai_chat, openai_responses, sharegpt
from masft_core.formats.readers.coding import atif, claude_code, codex, gemini_cli, openhands, swe_agent
from masft_core.formats.readers.libraries import (
    autogen,
    camel,
    crewai,
    google_adk,
    langchain_print,
    langgraph,
    langgraph_stream,
    openmanus,
    pydantic_ai,
    smolagents,
    strands,
)
from masft_core.formats.readers.tracing import agents_sdk, langfuse, langsmith, otel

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

NEWER_FORMATS: tuple[Format, ...] = (
    openhands.FORMAT,
    gemini_cli.FORMAT,
    codex.FORMAT,
    agents_sdk.FORMAT,
    google_adk.FORMAT,
    pydantic_ai.FORMAT,
    smolagents.FORMAT,
    strands.FORMAT,
    camel.FORMAT,
    langgraph_stream.FORMAT,
    langchain_print.FORMAT,
    sharegpt.FORMAT,
)
"""Those that the first release lacked. See `formats/first_ids.py`."""
