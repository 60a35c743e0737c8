"""The stretches of a run that belong to one agent, and to the sub-agents that work for it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

from masft_core.formats.structure.drafts import Draft
from masft_core.model import RunPart, Structure, ToolCall, Turn

FEWEST_TURNS = 10
"""On average, in an attempt. A line that comes more often is the log's heartbeat."""

_NOT_AGENTS = frozenset({"user", "human", "tool", "system", "log"})
_DEEPEST = 20


@dataclass(slots=True)
class _Stretch:
    part: RunPart
    at_work: bool = False
    """It holds a call or a sub-agent, and so is more than the messages that it consists of."""


def parts_of(turns: Sequence[Turn], calls: Sequence[ToolCall], stated: Sequence[RunPart]) -> list[RunPart]:
    """In order, each before those inside it. Agents are derived unless some are stated, and end with a stated part."""
    parts = [*stated, *_abandoned(turns)]
    delegates = any(isinstance(turn, Draft) and turn.works_for for turn in turns)
    if (calls or delegates) and not any(part.kind in ("agent", "sub_agent") for part in stated):
        edges = {edge for part in parts for edge in (part.first_turn, part.last_turn + 1)}
        stretches = _stretches(turns, _chains(turns, calls), edges)
        several = len({stretch.part.name for stretch in stretches if stretch.part.kind == "agent"}) > 1
        parts += [each.part for each in stretches if each.part.kind == "sub_agent" or (several and each.at_work)]
    return sorted(parts, key=lambda part: (part.first_turn, -part.last_turn))


def _abandoned(turns: Sequence[Turn]) -> Iterator[RunPart]:
    numbers = [number for number, turn in enumerate(turns) if isinstance(turn, Draft) and turn.abandoned]
    for _, row in groupby(enumerate(numbers), lambda pair: pair[1] - pair[0]):
        branch = [number for _, number in row]
        yield RunPart("abandoned", "Abandoned branch", branch[0], branch[-1])


def _chains(turns: Sequence[Turn], calls: Sequence[ToolCall]) -> Iterator[tuple[str, ...]]:
    """For each turn, whose work it is, after the agents above that one. Empty for people, prompts and noise."""
    answered = {call.result_turn: call for call in calls if call.result_turn is not None}
    made = {call.turn: call for call in answered.values()}
    running: dict[int, str] = {}
    chains: dict[str, tuple[str, ...]] = {}
    for number, turn in enumerate(turns):
        if call := answered.get(number):
            running.pop(call.turn, None)
        if not (agent := _agent_of(turn, call)):
            yield ()
            continue
        lead = turn.works_for if isinstance(turn, Draft) else None
        if lead is None:
            lead = _likely_lead(turn, agent, chains.get(agent, ()), list(running.values()))
        above = chains.get(lead, (lead,)) if lead else ()
        chains[agent] = (*(above[: above.index(agent)] if agent in above else above)[-_DEEPEST:], agent)
        if number in made:
            running[number] = agent
        yield chains[agent]


def _agent_of(turn: Turn, answered: ToolCall | None) -> str:
    """A result is the work of whoever called the tool."""
    if answered:
        agent = answered.agent
    elif turn.kind == "tool_result":
        agent = turn.recipient or ""
    else:
        agent = turn.speaker
    return "" if agent.lower() in _NOT_AGENTS or turn.kind in ("log", "system") else agent


def _likely_lead(turn: Turn, agent: str, last_chain: tuple[str, ...], callers: list[str]) -> str:
    """Who speaks while another waits for a tool is that tool. Otherwise an agent keeps the lead that it had."""
    lead = last_chain[-2] if len(last_chain) > 1 else ""
    if turn.kind == "tool_result" or agent in callers or lead in callers:
        return lead
    return callers[-1] if callers else ""


def _stretches(turns: Sequence[Turn], chains: Iterator[tuple[str, ...]], edges: set[int]) -> list[_Stretch]:
    found: list[_Stretch] = []
    nest: list[_Stretch] = []
    for number, chain in enumerate(chains):
        if number in edges:
            nest.clear()
        for depth, agent in enumerate(chain):
            if depth >= len(nest) or nest[depth].part.name != agent:
                nest[depth:] = [_Stretch(RunPart("sub_agent" if depth else "agent", agent, number, number))]
                found.append(nest[depth])
            nest[depth].part.last_turn = number
            nest[depth].at_work |= depth < len(chain) - 1 or turns[number].kind == "tool_call"
        if chain:
            del nest[len(chain) :]
    return found


def attempts_of(turns: Sequence[Turn], structure: Structure) -> list[RunPart]:
    """Those that the reader stated. Without any part, a log is taken to start over where it repeats its first line."""
    if structure.parts or not turns or turns[0].kind != "log":
        return [part for part in structure.parts if part.kind == "attempt"]
    opening = turns[0].text.partition("\n")[0]
    starts = [n for n, turn in enumerate(turns) if opening and turn.kind == "log" and opening in turn.text.split("\n")]
    starts = [n for before, n in zip([-2, *starts], starts, strict=False) if n > before + 1]
    if not 2 <= len(starts) <= len(turns) // FEWEST_TURNS:
        return []
    bounds = zip(starts, [*starts[1:], len(turns)], strict=True)
    return [RunPart("attempt", f"Attempt {n}", first, after - 1) for n, (first, after) in enumerate(bounds, 1)]
