"""Words that agree with a number."""

import re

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
