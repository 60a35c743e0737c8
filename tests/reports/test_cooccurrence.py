import numpy as np
import pandas as pd
import pytest
from scipy import stats
from statsmodels.stats.contingency_tables import StratifiedTable

from masft_core.reports.cooccurrence import _fisher, cooccurrence


def pairs(both, only_a, only_b, neither):
    rows = [(1, 1)] * both + [(1, 0)] * only_a + [(0, 1)] * only_b + [(0, 0)] * neither
    return pd.DataFrame(rows, columns=["a", "b"], dtype=float)


def test_a_pair_is_measured_on_the_traces_where_both_are_known():
    known = pairs(8, 2, 4, 16)
    row = cooccurrence(pd.concat([known, pd.DataFrame({"a": [1, np.nan], "b": [np.nan, 1]})])).iloc[0]
    assert row[["both", "n", "jaccard", "lift", "b_given_a"]].tolist() == pytest.approx([8, 30, 8 / 14, 2, 0.8])
    assert row["phi"] == pytest.approx(stats.pearsonr(known["a"], known["b"]).statistic)
    assert row["p"] == pytest.approx(stats.fisher_exact([[8, 2], [4, 16]]).pvalue)
    assert pd.isna(row["reason"])


def test_undefined_measures_say_why():
    table = cooccurrence(pd.DataFrame({"a": [1.0, 0], "never": 0.0, "unknown": np.nan})).set_index(["mode_a", "mode_b"])
    assert table.loc[("a", "never"), "jaccard"] == 0
    assert table[["lift", "phi"]].isna().all(axis=None)
    assert table.loc[("a", "unknown"), ["jaccard", "p", "q"]].isna().all()
    assert table["reason"].notna().all()


def test_mixing_systems_fakes_a_link_that_the_within_view_removes():
    verdicts = pd.concat([pairs(64, 16, 16, 4), pairs(4, 16, 16, 64)], ignore_index=True)
    assert cooccurrence(verdicts).iloc[0]["q"] < 0.001
    within = cooccurrence(verdicts, pd.Series(["x"] * 100 + ["y"] * 100)).iloc[0]
    assert within[["lift", "phi", "p"]].tolist() == pytest.approx([1, 0, 1])


def test_the_within_test_is_cochran_mantel_haenszel():
    verdicts = pd.concat([pairs(9, 3, 4, 8), pairs(5, 2, 6, 20), pairs(1, 0, 0, 0)], ignore_index=True)
    expected = StratifiedTable([[[9, 3], [4, 8]], [[5, 2], [6, 20]]]).test_null_odds(correction=True).pvalue
    assert cooccurrence(verdicts, pd.Series(["x"] * 24 + ["y"] * 33 + ["z"])).iloc[0]["p"] == pytest.approx(expected)


def test_the_exact_test_gives_what_scipy_does():
    random = np.random.default_rng(0)
    for scale in (3, 10, 300, 30_000):
        for table in random.poisson(scale * np.array([4, 2, 2, 1]) * random.uniform(0.9, 1.1, (40, 4))):
            assert _fisher(*table) == pytest.approx(stats.fisher_exact(table.reshape(2, 2)).pvalue, 1e-7, 1e-300)
    assert _fisher(0, 0, 0, 0) == 1 and _fisher(50_000, 0, 0, 50_000) == 0
