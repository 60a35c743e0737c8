"""What an OpenTelemetry exporter sends, sorted by run and stored."""

import hashlib
import re
import secrets
import time
from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

import orjson

from masft_core.errors import MasftError
from masft_core.formats.messages.values import records, whole_number
from masft_core.formats.readers.tracing.span_records import event_of, span_id_of, trace_id_of
from masft_core.importing.traces.to_store import source_id_of
from masft_core.runtime.operations import Context, operation
from masft_core.store import group_commit
from masft_core.store.content import live_batches
from masft_core.store.content.live_batches import LiveBatch
from masft_core.store.labels import history
from masft_core.store.labels.settings import Setting
from masft_core.store.store import Store

TRACES_ROUTE, LOGS_ROUTE = "/v1/traces", "/v1/logs"
MOST_WAITING_BYTES = 200_000_000

_TOKEN = Setting("live_token_hash", "")
_PARENT_IS_REMOTE = 0x300
_TRACE_ID, _SPAN_ID = re.compile(r"(?!0+$)[0-9a-f]{32}"), re.compile(r"(?!0+$)[0-9a-f]{16}")


class RequestKeys(NamedTuple):
    """The levels of an export request."""

    resources: str
    scopes: str
    records: str


SPANS = RequestKeys("resourceSpans", "scopeSpans", "spans")
LOGS = RequestKeys("resourceLogs", "scopeLogs", "logRecords")


def batches_in(request: object, keys: RequestKeys = SPANS) -> tuple[list[LiveBatch], int]:
    """An export request as one for each of its runs, and how many of its records lack valid ids."""
    if not isinstance(request, dict) or (request and not isinstance(request.get(keys.resources), list)):
        raise MasftError(f"It is not an OTLP export request of {'spans' if keys is SPANS else 'logs'}.")
    by_run: dict[str, list[dict[str, Any]]] = defaultdict(list)
    roots, rejected = set(), 0
    for resource in records(request.get(keys.resources)):
        for scope in records(resource.get(keys.scopes)):
            kept: dict[str, list[dict[str, Any]]] = defaultdict(list)
            sent = records(scope.get(keys.records))
            for record in sent if keys is SPANS else _model_events(sent):
                run = trace_id_of(record).lower()
                if not (_TRACE_ID.fullmatch(run) and _SPAN_ID.fullmatch(span_id_of(record).lower())):
                    rejected += 1
                    continue
                kept[run].append(record)
                if keys is SPANS and _is_root(record):
                    roots.add(run)
            for run, own in kept.items():
                by_run[run].append(resource | {keys.scopes: [scope | {keys.records: own}]})
    bodies = {run: orjson.dumps({keys.resources: resources}) for run, resources in by_run.items()}
    return [LiveBatch(run, source_id_of(body), run in roots, body) for run, body in bodies.items()], rejected


def _model_events(logs: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """A program's other logs are no part of a transcript. Older exporters name an event only in an attribute."""
    return [log | {"eventName": name} for log in logs if (name := event_of(log)[0]).startswith("gen_ai.")]


def _is_root(span: dict[str, Any]) -> bool:
    is_remote = (whole_number(span.get("flags")) or 0) & _PARENT_IS_REMOTE == _PARENT_IS_REMOTE
    return is_remote or not str(span.get("parentSpanId") or "").strip("0")


@operation(lead=True)
def receive(ctx: Context, batches: Sequence[LiveBatch]) -> bool:
    """Store them durably. False if too much is waiting already."""
    content = ctx.store.content
    if sum(run.size for run in live_batches.waiting(content)) > MOST_WAITING_BYTES:
        return False
    group_commit.commit(content, lambda tx: live_batches.add(tx, batches, time.time()))
    return True


def _hash(token: str) -> str:
    return hashlib.sha256(token.encode("utf-8", "replace")).hexdigest()


@operation(lead=True)
def set_token(ctx: Context, revoke: bool = False) -> str:
    """A token that lets an exporter send traces, and nothing else. It ends the one before."""
    token = "" if revoke else secrets.token_urlsafe(32)
    with ctx.store.labels.transaction() as tx:
        _TOKEN.put(tx, token and _hash(token))
        history.record(tx, ctx.actor.name, "live_token", {"revoked": revoke})
    return token


@operation(lead=True)
def has_token(ctx: Context) -> bool:
    return bool(_TOKEN.get(ctx.store))


def is_token(store: Store, token: str) -> bool:
    return secrets.compare_digest(_hash(token), _TOKEN.get(store))


def token_variable(token: str) -> str:
    return f"OTEL_EXPORTER_OTLP_HEADERS=Authorization=Bearer%20{token}"
