import numpy as np
import pandas as pd
import pytest
from scipy import stats
from statsmodels.stats.contingency_tables import StratifiedTable

from masft_core.analysis.cooccurrence import cooccurrence, order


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


def test_order_compares_first_spans_down_to_the_offset():
    rows = [
        *[("1", "a", 9, 0), ("1", "a", 1, 500), ("1", "b", 2, 0)],
        *[("2", "a", 3, 10), ("2", "b", 3, 4)],
        *[("3", "a", 0, 0), ("3", "b", 0, 0)],
        *[("4", "a", None, None), ("4", "b", 1, 0)],
    ]
    table = order(pd.DataFrame(rows, columns=["trace_id", "mode", "start_turn", "start_offset"]), ["a", "b", "c"])
    assert table.iloc[0][["a_first", "b_first", "together", "n"]].tolist() == [1, 1, 1, 2]
    assert table["reason"].notna().tolist() == [False, True, True]
