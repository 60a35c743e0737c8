"""Each tool call with its result. What a reader does not state is read from the turns' kinds and texts."""

import json
import re
from collections import deque
from collections.abc import Sequence

from masft_core.formats.structure.drafts import Draft
from masft_core.formats.structure.failures import reports_failure
from masft_core.formats.structure.wrappers import real_tool
from masft_core.model import ToolCall, Turn

_WRITTEN = re.compile(r"([\w.:/-]+)(?:\((.*)\)|\n(.*))", re.DOTALL)
_KEYWORD = re.compile(r"(?:, )?([^=\n]+)=")
_AG2 = re.compile(r"\*{5} Suggested \w+ [Cc]all(?: \(.*\))?: (\S+) \*{5}\nArguments: ?\n((?s:.*?))\n\*{20}")
_AUTOGEN = re.compile(r"FunctionCall\(id='[^']*', arguments='((?:[^'\\]|\\.)*)', name='([^']*)'\)")


def calls_of(turns: Sequence[Turn]) -> list[ToolCall]:
    numbers = {id(turn): number for number, turn in enumerate(turns) if turn.kind in ("tool_call", "tool_result")}
    taken = {id(turn.result) for turn in map(turns.__getitem__, numbers.values()) if isinstance(turn, Draft)}
    calls: list[ToolCall] = []
    waiting: dict[str, deque[list[ToolCall]]] = {}  # each agent's latest row of calls, a turn at a time
    previous = None
    for number in numbers.values():
        turn = turns[number]
        if turn.kind == "tool_result":
            caller = turn.recipient if turn.recipient in waiting else next(reversed(waiting), None)
            if caller is not None and id(turn) not in taken:
                for call in waiting[caller].popleft():
                    _answer(call, number, turn)
                if not waiting[caller]:
                    del waiting[caller]
        elif isinstance(turn, Draft) and turn.tool:
            calls.append(ToolCall(number, turn.speaker, real_tool(turn.tool, turn.arguments), turn.arguments))
            if turn.result and id(turn.result) in numbers:
                _answer(calls[-1], numbers[id(turn.result)], turn.result)
        else:
            made = [ToolCall(number, turn.speaker, *found) for found in _written_calls(turn)]
            calls += made
            if previous != (turn.speaker, number - 1):
                waiting.pop(turn.speaker, None)  # a call that was passed over stays without a result
            waiting.setdefault(turn.speaker, deque()).append(made)
            previous = turn.speaker, number
    return calls


def _answer(call: ToolCall, number: int, result: Turn) -> None:
    stated = result.failed if isinstance(result, Draft) else None
    call.result_turn, call.error = number, reports_failure(result.text) if stated is None else stated


def _written_calls(turn: Turn) -> list[tuple[str, str]]:
    """The tool and the arguments of each call in a turn's text. A console prints parallel calls as one message."""
    text = turn.text.strip()
    if found := _AG2.findall(text) or [(tool, arguments) for arguments, tool in _AUTOGEN.findall(text)]:
        return found
    written = _WRITTEN.fullmatch(text)
    if not written or (turn.recipient and written[1] != turn.recipient):
        return [(turn.recipient or (text if re.fullmatch(r"[\w.-]+", text) else "tool"), text)]
    return [(written[1], written[3] if written[2] is None else _as_json(written[2]))]


def _as_json(keywords: str) -> str:
    """`size=5, day="Monday"` as an object. Any other way to write arguments stays as it is."""
    arguments, at = {}, 0
    while at < len(keywords):
        if not (name := _KEYWORD.match(keywords, at)):
            return keywords
        try:
            arguments[name[1]], at = json.JSONDecoder().raw_decode(keywords, name.end())
        except (ValueError, RecursionError):
            return keywords
    return json.dumps(arguments, ensure_ascii=False)
