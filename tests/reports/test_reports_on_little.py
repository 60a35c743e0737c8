"""Every report and table answers, however little there is to count."""

import re

import pytest

from masft_core import MasftError
from masft_core.access.selection import Selection
from masft_core.exporting.tables import export_table
from masft_core.model import Span
from masft_core.reports.registry import OPTIONS, REPORTS, run_report
from masft_core.runtime import rpc_codec
from masft_core.tables import TABLES
from tests.support import ROOT, add_review, add_trace


def nothing(session):
    pass


def unreviewed(session):
    add_trace(session, outcome="failure")
    add_trace(session, "no turns", [], system="Other")


def unfinished(session):
    add_review(session, add_trace(session), "a", ["FM-1.1"], status="in_progress")


def clean(session):
    trace = add_trace(session)
    for name in "ab":
        add_review(session, trace, name)


SHARES = {"prevalence", "share", "rate", "jaccard", "value", "step_accuracy"}
# By report: its rows, and the sum of its `n`. 14 modes make 91 pairs, and 70 fifths of a trace.
WITHOUT_TRACES = {"distribution": (14, 0), "categories": (3, 0), "positions": (70, 0), "cooccurrence": (91, 0)}
WITHOUT_TRACES |= {"order": (91, 0), "outcomes": (1, 0), "systems": (15, 0)}
ONE_TRACE = {**WITHOUT_TRACES, "interaction": (1, 1), "traffic": (1, 1), "volume": (2, 2)}
EXPECTED = {
    nothing: WITHOUT_TRACES,
    unreviewed: {**ONE_TRACE, "outcomes": (1, 1), "systems": (15, 1), "interaction": (2, 2), "reliability": (1, 0)},
    unfinished: ONE_TRACE,
    clean: {
        **ONE_TRACE,
        "distribution": (14, 14),
        "categories": (3, 3),
        "cooccurrence": (91, 91),
        "systems": (15, 14),
        "saturation": (2, 0),
    },
}
TABLE_ROWS = {
    nothing: {},
    unreviewed: {"traces": 2, "turns": 2, "verdicts": 28},
    unfinished: {"traces": 1, "turns": 2, "verdicts": 14, "reviews": 1, "labels": 1},
    clean: {"traces": 1, "turns": 2, "verdicts": 14, "reviews": 2, "matrix": 2},
}
WITHOUT_OPTIONS = [
    name
    for name, report in REPORTS.items()
    if name not in ("agreement", "estimate") and all(option.default is not option.empty for option in report.options)
]
# A new report gets the checks of `sizes` with no change here.
COUNTED_HERE = {*ONE_TRACE, "reliability", "saturation", "agents", "blame", "attribution", "scoreboard"}


def sizes(session, selection):
    """Of the reports that have rows. Each must travel whole, and say why a share is missing."""
    found = {}
    for name in WITHOUT_OPTIONS:
        table = run_report(session, name, selection, {})
        assert list(rpc_codec.decode(rpc_codec.encode(table)).columns) == list(table.columns) != []
        for share in SHARES & set(table.columns) if "n" in table and len(table) else ():
            unknown = table[table["n"] == 0]
            assert unknown[share].isna().all() and (unknown.empty or unknown["reason"].notna().all()), name
        if len(table) and name in COUNTED_HERE:
            found[name] = (len(table), table["n"].sum() if "n" in table else 0)
    return found


@pytest.mark.parametrize("fill", EXPECTED)
def test_reports_count_the_little_there_is_and_make_up_no_share(lead, fill):
    fill(lead)
    assert sizes(lead, Selection()) == EXPECTED[fill]
    assert sizes(lead, Selection(systems=("none",))) == WITHOUT_TRACES
    assert sizes(lead, Selection(source="model"))["distribution"] == (14, 0)
    rows = {name: sum(map(len, export_table(lead, name, Selection()).parts)) for name in TABLES}
    assert {name: n for name, n in rows.items() if n} == TABLE_ROWS[fill]


@pytest.mark.parametrize("name", ["compare", "flips"])
def test_one_group_is_no_comparison(lead, name):
    unfinished(lead)
    with pytest.raises(MasftError, match="needs two groups"):
        run_report(lead, name, Selection(), {"by": "system"})


def test_two_clean_reviews_agree_and_have_no_kappa(lead):
    clean(lead)
    table = run_report(lead, "agreement", Selection(), {"unit": "trace"}).query("mode == 'all'")
    values = table.set_index("measure")["value"]
    assert values["raw_agreement"] == 1 and values[["cohen_kappa", "fleiss_kappa"]].isna().all()


def test_no_report_shows_an_annotator_the_labels_that_are_hidden_from_them(lead, annotator):
    trace = add_trace(lead, outcome="failure")
    names = [*WITHOUT_OPTIONS, "agreement"]
    before = {name: run_report(annotator, name, Selection(), {}) for name in names}
    for colleague in "ab":
        add_review(lead, trace, colleague, [("FM-1.1", Span(0, 0, 0, 3)), ("FM-1.2", Span(1, 0, 1, 3))], ("A", 0))
    assert [name for name in names if not run_report(annotator, name, Selection(), {}).equals(before[name])] == []


def test_the_manual_names_only_reports_that_exist_and_every_option():
    manual = "".join(path.read_text("utf-8") for path in (ROOT / "docs").glob("*.md"))
    assert set(re.findall(r"masft stats ([a-z]+)", manual)) <= REPORTS.keys()
    assert {name.replace("_", "-") for name in OPTIONS} <= set(re.findall(r"--([\w-]+)", manual))
