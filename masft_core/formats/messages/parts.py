"""A message's content: text, reasoning, tool calls and tool results, however a provider writes them."""

import re
from dataclasses import dataclass
from typing import Any

from masft_core.formats.messages.printed import printed_fields
from masft_core.formats.messages.results import as_error, failure_in
from masft_core.formats.messages.values import (
    dig,
    first,
    is_blank,
    mapping,
    one_line,
    parsed,
    readable,
    sequence,
    word,
)
from masft_core.model import Kind

_TEXT = {"text", "input_text", "output_text", "summary_text", "refusal", "text_delta"}
_THOUGHT = {"thinking", "reasoning", "redacted_thinking", "reasoning_text", "reasoning_content", "thought"}
_MEDIA = ("image", "audio", "video", "document", "file", "blob", "uri", "screenshot")
_URLS = ("image_url", "url", "uri", "image", "file_id")
_CALL_ENDINGS = ("_call", "tool_use", "tool-call", "toolCall")
_RESULT_ENDINGS = ("_call_output", "tool_result", "_call_response", "tool-result", "tool-return", "_call_result")
_CALL_IDS = ("call_id", "tool_call_id", "tool_use_id", "toolCallId", "toolUseId", "id")
_TOOL_NAMES = ("name", "tool_name", "toolName", "function_name")
_SILENT = ("cachePoint", "thought_signature", "thoughtSignature")
_ERROR_FLAGS = ("is_error", "isError")
_FAILED = ("error", "failed", "denied", "retried", "interrupted")
_VERCEL_OUTPUTS = ("text", "json", "content", "error-text", "error-json")
_THINK = re.compile(r"\s*<(think|thinking)>(.*?)</\1>\s*", re.DOTALL)
_BOOKKEEPING = {"type", "status", "created_by", "index", "cache_control", *_CALL_IDS, *_TOOL_NAMES}


@dataclass(slots=True)
class Part:
    kind: Kind
    text: str
    tool: str = ""
    call_id: str = ""
    arguments: Any = None
    failed: bool | None = None
    """Set on a result, where the source says whether its call failed."""


def call_part(tool: str, arguments: Any, call_id: str = "") -> Part:
    tool, arguments = tool or "tool", parsed(arguments)
    if is_blank(arguments):
        text = f"{tool}()"
    elif isinstance(arguments, dict):
        text = f"{tool}({', '.join(f'{key}={one_line(value)}' for key, value in arguments.items())})"
        if len(text) > 200 or "\\" in text:
            text = f"{tool}\n{readable(arguments)}"
    else:
        text = f"{tool}\n{readable(arguments)}"
    return Part("tool_call", text, tool, call_id, arguments)


def arguments_text(arguments: Any) -> str:
    """JSON, unless the source gives plain text, such as code."""
    return "{}" if is_blank(arguments) else arguments if isinstance(arguments, str) else one_line(arguments)


def decode_call(call: dict[str, Any]) -> Part:
    if hosted := mapping(call.get("server_tool_call")):  # the GenAI conventions
        call = {**call, "arguments": {key: value for key, value in hosted.items() if key != "type"}}
    function = first(call, "function", "custom")
    inner = function if isinstance(function, dict) else call
    tool = word(first(inner, *_TOOL_NAMES)) or word(function) or word(call.get("type")).removesuffix("_call")
    keys = ("arguments", "args", "input", "parameters", "action")
    arguments = first(inner, *keys)
    if inner is call and not any(key in call for key in keys):  # a hosted tool, with fields of its own
        arguments = {key: value for key, value in call.items() if key not in _BOOKKEEPING and key != "function"}
    return call_part(tool, arguments, word(first(call, *_CALL_IDS)))


def decode_result(result: dict[str, Any]) -> Part:
    keys = ("content", "output", "response", "result", "results")
    if hosted := mapping(result.get("server_tool_call_response")):  # the GenAI conventions
        stated = {key: value for key, value in hosted.items() if key != "type"}
        result = {**result, **(stated if len(stated) == 1 and first(stated, *keys, "error") else {"content": stated})}
    returned = first(result, *keys)
    text, error = result_text(returned), result.get("error")
    flag = next((flag for flag in (*map(result.get, _ERROR_FLAGS), error) if isinstance(flag, bool)), None)
    if error and error is not True:
        problem = readable(first(error, "message") or error)
        text, flag = text if problem in text else f"{text}\nError: {problem}".lstrip(), True
    if (
        flag
        or any(word(result.get(key)).lower() in _FAILED for key in ("status", "outcome"))
        or _is_error_block(returned)
    ):
        flag = True
    tool, call_id = word(first(result, *_TOOL_NAMES, "function")), word(first(result, *_CALL_IDS))
    flag = failure_in(returned) if flag is None else flag
    return Part("tool_result", as_error(text) if flag else text, tool, call_id, failed=flag)


def _is_error_block(value: Any) -> bool:
    """How Anthropic's own tools and those of Vercel's AI SDK fail."""
    return word(dig(value, "type")).endswith(("_result_error", "error-text", "error-json"))


def is_mcp_result(value: Any) -> bool:
    keys = {"content", "isError", "is_error", "structuredContent", "meta", "_meta"}
    return isinstance(value, dict) and isinstance(value.get("content"), list) and value.keys() <= keys


def result_text(value: Any) -> str:
    """What a tool returned: content blocks as their text, any other structure as an outline."""
    if isinstance(value, dict) and value.keys() == {"type", "value"} and value["type"] in _VERCEL_OUTPUTS:
        return result_text(value["value"])  # Vercel's AI SDK
    if is_mcp_result(value) and value["content"]:
        return ("Error: " if first(value, "isError", "is_error") else "") + result_text(value["content"])
    blocks = [value] if isinstance(value, dict) else sequence(value)
    if blocks and all(isinstance(block, dict) and _is_plain(block) for block in blocks):
        return "\n\n".join(part.text for part in decode_parts(blocks))
    if len(blocks) == 1 and mapping(blocks[0]).keys() == {"json"}:  # Bedrock
        return readable(blocks[0]["json"])
    return readable([_legible(block) for block in value] if isinstance(value, list) else _legible(value))


def _legible(block: Any) -> Any:
    """Without what a provider encrypted for itself."""
    return {key: block[key] for key in block if not str(key).startswith("encrypted_")} if mapping(block) else block


def _is_plain(block: dict[str, Any]) -> bool:
    kind = word(block.get("type"))
    if kind in _TEXT:
        return "text" in block or "content" in block
    return block.keys() == {"text"} or (_is_media(kind) and not block.keys().isdisjoint(("source", "data", *_URLS)))


def _is_media(kind: str) -> bool:
    return kind.removeprefix("input_").removeprefix("output_").removeprefix("computer_").removesuffix("_url") in _MEDIA


def decode_parts(content: Any) -> list[Part]:
    """Neighbouring pieces of text are joined, since providers cut a reply at each citation."""
    if content is None:
        return []
    if isinstance(content, str):
        return [Part("message", content)] if content.strip() else []
    parts: list[Part] = []
    pieces: list[list[str]] = []
    cited = False
    for block in content if isinstance(content, list) else [content]:
        was_cited, cited = cited, bool(mapping(block).get("citations"))
        for part in _decode_block(block):
            if parts and part.kind == parts[-1].kind and part.kind in ("message", "thought"):
                pieces[-1] += ["" if cited or was_cited else "\n\n", part.text]
            elif part.text.strip() or part.kind != "message":
                parts.append(part)
                pieces.append([part.text])
    for part, texts in zip(parts, pieces, strict=True):
        part.text = "".join(texts)
    return parts


def thoughts_once(parts: list[Part]) -> list[Part]:
    """A gateway that moves `<think>` tags into a field of their own may leave the tags in the text as well."""
    thoughts: set[str] = set()
    kept = []
    for part in parts:
        tagged = _THINK.match(part.text) if thoughts and part.kind in ("message", "thought") else None
        if tagged and tagged[2].strip() in thoughts:
            part = Part(part.kind, part.text[tagged.end() :])
        is_repeat = part.kind == "thought" and part.text.strip() in thoughts
        if not is_repeat and (part.text or not tagged):
            kept.append(part)
        if part.kind == "thought":
            thoughts.add(part.text.strip())
    return kept


def _decode_block(block: Any) -> list[Part]:
    if not isinstance(block, dict):
        fields = printed_fields(block) if isinstance(block, str) else None
        return _decode_block(fields) if fields and "type" in fields else [Part("message", readable(block))]
    kind = word(first(block, "type", "part_kind"))
    if kind in _THOUGHT or block.get("thought") is True:
        return [Part("thought", _thought_text(block))]
    if kind in _TEXT or (not kind and block.get("text") is not None):
        text = first(block, "text", "content", "refusal")
        return [Part("message", readable(first(text, "value") or text))]
    if kind.endswith(_RESULT_ENDINGS):
        return [decode_result(block)]
    if kind.endswith(_CALL_ENDINGS) or kind == "function":
        return _call_and_result(block, kind)
    return _decode_keyed_block(block) or _decode_other_block(block, kind)


def _decode_keyed_block(block: dict[str, Any]) -> list[Part]:
    """Gemini and Bedrock name a block by its only key."""
    if isinstance(call := first(block, "function_call", "functionCall", "toolUse"), dict):
        return [decode_call(call)]
    if isinstance(result := first(block, "function_response", "functionResponse", "toolResult"), dict):
        response = mapping(result.get("response"))
        is_wrapped = len(response) == 1 and response.keys() <= {"output", "result"}
        return [decode_result({**result, "content": first(response, "output", "result")} if is_wrapped else result)]
    if reasoning := dig(block, "reasoningContent", "reasoningText", "text"):
        return [Part("thought", readable(reasoning))]
    if code := first(block, "executable_code", "executableCode"):
        return [call_part("code_execution", code)]
    if block.get("kind") == "data" and (data := mapping(block.get("data"))):  # A2A
        stated = word(first(block.get("metadata"), "adk_type", "kagent_type", "type"))
        return _decode_keyed_block({stated: data}) or [Part("message", readable(data))]
    if ran := mapping(first(block, "code_execution_result", "codeExecutionResult")):
        return [decode_result({"output": ran.get("output"), "is_error": ran.get("outcome") != "OUTCOME_OK"})]
    return []


def _decode_other_block(block: dict[str, Any], kind: str) -> list[Part]:
    if _is_media(kind) or (not kind and first(block, "inline_data", "inlineData", "image")):
        return [Part("message", _media_text(block, kind or "image"))]
    if kind == "compaction":
        summary = readable(first(block, "content", "summary", "text"))
        return [Part("log", f"The conversation was compacted.\n{summary}".rstrip())]
    if kind == "step-start":
        return []
    if kind.startswith("tool-") or kind == "dynamic-tool":
        return _interface_tool(mapping(block.get("toolInvocation")) or block, kind)
    stated = {key: value for key, value in block.items() if value is not None and key not in _SILENT}
    return [Part("message", readable(stated))] if stated else []


def _interface_tool(tool: dict[str, Any], kind: str) -> list[Part]:
    """The messages of the Vercel AI SDK's user interface keep a call with its result, and its name in its type."""
    call_id = word(tool.get("toolCallId"))
    call = call_part(word(tool.get("toolName")) or kind.removeprefix("tool-"), first(tool, "input", "args"), call_id)
    if tool.keys().isdisjoint(("output", "result", "errorText")):
        return [call]
    returned = {"content": first(tool, "output", "result"), "error": tool.get("errorText"), "id": call_id}
    return [call, decode_result(returned)]


def _call_and_result(block: dict[str, Any], kind: str) -> list[Part]:
    """A tool that the provider ran has its result in the block of its call."""
    keys = ("result", "results", "output", "outputs", "error")
    call = decode_call({key: value for key, value in block.items() if key not in keys})
    result = "[image]" if kind == "image_generation_call" else first(block, *keys)
    if result is None:
        return [call]
    failed = bool(block.get("error")) or block.get("status") == "failed" or None
    return [call, Part("tool_result", result_text(parsed(result)), call.tool, call.call_id, failed=failed)]


def _thought_text(block: dict[str, Any]) -> str:
    keys = ("summary",) if block.get("redacted") else ("thinking", "reasoning", "text", "content", "summary")
    value = first(block, *keys) or dig(block, "reasoning_content", "text")
    texts = [readable(first(item, "text") or item) for item in (value if isinstance(value, list) else [value])]
    return "\n\n".join(texts) or "[reasoning not recorded]"


def _media_text(block: dict[str, Any], kind: str) -> str:
    name = next(medium for medium in _MEDIA if medium in kind)
    source = mapping(block.get("source"))
    if source.get("type") == "text":
        return f"[{name}]\n{readable(source.get('data'))}"
    address = first(block, "filename", "title", *_URLS) or first(source, "url", "path")
    address = word(first(address, "url") or address)
    return f"[{name}: {address}]" if address and len(address) < 300 and not address.startswith("data:") else f"[{name}]"
