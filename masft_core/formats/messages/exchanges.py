"""The messages inside a request to a model and inside its response."""

import re
from typing import Any

from masft_core.formats.messages.dialects import CUT_OFF, Message, decode, decode_all, is_cut_off, is_message
from masft_core.formats.messages.parts import Part, call_part, decode_parts, decode_result, is_mcp_result, result_text
from masft_core.formats.messages.printed import printed_fields
from masft_core.formats.messages.results import failure_in
from masft_core.formats.messages.values import dig, first, is_blank, mapping, parsed, readable, records, word

_ROLE_LINE = re.compile(r"^(system|user|assistant|human|ai|tool): ", re.MULTILINE | re.IGNORECASE)
_SYSTEM_KEYS = ("system", "instructions", "system_instruction", "systemInstruction", "system_prompt")
_PROMPT_KEYS = ("messages", "contents", "input", "prompt", "prompts", "kwargs", "inputs", "args")
_REPLY_KEYS = ("choices", "generations", "candidates", "message", "messages", "output", "outputs", "completion")


def unwrapped(value: Any) -> Any:
    """Tracing tools store JSON as text, at times twice over."""
    return parsed(parsed(value))


def holds_messages(value: Any) -> bool:
    if not isinstance(value, list):
        return False
    return any(is_message(item) or (isinstance(item, list) and any(map(is_message, item))) for item in value)


def system_message(content: Any) -> list[Message]:
    if holds_messages(content):
        parts = [part for message in decode_all(content) for part in message.parts]
    else:
        parts = decode_parts(first(content, "parts") or content)
    return [Message("system", [Part("system", part.text) for part in parts])] if parts else []


def prompt_of(request: Any) -> list[Message]:
    value = unwrapped(request)
    if is_blank(value):
        return []
    if message := decode(value):
        return [message]
    if isinstance(value, str):
        return _text_prompt(value)
    if isinstance(value, list) and holds_messages(value):
        return decode_all([item for item in value if not _is_tool_definition(item)])
    if isinstance(value, list) and all(isinstance(item, str) for item in value):
        return [message for item in value for message in prompt_of(item)]
    if (inner := first(value, *_PROMPT_KEYS)) is not None:
        system = first(value, *_SYSTEM_KEYS) or first(value.get("config"), *_SYSTEM_KEYS)
        return system_message(system) + prompt_of(inner)
    return [Message("log", [Part("log", readable(value))])]


def _text_prompt(text: str) -> list[Message]:
    """Some tools flatten the messages into lines that begin with the role."""
    pieces = _ROLE_LINE.split(text)
    if pieces[0].strip() or len(pieces) == 1:
        return decode_all({"role": "user", "content": text})
    pairs = zip(pieces[1::2], pieces[2::2], strict=True)
    return decode_all([{"role": role, "content": _calls_or_text(content.strip())} for role, content in pairs])


def _calls_or_text(text: str) -> Any:
    calls = records(parsed(text))
    return calls if calls and all(call.get("type") == "tool_call" for call in calls) else text


def _is_tool_definition(item: Any) -> bool:
    """Langfuse lists the tools on offer as messages of the role "tool"."""
    content = mapping(dig(item, "content"))
    definition = mapping(content.get("function")) or content
    return "name" in definition and ("parameters" in definition or "input_schema" in definition)


def reply_of(response: Any) -> list[Message]:
    value = unwrapped(response)
    if is_blank(value):
        return []
    if isinstance(value, str) and (printed := _replies(printed_fields(value))):
        return printed
    # An answer in JSON stays as the model wrote it, which is how later requests repeat it.
    return _replies(value) or [
        Message("assistant", decode_parts(readable(value if isinstance(value, str) else response)))
    ]


def _replies(value: Any) -> list[Message]:
    if message := decode(value):
        return [message]
    if isinstance(value, list):
        if holds_messages(value):
            return decode_all(value)
        return [message for item in value for message in _replies(item)]
    if not isinstance(value, dict):
        return []
    if "tool.name" in value:  # any-agent
        return [Message("assistant", [call_part(word(value["tool.name"]), value.get("tool.args"))])]
    for key in (*_REPLY_KEYS, "content"):
        if isinstance(value.get(key), dict | list) and (found := _replies(value[key])):
            return marked_cut_off(found) if is_cut_off(value) else found
    has_calls = first(value, "tool_calls", "toolCalls", "function_call")
    is_choice = not value.keys().isdisjoint(("finish_reason", "generation_info", "stop_reason", "usage"))
    if has_calls or is_choice or value.keys() in ({"content"}, {"text"}, {"parts"}):
        return decode_all({"content": "", **value, "role": "assistant"})
    if word(value.get("type")) in ("text", "tool_use", "tool-call", "function", "thinking"):
        return [Message("assistant", decode_parts(value))]
    if len(value) == 1 and isinstance(text := first(value, "output", "completion"), str):
        return [Message("assistant", decode_parts(text))]
    return []


def marked_cut_off(reply: list[Message]) -> list[Message]:
    """The reply, with a note that it was cut off unless it has one."""
    if reply and all(part.text != CUT_OFF for part in reply[-1].parts):
        reply[-1].parts.append(Part("log", CUT_OFF))
    return reply


def returned_by_tool(output: Any) -> Part:
    """A tool's result, out of the envelope that its framework logged it in."""
    value = unwrapped(output)
    if isinstance(value, dict) and len(value) == 1 and (inner := first(value, "output", "result")) is not None:
        return returned_by_tool(inner)
    handed_over = records(dig(value, "update", "messages"))  # a LangGraph Command
    message = decode(handed_over[-1] if handed_over else value)
    if message and message.parts and message.parts[0].kind == "tool_result":
        return message.parts[0]
    if is_mcp_result(value):
        return decode_result({"content": value, "is_error": first(value, "isError", "is_error")})
    is_text = isinstance(output, str) and not isinstance(value, str)
    return Part("tool_result", output if is_text else result_text(value), failed=failure_in(value))
