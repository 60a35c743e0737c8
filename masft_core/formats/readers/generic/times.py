"""Times as people and spreadsheets write them."""

import re
from datetime import datetime
from typing import Any

from masft_core.formats.messages.values import epoch_time, word

_DATE_IN_DIGITS = re.compile(r"20\d\d[01]\d[0-3]\d(\d{4}|\d{6})?")
_NUMBER = re.compile(r"[+-]?\d+([.,]\d*)?")
_DAY_OR_MONTH_FIRST = re.compile(r"(?<![\d/-])\d\d?[/-]\d\d?[/-]")
_MONTH_ONLY = re.compile(r"\w+\W+\w+")
_NO_DATE = datetime(1, 1, 1)
_LEFT_OUT = (
    "Times that are not whole dates, or could have the day or the month first, were left out. "
    "Write them like 2025-01-31 14:05:00."
)


def stated_time(value: Any, warnings: list[str]) -> str | None:
    """ISO 8601 text. Our own format takes that or seconds since 1970, and people type dates in many other ways."""
    if not (text := word(value)):
        return None
    time = epoch_time(text, "s") or _typed_time(text[:100])
    if not time and _LEFT_OUT not in warnings:
        warnings.append(_LEFT_OUT)
    return time


def _typed_time(text: str) -> str | None:
    from dateutil import parser

    if _NUMBER.fullmatch(text) and not _DATE_IN_DIGITS.fullmatch(text):
        return None
    text = re.sub(r"(GMT|UTC)(?=[+-])", "", text)  # dateutil takes GMT+1 to be west of Greenwich
    has_dots = bool(re.match(r"\d\d?\.", text))
    try:
        time = parser.parse(text, dayfirst=has_dots, default=_NO_DATE, tzinfos=lambda _, offset: offset)
    except (ValueError, ArithmeticError):
        return None
    is_ambiguous = _DAY_OR_MONTH_FIRST.search(text) and time.day <= 12 and time.day != time.month
    lacks_a_part = time.year == _NO_DATE.year or _MONTH_ONLY.fullmatch(text)
    return None if is_ambiguous or lacks_a_part else time.isoformat()
