"""Loops and restarts: both are a step that comes again."""

import re
import sys
from collections import Counter, defaultdict
from dataclasses import dataclass
from itertools import groupby
from math import gcd

from rapidfuzz import fuzz, process

from masft_core.assist.detectors.findings import Finding, sentence_span, turn_span
from masft_core.assist.steps import SUBSTANTIAL, code_ranges, find_in_prose, is_person, stretches_of
from masft_core.model import Trace, Turn

SIMILARITY = 90
RECENT = 30
"""How many of a speaker's latest messages a new one is compared with. Exact copies are found at any distance."""
LONGEST_COMPARISON = 600
PROGRESS = 2
"""New messages after the first two that make a return to it a restart."""

_COUNTER = re.compile(
    r"(?:\b(?:attempt|try|retry|round|iteration|turn)(?: number)? ?#?|\(#?)\d+(?:(?:/| of )\d+)?\b"
    r"|\b\d\d:\d\d:\d\d\S*"
)
_DIGITS = re.compile(r"\d+")
_DURATION = re.compile(r"\b\d[\d.]{0,20} ?(?:m?s|seconds?)\b|\b\d\d:\d\d:\d\d\S*|0x[0-9a-f]+")
_FRESH_START = re.compile(
    r"\b(?:let's|let us|let me|I will|I'll|we will|we'll) (?:start|begin) (?:all )?"
    r"(?:over|(?:again )?from (?:scratch|the beginning))",
    re.IGNORECASE,
)
_GREETING = re.compile(r"\W{0,4}(?:hello|hi)\b(?=[^\n]{0,120}\b(?:help|assist|task|work on|would you like)\b)", re.I)


@dataclass(frozen=True, slots=True)
class RepeatedStep:
    turn: int
    same_as: int
    """The turn in which this step was first taken."""
    acts: bool
    """It calls a tool or holds code."""
    slight: bool

    @property
    def is_new(self) -> bool:
        return self.turn == self.same_as


def steps_of(trace: Trace, among: range | None = None) -> list[RepeatedStep]:
    """Each step, and the earlier one that it repeats. Only the same speaker addressing the same party can repeat
    itself, so a relayed or quoted message is new."""
    first_turn: dict[tuple[object, ...], int] = {}
    recent: dict[tuple[object, ...], dict[int, str]] = defaultdict(dict)
    letters: dict[str, str] = {}
    results = {call.turn: call.result_turn for call in trace.structure.calls}
    steps = []
    for number in _without_echoes(trace.turns, among or range(len(trace.turns))):
        turn = trace.turns[number]
        code = "\n".join(turn.text[start:end] for start, end in code_ranges(turn.text))
        acts = turn.kind == "tool_call" or bool(code)
        words = (code or turn.text).split() if acts else _COUNTER.sub("#", turn.text.lower()).split()
        text = " ".join(words)
        # Quoting the same snippet is not the same step; writing the same code under new words is.
        if code and len(code) < len(turn.text) // 5:
            text = " ".join(turn.text.split())
        voice = (turn.speaker, turn.recipient, turn.kind)
        # The same call with another result is polling or paging, not repetition.
        result = results.get(number, _next_result(trace.turns, number)) if acts else None
        key = (voice, text, "" if result is None else _DURATION.sub("#", trace.turns[result].text))
        if key not in first_turn and not acts and len(words) <= LONGEST_COMPARISON:
            # One letter for each word: rapidfuzz compares strings many times faster than lists.
            spelled = "".join(letters.setdefault(word, chr(len(letters) % sys.maxunicode)) for word in words)
            # Other numbers mean other work: the next page, the next item.
            first_turn[key] = _first_like(spelled, number, recent[voice, tuple(_DIGITS.findall(text))])
        steps.append(
            RepeatedStep(number, first_turn.setdefault(key, number), acts, not acts and len(text) < SUBSTANTIAL)
        )
    return steps


def _first_like(spelled: str, number: int, recent: dict[int, str]) -> int:
    """The recent turn that says nearly the same. If there is none, this turn joins them."""
    if near := process.extractOne(spelled, recent, scorer=fuzz.ratio, score_cutoff=SIMILARITY):
        return near[2]
    recent[number] = spelled
    if len(recent) > RECENT:
        del recent[next(iter(recent))]
    return number


def _without_echoes(turns: list[Turn], among: range) -> list[int]:
    """The turns that are steps. A record written twice in a row is the log's echo. So are more copies where its
    neighbours have as many: a logger that is set up again writes everything once more from then on."""
    numbers = [n for n in among if turns[n].kind not in ("log", "system") and turns[n].text.strip()]
    runs = [list(run) for _, run in groupby(numbers, lambda n: (turns[n].speaker, turns[n].recipient, turns[n].text))]
    shared = [gcd(*map(len, three)) for three in zip(runs, runs[1:], runs[2:], strict=False)]
    kept = []
    for place, run in enumerate(runs):
        copies = max(shared[max(0, place - 2) : place + 1], default=1)
        kept += run[:1] if len(run) == 2 else run[::copies]
    return [number for number in kept if turns[number].kind != "tool_result"]


def _next_result(turns: list[Turn], number: int) -> int | None:
    """For code in a message, which is no call."""
    following = (n for n in range(number + 1, min(number + 4, len(turns))) if turns[n].kind not in ("log", "tool_call"))
    return result if (result := next(following, None)) is not None and turns[result].kind == "tool_result" else None


def loops(trace: Trace) -> list[Finding]:
    """One finding for each loop, however long it runs and however often an attempt falls back into it."""
    stretches = (each for attempt in stretches_of(trace) for each in _stretches(trace, steps_of(trace, attempt)))
    groups: list[list[RepeatedStep]] = []
    group_of: dict[int, list[RepeatedStep]] = {}
    for stretch in filter(_is_loop, stretches):
        repeats = [step for step in stretch if not step.is_new]
        telling = [step for step in repeats if not step.slight] or repeats
        group = next((group_of[step.same_as] for step in telling if step.same_as in group_of), [])
        if not group:
            groups.append(group)
        group += repeats
        group_of.update({step.same_as: group for step in repeats})
    return [_loop_finding(trace, group) for group in groups]


def _stretches(trace: Trace, steps: list[RepeatedStep]) -> list[list[RepeatedStep]]:
    """Runs of repeated steps. New work ends one; a new thought, or a new reply from outside the loop, does not."""
    stretches: list[list[RepeatedStep]] = [[]]
    looping: set[str] = set()
    for step in steps:
        turn = trace.turns[step.turn]
        if turn.kind == "thought" and (step.is_new or step.slight):
            continue
        if not step.is_new:
            looping.add(turn.speaker)
        elif not looping:
            continue
        elif step.acts or turn.speaker in looping or all(each.is_new for each in stretches[-1][-3:]):
            stretches.append([])
            looping = set()
            continue
        stretches[-1].append(step)
    return stretches


def _is_loop(stretch: list[RepeatedStep]) -> bool:
    repeats = [step for step in stretch if not step.is_new]
    if any(count >= 2 for count in Counter(step.same_as for step in repeats if not step.slight).values()):
        return True
    # "OK" after each new piece of work is no loop, so short messages count only with nothing new between them.
    unbroken = (Counter(step.same_as for step in run) for new, run in groupby(stretch, lambda s: s.is_new) if not new)
    return any(max(counts.values()) >= 3 for counts in unbroken)


def _loop_finding(trace: Trace, repeats: list[RepeatedStep]) -> Finding:
    counts = Counter(step.same_as for step in repeats)
    cycle = {first for first, count in counts.items() if 2 * count >= max(counts.values())}
    anchor = min((step for step in repeats if step.same_as in cycle), key=lambda step: (step.slight, step.turn))
    turns = sorted({*counts, *(step.turn for step in repeats)})
    times, where = counts[anchor.same_as] + 1, f"between turns {turns[0]} and {turns[-1]}"
    reason = f"{trace.turns[anchor.turn].speaker} takes the same step {times} times {where}."
    if len(cycle) > 1:
        reason = f"The same {len(cycle)} steps go round {times} times {where}."
    related = tuple(turn for turn in turns if turn != anchor.turn)
    return Finding(turn_span(trace, anchor.turn), reason, round(min(0.99, 1 - 1.5 / times), 2), related)


def restart(trace: Trace) -> list[Finding]:
    """The first return to the opening after real progress, an announcement of starting over, or a fresh greeting."""
    steps = [step for step in steps_of(trace) if trace.turns[step.turn].kind == "message"]
    asked_first = bool(steps) and is_person(trace.turns[steps[0].turn])
    opening = {step.turn for step in steps[: 1 + asked_first] if not step.slight}
    uses = Counter(step.same_as for step in steps)
    progress, at_work = 0, set[str]()
    for place, step in enumerate(steps):
        turn = trace.turns[step.turn]
        # What comes back all through a run is a standing instruction.
        if progress >= PROGRESS and step.same_as in opening and uses[step.same_as] <= 3:
            reason = f"{turn.speaker} goes back to the opening of turn {step.same_as}, after the run had moved on."
            return [Finding(turn_span(trace, step.turn), reason, 0.55, (step.same_as,))]
        greeting = _GREETING.match(turn.text)
        said = next(iter(find_in_prose(_FRESH_START, turn.text)), greeting if turn.speaker in at_work else None)
        if progress and said and not is_person(turn):
            reason = f"{turn.speaker} starts afresh in the middle of the run."
            return [Finding(sentence_span(step.turn, said), reason, 0.5, (steps[0].turn,))]
        if not greeting:
            at_work.add(turn.speaker)
        progress += step.is_new and place >= 2
    return []
