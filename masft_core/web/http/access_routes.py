"""Signing in and out, and the route by which commands and notebooks reach the project."""

import html
import secrets

from starlette.requests import Request
from starlette.responses import RedirectResponse, Response

from masft_core.access import team
from masft_core.errors import NotAllowedError
from masft_core.runtime.session import CALL_ROUTE, RELEASE_HEADER, answer_call
from masft_core.web.http import host
from masft_core.web.http.guard import notice
from masft_core.web.http.routes import json_response, route

COOKIE_SECONDS = 90 * 24 * 3600
MAX_CALL_BYTES = 4_000_000_000
_SWITCH = """<form method="post"><a href="/">Stay signed in as {actor}</a>
<button>Sign in as {name}</button></form>"""


def _join(request: Request, _: bytes) -> Response:
    server, invitation = host.current(), request.query_params.get("token", "")
    actor = server.actor(request.cookies) if server.needs_sign_in and request.method != "POST" else None
    if actor and (name := team.invited_name(server.workspace, invitation)) and name != actor.name:
        question = (
            f"This browser is signed in as {actor.name}, and this link is {name}'s. If you go on, what you do here "
            f"is saved as {name}'s work, and {actor.name} needs their own link to come back."
        )
        return notice(200, question, _SWITCH.format(name=html.escape(name), actor=html.escape(actor.name)))
    token = team.sign_in(server.workspace, invitation)
    if token is None:
        return notice(403, "This invitation link is not valid, or it was revoked. Ask your study lead for a new one.")
    response = RedirectResponse("/", 303, {"Cache-Control": "no-store"})
    secure = server.public_url.startswith("https:")
    response.set_cookie(server.sign_in_cookie, token, COOKIE_SECONDS, secure=secure, httponly=True, samesite="lax")
    return response


def _sign_out(request: Request, _: bytes) -> Response:
    server = host.current()
    team.sign_out(server.workspace, request.cookies.get(server.sign_in_cookie, ""))
    response = json_response({})
    response.delete_cookie(server.sign_in_cookie)
    return response


def _require_token(request: Request) -> None:
    shown = request.headers.get("authorization", "").encode()
    if not secrets.compare_digest(shown, f"Bearer {host.current().token}".encode()):
        raise NotAllowedError("This route is for commands that can read the project's folder.")


def _call(request: Request, body: bytes) -> Response:
    answer = answer_call(host.current().workspace.session, body, request.headers.get(RELEASE_HEADER, ""))
    return Response(answer, media_type="application/octet-stream")


ROUTES = [
    route(team.JOIN_ROUTE, "GET", _join, limit=0),
    route(team.JOIN_ROUTE, "POST", _join, limit=0),
    route("/api/sign-out", "POST", _sign_out),
    route(CALL_ROUTE, "POST", _call, limit=MAX_CALL_BYTES, check=_require_token),
]
