import pytest

from masft_core.access import policy
from masft_core.access.selection import Selection
from masft_core.errors import NotAllowedError
from masft_core.exporting.tables import export_table
from masft_core.model import Span, now
from masft_core.reports.agreement.query import agreement_overview
from masft_core.reports.counting.labelsets import load_labelset
from masft_core.review.storage import read_reviews
from masft_core.runtime.operations import Actor
from masft_core.search.trace_list import filter_choices, list_traces
from masft_core.store.labels.traces import key_of
from masft_core.tables import TABLES
from tests.support import LEAD, add_review, add_trace, apply, change, finish, label_change, mode_id

OTHERS = {"colleague": "human", "referee": "adjudicated", "judge": "model", "rules": "detector"}
BLIND = Selection(before_reveal=True)


@pytest.fixture
def trace(workspace):
    session = workspace.session()
    trace = add_trace(session)
    for name, source in OTHERS.items():
        add_review(session, trace, name, [("FM-2.4", Span(0, 0, 0, 3))], ("A", 0), source=source, memo="secret")
    return trace


def assign(workspace, trace, name, round_name="pilot", suggestions=False):
    with workspace.store.labels.transaction() as tx:
        row = {"name": round_name, "created_at": now(), "allow_suggestions": suggestions, "design": "{}"}
        tx.insert("rounds", [row])
        place = {"round": round_name, "trace_key": key_of(workspace.store, trace), "annotator": name, "position": 0}
        tx.insert("assignments", [place])


def end_rounds(workspace):
    with workspace.store.labels.transaction() as tx:
        tx.update("rounds", {"ended_at": now()}, "true")


def seen(session):
    """Whose reviews reach this person, which must be the same by every way in."""
    exported = str([part.to_pylist() for name in TABLES for part in export_table(session, name).parts])
    names = {name for name in OTHERS if name in exported}
    assert names == {name for _, name in session.call(filter_choices).annotators} & OTHERS.keys()
    listed = session.call(list_traces, Selection(), (), True).iloc[0]
    assert ("FM-2.4" in listed["modes"]) == ("colleague" in names)
    assert (listed["suspicion"] > 0) == ("judge" in names)
    assert len(session.call(list_traces, Selection(), (mode_id("FM-2.4"),), True)) == ("colleague" in names)
    assert len(session.call(load_labelset, Selection(annotator="colleague")).labels) == ("colleague" in names)
    return names


def test_nothing_of_anyone_else_shows_until_the_trace_is_finished(annotator, trace):
    assert seen(annotator) == set()
    apply(annotator, label_change(trace, "FM-1.1"), change(trace, "set_status", status="skipped"))
    assert seen(annotator) == set()
    page = annotator.call(read_reviews, trace)
    assert (page.others, page.suggestions, page.may_reveal) == ([], [], False)
    with pytest.raises(NotAllowedError):
        annotator.call(read_reviews, trace, reveal=True)
    finish(annotator, trace)
    assert seen(annotator) == OTHERS.keys()


def test_even_a_lead_opens_a_trace_blind(workspace, trace):
    lead = workspace.session(LEAD)
    assert lead.call(read_reviews, trace).others == []
    assert seen(lead) == OTHERS.keys()


def test_a_lead_is_blind_on_traces_that_they_owe_to_a_round(workspace, trace):
    assign(workspace, trace, LEAD.name)
    assert seen(workspace.session(LEAD)) == set()


def test_a_round_decides_about_suggestions(workspace, annotator, trace):
    workspace.session().call(policy.set_suggestions_outside_rounds, True)
    assert seen(annotator) == {"judge", "rules"}
    assign(workspace, trace, "annotator-1")
    assert seen(annotator) == set()
    assign(workspace, trace, "annotator-2", "assisted", suggestions=True)
    assert seen(workspace.session(Actor("annotator-2"))) == {"judge", "rules"}


def test_ending_a_round_lifts_the_blind_and_a_new_one_restores_it(workspace, annotator, trace):
    assign(workspace, trace, "annotator-1")
    end_rounds(workspace)
    assert seen(annotator) == OTHERS.keys()
    annotator.call(read_reviews, trace, reveal=True)
    assign(workspace, trace, "annotator-1", "second")
    assert seen(annotator) == set()
    finish(annotator, trace, "FM-1.1")
    assert annotator.call(read_reviews, trace).own.round == "second"
    assert workspace.session().call(agreement_overview, Selection(), False).not_blind == 0


def verdicts(workspace, selection):
    matrix = workspace.session().call(load_labelset, selection).matrix
    return matrix[matrix["annotator"] == "annotator-1"][["FM-1.1", "FM-2.4"]].to_numpy().tolist()


@pytest.mark.parametrize(
    "look", [lambda s, t: s.call(read_reviews, t, reveal=True), lambda s, _: s.call(load_labelset)]
)
def test_agreement_keeps_the_verdict_from_before_a_reveal(workspace, annotator, trace, look):
    finish(annotator, trace, "FM-1.1")
    look(annotator, trace)
    apply(annotator, change(trace, "set_status", status="in_progress"))
    finish(annotator, trace, "FM-2.4")
    assert annotator.call(read_reviews, trace).own.revealed_at
    assert verdicts(workspace, BLIND) == [[1, 0]]
    assert verdicts(workspace, Selection()) == [[1, 1]]


def test_a_correction_without_a_look_still_counts_as_blind(workspace, annotator, trace):
    finish(annotator, trace, "FM-1.1")
    annotator.call(list_traces)
    finish(annotator, trace, "FM-2.4")
    assert verdicts(workspace, BLIND) == [[1, 1]]


def test_a_review_made_after_a_reveal_is_left_out_and_counted(workspace, trace):
    lead = workspace.session(Actor("annotator-1", lead=True, sees_all=True))
    lead.call(read_reviews, trace, reveal=True)
    finish(lead, trace, "FM-2.4")
    assert verdicts(workspace, BLIND) == []
    assert workspace.session().call(agreement_overview, Selection(), False).not_blind == 1
