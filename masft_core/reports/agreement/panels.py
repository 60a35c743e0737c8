"""Which reviews are compared with which. A panel is the annotators who finished one trace in one round."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import pairwise

import numpy as np
import pandas as pd
from scipy.sparse import csc_array

from masft_core.dataframes import indices_among


def following(ends: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Every pair of positions (i, j) with i < j < ends[i], in order."""
    counts = np.maximum(ends - np.arange(len(ends)) - 1, 0)
    first = np.repeat(np.arange(len(ends)), counts)
    return first, first + 1 + np.arange(len(first)) - np.repeat(np.cumsum(counts) - counts, counts)


def sums_by(owner: np.ndarray, size: int, rows: np.ndarray, kind: type) -> np.ndarray:
    """For each of `size` owners, the sum of its rows as `kind`. A sparse product is faster than sorting them."""
    return csc_array((np.ones(len(owner), kind), owner, np.arange(len(owner) + 1)), (size, len(owner))) @ rows


def agent_numbers(agents: pd.Series) -> np.ndarray:
    """One number for the names that differ only in case or the space around them, and NaN for no name."""
    codes, spellings = pd.factorize(agents.astype("str"))
    names = spellings.str.strip().str.casefold()
    numbers, _ = pd.factorize(names.where(names != ""))
    return np.r_[np.where(numbers < 0, np.nan, numbers), np.nan][codes]


class Panels:
    """The comparable rows of a label matrix, sorted by panel and annotator, with whole numbers for names.

    An annotator who shared a trace in several rounds counts in the latest of them, unless `every_round` is set.
    """

    def __init__(self, matrix: pd.DataFrame, modes: Sequence[str], every_round: bool = False) -> None:
        self.modes = list(modes)
        self.finished = {str(name): n for name, n in sorted(matrix["annotator"].value_counts().items())}
        self.annotators = list(self.finished)
        """Everyone with a finished review, whether or not it can be compared."""
        keys = _in_company(_keys(matrix))
        if not every_round and "finished_at" in keys:
            keys["closed"] = keys.groupby("panel")["finished_at"].transform("max")
            keys = _in_company(keys.sort_values(["closed", "panel"]).drop_duplicates(["trace", "rater"], keep="last"))
        keys = keys.take(np.argsort(keys["panel"].to_numpy() * len(self.annotators) + keys["rater"].to_numpy()))
        self._matrix, self._rows = matrix, keys.index.to_numpy()
        self.has_spans: np.ndarray = matrix["has_spans"].to_numpy(dtype=bool)[self._rows]
        self.verdicts: np.ndarray = np.ascontiguousarray(matrix[self.modes], np.float32).take(self._rows, axis=0)
        self.rater: np.ndarray = keys["rater"].to_numpy()
        _, self.first_review, self.panel = np.unique(keys["panel"].to_numpy(), return_index=True, return_inverse=True)
        traces, self.trace = np.unique(keys["trace"].to_numpy()[self.first_review], return_inverse=True)
        self.trace_count, self.first_panel = len(traces), 0

    def __len__(self) -> int:
        return len(self.first_review)

    def split(self, parts: int) -> Iterator["Panels"]:
        """Runs of whole panels, which keep the numbers of their annotators and traces."""
        starts = np.r_[self.first_review, len(self.panel)]
        for low, high in pairwise(np.linspace(0, len(self), parts + 1).astype(int)):
            part, rows = Panels.__new__(Panels), slice(starts[low], starts[high])
            part.modes, part.annotators, part.finished = self.modes, self.annotators, self.finished
            part._matrix, part._rows, part.has_spans = self._matrix, self._rows[rows], self.has_spans[rows]
            part.verdicts, part.rater, part.panel = self.verdicts[rows], self.rater[rows], self.panel[rows] - low
            part.first_review, part.trace = starts[low:high] - starts[low], self.trace[low:high]
            part.trace_count, part.first_panel = self.trace_count, low
            yield part

    @cached_property
    def reviews(self) -> pd.DataFrame:
        return self._matrix.take(self._rows).reset_index(drop=True)

    @cached_property
    def review_ids(self) -> pd.Series:
        return self._matrix["review_id"].take(self._rows)

    def of_first_reviews(self, columns: list[str]) -> pd.DataFrame:
        """By panel."""
        return self._matrix[columns].take(self._rows[self.first_review]).reset_index(drop=True)

    @cached_property
    def trace_ids(self) -> pd.Index:
        """By panel."""
        return pd.Index(self.of_first_reviews(["trace_id"])["trace_id"])

    @cached_property
    def couples(self) -> tuple[np.ndarray, np.ndarray]:
        """The positions of every two reviews in one panel."""
        return following(np.searchsorted(self.panel, self.panel, side="right"))

    def position(self, review_ids: pd.Series) -> np.ndarray:
        """Where each review stands in `reviews`, or -1."""
        return indices_among(self.review_ids, review_ids)

    def add_up(self, by_review: np.ndarray) -> np.ndarray:
        """Sums by panel."""
        return sums_by(self.panel, len(self), by_review, np.int32)

    def primary_attributions(self, attributions: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
        """Each review's blamed agent, as a number, and decisive turn; NaN where it names none."""
        primary = attributions.loc[attributions["rank"] == 1, ["review_id", "agent", "turn"]]
        primary = (
            primary[["agent", "turn"]]
            .reset_index(drop=True)
            .reindex(indices_among(primary["review_id"], self.review_ids))
        )
        return agent_numbers(primary["agent"]), primary["turn"].to_numpy(dtype=float, na_value=np.nan)


def _keys(matrix: pd.DataFrame) -> pd.DataFrame:
    """With `finished_at` only if somebody reviewed a trace more than once, since times are slow to rank."""

    def ranks(column: str) -> np.ndarray:
        return pd.factorize(matrix[column].fillna(""), sort=True)[0].astype(np.int64)

    trace, rounds = matrix["by_id"].to_numpy(np.int64) if "by_id" in matrix else ranks("trace_id"), ranks("round")
    keys = pd.DataFrame(
        {"trace": trace, "panel": trace * (rounds.max(initial=0) + 1) + rounds, "rater": ranks("annotator")}
    )
    if np.diff(np.sort(trace * len(matrix) + keys["rater"].to_numpy())).all():
        return keys
    keys = keys.assign(finished_at=ranks("finished_at")).sort_values("finished_at", kind="stable")
    return keys.drop_duplicates(["panel", "rater"], keep="last")


def _in_company(keys: pd.DataFrame) -> pd.DataFrame:
    return keys[np.bincount(keys["panel"])[keys["panel"]] > 1]
