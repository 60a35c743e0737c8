"""Every case is one call that read 100 tokens, 60 of them cached, and wrote 20, 5 of them reasoning."""

import pytest

from masft_core.formats.messages.tokens import counted

DIALECTS = {
    "Anthropic": {"input_tokens": 40, "cache_read_input_tokens": 60, "output_tokens": 20},
    "LiteLLM": {"prompt_tokens": 100, "cache_read_input_tokens": 60, "completion_tokens": 20},
    "Inspect, within": {"input_tokens": 100, "input_tokens_cache_read": 60, "output_tokens": 20, "total_tokens": 120},
    "Inspect, apart": {"input_tokens": 40, "input_tokens_cache_read": 60, "output_tokens": 20, "total_tokens": 120},
    "a total without the cache": {"input_tokens": 40, "cache_read_input_tokens": 60, "output_tokens": 20, "total": 60},
    "Gemini": {"promptTokenCount": 100, "candidatesTokenCount": 15, "thoughtsTokenCount": 5, "totalTokenCount": 120},
    "Langfuse": {"input": 40, "input_cached_tokens": 60, "output": 15, "output_reasoning_tokens": 5},
    "Codex": {"input_tokens": 100, "cached_input_tokens": 60, "output_tokens": 20},
    "OpenCode": {"input": 40, "cacheRead": 60, "output": 15, "reasoning": 5, "total": 120},
    "Vercel": {"inputTokens": 100, "cachedInputTokens": 60, "outputTokens": 20, "reasoningTokens": 5},
}


@pytest.mark.parametrize("dialect", DIALECTS)
def test_cached_and_reasoning_tokens_are_counted_once(dialect):
    assert counted(DIALECTS[dialect]) == (100, 20)
