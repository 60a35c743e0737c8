"""How often the intervals of `masft stats estimate` hold the true share.

    python -m benchmarks.estimate_coverage [JUDGED_VERDICTS.csv]

The file has a `human` and a `benchmark` column, and one for each real judge after `human`.
"""

import argparse
import itertools
from collections import defaultdict

import numpy as np
import pandas as pd

from masft_core.random_draw import quotas
from masft_core.reports.estimate.statistics import estimate

POPULATION = 2000
SHARES = (0.02, 0.05, 0.08, 0.12, 0.2, 0.35, 0.6)
JUDGES = {"none": None, "good": (0.9, 0.05), "biased": (0.45, 0.02), "useless": (0.3, 0.3)}
"""How often each flags a trace that has the mode, and one that does not."""
DESIGNS = {"1 stratum": (1, False), "3 equal": (3, True), "10 in proportion": (10, False), "10 equal": (10, True)}


def trial(random, truth, strata, judge, size, equal, draws):
    """The share of intervals that hold the truth, and their mean width."""
    members = [np.flatnonzero(strata == stratum) for stratum in range(strata.max() + 1)]
    taken = quotas({str(place): len(some) for place, some in enumerate(members)}, size, equal)
    ends = np.empty((draws, 2))
    for draw in range(draws):
        people = np.full(len(truth), np.nan)
        for place, some in enumerate(members):
            chosen = random.choice(some, taken[str(place)], replace=False)
            people[chosen] = truth[chosen]
        ends[draw] = estimate(people, strata, judge).interval()
    return np.mean((ends[:, 0] <= truth.mean()) & (truth.mean() <= ends[:, 1])), np.diff(ends).mean()


def corpus(random, share, n_strata):
    """Strata of very different sizes, in which the mode's rate differs up to about ninefold."""
    sizes = 0.7 ** np.arange(n_strata)
    strata = random.choice(n_strata, POPULATION, p=sizes / sizes.sum())
    risk = random.uniform(0.2, 1.8, n_strata)[strata]
    truth = np.zeros(POPULATION)
    truth[random.choice(POPULATION, round(share * POPULATION), replace=False, p=risk / risk.sum())] = 1
    return truth, strata


def show(title, results):
    print(f"\n{title}: least coverage, mean coverage, and mean width against people alone")
    for (size, name), cases in results.items():
        coverage, widths = np.array(cases).T
        against = (widths / np.array(results[size, "none"])[:, 1]).mean()
        print(f"{size:4} reviews  {name:34} {coverage.min():.1%}  {coverage.mean():.1%}  {against:.2f}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("verdicts", nargs="?")
    parser.add_argument("--draws", type=int, default=1000)
    args, random = parser.parse_args(), np.random.default_rng(1)
    results = defaultdict(list)
    for size, share, (n_strata, equal) in itertools.product((30, 100), SHARES, DESIGNS.values()):
        truth, strata = corpus(random, share, n_strata)
        for name, rates in JUDGES.items():
            judge = rates and (random.random(POPULATION) < np.where(truth == 1, *rates)).astype(float)
            results[size, name].append(trial(random, truth, strata, judge, size, equal, args.draws))
    show("Simulated", results)
    if args.verdicts:
        table, results = pd.read_csv(args.verdicts), defaultdict(list)
        truth, benchmarks = table["human"].to_numpy(float), pd.factorize(table["benchmark"])[0]
        judges = {"none": None} | {name: table[name].to_numpy(float) for name in table.loc[:, "human":].columns[1:]}
        for size, strata, name in itertools.product((30, 100), (0 * benchmarks, benchmarks), judges):
            results[size, name].append(trial(random, truth, strata, judges[name], size, True, args.draws))
        show("Real judges", results)


if __name__ == "__main__":
    main()
