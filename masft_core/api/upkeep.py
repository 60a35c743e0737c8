"""`Project`'s methods that keep it safe."""

import os
from pathlib import Path
from typing import TYPE_CHECKING

from masft_core.api import keywords
from masft_core.api.base import ProjectBase
from masft_core.api.keywords import PathLike

if TYPE_CHECKING:
    from masft_core.store.safety.examination import CheckResult
    from masft_core.store.safety.restoring import Restored


class UpkeepMethods(ProjectBase):
    def backup(self, path: PathLike | None = None, *, labels_only: bool = False) -> Path:
        """Copies the project to a zip or into a folder, by default its own `backups/`. Returns the zip's path."""
        from masft_core.runtime import backup_and_check

        backup_and_check.require_project(self.path)
        target = keywords.path_list(path)[0].resolve() if path else None
        if path and target and os.fspath(path).endswith(("/", os.sep)):
            target.mkdir(parents=True, exist_ok=True)
        with self._session() as session:
            backup = session.call(backup_and_check.back_up, target, labels_only)
        held = "the whole project" if backup.whole else "the labels, without the transcripts"
        self._remark(f"Backed up {held} (labels: {backup.labels:,}; {backup.path.stat().st_size / 1e6:,.1f} MB).")
        if not backup.sound:
            self._warn(["The labels have faults, and so has this backup. Run `masft check`."], "Warning")
        return backup.path

    def check(self) -> "CheckResult":
        """Looks for damage. What it returns has `sound`, which is true or false, and a list of `faults`."""
        from masft_core.runtime import backup_and_check

        return backup_and_check.check(self.path)

    def restore(self, backup: PathLike | None = None, *, traces_only: bool = False) -> "Restored":
        """Brings a backup back, by default the newest sound one. The project must not be served meanwhile."""
        from masft_core.runtime import backup_and_check

        return backup_and_check.restore(self.path, keywords.path_list(backup)[0] if backup else None, traces_only)
