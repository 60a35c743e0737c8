"""Finding the server of a project, and starting one beside a notebook."""

import atexit
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

from masft_core.errors import MasftError
from masft_core.runtime.workspace import ProjectInUseError, read_server_note, take_lock

START_SECONDS = 120.0


def served_at(folder: Path) -> str | None:
    """Where people reach the project's server, if one runs. A server that was killed leaves its note, but no lock."""
    if read_server_note(folder):
        try:
            take_lock(folder).release()
        except ProjectInUseError:
            note = read_server_note(folder)
            return note.public_url if note else None
    return None


def start_server(folder: Path, flags: Sequence[str]) -> str:
    """Runs `masft serve` until this process ends. Returns its address."""
    command = [sys.executable, "-m", "masft_core", "serve", "--no-browser", "--project", str(folder), *flags]
    with tempfile.TemporaryFile() as log:
        server = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=log, stderr=log)
        atexit.register(_stop, server)
        deadline = time.monotonic() + START_SECONDS
        while server.poll() is None and time.monotonic() < deadline:
            if note := read_server_note(folder):
                return note.public_url
            time.sleep(0.1)
        _stop(server)
        log.seek(0)
        raise MasftError(f"The app did not start. {log.read().decode(errors='replace')[-500:].strip()}")


def _stop(server: "subprocess.Popen[bytes]") -> None:
    server.terminate()
    server.wait()
