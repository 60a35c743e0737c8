"""A question with a JSON answer, and the ways that asking one can fail."""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Generic, Protocol, TypeVar

from masft_core.errors import MasftError

T = TypeVar("T")
Json = dict[str, Any]
_THOUGHT = "(?:think|thinking|thought|reasoning)"
_OBJECT_OR_THOUGHT = re.compile(
    rf"""\{{(?=\s*(?:["']|\w+\s*:|\Z))|(?P<opens>[<\[◁]{_THOUGHT}[>\]▷]|<\|channel\|>analysis)"""
    rf"|(?P<closes>[<\[◁]/{_THOUGHT}[>\]▷]|<\|channel\|>final)",
    re.IGNORECASE,
)


class EndpointError(MasftError):
    """No further request can succeed, so the run stops."""


class AnswerLimitError(EndpointError):
    """The model cannot give answers as long as were allowed for."""


class NoReplyError(MasftError):
    """The server gave no reply to this request, even after retries. Others may still succeed."""


class BadAnswerError(MasftError):
    """The model replied, but refused, was cut off or did not give what was asked."""


class TooLongError(NoReplyError):
    """The prompt does not fit the server's context."""


@dataclass(frozen=True)
class Question(Generic[T]):
    instructions: str
    """Ours alone, apart from the codebook."""
    material: str
    """The fenced trace text, and what to do with it."""
    schema: Json
    read: Callable[[Json], T]
    """Turns the reply's object into a value, or raises BadAnswerError."""

    def messages(self) -> list[dict[str, str]]:
        return [{"role": "system", "content": self.instructions}, {"role": "user", "content": self.material}]

    def answer(self, reply: str) -> T:
        return self.read(json_object(reply, list(self.schema["properties"])))


class Asker(Protocol):
    def ask(self, question: Question[T]) -> T: ...


def object_schema(**properties: Json) -> Json:
    """Strict structured output wants every property required and no others allowed."""
    return {"type": "object", "properties": properties, "required": list(properties), "additionalProperties": False}


def text_schema(longest: int) -> Json:
    """Without a bound, a small model can run on inside one string until the whole answer is cut off."""
    return {"type": "string", "maxLength": longest}


def json_object(reply: str, keys: list[str]) -> Json:
    """The last JSON object with one of `keys`. Unconstrained models wrap theirs in prose, fences or thoughts.

    An object among the thoughts is a draft, and so is one that a broken object follows. A server may have sent the
    thoughts' opening tag as part of the prompt.
    """
    decoder = json.JSONDecoder(strict=False)
    found, position, is_thinking = None, 0, False
    while mark := _OBJECT_OR_THOUGHT.search(reply, position):
        position = mark.end()
        if mark["opens"] or mark["closes"]:
            found, is_thinking = None, bool(mark["opens"])
            continue
        try:
            value, position = decoder.raw_decode(reply, mark.start())
        except (ValueError, RecursionError):
            found = None
            continue
        if not is_thinking and any(key in value for key in keys):
            found = value
    if found is None:
        raise BadAnswerError("the answer holds no JSON object of the form asked for")
    return found


def text_field(answer: Json, name: str) -> str:
    """A model's text, or nothing. JSON can spell characters that no file can hold."""
    value = answer.get(name)
    return value.encode("utf-8", "replace").decode().replace("\0", "").strip() if isinstance(value, str) else ""


def line_field(answer: Json, name: str) -> str:
    return " ".join(text_field(answer, name).split())


def turn_field(answer: Json) -> int | None:
    value = str(answer.get("turn")).strip()
    return int(value) if re.fullmatch(r"[0-9]{1,9}", value) else None


def flag_field(answer: Json, name: str) -> bool:
    value = str(answer.get(name)).lower()
    if value not in ("true", "false", "yes", "no"):
        raise BadAnswerError(f"“{name}” is neither true nor false")
    return value in ("true", "yes")
