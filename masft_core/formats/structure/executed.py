"""Code that an agent writes in a message and an executor runs, as calls."""

import re
from collections.abc import Iterator, Sequence

from masft_core.formats.structure.drafts import Draft
from masft_core.formats.structure.failures import reports_failure
from masft_core.model import ToolCall, Turn

_LOOK_BACK = 12
"""An executor in a group chat runs the latest code, which need not be in the latest message."""
_FENCE = re.compile(r"```[ \t]*(\w*)[ \t]*\n(.*?)\n[ \t]*```", re.DOTALL)
_CLOSING = re.compile(r"\n[ \t]*```")
_SHELLS = ("sh", "bash", "shell", "console")
_EXECUTOR_OPENINGS = ("exitcode: ", "The script ran")
_MATH_PROXY = "mathproxyagent"
_MATH_FAILURE = re.compile(r"^Error: |\APlease revisit the problem statement", re.MULTILINE)
"""AG2's MathChat runs each block by itself. After several failures in a row it gives advice in place of the error."""
_HYPERAGENT_INTERNS = ("Navigator", "Editor", "Executor")
_HYPERAGENT_TOOL = re.compile(r"\b(\w+)\._run\(")
_APPWORLD_LEAD = "Supervisor"
_APPWORLD_TOOL = re.compile(r"^[^#\n]*?\b(?:apis\.(\w+\.\w+)|(send_message))\(", re.MULTILINE)


def executed_calls(turns: Sequence[Turn]) -> list[ToolCall]:
    speakers = {turn.speaker for turn in turns}
    calls = list(_stated(turns)) or list(_reported_by_executor(turns))
    if "Planner" in speakers and not calls:
        calls += _hyperagent_actions(turns)
    if _APPWORLD_LEAD in speakers and not calls:
        calls += _appworld_code(turns)
    return sorted(calls, key=lambda call: call.turn)


def _stated(turns: Sequence[Turn]) -> Iterator[ToolCall]:
    """A reader may know that a message was carried out, as Aider's edits are."""
    carried_out = {
        n: turn for n, turn in enumerate(turns) if isinstance(turn, Draft) and turn.tool and turn.kind == "message"
    }
    numbers = {id(turn): number for number, turn in enumerate(turns)} if carried_out else {}
    for number, turn in carried_out.items():
        failed = bool(turn.result.failed) if isinstance(turn.result, Draft) else None
        yield ToolCall(number, turn.speaker, turn.tool, turn.arguments, numbers.get(id(turn.result)), failed)


def _blocks(text: str) -> list[tuple[str, str]]:
    """The language and the code of each. The search stops at the last closing fence, since none can end after it."""
    end = max((fence.end() for fence in _CLOSING.finditer(text)), default=0)
    return _FENCE.findall(text, 0, end)


def _call(number: int, turn: Turn, blocks: list[tuple[str, str]]) -> ToolCall:
    """The tool is the language. A block that names none is run as Python."""
    languages = [language.lower() for language, _ in blocks if language]
    is_shell = bool(languages) and languages[0] in _SHELLS
    return ToolCall(number, turn.speaker, "bash" if is_shell else "python", "\n\n".join(code for _, code in blocks))


def _reported_by_executor(turns: Sequence[Turn]) -> Iterator[ToolCall]:
    """AG2 and Magentic-One, where the executor is a member of the chat."""
    unrun_from = 0
    for number, turn in enumerate(turns):
        if turn.text.startswith(_EXECUTOR_OPENINGS) and turn.kind in ("message", "tool_result"):
            earliest, failed = number - _LOOK_BACK, reports_failure(turn.text)
        elif turn.speaker == _MATH_PROXY and not turn.text.startswith("Continue. Please keep solving"):
            earliest, failed = number - 1, _MATH_FAILURE.search(turn.text) is not None
        else:
            continue
        for written in range(number - 1, max(earliest, unrun_from) - 1, -1):
            if turns[written].kind == "tool_call":
                break
            if turns[written].kind == "message" and (blocks := _blocks(turns[written].text)):
                call = _call(written, turns[written], blocks)
                call.result_turn, call.error = number, failed
                yield call
                break
        unrun_from = number + 1


def _hyperagent_actions(turns: Sequence[Turn]) -> Iterator[ToolCall]:
    """HyperAgent does not log what its tools return. An intern's report to the Planner is not run."""
    for number, turn in enumerate(turns):
        is_at_work = turn.speaker in _HYPERAGENT_INTERNS and turn.kind == "message" and not turn.recipient
        if is_at_work and (blocks := _blocks(turn.text.partition("Action:")[2])):
            call = _call(number, turn, blocks)
            if tool := _HYPERAGENT_TOOL.search(call.arguments):
                call.tool = tool[1]
            yield call


def _appworld_code(turns: Sequence[Turn]) -> Iterator[ToolCall]:
    """Each reply is code as a whole. An app's agent answers the message that the supervisor's code sends to it."""
    if any(turn.kind == "tool_call" for turn in turns) or not any(_APPWORLD_TOOL.search(turn.text) for turn in turns):
        return
    running: dict[str, ToolCall] = {}
    for number, turn in enumerate(turns):
        if turn.kind == "message" and not turn.recipient:
            tools = {api or delegation for api, delegation in _APPWORLD_TOOL.findall(turn.text)}
            tool = tools.pop() if len(tools) == 1 else "python"
            running[turn.speaker] = ToolCall(number, turn.speaker, tool, turn.text)
            continue
        is_answer = turn.kind == "tool_result" or turn.recipient == _APPWORLD_LEAD
        if is_answer and (call := running.pop(turn.recipient or "", None)):
            call.result_turn, call.error = number, reports_failure(turn.text)
            yield call
