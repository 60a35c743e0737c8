"""Restoring: files are unpacked and checked in a staging folder, and only then swapped in."""

import shutil
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from masft_core.errors import MasftError, StorageError
from masft_core.store import files, versions
from masft_core.store.content import fingerprints
from masft_core.store.database import DamageError, Database
from masft_core.store.files import CONTENT_FILE, LABELS_FILE
from masft_core.store.safety import backups, checks, recovery
from masft_core.store.safety.backups import Backup
from masft_core.store.safety.examination import CheckResult, examine

RestoreSource = Backup | Path
"""A backup, or a folder of databases such as one that an earlier restore set aside."""

STAGING_FOLDER = "restoring.partial"


@dataclass
class Restored:
    labels_from: RestoreSource | None = None
    content_from: RestoreSource | None = None
    """Either is None where the project's own file stays."""
    passed_over: list[str] = field(default_factory=list)
    """Why each newer backup was not used."""
    findings: CheckResult = field(default_factory=CheckResult)
    """Of the project as it now stands."""
    unlisted: int = 0
    """Transcripts that the restored labels do not list, because they were imported later."""
    aside: Path | None = None


def path_of(source: RestoreSource) -> Path:
    return source.path if isinstance(source, Backup) else source


def has_content(source: RestoreSource) -> bool:
    return source.whole if isinstance(source, Backup) else files.is_there(source / CONTENT_FILE)


def restore(folder: Path, named: RestoreSource | None, shelf: Path, traces_only: bool) -> Restored:
    """From the source named, or else the newest sound backup on the shelf. The caller holds the project's lock."""
    files.finish_swap(folder)
    before = examine(folder / LABELS_FILE, folder / CONTENT_FILE)
    found, unreadable = backups.survey(shelf)
    restored = Restored(passed_over=[] if named else unreadable)
    staging = folder / STAGING_FOLDER
    shutil.rmtree(staging, ignore_errors=True)
    staging.mkdir()
    try:
        # Sound labels are newer than any backup, so lost transcripts alone are no reason to roll them back.
        only_content_is_hurt = (before.content or before.without_content) and not (before.labels or before.logs)
        if traces_only or (only_content_is_hurt and not named):
            _stage_traces(folder, staging, [named] if named else list(found), before, restored)
        else:
            _stage_labels(folder, staging, named, found, before, restored)
        content_path = (staging if (staging / CONTENT_FILE).exists() else folder) / CONTENT_FILE
        restored.unlisted = _align(staging / LABELS_FILE, content_path)
        restored.findings = examine(staging / LABELS_FILE, content_path)
        restored.aside = files.swap_in(folder, staging)
    finally:
        shutil.rmtree(staging, ignore_errors=True)
    return restored


def _stage_labels(
    folder: Path,
    staging: Path,
    named: RestoreSource | None,
    found: list[Backup],
    before: CheckResult,
    restored: Restored,
) -> None:
    sources: list[RestoreSource] = [named] if named else list(found)
    for source in sources:
        try:
            faults = _fetch(source, LABELS_FILE, staging)
            if faults and not named:
                raise MasftError(f"{path_of(source)} has faults of its own. {faults[0]}")
            if has_content(source):
                _fetch(source, CONTENT_FILE, staging)
                restored.content_from = source
            restored.labels_from = source
            break
        except MasftError as error:
            if named:
                raise
            restored.passed_over.append(str(error))
            _clear(staging / CONTENT_FILE)
    else:
        raise MasftError(" ".join(["There is no sound backup to restore. Nothing was changed.", *restored.passed_over]))
    if restored.content_from:
        return
    if not before.content and _opens(folder / CONTENT_FILE):
        _refuse_stranger(staging / LABELS_FILE, folder / CONTENT_FILE, source)
    elif not _stage_content(staging, list(found), restored):
        with Database(staging / LABELS_FILE, mode="read") as labels:
            versions.create(staging / CONTENT_FILE, versions.read_stamp(labels)[1])


def _stage_traces(
    folder: Path, staging: Path, sources: list[RestoreSource], before: CheckResult, restored: Restored
) -> None:
    if before.labels:
        raise MasftError(f"The project's labels cannot be kept: {before.labels[0]} Leave out --traces-only.")
    _fetch(folder, LABELS_FILE, staging)
    held = 0 if before.content or not before.counts else before.counts[0] - before.without_content
    if not _stage_content(staging, sources, restored, more_than=held):
        reasons = " ".join(["No sound backup holds more of the transcripts than the project.", *restored.passed_over])
        raise MasftError(
            f"{reasons} Nothing was changed. `masft check` says how to bring transcripts back from the original "
            "files. To go back to earlier labels, name a backup."
        )


def _stage_content(staging: Path, sources: list[RestoreSource], restored: Restored, more_than: int = 0) -> bool:
    """Take the first sound traces file that holds enough of the staged labels' traces."""
    for source in filter(has_content, sources):
        try:
            _fetch(source, CONTENT_FILE, staging)
        except MasftError as error:
            restored.passed_over.append(str(error))
            continue
        if _shared_traces(staging / LABELS_FILE, staging / CONTENT_FILE) > more_than:
            restored.content_from = source
            return True
    _clear(staging / CONTENT_FILE)
    return False


def _clear(path: Path) -> None:
    for file in files.companions(path):
        file.unlink()


def _opens(path: Path) -> bool:
    with suppress(DamageError), Database(path, mode="read") as database:
        return bool(versions.read_stamp(database))
    return False


def _fetch(source: RestoreSource, name: str, staging: Path) -> list[str]:
    """Stage one database in today's format, and read all of it. Returns the faults of labels that can be read."""
    path = staging / name
    _clear(path)
    if isinstance(source, Backup):
        backups.unpack(source, name, staging)
    else:
        files.copy_database(source / name, staging)
    try:
        if files.logs_of(path):
            recovery.recover(staging)
        with Database(path, "2GB") as database:
            versions.upgrade(database)
            database.checkpoint()
            checks.read_through(database)
            faults = checks.label_faults(database) if name == LABELS_FILE else checks.content_faults(database)
    except DamageError as error:
        raise MasftError(f"{name} in {path_of(source)} is damaged. ({error.cause})") from error
    except StorageError as error:
        raise StorageError(str(error).replace(str(path), f"{name} in {path_of(source)}")) from error
    (staging / files.COMMIT_COUNT_FILE).unlink(missing_ok=True)
    if faults and name == CONTENT_FILE:
        raise MasftError(f"{name} in {path_of(source)} is damaged. {faults[0]}")
    return faults


def _shared_traces(labels_path: Path, content_path: Path) -> int:
    with Database(labels_path, mode="read") as labels, Database(content_path, mode="read") as content:
        listed = {key for (key,) in labels.rows("SELECT trace_key FROM traces WHERE deleted_at IS NULL")}
        return len(listed.intersection(_fitting_keys(labels, content)))


def _refuse_stranger(labels_path: Path, content_path: Path, source: RestoreSource) -> None:
    with Database(labels_path, mode="read") as labels, Database(content_path, mode="read") as content:
        foreign = versions.read_stamp(labels)[1] != versions.read_stamp(content)[1]
        stored = set(content.rows("SELECT trace_id FROM contents"))
        has_none_in_common = stored and stored.isdisjoint(labels.rows("SELECT trace_id FROM traces"))
    if foreign and has_none_in_common:
        raise MasftError(
            f"{path_of(source)} holds the labels of another project, which has no trace in common with this one. "
            "Nothing was changed. Restore it into a new folder with --project."
        )


def _align(labels_path: Path, content_path: Path) -> int:
    """Make the staged labels fit the content, and count the transcripts that they do not list.

    Keys are handed out in the order of import, so files that parted ways can give one key to two traces.
    """
    with Database(labels_path, "2GB") as labels, Database(content_path, mode="read") as content:
        listed = dict(labels.rows("SELECT trace_key, trace_id FROM traces ORDER BY 1"))
        stored = dict(content.rows("SELECT trace_key, trace_id FROM contents ORDER BY 1"))
        spare, fitting = max([0, *listed, *stored]), _fitting_keys(labels, content)
        moves = [
            {"old": key, "new": fitting.get(key, spare + key)}
            for key in listed
            if fitting.get(key) != key and (key in stored or key in fitting)
        ]
        known = {*listed.values(), *(former_id for (former_id,) in labels.rows("SELECT former_id FROM former_ids"))}
        with labels.transaction() as tx:
            tx.update("stamp", {"project_id": versions.read_stamp(content)[1]}, "true")
            if moves:
                tables = tx.rows("SELECT table_name FROM duckdb_columns() WHERE column_name = 'trace_key'")
                tx.execute("CREATE TABLE moves (old BIGINT, new BIGINT)")
                tx.insert("moves", moves)
                for (table,) in tables:
                    tx.execute(f"UPDATE {table} SET trace_key = moves.new FROM moves WHERE trace_key = moves.old")
                tx.execute("DROP TABLE moves")
        labels.checkpoint()
    return len(set(stored.values()) - known)


def _fitting_keys(labels: Database, content: Database) -> dict[int, int]:
    """For each listed trace, the key of the turns that its labels point into. A re-read leaves the old ones."""
    stored: dict[str, list[int]] = {}
    for key, trace_id in content.rows("SELECT trace_key, trace_id FROM contents ORDER BY 1"):
        stored.setdefault(trace_id, []).append(key)
    listed = labels.rows("SELECT trace_key, trace_id, cut, n_turns, n_chars FROM traces")
    versions = fingerprints.read(
        content, [key for _, trace_id, version, *_ in listed if version for key in stored.get(trace_id, ())]
    )
    sizes, fitting = fingerprints.sizes(content, None), {}
    for key, trace_id, version, *size in listed:
        alike = (each for each in stored.get(trace_id, ()) if list(sizes.get(each, (0, 0))) == size)
        if found := [each for each in alike if not version or versions.get(each) == version]:
            fitting[key] = key if version and key in found else found[0]
    return fitting
