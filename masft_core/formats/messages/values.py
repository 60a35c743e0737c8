"""Lenient access to JSON values, in which any field may be missing, null or of another type."""

import ast
import json
import re
import warnings
from datetime import UTC, datetime, timedelta
from typing import Any, Literal

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_NUMBER = re.compile(r"\d{1,20}(\.\d+)?")
_MICROSECONDS = {"s": 1_000_000, "ms": 1000, "us": 1}
_YEARS = range(2000, 2200)
_LONGEST_LITERAL = 1_000_000  # Python's parser takes about a hundred times the text's size in memory
# These are made once, since each message needs them dozens of times.
_SIZED, _NUMBERS = (str, list, dict), (int, float)
_ONE_LINE = json.JSONEncoder(ensure_ascii=False, default=str)

TimeUnit = Literal["s", "ms", "us", "ns"]


def mapping(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def sequence(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []


def records(value: Any) -> list[dict[str, Any]]:
    """The objects in a list, or the one object given."""
    return [value] if isinstance(value, dict) else [item for item in sequence(value) if isinstance(item, dict)]


def dig(value: Any, *keys: str) -> Any:
    for key in keys:
        if not isinstance(value, dict):
            return None
        value = value.get(key)
    return value


def is_blank(value: Any) -> bool:
    return value is None or value != value or (isinstance(value, _SIZED) and not value)


def first(value: Any, *keys: str) -> Any:
    """What the first of the keys that holds anything holds."""
    if isinstance(value, dict):
        for key in keys:
            if key in value and not is_blank(found := value[key]):
                return found
    return None


def word(value: Any) -> str:
    """A name or an id as text; empty for anything that cannot be one."""
    if value is None:
        return ""
    if isinstance(value, str):
        return value.strip()
    return str(value) if isinstance(value, _NUMBERS) and value == value else ""


def whole_number(value: Any) -> int | None:
    text = word(value)
    return int(text) if text.isdecimal() and len(text) < 10 else None


def parsed(value: Any) -> Any:
    """The JSON or Python literal that a string holds; any other value as it is."""
    if not isinstance(value, str):
        return value
    text = value.strip()
    if text[:1] + text[-1:] not in ("{}", "[]", '""'):
        return value
    try:
        return json.loads(text, strict=False)
    except (ValueError, RecursionError):
        tree = python_expression(text) if text[0] != '"' else None
    try:
        literal = ast.literal_eval(tree) if tree else None
        return json.loads(json.dumps(literal)) if isinstance(literal, dict | list) else value
    except (ValueError, TypeError, RecursionError):
        return value


def python_expression(text: str) -> ast.expr | None:
    """The syntax tree of a Python repr. Nothing is run."""
    if len(text) > _LONGEST_LITERAL:
        return None
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # about odd escapes in the trace's strings
            return ast.parse(text, mode="eval").body
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None


def one_line(value: Any) -> str:
    return _ONE_LINE.encode(value)


def readable(value: Any) -> str:
    """Text as it is, and a structure as an outline in which strings keep their real line breaks."""
    if isinstance(value, str):
        return value
    return "" if value is None or value != value else "\n".join(_outline(value, ""))


def _outline(value: Any, indent: str) -> list[str]:
    if isinstance(value, dict) and value:
        entries = [(f"{key}:", item) for key, item in value.items()]
    elif isinstance(value, list) and value:
        entries = [("-", item) for item in value]
    else:
        return [indent + one_line(value)]
    lines = []
    for label, item in entries:
        if isinstance(item, str):
            # Not indented, so that code and patches can be read and quoted exactly.
            lines.append(f"{indent}{label}\n{item}" if "\n" in item and label != "-" else f"{indent}{label} {item}")
        elif isinstance(item, dict | list) and len(flat := one_line(item)) > 80:
            inner = _outline(item, indent + "  ") if len(indent) < 16 else [f"{indent}  {flat}"]
            if label == "-":
                lines += [f"{indent}- {inner[0].lstrip()}", *inner[1:]]
            else:
                lines += [indent + label, *inner]
        else:
            lines.append(f"{indent}{label} {one_line(item)}")
    return lines


def moment(value: Any) -> datetime | None:
    """The time in ISO 8601 text. A number is none, since only its format knows what it counts."""
    if not isinstance(value, str) or _NUMBER.fullmatch(value):
        return None
    try:
        return datetime.fromisoformat(value.strip())
    except ValueError:
        return None


def epoch_time(value: Any, unit: TimeUnit) -> str | None:
    """ISO 8601 text, from a field that holds such text or, as its format says, a count of this unit since 1970."""
    if isinstance(value, str) and _NUMBER.fullmatch(value):
        value = float(value) if "." in value else int(value)
    if not isinstance(value, int | float):
        return iso_time(value)
    try:
        found = _EPOCH + timedelta(microseconds=value // 1000 if unit == "ns" else value * _MICROSECONDS[unit])
    except (ValueError, OverflowError):
        return None
    # Otherwise the field was unset, counts from the start of the run, or is no such count.
    return found.isoformat() if found.year in _YEARS else None


def iso_time(value: Any) -> str | None:
    found = moment(value)
    return found.isoformat() if found else None


def seconds(value: Any) -> float | None:
    """A time as a number to sort by. One without a zone counts as UTC."""
    found = moment(value)
    return (found.replace(tzinfo=found.tzinfo or UTC) - _EPOCH).total_seconds() if found else None
