"""A tool call: its name, and each argument as what it is."""

import re
from pathlib import PurePath

import orjson

from masft_core.review.transcript_view.styles import code, data
from masft_core.review.transcript_view.styles.ranges import BlockKind, StyleRanges

_TOOL = re.compile(r"[\w.:/-]+(?=[(\n])")
_NAME = re.compile(r"^(?!else|try|except|finally)([a-z]\w*):\s", re.MULTILINE)
_LANGUAGES = {"command": "bash", "cmd": "bash", "code": "python"}
_CONTENTS = ("content", "contents", "file_text", "text")


def style(sheet: StyleRanges, arguments: str) -> None:
    text = sheet.text
    if tool := _TOOL.match(text):
        sheet.mark(0, tool.end(), "name")
    at = tool.end() if tool else 0
    if tool and (found := data.parse(text, at, len(text))):
        data.style(sheet, found)
        at = found.end
    texts = _texts(arguments)
    path = next((value for name, value in texts.items() if name.endswith(("path", "file_name", "filename"))), "")
    for name, value in texts.items():
        # A long argument is written out under its name, or beside it if it has one line.
        written = re.compile(rf"^{re.escape(name)}:\s", re.MULTILINE).search(text, at)
        if not written:
            continue
        sheet.mark(written.start(), written.end() - 1, "key")
        if not value or not text.startswith(value.rstrip(), written.end()):
            sheet.block(at := text.find("\n", written.start()) + 1 or len(text), "code")
            continue
        start = written.end() if written[0].endswith("\n") else written.start()
        sheet.block(start, "code")
        at = text.find("\n", written.end() + len(value.rstrip())) + 1 or len(text)
        language = PurePath(path).suffix[1:] if name in (*_CONTENTS, *data.EDITS) else _LANGUAGES.get(name, "")
        if name in data.EDITS:
            kind: BlockKind = "added" if data.EDITS[name] == "added" else "removed"
            code.colour(sheet, written.end(), at, language)
            sheet.block(at, kind)
        else:
            code.style(sheet, written.end(), at, language)
    code.style(sheet, at, len(text))


def _texts(arguments: str) -> dict[str, str]:
    """By name. An argument that is no text is empty."""
    try:
        given = orjson.loads(arguments)
    except orjson.JSONDecodeError:
        # The call was stored without its arguments, so they are what its text has under each name.
        _, *parts = _NAME.split(arguments)
        return dict(zip(parts[::2], parts[1::2], strict=True))
    named = given.items() if isinstance(given, dict) else ()
    return {name: value if isinstance(value, str) else "" for name, value in named}
