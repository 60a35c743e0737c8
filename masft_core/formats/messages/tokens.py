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
# Anthropic, Bedrock and Inspect count cached input apart, and Gemini its thinking. The others include both.
_ALSO_READ = (
    *("cache_read_input_tokens", "cache_creation_input_tokens", "cacheReadInputTokens", "cacheWriteInputTokens"),
    *("input_tokens_cache_read", "input_tokens_cache_write"),
)
_ALSO_WRITTEN = ("thoughts_token_count", "thoughtsTokenCount", "thoughts")


def tokens_of(record: Any) -> Tokens | None:
    """From a message or a response."""
    usage = first(record, *_HOLDERS)
    return counted(usage or next(filter(None, (first(dig(record, *path), *_HOLDERS) for path in _OUTER)), None))


def counted(usage: Any) -> Tokens | None:
    """From the counts themselves. None if there are none, or all are zero."""
    if not isinstance(usage, dict):
        return None
    read, written = _count(usage, _READ, _ALSO_READ), _count(usage, _WRITTEN, _ALSO_WRITTEN)
    return (read, written) if read or written else None


def _count(usage: dict[str, Any], keys: tuple[str, ...], apart: tuple[str, ...]) -> int | None:
    number = whole_number(first(usage, *keys))
    return None if number is None else number + sum(whole_number(usage.get(key)) or 0 for key in apart)
