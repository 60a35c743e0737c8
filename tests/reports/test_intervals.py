import numpy as np
import pytest
from scipy import stats
from statsmodels.stats.multitest import multipletests
from statsmodels.stats.proportion import confint_proportions_2indep

from masft_core.reports.intervals import false_discovery, newcombe, ratio, wilson


@pytest.mark.parametrize(("count", "n"), [(0, 1), (0, 30), (19, 31), (7, 7), (1, 100_000)])
def test_wilson_is_scipys(count, n):
    assert wilson(count, n) == pytest.approx(tuple(stats.binomtest(count, n).proportion_ci(method="wilson")))


def test_nothing_to_count_is_undefined_and_not_zero():
    assert np.isnan([ratio(0, 0), *wilson(0, 0)]).all()


@pytest.mark.parametrize(("a", "n_a", "b", "n_b"), [(48, 80, 56, 70), (0, 10, 0, 20), (10, 10, 0, 10)])
def test_newcombe_is_statsmodels(a, n_a, b, n_b):
    expected = confint_proportions_2indep(b, n_b, a, n_a, method="newcomb")
    assert newcombe(a / n_a, n_a, b / n_b, n_b) == pytest.approx(expected)


def test_a_test_that_was_not_made_does_not_weaken_the_others():
    q = false_discovery([0.01, np.nan, 0.04, 0.5])
    assert np.isnan(q[1])
    assert q[[0, 2, 3]] == pytest.approx(multipletests([0.01, 0.04, 0.5], method="fdr_bh")[1])
