"""Calling one function on many inputs, in processes on this machine's cores or on a Dask cluster."""

import gc
import os
import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, wait
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

from masft_core.errors import MasftError

A = TypeVar("A")
R = TypeVar("R")
_TRIES = 3
_LOST = "A worker died {n} times over the same files, perhaps for lack of memory. Split the largest of them."
_CONNECT_SECONDS = 20
WORKER_SECONDS = 600
"""A cluster that scales on demand may take minutes to start its first worker."""


def share_the_interpreter() -> None:
    """For the whole process. A save or a writer gives up the GIL dozens of times, and would wait 5 ms for each."""
    sys.setswitchinterval(0.0002)


def collect_seldom() -> None:
    """For a process that reads files. Readers make millions of objects and next to no cycles."""
    gc.set_threshold(100_000)


def give_way(process_id: int = 0) -> None:
    """Lowers a process's priority, by default this one's, so that people who are tagging come first."""
    if hasattr(os, "setpriority"):
        with suppress(OSError):  # it has ended, or is lower already
            os.setpriority(os.PRIO_PROCESS, process_id, 10)


def python_path() -> str:
    """For a child process. The package need not be installed, as under `streamlit run`."""
    return os.pathsep.join(filter(None, [str(Path(__file__).parents[2]), os.environ.get("PYTHONPATH")]))


def cores() -> int:
    import loky

    return loky.cpu_count()


def _start_worker(parent: int) -> None:
    def end_with_parent() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    threading.Thread(target=end_with_parent, daemon=True).start()
    collect_seldom()


class Workers:
    """Those of this machine. Unlike the standard library's, loky's do not run the caller's script again."""

    def __init__(self, count: int | None = None) -> None:
        self._count, self._pool = count or cores(), None

    @property
    def slots(self) -> int:
        return self._count

    def submit(self, function: Callable[[A], R], argument: A) -> "Future[R]":
        import loky

        pool: Any = self._pool or loky.ProcessPoolExecutor(
            self._count, initializer=_start_worker, initargs=(os.getpid(),), env={"PYTHONPATH": python_path()}
        )
        self._pool = pool
        try:
            return pool.submit(function, argument)
        except BrokenExecutor:
            self.close()
            return self.submit(function, argument)

    def close(self) -> None:
        pool, self._pool = self._pool, None
        if pool:
            pool.shutdown(kill_workers=True)

    def check(self) -> None:
        """Raises if waiting any longer is of no use."""

    def waits_for(self) -> str:
        """Why no work is being done, if none is."""
        return ""

    def map(
        self, function: Callable[[A], R], inputs: Iterable[A], meanwhile: Callable[[], None] = lambda: None
    ) -> Iterator[tuple[A, R]]:
        """In the order in which they end. Few are under way at a time, and those of a lost worker are done again."""
        waiting, running = iter(inputs), dict[Future[R], tuple[A, int]]()
        while True:
            while len(running) < 2 * self.slots and (given := next(waiting, None)) is not None:
                running[self.submit(function, given)] = given, 1
            if not running:
                return
            done, _ = wait(running, 1, FIRST_COMPLETED)
            self.check()
            meanwhile()
            for future in done:
                argument, tries = running.pop(future)
                if not self._is_lost(future):
                    yield argument, future.result()
                elif tries < _TRIES:
                    running[self.submit(function, argument)] = argument, tries + 1
                else:
                    raise MasftError(_LOST.format(n=tries))

    def _is_lost(self, future: "Future[Any]") -> bool:
        return future.cancelled() or isinstance(future.exception(), BrokenExecutor)


class Cluster(Workers):
    def __init__(self, address: str) -> None:
        try:
            import distributed
        except ImportError:
            raise MasftError(
                'A scheduler needs Dask. Install it with `pip install ".[cluster]"` in the checkout.'
            ) from None
        self._address, self._killed = address, distributed.KilledWorker
        try:
            self._client = distributed.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError) as error:
            raise MasftError(f"There is no Dask scheduler at {address}: {error}") from error
        self._executor = self._client.get_executor(pure=False)
        self._threads, self._counted_at, self._had_workers_at = 0, 0.0, time.monotonic()

    @property
    def slots(self) -> int:
        self.check()
        return max(self._threads, 1)

    def submit(self, function: Callable[[A], R], argument: A) -> "Future[R]":
        return self._executor.submit(function, argument)

    def check(self) -> None:
        if self._client.status != "running":
            raise MasftError(f"The scheduler at {self._address} went away. Run this again to go on from here.")
        if (now := time.monotonic()) - self._counted_at > 2:
            self._threads, self._counted_at = sum(self._client.nthreads().values()), now
        if self._threads:
            self._had_workers_at = now
        elif now - self._had_workers_at > WORKER_SECONDS:
            raise MasftError(f"{self.waits_for()} None came in {WORKER_SECONDS / 60:.0f} minutes.")

    def waits_for(self) -> str:
        return "" if self._threads else f"The scheduler has no workers. Start some: `dask worker {self._address}`."

    def _is_lost(self, future: "Future[Any]") -> bool:
        if not future.cancelled() and isinstance(error := future.exception(), ImportError):
            raise MasftError(f"A worker lacks MASFT Workbench or one of its libraries: {error}")
        return future.cancelled() or isinstance(future.exception(), self._killed)

    def close(self) -> None:
        self._client.close()
