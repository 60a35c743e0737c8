"""A mode's share of a whole corpus, from a random sample of it, narrowed by a judge's verdicts on the rest.

The reviewed traces are known. The rest is split into groups by the judge's verdict, and each group's rate is learned
from the reviewed traces that the judge put in it. So the judge is never believed, and its bias does not matter.
Strata are pooled inside a group by their weights: a prior for each of many thin cells would outweigh the data.
"""

import math
from bisect import bisect_left
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import special

from masft_core.reports.intervals import ALPHA, ratio

LEAN = 0.3
"""Jeffreys' prior holds some shares too seldom, so each end of an interval leans outwards from it by this much."""
MOST_UNSEEN = 0.1
"""A judge is left out if it puts this share of the rest in groups that no reviewed trace is in."""


@dataclass(frozen=True)
class ShareEstimate:
    """Each array has an entry for each group of unreviewed traces."""

    reviewed: int
    found: int
    rest: NDArray[np.float64]
    rate: NDArray[np.float64]
    evidence: NDArray[np.float64]
    """How many equally weighted reviews the rate is worth (Kish)."""
    with_judge: bool

    @property
    def population(self) -> int:
        return self.reviewed + round(self.rest.sum())

    @property
    def share(self) -> float:
        return (self.found + float(self.rest @ self.rate)) / self.population if self.reviewed else math.nan

    def interval(self, more: int = 0) -> tuple[float, float]:
        """The 95% interval; with `more`, what it would be after so many further reviews that find the same rates."""
        left = self.rest.sum() - more
        if not self.reviewed or left <= 0:
            return self.share, self.share
        known = self.found + more * float(self.rest @ self.rate) / self.rest.sum()
        rest, n = self.rest * left / self.rest.sum(), self.evidence * (1 + more / self.reviewed)
        low = _quantile(rest, n * self.rate + 0.5 - LEAN, n * (1 - self.rate) + 0.5 + LEAN, ALPHA / 2)
        high = _quantile(rest, n * self.rate + 0.5 + LEAN, n * (1 - self.rate) + 0.5 - LEAN, 1 - ALPHA / 2)
        ends = (known + math.floor(low)) / self.population, (known + math.ceil(high)) / self.population
        return min(ends[0], self.share), min(max(ends[1], self.share), 1.0)

    def reviews_to_reach(self, width: float) -> int:
        """How many more it would take for the interval to be no wider than this."""
        candidates = range(self.population - self.reviewed + 1)
        return bisect_left(candidates, True, key=lambda more: bool(np.diff(self.interval(more))[0] <= width))


def _quantile(sizes: NDArray[np.float64], a: NDArray[np.float64], b: NDArray[np.float64], level: float) -> float:
    """Of a sum of beta-binomial counts, through the beta distribution that has its mean and variance."""
    total, mean = sizes.sum(), a / (a + b)
    share = float(sizes @ mean) / total
    variance = float((sizes * mean * (1 - mean) * (a + b + sizes) / (a + b + 1)).sum()) / total**2
    strength = max(share * (1 - share) / variance - 1, 1e-6)
    return total * float(special.betaincinv(share * strength, (1 - share) * strength, level))


def estimate(
    people: NDArray[np.float64],
    strata: NDArray[np.intp],
    judge: NDArray[np.float64] | None = None,
    unnamed: NDArray[np.intp] | None = None,
) -> ShareEstimate:
    """Each array has an entry for each trace of the population: a verdict of 1, 0 or NaN, and its stratum's number.

    Without a judge, `unnamed` may count for each stratum further traces, which have no entry.
    """
    reviewed, unnamed = ~np.isnan(people), np.zeros(strata.max(initial=0) + 1, int) if unnamed is None else unnamed
    sampled, left = (np.bincount(strata[side], minlength=len(unnamed)) for side in (reviewed, ~reviewed))
    weights = ratio(left + unnamed, sampled)[strata[reviewed]]
    verdict = np.zeros(len(people), int) if judge is None else np.nan_to_num(judge, nan=2).astype(int)
    # A stratum in which nothing was reviewed is a group of its own, about which nothing is known.
    group = np.where(sampled[strata] > 0, verdict, 3)
    rest = np.bincount(group[~reviewed], minlength=4) + np.bincount(
        np.where(sampled > 0, 0, 3), unnamed, minlength=4
    ).astype(float)
    total, found, squares = (
        np.bincount(group[reviewed], values, minlength=4)
        for values in (weights, weights * people[reviewed], weights**2)
    )
    if judge is not None and (np.isnan(judge).all() or rest[:3][total[:3] == 0].sum() > MOST_UNSEEN * rest.sum()):
        return estimate(people, strata)
    overall = found.sum() / total.sum() if total.any() else float(people[reviewed].sum()) / max(reviewed.sum(), 1)
    rate, evidence = np.nan_to_num(ratio(found, total), nan=overall), np.nan_to_num(ratio(total**2, squares))
    return ShareEstimate(int(reviewed.sum()), int(people[reviewed].sum()), rest, rate, evidence, judge is not None)
