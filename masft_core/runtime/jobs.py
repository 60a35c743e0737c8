"""Long work that belongs to the server and not to a page. The project's `jobs/` folder says how the last one ended."""

import logging
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Generic, Literal, TypeVar

from pydantic import TypeAdapter, ValidationError

from masft_core.errors import MasftError, NotAllowedError, StorageError
from masft_core.model import now
from masft_core.runtime.operations import Session

Q = TypeVar("Q")
R = TypeVar("R")
T = TypeVar("T")
State = Literal["running", "finished", "cancelled", "failed", "interrupted"]

JOBS_FOLDER = "jobs"
_INTERNAL_ERROR = "An internal error stopped it. The server's log has the details."


@dataclass
class Job:
    kind: str
    title: str
    page: str
    """The page that shows it."""
    author: str
    started_at: str
    state: State = "running"
    share: float = 0.0
    doing: str = ""
    error: str = ""
    seen: bool = False
    """Whether a lead has been shown how it ended."""

    @property
    def ending(self) -> str:
        so_far = f" at {self.share:.0%}" if self.share > 0 else ""
        return {
            "running": "is running.",
            "finished": "finished.",
            "cancelled": f"was cancelled{so_far}.",
            "failed": f"failed{so_far}. {self.error}",
            "interrupted": "did not finish, because the server stopped.",
        }[self.state]


class _CancelledError(Exception):
    pass


@dataclass
class JobProgress:
    """What a running job reports to."""

    job: Job
    cancelled: threading.Event = field(default_factory=threading.Event)

    def tell(self, share: float, doing: str) -> None:
        self.job.share, self.job.doing = min(share, 1.0), doing

    def __call__(self, share: float, doing: str) -> None:
        """`tell`, for work that can simply be broken off."""
        if self.cancelled.is_set() and share < 1:
            raise _CancelledError
        self.tell(share, doing)

    def traces(self, done: int, total: int) -> None:
        self(done / total, f"{done:,} of {total:,} traces")


_running: dict[tuple[Path, str], JobProgress] = {}
_lock = threading.RLock()


@dataclass(frozen=True)
class Work(Generic[Q, R]):
    """A kind of job. A project runs one of each kind at a time, which every lead sees."""

    kind: str
    page: str
    request_type: type[Q]
    result_type: type[R]
    run: Callable[[Session, Q, JobProgress], R]

    def start(self, session: Session, title: str, request: Q) -> None:
        if not session.actor.lead:
            raise NotAllowedError("Only a study lead can start this.")
        with _lock:
            if busy := _running.get((session.folder, self.kind)):
                raise MasftError(f"{busy.job.title} is still running. Wait for it, or cancel it.")
            progress = JobProgress(Job(self.kind, title, self.page, session.actor.name, now()))
            _path(session, self.kind, "result").unlink(missing_ok=True)
            _write(session, self.kind, "request", self.request_type, request)
            _write(session, self.kind, "job", Job, progress.job)
            _running[session.folder, self.kind] = progress
        threading.Thread(target=self._carry_out, args=(session, request, progress), daemon=True).start()

    def _carry_out(self, session: Session, request: Q, progress: JobProgress) -> None:
        job, error = progress.job, ""
        state: State = "failed"
        try:
            _write(session, self.kind, "result", self.result_type, self.run(session, request, progress))
            state = "cancelled" if progress.cancelled.is_set() and job.share < 1 else "finished"
        except _CancelledError:
            state = "cancelled"
        except MasftError as refusal:
            error = str(refusal)
        except Exception:
            logging.getLogger("masft").exception("%s failed", job.title)
            error = _INTERNAL_ERROR
        with _lock:
            # On a full disk the record stays at "running", and so reads as interrupted.
            with suppress(StorageError):
                _write(session, self.kind, "job", Job, replace(job, state=state, error=error))
            del _running[session.folder, self.kind]

    def last(self, session: Session) -> Job | None:
        return _job(session, self.kind)

    def request(self, session: Session) -> Q | None:
        return _read(session, self.kind, "request", self.request_type)

    def result(self, session: Session) -> R | None:
        return _read(session, self.kind, "result", self.result_type)


def unseen(session: Session) -> list[Job]:
    """The jobs that are running, or whose end no lead has seen."""
    kinds = sorted(path.name.partition(".")[0] for path in (session.folder / JOBS_FOLDER).glob("*.job.json"))
    return [job for kind in kinds if (job := _job(session, kind)) and not job.seen]


def mark_seen(session: Session, job: Job) -> None:
    with _lock, suppress(StorageError):
        if not job.seen and job.state != "running" and _job(session, job.kind) == job:
            _write(session, job.kind, "job", Job, replace(job, seen=True))


def cancel(session: Session, job: Job) -> None:
    if session.actor.lead and (progress := _running.get((session.folder, job.kind))):
        progress.cancelled.set()


def _job(session: Session, kind: str) -> Job | None:
    with _lock:
        if session.actor.lead and (progress := _running.get((session.folder, kind))):
            return replace(progress.job, doing="Stopping …") if progress.cancelled.is_set() else replace(progress.job)
        job = _read(session, kind, "job", Job)
    return replace(job, state="interrupted") if job and job.state == "running" else job


def _path(session: Session, kind: str, part: str) -> Path:
    return session.folder / JOBS_FOLDER / f"{kind}.{part}.json"


def _read(session: Session, kind: str, part: str, shape: type[T]) -> T | None:
    """Jobs are for leads. A record that another release wrote in another shape is as good as none."""
    try:
        return TypeAdapter(shape).validate_json(_path(session, kind, part).read_bytes()) if session.actor.lead else None
    except (OSError, ValidationError):
        return None


def _write(session: Session, kind: str, part: str, shape: type[T], value: T) -> None:
    path = _path(session, kind, part)
    try:
        path.parent.mkdir(exist_ok=True)
        path.with_suffix(".part").write_bytes(TypeAdapter(shape).dump_json(value))
        path.with_suffix(".part").replace(path)
    except OSError as error:
        raise StorageError(f"Cannot write to {path.parent}: {error.strerror}.") from error
