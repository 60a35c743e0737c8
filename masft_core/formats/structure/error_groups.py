"""A run's failed calls, grouped by what the error says once its ids and numbers are blanked."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from masft_core.model import ToolCall, Trace
from masft_core.text.plurals import clipped

BLANK = "#"
NO_MESSAGE = "no message"

_REACH = 2_000
"""Characters read at each end of a result."""
_LONGEST_LINE = 400
_LONGEST_TEXT = 120
_COLOUR = re.compile(r"\x1b\[[\d;]*[A-Za-z]")
_WRAPPING = re.compile(
    r"""</?(?:tool_use_error|error|output|stderr|stdout)>
    | ^(?: Call\ id:.* | Observation: | Observed\ output\ of\ cmd\ .* | \*{5}\ Response\ from\ .*
        | EXECUTION\ RESULT\ .* | Chunk\ ID:.* | Wall\ time:.* | Original\ token\ count:.* | (?:Code\ )?output:
        | Execution\ failed\.\ Traceback: | Traceback\ \(most\ recent\ call\ last\): )""",
    re.VERBOSE | re.MULTILINE | re.IGNORECASE,
)
_EXIT_CODE = re.compile(
    r"^(?:Error: )?(?:<returncode>|exit ?code:? |Process exited with code |The script ran).*",
    re.MULTILINE | re.IGNORECASE,
)
_EXCEPTION = re.compile(r"^(?:E +)?([\w.]*(?:Error|Exception|Interrupt|Exit)\b(?::.*)?)$", re.MULTILINE)
_JSON_MESSAGE = re.compile(r"""["'](?:error|message|detail|error_message)["']:\s*(["'])(.+?)(?<!\\)\1""")
_COMPLAINT = re.compile(r"error|fail|fatal|not found|no such|denied|cannot|invalid|timed out", re.IGNORECASE)
_PREFIX = re.compile(r"^(?:(?:error|exception)\s*:\s*)+", re.IGNORECASE)
_WORD = re.compile(r"[\w~/\\@#%+=-]+(?:(?:[.:,?&]|://)[\w~/\\@#%+=-]+)*")
_VARIES = re.compile(r"[\d@]|^[~/\\]\S|[/\\].*[/\\.]")
_OWN_NAME = re.compile(r"^(NameError: name |KeyError: )'[^']*'( is not defined|).*")
"""Each run names its variables and keys differently."""
_BLANKS = re.compile(rf"{BLANK}(?:[ ,.]*{BLANK})+")
_SHELL_SIGNS = re.compile(r"""["`$!\\]|(?<!\w)'|'(?!\w)""")


@dataclass(frozen=True)
class ErrorGroup:
    text: str
    count: int
    tools: dict[str, int]
    agents: dict[str, int]
    """Both say how often, the commonest first."""
    turns: list[int]
    """Those of the results, in order."""


def grouped_errors(trace: Trace) -> list[ErrorGroup]:
    """The commonest first."""
    texts = [turn.text for turn in trace.turns]
    by_text: dict[str, list[ToolCall]] = {}
    for call, text in failed_calls(trace.structure.calls, texts):
        by_text.setdefault(text, []).append(call)
    groups = [
        ErrorGroup(
            text,
            len(calls),
            dict(Counter(call.tool for call in calls).most_common()),
            dict(Counter(call.agent for call in calls).most_common()),
            sorted({result_turn(call) for call in calls}),
        )
        for text, calls in by_text.items()
    ]
    return sorted(groups, key=lambda group: -group.count)


def result_turn(call: ToolCall) -> int:
    return call.turn if call.result_turn is None else call.result_turn


def failed_calls(calls: Sequence[ToolCall], texts: Sequence[str] | Mapping[int, str]) -> list[tuple[ToolCall, str]]:
    """Each with the text of its group. `texts` is indexed by turn."""
    return [(call, error_text(texts[result_turn(call)], call.arguments)) for call in calls if call.error]


def error_text(result: str, arguments: str = "") -> str:
    """The line that says what went wrong, without what differs from one occurrence to the next."""

    def blanked(found: re.Match[str]) -> str:
        word = found[0]
        is_name = word.isupper() or not word.isalpha()
        is_argument = f'"{word}"' in arguments and f'"{word}":' not in arguments
        return BLANK if _VARIES.search(word) or (is_name and is_argument) else word

    line = _PREFIX.sub("", _telling_line(result)[:_LONGEST_LINE])
    line = _OWN_NAME.sub(rf"\1{BLANK}\2", line)
    line = _BLANKS.sub(BLANK, shell_safe(_WORD.sub(blanked, line)))
    return clipped(line, _LONGEST_TEXT) or NO_MESSAGE


def shell_safe(text: str) -> str:
    """One printable line that any shell leaves as it is between double quotes."""
    words = _SHELL_SIGNS.sub("", text).split()
    return "".join(filter(str.isprintable, " ".join(words)))


def _telling_line(result: str) -> str:
    if len(result) > 2 * _REACH:
        result = result[:_REACH] + "\n" + result[-_REACH:].partition("\n")[2]
    result = _COLOUR.sub("", result).replace("\r\n", "\n").strip()
    if result.startswith(("{", "[")) and (stated := _JSON_MESSAGE.search(result)):
        return stated[2]
    text = _EXIT_CODE.sub("", _WRAPPING.sub("", result))
    lines = [line for line in map(str.strip, text.splitlines()) if _PREFIX.sub("", line)]
    if not lines:
        return "ended with an error code" if _EXIT_CODE.search(result) else ""
    has_traceback = "Traceback" in result or '  File "' in result
    if has_traceback and (raised := _EXCEPTION.findall("\n".join(lines))):
        return raised[-1]
    first = 0
    if _EXIT_CODE.search(result):
        # What a command printed before it failed is no part of the error.
        first = next((number for number, line in enumerate(lines) if _COMPLAINT.search(line)), -1)
        if first < 0:
            return lines[0] if len(lines) == 1 else "ended with an error code"
    return " ".join(lines[first : first + 2]) if lines[first].endswith(":") else lines[first]
