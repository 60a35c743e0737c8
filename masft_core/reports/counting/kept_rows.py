"""Tables whose rows each rest on the reviews of one trace. After a save, only that trace's rows are redone."""

import threading
import weakref
from collections.abc import Callable, Hashable

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from masft_core.reports.counting.verdict_cache import VERDICT_TABLES, Chosen, kept
from masft_core.runtime.operations import Context
from masft_core.store.counting.queries import Counted
from masft_core.store.counting.verdict_cache import VerdictCache
from masft_core.store.labels import history


class KeptRows:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._rows = pd.DataFrame()
        self._events: int | None = None
        self._made_from: list[weakref.ref[Chosen | VerdictCache]] = []

    def current(
        self,
        ctx: Context,
        chosen: Chosen,
        cache: VerdictCache,
        rows_of: Callable[[NDArray[np.intp]], pd.DataFrame],
        order: Callable[[pd.DataFrame], pd.DataFrame] = lambda rows: rows,
    ) -> pd.DataFrame:
        """`rows_of` is given places among the chosen traces, and says in the column `row` which each is about."""
        with self._lock:
            is_same = [source() for source in self._made_from] == [chosen, cache]
            with ctx.store.labels.snapshot() as db:
                keys, events = history.due(db, self._events if is_same else None)
            if keys is None or (keys and self._rows.empty):
                self._rows = order(rows_of(np.arange(len(chosen.table))))
            elif keys:
                changed = np.flatnonzero(chosen.table["trace_key"].isin(keys))
                others, redone = self._rows[~self._rows["row"].isin(changed)], rows_of(changed)
                self._rows = order(others if redone.empty else pd.concat([others, redone], ignore_index=True))
            self._events, self._made_from = events, [weakref.ref(chosen), weakref.ref(cache)]
            return self._rows.copy(deep=False)


def kept_query(
    ctx: Context,
    name: str,
    key: Hashable,
    chosen: Chosen,
    cache: VerdictCache,
    query: Callable[[Counted], pd.DataFrame],
) -> pd.DataFrame:
    """The result of a query that has the column `row`, in no order. `key` is all else that it depends on."""
    rows = kept(ctx, name, VERDICT_TABLES, (ctx.actor, key), KeptRows)
    return rows.current(ctx, chosen, cache, lambda places: query(Counted(cache, chosen.rows.take(places))))
