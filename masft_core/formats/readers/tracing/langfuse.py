"""Langfuse traces: a download from its web page, or what its API returns."""

from collections import defaultdict
from typing import Any

from masft_core.formats.base import Document, Format, Run
from masft_core.formats.messages.exchanges import unwrapped
from masft_core.formats.messages.tokens import counted
from masft_core.formats.messages.values import first, is_blank, mapping, readable, records, sequence, word
from masft_core.formats.readers.runs import head, named_apart, traced_run
from masft_core.formats.readers.tracing.span_attributes import KINDS, describe, name_by_graph
from masft_core.formats.readers.tracing.steps import Step
from masft_core.formats.readers.tracing.transcript import read_steps

_TRACE_KEYS = ("traceId", "trace_id")
_PARENT_KEYS = ("parentObservationId", "parent_observation_id")


def _is_observation(record: dict[str, Any]) -> bool:
    typed = word(record.get("type")).isupper() and first(record, "startTime", "start_time")
    return bool(typed and (first(record, *_TRACE_KEYS) or any(key in record for key in _PARENT_KEYS)))


def _is_trace(record: dict[str, Any]) -> bool:
    if any(map(_is_observation, records(sequence(record.get("observations"))[:5]))):
        return True
    trace = mapping(record.get("trace")) or record
    return "id" in trace and "timestamp" in trace and bool(first(trace, "projectId", "htmlPath", "html_path"))


def _entries(found: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """The API wraps each page of results in `data`."""
    return [entry for record in found for entry in records(record.get("data")) or [record]]


def _detect(document: Document) -> bool:
    return any(_is_observation(entry) or _is_trace(entry) for entry in _entries(head(document))[:50])


def _step(observation: dict[str, Any]) -> Step:
    step = Step(
        word(observation.get("id")),
        word(first(observation, *_PARENT_KEYS)),
        word(observation.get("name")),
        KINDS.get(word(observation.get("type")).lower(), "other"),
        first(observation, "startTime", "start_time"),
        first(observation, "endTime", "end_time"),
        observation.get("input"),
        observation.get("output"),
        model=word(observation.get("model")),
        tokens=counted(first(observation, "usage", "usageDetails", "usage_details")),
    )
    if observation.get("level") == "ERROR":
        step.error = readable(first(observation, "statusMessage", "status_message")) or "no details recorded"
    metadata = mapping(unwrapped(observation.get("metadata")))
    name_by_graph(step, metadata)
    describe(step, mapping(unwrapped(metadata.get("attributes"))), [])
    return step


def _score(score: dict[str, Any]) -> Any:
    value = first(score, "stringValue", "value")
    return f"{readable(value)} ({comment})" if (comment := word(score.get("comment"))) else value


def _run(document: Document, trace_id: str, trace: dict[str, Any], observations: dict[str, dict[str, Any]]) -> Run:
    steps = [_step(observation) for observation in observations.values()]
    # The trace's own input and output stand around all of its observations.
    root = Step("\0", "", word(trace.get("name")), input=trace.get("input"), output=trace.get("output"))
    root.start = None if steps else trace.get("timestamp")
    for step in steps:
        step.parent_id = step.parent_id if step.parent_id in observations else root.id
    meta = {"trace": trace_id, "session": trace.get("sessionId"), "release": trace.get("release")}
    # Scores are somebody's judgement of the run, on scales of their own.
    scores = {word(item.get("name")): _score(item) for item in records(trace.get("scores"))}
    keys = ("id", "name", "input", "output")
    payload = [
        [record.get(key) for key in keys] for record in (trace, *map(observations.get, sorted(observations))) if record
    ]
    title = root.name or next((step.name for step in steps if step.parent_id == root.id), "")
    transcript = read_steps([root, *steps])
    return traced_run(document, transcript, payload, "Langfuse", title, meta, reference={"Langfuse scores": scores})


def _read(document: Document) -> list[Run]:
    traces: dict[str, dict[str, Any]] = {}
    observations: dict[str, dict[str, dict[str, Any]]] = defaultdict(dict)
    for entry in _entries(records(document.data)):
        if _is_observation(entry):
            trace_id, found = word(first(entry, *_TRACE_KEYS)), [entry]
            traces.setdefault(trace_id, {})
        else:
            trace = mapping(entry.get("trace")) or entry
            found = records(trace.get("observations")) + (
                records(entry.get("observations")) if trace is not entry else []
            )
            trace_id = word(trace.get("id")) or next((word(first(item, *_TRACE_KEYS)) for item in found), "")
            traces[trace_id] = trace
        for number, observation in enumerate(found):
            # A download holds each observation twice, once without its text.
            merged = observations[trace_id].setdefault(word(observation.get("id")) or str(number), {})
            merged.update({key: value for key, value in observation.items() if not is_blank(value)})
    return named_apart(document, (_run(document, key, trace, observations[key]) for key, trace in traces.items()))


FORMAT = Format(
    "langfuse",
    "Langfuse",
    "A trace downloaded as JSON, or the traces or observations that the API returns.",
    _detect,
    _read,
)
