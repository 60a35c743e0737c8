"""An open project: its lock, its databases and, while a server runs, the note that says how to reach it."""

import json
import os
import secrets
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Concatenate

from filelock import FileLock, Timeout

from masft_core.errors import MasftError, StorageError
from masft_core.runtime.autobackup import AutoBackup
from masft_core.runtime.operations import OWNER, Actor, Context, P, R, run
from masft_core.runtime.release import release
from masft_core.store.database import DamageError
from masft_core.store.labels import codebooks
from masft_core.store.store import Store

LOCK_FILE = "project.lock"
SERVER_FILE = "server.json"
WAIT_SECONDS = 20.0


class ProjectInUseError(StorageError):
    """Another process holds the project's lock."""


def default_folder() -> Path:
    return Path(os.environ.get("MASFT_PROJECT") or "masft-project")


def app_folder() -> Path:
    """Where `app.py`, `pages/` and `sample_traces/` are: inside an installed package, or else in the checkout."""
    package = Path(__file__).resolve().parents[1]
    return package / "_app" if (package / "_app" / "app.py").is_file() else package.parent


def take_lock(folder: Path) -> FileLock:
    """The project's lock, which the system frees when its process ends. Makes the folder if need be."""
    lock = FileLock(folder / LOCK_FILE, thread_local=False)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        lock.acquire(timeout=0)
    except Timeout:
        raise ProjectInUseError(f"The project {folder} is in use by another process.") from None
    except OSError as error:
        cause = "it is a file" if folder.is_file() else error.strerror
        raise StorageError(f"{folder} cannot be used as a project folder: {cause}.") from error
    # Whoever left this is gone, or they would hold the lock.
    (folder / SERVER_FILE).unlink(missing_ok=True)
    return lock


@dataclass(frozen=True)
class ServerNote:
    url: str
    """Where this machine reaches the server."""
    public_url: str
    """Where people reach it."""
    token: str
    release: str
    needs_sign_in: bool


def read_server_note(folder: Path) -> ServerNote | None:
    try:
        note = json.loads((folder / SERVER_FILE).read_text("utf-8"))
        return ServerNote(
            note["url"], note["public_url"], note["token"], note["release"], note.get("needs_sign_in", False)
        )
    except (OSError, ValueError, KeyError):
        return None


def once_free(claim: Callable[[Path], R], folder: Path, advice: str) -> R:
    """`claim(folder)`, waiting briefly for a command that has the project, but not for a server."""
    deadline = time.monotonic() + WAIT_SECONDS
    while True:
        try:
            return claim(folder)
        except ProjectInUseError as error:
            if note := read_server_note(folder):
                raise MasftError(
                    f"The project {folder} is already being served at {note.public_url}. {advice}"
                ) from error
            if time.monotonic() > deadline:
                raise
            time.sleep(0.1)


class Workspace:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._lock = take_lock(folder)
        try:
            self.store = Store(folder)
        except BaseException:
            self._lock.release()
            raise
        self._told: list[str] = []
        self._backups = AutoBackup(self.store, self._tell)
        try:
            for notice in self.store.notices:
                self._tell(notice)
            codebooks.start(self.store)
            for notice in self._standing_notices():
                _warn(notice)
        except BaseException:
            self._release()
            raise

    @property
    def notices(self) -> list[str]:
        """What a lead should know about the safety of the project. Each also goes to standard error."""
        return [*self._told, *self._standing_notices()]

    def _tell(self, notice: str) -> None:
        if notice not in self._told:
            self._told.append(notice)
            _warn(notice)

    def _standing_notices(self) -> list[str]:
        lost = self.store.count_without_content()
        notice = (
            f"The transcripts of {lost:,} of the traces are missing from {self.store.content.path}. Their labels are "
            "safe, and importing the same files again brings them back. `masft check` lists the files."
        )
        return [notice] if lost else []

    @property
    def project_id(self) -> str:
        return self.store.project_id

    def session(self, actor: Actor = OWNER) -> "LocalSession":
        return LocalSession(self, actor)

    def announce(self, url: str, public_url: str, needs_sign_in: bool = False) -> str:
        """Tell commands and notebooks where this process serves the project. Returns the token they will show."""
        self._backups.watch()
        token = secrets.token_urlsafe(32)
        descriptor = os.open(self.folder / SERVER_FILE, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600)
        with os.fdopen(descriptor, "w", encoding="utf-8") as file:
            json.dump(
                {**asdict(ServerNote(url, public_url, token, release(), needs_sign_in)), "pid": os.getpid()}, file
            )
        return token

    def close(self) -> None:
        if self._lock.is_locked:
            try:
                (self.folder / SERVER_FILE).unlink(missing_ok=True)
                self._backups.finish()
            finally:
                self._release()

    def _release(self) -> None:
        self.store.close()
        self._lock.release()


def _warn(notice: str) -> None:
    # A log on the same full disk must not stop the work.
    with suppress(OSError):
        print(f"masft: {notice}", file=sys.stderr, flush=True)


@dataclass(frozen=True)
class LocalSession:
    """A session in the process that has the project open."""

    workspace: Workspace
    actor: Actor

    @property
    def folder(self) -> Path:
        return self.workspace.folder

    def call(self, function: Callable[Concatenate[Context, P], R], /, *args: P.args, **kwargs: P.kwargs) -> R:
        try:
            return run(Context(self.workspace.store, self.actor), function, args, kwargs)
        except DamageError as error:
            # Callers know the kinds in `errors` only, and on this one a browser keeps its changes to send again.
            raise StorageError(str(error)) from error
