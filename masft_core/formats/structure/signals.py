"""Signals: facts about a run that need no reader. A signal's name is its kind, a colon, and what it is about."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from masft_core.formats.structure import expected
from masft_core.formats.structure.error_groups import failed_calls, result_turn, shell_safe
from masft_core.model import ExpectedAction, ToolCall

SIGNAL_KINDS = ("error", "unexpected", "different", "missing", "detector", "call")
"""The most telling first."""
ACTION_KINDS = ("unexpected", "different", "missing")
"""These rest on the expected actions, and so give reference data away."""


class Occurrence(NamedTuple):
    signal: str
    tool: str
    agent: str
    turn: int


def signal_name(kind: str, *about: str) -> str:
    return ":".join([kind, *map(shell_safe, about)])


def kind_of(signal: str) -> str:
    return signal.partition(":")[0]


def is_signal(name: str) -> bool:
    return ":" in name and kind_of(name) in SIGNAL_KINDS


def may_be_hidden(signal: str) -> bool:
    """Whether it rests on more than the transcript, which is open to everyone."""
    return is_signal(signal) and kind_of(signal) in (*ACTION_KINDS, "detector")


def error_occurrences(calls: Sequence[ToolCall], texts: Sequence[str] | Mapping[int, str]) -> Iterator[Occurrence]:
    for call, text in failed_calls(calls, texts):
        yield Occurrence(signal_name("error", text), call.tool, call.agent, result_turn(call))


def action_occurrences(
    actions: Sequence[ExpectedAction], calls: Sequence[ToolCall], last_turn: int
) -> Iterator[Occurrence]:
    """What is missing shows at the run's end. A call that only reads, or that failed, is no unexpected change."""
    checks, unanswered = expected.compare(actions, calls)
    for check in checks:
        tool, call = check.action.tool, check.call
        if call is None:
            yield Occurrence(signal_name("missing", tool), tool, "", last_turn)
        elif check.status == "different":
            for argument in check.differences:
                yield Occurrence(signal_name("different", tool, argument or "arguments"), tool, call.agent, call.turn)
    for call in unanswered:
        if not call.error and not expected.only_reads(call.tool):
            yield Occurrence(signal_name("unexpected", call.tool), call.tool, call.agent, call.turn)
