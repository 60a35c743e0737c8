"""Writers who wait at the same time share one commit, and so one wait for the disk."""

import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any, TypeVar

from masft_core.store.database import Database, Transaction

T = TypeVar("T")
WaitingWrite = tuple[Callable[[Transaction], Any], Future[Any]]


def commit(db: Database, work: Callable[[Transaction], T]) -> T:
    """The result of `work`, once it is durable. It may run in another thread, and again after a rollback."""
    return db.cached("group commit", (), lambda: _Group(db)).commit(work)


class _Group:
    def __init__(self, db: Database) -> None:
        self._db = db
        self._turn = threading.Condition()
        self._waiting: list[WaitingWrite] = []
        self._busy = False

    def commit(self, work: Callable[[Transaction], T]) -> T:
        outcome: Future[T] = Future()
        with self._turn:
            self._waiting.append((work, outcome))
            self._turn.wait_for(lambda: outcome.done() or not self._busy)
            if outcome.done():
                return outcome.result()
            jobs, self._waiting, self._busy = self._waiting, [], True
        try:
            self._run(jobs)
        finally:
            with self._turn:
                for _, unfinished in jobs:
                    unfinished.cancel()  # after an interrupt; it leaves finished ones alone
                self._busy = False
                self._turn.notify_all()
        return outcome.result()

    def _run(self, jobs: list[WaitingWrite]) -> None:
        try:
            with self._db.transaction() as tx:
                results = [work(tx) for work, _ in jobs]
        except Exception as error:
            if len(jobs) == 1:
                jobs[0][1].set_exception(error)
            else:
                # One writer's failure must not be everyone's.
                for job in jobs:
                    self._run([job])
        else:
            for (_, outcome), result in zip(jobs, results, strict=True):
                outcome.set_result(result)
