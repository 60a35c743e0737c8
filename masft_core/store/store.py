"""A project folder's two databases, opened and brought up to date."""

import threading
import uuid
from pathlib import Path

from masft_core.errors import StorageError
from masft_core.store import files, versions
from masft_core.store.database import Database
from masft_core.store.files import BACKUP_FOLDER, CONTENT_FILE, LABELS_FILE
from masft_core.store.labels import history
from masft_core.store.rwlock import ReadWriteLock
from masft_core.store.safety import backups, checks, commit_counter, recovery


class Store:
    """Only the holder of the project's lock may make one."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.content = Database(folder / CONTENT_FILE, memory_limit="768MB")
        """What never changes: turns, reference data and the source files."""
        self.labels = Database(folder / LABELS_FILE, memory_limit="256MB")
        """Everything that can change."""
        self.trace_keys: dict[str, int] = {}
        self.import_lock = threading.Lock()
        """Held while new trace keys are handed out, which takes a commit in each file."""
        self.rwlock = ReadWriteLock()
        """Operations pass it together. A re-read passes alone, because it gives traces other keys and turns."""
        self.backup_lock = threading.Lock()
        self.notices: list[str] = []
        """What had to be done to open the project."""
        try:
            self.project_id = self._prepare()
        except BaseException as error:
            self.close()
            if isinstance(error, OSError):
                raise StorageError(f"The project {folder} cannot be opened: {error.strerror or error}.") from error
            raise

    def _prepare(self) -> str:
        if (self.folder / files.INCOMING_FOLDER).exists():
            aside = files.finish_swap(self.folder)
            where = f" What it replaced is in {aside}." if aside else ""
            self.notices.append(f"A restore was interrupted, and has now been completed.{where}")
        both = (self.content, self.labels)
        unclean = any(files.is_there(log) for database in both for log in files.logs_of(database.path))
        damaged_logs = recovery.recover(self.folder) if unclean else None
        present = [database for database in both if files.is_there(database.path)]
        project_ids = {versions.read_stamp(database)[1] for database in present}
        if len(project_ids) > 1:
            raise StorageError(
                f"{self.content.path} and {self.labels.path} belong to different projects. "
                "Run `masft check`, which says how to recover."
            )
        project_id = project_ids.pop() if project_ids else uuid.uuid4().hex
        if self.labels not in present:
            self._refuse_lost_labels(self.content in present)
        self._report_losses(self.labels in present, unclean, damaged_logs)
        for database in both:
            if database not in present:
                self._start(database.path, project_id)
        self._upgrade()
        self.labels.after_commit = commit_counter.CommitCounter(self.folder, history.length(self.labels)).note
        backups.clear_scratch(self.folder)
        return project_id

    def _refuse_lost_labels(self, has_content: bool) -> None:
        # Starting afresh would look like an empty project and hide the loss.
        path, saved = self.labels.path, backups.of_project(self.folder)
        in_use = has_content and self.content.value("SELECT count(*) FROM contents")
        if saved or in_use or commit_counter.read_commit_count(self.folder) or files.logs_of(path):
            advice = "`masft restore` to bring back the newest backup" if saved else "`masft check` for how to recover"
            raise StorageError(f"{path} is {'empty' if path.exists() else 'missing'}. Run {advice}.")

    def _start(self, path: Path, project_id: str) -> None:
        if logs := files.logs_of(path):
            aside = files.new_aside(self.folder, "stray-log")
            for log in logs:
                log.rename(aside / log.name)
        versions.create(path, project_id)

    def _report_losses(self, has_labels: bool, unclean: bool, damaged_logs: Path | None) -> None:
        kept = f" The damaged write-ahead log is kept in {damaged_logs}." if damaged_logs else ""
        if has_labels and (
            loss := commit_counter.describe_loss(self.labels, commit_counter.read_commit_count(self.folder))
        ):
            self._record_loss(
                f"{loss}: {LABELS_FILE} lost the end of its write-ahead log, or was replaced by an older copy. "
                f"Earlier work is intact.{kept} {self._help_from_backups()}"
            )
        elif damaged_logs:
            self.notices.append(
                f"The project was not closed properly last time. No saved label is known to be lost.{kept}"
            )
        elif unclean:
            self.notices.append("The project was not closed properly last time. Every saved change was recovered.")

    def _help_from_backups(self) -> str:
        for newest in backups.of_project(self.folder)[:1]:
            if (more := newest.changes - history.length(self.labels)) > 0:
                return f"A backup holds {more:,} of them: `masft restore {backups.keep_for_good(newest)}`."
        return "No backup holds them."

    def _record_loss(self, notice: str) -> None:
        self.notices.append(notice)
        # The notice is shown once, perhaps by a script that nobody watches.
        path = files.dated_path(self.folder / files.ASIDE_FOLDER, "lost-changes.txt")
        path.parent.mkdir(exist_ok=True)
        path.write_text(notice + "\n", "utf-8")

    def _upgrade(self) -> None:
        if versions.is_current(self.content) and versions.is_current(self.labels):
            return
        backup = backups.write(self.backup_path("labels-before-upgrade"), self.labels)
        versions.upgrade(self.content)
        versions.upgrade(self.labels)
        self.notices.append(f"The project was upgraded to a newer format. Its labels as they were: {backup.path}")

    def backup_path(self, kind: str) -> Path:
        return files.dated_path(self.folder / BACKUP_FOLDER, f"{kind}.zip")

    def count_without_content(self) -> int:
        """Traces whose transcript is lost."""
        return len(checks.keys_without_content(self.labels, self.content))

    def close(self) -> None:
        self.labels.close()
        self.content.close()
