"""Reading that the server hands to one child process, whose calls come back over the same pipe as its progress.

In the server itself, parsing would hold the interpreter's lock against people's saves, and keep its memory afterwards.
"""

import os
import pkgutil
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import IO, Any, Concatenate

from masft_core.errors import MasftError, NotAllowedError
from masft_core.runtime import rpc_codec
from masft_core.runtime.operations import OWNER, Context, P, R, Session, name_of
from masft_core.runtime.release import release, require_same
from masft_core.runtime.session import answer_call, call_message, result_of
from masft_core.runtime.workers import collect_seldom, give_way, python_path, share_the_interpreter
from masft_core.runtime.workspace import LocalSession

PROGRESS_SECONDS = 0.2


def in_child_process(
    session: Session, progress: Callable[[float, str], None], work: Callable[..., R], **arguments: object
) -> R:
    """`work(session, progress=progress, **arguments)`, as the project's owner."""
    if not session.actor.lead:
        raise NotAllowedError("Only a study lead can import traces.")
    owner = session.workspace.session() if isinstance(session, LocalSession) else session
    command, environment = [sys.executable, "-P", "-m", __name__], {**os.environ, "PYTHONPATH": python_path()}
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=environment) as child:
        assert child.stdin and child.stdout
        give_way(child.pid)
        try:
            _write(child.stdin, "start", rpc_codec.encode([release(), session.folder, name_of(work), arguments]))
            while True:
                kind, body = _read(child.stdout)
                if kind == "call":
                    _write(child.stdin, "answer", answer_call(lambda _: owner, body, release()))
                elif kind == "progress":
                    progress(*rpc_codec.decode(body))
                else:
                    return result_of(body)
        except (EOFError, BrokenPipeError):
            raise MasftError(
                "The import stopped early, perhaps for lack of memory. The traces stored so far are whole."
            ) from None
        finally:
            child.kill()


def _write(pipe: IO[bytes], kind: str, body: bytes) -> None:
    pipe.write(b"%s %d\n" % (kind.encode(), len(body)))
    pipe.write(body)
    pipe.flush()


def _read(pipe: IO[bytes]) -> tuple[str, bytes]:
    kind, _, size = pipe.readline().decode().partition(" ")
    if not size or len(body := pipe.read(int(size))) < int(size):
        raise EOFError
    return kind, body


class _PipeSession:
    """The child's way in to the project. Any of its threads may call."""

    actor = OWNER

    def __init__(self, folder: Path, from_server: IO[bytes], to_server: IO[bytes]) -> None:
        self.folder, self._from_server, self._to_server = folder, from_server, to_server
        self._calling, self._sending = threading.Lock(), threading.Lock()
        self._told_at = 0.0

    def call(self, function: Callable[Concatenate[Context, P], R], /, *args: P.args, **kwargs: P.kwargs) -> R:
        message = call_message(OWNER, function, args, kwargs)
        with self._calling:
            self.send("call", message)
            return result_of(_read(self._from_server)[1])

    def progress(self, share: float, item: str) -> None:
        if time.monotonic() - self._told_at > PROGRESS_SECONDS:
            self._told_at = time.monotonic()
            self.send("progress", rpc_codec.encode([share, item]))

    def send(self, kind: str, body: bytes) -> None:
        with self._sending:
            _write(self._to_server, kind, body)


def _work() -> None:
    # Whatever else prints must not get into the pipe.
    to_server = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    their_release, folder, name, arguments = rpc_codec.decode(_read(sys.stdin.buffer)[1])
    session = _PipeSession(folder, sys.stdin.buffer, to_server)
    collect_seldom()
    share_the_interpreter()
    answer: list[Any]
    try:
        require_same(their_release, release())
        answer = [None, pkgutil.resolve_name(name)(session, progress=session.progress, **arguments)]
    except MasftError as error:
        answer = [type(error).__name__, str(error)]
    session.send("result", rpc_codec.encode(answer))


if __name__ == "__main__":
    _work()
