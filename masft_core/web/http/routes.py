"""How a route learns who is asking, and how it answers."""

import json
import logging
import re
from collections.abc import Callable
from typing import TypeVar
from urllib.parse import unquote

import orjson
from pydantic import TypeAdapter
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from masft_core.errors import MasftError, NotAllowedError, NotFoundError, OutdatedError, StorageError
from masft_core.runtime.messages import BrowserMessage, checked
from masft_core.runtime.operations import Session
from masft_core.web.http import host
from masft_core.web.http.guard import SIGN_IN_FIRST

MAX_JSON_BYTES = 64_000_000
UNEXPECTED = "Something went wrong on the server. Nothing that was saved is lost. The server's log has the details."
_STATUS = {NotAllowedError: 403, NotFoundError: 404, OutdatedError: 409, StorageError: 503}

M = TypeVar("M", bound=BrowserMessage)

log = logging.getLogger("masft")


def request_session(request: Request) -> Session:
    server = host.current()
    if request.headers.get("x-masft-project", server.workspace.project_id) != server.workspace.project_id:
        raise StorageError("The server now has another project open. Changes wait here until this one is back.")
    header = request.headers.get("x-masft-annotator")
    name = request.query_params.get("annotator") if header is None else unquote(header)
    actor = server.actor(request.cookies, name)
    if actor is None:
        raise NotAllowedError(SIGN_IN_FIRST)
    if server.needs_sign_in and name and name != actor.name:
        raise NotAllowedError(f"You are signed in as {actor.name}, and cannot act as anyone else.")
    return server.workspace.session(actor)


def json_response(value: object, status: int = 200) -> Response:
    body = orjson.dumps(value, option=orjson.OPT_NON_STR_KEYS | orjson.OPT_SERIALIZE_NUMPY)
    return Response(body, status, {"Cache-Control": "no-store"}, "application/json")


def route(
    path: str,
    method: str,
    answer: Callable[[Request, bytes], Response],
    limit: int = MAX_JSON_BYTES,
    check: Callable[[Request], None] | None = None,
) -> Route:
    """A route whose work runs off the event loop, and whose errors come back as `{"error": message}`.

    `check` may refuse a request before its body, of up to `limit` bytes, is read.
    """

    async def endpoint(request: Request) -> Response:
        try:
            if check:
                check(request)
            body = bytearray()
            async for chunk in request.stream():
                body += chunk
                if len(body) > limit:
                    return json_response({"error": "The request is too large."}, 413)
            return await run_in_threadpool(answer, request, bytes(body))
        except MasftError as error:
            return json_response({"error": str(error)}, _STATUS.get(type(error), 400))
        except Exception:
            log.exception("%s failed", path)
            return json_response({"error": UNEXPECTED}, 500)

    return Route(path, endpoint, methods=[method])


def json_route(name: str, kind: type[M], handle: Callable[[Session, M], object]) -> Route:
    """`POST /api/<name>`: a message of this kind in, any JSON value or dataclass out."""
    adapter = TypeAdapter(kind)

    def answer(request: Request, body: bytes) -> Response:
        return json_response(handle(request_session(request), checked(adapter, _json(body))))

    return route(f"/api/{name}", "POST", answer)


def _json(body: bytes) -> object:
    try:
        if re.search(rb"\\u[dD]", body):
            # Half an emoji in a note must not hold up a browser's whole queue of changes.
            body = json.dumps(json.loads(body), ensure_ascii=False).encode("utf-8", "replace")
        return orjson.loads(body)
    except (ValueError, RecursionError) as error:
        raise MasftError(f"The request is not valid JSON: {error}") from error
