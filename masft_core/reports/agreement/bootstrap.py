"""A seeded bootstrap over traces, for figures that are functions of sums."""

import math
from functools import lru_cache

import numpy as np

from masft_core.reports.agreement.panels import sums_by

RESAMPLES = 1000
MAX_BLOCKS = 1000
SEED = 0


class Bootstrap:
    """Resamples traces with replacement.

    Beyond `MAX_BLOCKS` traces it deals them at random into that many blocks and resamples the blocks. Sums of
    independent traces are independent too, so the interval estimates the same thing at a cost that stops growing.
    """

    def __init__(self, traces: int) -> None:
        self.block_of, self.weights = _drawn(traces)
        self.blocks = self.weights.shape[1]

    def totals(self, trace: np.ndarray, values: np.ndarray) -> np.ndarray:
        """The sum of `values`, whose rows belong to `trace`: first in the data as it is, then in each resample."""
        return np.tensordot(self.weights, self.by_block(trace, values), axes=1)

    def by_block(self, trace: np.ndarray, values: np.ndarray) -> np.ndarray:
        rows = values.reshape(len(trace), math.prod(values.shape[1:]))
        return sums_by(self.block_of[trace], self.blocks, rows, float).reshape(self.blocks, *values.shape[1:])


@lru_cache(maxsize=2)
def _drawn(traces: int) -> tuple[np.ndarray, np.ndarray]:
    random, blocks = np.random.default_rng(SEED), max(1, min(traces, MAX_BLOCKS))
    block_of = random.permutation(traces) % blocks
    draws = random.multinomial(blocks, np.full(blocks, 1 / blocks), size=RESAMPLES)
    return block_of, np.vstack([np.ones(blocks), draws])


def percentile_intervals(resampled: np.ndarray) -> np.ndarray:
    """For each row, the ends of the middle 95% of the resamples in which it is defined. NaN unless that is most."""
    ordered = np.sort(resampled)
    defined = np.count_nonzero(ordered == ordered, axis=-1, keepdims=True)
    ranks = np.maximum(defined - 1, 0) * np.array([0.025, 0.975])
    low, high = (np.take_along_axis(ordered, way(ranks).astype(int), -1) for way in (np.floor, np.ceil))
    return np.where(2 * defined > resampled.shape[-1], low + (high - low) * (ranks % 1), np.nan)
