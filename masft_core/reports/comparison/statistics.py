"""Do groups differ, and did an intervention help? Each measure is a column of 1, 0 or NaN by trace."""

import math
import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from masft_core.codebook.taxonomy import OPEN_PREFIX
from masft_core.errors import MasftError, NotFoundError
from masft_core.reports.counting.grouping import NO_VALUE, with_reason
from masft_core.reports.counting.tallies import SUCCESS, tallies
from masft_core.reports.intervals import ALPHA, CONFIDENCE, false_discovery, newcombe, ratio

MOST_GROUPS = 50
_ENOUGH_FOR_T = 6
"""With fewer tasks that differ, a t interval over tasks is too narrow."""
_BASELINE = re.compile(r"base|orig|control|before|^(?:main|master|old|default|success)$")

_DIFFERENCE = [
    "group", "baseline", "measure", "baseline_rate", "baseline_n", "rate", "n", "difference", "ci_low", "ci_high",
    "p", "paired", "tasks", "rose", "fell", "unmatched", "method",
]  # fmt: skip


def _names(groups: pd.Series) -> list[str]:
    """Traces with no value for the field are no configuration, and take no part."""
    names = [name for name in groups.cat.categories if name != NO_VALUE]
    if len(names) > MOST_GROUPS:
        raise MasftError(f"That field makes {len(names)} groups, and at most {MOST_GROUPS} can be compared.")
    return names


def _with_q(table: pd.DataFrame, *families: pd.Series) -> pd.DataFrame:
    """Success is one question, asked in advance. The modes are many, so they are corrected together.

    Own codes are corrected among themselves, so that naming one moves no figure of the taxonomy.
    """
    kinds = [table["measure"] == SUCCESS, table["measure"].astype("str").str.startswith(OPEN_PREFIX)]
    q = table["p"].astype(float).groupby([*kinds, *families]).transform(false_discovery)
    table.insert(list(table.columns).index("p") + 1, "q", q)
    return table


def _effective_cells(counts: pd.DataFrame) -> np.ndarray:
    """Ones and zeros by group, shrunk to the number of independent runs that they are worth."""
    n = counts["effective"].round()
    ones = (counts["count"] / counts["n"] * n).round()
    return np.column_stack([ones, n - ones]).astype(int)


def homogeneity(measures: pd.DataFrame, groups: pd.Series, tasks: pd.Series) -> pd.DataFrame:
    """A row for each measure: could its rate be the same in every group?"""
    names, rows = _names(groups), []
    for measure, by_group in zip(measures, tallies(measures, groups, tasks), strict=True):
        counts = by_group.loc[names].query("n > 0")
        row: dict[str, Any] = {"measure": measure, "groups": len(counts), "n": counts["n"].sum()}
        if len(counts) > 1:
            rates = counts["count"] / counts["n"]
            row |= {"lowest": rates.idxmin(), "lowest_rate": rates.min()}
            row |= {"highest": rates.idxmax(), "highest_rate": rates.max()}
            row["p"], row["method"] = _same_rate(_effective_cells(counts))
        rows.append(row)
    columns = ["measure", "groups", "n", "lowest", "lowest_rate", "highest", "highest_rate", "p", "method"]
    table = _with_q(pd.DataFrame(rows, columns=columns))
    return with_reason(table, (table["groups"] < 2, "It is known in fewer than two groups."))


def _same_rate(cells: np.ndarray) -> tuple[float, str]:
    if len(cells) == 2:
        return stats.fisher_exact(cells).pvalue, "Fisher"
    if not cells.sum(axis=0).all():
        return 1.0, "chi-square"
    if stats.contingency.expected_freq(cells).min() >= 5:
        return stats.chi2_contingency(cells).pvalue, "chi-square"
    simulation = stats.MonteCarloMethod(n_resamples=9999, rng=np.random.default_rng(0))
    return stats.chi2_contingency(cells, correction=False, method=simulation).pvalue, "chi-square, simulated"


def usual_baseline(names: Sequence[str]) -> str:
    """The group whose name most often says that it is the old state of things, else the first."""
    return max(names, key=lambda name: len(_BASELINE.findall(name.casefold())))


def against(groups: pd.Series, baseline: str | None) -> tuple[str, list[str]]:
    """The baseline, and the groups that are set against it."""
    names = _names(groups)
    if len(names) < 2:
        raise MasftError("A comparison needs two groups, and these traces make fewer. Choose another field.")
    if baseline is not None and baseline not in names:
        raise NotFoundError(f"There is no group “{baseline}”. Choose the baseline from: {', '.join(names)}.")
    baseline = baseline or usual_baseline(names)
    return baseline, [name for name in names if name != baseline]


def _by_task(values: pd.Series, groups: pd.Series, tasks: pd.Series) -> dict[str, pd.DataFrame]:
    """For each group, by task: the `count` of ones among `n` runs with a known value."""
    runs = pd.DataFrame({"value": values, "group": groups, "task": tasks}).dropna()
    cells = runs.groupby(["group", "task"], observed=True)["value"].agg(count="sum", n="size").reset_index("group")
    return {name: cells.loc[cells["group"] == name, ["count", "n"]] for name in groups.cat.categories}


def _matched(before: pd.DataFrame, after: pd.DataFrame) -> pd.DataFrame:
    both = before.add_prefix("baseline_").join(after, how="inner")
    # Rounded, so that 1 of 3 and 2 of 6 are the same rate.
    return both.assign(difference=(both["count"] / both["n"] - both["baseline_count"] / both["baseline_n"]).round(12))


def compare(measures: pd.DataFrame, groups: pd.Series, tasks: pd.Series, baseline: str | None = None) -> pd.DataFrame:
    """A row for each measure and each group but the baseline: the group's rate minus the baseline's."""
    baseline, others = against(groups, baseline)
    rows: dict[str, list[dict[str, Any]]] = {name: [] for name in others}
    for measure, counts in zip(measures, tallies(measures, groups, tasks), strict=True):
        by_task = _by_task(measures[measure], groups, tasks)
        for name in others:
            sides, both = counts.loc[[baseline, name]], _matched(by_task[baseline], by_task[name])
            # Pairing drops the tasks that only one side has, which is worth it only if most tasks are left.
            if len(both) >= max(2, sides["tasks"].min() / 2):
                row = _paired(both)
                row["unmatched"] = sides["n"].sum() - row["baseline_n"] - row["n"]
            else:
                row = _unpaired(sides)
            rows[name].append({"group": name, "baseline": baseline, "measure": measure, **row})
    table = pd.DataFrame([row for name in others for row in rows[name]], columns=_DIFFERENCE)
    table = _with_q(table.astype(dict.fromkeys(("tasks", "rose", "fell", "unmatched"), "Int64")), table["group"])
    # The test and the interval can disagree at the margin, and then no change is claimed.
    table["clear"] = (table["q"] < ALPHA) & (table["ci_low"] * table["ci_high"] > 0)
    return with_reason(
        table,
        (table["baseline_n"] == 0, "It is unknown in every run of the baseline."),
        (table["n"] == 0, "It is unknown in every run of the group."),
        (~table["paired"], "Not paired: too few tasks are known on both sides."),
    )


def _paired(both: pd.DataFrame) -> dict[str, Any]:
    """Each task counts once, with its rate over its runs, however often it was run."""
    before, after, change = both["baseline_count"] / both["baseline_n"], both["count"] / both["n"], both["difference"]
    m, rose, fell = len(both), int((change > 0).sum()), int((change < 0).sum())
    repeated = both[["baseline_n", "n"]].to_numpy().max() > 1
    if repeated and rose + fell >= _ENOUGH_FOR_T and change.nunique() > 1:
        test = stats.ttest_1samp(change, 0)
        low, high = np.clip(test.confidence_interval(CONFIDENCE), -1, 1)
        p, method = test.pvalue, "paired t over tasks"
    else:
        a, b = before.mean(), after.mean()
        covariance = (before * after).mean() - a * b
        # Newcombe's continuity correction, without which sides that always agree would get no interval at all.
        covariance = max(covariance - 0.5 / m, min(covariance, 0))
        spread = math.sqrt(a * (1 - a) * b * (1 - b))
        low, high = newcombe(a, m, b, m, covariance / spread if spread else 0)
        p = stats.binomtest(rose, rose + fell).pvalue if rose + fell else 1.0
        method = "paired Newcombe, sign test" if repeated else "paired Newcombe, exact McNemar"
    return {
        **{"baseline_rate": before.mean(), "baseline_n": both["baseline_n"].sum()},
        **{"rate": after.mean(), "n": both["n"].sum(), "difference": change.mean()},
        **{"ci_low": low, "ci_high": high, "p": p, "method": method},
        **{"paired": True, "tasks": m, "rose": rose, "fell": fell},
    }


def _unpaired(sides: pd.DataFrame) -> dict[str, Any]:
    (before, after), (n_before, n_after) = ratio(sides["count"], sides["n"]), sides["n"]
    row = {"baseline_rate": before, "baseline_n": n_before, "rate": after, "n": n_after, "paired": False}
    if not (n_before and n_after):
        return row
    low, high = newcombe(before, sides["effective"].iloc[0], after, sides["effective"].iloc[1])
    p = stats.fisher_exact(_effective_cells(sides)).pvalue
    return row | {"difference": after - before, "ci_low": low, "ci_high": high, "p": p, "method": "Newcombe, Fisher"}


def flips(
    values: pd.Series, groups: pd.Series, tasks: pd.Series, traces: pd.DataFrame, baseline: str | None = None
) -> pd.DataFrame:
    """A row for each group and task whose rate is not the baseline's, the greatest gain first."""
    baseline, others = against(groups, baseline)
    by_task = _by_task(values, groups, tasks)
    examples = traces.reindex(columns=["meta.task_id", "task"]).rename(columns={"meta.task_id": "task_id"})
    examples = examples.reset_index().set_index(tasks.to_numpy())[~tasks.duplicated().to_numpy()]
    tables = []
    for name in others:
        changed = _matched(by_task[baseline], by_task[name]).query("difference != 0")
        changed = changed.sort_values("difference", ascending=False, kind="stable")
        tables.append(changed.rename_axis(None).join(examples).assign(group=name, baseline=baseline))
    table = pd.concat(tables, ignore_index=True).astype({"baseline_count": int, "count": int})
    counts = ["baseline_count", "baseline_n", "count", "n", "difference"]
    return table[["group", "baseline", "task_id", "task", *counts, "trace_id"]]
