"""The server's routes, middleware, start and end."""

import gc
import os
import sys
import threading
import webbrowser
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import streamlit as st
from starlette.middleware import Middleware
from starlette.routing import BaseRoute

from masft_core.access import team
from masft_core.errors import MasftError
from masft_core.runtime.workers import share_the_interpreter
from masft_core.runtime.workspace import default_folder
from masft_core.web.http import access_routes, export_routes, host, live_routes, review_routes
from masft_core.web.http.guard import Guard

ROUTES: list[BaseRoute] = [
    *access_routes.ROUTES,
    *export_routes.ROUTES,
    *live_routes.ROUTES,
    *review_routes.ROUTES,
]
MIDDLEWARE = [Middleware(Guard)]


@asynccontextmanager
async def lifespan(_: object) -> AsyncIterator[None]:
    try:
        # `masft serve` has installed a host by now; `streamlit run` has not.
        address = st.get_option("server.address") or "0.0.0.0"
        server = host.installed() or host.Host(host.open_for_serving(default_folder()), address)
        host.install(server)
        server.announce(st.get_option("server.port"))
        _greet(server)
    except (MasftError, OSError) as error:
        print(f"masft: {error}", file=sys.stderr, flush=True)
        os._exit(1)  # an exception from here would be printed as a traceback
    share_the_interpreter()
    # A full collection stops every request. It need not look through the modules and all else that is here to stay.
    gc.freeze()
    gc.set_threshold(10_000)  # or each batch of an import sets off several collections
    try:
        with live_routes.collector(server):
            yield
    finally:
        host.install(None)
        server.workspace.close()


def _greet(server: host.Host) -> None:
    link = server.url + server.first_page
    print(f"MASFT Workbench is serving {server.workspace.folder} at {link}", flush=True)
    if server.needs_sign_in:
        session = server.workspace.session()
        if any(member["role"] == "lead" and member["last_used_at"] for member in session.call(team.members)):
            print("Sign-in is required. `masft invite NAME --role lead` makes a new link.", flush=True)
        else:
            link += session.call(team.invite, "lead", "lead")
            print(f"Sign-in is required. Sign in as the lead, and keep this link to yourself: {link}", flush=True)
    if server.open_browser:
        threading.Thread(target=webbrowser.open, args=(link,), daemon=True).start()
