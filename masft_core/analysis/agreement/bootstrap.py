"""A seeded bootstrap over traces, for figures that are functions of sums."""

import numpy as np

RESAMPLES = 1000
MAX_BLOCKS = 1000
SEED = 0


class Bootstrap:
    """Resamples traces with replacement.

    Beyond `MAX_BLOCKS` traces it deals them at random into that many blocks and resamples the blocks. Sums of
    independent traces are independent too, so the interval estimates the same thing at a cost that stops growing.
    """

    def __init__(self, traces: int) -> None:
        random = np.random.default_rng(SEED)
        self.blocks = max(1, min(traces, MAX_BLOCKS))
        self.block_of = random.permutation(traces) % self.blocks
        draws = random.multinomial(self.blocks, np.full(self.blocks, 1 / self.blocks), size=RESAMPLES)
        self.weights = np.vstack([np.ones(self.blocks), draws])

    def totals(self, trace: np.ndarray, values: np.ndarray) -> np.ndarray:
        """The sum of `values`, whose rows belong to `trace`: first in the data as it is, then in each resample."""
        if not len(trace):
            return np.zeros((len(self.weights), *values.shape[1:]))
        order = np.argsort(self.block_of[trace], kind="stable")
        used, starts = np.unique(self.block_of[trace][order], return_index=True)
        return np.tensordot(self.weights[:, used], np.add.reduceat(values[order], starts, dtype=float), axes=1)


def percentile_interval(resampled: np.ndarray) -> tuple[float, float] | None:
    """The middle 95% of the resamples in which the figure is defined, if that is most of them."""
    defined = resampled[~np.isnan(resampled)]
    if 2 * len(defined) <= len(resampled):
        return None
    low, high = np.quantile(defined, [0.025, 0.975])
    return float(low), float(high)
