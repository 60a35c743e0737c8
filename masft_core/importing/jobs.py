"""Imports, scans and re-reads as jobs of the server."""

import shutil
from dataclasses import dataclass, replace
from pathlib import Path

from masft_core import plugins
from masft_core.importing.reread.rereading import reread
from masft_core.importing.reread.values import RereadReport
from masft_core.importing.scan.scanning import scan
from masft_core.importing.scan.values import ScanReport, ScanRequest
from masft_core.importing.traces.files import ImportReport, import_traces
from masft_core.importing.traces.options import ImportOptions
from masft_core.runtime.child_process import in_child_process
from masft_core.runtime.jobs import JOBS_FOLDER, JobProgress, Work
from masft_core.runtime.operations import Session


def _served(options: ImportOptions) -> ImportOptions:
    """With the plugins that the server was started with, and no others: a request is kept in the project's folder."""
    return replace(options, plugins=plugins.served())


def _scan(session: Session, request: ScanRequest, progress: JobProgress) -> ScanReport:
    return in_child_process(session, progress, scan, request=replace(request, options=_served(request.options)))


SCANNING = Work("scan", "import", ScanRequest, ScanReport, _scan)


def _reread(session: Session, dry_run: bool, progress: JobProgress) -> RereadReport:
    # Every lead can read a job's report, also one who is still blind on a trace.
    return in_child_process(session, progress, reread, dry_run=dry_run, names_blame=False, plugins=plugins.served())


REREADING = Work("reread", "import", bool, RereadReport, _reread)
"""Its request says whether it is a preview."""


@dataclass(frozen=True)
class ImportRequest:
    paths: list[Path]
    options: ImportOptions
    uploaded_to: Path | None = None
    """The folder that uploads wait in. It goes with the job."""


def uploads_folder(session: Session) -> Path:
    return session.folder.absolute() / JOBS_FOLDER / "uploads"


def _import(session: Session, request: ImportRequest, progress: JobProgress) -> ImportReport:
    """An upload is small enough for the child to parse alone."""
    try:
        return in_child_process(
            session,
            progress,
            import_traces,
            paths=request.paths,
            options=_served(request.options),
            relative_to=request.uploaded_to,
            with_workers=request.uploaded_to is None,
        )
    finally:
        # With it goes whatever a killed server left there.
        shutil.rmtree(uploads_folder(session), ignore_errors=True)


IMPORTING = Work("import", "import", ImportRequest, ImportReport, _import)
