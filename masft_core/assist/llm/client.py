"""Send questions through the official client, and adapt to what the server accepts."""

import re
import threading
from dataclasses import dataclass, replace
from typing import Any

import openai

from masft_core.assist.llm.cache import AnswerCache, digest
from masft_core.assist.llm.endpoint import Endpoint, custom_header_names
from masft_core.assist.llm.questions import (
    AnswerLimitError,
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
from masft_core.assist.llm.rejections import read_rejection
from masft_core.assist.llm.tasks import ModelUsage
from masft_core.assist.llm.transport import Transport
from masft_core.assist.llm.windows import count_tokens

ABOUT_FORMAT = re.compile(r"response.format|json.schema|json.object|grammar|structured", re.IGNORECASE)
PLAINER_FORMAT = {"json_schema": "json_object", "json_object": "text"}
SUSPECT_SHARE = 0.6
"""Our estimate of a prompt's tokens runs high, but seldom by so much that the server counts only this share."""
PADDING_WORDS = 64
FILTERED = ("content_filter", "safety", "prohibited_content", "recitation", "blocklist", "guardrail_intervened")
CUT_OFF = ("length", "max_tokens", "model_length")
FINISHED = ("stop", "end_turn", "stop_sequence", "eos", "eos_token", "complete", "completed")
_BARE_OBJECT = re.compile(r"(```(json)?\s*)?\{.*\}(\s*```)?", re.DOTALL)
_ADVICE = {
    "key": " (check the key in the environment)",
    "address": " (check the model's name and the base URL, which often ends in /v1)",
    "quota": "",
}


@dataclass(frozen=True, slots=True)
class Dialect:
    """The request parameters that servers disagree about."""

    answer_format: str = "json_schema"
    limit_name: str = "max_tokens"
    sets_temperature: bool = True
    longest_answer: int | None = None
    """For a server whose context is too small for the answers that were allowed for."""

    def parameters(self, schema: Json, limit: int) -> Json:
        parameters: Json = {self.limit_name: min(limit, self.longest_answer or limit)}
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

    def __init__(self, endpoint: Endpoint, cache: AnswerCache, usage: ModelUsage) -> None:
        self.usage = usage
        self._endpoint = endpoint
        self._cache = cache
        self._dialect = Dialect()
        self._lock = threading.Lock()
        unsent = [] if endpoint.key() else ["OpenAI-Organization", "OpenAI-Project"]
        headers: dict[str, Any] = dict.fromkeys(unsent, openai.omit)
        if not endpoint.key_variable:
            headers |= {name: openai.omit for name in custom_header_names() if name.lower() != "authorization"}
            headers["Authorization"] = "Bearer none"
        self._client = openai.OpenAI(
            base_url=endpoint.base_url,
            # Given no key at all, the client would take the environment's.
            api_key=endpoint.key() or "none",
            default_headers=headers,
            timeout=endpoint.timeout,
            max_retries=endpoint.retries,
            http_client=Transport(endpoint),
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
        room = self._endpoint.answer_room
        for limit in (room, 2 * room):
            try:
                choice, counted = self._choice(self._send(messages, schema, limit))
            except AnswerLimitError:
                if limit == room:
                    raise
                break
            self._require_whole_prompt(messages, schema, counted)
            finish_reason = str(choice.get("finish_reason")).lower()
            text = _content(choice["message"])
            if (refusal := text_field(choice["message"], "refusal")) or finish_reason == "refusal":
                raise BadAnswerError(f"the model refused: {self._safe(refusal or text) or 'it gave no reason'}")
            if finish_reason.startswith(FILTERED):
                raise BadAnswerError("the server's content filter stopped the answer")
            # Some gateways give no reason. Then only an answer that is an object and nothing else is known to be whole.
            if finish_reason in FINISHED or (finish_reason in ("none", "") and _BARE_OBJECT.fullmatch(text)):
                return text
            if finish_reason not in CUT_OFF:
                raise NoReplyError(f"the server did not finish the answer (its reason: {self._safe(finish_reason)})")
        raise BadAnswerError(f"the answer was cut off; give it more than {room:,} tokens (--answer-tokens)")

    def _choice(self, body: str) -> tuple[Json, int]:
        """The reply's first choice, and how many tokens of prompt the server counted, or 0."""
        try:
            completion = json_object(body, ["choices"])
            choice = dict(completion["choices"][0])
            # Gemini sends no message with an answer that it filtered.
            choice["message"] = dict(choice.get("message") or {} if choice.get("finish_reason") else choice["message"])
        except (BadAnswerError, LookupError, TypeError, ValueError):
            raise NoReplyError("the server's reply is not a chat completion; check the base URL") from None
        counts = completion.get("usage")
        counts = {name: n for name, n in counts.items() if isinstance(n, int)} if isinstance(counts, dict) else {}
        with self._lock:
            self.usage.replies += 1
            self.usage.prompt_tokens += counts.get("prompt_tokens", 0)
            self.usage.answer_tokens += counts.get("completion_tokens", 0)
        return choice, counts.get("prompt_tokens", 0)

    def _require_whole_prompt(self, messages: list[dict[str, str]], schema: Json, counted: int) -> None:
        """Ollama cuts a prompt to its context without a word. Then a longer prompt is counted as no longer."""
        sent = sum(count_tokens(message["content"]) for message in messages)
        is_round = min(counted % 1024, -counted % 1024) <= 8
        if not counted or not (is_round or counted < SUSPECT_SHARE * sent):
            return
        longer = [*messages[:-1], {**messages[-1], "content": messages[-1]["content"] + " a" * PADDING_WORDS}]
        recounted = self._choice(self._send(longer, schema, PADDING_WORDS))[1]
        if recounted < counted + PADDING_WORDS / 2:
            with self._lock:
                self.usage.cut += 1
            raise TooLongError(f"{self._endpoint.host} cuts prompts off at about {counted:,} tokens")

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
                dialect = self._after_rejection(error, dialect, limit)
            else:
                # Kept only once it has worked: one odd trace must not cost the whole run its schema.
                self._dialect = dialect
                return response.text

    def _after_rejection(self, error: openai.APIStatusError, dialect: Dialect, limit: int) -> Dialect:
        rejection = read_rejection(error.status_code, error.response.text)
        assert rejection
        cause = rejection.cause
        said = f"{self._endpoint.host} answered {rejection.status}: {self._safe(rejection.message)}"
        if cause in _ADVICE:
            raise EndpointError(said + _ADVICE[cause]) from None
        if cause == "filter":
            raise BadAnswerError(f"the server refused: its content filter stopped the prompt ({said})") from None
        if cause == "prompt":
            context = rejection.context_tokens
            if context and not dialect.longest_answer and limit > context / 2:
                return replace(dialect, longest_answer=context // 8)
            raise TooLongError(said) from None
        if cause == "answer":
            raise AnswerLimitError(f"{said} (ask for shorter answers with --answer-tokens)") from None
        if cause != "rate" and (plainer := dialect.after(rejection.status, rejection.details)):
            return plainer
        raise NoReplyError(said) from None

    def _safe(self, text: str) -> str:
        """A server's words as one short line. Some servers repeat the key in their errors."""
        if key := self._endpoint.key():
            text = text.replace(key, "[key]")
        return "".join(filter(str.isprintable, " ".join(text.split())))[:300]


def _content(message: Json) -> str:
    """A message's text. Where it is a list of parts, the model's thoughts among them are no part of the answer."""
    parts = message.get("content")
    if not isinstance(parts, list):
        return text_field(message, "content")
    texts = [
        part if isinstance(part, str) else str(part.get("text") or "")
        for part in parts
        if isinstance(part, str) or (isinstance(part, dict) and part.get("type", "text") in ("text", "output_text"))
    ]
    return text_field({"content": "".join(texts)}, "content")
