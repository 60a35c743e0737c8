"""OTLP over HTTP, with that protocol's own answers, and the thread that makes traces of what arrives."""

import asyncio
import gzip
import io
import threading
import zlib
from collections.abc import Iterator
from contextlib import contextmanager

import orjson
from google.protobuf.message import DecodeError
from opentelemetry.proto.collector.logs.v1 import logs_service_pb2 as otlp_logs
from opentelemetry.proto.collector.trace.v1 import trace_service_pb2 as otlp
from starlette.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.routing import Route

from masft_core.errors import MasftError, StorageError
from masft_core.formats.readers.tracing import otlp_protobuf
from masft_core.importing.live import collecting, receiving
from masft_core.web.http import host
from masft_core.web.http.routes import UNEXPECTED, json_response, log

MAX_BYTES = 20_000_000
"""Of a request, also once it is unpacked."""
MOST_AT_ONCE = 8
UPLOAD_SECONDS = 30
POLL_SECONDS, PAUSE_AFTER_FAILURE_SECONDS = 0.25, 10.0
PROTOBUF, JSON = "application/x-protobuf", "application/json"

_slots = threading.BoundedSemaphore(MOST_AT_ONCE)
_TOO_LARGE = f"A request may have {MAX_BYTES // 1_000_000} MB. Lower OTEL_BSP_MAX_EXPORT_BATCH_SIZE."
_INVALID_IDS = "A trace id needs 32 hexadecimal digits and a span id 16, and neither may be all zeros."
_TOO_MANY = "Spans are arriving faster than they can be read. Send them again later."


class _RefusalError(Exception):
    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


async def _export(request: Request) -> Response:
    kind = request.headers.get("content-type", "").partition(";")[0].strip().lower()
    try:
        await run_in_threadpool(_require_token, request)
        packing = request.headers.get("content-encoding", "identity").strip().lower()
        if kind not in (PROTOBUF, JSON) or packing not in ("identity", "gzip"):
            raise _RefusalError(415, f"Send {PROTOBUF} or {JSON}, plain or with gzip.")
        if not _slots.acquire(blocking=False):
            raise _RefusalError(429, _TOO_MANY)
        try:
            body = await asyncio.wait_for(_body(request), UPLOAD_SECONDS)
            return await run_in_threadpool(
                _store, body, kind, packing == "gzip", request.url.path == receiving.LOGS_ROUTE
            )
        finally:
            _slots.release()
    except _RefusalError as error:
        return _failure(error.status, str(error), kind)
    except (TimeoutError, ClientDisconnect):
        return _failure(408, "The request did not arrive whole.", kind)
    except MasftError as error:
        return _failure(503 if isinstance(error, StorageError) else 400, str(error), kind)
    except Exception:
        log.exception("%s failed", request.url.path)
        return _failure(500, UNEXPECTED, kind)


def _require_token(request: Request) -> None:
    server = host.current()
    scheme, _, token = request.headers.get("authorization", "").partition(" ")
    if server.needs_sign_in and not (scheme.lower() == "bearer" and receiving.is_token(server.workspace.store, token)):
        raise _RefusalError(401, "This server takes traces only with its token. A lead makes one on the Import page.")


async def _body(request: Request) -> bytes:
    body, size = bytearray(), 0
    # Read to the end even so: a sender that is cut off sees a broken connection, and tries again.
    async for chunk in request.stream():
        if (size := size + len(chunk)) <= MAX_BYTES:
            body += chunk
    if size > MAX_BYTES:
        raise _RefusalError(413, _TOO_LARGE)
    return bytes(body)


def _store(body: bytes, kind: str, is_packed: bool, is_logs: bool) -> Response:
    try:
        if is_packed and len(body := gzip.GzipFile(fileobj=io.BytesIO(body)).read(MAX_BYTES + 1)) > MAX_BYTES:
            raise _RefusalError(413, _TOO_LARGE)
        request_type = otlp_logs.ExportLogsServiceRequest if is_logs else otlp.ExportTraceServiceRequest
        request = orjson.loads(body) if kind == JSON else otlp_protobuf.as_json(request_type.FromString(body))
        batches, rejected = receiving.batches_in(request, receiving.LOGS if is_logs else receiving.SPANS)
    except (OSError, EOFError, zlib.error, orjson.JSONDecodeError, orjson.JSONEncodeError, DecodeError) as error:
        raise MasftError(f"The request cannot be decoded: {error}") from error
    if batches and not host.current().workspace.session().call(receiving.receive, batches):
        raise _RefusalError(429, _TOO_MANY)
    if kind == JSON:
        partly = {"rejectedLogRecords" if is_logs else "rejectedSpans": rejected, "errorMessage": _INVALID_IDS}
        return json_response({"partialSuccess": partly} if rejected else {})
    # The answer for logs has the same field numbers.
    partial = otlp.ExportTracePartialSuccess(rejected_spans=rejected, error_message=_INVALID_IDS) if rejected else None
    return Response(otlp.ExportTraceServiceResponse(partial_success=partial).SerializeToString(), media_type=PROTOBUF)


def _failure(status: int, message: str, kind: str) -> Response:
    if kind == PROTOBUF:
        # The protocol asks for a google.rpc.Status, whose message has the same field number as this one's.
        body = otlp.ExportTracePartialSuccess(error_message=message).SerializeToString()
        response = Response(body, status, media_type=PROTOBUF)
    else:
        response = json_response({"message": message}, status)
    if status in (429, 503):
        response.headers["Retry-After"] = "1"
    if status == 401:
        response.headers["WWW-Authenticate"] = "Bearer"
    return response


@contextmanager
def collector(server: host.Host) -> Iterator[None]:
    stopping = threading.Event()

    def work() -> None:
        pause = POLL_SECONDS
        while not stopping.wait(pause):
            try:
                pause = 0 if collecting.collect(server.workspace.session()) else POLL_SECONDS
            except Exception:
                log.exception("Spans that have arrived could not be made into traces. They are kept.")
                pause = PAUSE_AFTER_FAILURE_SECONDS

    thread = threading.Thread(target=work, name="masft-live", daemon=True)
    thread.start()
    try:
        yield
    finally:
        stopping.set()
        thread.join()


ROUTES = [Route(path, _export, methods=["POST"]) for path in (receiving.TRACES_ROUTE, receiving.LOGS_ROUTE)]
