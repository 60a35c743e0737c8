"""Lets many operations run at once, or one of them alone."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

PATIENCE_SECONDS = 1.0
COURTESY_SECONDS = 0.05
QUICK_SECONDS = 0.5


class ReadWriteLock:
    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._one_at_a_time = threading.Lock()
        self._inside: list[tuple[int, float]] = []
        """The thread of each operation, and when it began."""
        self._closed = False

    @contextmanager
    def together(self) -> Iterator[None]:
        with self._changed:
            self._changed.wait_for(lambda: not self._closed)
            self._inside.append(entry := (threading.get_ident(), time.monotonic()))
        try:
            yield
        finally:
            with self._changed:
                self._inside.remove(entry)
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
        """For a long operation, between its steps: lets the others end first, unless they are long too."""
        own, lately = threading.get_ident(), time.monotonic() - QUICK_SECONDS
        with self._changed:
            self._changed.wait_for(
                lambda: all(thread == own or began < lately for thread, began in self._inside), COURTESY_SECONDS
            )

    def _empties(self, closed: bool) -> bool:
        self._closed = closed
        self._changed.notify_all()
        return self._changed.wait_for(lambda: not self._inside, PATIENCE_SECONDS)
