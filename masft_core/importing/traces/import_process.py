"""Reading that the server hands to a child process, which then calls back as the command would.

In the server itself, parsing would hold the interpreter's lock against people's saves, and keep its memory afterwards.
"""

import os
import pkgutil
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path

from masft_core.errors import MasftError, NotAllowedError
from masft_core.importing.traces.files import ImportOptions, ImportReport, Progress, import_traces
from masft_core.runtime import rpc_codec
from masft_core.runtime.operations import R, Session, name_of
from masft_core.runtime.session import FolderSession
from masft_core.runtime.workers import collect_seldom, share_the_interpreter

PROGRESS_SECONDS = 0.2


def import_apart(
    session: Session, paths: Sequence[Path], options: ImportOptions, progress: Progress, relative_to: Path | None = None
) -> ImportReport:
    """As `import_traces`, for a session in a running server."""
    return apart(session, progress, import_traces, paths=list(paths), options=options, relative_to=relative_to)


def apart(session: Session, progress: Progress, work: Callable[..., R], **arguments: object) -> R:
    """`work(session, progress=progress, **arguments)`, whose result is a dataclass."""
    if not session.actor.lead:
        raise NotAllowedError("Only a study lead can import traces.")
    # The package need not be installed, as under `streamlit run`.
    search_path = os.pathsep.join(filter(None, [str(Path(__file__).parents[3]), os.environ.get("PYTHONPATH")]))
    command, environment = [sys.executable, "-P", "-m", __name__], {**os.environ, "PYTHONPATH": search_path}
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=environment) as child:
        assert child.stdin and child.stdout
        try:
            with child.stdin:
                child.stdin.write(rpc_codec.encode([session.folder, name_of(work), arguments]))
            while size := child.stdout.readline():
                message = rpc_codec.decode(child.stdout.read(int(size)))
                if not isinstance(message, str | tuple):
                    return message
                if isinstance(message, str):
                    raise MasftError(message)
                progress(*message)
        finally:
            child.kill()
    raise MasftError("The import stopped early, perhaps for lack of memory. The traces stored so far are whole.")


def give_way() -> None:
    """Lower this process's priority, so that people who are tagging come first."""
    if hasattr(os, "nice"):
        os.nice(10)


def _send(message: object) -> None:
    """The report, a refusal or progress."""
    data = rpc_codec.encode(message)
    sys.stdout.buffer.write(b"%d\n%s" % (len(data), data))
    sys.stdout.buffer.flush()


def _work() -> None:
    folder, name, arguments = rpc_codec.decode(sys.stdin.buffer.read())
    last = 0.0

    def progress(share: float, item: str) -> None:
        nonlocal last
        if time.monotonic() - last > PROGRESS_SECONDS:
            last = time.monotonic()
            _send((share, item))

    give_way()
    collect_seldom()
    share_the_interpreter()
    try:
        with FolderSession(folder) as session:
            report = pkgutil.resolve_name(name)(session, progress=progress, **arguments)
        _send(report)
    except MasftError as error:
        _send(str(error))


if __name__ == "__main__":
    _work()
