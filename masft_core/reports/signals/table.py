"""The rows of the signals report: each signal counted, set against the outcome or a baseline, and ranked."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse

from masft_core.access.signals import SignalFamily
from masft_core.formats.structure.expected import only_reads
from masft_core.formats.structure.signals import SIGNAL_KINDS, kind_of
from masft_core.reports.signals.statistics import contrast, holds_within, with_verdicts
from masft_core.text.plurals import first_few

COLUMNS = [
    "signal", "kind", "tool", "runs", "failed", "succeeded", "difference", "ci_low", "ci_high", "clear",
    "clear_within_task", "group", "group_runs", "n", "baseline", "baseline_runs", "baseline_n", "p", "q",
    "p_within_task", "mixed_tasks", "clear_within_system", "known", "times", "by_tool", "by_agent",
]  # fmt: skip
_MOST_NAMES = 6


@dataclass(frozen=True)
class Sides:
    """The two values of `groups` that are set against each other."""

    groups: pd.Series
    group: str
    baseline: str


def signal_table(families: Iterable[SignalFamily], runs: pd.DataFrame, sides: Sides | None = None) -> pd.DataFrame:
    """`runs` has `trace_key`, `outcome` and a number for the `task`.

    The default sides are failure and success, and need the `system` too. Sides that a user names may well be systems.
    """
    systems = 0 if sides else pd.factorize(runs["system"])[0]
    sides = sides or Sides(runs["outcome"], "failure", "success")
    runs = runs[["trace_key", "task"]].assign(
        system=systems,
        failed=runs["outcome"] == "failure",
        succeeded=runs["outcome"] == "success",
        in_group=np.asarray(sides.groups == sides.group),
        in_baseline=np.asarray(sides.groups == sides.baseline),
    )
    table = with_verdicts(pd.concat([_counted(family, runs) for family in families], ignore_index=True))
    table = table.assign(kind=table["signal"].map(kind_of).astype("str"), group=sides.group, baseline=sides.baseline)
    table["clear_within_system"] &= table["clear"]
    order = pd.DataFrame(
        {
            "is_unclear": ~table["clear_within_system"],
            "is_dull": is_dull(table),
            "only_between_tasks": ~table["clear_within_task"],
            "p": table["p"],
            "kind": table["kind"].map(SIGNAL_KINDS.index),
            "rarity": -table["times"],
            "signal": table["signal"],
        }
    )
    return table.loc[order.sort_values(list(order.columns)).index, COLUMNS].reset_index(drop=True)


def is_dull(table: pd.DataFrame) -> pd.Series:
    """The signals about a tool that only reads, other than its errors."""
    reading = [tool for tool in table["tool"].dropna().unique() if only_reads(tool)]
    return (table["kind"] != "error") & table["tool"].isin(reading)


def _counted(family: SignalFamily, runs: pd.DataFrame) -> pd.DataFrame:
    if family.known is not None:
        runs = runs[runs["trace_key"].isin(list(family.known))]
    column = pd.Index(runs["trace_key"]).get_indexer(pd.Index(family.occurrences["trace_key"]))
    found, column = family.occurrences[column >= 0], column[column >= 0]
    row, names = pd.factorize(found["signal"])
    times = sparse.csr_array((np.ones(len(row)), (row, column)), shape=(len(names), len(runs)))
    has, tools, agents = times.sign(), _commonest(found, "tool"), _commonest(found, "agent")
    counts = pd.DataFrame(
        {
            "signal": pd.Series(list(names), dtype="str"),
            "tool": pd.Series([next(iter(tools.get(name, {})), None) for name in names], dtype="str"),
            "runs": (has @ np.ones(len(runs))).astype(int),
            "failed": (has @ runs["failed"].to_numpy(float)).astype(int),
            "succeeded": (has @ runs["succeeded"].to_numpy(float)).astype(int),
            "known": len(runs),
            "times": np.bincount(row, minlength=len(names)),
            "by_tool": pd.Series([_listed(tools.get(name, {})) for name in names], dtype="str"),
            "by_agent": pd.Series([_listed(agents.get(name, {})) for name in names], dtype="str"),
        }
    )
    is_compared = runs["in_group"] | runs["in_baseline"]
    has, runs = has[:, np.flatnonzero(is_compared)], runs[is_compared]
    first_side = runs["in_group"].to_numpy()
    table = counts.join(contrast(has, first_side, runs["task"].to_numpy()))
    return table.assign(
        clear_within_system=holds_within(has, first_side, runs["system"].to_numpy(), table["difference"])
    )


def _commonest(found: pd.DataFrame, column: str) -> dict[str, dict[str, int]]:
    """For each signal, how often it occurs with each value of the column, the commonest first."""
    counts = found.groupby(["signal", column], observed=True).size().reset_index(name="times")
    by_signal: dict[str, dict[str, int]] = {}
    for signal, name, times in sorted(counts.to_numpy().tolist(), key=lambda row: (-row[2], row[1])):
        if name:
            by_signal.setdefault(signal, {})[name] = times
    return by_signal


def _listed(counts: dict[str, int]) -> str:
    return first_few([f"{name} ({times:,})" for name, times in counts.items()], _MOST_NAMES)
