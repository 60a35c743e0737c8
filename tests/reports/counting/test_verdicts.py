import math

import pytest

from masft_core.access.selection import Selection
from masft_core.access.traces import set_deleted
from masft_core.reports.counting.labelsets import load_labelset
from tests.support import add_review, add_trace, mode_id


@pytest.fixture
def session(workspace):
    return workspace.session()


@pytest.fixture
def trace(session):
    return add_trace(session)


def verdict(session, code="FM-1.1", **selection):
    value = session.call(load_labelset, Selection(**selection)).verdicts[code].iloc[0]
    return None if math.isnan(value) else value


def test_the_majority_decides_and_a_tie_is_disputed(session, trace):
    add_review(session, trace, "a", ["FM-1.1"])
    add_review(session, trace, "b")
    assert verdict(session) is None
    assert session.call(load_labelset).disputed.loc[trace].loc[lambda ties: ties].index.tolist() == ["FM-1.1"]
    assert (verdict(session, rule="any"), verdict(session, rule="all")) == (1, 0)
    add_review(session, trace, "c", ["FM-1.1"])
    assert verdict(session) == 1


def test_only_each_persons_latest_finished_review_votes(session, trace):
    add_review(session, trace, "a", ["FM-1.1"], round="one")
    add_review(session, trace, "a", ["FM-1.1"], round="two")
    add_review(session, trace, "a", round="three")
    add_review(session, trace, "a", ["FM-1.1"], round="four", status="in_progress")
    assert (verdict(session), verdict(session, round="two"), verdict(session, round="four")) == (0, 1, None)


def test_an_adjudication_decides_the_modes_that_it_covers(session, trace):
    add_review(session, trace, "a", ["FM-1.1", "FM-1.2", "FM-1.3"])
    covered, unsure = (mode_id("FM-1.1"), mode_id("FM-1.3")), (mode_id("FM-1.3"),)
    add_review(session, trace, "lead", source="adjudicated", modes_covered=covered, unsure=unsure)
    assert [verdict(session, code) for code in ("FM-1.1", "FM-1.2", "FM-1.3")] == [0, 1, None]
    assert verdict(session, source="human") == 1


def test_machines_count_only_when_asked_for(session, trace):
    add_review(session, trace, "judge", ["FM-1.1"], source="model")
    assert (verdict(session), verdict(session, source="model"), verdict(session, annotator="judge")) == (None, 1, 1)


def test_judged_outcomes_fill_unknown_ones_only_when_asked(session, trace):
    logged = add_trace(session, "logged", outcome="success")
    for trace_id in (trace, logged):
        add_review(session, trace_id, "a", outcome="failure")
    assert session.call(load_labelset).traces["outcome"].tolist() == ["unknown", "success"]
    judged = session.call(load_labelset, Selection(judged_outcomes=True))
    assert judged.traces["outcome"].tolist() == ["failure", "success"]


def test_a_deleted_trace_leaves_every_count_until_it_is_brought_back(session, trace):
    add_review(session, trace, "a", ["FM-1.1"])
    session.call(set_deleted, [trace], True)
    gone = session.call(load_labelset)
    assert gone.traces.empty and gone.labels.empty and gone.matrix.empty
    session.call(set_deleted, [trace], False)
    assert verdict(session) == 1
