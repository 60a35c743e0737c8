"""What a detector reports."""

import re
from dataclasses import dataclass

from masft_core.assist.steps import sentence_around
from masft_core.model import Span, Trace

LONGEST_SPAN = 600


@dataclass(frozen=True, slots=True)
class Finding:
    span: Span
    """Within one turn."""
    reason: str
    score: float
    """Orders findings by how blatant they are. It is not a probability."""
    related_turns: tuple[int, ...] = ()

    @property
    def turns(self) -> set[int]:
        return {self.span.start_turn, *self.related_turns}


def turn_span(trace: Trace, number: int) -> Span:
    """The turn's text, or the first lines of a long one."""
    text = trace.turns[number].text
    start, end = len(text) - len(text.lstrip()), len(text.rstrip())
    if end - start > LONGEST_SPAN:
        line_end = text.rfind("\n", start + LONGEST_SPAN // 4, start + LONGEST_SPAN)
        end = len(text[: line_end if line_end > 0 else start + LONGEST_SPAN].rstrip())
    return Span(number, start, number, end)


def sentence_span(number: int, match: re.Match[str]) -> Span:
    start, end = sentence_around(match.string, match.start(), match.end())
    return Span(number, start, number, end)
