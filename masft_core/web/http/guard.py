"""The checks that come before every page, websocket, download and route, Streamlit's own included."""

import html
from urllib.parse import urlsplit

from starlette.concurrency import run_in_threadpool
from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection
from starlette.responses import HTMLResponse, JSONResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from masft_core.access.team import JOIN_ROUTE
from masft_core.errors import MasftError
from masft_core.importing.live.receiving import LOGS_ROUTE, TRACES_ROUTE
from masft_core.runtime.session import CALL_ROUTE
from masft_core.web.assets import static_text
from masft_core.web.compat import HEALTH_ROUTE
from masft_core.web.http import host

# The first three check a token of their own; the last says "ok" and nothing else.
WITHOUT_SIGN_IN = (JOIN_ROUTE, CALL_ROUTE, TRACES_ROUTE, LOGS_ROUTE, HEALTH_ROUTE)
SIGN_IN_FIRST = "You are not signed in. Open the invitation link that your study lead gave you, or ask for a new one."
SAFETY_HEADERS = {
    "X-Frame-Options": "SAMEORIGIN",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
}


def notice(status: int, message: str, form: str = "") -> HTMLResponse:
    """A page for somebody who cannot be let into the app as they are. `form` is HTML."""
    page = (
        '<!doctype html><html lang="en"><meta name="color-scheme" content="light dark"><title>MASFT Workbench</title>'
        f"<style>{static_text('notice.css')}</style>"
        f"<main><h1>MASFT Workbench</h1><p>{html.escape(message)}</p>{form}</main></html>"
    )
    return HTMLResponse(page, status, {"Cache-Control": "no-store"})


def _foreign(request: HTTPConnection, server: host.Host) -> str | None:
    """Why the request cannot be meant for this server by a page of this server."""
    named, origin = request.headers.get("host", ""), request.headers.get("origin")
    try:
        if "@" in named or not server.answers_to(urlsplit(f"//{named}").hostname or ""):
            return "This server does not answer to that host name. To give it one, start it with --public-url."
        if (
            origin is not None
            and urlsplit(origin).netloc.lower() != named.lower()
            and origin != (server.public_url or None)
        ):
            return "Requests from other sites are refused."
    except ValueError:
        return "The Host or Origin header is not valid."
    from_elsewhere = request.headers.get("sec-fetch-site") in ("cross-site", "same-site")
    if from_elsewhere and request.headers.get("sec-fetch-mode") != "navigate":
        return "Requests from other sites are refused."
    return None


async def _refusal(request: HTTPConnection) -> tuple[int, str] | None:
    try:
        server = host.current()
        if reason := _foreign(request, server):
            return 403, reason
        must_sign_in = server.needs_sign_in and request.scope["path"] not in WITHOUT_SIGN_IN
        if must_sign_in and not await run_in_threadpool(server.actor, request.cookies):
            return 401, SIGN_IN_FIRST
    except MasftError as error:
        return 503, str(error)
    return None


class Guard:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            await self._app(scope, receive, send)
            return
        refusal = await _refusal(HTTPConnection(scope))
        if refusal and scope["type"] == "websocket":
            await send({"type": "websocket.close", "code": 1008})
        elif refusal:
            status, message = refusal
            is_api = scope["path"].startswith("/api/")
            response: Response = JSONResponse({"error": message}, status) if is_api else notice(status, message)
            await response(scope, receive, send)
        else:
            # The origin is settled. Streamlit would judge it again by looking up this machine's public address.
            scope["headers"] = [header for header in scope["headers"] if header[0] != b"origin"]

            async def send_safely(message: Message) -> None:
                if message["type"] == "http.response.start":
                    MutableHeaders(scope=message).update(SAFETY_HEADERS)
                await send(message)

            await self._app(scope, receive, send_safely)
