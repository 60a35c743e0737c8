"""Backing up, checking and restoring a project. The last two work on one that cannot be opened."""

import shutil
import tempfile
import time
from contextlib import suppress
from pathlib import Path

from filelock import FileLock

from masft_core.errors import MasftError, NotFoundError, StorageError
from masft_core.runtime.operations import Context, operation
from masft_core.runtime.workspace import WAIT_SECONDS, once_free, read_server_note, take_lock
from masft_core.store import files
from masft_core.store.database import Database
from masft_core.store.files import BACKUP_FOLDER, CONTENT_FILE, LABELS_FILE
from masft_core.store.safety import backups, restoring
from masft_core.store.safety.backups import Backup
from masft_core.store.safety.examination import CheckResult, examine
from masft_core.store.safety.restoring import Restored, RestoreSource


def require_project(folder: Path) -> None:
    """For commands that must not start a project by looking for one."""
    signs = (LABELS_FILE, CONTENT_FILE, files.COMMIT_COUNT_FILE, files.INCOMING_FOLDER)
    if not any((folder / name).exists() for name in signs) and not backups.of_project(folder):
        raise NotFoundError(f"There is no project in {folder}. Name its folder with --project.")


@operation(lead=True)
def back_up(ctx: Context, target: Path | None, labels_only: bool) -> Backup:
    """To a file or into a folder, given as an absolute path; else into the project's own folder of backups."""
    store, kind = ctx.store, "labels" if labels_only else "whole"
    with store.backup_lock:
        if target is None:
            target = store.backup_path(kind)
        elif target.is_dir():
            target = files.dated_path(target, f"{kind}.zip")
        elif target.exists():
            _require_replaceable(target)
        return backups.write(target, store.labels, None if labels_only else store.content)


def _require_replaceable(target: Path) -> None:
    with suppress(MasftError):
        if target.is_file() and (not files.is_there(target) or backups.read(target)):
            return
    raise MasftError(f"{target} exists and is not a backup, so it is not replaced. Choose another name.")


def _is_half_made(folder: Path) -> bool:
    """Whether the folder has the beginnings of a project, and no sign that it ever held anything."""
    content, labels = folder / CONTENT_FILE, folder / LABELS_FILE
    later = (labels, folder / files.COMMIT_COUNT_FILE, folder / files.INCOMING_FOLDER)
    if any(path.exists() for path in later) or files.logs_of(labels) or backups.of_project(folder):
        return False
    if not content.exists():
        return any(folder.glob(f"{CONTENT_FILE}.partial*"))
    with suppress(StorageError), Database(content, mode="read") as database:
        return not database.value("SELECT count(*) FROM contents")
    return False


def check(folder: Path) -> CheckResult:
    if _is_half_made(folder):
        raise NotFoundError(
            f"The making of the project in {folder} was interrupted before it held anything. Run the import again."
        )
    require_project(folder)
    try:
        lock = take_lock(folder)
    except StorageError:
        return _check_copy(folder)
    try:
        files.finish_swap(folder)
        return examine(folder / LABELS_FILE, folder / CONTENT_FILE)
    finally:
        lock.release()


def _check_copy(folder: Path) -> CheckResult:
    """For a project that is in use or read-only. A server would answer from memory, and the disk is in question."""
    with tempfile.TemporaryDirectory(prefix="masft-check-") as name:
        scratch = Path(name)
        for file in (LABELS_FILE, CONTENT_FILE):
            _copy_at_rest(folder / file, scratch)
        return examine(scratch / LABELS_FILE, scratch / CONTENT_FILE)


def _copy_at_rest(path: Path, scratch: Path) -> None:
    """A log that grows meanwhile does no harm, but the file itself must stand still."""

    def state() -> tuple[int, list[Path]]:
        return path.stat().st_mtime_ns if path.exists() else 0, files.logs_of(path)

    deadline = time.monotonic() + WAIT_SECONDS
    while time.monotonic() < deadline:
        before = state()
        # File times are coarse, and a checkpoint that is under way shows itself in this time.
        time.sleep(0.1)
        with suppress(FileNotFoundError):
            files.copy_database(path, scratch)
            if state() == before:
                return
        for stale in files.companions(scratch / path.name):
            stale.unlink()
    raise StorageError(f"{path} keeps changing, probably from an import. Check it when that has finished.")


def restore(folder: Path, path: Path | None, traces_only: bool) -> Restored:
    """From a backup, a folder of backups or a folder of databases; else from the project's newest sound backup."""
    named: RestoreSource | None = None
    shelf = folder / BACKUP_FOLDER
    if path and not path.exists() and (shelf / path).exists():
        path = shelf / path
    if path and not path.is_dir():
        named = backups.read(path)
    elif path and (path / LABELS_FILE).exists():
        _refuse_if_served(path)
        named = path
    elif path:
        shelf = path / BACKUP_FOLDER if (path / BACKUP_FOLDER).is_dir() else path
    if not named and not any(shelf.glob("*.zip")):
        raise NotFoundError(f"There is no backup in {shelf}. Name one: `masft restore FILE`.")
    is_new = not folder.exists()
    lock = _wait_for_lock(folder)
    try:
        return restoring.restore(folder, named, shelf, traces_only)
    except OSError as error:
        raise StorageError(f"{folder} could not be restored: {error.strerror or error}. Nothing is lost.") from error
    finally:
        lock.release()
        if is_new and not (folder / LABELS_FILE).exists() and not (folder / files.INCOMING_FOLDER).exists():
            shutil.rmtree(folder, ignore_errors=True)


def _refuse_if_served(folder: Path) -> None:
    if read_server_note(folder):
        _wait_for_lock(folder).release()


def _wait_for_lock(folder: Path) -> FileLock:
    return once_free(take_lock, folder, "Nothing was changed. Stop that server, restore, and start it again.")
