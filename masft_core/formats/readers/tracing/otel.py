"""OpenTelemetry: the spans and log records of one trace, from one file or several, are one run."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

from masft_core.errors import MasftError
from masft_core.formats.base import Document, Format, MultiFile, Run
from masft_core.formats.messages.values import dig, first, records, whole_number
from masft_core.formats.readers.runs import head, named_apart, traced_run
from masft_core.formats.readers.tracing.mlflow import assessed
from masft_core.formats.readers.tracing.span_records import (
    LOG_TIMES,
    STARTS,
    event_of,
    identity_of,
    is_log,
    span_id_of,
    spans_in,
    step_of,
    time_of,
    trace_id_of,
    without_case,
)
from masft_core.formats.readers.tracing.steps import Step
from masft_core.formats.readers.tracing.transcript import read_steps
from masft_core.text.plurals import count

_REQUESTS = ("resourceSpans", "resource_spans", "resourceLogs", "resource_logs")
_LONGEST_BATCH = 512
_DROPPED = ("droppedAttributesCount", "dropped_attributes_count", "dropped_attributes")


def _detect(document: Document) -> bool:
    if any(first(record, *_REQUESTS) for record in head(document)):
        return True
    data = document.data[:50] if isinstance(document.data, list) else document.data
    return any(first(span, *STARTS) for span, _ in islice(spans_in(data), 20))


@dataclass(slots=True)
class _Trace:
    spans: dict[str, dict[str, Any]] = field(default_factory=dict)
    logs: dict[str, list[dict[str, Any]]] = field(default_factory=dict)
    """By the id of their span."""
    service: str = ""
    assessments: list[dict[str, Any]] = field(default_factory=list)
    batches: list[list[Any]] = field(default_factory=list)
    """The payload of what each file holds of it."""

    def add_log(self, span_id: str, record: dict[str, Any]) -> None:
        logs = self.logs.setdefault(span_id, [])
        if record not in logs[-_LONGEST_BATCH:] or not first(record, *LOG_TIMES):
            logs.append(record)

    def clashes(self, other: "_Trace") -> bool:
        shared = ((self.spans[key], span) for key, span in other.spans.items() if key in self.spans)
        return any(identity_of(one) != identity_of(same_id) for one, same_id in shared)

    def take_in(self, batch: "_Trace") -> None:
        self.spans |= batch.spans
        for span_id, logs in batch.logs.items():
            for record in logs:
                self.add_log(span_id, record)
        self.service, self.assessments = batch.service or self.service, batch.assessments or self.assessments
        self.batches.append(batch.payload())

    def payload(self) -> list[Any]:
        found: dict[str, Any] = self.spans or self.logs
        return [found[span_id] for span_id in sorted(found)]

    def steps(self) -> list[Step]:
        """A model call whose span is not here is known from its log records alone."""
        logs_of: dict[str, list[dict[str, Any]]] = defaultdict(list)
        for span_id, logs in self.logs.items():
            logs_of[without_case(span_id)] += logs
        spans = {without_case(span_id): span for span_id, span in self.spans.items()}
        steps = [step_of(span, logs_of.get(span_id, [])) for span_id, span in spans.items()]
        for span_id, logs in logs_of.items():
            for call in _model_calls(logs) if span_id not in spans else ():
                start, end = (time_of(record, LOG_TIMES) for record in (call[0], call[-1]))
                steps.append(step_of({"name": "chat", "start_time": start, "end_time": end}, call))
        return steps


def _model_calls(logs: list[dict[str, Any]]) -> Iterator[list[dict[str, Any]]]:
    call: list[dict[str, Any]] = []
    for record in logs:
        if (name := event_of(record)[0]).startswith("gen_ai."):
            call.append(record)
        if name.startswith("gen_ai.c"):  # the reply, or one event for the whole call
            yield call
            call = []
    if call:
        yield call


def _traces(document: Document) -> dict[str, _Trace]:
    traces: dict[str, _Trace] = defaultdict(_Trace)
    for record, service in spans_in(document.data):
        trace = traces[trace_id_of(record)]
        if is_log(record):
            trace.add_log(span_id_of(record), record)
        else:
            span_id = span_id_of(record)
            if not span_id.strip("0") and trace.spans.get(span_id, record) != record:
                document.warnings.append("Several spans have the invalid id 0, and only the last of them was read.")
            trace.spans[span_id] = record  # an exporter that retries sends a record twice
        if service and not service.startswith("unknown_service"):
            trace.service = service
    for record in records(first(document.data, "traces") or document.data):
        if assessments := records(dig(record, "info", "assessments")):
            for span, _ in islice(spans_in(record), 1):
                traces[trace_id_of(span)].assessments = assessments
    return traces


def _joined(documents: Sequence[Document]) -> list[tuple[str, _Trace]]:
    """Batches of one trace make one run. Files whose ids are made up can clash instead, and then stay apart."""
    by_id: dict[str, list[_Trace]] = defaultdict(list)
    for document in documents:
        for written_id, batch in _traces(document).items():
            trace_id = without_case(written_id)
            if not (whole := next((trace for trace in by_id[trace_id] if not trace.clashes(batch)), None)):
                by_id[trace_id].append(whole := _Trace())
            whole.take_in(batch)
    return [(trace_id, trace) for trace_id, traces in by_id.items() for trace in traces]


def _shows_work(steps: list[Step]) -> bool:
    return any(step.kind != "other" or step.input or step.output for step in steps)


def _run(document: Document, trace_id: str, trace: _Trace, steps: list[Step]) -> Run:
    if dropped := sum(whole_number(first(span, *_DROPPED)) or 0 for span in trace.spans.values()):
        document.warnings.append(
            f"The tracer dropped {count(dropped, 'attribute')} at its limit, so messages may be missing. "
            "Raise OTEL_SPAN_ATTRIBUTE_COUNT_LIMIT."
        )
    meta = {"trace": trace_id, "service": trace.service}
    reference = assessed(trace.assessments, document)
    transcript = read_steps(steps)
    return traced_run(document, transcript, trace.payload(), "OpenTelemetry", trace.service, meta, reference=reference)


def _read(documents: Sequence[Document]) -> list[Run]:
    traces, document = _joined(documents), documents[0]
    runs = []
    for trace_id, trace in traces:
        if _shows_work(steps := trace.steps()):
            runs.append(_run(document, trace_id, trace, steps))
            runs[-1].pieces = trace.batches if len(trace.batches) > 1 else ()
            runs[-1].ties = [trace_id] if trace_id else []
    runs = named_apart(document, runs)
    if not runs:
        raise MasftError("its spans hold no model calls, tool calls or agents")
    if len(runs) < len(traces):
        document.warnings.append(
            f"Left out {len(traces) - len(runs)} of {len(traces)} traces that show no agent's work."
        )
    return runs


def _ties(document: Document) -> set[str]:
    found = {trace_id_of(record) for record, _ in spans_in(document.data)} if _detect(document) else set()
    return {without_case(trace_id) for trace_id in found if trace_id.strip("0")}


FORMAT = Format(
    "otel",
    "OpenTelemetry",
    "OTLP spans or logs as JSON or protobuf, a Tempo, Jaeger, Zipkin or MLflow export, or a span dump, with GenAI, "
    "OpenInference, Traceloop or Vercel AI SDK keys.",
    _detect,
    lambda document: _read([document]),
    ignored=("exception.stacktrace", "spans.warnings", "spans.name"),
    multi_file=MultiFile(_ties, _read),
)
