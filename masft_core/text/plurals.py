"""Words that agree with a number, and lists and texts that are cut to a length."""

import re
from collections.abc import Sequence

_CHOICE_OR_QUOTE = re.compile(r"\{n\}|\{([^{}|]*)\|([^{}|]*)\}|“[^”]*”")


def count(number: float, noun: str) -> str:
    """As in "1 trace" and "1,200 traces"."""
    return f"{number:,.0f} {noun}{'' if number == 1 else 's'}"


def agree(template: str, number: int) -> str:
    """Fills in "{n} {row is|rows are} empty". Text in curly quotes comes from the user, and stays as it is."""

    def fill(found: re.Match[str]) -> str:
        if found[1] is not None:
            return found[1] if number == 1 else found[2]
        return f"{number:,}" if found[0] == "{n}" else found[0]

    return _CHOICE_OR_QUOTE.sub(fill, template)


def first_few(names: Sequence[str], most: int) -> str:
    """The first names with commas between, and an ellipsis if there are more."""
    return ", ".join([*names[:most], "…"] if len(names) > most else names)


def clipped(text: str, longest: int) -> str:
    """The start of a text, with an ellipsis if there is more."""
    return text[:longest].strip() + "…" if len(text) > longest else text.strip()
