"""The selected traces and their verdicts, in the shapes that the reports count. It holds no single label."""

from collections.abc import Callable, Hashable
from copy import copy
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from masft_core.access import policy
from masft_core.access.selection import Selection
from masft_core.errors import MasftError
from masft_core.reports.counting.tallies import SUCCESS, successes
from masft_core.reports.counting.verdict_cache import VERDICT_TABLES, Chosen, chosen_by, counted_for, kept
from masft_core.reports.distribution.statistics import category_verdicts
from masft_core.runtime.operations import Context
from masft_core.store.counting import passages, queries
from masft_core.store.counting.queries import Counted
from masft_core.store.counting.rule import DISPUTED, UNCOVERED, UNKNOWN
from masft_core.store.database import Reader

T = TypeVar("T")


class Population:
    """Frames by trace are all indexed alike, by trace id. They are shared: copy one before changing it in place."""

    def __init__(self, ctx: Context, chosen: Chosen, counted: Counted, db: Reader) -> None:
        self._ctx, self.chosen, self.counted, self.traces = ctx, chosen, counted, chosen.traces
        self.codebook, self.groups = counted.cache.rule.codebook, chosen.groups
        self.modes = [mode.code for mode in self.codebook.modes]
        self.kinds = queries.kinds(counted, db)
        self._derived: dict[Hashable, Any] = {}
        self._states = queries.verdicts(counted, db)

    def derived(self, name: Hashable, derive: Callable[[], T]) -> T:
        """Something worked out from it, and kept for as long as it is."""
        if name not in self._derived:
            self._derived[name] = derive()
        return self._derived[name]

    def bare(self) -> "Population":
        other = copy(self)
        other._derived = {}
        return other

    def _by_mode(self, grid: NDArray[Any]) -> pd.DataFrame:
        return pd.DataFrame(grid, index=self.traces.index, columns=self.modes, copy=False)

    def with_ids(self, rows: pd.DataFrame) -> pd.DataFrame:
        return rows.assign(trace_id=self.traces.index.array.take(rows["row"].to_numpy(np.int64)))

    @property
    def tasks(self) -> pd.Series:
        return self.chosen.tasks

    @cached_property
    def verdicts(self) -> pd.DataFrame:
        """1, 0 or NaN."""
        return self._by_mode(_known(self._states))

    @cached_property
    def disputed(self) -> pd.DataFrame:
        """True where a tie is why the verdict is unknown."""
        return self._by_mode(self._states == DISPUTED)

    @cached_property
    def covered(self) -> pd.DataFrame:
        """Whether anyone looked for each mode in each trace, whatever they concluded."""
        return self._by_mode(self._states != UNCOVERED)

    @cached_property
    def judged(self) -> NDArray[np.bool_]:
        """Whether each trace has a verdict, or a dispute, on some failure or, if none has, on some question."""
        answered = (self._states < UNKNOWN) | (self._states == DISPUTED)
        on_failures = answered[:, : len(self.codebook.failures)]
        return np.any(on_failures if on_failures.any() else answered, axis=1)

    @cached_property
    def owed(self) -> pd.DataFrame:
        """True where a trace was reviewed for the taxonomy, but not for an own code."""
        first_own, covered = len(self.codebook.categorised), self._states != UNCOVERED
        owed = ~covered & covered[:, :first_own].any(axis=1, keepdims=True)
        owed[:, :first_own] = False
        return self._by_mode(owed)

    @cached_property
    def categories(self) -> pd.DataFrame:
        return category_verdicts(self.verdicts, self.covered, self.codebook)

    def at_level(self, level: str) -> pd.DataFrame:
        if level not in ("mode", "category"):
            raise MasftError(f"The level is “mode” or “category”, not “{level}”.")
        return self.verdicts if level == "mode" else self.categories

    def measures(self, level: str) -> pd.DataFrame:
        """Success, then each mode or category."""
        return pd.concat([successes(self.traces).rename(SUCCESS), self.at_level(level)], axis=1)

    @cached_property
    def hidden_traces(self) -> int:
        """Those on which the actor may not see other people's labels, whether or not there are any."""
        return policy.visibility_of(self._ctx).count_hidden(self.chosen.table["trace_key"].tolist())

    @property
    def not_blind(self) -> int:
        """Finished reviews that are left out because they were only finished after a reveal."""
        n = self.kinds["n"]
        return max(0, int(n[self.kinds["is_finished_now"]].sum() - n[self.kinds["status"] == "finished"].sum()))

    def matrix(self, db: Reader | None = None, *, adjudicated: bool = False) -> pd.DataFrame:
        """As a label set's, but in no order, and with `by_id` to rank the traces. See `queries.finished`."""
        if db is None:
            with self.counted.open() as opened:
                return self.matrix(opened, adjudicated=adjudicated)
        return self.with_verdicts(
            self.with_ids(queries.finished(self.counted, db, adjudicated=adjudicated)), MATRIX_KEYS
        )

    def with_verdicts(self, rows: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
        """These columns of some reviews, and then their states as 1, 0 or NaN under the modes' codes."""
        states = rows[[f"m{index}" for index in range(len(self.modes))]].to_numpy(np.int8)
        return pd.concat([rows[keys], pd.DataFrame(_known(states), rows.index, self.modes, copy=False)], axis=1)

    def causes(self, *, deciding: bool = False) -> pd.DataFrame:
        return self.with_ids(passages.causes(self.counted, deciding=deciding))

    def spans(self, review_ids: pd.Series) -> pd.DataFrame:
        return passages.spans(self.counted, review_ids)

    @property
    def label_count(self) -> int:
        """Of the whole project."""
        return passages.label_count(self._ctx.store.labels)


MATRIX_KEYS = ["by_id", "review_id", "trace_id", "annotator", "source", "round", "has_spans", "finished_at"]


def _known(states: NDArray[np.int8]) -> NDArray[np.float64]:
    return np.where(states < UNKNOWN, states, np.nan)


def load_population(ctx: Context, selection: Selection) -> Population:
    def load() -> Population:
        chosen = chosen_by(ctx, selection)
        counted = counted_for(ctx, selection, chosen)
        with counted.open() as db:
            return Population(ctx, chosen, counted, db)

    return kept(ctx, "populations", (*VERDICT_TABLES, "history"), (ctx.actor, selection), load)
