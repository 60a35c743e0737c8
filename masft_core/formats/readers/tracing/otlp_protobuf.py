"""OTLP's binary encoding, as the JSON that says the same."""

import base64
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

_FIRST_FIELD = b"\n"
_IDS = ("traceId", "spanId", "parentSpanId")
_RECORDS = {"resourceSpans": ("scopeSpans", "spans"), "resourceLogs": ("scopeLogs", "logRecords")}


def decoded(raw: bytes) -> dict[str, Any] | None:
    """An export request of spans or of logs, or several in a row. None if the bytes are neither."""
    body = raw if raw.startswith(_FIRST_FIELD) else b"".join(_frames(raw))
    if not body:
        return None
    from google.protobuf.message import DecodeError
    from opentelemetry.proto.logs.v1.logs_pb2 import LogsData
    from opentelemetry.proto.trace.v1.trace_pb2 import TracesData

    for kind in (TracesData, LogsData):
        with suppress(DecodeError):
            request = as_json(kind.FromString(body))
            records = list(_records(request))
            # The wire format has no signature, so logs and stray text can parse as spans that hold nothing.
            if records and all(record.keys() & {"startTimeUnixNano", "body", "eventName"} for record in records):
                return request
    return None


def as_json(message: Any) -> dict[str, Any]:
    """A parsed request, with its ids in hexadecimal."""
    from google.protobuf.json_format import MessageToDict

    request = MessageToDict(message, use_integers_for_enums=True)
    for record in _records(request):
        for holder in (record, *record.get("links", ())):
            holder.update({key: base64.b64decode(holder[key]).hex() for key in _IDS if key in holder})
    return request


def _frames(raw: bytes) -> Iterator[bytes]:
    """The collector's file exporter writes its length before each request."""
    at = 0
    while raw[at + 4 : at + 5] == _FIRST_FIELD and (end := at + 4 + int.from_bytes(raw[at : at + 4])) <= len(raw):
        yield raw[at + 4 : end]
        at = end


def _records(request: dict[str, Any]) -> Iterator[dict[str, Any]]:
    for resources, (scopes, records) in _RECORDS.items():
        for resource in request.get(resources, ()):
            for scope in resource.get(scopes, ()):
                yield from scope.get(records, ())
