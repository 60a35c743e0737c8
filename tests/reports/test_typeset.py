import pandas as pd

from masft_core.reports.charts.typeset import latex, markdown

TABLE = pd.DataFrame({"group": ["a_b | 5% <i>", "007"], "ci_low": [0.12345, None]})


def test_names_stay_text_and_unknown_stays_empty():
    assert [line.split() for line in markdown(TABLE).splitlines()[2:]] == [
        ["|", "a_b", r"\|", "5%", r"\<i\>", "|", "0.123", "|"],
        ["|", "007", "|", "|"],
    ]
    assert all(part in latex(TABLE) for part in (r"\toprule", r"ci\_low", r"a\_b", r"5\%", "007", r"\bottomrule"))


def test_a_latex_row_never_starts_with_what_the_row_before_would_take():
    rows = latex(pd.DataFrame({"[system]": ["*star", "[base]", "a|b"]})).splitlines()
    assert [row.split()[0] for row in rows if row.endswith("\\\\")] == [
        "{}[system]",
        "{}*star",
        "{}[base]",
        r"a\textbar{}b",
    ]
