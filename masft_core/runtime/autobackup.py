"""Automatic backups of the labels: now and then in a server, and when a command closes the project."""

import logging
import shutil
import threading
from collections.abc import Callable
from datetime import UTC, datetime

from masft_core.errors import StorageError
from masft_core.store.labels import history
from masft_core.store.safety import backups
from masft_core.store.safety.backups import Backup
from masft_core.store.store import Store

INTERVAL_SECONDS = 600.0
POLL_SECONDS = 20.0
NOTABLE_LABELS = 10
"""The loss of half of fewer labels than this is somebody changing their mind."""
SPARE_BYTES = 50_000_000
"""A backup must not be what fills the disk."""


class AutoBackup:
    def __init__(self, store: Store, tell: Callable[[str], None]) -> None:
        self._store, self._tell = store, tell
        self._stopping = threading.Event()
        self._thread: threading.Thread | None = None

    def watch(self) -> None:
        """Keep backing up from a thread, which reads a snapshot and so holds up no save."""
        if self._thread is None:
            self._thread = threading.Thread(target=self._watch, name="masft-backups", daemon=True)
            self._thread.start()

    def _watch(self) -> None:
        pause = POLL_SECONDS
        while not self._stopping.wait(pause):
            pause = POLL_SECONDS if self._attempt(INTERVAL_SECONDS) else INTERVAL_SECONDS

    def finish(self) -> None:
        """A server that stops backs up whatever changed. A command does so only if a backup is due."""
        self._stopping.set()
        if self._thread:
            self._thread.join()
        self._attempt(0 if self._thread else INTERVAL_SECONDS)

    def _attempt(self, interval: float) -> bool:
        try:
            with self._store.backup_lock:
                self._back_up_if_due(interval)
        except (StorageError, OSError) as error:
            self._tell(f"An automatic backup failed, and the earlier ones are kept. {error}")
            return False
        except Exception:
            logging.getLogger("masft").exception("An automatic backup failed")
            return False
        return True

    def _back_up_if_due(self, interval: float) -> None:
        store = self._store
        earlier = backups.of_project(store.folder)
        last = earlier[0] if earlier else None
        if last and 0 <= (datetime.now(UTC) - datetime.fromisoformat(last.made_at)).total_seconds() < interval:
            return
        if last and (last.project_id, last.changes) == (store.project_id, history.length(store.labels)):
            return
        if not backups.worth_making(store.labels):
            return
        if shutil.disk_usage(store.folder).free < SPARE_BYTES + 2 * store.labels.path.stat().st_size:
            raise StorageError(f"The disk that holds {store.folder} is nearly full.")
        made = backups.write(store.backup_path(f"labels-{backups.AUTOMATIC}"), store.labels)
        if last:
            self._guard_against_loss(last, made)
        if not made.sound:
            self._tell("The labels have faults. Run `masft check`. No backup is removed until they are mended.")
            return
        for backup in backups.surplus(backups.of_project(store.folder)):
            backup.path.unlink()

    def _guard_against_loss(self, last: Backup, made: Backup) -> None:
        """The last backup before a fall is never rotated away."""
        if made.labels * 2 < last.labels:
            kept = backups.keep_for_good(last)
            if last.labels >= NOTABLE_LABELS:
                self._tell(
                    f"The project has {made.labels:,} labels, and had {last.labels:,}. Those are kept in {kept}."
                )
        elif made.changes < last.changes or made.project_id != last.project_id:
            backups.keep_for_good(last)
