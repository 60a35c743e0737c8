"""Opening a project whose last process did not close it, and may have left a damaged write-ahead log."""

import re
import shutil
from contextlib import suppress
from pathlib import Path

from masft_core.errors import StorageError
from masft_core.store import files, versions
from masft_core.store.database import DamageError, Database
from masft_core.store.labels import history
from masft_core.store.safety import commit_counter


def is_log_damage(error: StorageError) -> bool:
    return isinstance(error, DamageError) and "replaying WAL" in error.cause


def _probe(path: Path) -> int:
    """Open it without changing a byte. Returns how many saved changes it holds, if it is the labels."""
    with Database(path, "2GB", "read") as database:
        versions.read_stamp(database)
        return history.length(database) if path.name == files.LABELS_FILE else 0


def recover(folder: Path) -> Path | None:
    """Take in all that can be read of the logs. Returns where damaged ones are kept, if there were any."""
    paths = [path for name in (files.CONTENT_FILE, files.LABELS_FILE) if files.is_there(path := folder / name)]
    damaged: dict[Path, DamageError | None] = {}
    # Both files are read before either is written: one of them may be from a newer version.
    for path in paths:
        try:
            if _probe(path) < (commit_counter.read_commit_count(folder) if path.name == files.LABELS_FILE else 0):
                damaged[path] = None
        except DamageError as error:
            if not is_log_damage(error):
                raise
            damaged[path] = error
    aside = None
    for path in filter(files.logs_of, paths):
        if path in damaged:
            aside = aside or files.new_aside(folder, "damaged-log")
            _keep_logs(path, aside, damaged[path])
        # On a full disk the log stays as it is, and the project can still be read and backed up.
        with suppress(StorageError):
            with Database(path, "2GB") as database:
                database.checkpoint()
            # DuckDB leaves a log that it can make no sense of.
            for log in filter(files.is_there, files.logs_of(path)):
                aside = aside or files.new_aside(folder, "damaged-log")
                if (aside / log.name).exists():
                    log.unlink()
                else:
                    log.rename(aside / log.name)
    return aside


def _keep_logs(path: Path, aside: Path, refusal: DamageError | None) -> None:
    """Copy the logs aside. If DuckDB refuses them, leave in place only the part before the damage."""
    logs = files.logs_of(path)
    for log in logs:
        files.sync(Path(shutil.copyfile(log, aside / log.name)))
    if refusal is None:
        return
    position = re.search(r"byte position (\d+)", refusal.cause)
    for log in logs:
        if position and len(logs) == 1:
            with log.open("r+b") as file:
                file.truncate(int(position[1]))
        else:
            log.unlink()
    try:
        _probe(path)
    except StorageError:
        # The log was not the trouble, or not all of it.
        for log in logs:
            (aside / log.name).replace(log)
        with suppress(OSError):
            aside.rmdir()
            aside.parent.rmdir()
        raise
