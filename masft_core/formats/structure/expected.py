"""The actions that a source expected, against the calls that the run made. It is an aid to reading, and no verdict."""

import json
import re
from collections import defaultdict, deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from masft_core.model import ExpectedAction, ToolCall

ActionStatus = Literal["matched", "different", "missing"]

OUTPUTS_TITLE = "Expected outputs"
ACTIONS_TITLE = "Expected actions"
NO_ACTIONS = "None: the run should change nothing."
"""The reference data under that title where the source's list is empty, which is not the same as having no list."""

FINDINGS = {
    "missing": "An expected action is missing",
    "different": "An action has other arguments",
    "unexpected": "A write that nothing expected",
    "matched": "All matched, and no other write",
}

_CANDIDATES = 20
_READS = re.compile(
    "get|find|search|list|read|view|show|lookup|look|query|fetch|describe|check|inspect|count|calculate|think|open"
    "|browse|grep|glob|ls|cat|is|has|can"
)
_WRITES = re.compile("set|add|update|edit|write|create|delete|remove|cancel|book|send|modify|exchange|return|put|post")


@dataclass(frozen=True, slots=True)
class Check:
    step: int
    action: ExpectedAction
    status: ActionStatus
    call: ToolCall | None

    @property
    def differences(self) -> dict[str, tuple[str | None, str | None]]:
        """The expected and the actual value of each argument that differs, as JSON; None where a side lacks it."""
        return _differences(self.action.arguments, self.call.arguments) if self.call else {}


def only_reads(tool: str) -> bool:
    """A guess from the first verb of its name. A tool that does not say is taken to change something."""
    words = re.findall(r"[a-z]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", tool).lower())
    verb = next((word for word in words if _READS.fullmatch(word) or _WRITES.fullmatch(word)), "")
    return bool(_READS.fullmatch(verb))


def compare(expected: Sequence[ExpectedAction], calls: Sequence[ToolCall]) -> tuple[list[Check], list[ToolCall]]:
    """A check for each action, and the calls that answer none.

    Calls that went through are paired before those that failed, and among either the equal ones before the closest.
    """
    tools = {action.tool for action in expected}
    pairing = _Pairing(
        {step: _signature(action) for step, action in enumerate(expected)},
        {index: _signature(call) for index, call in enumerate(calls) if call.tool in tools},
    )
    went_through = [index for index in pairing.calls if not calls[index].error]
    failed = [index for index in pairing.calls if calls[index].error]
    pairing.take_equal(went_through)
    # A look-up that finds nothing was still made.
    pairing.take_equal([index for index in failed if only_reads(calls[index].tool)])
    pairing.take_closest(went_through)
    pairing.take_equal(failed)
    pairing.take_closest(failed)
    checks = [Check(step, action, "missing", None) for step, action in enumerate(expected)]
    for step, index in pairing.pairs.items():
        differs = _differences(expected[step].arguments, calls[index].arguments)
        checks[step] = Check(step, expected[step], "different" if differs else "matched", calls[index])
    taken = set(pairing.pairs.values())
    return checks, [call for index, call in enumerate(calls) if index not in taken]


class _Signature(NamedTuple):
    tool: str
    arguments: frozenset[tuple[str, str]]
    """Each name with its value as JSON, written so that equal values are equal texts."""


def _signature(made: ExpectedAction | ToolCall) -> _Signature:
    values = _arguments(made.arguments, _whole_if_it_is)
    return _Signature(made.tool, frozenset((name, json.dumps(value, sort_keys=True)) for name, value in values.items()))


def _whole_if_it_is(text: str) -> float:
    number = float(text)
    return int(number) if number.is_integer() else number


@dataclass
class _Pairing:
    actions: dict[int, _Signature]
    """Those without a call yet, by their step."""
    calls: dict[int, _Signature]
    """Those without an action yet, by their index."""
    pairs: dict[int, int] = field(default_factory=dict)

    def take_equal(self, offered: list[int]) -> None:
        self._take_in_order(offered, lambda signature: signature)

    def take_closest(self, offered: list[int]) -> None:
        """An action is held against its tool's first calls, and the first that share each argument. So it is linear."""
        sharing: dict[tuple[str, object], list[int]] = defaultdict(list)
        for index in filter(self.calls.__contains__, offered):
            call = self.calls[index]
            for argument in (None, *call.arguments):
                sharing[call.tool, argument].append(index)
        candidates: list[tuple[int, int, int]] = []
        for step, action in self.actions.items():
            near = {index for each in (None, *action.arguments) for index in sharing[action.tool, each][:_CANDIDATES]}
            candidates += [(_distance(action, self.calls[index]), step, index) for index in near]
        for _, step, index in sorted(candidates):
            if step in self.actions and index in self.calls:
                self._pair(step, index)
        self._take_in_order(offered, lambda signature: signature.tool)

    def _take_in_order(self, offered: list[int], key: Callable[[_Signature], object]) -> None:
        """Gives each action the first free call that has the same key."""
        free: dict[object, deque[int]] = defaultdict(deque)
        for index in filter(self.calls.__contains__, offered):
            free[key(self.calls[index])].append(index)
        for step, action in list(self.actions.items()):
            if queue := free[key(action)]:
                self._pair(step, queue.popleft())

    def _pair(self, step: int, index: int) -> None:
        self.pairs[step] = index
        del self.actions[step], self.calls[index]


def _distance(action: _Signature, call: _Signature) -> int:
    """How many arguments differ."""
    return len({name for name, _ in action.arguments ^ call.arguments})


def findings(checks: Sequence[Check], unanswered: Sequence[ToolCall]) -> set[str]:
    """Those of `FINDINGS` that hold for what `compare` returned."""
    found: set[str] = {check.status for check in checks if check.status != "matched"}
    if not all(only_reads(call.tool) for call in unanswered):
        found.add("unexpected")
    return found or {"matched"}


def _differences(expected: str, actual: str) -> dict[str, tuple[str | None, str | None]]:
    sides = _arguments(expected), _arguments(actual)

    def shown(side: dict[str, Any], name: str) -> str | None:
        return json.dumps(side[name], ensure_ascii=False, sort_keys=True) if name in side else None

    names = [name for name in sides[0] | sides[1] if sides[0].get(name, ...) != sides[1].get(name, ...)]
    return {name: (shown(sides[0], name), shown(sides[1], name)) for name in names}


def _arguments(text: str, parse_float: Callable[[str], float] = float) -> dict[str, Any]:
    """By name. Arguments that are no JSON object are one argument without a name."""
    try:
        value = json.loads(text or "{}", parse_float=parse_float)
    except (ValueError, RecursionError):
        value = text.strip()
    return value if isinstance(value, dict) else {"": value}
