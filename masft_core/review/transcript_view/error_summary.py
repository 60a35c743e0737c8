"""A run's failed calls in a few lines: what each error says, how often it came, and to whom."""

from typing import TypedDict

from masft_core.access.traces import get_trace
from masft_core.formats.structure.error_groups import grouped_errors
from masft_core.model import Trace
from masft_core.runtime.operations import Context, operation


class ShownError(TypedDict):
    text: str
    count: int
    tools: list[str]
    agents: list[str]
    """Both have the commonest first."""
    sub_agents: int
    """How many of the agents are sub-agents."""
    turns: list[int]


def error_summary(trace: Trace) -> list[ShownError]:
    """The commonest first."""
    sub_agents = {part.name for part in trace.structure.parts if part.kind == "sub_agent"}
    return [
        ShownError(
            text=group.text,
            count=group.count,
            tools=list(group.tools),
            agents=list(group.agents),
            sub_agents=len(sub_agents.intersection(group.agents)),
            turns=group.turns,
        )
        for group in grouped_errors(trace)
    ]


@operation()
def errors_of(ctx: Context, trace_id: str) -> list[ShownError]:
    return error_summary(get_trace(ctx, trace_id))
