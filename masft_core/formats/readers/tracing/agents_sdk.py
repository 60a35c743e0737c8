"""The traces of OpenAI's Agents SDK, as `export()` gives them to a tracing processor."""

from collections import defaultdict
from typing import Any

from masft_core.formats.base import Document, Format, Run
from masft_core.formats.messages.tokens import tokens_of
from masft_core.formats.messages.values import dig, first, mapping, readable, records, word
from masft_core.formats.readers.runs import head, named_apart, traced_run
from masft_core.formats.readers.tracing.steps import Step, StepKind
from masft_core.formats.readers.tracing.transcript import read_steps

_KINDS: dict[str, StepKind] = {
    "agent": "agent",
    "generation": "model",
    "response": "model",
    "function": "tool",
    "handoff": "handoff",
}


def _items(found: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """The SDK's own exporter sends batches under `data`, and people save a trace with its `spans`."""
    return [item for record in found for item in (record, *records(first(record, "data", "spans")))]


def _is_span(item: dict[str, Any]) -> bool:
    return "type" in mapping(item.get("span_data")) and "trace_id" in item


def _step(span: dict[str, Any]) -> Step:
    data = span["span_data"]
    kind = word(data.get("type"))
    step = Step(
        word(first(span, "id", "span_id")),
        word(span.get("parent_id")),
        word(data.get("name")) or kind,
        _KINDS.get(kind, "other"),
        span.get("started_at"),
        span.get("ended_at"),
        data.get("input"),
        first(data, "output", "response"),
        readable(dig(span, "error", "data", "error") or dig(span, "error", "message")),
        model=word(data.get("model")),
        tokens=tokens_of(data),
    )
    if kind == "agent":
        step.agent = step.name
    elif kind == "handoff":
        step.agent, step.tool = word(data.get("from_agent")), word(data.get("to_agent"))
    elif kind == "guardrail" and data.get("triggered"):
        step.output = {"guardrail": f"{step.name} was triggered"}
    elif kind == "custom" and not dig(data, "data", "sdk_span_type"):
        step.output = data.get("data")
    return step


def _read(document: Document) -> list[Run]:
    items = _items(records(document.data))
    about = {word(item.get("id")): item for item in items if item.get("object") == "trace"}
    traces: dict[str, dict[str, dict[str, Any]]] = defaultdict(dict)
    for span in filter(_is_span, items):
        # A processor may write a span when it starts and again when it ends.
        traces[word(span["trace_id"])][word(first(span, "id", "span_id"))] = span
    runs = []
    for trace_id, spans in traces.items():
        trace = about.get(trace_id, {})
        meta = {**mapping(trace.get("metadata")), "trace": trace_id, "session": trace.get("group_id")}
        transcript, payload = read_steps(list(map(_step, spans.values()))), [spans[key] for key in sorted(spans)]
        runs.append(traced_run(document, transcript, payload, "Agents SDK", word(trace.get("workflow_name")), meta))
    return named_apart(document, runs)


FORMAT = Format(
    "agents-sdk",
    "OpenAI Agents SDK spans",
    "What `trace.export()` and `span.export()` return, as JSON or JSONL.",
    lambda document: any(map(_is_span, _items(head(document))[:50])),
    _read,
    ignored=("span_data.tools", "model_config", "mcp_data", "error.message"),
)
