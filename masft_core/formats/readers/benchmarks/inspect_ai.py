"""Inspect evaluation logs. A run is one sample in one epoch."""

import re
from typing import Any

from masft_core.errors import MasftError
from masft_core.formats.base import Document, Format, Run
from masft_core.formats.messages import decode, decode_all, turns_of
from masft_core.formats.messages.conversation import LOG
from masft_core.formats.messages.parts import result_text
from masft_core.formats.messages.tokens import tokens_of
from masft_core.formats.messages.values import dig, first, iso_time, mapping, readable, records, sequence, word
from masft_core.formats.readers.runs import attempts, head, make_run, named_apart, outcome_of
from masft_core.formats.readers.tracing.steps import Step
from masft_core.formats.readers.tracing.transcript import read_steps
from masft_core.formats.structure import Draft
from masft_core.model import Outcome, Turn

_ATTACHMENT = "attachment://"
_COMPLETED = re.compile(r"The .+ agent has completed its work\.")


def _is_sample(record: dict[str, Any]) -> bool:
    return record.keys() >= {"id", "epoch", "input", "target"} and not record.keys().isdisjoint(("messages", "events"))


def _is_log(record: dict[str, Any]) -> bool:
    return "task" in mapping(record.get("eval")) and not record.keys().isdisjoint(("samples", "plan", "status"))


def _resolved(value: Any, attachments: dict[str, Any]) -> Any:
    if isinstance(value, str) and value.startswith(_ATTACHMENT):
        return attachments.get(value.removeprefix(_ATTACHMENT), value)
    if isinstance(value, list):
        return [_resolved(item, attachments) for item in value]
    return {key: _resolved(item, attachments) for key, item in value.items()} if isinstance(value, dict) else value


def _solver_events(sample: dict[str, Any]) -> list[tuple[dict[str, Any], str]]:
    """Each event with the id of what encloses it. A scorer's are left out: they hold the expected answer."""
    found = []
    scoring: set[str] = set()
    stack = [(event, "") for event in reversed(records(sample.get("events")))]
    while stack:
        event, outer = stack.pop()
        begins = event.get("event") == "span_begin"
        parent = word(event.get("parent_id" if begins else "span_id")) or outer
        if event.get("event") == "step" and event.get("type") == "scorer":
            break
        if parent in scoring or (begins and event.get("type") in ("scorer", "scorers")):
            scoring.update([word(event.get("id"))] if begins else [])
            continue
        found.append((event, parent))
        # Older logs nest a tool's events in it.
        stack += [(inner, word(event.get("id"))) for inner in reversed(records(event.get("events")))]
    return found


def _replies(event: dict[str, Any]) -> list[dict[str, Any]]:
    return [mapping(choice.get("message")) for choice in records(dig(event, "output", "choices"))]


class _Copies:
    """A hand-off rewrites the sub-agent's replies and results into the conversation of the agent that called it."""

    def __init__(self, replies: list[Any], results: list[Any]) -> None:
        self._said = {message.text.strip() for message in decode_all(replies)}
        self._results = {result_text(result).strip() for result in results}

    def marked(self, messages: Any) -> list[Any]:
        """With each copy as bare text, which is shown as a note."""
        return [self._copied_text(item) or item for item in records(messages)]

    def _copied_text(self, item: dict[str, Any]) -> str:
        message = decode(item)
        if not message or item.get("source") == "input":
            return ""
        text = message.text.strip()
        if message.from_model:
            return text if item.get("source") == "generate" and text not in self._said else ""
        return text if message.from_user and (text in self._results or _COMPLETED.fullmatch(text)) else ""


def _prompt(event: dict[str, Any], pool: list[Any]) -> Any:
    """Newer logs keep each message once, in a pool, and a model call gives ranges of it."""
    ranges = [pair for pair in sequence(event.get("input_refs")) if list(map(type, sequence(pair))) == [int, int]]
    return event.get("input") or [message for start, end in ranges for message in pool[start:end]]


def _steps(sample: dict[str, Any], events: list[tuple[dict[str, Any], str]]) -> list[Step]:
    attachments = mapping(sample.get("attachments"))
    pool = sequence(dig(sample, "events_data", "messages") or sample.get("message_pool"))
    replies = [reply for event, _ in events for reply in _replies(event)]
    results = [event.get("result") for event, _ in events if event.get("event") == "tool"]
    copies = _Copies(_resolved(replies, attachments), _resolved(results, attachments))
    steps = [
        Step("\0", "", "sample", output={"messages": copies.marked(_resolved(sample.get("messages"), attachments))})
    ]
    for event, parent in events:
        kind, name = event.get("event"), word(first(event, "name", "function", "model"))
        step = Step(
            word(event.get("id")), parent or "\0", name, start=event.get("timestamp"), end=event.get("completed")
        )
        step.error = readable(dig(event, "error", "message") or event.get("error"))
        if kind == "span_begin":
            # The stock agent's name says nothing about its part in the run.
            step.agent = name if event.get("type") == "agent" and name != "react" else ""
            step.name = ""
        elif kind == "model":
            step.kind = "model"
            step.input = copies.marked(_resolved(_prompt(event, pool), attachments))
            step.output = _resolved(_replies(event), attachments)
            step.tokens = tokens_of(event.get("output"))
        elif kind == "tool":
            step.kind, step.call_id = "tool", step.id
            step.input, step.output = (_resolved(event.get(key), attachments) for key in ("arguments", "result"))
        else:
            continue
        steps.append(step)
    return steps


def _turns(sample: dict[str, Any]) -> list[Turn]:
    """The messages are the transcript, unless the events show work that they lack, such as a sub-agent's."""
    messages = records(_resolved(sample.get("messages"), mapping(sample.get("attachments"))))
    events = _solver_events(sample)
    calls = [event for event, _ in events if event.get("event") == "model" and any(_replies(event))]
    agents = {word(event.get("name")) for event, _ in events if event.get("type") == "agent"}
    replies = [number for number, message in enumerate(messages) if message.get("role") == "assistant"]
    if len(calls) > len(replies) or (calls and len(agents) > 1):
        return read_steps(_steps(sample, events)).turns
    tools = {word(event.get("id")): event for event, _ in events if event.get("event") == "tool"}
    timed = dict(zip(reversed(replies), reversed(calls), strict=False))
    turns, uncounted = turns_of(messages), dict(timed)
    for turn in turns:
        number = turn.source_step or 0
        if isinstance(turn, Draft) and number in uncounted:
            turn.tokens = tokens_of(uncounted.pop(number).get("output"))
        event = timed.get(number) or tools.get(word(messages[number].get("tool_call_id")), {})
        turn.time, turn.end_time = iso_time(event.get("timestamp")), iso_time(event.get("completed"))
    return turns


def _outcome(scores: dict[str, Any]) -> Outcome:
    """Only if the scorers agree."""
    verdicts = {outcome_of(dig(score, "value")) for score in scores.values()}
    return verdicts.pop() if len(verdicts) == 1 else "unknown"


def _run(log: dict[str, Any], sample: dict[str, Any], epochs: bool) -> Run:
    asked = _resolved(sample.get("input"), mapping(sample.get("attachments")))
    if isinstance(asked, list):
        asked = next((message.text for message in reversed(decode_all(asked)) if message.from_user), "")
    turns = _turns(sample) or turns_of({"role": "user", "content": asked})
    # Of an attempt that broke off, the log keeps the error.
    retries = records(sample.get("error_retries"))
    turns[:0] = [
        Turn(LOG, f"Error in attempt {number}: {readable(first(retry, 'message') or retry)}", "log")
        for number, retry in enumerate(retries, 1)
    ]
    if problem := dig(sample, "error", "message"):
        turns.append(Turn(LOG, f"Error: {readable(problem)}", "log"))
    if limit := mapping(sample.get("limit")):
        turns.append(Turn(LOG, f"Stopped at the {word(limit.get('type'))} limit of {word(limit.get('limit'))}", "log"))
    task = word(dig(log, "eval", "task"))
    task_id = f"{task}/{word(sample.get('id'))}".lstrip("/")
    scores = mapping(sample.get("scores")) or ({"score": sample["score"]} if sample.get("score") else {})
    verdicts = {
        name: {key: dig(score, key) for key in ("value", "answer", "explanation") if dig(score, key) is not None}
        for name, score in scores.items()
    }
    model = dig(log, "eval", "model") or dig(sample, "output", "model")
    return make_run(
        turns,
        [sample.get("id"), sample.get("epoch"), sample.get("messages") or sample.get("input")],
        "Inspect",
        name=f"{task_id} epoch {word(sample.get('epoch'))}" if epochs else task_id,
        task=readable(asked),
        outcome=_outcome(scores),
        meta={"task_id": task_id, "model": model, "benchmark": task, "epoch": sample.get("epoch")},
        reference={"Expected answer": sample.get("target"), "Scores": verdicts},
        parts=attempts(range(len(retries) + 1), len(turns)),
    )


def _read(document: Document) -> list[Run]:
    runs = []
    for log in records(document.data):
        samples = [log] if _is_sample(log) else records(log.get("samples"))
        samples.sort(key=lambda sample: (word(sample.get("id")).zfill(12), word(sample.get("epoch")).zfill(6)))
        epochs = any(sample.get("epoch") not in (1, None) for sample in samples)
        runs += [_run(log, sample, epochs) for sample in samples]
    if not runs:
        raise MasftError("this Inspect log holds no samples: the evaluation stopped early or did not log them")
    return named_apart(document, runs)


FORMAT = Format(
    "inspect",
    "Inspect",
    "An evaluation log, as `.eval` or JSON. Each sample and epoch is a trace.",
    lambda document: any(_is_log(record) or _is_sample(record) for record in head(document)),
    _read,
    # An attachment that a turn refers to is in that turn. The others describe tools, or belong to a scorer.
    ignored=("attachments", "store", "events.changes", "error_retries.traceback*", "error_retries.events"),
)
