import numpy as np
import pandas as pd
import pytest

from masft_core.codebook import Category, Codebook, Mode
from masft_core.errors import NotFoundError
from masft_core.reports import locations
from masft_core.reports.counting.grouping import groups_of, tasks_of
from masft_core.reports.distribution.statistics import categories, category_verdicts, distribution

CODEBOOK = Codebook(
    "Kitchen",
    (Category("H", "Heat"), Category("S", "Salt")),
    (Mode("burnt", "H1", "Burnt", "H"), Mode("raw", "H2", "Raw", "H"), Mode("bland", "S1", "Bland", "S")),
)


def marks(*rows):
    """A trace to a string, a mode to a letter: 1, 0, ? for disputed and - for not covered."""
    letters = pd.DataFrame(map(list, rows), columns=["H1", "H2", "S1"]).rename(index=lambda row: f"t{row}")
    return letters.map({"1": 1.0, "0": 0.0, "?": np.nan, "-": np.nan}.get), letters == "?", letters != "-"


def apart(verdicts):
    return pd.Series(range(len(verdicts)), index=verdicts.index)


def grouped(verdicts, systems=None):
    return groups_of(pd.DataFrame({"system": systems}, index=verdicts.index), "system" if systems else None)


def test_unknown_is_in_no_denominator_and_ties_are_shown():
    verdicts, disputed, _ = marks("11-", "10-", "0?-", "---")
    table = distribution(verdicts, disputed, grouped(verdicts), apart(verdicts), CODEBOOK).set_index("mode")
    assert table[["traces", "n", "disputed"]].to_numpy().tolist() == [[2, 3, 0], [1, 2, 1], [0, 0, 0]]
    assert table.loc["H1", ["group", "prevalence", "share_of_failures"]].tolist() == ["all", 2 / 3, 2 / 3]
    assert table.loc["S1", ["prevalence", "ci_low", "ci_high", "share_of_failures"]].isna().all()
    assert table["reason"].notna().tolist() == [False, False, True]


def test_each_group_has_its_own_shares_and_a_clean_one_has_none():
    verdicts, disputed, _ = marks("110", "000", "---")
    table = distribution(verdicts, disputed, grouped(verdicts, ["a", "b", ""]), apart(verdicts), CODEBOOK).set_index(
        ["group", "mode"]
    )
    assert table.loc["a", "share_of_failures"].tolist() == [0.5, 0.5, 0]
    assert table.loc["b", "prevalence"].tolist() == [0, 0, 0]
    assert table.loc["b", "share_of_failures"].isna().all()
    assert table.loc["b", "reason"].notna().all()
    assert table.loc["(none)", "n"].tolist() == [0, 0, 0]


def test_a_category_is_present_with_any_mode_and_absent_only_with_all():
    verdicts, _, covered = marks("100", "1?0", "000", "0?0")
    assert category_verdicts(verdicts, covered, CODEBOOK)["H"].fillna(-1).tolist() == [1, 1, 0, -1]


def test_a_mode_that_nobody_covered_does_not_drive_its_category_to_100_percent():
    verdicts, _, covered = marks("1--", "0--", "0--", "0--")
    heat, salt = categories(verdicts, covered, grouped(verdicts), apart(verdicts), CODEBOOK).itertuples()
    assert (heat.traces, heat.n, heat.modes_left_out) == (1, 4, "H2")
    assert salt.n == 0
    assert np.isnan([salt.prevalence, salt.share_of_failures]).all()


def test_partial_reviews_are_left_out_of_a_category_whatever_they_found():
    verdicts, _, covered = marks("1-0", "1-0", "0-0", "0-0", "100", "000")
    heat = categories(verdicts, covered, grouped(verdicts), apart(verdicts), CODEBOOK).iloc[0]
    assert heat[["traces", "n", "partly_covered", "occurrences", "at_least"]].tolist() == [1, 2, 4, 3, 0.5]


def test_groups_come_in_natural_order_and_a_wrong_field_names_the_right_ones():
    traces = pd.DataFrame({"system": "s", "name": "x", "meta.seed": ["10", None, "9"]})
    assert groups_of(traces, "seed").cat.categories.tolist() == ["9", "10", "(none)"]
    with pytest.raises(NotFoundError, match="system, outcome, seed"):
        groups_of(traces, "name")


def test_tasks_match_on_id_else_on_text_and_never_on_nothing():
    traces = pd.DataFrame({"meta.task_id": ["7", "7", *[None] * 5], "task": ["a", "b", "a", "a\n", "7", "", ""]})
    assert pd.factorize(tasks_of(traces))[0].tolist() == [0, 0, 1, 1, 2, 3, 4]


def test_blame_takes_the_most_named_primary_agent_and_shows_ties():
    attributions = pd.DataFrame(
        {"trace_id": list("aaabbcc"), "agent": list("xxyxyyx"), "rank": [1, 1, 1, 1, 1, 1, 2]},
    )
    table = locations.blame(attributions, groups_of(pd.DataFrame(index=list("abc")), None))
    assert table[["agent", "traces", "n", "disputed"]].to_numpy().tolist() == [["x", 1, 2, 1], ["y", 1, 2, 1]]
