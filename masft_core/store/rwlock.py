"""Lets many operations run at once, or one of them alone."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

PATIENCE_SECONDS = 1.0
COURTESY_SECONDS = 0.05


class ReadWriteLock:
    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._one_at_a_time = threading.Lock()
        self._inside = 0
        self._closed = False

    @contextmanager
    def together(self) -> Iterator[None]:
        with self._changed:
            self._changed.wait_for(lambda: not self._closed)
            self._inside += 1
        try:
            yield
        finally:
            with self._changed:
                self._inside -= 1
                self._changed.notify_all()

    @contextmanager
    def alone(self) -> Iterator[None]:
        with self._one_at_a_time:
            try:
                with self._changed:
                    while not self._empties(closed=True):
                        # Something long is running, such as a backup. Saves must not queue behind it.
                        self._empties(closed=False)
                yield
            finally:
                with self._changed:
                    self._closed = False
                    self._changed.notify_all()

    def give_way(self) -> None:
        """For a long operation, between its steps: lets the others end first, if they are quick."""
        with self._changed:
            self._changed.wait_for(lambda: self._inside <= 1, COURTESY_SECONDS)

    def _empties(self, closed: bool) -> bool:
        self._closed = closed
        self._changed.notify_all()
        return self._changed.wait_for(lambda: not self._inside, PATIENCE_SECONDS)
