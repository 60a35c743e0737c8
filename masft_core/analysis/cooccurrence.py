"""Which modes are found together, and which of two comes first."""

import math
from collections.abc import Sequence
from itertools import combinations

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import special, stats

from masft_core.analysis.grouping import with_reason, with_share
from masft_core.analysis.intervals import false_discovery, ratio

FEW = 5
"""A pair is thin when either mode is present, or absent, in fewer traces than this."""

_COUNTS = ["both", "n", "traces_a", "traces_b"]


def cooccurrence(
    verdicts: pd.DataFrame, strata: pd.Series | None = None, tasks: pd.Series | None = None
) -> pd.DataFrame:
    """A row for each pair of columns, over the traces where both are known.

    With `strata`, lift, phi and p compare each trace only with others of its stratum. Two modes that are merely both
    common in one system then show no link. With `tasks`, p allows for runs of one task, which tend to be alike.
    """
    known = verdicts.notna().to_numpy()
    judged = np.any(known, axis=1)
    layer = np.zeros(judged.sum(), int) if strata is None else pd.factorize(strata[judged])[0]
    answers = {mode: np.nan_to_num(verdicts[mode].to_numpy(float)[judged], nan=2).astype(np.int8) for mode in verdicts}
    task, names = pd.factorize(tasks[judged]) if tasks is not None else (layer, layer)
    shape, repeats = (layer.max(initial=0) + 1, 3, 3), task if len(names) < len(task) else None
    rows = [
        (a, b, *_pair(9 * layer + (3 * answers[a] + answers[b]), shape, repeats, exact=strata is None))
        for a, b in combinations(answers, 2)
    ]
    table = pd.DataFrame(rows, columns=["mode_a", "mode_b", *_COUNTS, "expected", "phi", "p"])
    both, n, a, b = (table[column] for column in _COUNTS)
    table = table.assign(
        jaccard=ratio(both, a + b - both),
        lift=ratio(both, table["expected"]),
        q=false_discovery(table["p"]),
        b_given_a=ratio(both, a),
        a_given_b=ratio(both, b),
        thin=np.minimum.reduce([a, b, n - a, n - b]) < FEW,
    )
    first = ["mode_a", "mode_b", "both", "n", "jaccard", "lift", "phi", "p", "q"]
    return with_reason(
        table[[*first, *table.columns.drop(first)]],
        (n == 0, "No trace has a verdict on both."),
        ((a == 0) | (b == 0), "One of the two is never present."),
        ((a == n) | (b == n), "One of the two is always present."),
        (table["phi"].isna() | table["p"].isna(), "There is no group within which both vary."),
    )


def _pair(cell: NDArray, shape: tuple[int, ...], task: NDArray | None, *, exact: bool) -> tuple[float, ...]:
    """`cell` is each trace's place in a table of strata by a's answer by b's, where the third answer is unknown."""
    table = np.bincount(cell, minlength=math.prod(shape)).reshape(shape)[:, :2, :2]
    cells = table.reshape(-1, 4)
    if not cells.any():
        return 0, 0, 0, 0, math.nan, math.nan, math.nan
    neither, only_b, only_a, both = cells[cells.any(axis=1)].T.astype(float)
    n, with_a, with_b = neither + only_a + only_b + both, only_a + both, only_b + both
    expected = with_a * with_b / n
    excess = (both - expected).sum()
    spread_a, spread_b = with_a * (n - with_a) / n, with_b * (n - with_b) / n
    phi = float(ratio(excess, math.sqrt(spread_a.sum() * spread_b.sum())))
    effect = 1.0 if task is None else _design_effect(table, cell, task)
    if exact:
        p = _fisher(*(cells[0] / effect).round().astype(int))
    else:  # Cochran-Mantel-Haenszel, with the continuity correction
        variance = np.nansum(ratio(spread_a * spread_b, n - 1))
        p = stats.chi2.sf(ratio(max(abs(excess) - 0.5, 0) ** 2, variance * effect), 1)
    return *(int(count.sum()) for count in (both, n, with_a, with_b)), expected.sum(), phi, float(p)


def _fisher(neither: int, only_b: int, only_a: int, both: int) -> float:
    """Two-sided, as SciPy's `fisher_exact`, which on a large study takes longer than all else on the page."""
    n, a, b = neither + only_b + only_a + both, only_a + both, only_b + both
    # Further than this from the expected count, a chance is too small for a float (Hoeffding).
    reach = math.sqrt(380 * min(a, b, n - a, n - b))
    expected = a * b / max(n, 1)
    possible = np.arange(max(0, a + b - n, int(expected - reach)), min(a, b, math.ceil(expected + reach)) + 1)
    shared = np.append(possible, both)
    logs = -special.gammaln(1 + np.stack([shared, a - shared, b - shared, n - a - b + shared])).sum(axis=0)
    chances = np.exp(logs[:-1] - logs.max())
    return float(chances[logs[:-1] <= logs[-1] + 1e-7].sum() / chances.sum())


def _design_effect(table: NDArray, cell: NDArray, task: NDArray) -> float:
    """How many times too small the variance of a link is if runs of one task pass for independent (Rao and Scott)."""
    size = table.sum(axis=(1, 2))
    off_a, off_b = (np.arange(2) - np.nan_to_num(ratio(table.sum(axis=axis)[:, 1], size))[:, None] for axis in (2, 1))
    score = off_a[:, :, None] * off_b[:, None, :]
    by_task = np.bincount(task, np.pad(score, ((0, 0), (0, 1), (0, 1))).ravel()[cell])
    return float(np.fmax(ratio((by_task**2).sum(), (table * score**2).sum()), 1))


def order(first: NDArray[np.float64], modes: Sequence[str]) -> pd.DataFrame:
    """A row for each pair of modes: in how many traces each one's first span starts before the other's.

    `first` has, by trace and mode, a number that orders those starts, or NaN.
    """
    starts = dict(zip(modes, first.T, strict=True))
    rows = []
    for a, b in combinations(modes, 2):
        gap = starts[b] - starts[a]
        a_first, b_first = int((gap > 0).sum()), int((gap < 0).sum())
        n = a_first + b_first
        rows.append((a, b, a_first, b_first, (gap == 0).sum(), n, stats.binomtest(a_first, n).pvalue if n else np.nan))
    table = pd.DataFrame(rows, columns=["mode_a", "mode_b", "a_first", "b_first", "together", "n", "p"])
    p = table.pop("p")
    table = with_share(table, "a_first", "share_a_first").assign(p=p, q=false_discovery(p))
    return with_reason(table, (table["n"] == 0, "No trace has spans of both that start at different places."))
