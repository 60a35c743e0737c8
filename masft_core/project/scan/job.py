"""A scan as a job of the server."""

from masft_core.project.ingest.import_process import apart
from masft_core.project.runtime.jobs import Progress, Work
from masft_core.project.runtime.operations import Session
from masft_core.project.scan.scanning import scan
from masft_core.project.scan.values import ScanReport, ScanRequest


def _scan(session: Session, request: ScanRequest, progress: Progress) -> ScanReport:
    return apart(session, progress, scan, request=request)


SCANNING = Work("scan", "import", ScanRequest, ScanReport, _scan)
