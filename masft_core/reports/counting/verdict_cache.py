"""The verdict cache that a selection asks for and the policy allows, and the traces that it is asked about."""

import threading
from collections.abc import Callable, Hashable, Sequence
from dataclasses import fields, replace
from functools import cached_property
from typing import TypeVar

import numpy as np
import pandas as pd
import pyarrow as pa
from cachetools import LRUCache

from masft_core.access import policy, versions
from masft_core.access.selection import EVERYTHING, Selection, select_traces
from masft_core.model import MACHINE_SOURCES
from masft_core.reports.counting.grouping import column_of, fields_of, groups_of, tasks_of
from masft_core.runtime.operations import Context
from masft_core.store.counting import queries
from masft_core.store.counting.queries import Counted
from masft_core.store.counting.rule import Rule, Terms
from masft_core.store.counting.verdict_cache import ChangedKeys, VerdictCache
from masft_core.store.database import Reader
from masft_core.store.labels import people, traces

T = TypeVar("T")
VERDICT_TABLES = (*policy.STANDING_TABLES, "codebooks", "open_codes")

_TERMS = [field.name for field in fields(Terms)]
_TRACES_KEPT, _MOST_KEPT = 300_000, 16
_lock = threading.Lock()


def kept(ctx: Context, name: str, tables: Sequence[str], key: Hashable, make: Callable[[], T]) -> T:
    """Until one of the tables changes. The larger the project, the fewer are kept under one name, but two at least."""

    def new_cache() -> LRUCache[Hashable, T]:
        return LRUCache(min(max(_TRACES_KEPT // (traces.count(ctx.store) + 1), 2), _MOST_KEPT))

    cache = ctx.store.labels.cached(name, tables, new_cache)
    with _lock:
        found = cache.get(key)
    if found is None:
        made = make()
        with _lock:
            found = cache.setdefault(key, made)
    return found


class Chosen:
    """The traces that pass a selection's filters. What follows from them alone outlives a save."""

    def __init__(self, table: pd.DataFrame) -> None:
        self.table = table
        self._groups: dict[str | None, pd.Series] = {}

    @cached_property
    def traces(self) -> pd.DataFrame:
        return self.table.drop(columns="trace_key").set_index("trace_id")

    @cached_property
    def rows(self) -> pa.Table:
        by_id = np.argsort(self.table["trace_id"].argsort().to_numpy())
        columns = {name: self.table[name].to_numpy(np.int64) for name in ("trace_key", "n_turns")}
        return pa.table({**columns, "row": np.arange(len(by_id)), "by_id": by_id})

    @cached_property
    def tasks(self) -> pd.Series:
        return tasks_of(self.traces)

    @cached_property
    def sizes(self) -> pd.Series:
        """The number of values in each field that traces can be grouped by."""
        sizes = {field: self.traces[column_of(self.traces, field)].nunique() for field in fields_of(self.traces)}
        return pd.Series(sizes)

    def groups(self, field: str | None) -> pd.Series:
        if field not in self._groups:
            self._groups[field] = groups_of(self.traces, field)
        return self._groups[field]


def chosen_by(ctx: Context, selection: Selection) -> Chosen:
    if selection.judged_outcomes:
        table = traces.frame(ctx.store)
        judged = table["trace_key"].map(queries.judged_outcomes(verdict_cache_of(ctx))).fillna("unknown")
        table["outcome"] = table["outcome"].where(table["outcome"] != "unknown", judged).astype("str")
        return Chosen(select_traces(ctx, selection, table))
    if selection.signals:
        # Who may see a signal changes with each review, so the traces that pass are looked up every time.
        table = select_traces(ctx, selection)
        return kept(
            ctx, "chosen by signal", ("traces",), table["trace_key"].to_numpy().tobytes(), lambda: Chosen(table)
        )
    filters = replace(selection, **{name: getattr(EVERYTHING, name) for name in _TERMS})
    key = (
        filters,
        ctx.actor.name if selection.actions else "",
        ctx.store.content.revision("calls", "expected_actions", "reference_data"),
    )
    return kept(
        ctx,
        "chosen",
        ("traces", "former_ids", "rounds", "assignments"),
        key,
        lambda: Chosen(select_traces(ctx, selection)),
    )


def verdict_cache_of(ctx: Context, selection: Selection = EVERYTHING) -> VerdictCache:
    """Reading it is no reveal, so it is for what gives no label away. Anything else goes through `counted_for`."""
    if selection.annotator:
        selection = replace(selection, annotator=people.known_spelling(ctx.store, selection.annotator))
    selection = versions.with_version(ctx.store, selection)
    superseded = tuple(each.name for each in versions.left_out(ctx.store, selection))
    terms = Terms(**{name: getattr(selection, name) for name in _TERMS})

    def visible(db: Reader, keys: ChangedKeys, listed: Callable[[], pd.DataFrame]) -> pd.DataFrame | None:
        view = policy.visibility_of(ctx, keys, db)
        return None if view.hides_nothing else policy.visible_rows(view, listed())

    def make() -> VerdictCache:
        return VerdictCache(ctx.store.labels, Rule(ctx.codebook, terms, superseded), visible)

    # A second person's first review changes what the first sees of every trace.
    view = policy.visibility_of(ctx)
    key = (ctx.actor, terms, superseded, view.works_alone, view.published)
    return kept(ctx, "verdict caches", VERDICT_TABLES, key, make)


def counted_for(ctx: Context, selection: Selection, chosen: Chosen, *, machines: bool = True) -> Counted:
    """Records the reveals that counting these reviews makes. Without `machines`, theirs are not going to be shown."""
    cache, view = verdict_cache_of(ctx, selection), policy.visibility_of(ctx)
    if ctx.actor.name and (unrevealed := view.unrevealed):
        keys = chosen.table["trace_key"]
        rows = queries.authors(cache, keys[keys.isin(list(unrevealed))].tolist())
        policy.record_overview(ctx, view, rows if machines else rows[~rows["source"].isin(MACHINE_SOURCES)])
    return Counted(cache, chosen.rows)
