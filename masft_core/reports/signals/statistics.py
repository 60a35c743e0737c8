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

    task = pd.factorize(tasks)[0]
    by_task = has @ sparse.csr_array((np.ones(n), (np.arange(n), task)))
    squares, size = by_task.power(2), np.bincount(task).astype(float)
    task_share = np.bincount(task, first_side) / size
    within_weight = task_share * (1 - task_share) / np.maximum(size - 1, 1)
    within = by_task @ (size * within_weight) - squares @ within_weight
    spread, overall = _spread_between(task_share - n_first / n, size), runs / n
    between = squares @ spread - 2 * overall * (by_task @ (size * spread)) + overall**2 * (size**2 @ spread)
    clustered, pooled = within + between, runs * (n - runs) * n_first * n_second / (n**2 * (n - 1))
    # Sides that agree on every task would otherwise be worth endlessly many runs.
    design_effect = np.fmax(ratio(clustered, pooled), (clustered + _ONE_PAIR) / (pooled + _ONE_PAIR))

    low, high = wilson(in_first / design_effect, n_first / design_effect)
    baseline_low, baseline_high = wilson(in_second / design_effect, n_second / design_effect)
    is_tested = np.minimum(runs, n - runs) >= FEWEST_RUNS
    cells = np.array([in_first, n_first - in_first, in_second, n_second - in_second]) / design_effect
    p = np.full(len(runs), np.nan)
    p[is_tested] = _fisher(*cells[:, is_tested].round())
    z_within = ratio(in_first - by_task @ task_share, np.sqrt(np.where(is_tested & (within > 1e-9), within, 0)))
    return table.assign(
        ci_low=table["difference"] - np.hypot(share - low, baseline_high - baseline_share),
        ci_high=table["difference"] + np.hypot(high - share, baseline_share - baseline_low),
        p=p,
        # A link that turns round within tasks does not hold there.
        p_within_task=np.where(z_within * table["difference"] < 0, 1, 2 * special.ndtr(-np.abs(z_within))),
        mixed_tasks=int((within_weight > 0).sum()),
    )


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
