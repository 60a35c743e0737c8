"""The trivial baseline for attribution: name whichever agent and turn people blame most often."""

from collections import Counter, defaultdict
from collections.abc import Iterable

from masft_core.assist.steps import candidate_turns
from masft_core.model import Attribution, Trace


class Prior:
    """Counts by system, since agents' names and turn numbers mean little across systems."""

    def __init__(self, blamed: Iterable[tuple[str, str, Attribution]]) -> None:
        """`blamed` holds a system, a task and the primary cause, for each trace that people have attributed."""
        self._causes: dict[str, list[tuple[str, Attribution]]] = defaultdict(list)
        for system, task, cause in blamed:
            self._causes[system].append((task, cause))

    def predict(self, trace: Trace, task: str) -> list[Attribution]:
        """Uses no label of this task. With no other to go by, it names the first turn by an agent."""
        candidates = candidate_turns(trace)
        if not candidates:
            return []
        others = [cause for other_task, cause in self._causes[trace.system] if other_task != task]
        turns = Counter(cause.turn for cause in others)
        agents = Counter(cause.agent for cause in others)
        turn = max(candidates, key=lambda number: (turns[number], -number))
        speaker = trace.turns[turn].speaker
        agent = max((trace.turns[n].speaker for n in candidates), key=lambda name: (agents[name], name == speaker))
        if not others:
            return [Attribution(agent, turn, "The first turn by an agent, as there is nothing else to go by.")]
        return [Attribution(agent, turn, "The agent and the turn most often blamed in this system's other tasks.")]
