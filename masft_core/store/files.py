"""What a project folder holds, and how its files are moved so that a crash loses none."""

import os
import shutil
from contextlib import suppress
from datetime import UTC, datetime
from itertools import count
from pathlib import Path

CONTENT_FILE = "traces.duckdb"
LABELS_FILE = "labels.duckdb"
COMMIT_COUNT_FILE = "saves.txt"
BACKUP_FOLDER = "backups"
ASIDE_FOLDER = "set-aside"
INCOMING_FOLDER = "restoring"
_ASIDE_NOTE = "set-aside-in.txt"


def is_there(path: Path) -> bool:
    """A file of no bytes counts as lost."""
    return path.is_file() and path.stat().st_size > 0


def logs_of(path: Path) -> list[Path]:
    """A database's write-ahead logs. They outlast only a process that did not close it."""
    return sorted(path.parent.glob(f"{path.name}.wal*"))


def companions(path: Path) -> list[Path]:
    """The files that go wherever a database goes, as far as they exist. The database itself is last."""
    counter = [path.with_name(COMMIT_COUNT_FILE)] if path.name == LABELS_FILE else []
    return [file for file in (*counter, *logs_of(path), path) if file.exists()]


def copy_database(path: Path, folder: Path) -> None:
    """Byte for byte, so never for a file that this process has open."""
    for file in companions(path):
        shutil.copyfile(file, folder / file.name)


def sync(path: Path) -> None:
    """Make a file's bytes or a folder's entries outlast a power cut. Windows cannot do so for a folder."""
    with suppress(PermissionError):
        descriptor = os.open(path, os.O_RDONLY if path.is_dir() else os.O_RDWR)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def dated_path(folder: Path, ending: str) -> Path:
    """A name in the folder that is not taken yet, and starts with the time in UTC."""
    stamp = datetime.now(UTC).strftime("%Y%m%d-%H%M%S")
    paths = (folder / f"{stamp}{f'-{number}' if number > 1 else ''}-{ending}" for number in count(1))
    return next(path for path in paths if not path.exists())


def new_aside(folder: Path, reason: str) -> Path:
    """A new folder for files that would otherwise be overwritten. Nothing in it is ever deleted."""
    aside = dated_path(folder / ASIDE_FOLDER, reason)
    aside.mkdir(parents=True)
    return aside


def swap_in(folder: Path, staged: Path) -> Path | None:
    """Put the staged databases in the place of the project's. Returns where those went, if there were any.

    One rename decides it. If the process dies after that, whoever opens the project next finishes the swap.
    """
    (staged / _ASIDE_NOTE).write_text(dated_path(folder / ASIDE_FOLDER, "replaced").name, "utf-8")
    for path in (*staged.iterdir(), staged):
        sync(path)
    staged.rename(folder / INCOMING_FOLDER)
    sync(folder)
    return finish_swap(folder)


def finish_swap(folder: Path) -> Path | None:
    """Each step can be repeated: while a staged file waits, the one in its place is the old one."""
    incoming = folder / INCOMING_FOLDER
    if not incoming.exists():
        return None
    aside = None
    if (incoming / _ASIDE_NOTE).exists():
        aside = folder / ASIDE_FOLDER / (incoming / _ASIDE_NOTE).read_text("utf-8")
        for name in (CONTENT_FILE, LABELS_FILE):
            if (incoming / name).exists():
                for old in companions(folder / name):
                    aside.mkdir(parents=True, exist_ok=True)
                    old.rename(aside / old.name)
                (incoming / name).rename(folder / name)
        sync(folder)
    shutil.rmtree(incoming)
    return aside if aside and aside.exists() else None
