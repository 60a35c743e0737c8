"""Text that every match of a regular expression must contain, by which a search skips most of a corpus."""

import re
import warnings
from collections.abc import Iterable
from re import _parser  # type: ignore[attr-defined]
from typing import Any

_SAME_IN_BOTH = re.compile(r"(?:[^\\{\[]|\\[^A-Za-z]|\\[bBdDsSwWntrAZ]|\{\d*,?\d*\}|\[\^?(?:[^\\\[\]]|\\.)+\])*+")
"""Patterns that `re` and `regex` read alike: no fuzzy braces, nested sets or escapes that only one knows."""
_MOST = 16
_ENOUGH = 12
_NO_CHOICE = ("LITERAL", "NOT_LITERAL", "ANY", "IN")


def _parsed(pattern: str) -> Any:
    """None for a pattern of which nothing can be said."""
    if not _SAME_IN_BOTH.fullmatch(pattern):
        return None
    try:
        with warnings.catch_warnings(action="ignore"):
            return _parser.parse(pattern)
    except (re.error, RecursionError, OverflowError):
        return None


def required(pattern: str) -> list[str]:
    """Every match has one of these, in some case. Empty if that cannot be said of any."""
    try:
        return _best(_parsed(pattern) or ())
    except RecursionError:
        return []


def is_at_most_quadratic(pattern: str) -> bool:
    """Whether it is a row of single characters, with one repeat of such at most."""
    if (parsed := _parsed(pattern)) is None:
        return False
    choices = [(operation.name, value) for operation, value in parsed if operation.name not in _NO_CHOICE]
    return len(choices) <= 1 and all(
        name.endswith("_REPEAT") and all(inner.name in _NO_CHOICE for inner, _ in value[-1]) for name, value in choices
    )


def is_portable(pattern: str) -> bool:
    """Whether PCRE finds a match in every text in ASCII in which Python finds one, also among other lines."""
    differs = re.search(r"\(\?[^:]|\{,|\\[AZB]|(?<!\[)\^|\[\^?\]|[*+?}]\+", pattern)
    return pattern.isascii() and pattern.isprintable() and bool(_SAME_IN_BOTH.fullmatch(pattern)) and not differs


def stays_in_line(pattern: str) -> bool:
    """Whether every match lies in one line and depends on no other, so that lines can be searched on their own."""
    parsed = _parsed(pattern)
    return parsed is not None and not parsed.state.flags & re.DOTALL and _stays_in_line(parsed)


def _stays_in_line(sequence: Iterable[tuple[Any, Any]]) -> bool:
    return all(_item_stays_in_line(operation.name, value) for operation, value in sequence)


def _item_stays_in_line(operation: str, value: Any) -> bool:
    newline = ord("\n")
    match operation:
        case "LITERAL":
            return bool(value != newline)
        case "NOT_LITERAL":
            return bool(value == newline)
        case "ANY":
            return True
        case "AT":
            return not value.name.endswith("_STRING")
        case "CATEGORY":
            return value.name in ("CATEGORY_DIGIT", "CATEGORY_WORD", "CATEGORY_NOT_SPACE")
        case "RANGE":
            return not value[0] <= newline <= value[1]
        case "IN":
            return _stays_in_line(value)  # a negated set has an item of its own, which is not known here
        case "BRANCH":
            return all(map(_stays_in_line, value[1]))
        case "SUBPATTERN":
            return not (value[1] | value[2]) & (re.DOTALL | re.MULTILINE) and _stays_in_line(value[-1])
    return operation.endswith("_REPEAT") and _stays_in_line(value[-1])


def _worth(texts: list[str]) -> tuple[int, int]:
    return min(min(map(len, texts), default=0), _ENOUGH), -len(texts)


def _best(sequence: Iterable[tuple[Any, Any]]) -> list[str]:
    candidates, run = list[list[str]](), [""]
    for operation, value in sequence:
        if (whole := _spelled_out([(operation, value)])) and len(run) * len(whole) <= _MOST:
            run = [before + text for before in run for text in whole]
            continue
        candidates.append(run)
        run = [""]
        if operation.name == "SUBPATTERN" or (operation.name.endswith("_REPEAT") and value[0] > 0):
            candidates.append(_best(value[-1]))
        elif operation.name == "BRANCH" and all(branches := list(map(_best, value[1]))):
            candidates.append([text for branch in branches for text in branch])
    best = max([*candidates, run], key=_worth)
    return best if all(best) else []


def _spelled_out(sequence: Iterable[tuple[Any, Any]]) -> list[str]:
    """All that it matches, if that is a few texts in ASCII."""
    texts = [""]
    for operation, value in sequence:
        if operation.name == "LITERAL":
            endings = [chr(value)] if value < 128 else []
        elif operation.name == "SUBPATTERN":
            endings = _spelled_out(value[-1])
        elif operation.name == "MAX_REPEAT" and value[:2] == (0, 1):
            endings = ["", *once] if (once := _spelled_out(value[-1])) else []
        elif operation.name == "BRANCH" and all(branches := list(map(_spelled_out, value[1]))):
            endings = [text for branch in branches for text in branch]
        else:
            endings = [""] if operation.name == "AT" else []
        if len(texts := [text + ending for text in texts for ending in endings]) > _MOST:
            return []
    return texts
