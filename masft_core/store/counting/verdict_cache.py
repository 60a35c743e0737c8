"""One person's verdicts on one set of terms, as two tables in memory that follow every save."""

import threading
import weakref
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import count

import pandas as pd

from masft_core.store.counting.rule import Rule
from masft_core.store.database import SCRATCH, Database, Reader, Transaction, key_filter
from masft_core.store.labels import history

ChangedKeys = Sequence[int] | None
Visible = Callable[[Reader, ChangedKeys, Callable[[], pd.DataFrame]], pd.DataFrame | None]
"""Given a way to list the reviews of some traces, it returns those that may be seen, or None for all."""

_numbers = count()


class VerdictCache:
    """`reviews` and `verdicts` name its tables: see `Rule.states` and `Rule.verdicts`. They go when it does."""

    def __init__(self, database: Database, rule: Rule, visible: Visible) -> None:
        number = next(_numbers)
        self.rule, self.reviews, self.verdicts = rule, f"{SCRATCH}.reviews_{number}", f"{SCRATCH}.verdicts_{number}"
        self._database, self._visible, self._lock = database, visible, threading.Lock()
        self._events: int | None = None
        weakref.finalize(self, database.spent_tables.extend, [self.reviews, self.verdicts])

    @contextmanager
    def current(self) -> Iterator[Transaction]:
        """Queries in which its tables and the stored labels are of one moment, the present."""
        self._database.drop_spent_tables()
        with self._lock:
            with self._database.snapshot() as db:
                keys, events = history.due(db, self._events)
                if keys != []:
                    self._fill(db, keys)
                yield db
            self._events = events

    def _fill(self, db: Transaction, keys: ChangedKeys) -> None:
        traces = key_filter(keys)
        listed = f"SELECT review_id, trace_key, annotator, source, round FROM {self.rule.reviews(traces)}"
        allowed = self._visible(db, keys, lambda: db.frame(listed))
        visible = "true" if allowed is None else "review_id IN (FROM visible)"
        queries = {
            self.reviews: self.rule.states(traces, visible),
            self.verdicts: self.rule.verdicts(self.reviews, traces),
        }
        with db.given(**{} if allowed is None else {"visible": {"review_id": allowed["review_id"]}}):
            for table, query in queries.items():
                if keys is None:
                    db.execute(f"CREATE OR REPLACE TABLE {table} AS {query}")
                else:
                    db.execute(f"DELETE FROM {table} WHERE {traces}; INSERT INTO {table} {query}")
