"""JSON, JSONL and JSON values written one after another."""

import io
import json
import re
from typing import Any

import orjson

from masft_core.errors import MasftError
from masft_core.formats.files import limits

_OPENING = re.compile(r'[\s\ufeff]*(?:\[\s*){0,999}(?:\{\s*(?:["}]|\Z)|\[\s*(?:[\]\[]|"[^\n]*",?\n|\Z))')
_SECOND_RECORD = re.compile(rb'\{"[^\n]*+\n\{')
_GAP = re.compile(r"[\s,\ufeff\x1e\x1a\0]*")
_LAST_TOKEN = re.compile(r"[\w.+\\-]{0,12}[\s\0]*")
_DIGITS_AS_ZERO = bytes.maketrans(b"123456789", b"0" * 9)
_TWENTY_DIGITS = b"0" * 20
_LONG_NUMBER = re.compile(_TWENTY_DIGITS + rb"(?<=[\s:,\[-]0{20})")
"""Digits that follow anything else are inside a text."""
_DECODER = json.JSONDecoder(strict=False)


class BrokenJsonError(MasftError):
    def __init__(self, message: str, whole_values: int) -> None:
        super().__init__(message)
        self.whole_values = whole_values
        """How many values came before the fault."""


def looks_like_json(text: str) -> bool:
    """A log that opens with a time in square brackets does not."""
    return _OPENING.match(text) is not None


def strict_json(raw: bytes) -> Any:
    """The one object or array in well-formed UTF-8 JSON, quickly. None for anything else."""
    if raw[:1] not in (b"{", b"[") or _has_long_number(raw):
        return None
    try:
        return orjson.loads(raw)
    except orjson.JSONDecodeError:
        return None


def strict_json_lines(raw: bytes) -> list[Any] | None:
    """The values in well-formed UTF-8 JSONL that has several lines and opens with an object. None for anything else."""
    if not _SECOND_RECORD.match(raw) or _has_long_number(raw):
        return None
    values = []
    try:
        for line in io.BytesIO(raw):
            if not line.isspace():
                values.append(orjson.loads(line))
                limits.check_records(len(values))
    except orjson.JSONDecodeError:
        return None
    return values


def _has_long_number(raw: bytes) -> bool:
    """orjson would round an integer past 64 bits, and some tracers write their ids as such."""
    zeros = raw.translate(_DIGITS_AS_ZERO)
    first = zeros.find(_TWENTY_DIGITS)  # several times as fast as the pattern
    return first >= 0 and _LONG_NUMBER.search(zeros, first) is not None


def json_values(text: str, warnings: list[str], first_line: int = 1) -> list[Any]:
    """Every top-level value. `NaN` and raw line breaks in strings pass, and so does a last record that is cut off."""
    values: list[Any] = []
    position = 0
    while (position := _skip_gap(text, position)) < len(text):
        try:
            value, position = _DECODER.raw_decode(text, position)
        except json.JSONDecodeError as error:
            line = text.count("\n", 0, position) + first_line
            cut_off = _ends_early(text, position, error)
            if values and cut_off and text[position] in "{[":
                warnings.append(f"The last record, on line {line}, is cut off and was left out.")
                break
            raise BrokenJsonError(_fault(error, first_line, line, cut_off), len(values)) from error
        except RecursionError as error:
            raise limits.too_deep() from error
        except ValueError as error:
            raise MasftError("Its JSON holds a number with thousands of digits.") from error
        values.append(value)
        limits.check_records(len(values))
    return values


def _skip_gap(text: str, position: int) -> int:
    gap = _GAP.match(text, position)
    return gap.end() if gap else position


def _ends_early(text: str, start: int, error: json.JSONDecodeError) -> bool:
    """Whether all is well up to the end of the text, and no later record was swallowed on the way."""
    at_end = error.msg.startswith("Unterminated") or _LAST_TOKEN.fullmatch(text, error.pos) is not None
    return at_end and (text[start] == "[" or text.find("\n{", start) < 0)


def _fault(error: json.JSONDecodeError, first_line: int, record_line: int, cut_off: bool) -> str:
    line = error.lineno + first_line - 1
    where = f"line {line}, column {error.colno}"
    if cut_off and error.doc[: error.pos].strip():
        return f"Its JSON is broken at {where}: it ends too early. Was the file cut off?"
    if record_line not in (line, first_line):
        where += f", in the record that starts on line {record_line}"
    if error.doc[: error.pos + 1].rstrip("]}").rstrip().endswith(",") and error.doc[error.pos :].startswith(
        ("]", "}", ",")
    ):
        return f"Its JSON is broken at {where}: a comma has nothing after it."
    cause = error.msg.removesuffix(" at").removesuffix(" starting")
    return f"Its JSON is broken at {where}: {cause[0].lower()}{cause[1:]}."
