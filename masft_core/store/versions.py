"""A file's format version: reading it, starting a file, and bringing one up to date."""

from pathlib import Path

from masft_core.errors import StorageError
from masft_core.store import files, schema
from masft_core.store.database import DamageError, Database


def _migrations(path: Path) -> list[schema.Migration]:
    return schema.LABEL_MIGRATIONS if path.name.startswith(files.LABELS_FILE) else schema.CONTENT_MIGRATIONS


def read_stamp(database: Database) -> tuple[int, str]:
    """The file's format version and the id of its project. Refuses a version that is too new."""
    stamps = database.rows("SELECT version, project_id FROM stamp") if "stamp" in database.tables() else []
    if len(stamps) != 1:
        raise DamageError(database.path, "It is a DuckDB file without the stamp that MASFT Workbench writes.")
    version, latest = stamps[0][0], len(_migrations(database.path))
    if version > latest:
        raise StorageError(
            f"{database.path} was written by a newer MASFT Workbench (format {version}; this one reads up to "
            f"{latest}). Nothing was changed. Upgrade to open it."
        )
    return stamps[0]


def is_current(database: Database) -> bool:
    return read_stamp(database)[0] == len(_migrations(database.path))


def create(path: Path, project_id: str) -> None:
    """The file gets its name only once it is whole, so a crash never leaves one that looks damaged."""
    partial = path.with_name(f"{path.name}.partial")
    for leftover in files.companions(partial):
        leftover.unlink()
    with Database(partial, mode="create") as database:
        _migrate(database, 0, project_id)
        database.checkpoint()
    partial.replace(path)
    files.sync(path.parent)


def upgrade(database: Database) -> None:
    if not is_current(database):
        _migrate(database, *read_stamp(database))


def _migrate(database: Database, version: int, project_id: str) -> None:
    migrations = _migrations(database.path)
    with database.transaction() as tx:
        for migration in migrations[version:]:
            migration(tx)
        tx.execute("CREATE OR REPLACE TABLE stamp (version INTEGER NOT NULL, project_id VARCHAR NOT NULL)")
        tx.execute("INSERT INTO stamp VALUES (?, ?)", [len(migrations), project_id])
