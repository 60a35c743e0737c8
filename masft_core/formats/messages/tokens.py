"""How many tokens a model call took, in each provider's and each tracer's words."""

from typing import Any

from masft_core.formats.messages.values import dig, first, whole_number
from masft_core.formats.structure.drafts import Tokens

_HOLDERS = ("usage", "usage_metadata", "usageMetadata", "token_usage", "models_usage", "metrics", "tokens")
_OUTER = (("response_metadata",), ("metadata",), ("llm_output",), ("extra", "response"))
_READ = (
    *("input_tokens", "prompt_tokens", "inputTokens", "promptTokens", "request_tokens"),
    *("prompt_token_count", "promptTokenCount", "input", "prompt"),
)
_WRITTEN = (
    *("output_tokens", "completion_tokens", "outputTokens", "completionTokens", "response_tokens"),
    *("candidates_token_count", "candidatesTokenCount", "output", "completion"),
)
_TOTAL = ("total_tokens", "totalTokens", "total_token_count", "totalTokenCount", "total")
# Anthropic, Bedrock, Inspect, Langfuse and pi count cached input apart, and Gemini and Langfuse the reasoning.
_CACHED_APART = frozenset(
    (
        *("cache_read_input_tokens", "cache_creation_input_tokens", "cacheReadInputTokens", "cacheWriteInputTokens"),
        *("input_tokens_cache_read", "input_tokens_cache_write", "cacheRead", "cacheWrite"),
        *("input_cached_tokens", "input_cache_read", "input_cache_creation"),
    )
)
_REASONING_APART = frozenset(
    ("thoughts_token_count", "thoughtsTokenCount", "thoughts", "output_reasoning_tokens", "output_reasoning")
)
_CACHED_WITHIN = frozenset(("cached_tokens", "cachedInputTokens", "cached_input_tokens"))
_REASONING_WITHIN = frozenset(("reasoning_tokens", "reasoningTokens", "reasoning"))
_SHARES = _CACHED_APART | _REASONING_APART | _CACHED_WITHIN | _REASONING_WITHIN


def tokens_of(record: Any) -> Tokens | None:
    """From a message or a response."""
    usage = first(record, *_HOLDERS)
    return counted(usage or next(filter(None, (first(dig(record, *path), *_HOLDERS) for path in _OUTER)), None))


def counted(usage: Any) -> Tokens | None:
    """From the counts themselves, with cached and reasoning tokens in them once. None if all are missing or zero."""
    if not isinstance(usage, dict):
        return None
    read, written = whole_number(first(usage, *_READ)), whole_number(first(usage, *_WRITTEN))
    if shares := {key: number for key in usage.keys() & _SHARES if (number := whole_number(usage[key]))}:
        cached, reasoning = _not_yet_counted(usage, shares, read or 0, written or 0)
        read = None if read is None else read + cached
        written = None if written is None else written + reasoning
    return (read, written) if read or written else None


def _not_yet_counted(usage: dict[str, Any], shares: dict[str, int], read: int, written: int) -> tuple[int, int]:
    """Gateways keep a provider's keys and change their meaning, so the figures decide before the keys' names do."""

    def share(keys: frozenset[str]) -> int:
        return sum(number for key, number in shares.items() if key in keys)

    cached = share(_CACHED_APART) or share(_CACHED_WITHIN)
    reasoning = share(_REASONING_APART) or share(_REASONING_WITHIN)
    beyond = (whole_number(first(usage, *_TOTAL)) or 0) - read - written
    if beyond in (0, cached, reasoning, cached + reasoning):
        is_cached_apart = beyond > 0 and beyond in (cached, cached + reasoning)
        is_reasoning_apart = beyond > (cached if is_cached_apart else 0)
    else:
        is_cached_apart = bool(share(_CACHED_APART)) and "prompt_tokens" not in usage
        is_reasoning_apart = bool(share(_REASONING_APART))
    # No share is larger than the count that holds it.
    return cached if is_cached_apart or cached > read else 0, (
        reasoning if is_reasoning_apart or reasoning > written else 0
    )
