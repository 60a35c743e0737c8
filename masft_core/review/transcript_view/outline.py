"""A run as a tree: its parts, what was said and called in each, and what went round in a loop."""

import re
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from itertools import accumulate, chain, groupby
from typing import Literal

from masft_core.formats.structure.parts import attempts_of
from masft_core.model import PartKind, Structure, ToolCall, Turn
from masft_core.review.transcript_view.folds import Folds

LONGEST_CYCLE = 8
GIST = 70

_FILLER = re.compile(r"(?:^Thought:|[\s#*`])+")
_JSON_SIGNS = re.compile(r'"\w+": ?|[{}\[\]"]')


@dataclass(slots=True)
class Node:
    kind: PartKind | Literal["turn", "call", "loop"]
    name: str
    first: int
    last: int
    gist: str = ""
    """The start of a turn, or the values of a call's arguments. A part has that of what is first said in it."""
    times: int = 1
    """How often a loop goes round."""
    answered: bool = True
    tokens: int | None = None
    seconds: float | None = None
    children: list["Node"] = field(default_factory=list)


def outline_of(turns: Sequence[Turn], structure: Structure, folds: Sequence[Folds]) -> list[Node]:
    return _Outliner(turns, structure, folds).nodes()


class _Outliner:
    def __init__(self, turns: Sequence[Turn], structure: Structure, folds: Sequence[Folds]) -> None:
        self.turns, self.folds = turns, folds
        self.parts = list(reversed(structure.parts or attempts_of(turns, structure)))
        self.calls: dict[int, list[ToolCall]] = defaultdict(list)
        for call in structure.calls:
            self.calls[call.turn].append(call)
        self.results = {call.result_turn for call in structure.calls}
        self.used_at = [usage.turn for usage in structure.usage]
        self.used = [0, *accumulate((use.input_tokens or 0) + (use.output_tokens or 0) for use in structure.usage)]
        self.originals: list[int] = []
        for number, fold in enumerate(folds):
            self.originals.append(self.originals[fold.repeat.of] if fold.repeat else number)

    def nodes(self, first: int = 0, last: int | None = None, owner: str = "") -> list[Node]:
        found: list[Node] = []
        at, last = first, len(self.turns) - 1 if last is None else last
        while at <= last:
            if self.parts and self.parts[-1].first_turn <= at:
                part = self.parts.pop()
                end = max(at, min(part.last_turn, last))
                found.append(Node(part.kind, part.name, at, end, children=self.nodes(at, end, part.name)))
                at = end + 1
            else:
                found += self._leaves(at)
                at += 1
        return self._measured(self._looped(list(self._by_speaker(found, owner))))

    def _leaves(self, number: int) -> list[Node]:
        turn = self.turns[number]
        if number in self.calls:
            return [
                Node(
                    "call",
                    call.tool,
                    number,
                    call.result_turn or number,
                    _gist(_JSON_SIGNS.sub("", call.arguments[: 9 * GIST])),
                    answered=call.result_turn is not None,
                )
                for call in self.calls[number]
            ]
        if number in self.results or self.folds[number].whole == "quiet":
            return []
        return [Node("turn", turn.speaker, number, number, _gist(turn.text))]

    def _by_speaker(self, nodes: list[Node], owner: str) -> Iterator[Node]:
        """Where several agents take turns, what one does in a row belongs together, whether or not a reader said so."""

        def speaker(node: Node) -> str | None:
            return self.turns[node.first].speaker if node.kind in ("turn", "call") else None

        agents = {speaker(node) for node in nodes} - {None, "user", "human"}
        for name, group in groupby(nodes, speaker):
            run = list(group)
            if name and name != owner and len(run) > 1 and len(agents) > 1:
                last = max(node.last for node in run)
                yield Node("agent", name, run[0].first, last, children=self._measured(self._looped(run)))
            else:
                yield from run

    def _step(self, node: Node) -> Hashable:
        """Equal for two nodes that do the same."""
        if node.kind == "attempt":
            return node.first
        if node.children:
            return node.name, tuple(dict.fromkeys(map(self._step, node.children)))
        turn = self.turns[node.first]
        return node.name, turn.text if node.kind == "call" else self.turns[self.originals[node.first]].text

    def _looped(self, nodes: list[Node]) -> list[Node]:
        numbers: dict[Hashable, int] = {}
        steps = [numbers.setdefault(self._step(node), len(numbers)) for node in nodes]
        found, at = [], 0
        while at < len(nodes):
            size, times = max(
                ((size, _rounds(steps, at, size)) for size in range(1, LONGEST_CYCLE + 1)),
                key=lambda cycle: cycle[0] * (cycle[1] - 1),
            )
            inside = nodes[at : at + size * times]
            if times > 1:
                name = ", ".join(dict.fromkeys(node.name for node in inside))
                last = max(node.last for node in inside)
                inside = [Node("loop", name, inside[0].first, last, times=times, children=self._measured(inside))]
            found += inside
            at += size * times
        return found

    def _measured(self, nodes: list[Node]) -> list[Node]:
        for node in nodes:
            first, after = bisect_left(self.used_at, node.first), bisect_right(self.used_at, node.last)
            node.tokens = self.used[after] - self.used[first] or None
            spoken = (child for child in node.children if self.turns[child.first].kind != "thought")
            node.gist = next(chain(spoken, node.children), node).gist
            last = self.turns[node.last]
            node.seconds = _seconds(self.turns[node.first].time, last.end_time or last.time)
        return nodes


def _rounds(steps: list[int], at: int, size: int) -> int:
    end = at + size
    while end < len(steps) and steps[end] == steps[end - size]:
        end += 1
    return (end - at) // size


def _gist(text: str) -> str:
    return _FILLER.sub(" ", text[: 3 * GIST]).strip()[:GIST]


def _seconds(start: str | None, end: str | None) -> float | None:
    try:
        taken = (datetime.fromisoformat(end or "") - datetime.fromisoformat(start or "")).total_seconds()
    except (ValueError, TypeError):  # a time is missing, or only one has a zone
        return None
    return taken if taken > 0 else None
