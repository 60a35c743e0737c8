"""Send questions through the official client, and adapt to what the server accepts."""

import re
import threading
from dataclasses import dataclass, replace
from typing import Any

import openai

from masft_core.assist.llm.cache import AnswerCache, digest
from masft_core.assist.llm.endpoint import Endpoint
from masft_core.assist.llm.questions import (
    BadAnswerError,
    EndpointError,
    Json,
    NoReplyError,
    Question,
    T,
    TooLongError,
    json_object,
    text_field,
)
from masft_core.assist.llm.tasks import Usage
from masft_core.assist.llm.windows import count_tokens

TOO_LONG = re.compile(
    r"context[ _](length|size|window)|maximum context|too many tokens|(prompt|input|request) (is )?too (long|large)",
    re.IGNORECASE,
)
ABOUT_FORMAT = re.compile(r"response.format|json.schema|json.object|grammar|structured", re.IGNORECASE)
PLAINER_FORMAT = {"json_schema": "json_object", "json_object": "text"}
# Our estimate runs high, but not by this much: a lower count means that the server dropped text.
SUSPECT_COUNT = 0.35


@dataclass(frozen=True, slots=True)
class Dialect:
    """The request parameters that servers disagree about."""

    answer_format: str = "json_schema"
    limit_name: str = "max_tokens"
    sets_temperature: bool = True

    def parameters(self, schema: Json, limit: int) -> Json:
        parameters: Json = {self.limit_name: limit}
        if self.sets_temperature:
            parameters["temperature"] = 0
        if self.answer_format == "json_schema":
            named = {"name": "answer", "strict": True, "schema": schema}
            parameters["response_format"] = {"type": "json_schema", "json_schema": named}
        elif self.answer_format == "json_object":
            parameters["response_format"] = {"type": "json_object"}
        return parameters

    def after(self, status: int, complaint: str) -> "Dialect | None":
        """What to try after a rejection, if anything is left."""
        if self.limit_name == "max_tokens" and "max_completion_tokens" in complaint:
            return replace(self, limit_name="max_completion_tokens")
        if self.sets_temperature and "temperature" in complaint:
            return replace(self, sets_temperature=False)
        if self.answer_format in PLAINER_FORMAT and (status in (400, 422) or ABOUT_FORMAT.search(complaint)):
            return replace(self, answer_format=PLAINER_FORMAT[self.answer_format])
        return None


class ChatClient:
    """Shared by a run's threads. The official client retries, and honours Retry-After."""

    def __init__(self, endpoint: Endpoint, cache: AnswerCache, usage: Usage) -> None:
        self.usage = usage
        self._endpoint = endpoint
        self._cache = cache
        self._dialect = Dialect()
        self._lock = threading.Lock()
        account_headers: dict[str, Any] = {"OpenAI-Organization": openai.omit, "OpenAI-Project": openai.omit}
        self._client = openai.OpenAI(
            base_url=endpoint.base_url,
            # Given no key at all, the client would take the environment's.
            api_key=endpoint.key() or "none",
            default_headers=None if endpoint.key() else account_headers,
            timeout=endpoint.timeout,
            max_retries=endpoint.retries,
            # The notice names one destination, so neither a redirect nor a proxy may move local text elsewhere.
            http_client=openai.DefaultHttpxClient(follow_redirects=False, trust_env=not endpoint.is_local),
        )

    def close(self) -> None:
        """No request or retry starts after this."""
        self._client.close()

    def ask(self, question: Question[T]) -> T:
        """The answer, from the cache if it is there. Only usable replies are cached, so a re-run retries the rest."""
        key = digest(self._endpoint.base_url, self._endpoint.model, question.messages(), question.schema)
        if (cached := self._cache.get(key)) is not None:
            try:
                answer = question.answer(cached)
            except BadAnswerError:
                pass
            else:
                with self._lock:
                    self.usage.cached += 1
                return answer
        reply = self._whole_reply(question.messages(), question.schema)
        try:
            answer = question.answer(reply)
        except BadAnswerError as error:
            reminder = f"{question.material}\n\nAn earlier try failed: {error}. Reply with the JSON object alone."
            reply = self._whole_reply(replace(question, material=reminder).messages(), question.schema)
            answer = question.answer(reply)
        self._cache.put(key, reply)
        return answer

    def _whole_reply(self, messages: list[dict[str, str]], schema: Json) -> str:
        for limit in (self._endpoint.answer_tokens, 2 * self._endpoint.answer_tokens):
            message, finish_reason = self._choice(self._send(messages, schema, limit), messages)
            if refusal := text_field(message, "refusal"):
                raise BadAnswerError(f"the model refused: {self._safe(refusal)}")
            if finish_reason == "content_filter":
                raise BadAnswerError("the server's content filter stopped the answer")
            if finish_reason != "length":
                return text_field(message, "content")
        raise BadAnswerError(f"the answer was cut off at {limit} tokens")

    def _choice(self, body: str, messages: list[dict[str, str]]) -> tuple[Json, object]:
        try:
            completion = json_object(body, ["choices"])
            choice = completion["choices"][0]
            message = dict(choice["message"])
        except (BadAnswerError, LookupError, TypeError, ValueError):
            raise NoReplyError("the server's reply is not a chat completion; check the base URL") from None
        counts = completion.get("usage")
        counts = {name: n for name, n in counts.items() if isinstance(n, int)} if isinstance(counts, dict) else {}
        sent = sum(count_tokens(message["content"]) for message in messages)
        with self._lock:
            self.usage.replies += 1
            self.usage.prompt_tokens += counts.get("prompt_tokens", 0)
            self.usage.answer_tokens += counts.get("completion_tokens", 0)
            self.usage.undercounted += 0 < counts.get("prompt_tokens", 0) < SUSPECT_COUNT * sent
        return message, choice.get("finish_reason")

    def _send(self, messages: Any, schema: Json, limit: int) -> str:
        dialect = self._dialect
        while True:
            try:
                response = self._client.chat.completions.with_raw_response.create(
                    model=self._endpoint.model, messages=messages, **dialect.parameters(schema, limit)
                )
            except openai.APITimeoutError:
                raise NoReplyError(f"no reply within {self._endpoint.timeout:g} s") from None
            except openai.APIConnectionError:
                raise NoReplyError(f"no connection to {self._endpoint.host}; is the server running?") from None
            except openai.APIStatusError as error:
                dialect = self._after_rejection(error, dialect)
            else:
                # Kept only once it has worked: one odd trace must not cost the whole run its schema.
                self._dialect = dialect
                return response.text

    def _after_rejection(self, error: openai.APIStatusError, dialect: Dialect) -> Dialect:
        body = error.body.get("message", error.body) if isinstance(error.body, dict) else error.body
        complaint, status = f"{error.code} {error.param} {body}", error.status_code
        said = f"{self._endpoint.host} answered {status}: {self._safe(str(body or 'no reason given'))}"
        if status in (401, 403):
            raise EndpointError(f"{said} (check the key in the environment)") from None
        if status in (404, 405) or status < 400:
            raise EndpointError(f"{said} (check the model's name and the base URL, which often ends in /v1)") from None
        if status == 402 or "insufficient_quota" in (error.code, error.type):
            raise EndpointError(said) from None
        if status == 413 or TOO_LONG.search(complaint):
            raise TooLongError(said) from None
        if status != 429 and (plainer := dialect.after(status, complaint)):
            return plainer
        raise NoReplyError(said) from None

    def _safe(self, text: str) -> str:
        """A server's words as one short line. Some servers repeat the key in their errors."""
        if key := self._endpoint.key():
            text = text.replace(key, "[key]")
        return "".join(filter(str.isprintable, " ".join(text.split())))[:300]
