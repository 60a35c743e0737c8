import numpy as np
import pandas as pd
import pytest
from scipy import stats
from statsmodels.stats.contingency_tables import mcnemar

from masft_core.codebook import default_codebook
from masft_core.errors import MasftError
from masft_core.reports.comparison.figures import difference_plot
from masft_core.reports.comparison.statistics import compare, flips, homogeneity
from masft_core.reports.counting.tallies import tally
from masft_core.reports.findings.sentences import effects
from masft_core.reports.intervals import newcombe, wilson
from masft_core.reports.outcomes import outcomes


def runs(**groups):
    """Each group is a grid of outcomes: a row for each task, a column for each repeat."""
    rows = [
        (value, group, task, str(repeat))
        for group, grid in groups.items()
        for task, values in enumerate(grid)
        for repeat, value in enumerate(np.atleast_1d(values))
    ]
    table = pd.DataFrame(rows, columns=["success", "group", "task", "repeat"]).rename_axis("trace_id")
    return table.astype({"success": float, "group": "category", "repeat": "category"})


def compared(table, **options):
    return compare(table[["success"]], table["group"], table["task"], **options).iloc[0]


def rates(table, **options):
    return outcomes(table["success"], table["group"], table["task"], **options).set_index("group")


def test_unknown_outcomes_are_left_out_and_counted():
    table = rates(runs(a=[1, 1, 0, np.nan], b=[np.nan]))
    assert table.loc["a", ["successes", "n", "rate", "unknown"]].tolist() == [2, 3, 2 / 3, 1]
    assert table.loc["a", ["ci_low", "ci_high"]].tolist() == pytest.approx(np.array(wilson(2, 3)))
    assert table.loc["b", ["rate", "sd", "ci_low"]].isna().all()
    assert table["reason"].notna().all()


def test_repeats_are_averaged_and_missing_runs_fail_only_when_expected():
    table = runs(a=[[1, 1], [1, 0], [1], [0]])
    plain = rates(table, repeats=table["repeat"]).loc["a"]
    assert plain[["n", "rate", "sd"]].tolist() == pytest.approx([6, 0.625, np.std([0.75, 0.5], ddof=1)])
    filled = rates(table, repeats=table["repeat"], expected=4).loc["a"]
    assert filled[["n", "rate", "missing"]].tolist() == [8, 0.5, 2]
    with pytest.raises(MasftError, match="4 runs, more than the 3 expected"):
        rates(table, repeats=table["repeat"], expected=3)


def test_runs_of_a_task_that_always_agree_are_worth_one_run():
    table = runs(a=[[1] * 6] * 20 + [[0] * 6] * 10, b=[[1] * 6] * 30)
    assert tally(table["success"], table["group"], table["task"])["effective"].tolist() == [30, 30]


def test_single_runs_pair_by_mcnemar():
    row = compared(runs(a=[1] * 36 + [1] * 2 + [0] * 12, b=[1] * 36 + [0] * 2 + [1] * 12))
    assert row[["paired", "tasks", "rose", "fell", "difference"]].tolist() == [True, 50, 12, 2, 0.2]
    assert row["p"] == pytest.approx(mcnemar([[36, 2], [12, 0]]).pvalue)
    assert 0 < row["ci_low"] < 0.2 < row["ci_high"]


def test_copying_every_run_adds_no_evidence():
    a, b = [1] * 10 + [0] * 10, [1] * 14 + [0] * 6
    once, sixfold = compared(runs(a=a, b=b)), compared(runs(a=[[x] * 6 for x in a], b=[[x] * 6 for x in b]))
    assert sixfold[["ci_low", "ci_high", "p"]].tolist() == pytest.approx(once[["ci_low", "ci_high", "p"]].tolist())


def test_many_repeated_tasks_pair_by_t_over_tasks():
    a, b = np.random.default_rng(1).integers(0, 2, (2, 60, 4))
    row, expected = compared(runs(a=a, b=b)), stats.ttest_rel(b.mean(axis=1), a.mean(axis=1))
    assert row[["ci_low", "ci_high", "p"]].tolist() == pytest.approx([*expected.confidence_interval(), expected.pvalue])


@pytest.mark.parametrize("outcome", [[1, 1, 1], [1, 0, 1, 0]])
def test_sides_that_agree_still_have_an_interval(outcome):
    row = compared(runs(a=outcome, b=outcome))
    assert row["ci_low"] < -0.1 < 0.1 < row["ci_high"]
    assert row["p"] == 1


def test_different_tasks_are_not_paired():
    table = runs(a=[1] * 3 + [0] * 7, b=[1] * 9 + [0] * 3)
    row = compared(table.assign(task=range(22)))
    assert not row["paired"]
    assert (row["ci_low"], row["ci_high"]) == pytest.approx(newcombe(0.3, 10, 0.75, 12))
    assert row["p"] == pytest.approx(stats.fisher_exact([[3, 7], [9, 3]]).pvalue)


def test_a_side_with_nothing_known_gives_no_difference():
    row = compared(runs(a=[1, 0], b=[np.nan, np.nan]))
    assert row[["difference", "ci_low", "p", "q"]].isna().all()
    assert "unknown in every run" in row["reason"]


def test_the_baseline_must_be_one_of_two_or_more_groups():
    assert compared(runs(a=[0, 0], b=[1, 0]), baseline="b")["difference"] == -0.5
    with pytest.raises(MasftError, match="from: a, b"):
        compared(runs(a=[1], b=[1]), baseline="c")
    with pytest.raises(MasftError, match="needs two groups"):
        compared(runs(a=[1]))


def test_flips_are_the_tasks_whose_rate_changed():
    table = runs(a=[[0, 0], [1, 0], [1, 1], [1]], b=[[1, 1], [0, 1, 1, 0], [1, 0]])
    traces = pd.DataFrame({"task": "task " + table["task"].astype(str)})
    changed = flips(table["success"], table["group"], table["task"], traces)
    assert changed[["task", "difference"]].to_numpy().tolist() == [["task 0", 1], ["task 2", -0.5]]


def test_homogeneity_is_chi_square_and_simulated_when_counts_are_small():
    def tested(table):
        return homogeneity(table[["success"]], table["group"], table["task"]).iloc[0]

    large = tested(runs(a=[1] * 30 + [0] * 10, b=[1] * 20 + [0] * 20, c=[1] * 10 + [0] * 30))
    assert large["p"] == pytest.approx(stats.chi2_contingency([[30, 10], [20, 20], [10, 30]]).pvalue)
    assert (large["highest"], large["lowest"]) == ("a", "c")
    # Of the 15 ways to place two successes among three pairs, 3 put both in one pair.
    assert tested(runs(a=[1, 1], b=[0, 0], c=[0, 0]))["p"] == pytest.approx(3 / 15, abs=0.02)
    assert pd.isna(tested(runs(a=[1, 0], b=[np.nan]))["p"])


@pytest.mark.parametrize(("after", "clear"), [([1, 0, 0], False), ([1, 1, 1], True)])
def test_a_change_is_starred_only_where_its_sentence_claims_it(after, clear):
    # Every task gains alike, so the sign test is sure either way, while a gain of a third has an interval around zero.
    table = runs(a=[[0, 0, 0]] * 7, b=[after] * 7)
    found = compare(table[["success"]], table["group"], table["task"])
    [row], [sentence] = found.itertuples(), effects(found)
    assert row.q < 0.05 and (row.ci_low > 0) == row.clear == clear
    assert ("<b>*</b>" in str(difference_plot(found, default_codebook(), "group", "").figure.layout)) == clear
    assert ("does better" if clear else "no clear change") in sentence
