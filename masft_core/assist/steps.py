"""What the offline methods look for in a turn: who speaks, code, errors, claims. The patterns are English."""

import re
from itertools import pairwise

from masft_core.formats.structure.parts import attempts_of
from masft_core.model import Trace, Turn

REACH = 3000
"""Characters read at each end of a long turn. Claims and verdicts stand there, and a turn can be a megabyte."""
SUBSTANTIAL = 40
"""Characters below which a message may be a mere acknowledgement."""

_PERSON = re.compile(r"(the )?(user|human|customer)", re.IGNORECASE)
_FENCE = re.compile(r"^[ \t]*```[^\n]*$", re.MULTILINE)
FAILURE = re.compile(
    r"Traceback \(most recent call last\)|^[\w.]*(?:Error|Exception): |^(?:FAILED|FAIL:|ERROR:|Error:|error:)"
    r"|\b[1-9]\d* (?:tests? )?(?:failed|failures?|failing)\b|\b[Ee]xit(?:ed with)? ?code:? ?[1-9]|\b[Ee]xecution failed"
    r"|\b(?:[Tt]ests?|[Bb]uild|[Cc]hecks?) (?:still )?(?:failed|FAILED|fails?\b|(?:is|are) (?:still )?failing)",
    re.MULTILINE,
)


def is_person(turn: Turn) -> bool:
    return bool(_PERSON.fullmatch(turn.speaker))


def is_dialogue(turn: Turn) -> bool:
    """Something said or done in the run, rather than a prompt or the log's own noise."""
    return turn.kind not in ("log", "system")


def candidate_turns(trace: Trace) -> list[int]:
    """The turns that could be decisive: all dialogue but the request that a person opens with."""
    numbers = [number for number, turn in enumerate(trace.turns) if is_dialogue(turn)]
    if len(numbers) > 1 and is_person(trace.turns[numbers[0]]):
        return numbers[1:]
    return numbers


def stretches_of(trace: Trace) -> list[range]:
    """The turns of each attempt or abandoned branch, and those between them. What follows remembers nothing of it."""
    edges = {0, len(trace.turns)}
    for attempt in attempts_of(trace.turns, trace.structure):
        edges |= {attempt.first_turn, attempt.last_turn + 1}
    for branch in (part for part in trace.structure.parts if part.kind == "abandoned"):
        edges |= {branch.first_turn, branch.last_turn + 1}
    return [range(*bounds) for bounds in pairwise(sorted(edges))]


def task_key(trace_id: str, task: str) -> str:
    """The same for runs of one task, whose labels give each other away."""
    return " ".join(task.casefold().split()) or trace_id


def code_ranges(text: str) -> list[tuple[int, int]]:
    """Where the fenced blocks are. One that is never closed runs to the end."""
    if "```" not in text:
        return []
    fences = list(_FENCE.finditer(text))
    ends = [fence.start() for fence in fences[1::2]] + [len(text)]
    return [
        (opening.end(), end)
        for opening, end in zip(fences[::2], ends, strict=False)
        if text[opening.end() : end].strip()
    ]


def find_near_ends(pattern: re.Pattern[str], text: str) -> list[re.Match[str]]:
    if len(text) <= 2 * REACH:
        return list(pattern.finditer(text))
    return [*pattern.finditer(text, 0, REACH), *pattern.finditer(text, len(text) - REACH)]


def find_in_prose(pattern: re.Pattern[str], text: str) -> list[re.Match[str]]:
    """Matches near the ends of the text and outside its code."""
    matches = find_near_ends(pattern, text)
    code = code_ranges(text) if matches else []
    return [match for match in matches if not any(start <= match.start() < end for start, end in code)]


def sentence_around(text: str, start: int, end: int) -> tuple[int, int]:
    """The bounds of the sentence or line that holds `text[start:end]`, at most 200 characters to either side."""
    before = re.split(r"\n|[.!?]\s", text[max(0, start - 200) : start])[-1].lstrip()
    after = re.split(r"\n|(?<=[.!?])\s", text[end - 1 : end + 200], maxsplit=1)[0].rstrip()
    return start - len(before), max(end, end - 1 + len(after))
