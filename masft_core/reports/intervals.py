"""95% intervals and corrections that the reports share. A figure that is undefined is NaN."""

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import special, stats

CONFIDENCE = 0.95
ALPHA = 0.05
Z = float(special.ndtri(1 - ALPHA / 2))

Floats = NDArray[np.float64]


def ratio(top: ArrayLike, bottom: ArrayLike) -> Floats:
    """`top / bottom`, and NaN where there is nothing to divide by."""
    top, bottom = np.broadcast_arrays(np.asarray(top, float), np.asarray(bottom, float))
    return np.divide(top, bottom, out=np.full(top.shape, np.nan), where=bottom != 0)


def wilson(count: ArrayLike, n: ArrayLike) -> tuple[Floats, Floats]:
    """Wilson's score interval for `count` of `n`, for numbers or whole columns.

    SciPy's `binomtest` gives the same, but only for whole numbers, and an effective sample size is not one.
    """
    share, spread = ratio(count, n), ratio(Z**2, n)
    centre = (share + spread / 2) / (1 + spread)
    half = np.sqrt(share * (1 - share) * spread + spread**2 / 4) / (1 + spread)
    # Rounding must not leave the estimate outside its own interval.
    return np.where(share == 0, 0.0, centre - half), np.where(share == 1, 1.0, centre + half)


def newcombe(share_a: float, n_a: float, share_b: float, n_b: float, phi: float = 0.0) -> tuple[float, float]:
    """Newcombe's interval for `share_b - share_a`. `phi` is the correlation between paired observations."""
    low_a, high_a = wilson(share_a * n_a, n_a)
    low_b, high_b = wilson(share_b * n_b, n_b)

    def reach(one: ArrayLike, other: ArrayLike) -> float:
        one, other = np.asarray(one), np.asarray(other)
        return float(np.sqrt(np.maximum(one**2 - 2 * phi * one * other + other**2, 0)))

    difference = share_b - share_a
    return difference - reach(share_b - low_b, high_a - share_a), difference + reach(high_b - share_b, share_a - low_a)


def false_discovery(p: ArrayLike) -> Floats:
    """Benjamini-Hochberg q-values. A test that could not be made stays NaN and does not count as a test."""
    p = np.asarray(p, float)
    q = np.full(p.shape, np.nan)
    if (tested := ~np.isnan(p)).any():
        q[tested] = stats.false_discovery_control(np.clip(p[tested], 0, 1))
    return q
