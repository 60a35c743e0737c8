"""What every reader does to hand over a run."""

from collections import Counter
from collections.abc import Iterable
from itertools import pairwise
from pathlib import PurePosixPath
from typing import Any

from masft_core.formats.base import Document, Run
from masft_core.formats.messages.dialects import USER_ROLES
from masft_core.formats.messages.parts import arguments_text
from masft_core.formats.messages.values import first, is_blank, parsed, readable, records, word
from masft_core.formats.readers.tracing.transcript import StepTranscript
from masft_core.model import ExpectedAction, Outcome, ParsedTrace, PartKind, RunPart, Trace, Turn

_HEAD = 50
_VERDICTS = ("resolved", "is_correct", "correct", "success", "passed", "outcome", "reward")
_ANSWERS = (
    "ground_truth",
    "expected_answer",
    "expected_output",
    "expected",
    "gold_answer",
    "gold",
    "reference",
    "ideal",
)
SESSION_KEYS = ("session_id", "conversation_id", "trace_id", "thread_id", "run_id")
GRADING_KEYS = frozenset((*_VERDICTS, *_ANSWERS))


def head(document: Document) -> list[dict[str, Any]]:
    """The first few records, or the one object: enough to tell a format by."""
    return records(document.data[:_HEAD] if isinstance(document.data, list) else document.data)


def make_run(
    turns: list[Turn],
    payload: Any,
    system: str,
    *,
    name: str = "",
    task: str = "",
    outcome: Outcome = "unknown",
    meta: dict[str, Any] | None = None,
    reference: dict[str, Any] | None = None,
    parts: Iterable[RunPart] = (),
) -> Run:
    """The task is the user's first message unless one is given. Blank facts are left out."""
    facts = {key: text for key, value in (meta or {}).items() if (text := word(value))}
    answers = {title: readable(value) for title, value in (reference or {}).items() if not is_blank(value)}
    trace = Trace(turns, name, system, task.strip() or first_request(turns), outcome, facts)
    trace.structure.parts += parts
    return Run(ParsedTrace(trace, answers), payload)


def first_request(turns: list[Turn]) -> str:
    asked = (turn.text.strip() for turn in turns if turn.kind == "message" and turn.speaker.lower() in USER_ROLES)
    return next(filter(None, asked), "")


def consecutive(kind: PartKind, starts: Iterable[tuple[int, str]], n_turns: int) -> list[RunPart]:
    """Parts that each last until the next one starts."""
    edges = pairwise([*starts, (n_turns, "")])
    return [RunPart(kind, name, start, end - 1) for (start, name), (end, _) in edges if start < end]


def attempts(starts: Iterable[int], n_turns: int) -> list[RunPart]:
    """Empty for a run that never starts over."""
    parts = consecutive("attempt", ((start, f"Attempt {n}") for n, start in enumerate(starts, 1)), n_turns)
    return parts if len(parts) > 1 else []


def named_apart(document: Document, found: Iterable[Run]) -> list[Run]:
    """The runs that have turns, numbered wherever several of one file would share a name."""
    runs = [run for run in found if run.reading.trace.turns]
    totals = Counter(run.reading.trace.name for run in runs)
    numbers: Counter[str] = Counter()
    for trace in (run.reading.trace for run in runs):
        if totals[trace.name] > 1:
            numbers[trace.name] += 1
            trace.name = f"{trace.name or PurePosixPath(document.path).stem} #{numbers[trace.name]}"
    return runs


def outcome_of(verdict: Any) -> Outcome:
    """From a grader's verdict or a reward. Partial credit is neither success nor failure."""
    text = word(verdict).lower()
    if text in ("true", "1", "1.0", "c", "correct", "yes", "pass", "passed", "success", "resolved"):
        return "success"
    if text in ("false", "0", "0.0", "i", "n", "incorrect", "no", "fail", "failed", "failure", "unresolved"):
        return "failure"
    return "unknown"


def graded(record: Any) -> tuple[Outcome, dict[str, Any]]:
    """The verdict and the expected answer that a team's own harness stored beside the messages."""
    return outcome_of(first(record, *_VERDICTS)), {"Expected answer": first(record, *_ANSWERS)}


def expected_actions(actions: Any) -> list[ExpectedAction]:
    return [
        ExpectedAction(tool, arguments_text(parsed(first(action, "arguments", "kwargs"))))
        for action in records(actions)
        if (tool := word(first(action, "tool", "name")))
    ]


def task_id_of(record: Any) -> str:
    return word(first(record, "task_id", "instance_id", "question_id", "problem_id"))


def facts_of(record: Any, model: str = "") -> dict[str, Any]:
    """The arguments of `make_run` that a team's own harness may have stored beside the messages."""
    outcome, reference = graded(record)
    task = first(record, "task", "question", "problem_statement", "problem", "instruction")
    task_id = task_id_of(record)
    return {
        "name": word(first(record, "title", "name"))
        or task_id
        or word(first(record, "id", "custom_id", *SESSION_KEYS)),
        "task": task if isinstance(task, str) else "",
        "outcome": outcome,
        "meta": {"model": first(record, "model", "model_name") or model, "task_id": task_id},
        "reference": reference,
    }


def turn_of_step(turns: list[Turn], step: int) -> int | None:
    """The turn that stands for one of the source's messages: what it says or does, rather than its reasoning."""
    numbers = [number for number, turn in enumerate(turns) if turn.source_step == step]
    return min(numbers, key=lambda number: turns[number].kind == "thought", default=None)


def traced_run(
    document: Document,
    transcript: StepTranscript,
    payload: Any,
    system: str,
    title: str,
    meta: dict[str, Any],
    **rest: Any,
) -> Run:
    """A run from a tracing tool, whose `meta` holds the tool's own id for it as `trace`."""
    if transcript.unrecorded:
        document.warnings.append("Some model calls were traced without their text. Turn on content capture to see it.")
    if transcript.cut_short:
        document.warnings.append(
            "The tracer cut some messages short, and only their start is shown. "
            "Raise its limit for a value's length, such as OTEL_ATTRIBUTE_VALUE_LENGTH_LIMIT."
        )
    name = f"{title or transcript.root} {word(meta.get('trace'))[-8:]}".strip()
    meta = {"model": transcript.model, **meta}
    return make_run(transcript.turns, payload, system, name=name, task=transcript.task, meta=meta, **rest)
