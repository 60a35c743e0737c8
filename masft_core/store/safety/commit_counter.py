"""A count of saved changes, kept outside the database.

DuckDB passes over the unreadable end of a write-ahead log in silence. The count is written after each commit, so it
is never ahead of a sound database, and a database that is behind it has lost something.
"""

import os
from contextlib import suppress
from pathlib import Path

from masft_core.model import now
from masft_core.store.database import Reader, Transaction
from masft_core.store.files import COMMIT_COUNT_FILE
from masft_core.store.labels import history
from masft_core.text.plurals import count


def read_commit_count(folder: Path) -> int:
    """0 where it is missing or unreadable."""
    try:
        return int((folder / COMMIT_COUNT_FILE).read_bytes().split()[0])
    except (OSError, ValueError, IndexError):
        return 0


def describe_loss(labels: Reader, tallied: int) -> str:
    """What the database lacks, or "" if nothing."""
    lost = tallied - history.length(labels)
    if lost <= 0:
        return ""
    last = labels.value("SELECT max(made_at) FROM history")
    since = f", made after {readable_time(last)}," if last else ""
    return f"{count(lost, 'saved change')}{since} cannot be read back"


def readable_time(stamp: str) -> str:
    return f"{stamp[:10]} {stamp[11:19]} UTC"


class CommitCounter:
    def __init__(self, folder: Path, changes: int) -> None:
        self._path, self._changes = folder / COMMIT_COUNT_FILE, changes
        if read_commit_count(folder) != changes:
            self._write()

    def note(self, committed: Transaction) -> None:
        if added := committed.inserted["history"]:
            self._changes += added
            self._write()

    def _write(self) -> None:
        # One write of a fixed length, in place, needs no free space. Its failure must not fail a save.
        with suppress(OSError), os.fdopen(os.open(self._path, os.O_WRONLY | os.O_CREAT, 0o666), "wb") as file:
            file.write(f"{self._changes:12} changes saved by {now()}\n".encode())
