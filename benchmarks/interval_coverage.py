"""How often the comparison's 95% interval holds the true difference, on simulated tasks of uneven difficulty."""

import numpy as np
import pandas as pd
from scipy.special import expit

from masft_core.reports.comparison.statistics import compare
from masft_core.reports.intervals import newcombe

TRIALS = 1000


def chances(rng: np.random.Generator, tasks: int) -> np.ndarray:
    """Each task's chance of success before and after an intervention that helps some tasks more than others."""
    ease = rng.normal(1, 2, tasks)
    return expit([ease, ease + rng.normal(0.4, 1.5, tasks)])


def coverage(tasks: int, repeats: int, paired: bool) -> tuple[float, float]:
    """Of the report's interval, and of one that takes every run as independent."""
    rng = np.random.default_rng(0)
    truth = np.diff(chances(rng, 2_000_000).mean(axis=1))[0]
    runs = tasks * repeats
    groups = pd.Series(np.repeat(["a", "b"], runs), dtype="category")
    task = pd.Series(np.arange(2 * runs) // repeats % (tasks if paired else 2 * tasks))
    held = []
    for _ in range(TRIALS):
        chance = chances(rng, tasks)
        if not paired:
            chance[1] = chances(rng, tasks)[1]
        outcomes = rng.binomial(1, np.repeat(chance, repeats, axis=1))
        row = compare(pd.DataFrame({"success": outcomes.ravel()}, dtype=float), groups, task).iloc[0]
        low, high = newcombe(outcomes[0].mean(), runs, outcomes[1].mean(), runs)
        held.append((row["ci_low"] <= truth <= row["ci_high"], low <= truth <= high))
    ours, naive = np.mean(held, axis=0)
    return ours, naive


if __name__ == "__main__":
    print("tasks repeats paired  report  independent runs")
    for design in [(30, 1, True), (10, 6, True), (30, 3, True), (200, 6, True), (30, 6, False)]:
        print("{:5} {:7} {!s:6} {:7.1%} {:7.1%}".format(*design, *coverage(*design)), flush=True)
