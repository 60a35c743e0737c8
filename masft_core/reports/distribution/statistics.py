"""How often each mode and category occurs. Verdicts are indexed by trace id: 1, 0, or NaN for unknown."""

import numpy as np
import pandas as pd

from masft_core.codebook import Codebook
from masft_core.reports.counting.grouping import with_reason
from masft_core.reports.counting.tallies import tallies
from masft_core.reports.intervals import ratio, wilson

_NO_FAILURES = "No failure was found, so there are no shares of failures."

ONLY_TAGGED = "Only the traces that were tagged with it have a verdict. Recheck the earlier reviews to get a share."


def distribution(
    verdicts: pd.DataFrame, disputed: pd.DataFrame, groups: pd.Series, tasks: pd.Series, codebook: Codebook
) -> pd.DataFrame:
    """A row for each group and mode."""
    modes = {mode.code: mode for mode in codebook.modes}
    verdicts = verdicts[list(modes)]
    table = _count(groups, "mode", traces=verdicts == 1, n=verdicts.notna(), disputed=disputed[list(modes)])
    table = _with_prevalence(table, verdicts, groups, tasks)
    is_failure = table["mode"].isin([mode.code for mode in codebook.failures])
    failures = table["traces"].where(is_failure, 0).groupby(table["group"]).transform("sum")
    table = table.assign(
        share_of_failures=ratio(table["traces"], failures.where(is_failure & (table["n"] > 0), 0)),
        disputed=table.pop("disputed"),
        name=table["mode"].map({code: mode.name for code, mode in modes.items()}),
        category=table["mode"].map({code: mode.category for code, mode in modes.items()}),
    )
    return with_reason(
        table,
        ((table["n"] == 0) & (table["disputed"] > 0), "Every verdict on this mode is disputed."),
        (table["n"] == 0, "No finished review gives a verdict on this mode."),
        (~is_failure, "It is not counted as a failure, so it has no share of failures."),
        (failures == 0, _NO_FAILURES),
    )


def with_owed(table: pd.DataFrame, owed: pd.DataFrame, groups: pd.Series) -> pd.DataFrame:
    """Adds how many reviewed traces were not checked for each own code, and drops shares that rest on tags alone."""
    table = table.assign(owed=_count(groups, "mode", owed=owed)["owed"])
    by_mode = table.groupby("mode")[["traces", "n", "owed"]].transform("sum")
    is_early = rests_on_tags(by_mode["traces"], by_mode["n"], by_mode["owed"]) & (table["n"] > 0)
    table.loc[is_early, ["prevalence", "ci_low", "ci_high"]] = np.nan
    return table.assign(reason=table.pop("reason").mask(is_early, ONLY_TAGGED))


def rests_on_tags(found: pd.Series, n: pd.Series, owed: pd.Series) -> pd.Series:
    return (found == n) & (n > 0) & (owed > 0)


def _with_prevalence(table: pd.DataFrame, verdicts: pd.DataFrame, groups: pd.Series, tasks: pd.Series) -> pd.DataFrame:
    """The interval is that of the independent runs that the traces are worth. `table` is as from `_count`."""
    judged, effective = verdicts.notna().any(axis=1), table["n"].to_numpy(float)
    if tasks[judged].duplicated().any():
        effective = np.column_stack([counts["effective"] for counts in tallies(verdicts, groups, tasks)]).ravel()
    share = ratio(table["traces"], table["n"])
    low, high = wilson(share * effective, effective)
    return table.assign(prevalence=share, ci_low=low, ci_high=high)


def _count(groups: pd.Series, name: str, **flags: pd.DataFrame) -> pd.DataFrame:
    """Count each frame of flags by group, into a row for each group and column."""
    columns = next(iter(flags.values())).columns
    table = pd.MultiIndex.from_product([groups.cat.categories, columns], names=["group", name]).to_frame(index=False)
    sums = {key: frame.groupby(groups, observed=False).sum().to_numpy(int).ravel() for key, frame in flags.items()}
    return table.assign(**sums)


def assessed_modes(covered: pd.DataFrame, codebook: Codebook) -> dict[str, list[str]]:
    """For each category, those of its modes that a review of some trace covers."""
    assessed = covered.any()
    return {
        category.code: [mode.code for mode in codebook.modes if mode.category == category.code and assessed[mode.code]]
        for category in codebook.categories
    }


def category_verdicts(verdicts: pd.DataFrame, covered: pd.DataFrame, codebook: Codebook) -> pd.DataFrame:
    """Present if any of the category's modes is, and absent if all are.

    A review that skips one of the modes can find the category present but never absent, so counting such reviews
    drives every category towards 100%. Whether a trace counts therefore depends on what was covered, never on what was
    found. A mode that no review covers is left out of its category, or there would be nothing to count.
    """
    columns = {}
    for category, modes in assessed_modes(covered, codebook).items():
        values = verdicts[modes].to_numpy(float)
        verdict = np.select([(values == 1).any(axis=1), (values == 0).all(axis=1)], [1.0, 0.0], np.nan)
        columns[category] = np.where(covered[modes].all(axis=1) & bool(modes), verdict, np.nan)
    return pd.DataFrame(columns, index=verdicts.index)


def categories(
    verdicts: pd.DataFrame, covered: pd.DataFrame, groups: pd.Series, tasks: pd.Series, codebook: Codebook
) -> pd.DataFrame:
    """A row for each group and category."""
    assessed = assessed_modes(covered, codebook)
    decided = category_verdicts(verdicts, covered, codebook)

    def per_category(flags: pd.DataFrame) -> pd.DataFrame:
        return pd.DataFrame({category: flags[modes].sum(axis=1) for category, modes in assessed.items()})

    occurrences, modes_covered = per_category(verdicts == 1), per_category(covered)
    reviewed = modes_covered > 0
    partly = reviewed & (modes_covered < [len(modes) for modes in assessed.values()])
    table = _count(
        groups,
        "category",
        traces=decided == 1,
        n=decided.notna(),
        occurrences=occurrences,
        undecided=reviewed & ~partly & decided.isna(),
        partly_covered=partly,
        found=occurrences > 0,
    )
    table = _with_prevalence(table, decided, groups, tasks)
    all_reviewed = table["n"] + table["undecided"] + table["partly_covered"]
    failures = table.groupby("group")["occurrences"].transform("sum")
    left_out = {
        category: " ".join(mode.code for mode in codebook.modes if mode.category == category and mode.code not in modes)
        for category, modes in assessed.items()
    }
    table = table.assign(
        share_of_failures=ratio(table["occurrences"], failures.where(all_reviewed > 0, 0)),
        at_least=ratio(table.pop("found"), all_reviewed),
        modes_left_out=table["category"].map(left_out),
        name=table["category"].map({category.code: category.name for category in codebook.categories}),
    )
    return with_reason(
        table,
        (all_reviewed == 0, "No finished review covers a mode of this category."),
        (table["n"] == 0, "No trace has a verdict on the whole category."),
        (failures == 0, _NO_FAILURES),
    )
