"""Times as people and spreadsheets write them."""

import re
from datetime import datetime, timedelta
from typing import Any

from masft_core.formats.messages.values import iso_time, word

_SERIAL = re.compile(r"[3-6]\d{4}([.,]\d+)?")
_SERIAL_ZERO = datetime(1899, 12, 30)
_LEFT_OUT = (
    "Times that are not whole dates, or could have the day or the month first, were left out. "
    "Write them like 2025-01-31 14:05:00."
)


def stated_time(value: Any, warnings: list[str]) -> str | None:
    """ISO 8601 text. A time that can be read in two ways, like 03/04/2025, is left out with a warning."""
    if (time := iso_time(value)) or not (text := word(value)):
        return time
    if _SERIAL.fullmatch(text):  # a spreadsheet's count of days
        return (_SERIAL_ZERO + timedelta(seconds=round(float(text.replace(",", ".")) * 86_400))).isoformat()
    # It is certain if neither the order of day and month nor the filling of missing parts changes it.
    time = _parsed(text, bool(re.match(r"\d\d?\.", text)), datetime(2000, 1, 1))
    if time and time == _parsed(text, not re.match(r"\d{4}", text), datetime(2004, 3, 2)):
        return time
    if _LEFT_OUT not in warnings:
        warnings.append(_LEFT_OUT)
    return None


def _parsed(text: str, day_first: bool, default: datetime) -> str | None:
    from dateutil import parser

    text = re.sub(r"(GMT|UTC)(?=[+-])", "", text[:100])  # dateutil takes GMT+1 to be west of Greenwich
    try:
        return parser.parse(text, dayfirst=day_first, default=default, tzinfos=lambda _, offset: offset).isoformat()
    except (ValueError, ArithmeticError):
        return None
