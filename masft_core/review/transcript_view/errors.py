"""Errors that stand in a turn's text. Many logs have no tool calls to say which turns failed."""

import re
from collections.abc import Sequence

from masft_core.model import Structure, Turn

ERROR = re.compile(
    r"""
    ^[^\n]{0,60}?Traceback\ \(most\ recent\ call\ last\):[^\n]*\n?
        (?:[ \t][^\n]*\n?|\r?\n(?=[ \t]))* (?:[\w.]+(?::[^\n]*|\r?$)\n?)?
    | ^(?: [\w.]{0,80}(?:Error|Exception):\  | (?:Error|ERROR|FAILED|fatal|error)(?:[:.]\ |\ \S+::)
        | exitcode:\ -?[1-9] ) [^\n]*\n?
    """,
    re.VERBOSE | re.MULTILINE,
)
"""A traceback, or a line that states an error. It takes whole lines."""

_HINT = re.compile(r"Traceback \(|[Ee]rror[:.]|Exception:|ERROR|FAILED|fatal|exitcode")
_PEOPLE = ("user", "human")


def failed_turns(turns: Sequence[Turn], structure: Structure) -> list[int]:
    """The results of failed calls, and the other turns that show an error. A task or a prompt may quote one."""
    stated = {call.result_turn: call.error for call in structure.calls}
    shows: dict[str, bool] = {}
    failed = []
    for number, turn in enumerate(turns):
        if number in stated:
            is_error = stated[number]
        elif turn.kind in ("system", "tool_call") or (turn.speaker.lower() in _PEOPLE and number < 2):
            is_error = False
        elif (is_error := shows.get(turn.text)) is None:
            is_error = shows[turn.text] = bool(_HINT.search(turn.text) and ERROR.search(turn.text))
        if is_error:
            failed.append(number)
    return failed
