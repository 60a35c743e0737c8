"""Spans and log records, out of the containers that collectors, back ends and SDKs write."""

import base64
import binascii
import re
from collections.abc import Iterator
from typing import Any

from masft_core.formats.messages.values import (
    TimeUnit,
    dig,
    epoch_time,
    first,
    mapping,
    parsed,
    readable,
    records,
    seconds,
    word,
)
from masft_core.formats.readers.tracing.span_attributes import SpanEvent, describe
from masft_core.formats.readers.tracing.steps import Step

_HOLDERS = (
    *("resourceSpans", "resource_spans", "batches", "scopeSpans", "scope_spans", "instrumentationLibrarySpans"),
    *("resourceLogs", "resource_logs", "scopeLogs", "scope_logs", "logRecords", "log_records"),
    *("spans", "child_spans", "data", "result", "trace", "traces"),
)
_SPAN_IDS = ("spanId", "spanID", "span_id", "context.span_id")
_TRACE_IDS = ("traceId", "traceID", "trace_id", "context.trace_id")
_PARENT_IDS = ("parentSpanId", "parentSpanID", "parent_span_id", "parent_id", "parentId")
_CONTEXTS = ("context", "spanContext", "_spanContext")
_HEX = re.compile(r"[0-9A-Fa-f]+")
_NAMES = ("name", "operationName", "span_name")
_ATTRIBUTES = ("attributes", "tags", "span_attributes")
STARTS = ("startTimeUnixNano", "start_time_unix_nano", "start_time", "startTime", "timestamp")
_ENDS = ("endTimeUnixNano", "end_time_unix_nano", "end_time", "endTime")
LOG_TIMES = ("timeUnixNano", "time_unix_nano", "observedTimeUnixNano", "observed_time_unix_nano", "timestamp")
_TELLING = frozenset((*_HOLDERS, *_SPAN_IDS, *_CONTEXTS, "localEndpoint", "body", "eventName"))
"""An object with none of these keys is no record and holds none."""


def span_id_of(record: dict[str, Any]) -> str:
    zipkin = record.get("id") if "localEndpoint" in record else None
    return _id(first(record, *_SPAN_IDS) or first(first(record, *_CONTEXTS), *_SPAN_IDS) or zipkin)


def without_case(hex_id: str) -> str:
    """Ids are read as they are written, since a trace's own id hashes its spans in their order."""
    return hex_id.lower() if _HEX.fullmatch(hex_id) else hex_id


def identity_of(span: dict[str, Any]) -> tuple[str, int]:
    """What is the same in every copy of a span, whichever tool wrote it."""
    return word(first(span, *_NAMES)), int(seconds(time_of(span, STARTS)) or 0)


def is_log(record: dict[str, Any]) -> bool:
    return ("body" in record or "eventName" in record) and not first(record, *_NAMES)


def _is_placed(log: dict[str, Any]) -> bool:
    """A program that exports logs and no spans gives its records a time, and no ids."""
    return bool(span_id_of(log) or first(log, *LOG_TIMES[:-1]))


def _id(value: Any) -> str:
    """Hexadecimal, whether it came as that, as base64 or as a number."""
    if isinstance(value, int):
        return f"{value:x}"
    text = word(value)
    try:
        return base64.b64decode(text, validate=True).hex() if text.endswith("=") else text.removeprefix("0x")
    except (binascii.Error, ValueError):
        return text


def spans_in(value: Any, service: str = "", depth: int = 0) -> Iterator[tuple[dict[str, Any], str]]:
    """Every span and log record, with the name of its service."""
    for record in [value] if isinstance(value, dict) else value if isinstance(value, list) and depth < 200 else []:
        if isinstance(record, list):
            yield from spans_in(record, service, depth + 1)
        if not isinstance(record, dict) or _TELLING.isdisjoint(record):
            continue
        resource = mapping(record.get("resource"))
        named = word(_attributes(resource.get("attributes", resource)).get("service.name")) or service
        if (span_id_of(record) and first(record, *_NAMES)) or (is_log(record) and _is_placed(record)):
            yield record, word(dig(record, "localEndpoint", "serviceName")) or named
        for key in _HOLDERS:
            if key in record:
                processes = list(mapping(record.get("processes")).values())
                yield from spans_in(
                    record[key], word(dig(processes[0], "serviceName")) if processes else named, depth + 1
                )


def _attributes(value: Any) -> dict[str, Any]:
    """Dotted keys with plain values."""
    value = parsed(value)
    if isinstance(value, list):
        return {word(item.get("key")): _plain(item.get("value")) for item in records(value)}
    flat = dict(mapping(value))
    nested = [(key, item) for key, item in flat.items() if "." not in key and isinstance(item, dict)]
    while nested:  # Phoenix nests the keys at each dot
        prefix, inner = nested.pop()
        for key, item in inner.items():
            flat[f"{prefix}.{key}"] = item
            if isinstance(item, dict) and prefix.count(".") < 2:
                nested.append((f"{prefix}.{key}", item))
    return flat


def _plain(value: Any) -> Any:
    if not isinstance(value, dict) or len(value) > 1:
        return value
    for kind, inner in value.items():
        if kind in ("arrayValue", "array_value"):
            return [_plain(item) for item in records(dig(inner, "values"))]
        if kind in ("kvlistValue", "kvlist_value"):
            return _attributes(dig(inner, "values"))
        return inner if kind.lower().endswith("value") else value
    return None


def event_of(record: dict[str, Any]) -> SpanEvent:
    fields = {**_attributes(first(record, "attributes", "fields")), **mapping(parsed(_plain(record.get("body"))))}
    return word(first(record, "name", "eventName", "event_name") or first(fields, "event.name", "event")), fields


def step_of(span: dict[str, Any], logs: list[dict[str, Any]]) -> Step:
    attributes = _attributes(first(span, *_ATTRIBUTES))
    attributes |= {key.removeprefix("attributes."): span[key] for key in span if key.startswith("attributes.")}
    attributes.setdefault("openinference.span.kind", span.get("span_kind") if "context" in span else None)
    parent = first(span, *_PARENT_IDS) or first(first(span, "parent", "parentSpanContext"), *_SPAN_IDS)
    parent = parent or next((item.get("spanID") for item in records(span.get("references"))), None)
    ids = without_case(span_id_of(span)), without_case(_id(parent))
    step = Step(*ids, word(first(span, *_NAMES)), start=time_of(span, STARTS), end=_end(span))
    events = [event_of(item) for item in records(parsed(first(span, "events", "span_events", "logs"))) + logs]
    # Zipkin keeps an event as JSON in an annotation.
    annotated = (mapping(parsed(annotation.get("value"))) for annotation in records(span.get("annotations")))
    describe(step, attributes, events + [(name, mapping(event[name])) for event in annotated for name in event])
    _note_error(step, span, attributes)
    return step


def _note_error(step: Step, span: dict[str, Any], attributes: dict[str, Any]) -> None:
    status = mapping(span.get("status"))
    code = word(first(status, "code", "status_code") or span.get("status_code") or attributes.get("otel.status_code"))
    kind = word(attributes.get("error.type"))
    if code == "2" or "error" in code.lower() or kind or attributes.get("error") is True:
        said = first(status, "message", "description") or span.get("status_message")
        said = said or attributes.get("otel.status_description")
        if "localEndpoint" in span:
            said = said or attributes.get("error")
        step.error = readable(said) or step.error or kind or "no details recorded"


def time_of(record: dict[str, Any], keys: tuple[str, ...]) -> str | None:
    """The time under the first of these keys, as ISO 8601 text."""
    key = next((key for key in keys if first(record, key) is not None), "")
    value = record.get(key)
    if isinstance(value, list) and len(value) == 2 and all(isinstance(item, int) for item in value):
        return epoch_time(value[0] * 10**9 + value[1], "ns")  # the JavaScript SDK's seconds and nanoseconds
    return epoch_time(value, _unit(record, key))


def _unit(record: dict[str, Any], key: str) -> TimeUnit:
    if "context.span_id" in record:  # Phoenix's data frame, as pandas writes it
        return "ms"
    if key in ("startTime", "endTime", "timestamp"):  # Jaeger, Zipkin and the JavaScript SDK's console
        return "us"
    return "ns"  # OTLP, the Python SDK and MLflow


def _end(span: dict[str, Any]) -> str | None:
    """Jaeger and Zipkin give a duration in microseconds instead."""
    end, duration = time_of(span, _ENDS), span.get("duration")
    if end is None and isinstance(duration, int | float) and (start := seconds(time_of(span, STARTS))):
        return epoch_time(start + min(duration, 1e15) / 1e6, "s")
    return end


def trace_id_of(record: dict[str, Any]) -> str:
    return _id(first(record, *_TRACE_IDS) or first(first(record, *_CONTEXTS), *_TRACE_IDS))
