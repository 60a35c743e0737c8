"""The study's wrapper as the full MAST-Data file has it: printed as text, in one of two ways."""

import re
import textwrap
from typing import Any

from masft_core.formats.logs import split_records
from masft_core.formats.messages.values import parsed

_SECTION = re.compile(r"^(instance_id|problem_statement|other_data|trajectory|note):", re.MULTILINE)
_FIELD = re.compile(r"^ {1,2}(\w+):(?= |$)", re.MULTILINE)
_MESSAGE = re.compile(r"^( {0,8})content:(?= |$)", re.MULTILINE)
_SIGNATURE = re.compile(r"^ {0,8}(role|name): *(.*)$")
_NEXT_MESSAGE = re.compile(r"""(?<=['"]\})\s{1,9}(?=\{'content': )""")


def unflattened(text: str) -> Any:
    """The data that the text was printed from, or the text itself if it is neither form."""
    if text.lstrip().startswith("{'content': "):
        messages = [parsed(message) for message in _NEXT_MESSAGE.split(text)]
        return {"other_data": {}, "trajectory": messages} if all(isinstance(m, dict) for m in messages) else text
    if not _SECTION.match(text.lstrip()):
        return text
    sections: dict[str, str] = {}
    for header, body in split_records(text, _SECTION.finditer(text)):
        if header:
            sections[header[1]] = sections.get(header[1], "") + body
    if "trajectory" not in sections:
        return text
    other = sections.get("other_data", "")
    return {
        "instance_id": _value(sections.get("instance_id", "")),
        "problem_statement": _value(sections.get("problem_statement", "")),
        "other_data": {name[1]: _value(body) for name, body in split_records(other, _FIELD.finditer(other)) if name},
        "trajectory": _messages(sections["trajectory"]) or _value(sections["trajectory"]),
    }


def _value(body: str) -> str:
    """It follows its key on the same line, or indented below."""
    line, _, below = body.partition("\n")
    return f"{line.strip()}\n{textwrap.dedent(below)}".strip("\n")


def _messages(text: str) -> list[dict[str, str]]:
    first = _MESSAGE.search(text)
    if not first or text[: first.start()].strip():
        return []
    messages = []
    for header, body in split_records(text, (found for found in _MESSAGE.finditer(text) if found[1] == first[1])):
        if header:
            lines, fields = body.rstrip().split("\n"), {}
            while len(lines) > 1 and (field := _SIGNATURE.match(lines[-1])) and field[1] not in fields:
                fields[field[1]] = field[2].strip()
                lines.pop()
            messages.append({"content": _value("\n".join(lines)), **fields})
    return messages
