"""Messages in JSON that a tracer cut short at its limit for the length of a value."""

import re
from typing import Any

from masft_core.formats.messages.values import parsed

_MESSAGES = re.compile(r'\s*[\[{].{0,300}?"(?:role|messages|parts|choices|contents|generations)":', re.DOTALL)
_MARK = re.compile(
    r"(?:\.\.\.|…)?\s*(?:[\[<(][^\[\]<>()\"]{0,40}truncated[^\[\]<>()\"]{0,40}[\]>)])?\s*\Z", re.IGNORECASE
)
_LONGEST_MARK = 100


def before_the_cut(value: Any) -> Any:
    """What such a value holds up to the cut, the start of its last text included. None for any other value."""
    if not isinstance(value, str) or not _MESSAGES.match(value) or parsed(value) is not value:
        return None
    from pydantic_core import from_json

    text = value[:-_LONGEST_MARK] + _MARK.sub("", value[-_LONGEST_MARK:], count=1)
    try:
        return from_json(text.encode("utf-8", "replace"), allow_partial="trailing-strings") or None
    except ValueError:
        return None
