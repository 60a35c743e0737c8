"""Everything that `masft check` looks at. Nothing here writes to a project, and nothing needs it to open."""

import tempfile
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from masft_core.store import files, versions
from masft_core.store.database import DamageError, Database
from masft_core.store.safety import checks, commit_counter, recovery


@dataclass
class CheckResult:
    labels: list[str] = field(default_factory=list)
    """Faults of the labels file."""
    content: list[str] = field(default_factory=list)
    """Faults of the traces file, which has to be replaced."""
    logs: list[str] = field(default_factory=list)
    """Faults of a write-ahead log, which the next opening gets past."""
    without_content: int = 0
    """Traces whose transcript a sound traces file lacks."""
    to_import: list[tuple[str, str]] = field(default_factory=list)
    """The files, each with its run key, that bring back the transcripts."""
    counts: tuple[int, int, int] | None = None
    """Traces, reviews and labels, if the labels can be read."""
    outdated: bool = False
    """Whether an older format kept the checks to reading every value."""

    @property
    def faults(self) -> list[str]:
        lost = [f"Traces whose transcript is missing: {self.without_content:,}."] if self.without_content else []
        return [*self.labels, *self.logs, *self.content, *lost]

    @property
    def sound(self) -> bool:
        return not self.faults


@cache
def _tables(name: str, _version: int) -> set[str]:
    with tempfile.TemporaryDirectory() as scratch:
        versions.create(Path(scratch, name), "")
        with Database(Path(scratch, name), mode="read") as database:
            return set(database.tables())


def _open(path: Path, stack: ExitStack, faults: list[str], logs: list[str]) -> Database | None:
    if not files.is_there(path):
        faults.append(f"{path.name} is {'empty' if path.exists() else 'missing'}.")
        return None
    database = stack.enter_context(Database(path, "2GB" if path.name == files.LABELS_FILE else "768MB", "read"))
    try:
        if versions.is_current(database):
            checks.require_tables(database, _tables(path.name, versions.read_stamp(database)[0]))
        checks.read_through(database)
    except DamageError as error:
        if recovery.is_log_damage(error):
            logs.append(f"The write-ahead log of {path.name} is damaged. ({error.cause})")
        else:
            faults.append(f"{path.name} is damaged. ({error.cause})")
        return None
    return database


def examine(labels_path: Path, content_path: Path) -> CheckResult:
    """No other process may be writing the files. Those of a newer version are refused."""
    found = CheckResult()
    with ExitStack() as stack:
        labels = _open(labels_path, stack, found.labels, found.logs)
        content = _open(content_path, stack, found.content, found.logs)
        found.outdated = not all(versions.is_current(database) for database in (labels, content) if database)
        if found.outdated:
            return found
        if content:
            found.content += checks.content_faults(content)
        if not labels:
            return found
        found.counts = checks.counts(labels)
        found.labels += checks.label_faults(labels)
        if loss := commit_counter.describe_loss(labels, commit_counter.read_commit_count(labels_path.parent)):
            found.logs.append(f"{loss}: the write-ahead log of {labels_path.name} is damaged or missing.")
        if content and not found.content:
            _compare(labels, content, found)
        if found.content:
            found.to_import = checks.files_to_import(labels, None)
    return found


def _compare(labels: Database, content: Database, found: CheckResult) -> None:
    if versions.read_stamp(labels)[1] != versions.read_stamp(content)[1]:
        found.content.append(f"{files.CONTENT_FILE} belongs to another project than {files.LABELS_FILE}.")
    elif wrong := checks.mismatched_keys(labels, content):
        found.content.append(f"{files.CONTENT_FILE} holds the wrong transcript for {len(wrong):,} of the traces.")
    else:
        keys = checks.keys_without_content(labels, content)
        found.without_content, found.to_import = len(keys), checks.files_to_import(labels, keys)
        found.labels += checks.quote_faults(labels, content)
