"""A project folder's two databases, opened and brought up to date."""

import threading
import uuid
from collections.abc import Sequence
from pathlib import Path

from masft_core.errors import StorageError
from masft_core.model import now
from masft_core.store import schema
from masft_core.store.database import Database

CONTENT_FILE = "traces.duckdb"
LABELS_FILE = "labels.duckdb"
BACKUP_FOLDER = "backups"


def read_stamp(database: Database) -> tuple[int, str]:
    """A file's format version and the id of its project. A new file has version 0."""
    tables = {name for (name,) in database.rows("SELECT table_name FROM duckdb_tables()")}
    if not tables:
        return 0, ""
    if "stamp" not in tables:
        raise StorageError(f"{database.path} is a DuckDB file, but not one that MASFT Workbench wrote.")
    [(version, project_id)] = database.rows("SELECT version, project_id FROM stamp")
    return version, project_id


class Store:
    """Only the holder of the project's lock may make one."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.content = Database(folder / CONTENT_FILE, memory_limit="768MB")
        """What never changes: turns, reference data and the source files."""
        self.labels = Database(folder / LABELS_FILE, memory_limit="2GB")
        """Everything that can change."""
        self.trace_keys: dict[str, int] = {}
        self.import_lock = threading.Lock()
        """Held while new trace keys are handed out, which takes a commit in each file."""
        try:
            self.project_id = self._prepare()
        except BaseException:
            self.close()
            raise

    def _prepare(self) -> str:
        files = [(self.content, schema.CONTENT_MIGRATIONS), (self.labels, schema.LABEL_MIGRATIONS)]
        stamps = [read_stamp(database) if database.path.exists() else (0, "") for database, _ in files]
        for (database, migrations), (version, _) in zip(files, stamps, strict=True):
            if version > len(migrations):
                raise StorageError(
                    f"{database.path} was written by a newer MASFT Workbench (format {version}; this one reads up to "
                    f"{len(migrations)}). Nothing was changed. Upgrade to open it."
                )
        (content_version, content_id), (labels_version, labels_id) = stamps
        self._check_pair(content_id, labels_id)
        if labels_version and [content_version, labels_version] != [len(migrations) for _, migrations in files]:
            self.back_up_labels("before-migration")
        project_id = content_id or labels_id or uuid.uuid4().hex
        for (database, migrations), (version, _) in zip(files, stamps, strict=True):
            _migrate(database, migrations, version, project_id)
        return project_id

    def _check_pair(self, content_id: str, labels_id: str) -> None:
        # Starting afresh beside a lost file would look like an empty project and hide the loss.
        if content_id and labels_id and content_id != labels_id:
            raise StorageError(f"{self.content.path} and {self.labels.path} belong to different projects.")
        if content_id and not labels_id and self.content.value("SELECT count(*) FROM contents"):
            raise StorageError(f"{self.labels.path} is missing. Run `masft restore` to bring back the latest backup.")
        if labels_id and not content_id and self.labels.value("SELECT count(*) FROM traces"):
            raise StorageError(f"{self.content.path} is missing. Run `masft check`, which says how to recover.")

    def back_up_labels(self, reason: str) -> Path:
        """Copy the labels into the backup folder. The copy has its final name only once it is whole."""
        folder = self.folder / BACKUP_FOLDER
        folder.mkdir(exist_ok=True)
        stamp = now().replace("-", "").replace(":", "").replace(".", "-")
        target = folder / f"labels-{stamp}-{reason}.duckdb"
        partial = target.with_suffix(".partial")
        try:
            self.labels.copy_to(partial)
            return partial.replace(target)
        finally:
            for leftover in folder.glob(f"{partial.name}*"):
                leftover.unlink()

    def close(self) -> None:
        self.labels.close()
        self.content.close()


def _migrate(database: Database, migrations: Sequence[schema.Migration], version: int, project_id: str) -> None:
    if version == len(migrations):
        return
    with database.transaction() as tx:
        for migration in migrations[version:]:
            migration(tx)
        tx.execute("CREATE OR REPLACE TABLE stamp (version INTEGER NOT NULL, project_id VARCHAR NOT NULL)")
        tx.insert("stamp", [{"version": len(migrations), "project_id": project_id}])
