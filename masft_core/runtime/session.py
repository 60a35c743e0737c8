"""The session of a command or a notebook, which works whether or not a server has the project open."""

import http.client
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, Concatenate, Self
from urllib.parse import urlsplit

from masft_core import errors
from masft_core.runtime import rpc_codec
from masft_core.runtime.operations import OWNER, Actor, Context, P, R, Session, find, name_of
from masft_core.runtime.release import release, require_same
from masft_core.runtime.workspace import ProjectInUseError, ServerNote, Workspace, read_server_note

CALL_ROUTE = "/api/call"
RELEASE_HEADER = "x-masft-release"
IDLE_SECONDS = 1.0
PATIENCE_SECONDS = 600.0


class FolderSession:
    """Opens the project when it is free, and lets go of it when idle. Otherwise it calls the server."""

    def __init__(self, folder: Path, on_wait: Callable[[str], None] | None = None, actor: Actor = OWNER) -> None:
        self.folder, self.actor = folder, actor
        self._on_wait = on_wait
        self._guard = threading.RLock()
        self._workspace: Workspace | None = None
        self._timer: threading.Timer | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def call(self, function: Callable[Concatenate[Context, P], R], /, *args: P.args, **kwargs: P.kwargs) -> R:
        started = time.monotonic()
        while True:
            try:
                return self._call_here(function, args, kwargs)
            except ProjectInUseError:
                note = read_server_note(self.folder)
                if note and (connection := _connect(note)):
                    return _call_server(connection, note, call_message(self.actor, function, args, kwargs))
                waited = time.monotonic() - started
                if waited > PATIENCE_SECONDS:
                    raise
                if waited > 2 and self._on_wait:
                    self._on_wait(f"Waiting for another command to finish with {self.folder} …")
                    self._on_wait = None
                time.sleep(0.05)

    def _call_here(self, function: Callable[..., R], args: Any, kwargs: Any) -> R:
        with self._guard:
            if self._timer:
                self._timer.cancel()
            self._workspace = self._workspace or Workspace(self.folder)
            try:
                return self._workspace.session(self.actor).call(function, *args, **kwargs)
            finally:
                self._timer = threading.Timer(IDLE_SECONDS, self.close)
                self._timer.daemon = True
                self._timer.start()

    def close(self) -> None:
        with self._guard:
            if self._timer:
                self._timer.cancel()
            workspace, self._workspace = self._workspace, None
            if workspace:
                workspace.close()


def _connect(note: ServerNote) -> http.client.HTTPConnection | None:
    """None while the server is starting or stopping. `http.client` is used because it never asks a proxy."""
    require_same(note.release, release())
    connection = http.client.HTTPConnection(urlsplit(note.url).netloc)
    try:
        connection.connect()
    except OSError:
        return None
    return connection


def _call_server(connection: http.client.HTTPConnection, note: ServerNote, message: bytes) -> Any:
    try:
        headers = {"Authorization": f"Bearer {note.token}", RELEASE_HEADER: release()}
        connection.request("POST", CALL_ROUTE, message, headers)
        response = connection.getresponse()
        body = response.read()
    except (OSError, http.client.HTTPException) as error:
        raise errors.StorageError(f"The server at {note.url} stopped before it answered. Run this again.") from error
    finally:
        connection.close()
    if response.status != 200:
        raise errors.StorageError(f"The server at {note.url} could not do this: {body.decode(errors='replace')[:300]}")
    return result_of(body)


def call_message(actor: Actor, function: Callable[..., Any], args: Any, kwargs: Any) -> bytes:
    return rpc_codec.encode([actor, name_of(function), args, kwargs])


def result_of(answer: bytes) -> Any:
    """What the other process returned. Its refusal is raised here."""
    error_kind, value = rpc_codec.decode(answer)
    if error_kind:
        raise getattr(errors, error_kind, errors.MasftError)(value)
    return value


def answer_call(session_as: Callable[[Actor], Session], message: bytes, their_release: str) -> bytes:
    """The server's half of a call. The caller can read the project's folder, and so may act as anybody."""
    try:
        require_same(release(), their_release)
        actor, name, args, kwargs = rpc_codec.decode(message)
        return rpc_codec.encode([None, session_as(actor).call(find(name), *args, **kwargs)])
    except errors.MasftError as error:
        return rpc_codec.encode([type(error).__name__, str(error)])
