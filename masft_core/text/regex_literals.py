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


def required(pattern: str) -> list[str]:
    """Every match has one of these, in some case. Empty if that cannot be said of any."""
    if not _SAME_IN_BOTH.fullmatch(pattern):
        return []
    try:
        with warnings.catch_warnings(action="ignore"):
            return _best(_parser.parse(pattern))
    except (re.error, RecursionError, OverflowError):
        return []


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
