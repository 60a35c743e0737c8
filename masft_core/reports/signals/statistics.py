"""Is a signal commoner on one side than on the other? All signals are tested at once, as rows of a sparse matrix.

The statistic is the number of a signal's runs on the first side, less what chance would put there. Its variance has a
part within tasks, which is Cochran, Mantel and Haenszel's, and a part between them, from how much tasks differ in
their side. Together they say how many independent runs the table is worth, and Fisher's test is made on that many.
"""

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse, special, stats

from masft_core.reports.intervals import ALPHA, Floats, false_discovery, ratio, wilson

FEWEST_RUNS = 5
"""A signal is tested if at least this many runs have it, and as many do not."""
_RARE = 0.01
_ONE_PAIR = 0.25
"""The variance that one pair of runs adds when only one of the two has the signal."""


class _Strata:
    """The runs, parted by their task or their system."""

    def __init__(self, has: sparse.csr_array, first_side: NDArray[np.bool_], values: NDArray[np.int64]) -> None:
        n, stratum = len(values), pd.factorize(values)[0]
        self.runs = has @ sparse.csr_array((np.ones(n), (np.arange(n), stratum)))
        """For each signal and stratum, the runs that have it."""
        self.squares, self.size = self.runs.power(2), np.bincount(stratum).astype(float)
        self.share = np.bincount(stratum, first_side) / self.size
        """Of each stratum's runs, those on the first side."""
        weight = self.share * (1 - self.share) / np.maximum(self.size - 1, 1)
        self.variance = self.runs @ (self.size * weight) - self.squares @ weight
        self.mixed = int((weight > 0).sum())
        self._excess = has @ first_side.astype(float) - self.runs @ self.share

    def p(self, difference: pd.Series) -> Floats:
        """Of Cochran, Mantel and Haenszel's test. A link that turns round within strata does not hold there."""
        z = ratio(self._excess, np.sqrt(np.where(self.variance > 1e-9, self.variance, 0)))
        return np.where(z * difference < 0, 1, 2 * special.ndtr(-np.abs(z)))


def contrast(has: sparse.csr_array, first_side: NDArray[np.bool_], tasks: NDArray[np.int64]) -> pd.DataFrame:
    """A row for each row of `has`, which holds 1 in the column of each run with that signal."""
    n, n_first = len(first_side), int(first_side.sum())
    n_second = n - n_first
    runs, in_first = has @ np.ones(n), has @ first_side.astype(float)
    in_second = runs - in_first
    share, baseline_share = ratio(in_first, n_first), ratio(in_second, n_second)
    table = pd.DataFrame({"group_runs": in_first.astype(int), "baseline_runs": in_second.astype(int)})
    table = table.assign(n=n_first, baseline_n=n_second, difference=share - baseline_share)
    if not (n_first and n_second):
        return table.assign(ci_low=np.nan, ci_high=np.nan, p=np.nan, p_within_task=np.nan, mixed_tasks=0)

    by_task = _Strata(has, first_side, tasks)
    size, overall = by_task.size, runs / n
    spread = _spread_between(by_task.share - n_first / n, size)
    between = by_task.squares @ spread - 2 * overall * (by_task.runs @ (size * spread))
    between += overall**2 * (size**2 @ spread)
    clustered, pooled = by_task.variance + between, runs * (n - runs) * n_first * n_second / (n**2 * (n - 1))
    # Sides that agree on every task would otherwise be worth endlessly many runs.
    design_effect = np.fmax(ratio(clustered, pooled), (clustered + _ONE_PAIR) / (pooled + _ONE_PAIR))

    low, high = wilson(in_first / design_effect, n_first / design_effect)
    baseline_low, baseline_high = wilson(in_second / design_effect, n_second / design_effect)
    is_tested = np.minimum(runs, n - runs) >= FEWEST_RUNS
    cells = np.array([in_first, n_first - in_first, in_second, n_second - in_second]) / design_effect
    p = np.full(len(runs), np.nan)
    p[is_tested] = _fisher(*cells[:, is_tested].round())
    return table.assign(
        ci_low=table["difference"] - np.hypot(share - low, baseline_high - baseline_share),
        ci_high=table["difference"] + np.hypot(high - share, baseline_share - baseline_low),
        p=p,
        p_within_task=np.where(is_tested, by_task.p(table["difference"]), np.nan),
        mixed_tasks=by_task.mixed,
    )


def holds_within(
    has: sparse.csr_array, first_side: NDArray[np.bool_], systems: NDArray[np.int64], difference: pd.Series
) -> NDArray[np.bool_]:
    """Whether each difference shows among runs of the same system too. With one system, all do."""
    if len(np.unique(systems)) < 2:
        return np.ones(len(difference), bool)
    return _Strata(has, first_side, systems).p(difference) < ALPHA


def _spread_between(deviation: Floats, size: Floats) -> Floats:
    """For each task, the variance of the first side's share among tasks with about as many runs."""
    alike = pd.factorize(np.log2(size).astype(int))[0]
    mean_square = np.bincount(alike, deviation**2) / np.bincount(alike)
    return mean_square[alike] * len(size) / max(len(size) - 1, 1)


def _fisher(a: Floats, b: Floats, c: Floats, d: Floats) -> Floats:
    """Twice the smaller tail. SciPy's `fisher_exact` takes one table at a time."""
    total = a + b + c + d
    is_first = a * d >= b * c
    seen, side, having = np.where(is_first, a, c), np.where(is_first, a + b, c + d), a + c
    # The exact tail is slow. For a rare signal the binomial one is nearly the same, and there can be thousands.
    tail, is_common = stats.binom.sf(seen - 1, having, ratio(side, total)), having > _RARE * total
    tail[is_common] = stats.hypergeom.sf(seen[is_common] - 1, total[is_common], side[is_common], having[is_common])
    return np.fmin(2 * tail, 1)


def with_verdicts(table: pd.DataFrame) -> pd.DataFrame:
    """Adds `q`, `clear` and `clear_within_task`, controlling false discoveries over all the rows."""
    q = false_discovery(table["p"])
    clear = (q < ALPHA) & (table["ci_low"] * table["ci_high"] > 0)
    return table.assign(q=q, clear=clear, clear_within_task=clear & (false_discovery(table["p_within_task"]) < ALPHA))
