"""One message, as OpenAI, Anthropic, Gemini, LangChain or the OpenTelemetry conventions write it."""

import ast
import re
from dataclasses import dataclass
from typing import Any

from masft_core.formats.messages.parts import Part, decode_call, decode_parts, decode_result, thoughts_once
from masft_core.formats.messages.printed import printed_fields
from masft_core.formats.messages.tokens import tokens_of
from masft_core.formats.messages.values import (
    dig,
    epoch_time,
    first,
    mapping,
    parsed,
    python_expression,
    readable,
    records,
    word,
)
from masft_core.formats.structure.drafts import Tokens

MODEL_ROLES = {"assistant", "ai", "model", "agent", "bot", "gpt", "chatbot"}
USER_ROLES = {"user", "human"}
SYSTEM_ROLES = {"system", "developer"}
TOOL_ROLES = {"tool", "function", "ipython", "observation", "tool-response", "tool_response", "toolresult"}
_ROLES = MODEL_ROLES | USER_ROLES | SYSTEM_ROLES | TOOL_ROLES
_BODIES = ("content", "parts", "contents", "blocks", "text", "message", "value")
_CALL_KEYS = ("tool_calls", "toolCalls", "function_call")
_ITEM_ENDINGS = ("_call", "_call_output", "_call_result", "reasoning")
CUT_OFF = "The reply was cut off at the limit for its length."
_FINISH_KEYS = ("finish_reason", "finishReason", "stop_reason", "stopReason")
_AT_THE_LIMIT = ("length", "max_tokens", "max_output_tokens")
_CLASS_NAME = re.compile(r"(Human|AI|System|Tool|Function|Chat|User|Assistant)Message(?:Chunk)?")
_REPR_START = re.compile(r"""(?:(\w+Message(?:Chunk)?)\()?content=['"\[]""")
_REPR_TOKEN = re.compile(r"""'(?:[^'\\]|\\.)*+'?|"(?:[^"\\]|\\.)*+"?|[\[\]{}()]| (?=\w+=)""", re.DOTALL)


@dataclass(slots=True)
class Message:
    role: str
    """The source's own word."""
    parts: list[Part]
    name: str = ""
    """The agent, where the source names it."""
    time: str | None = None
    model: str = ""
    tokens: Tokens | None = None
    id: str = ""
    is_cut: bool = False
    """The tracer kept only its start."""

    @property
    def from_model(self) -> bool:
        return self.role.lower() in MODEL_ROLES

    @property
    def from_user(self) -> bool:
        return self.role.lower() in USER_ROLES

    @property
    def text(self) -> str:
        return "\n\n".join(part.text for part in self.parts if part.kind == "message")


def is_message(value: Any) -> bool:
    return _fields(value) is not None


def decode(value: Any) -> Message | None:
    """None if the value is not a message."""
    found = _fields(value)
    if found is None:
        return None
    role, fields = found
    stamp = first(fields, "timestamp", "created_at", "createdAt", "time") or dig(fields, "extra", "timestamp")
    time = epoch_time(stamp, "s")  # as OpenAI's API and Python's clock count
    name = word(first(fields, "name", "sender", "agent_name", "agent", "speaker", "author"))
    if role == "item":
        parts = decode_parts([fields])
        return Message("tool" if parts and parts[0].kind == "tool_result" else "assistant", parts, time=time)
    body = first(fields, *_BODIES)
    if role.lower() in TOOL_ROLES:
        return Message(role, _results(fields, body), time=time, id=word(fields.get("id")))
    parts = _reasoning(fields) + decode_parts(body) + decode_parts(fields.get("refusal"))
    if role.lower() in SYSTEM_ROLES:
        parts = [Part("system", part.text) for part in parts]
    # LangChain keeps a provider's own blocks beside its list of the same calls.
    known = {part.call_id for part in parts if part.kind == "tool_call"}
    parts += [call for call in _calls(fields) if call.call_id not in known]
    if len(parts) > 1:
        parts = thoughts_once(parts)
    if is_cut_off(fields) or is_cut_off(fields.get("response_metadata")):
        parts.append(Part("log", CUT_OFF))
    model = first(fields, "model") or first(fields.get("response_metadata"), "model_name", "model")
    tokens = tokens_of(fields) if role.lower() in MODEL_ROLES else None
    return Message(role, parts, name, time, word(model), tokens, word(first(fields, "id", "messageId")))


def is_cut_off(reply: Any) -> bool:
    """Whether a message, or the choice around it, says that the model ran out of tokens."""
    return word(first(reply, *_FINISH_KEYS)).lower() in _AT_THE_LIMIT


def decode_all(value: Any) -> list[Message]:
    """The messages of a list. An entry that is not one is kept as a log message."""
    messages = []
    for item in value if isinstance(value, list) else [value]:
        if message := decode(item):
            messages.append(message)
        elif isinstance(item, list):
            messages += decode_all(item)
        elif text := readable(item or None):
            messages.append(Message("log", [Part("log", text)]))
    return messages


def _fields(value: Any) -> tuple[str, dict[str, Any]] | None:
    """The role and the fields of a message, out of any wrapping. The role of a Responses item is "item"."""
    if isinstance(value, str):
        printed = printed_fields(value) if "role=" in value else None
        return _object_fields(printed, "") if printed and "role" in printed else _repr_fields(value)
    if isinstance(value, list) and len(value) == 2 and word(value[0]) in _ROLES:
        return value[0], {"content": value[1]}
    if not isinstance(value, dict):
        return None
    if value.keys() == {"message"} and isinstance(value["message"], dict):
        value = value["message"]
    kind = word(value.get("type"))
    if kind == "constructor" and isinstance(path := value.get("id"), list) and path:
        fields = mapping(value.get("kwargs"))
        role = _class_role(word(path[-1]))
        return (word(fields.get("role")) or role, fields) if role else None
    return _object_fields(value, kind)


def _object_fields(value: dict[str, Any], kind: str) -> tuple[str, dict[str, Any]] | None:
    """An object states its role under `role`, by its type, or under `from`."""
    role = word(value.get("role")).removeprefix("MessageRole.")
    if role and any(key in value for key in (*_BODIES, *_CALL_KEYS)):
        return (role.lower() if role.lower() in _ROLES else role), value
    if role := kind if kind in _ROLES else _class_role(kind):
        fields = value if "content" in value else mapping(value.get("data"))
        return (word(fields.get("role")) or role, fields) if "content" in fields else None
    if kind.endswith(_ITEM_ENDINGS) and first(value, "call_id", "callId", "id", "summary"):
        return "item", value
    if word(value.get("from")) in _ROLES and "value" in value:  # ShareGPT
        return value["from"], value
    return None


def _class_role(name: str) -> str:
    match = _CLASS_NAME.fullmatch(name)
    return match[1].lower() if match else ""


def _repr_fields(text: str) -> tuple[str, dict[str, Any]] | None:
    """A LangChain message that was saved with `str` or `repr`."""
    match = _REPR_START.match(text)
    if not match or not (match[1] or "additional_kwargs=" in text or "tool_call_id=" in text):
        return None
    body = text[len(match[1]) + 1 :].rstrip().removesuffix(")") if match[1] else text
    cuts, depth = [0], 0
    for token in _REPR_TOKEN.finditer(body):
        depth += (token[0] in "[{(") - (token[0] in "]})")
        if token[0] == " " and depth == 0:
            cuts.append(token.end())
    fields: dict[str, Any] = {}
    for start, end in zip(cuts, [*cuts[1:], len(body)], strict=True):
        key, _, source = body[start:end].rstrip(", ").partition("=")
        tree = python_expression(source)
        fields[key] = source if tree is None else tree.value if isinstance(tree, ast.Constant) else parsed(source)
    # Without the class name, only the fields tell who spoke.
    replied = first(fields, "response_metadata", "tool_calls", "usage_metadata") or word(fields.get("id"))[:3] == "run"
    guess = "tool" if "tool_call_id" in fields else "ai" if replied else "human"
    return _class_role(match[1] or "") or guess, fields


def _results(fields: dict[str, Any], body: Any) -> list[Part]:
    if responses := records(fields.get("tool_responses")):  # AG2
        return [decode_result(response) for response in responses]
    if isinstance(body, list):
        parts = decode_parts(body)
        if any(part.kind == "tool_result" for part in parts):
            return parts
    ids = fields.get("tool_call_ids")
    call_id = first(fields, "tool_call_id", "toolCallId", "call_id") or (
        ids[0] if isinstance(ids, list) and ids else ""
    )
    return [decode_result({**fields, "content": body, "call_id": call_id, "id": None})]


def _reasoning(fields: dict[str, Any]) -> list[Part]:
    keys = ("reasoning_content", "reasoning", "thinking", "thinking_blocks")
    value = first(fields, *keys) or first(fields.get("additional_kwargs"), *keys)
    return [Part("thought", part.text) for part in decode_parts(value)] if value else []


def _calls(fields: dict[str, Any]) -> list[Part]:
    calls = records(parsed(first(fields, *_CALL_KEYS))) + records(fields.get("invalid_tool_calls"))
    return [decode_call(call) for call in calls or records(first(fields.get("additional_kwargs"), *_CALL_KEYS))]
