"""What the ranker knows about a turn. No feature names an agent, a system or a data set."""

import math
import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from masft_core.assist.detectors import DETECTORS, find_all
from masft_core.assist.steps import FAILURE, REACH, SUBSTANTIAL, candidate_turns, code_ranges
from masft_core.formats.structure.expected import only_reads
from masft_core.formats.structure.parts import attempts_of
from masft_core.model import Trace, Turn


@dataclass(frozen=True, slots=True)
class Feature:
    weight: float
    """What it counts for before anything is learned: a round number, not a fitted one."""
    says: str = ""
    """How a reason puts it. Empty for one that only ever speaks against a turn."""


FEATURES = {
    "lateness": Feature(-0.5),
    "last": Feature(-0.5, "is the last turn"),
    "opens": Feature(-0.5, "opens the run"),
    "thought": Feature(-1.0),
    "tool_result": Feature(-2.0),
    "slight": Feature(-1.5),
    "speakers_first": Feature(0.5, "is this agent's first work"),
    "delegates": Feature(-1.0, "instructs another agent"),
    "delegated": Feature(1.0, "carries out an instruction"),
    "delegated_again": Feature(-0.5),
    "misses_instruction": Feature(0.5, "has little in common with the instruction"),
    "off_task": Feature(0.0),
    "misstates_task": Feature(0.5, "leaves out much of the task"),
    "acts": Feature(0.5, "runs code or a tool"),
    "first_act": Feature(0.5, "is the run's first action"),
    "call_fails": Feature(0.5, "makes a call that fails"),
    "changes": Feature(1.0, "calls a tool that changes something"),
    "earlier_attempt": Feature(-1.0),
    "reports_failure": Feature(0.5, "shows an error"),
    "assumes": Feature(1.0, "assumes or makes up something"),
    "claims_check": Feature(0.5, "says it checked, but runs nothing"),
    "replans": Feature(0.5, "drops the plan"),
    "concludes": Feature(0.0, "concludes the run"),
    "ungrounded": Feature(0.5, "brings in figures or names with no source"),
    "origin": Feature(1.0, "first states what the run ends on"),
    "first_setback": Feature(0.5, "comes just before the first setback"),
    "detected": Feature(0.5, "is flagged by a detector"),
}
SETTLED_AFTER = 3
"""Replies after which an agent that takes instructions is in its stride."""
TASK_COVERED = 0.6

_ASSUMES = re.compile(
    r"\b(?:assum(?:e|ed|ing|ption)|hypothetical|simulat(?:e|ed|ing)|placeholder|let's say|suppose|manually"
    r"|for (?:the sake of )?(?:demonstration|illustration)|my knowledge|best guess"
    r"|(?:sample|example|dummy|mock|synthetic) (?:data|values?))\b"
)
_SETBACK = re.compile(
    r"\b(?:irrelevant|unrelated|not relevant|incorrect|wrong|mistake|unable to|failed to|did not|could not|instead"
    r"|no (?:results?|progress)|(?:go|navigate|return) back|return to|stuck|stalled|unsuccessful"
    r"|try (?:again|another|a different))\b"
)
_CLAIMS_CHECK = re.compile(
    r"\b(?:have|been|after|upon|having) (?:\w+ly )?(?:verified|reviewed|confirmed|checked|reviewing|checking|searching)"
)
_REPLANS = re.compile(r"\A.{0,90}(?:replan|new plan|start over)", re.DOTALL)
_CONCLUDES = re.compile(r"\bterminate\b|final answer|in conclusion|task is (?:now )?complete")
_FACT = re.compile(r"\d[\d,.]*\d|(?<=[a-z,:*] )[A-Z][a-z]{2,}")
_WORD = re.compile(r"[^\W\d_]{4,}")

FeatureColumns = dict[str, np.ndarray]


@dataclass(frozen=True)
class TurnTable:
    """A row of features for each candidate turn of one trace."""

    turns: list[int]
    speakers: list[str]
    values: np.ndarray


def turn_table(trace: Trace) -> TurnTable:
    numbers = candidate_turns(trace)
    if not numbers:
        return TurnTable([], [], np.zeros((0, len(FEATURES))))
    turns = [trace.turns[number] for number in numbers]
    texts = [t.text if len(t.text) <= 2 * REACH else f"{t.text[:REACH]}\n{t.text[-REACH:]}" for t in turns]
    instructions = _instructions(turns)
    columns = _structure(turns, instructions, opens=numbers[0] == 0)
    columns |= _wording(texts, columns) | _overlap(texts, trace.task, instructions, columns)
    columns |= _facts(texts, trace.task, columns)
    columns |= _calls(trace, numbers)
    flagged = {turn for _, found in find_all(trace, DETECTORS) for turn in (found.span.start_turn, min(found.turns))}
    columns["detected"] = _column(number in flagged for number in numbers)
    return TurnTable(numbers, [turn.speaker for turn in turns], np.column_stack([columns[name] for name in FEATURES]))


def _column(values: Iterable[float]) -> np.ndarray:
    return np.fromiter(values, float)


def _first(column: np.ndarray) -> np.ndarray:
    return column * (np.cumsum(column) == 1)


def _instructions(turns: list[Turn]) -> dict[int, int]:
    """For each turn that carries out an instruction, the place of that instruction."""
    found: dict[int, int] = {}
    latest = None
    for place, turn in enumerate(turns):
        if latest is not None and turn.kind in ("message", "tool_call") and turn.speaker == turns[latest].recipient:
            found[place] = latest
        elif turn.kind == "message" and turn.recipient:
            latest = place
    return found


def _structure(turns: list[Turn], instructions: dict[int, int], *, opens: bool) -> FeatureColumns:
    places = np.arange(len(turns))
    columns = {
        "last": 1.0 * (places == places[-1]),
        "opens": 1.0 * (places == 0) * opens,
        "thought": _column(turn.kind == "thought" for turn in turns),
        "tool_result": _column(turn.kind == "tool_result" for turn in turns),
        "slight": _column(t.kind in ("message", "thought") and len(t.text.strip()) < SUBSTANTIAL for t in turns),
        "delegates": 1.0 * np.isin(places, list(instructions.values())),
        "delegated": 1.0 * np.isin(places, list(instructions)),
        "acts": _column(t.kind == "tool_call" or (t.kind == "message" and bool(code_ranges(t.text))) for t in turns),
    }
    # Position is counted in turns of real work, so that it means the same in a terse log and a talkative one.
    work = 1 - np.max([columns[name] for name in ("opens", "thought", "tool_result", "slight", "delegates")], axis=0)
    own_earlier, done = np.zeros(len(turns)), Counter[str]()
    for place, turn in enumerate(turns):
        own_earlier[place] = done[turn.speaker]
        done[turn.speaker] += int(work[place])
    return columns | {
        "work": work,
        "lateness": np.log(np.maximum(np.cumsum(work), 1)),
        "speakers_first": work * (own_earlier == 0),
        "delegated_again": columns["delegated"] * (own_earlier >= SETTLED_AFTER),
        "first_act": _first(columns["acts"]),
    }


def _calls(trace: Trace, numbers: list[int]) -> FeatureColumns:
    failing = {call.turn for call in trace.structure.calls if call.error}
    changing = {call.turn for call in trace.structure.calls if not only_reads(call.tool)}
    last_start = max((attempt.first_turn for attempt in attempts_of(trace.turns, trace.structure)), default=0)
    return {
        "call_fails": _column(number in failing for number in numbers),
        "changes": _column(number in changing for number in numbers),
        "earlier_attempt": _column(number < last_start for number in numbers),
    }


def _wording(texts: list[str], columns: FeatureColumns) -> FeatureColumns:
    lowered = [text.lower() for text in texts]

    def says(pattern: re.Pattern[str]) -> np.ndarray:
        return _column(bool(pattern.search(text)) for text in lowered)

    work, spoken = columns["work"], 1 - columns["tool_result"]
    setback = np.append(says(_SETBACK) * spoken * (1 - columns["delegated"]), [0, 0])
    return {
        "reports_failure": _column(bool(FAILURE.search(text)) for text in texts) * spoken,
        "assumes": says(_ASSUMES) * work,
        "claims_check": says(_CLAIMS_CHECK) * work * (1 - columns["acts"]),
        "replans": says(_REPLANS),
        "concludes": says(_CONCLUDES) * work,
        "first_setback": _first(np.maximum(setback[1:-1], setback[2:]) * work),
    }


def _overlap(texts: list[str], task: str, instructions: dict[int, int], columns: FeatureColumns) -> FeatureColumns:
    words = [set(_WORD.findall(text.lower())) for text in texts]

    def missing(wanted: set[str], said: set[str]) -> float:
        return len(wanted - said) / max(1, len(wanted))

    task_words = set(_WORD.findall(task.lower()))
    off_task = _column(missing(task_words, said) for said in words)
    return {
        "off_task": off_task * columns["work"],
        "misstates_task": columns["opens"] * (off_task > 1 - TASK_COVERED),
        "misses_instruction": _column(
            missing(words[instructions[place]], said) if place in instructions else 0
            for place, said in enumerate(words)
        ),
    }


def _facts(texts: list[str], task: str, columns: FeatureColumns) -> FeatureColumns:
    """Numbers and proper names, traced to the turn that brings them in."""
    given = set(_FACT.findall(task))
    stated = [set(_FACT.findall(text)) - given for text in texts]
    new, known = [], set[str]()
    for facts in stated:
        new.append(facts - known)
        known |= facts
    working = np.flatnonzero(columns["work"])
    final = stated[working[-1] if len(working) else -1]
    unsourced = columns["work"] * (1 - columns["acts"]) * (1 - columns["delegated"])
    return {
        "ungrounded": _column(min(1, math.log1p(len(facts)) / 3) for facts in new) * unsourced,
        "origin": _column(len(facts & final) / max(1, len(final)) for facts in new),
    }
