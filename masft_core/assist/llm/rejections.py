"""What a server means by an error. Each words and wraps its own, and the status alone often misleads."""

import json
import re
from dataclasses import dataclass
from typing import Any, Literal

RejectionCause = Literal["filter", "key", "address", "quota", "rate", "prompt", "answer", "other"]

# The first that fits decides: by status, or by the error's words.
_CAUSES: tuple[tuple[RejectionCause, tuple[int, ...], str], ...] = (
    ("filter", (), r"content.?(filter|policy|management)|ResponsibleAI|guardrail|prohibited.content|moderation"),
    ("filter", (), r"invalid_prompt|usage polic"),
    # Gemini answers a wrong key, and a region without a free tier, with 400. So does Bedrock a bad signature.
    ("key", (401, 403), r"API.key.(not valid|invalid|expired)|valid API key|FAILED_PRECONDITION"),
    ("key", (), r"IncompleteSignature|NotAuthorized|RequestExpired|AccessDenied"),
    ("address", (301, 302, 303, 307, 308, 404, 405), r"model identifier is invalid"),
    ("quota", (402,), r"insufficient.(quota|balance|credit|funds)|credit balance|out of credits"),
    # A 429 for one request that exceeds a whole minute's allowance, which no wait mends.
    ("prompt", (), r"request too large for"),
    # Bedrock throttles with "Too many tokens", and on some limits with 400.
    ("rate", (429,), r"Throttling|ServiceQuotaExceeded|RESOURCE_EXHAUSTED|too many (requests|tokens, please wait)"),
    (
        "prompt",
        (413,),
        r"context[ _](length|size|window|limit)|maximum (model|input|allowed) length|maximum context"
        r"|max_model_len|input token count|too many (input )?tokens|must be at least 1, got -"
        r"|(prompt|input|request) (is )?too (long|large)",
    ),
    ("answer", (), r"max\w*tokens\W* is too large|maximum tokens you requested|max\w*tokens.*(less than|range|> \d)"),
)


@dataclass(frozen=True, slots=True)
class ServerRejection:
    status: int
    message: str
    details: str
    """The message, with its code, type and whatever else the server sent."""

    @property
    def cause(self) -> RejectionCause:
        fitting = (
            cause
            for cause, statuses, words in _CAUSES
            if self.status in statuses or re.search(words, self.details, re.IGNORECASE)
        )
        return next(fitting, "other")

    @property
    def wait_seconds(self) -> str | None:
        """Gemini says in the body how long to wait, and sends no Retry-After."""
        found = re.search(r'"retryDelay": "([\d.]+)s"', self.details)
        return found[1] if found else None

    @property
    def context_tokens(self) -> int | None:
        found = re.search(r"(?:maximum (?:context|model) length (?:is|of)|max_model_len\W+) ?(\d+)", self.details)
        return int(found[1]) if found else None


def read_rejection(status: int, body: str) -> ServerRejection | None:
    """None for a reply that is no error. Gateways that have already sent 200 put the real status in the body."""
    try:
        data: Any = json.loads(body)
    except (ValueError, RecursionError):
        data = {"message": body}
    # Gemini wraps its error in a list, and vLLM and Bedrock do without the `error` key.
    data = data[0] if isinstance(data, list) and data else data
    data = data if isinstance(data, dict) else {}
    choices = data.get("choices")
    answer = choices[0] if isinstance(choices, list) and choices and isinstance(choices[0], dict) else data
    error = answer.get("error") or (data if data.get("object") == "error" else None)
    if status == 200 and not error:
        return None
    error = {"message": error} if isinstance(error, str) else error if isinstance(error, dict) else data
    if status == 200:
        status = int(code) if re.fullmatch(r"[45]\d\d", code := str(error.get("code"))) else 502
    message = next((str(error[key]) for key in ("message", "Message", "detail") if error.get(key)), "no reason given")
    return ServerRejection(status, message, json.dumps(error, ensure_ascii=False))
