"""The actions that a source expected, against the calls that the run made. It is an aid to reading, and no verdict."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

from masft_core.model import ExpectedAction, ToolCall

ActionStatus = Literal["matched", "different", "missing"]

ACTIONS_TITLE = "Expected actions"
NO_ACTIONS = "None: the run should change nothing."
"""The reference data under that title where the source's list is empty, which is not the same as having no list."""

FINDINGS = {
    "missing": "An expected action is missing",
    "different": "An action has other arguments",
    "unexpected": "A write that nothing expected",
    "matched": "All matched, and no other write",
}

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
    """A check for each action, and the calls that answer none. Equal calls are paired first, then the closest."""
    pairs = sorted(
        (len(_differences(action.arguments, call.arguments)), bool(call.error), step, place)
        for step, action in enumerate(expected)
        for place, call in enumerate(calls)
        if call.tool == action.tool
    )
    checks = [Check(step, action, "missing", None) for step, action in enumerate(expected)]
    free = dict(enumerate(calls))
    for distance, _, step, place in pairs:
        if checks[step].call is None and place in free:
            checks[step] = Check(step, expected[step], "different" if distance else "matched", free.pop(place))
    return checks, list(free.values())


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


def _arguments(text: str) -> dict[str, Any]:
    """By name. Arguments that are no JSON object are one argument without a name."""
    try:
        value = json.loads(text or "{}")
    except (ValueError, RecursionError):
        value = text.strip()
    return value if isinstance(value, dict) else {"": value}
