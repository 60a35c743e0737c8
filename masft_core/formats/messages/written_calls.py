"""Calls that a model without function calling writes into its reply, and the results that come back as user text."""

import re

from masft_core.formats.messages.parts import Part, call_part, decode_call, decode_parts
from masft_core.formats.messages.values import mapping, parsed

_CALL = re.compile(
    r"(?:<tool_call>\s*)?<function=([\w.-]+)>((?:(?!<function=).)*?)(?:</function>(?:\s*</tool_call>)?|\Z)"
    r"|<tool_call>((?:(?!<tool_call>).)*?)</tool_call>",
    re.DOTALL,
)
_PARAMETER = re.compile(r"<parameter=([\w.-]+)>\n?((?:(?!<parameter=).)*?)\n?</parameter>", re.DOTALL)
_RESULT = re.compile(r"\s*(?:(?i:observation):|EXECUTION RESULT of \[|<tool_(?:response|result)>)")
_TAGGED_RESULT = re.compile(r"<tool_(response|result)>\s*((?:(?!<tool_\1>).)*?)\s*</tool_\1>", re.DOTALL)


def with_written_calls(parts: list[Part]) -> list[Part]:
    """The parts of a reply, with each `<function=name>` or `<tool_call>` block of its text as a call."""
    if any(part.kind == "tool_call" for part in parts):
        return parts
    return [piece for part in parts for piece in (_split(part) if part.kind == "message" else [part])]


def _split(part: Part) -> list[Part]:
    if "<function=" not in part.text and "<tool_call>" not in part.text:
        return [part]
    pieces, start = [], 0
    for block in _CALL.finditer(part.text):
        if block[1]:
            call = call_part(block[1], dict(_PARAMETER.findall(block[2])) or block[2].strip())
        elif "name" in (fields := mapping(parsed(block[3]))):
            call = decode_call(fields)
        else:
            continue
        pieces += [*decode_parts(part.text[start : block.start()].strip()), call]
        start = block.end()
    return [*pieces, *decode_parts(part.text[start:].strip())] if pieces else [part]


def written_results(text: str) -> list[Part]:
    """The results in a user's message that follows a written call. Empty if a person wrote it."""
    if not _RESULT.match(text):
        return []
    if _TAGGED_RESULT.sub("", text).strip():
        return [Part("tool_result", text)]
    return [Part("tool_result", result) for _, result in _TAGGED_RESULT.findall(text)]
