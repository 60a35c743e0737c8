"""Rounds and adjudication, off their main path."""

import pytest

from masft_core.access import team
from masft_core.access.rounds import list_rounds
from masft_core.access.selection import EVERYTHING
from masft_core.errors import MasftError
from masft_core.reports.agreement.query import agreement_overview
from masft_core.reports.counting.labelsets import load_labelset
from masft_core.reports.registry import report_cautions
from masft_core.review.opening import Request, review_view
from masft_core.runtime.operations import Actor
from masft_core.study import rounds
from masft_core.study.adjudication import adjudication_queue
from masft_core.study.rounds import Design, Pool
from tests.support import add_review, add_trace, apply, change, finish, label_change


@pytest.fixture
def trace(lead):
    return add_trace(lead)


def start(lead, name, *annotators):
    lead.call(rounds.start_round, name, Design(annotators, 1, len(annotators), pool=Pool(unused=False)))


def view(session, trace, **request):
    return session.call(review_view, Request(trace_id=trace, **request))


def states(lead):
    return lead.call(adjudication_queue).set_index("round")["state"].to_dict()


@pytest.mark.parametrize("late", [Actor("late"), Actor("late", lead=True, sees_all=True)])
@pytest.mark.parametrize(("begun", "looks"), [(True, True), (False, True), (True, False)])
def test_a_review_finished_after_a_look_at_an_ended_round_is_not_blind(workspace, lead, trace, late, begun, looks):
    start(lead, "pilot", "early", "late")
    finish(workspace.session(Actor("early")), trace, "FM-1.3")
    session = workspace.session(late)
    apply(session, *[label_change(trace, "FM-1.1")] * begun)
    lead.call(rounds.end_round, "pilot")
    if looks:
        assert "early" in set(session.call(load_labelset).labels["annotator"])
    finish(session, trace, "FM-1.3", round="pilot")
    overview = lead.call(agreement_overview, EVERYTHING, False)
    assert (overview.shared_traces, overview.not_blind) == ((0, 1) if looks else (1, 0))


def test_a_look_at_an_ended_round_shows_nothing_of_an_open_one(workspace, lead, annotator, trace):
    for name in ("pilot", "main"):
        start(lead, name, "other")
        finish(workspace.session(Actor("other")), trace)
    lead.call(rounds.end_round, "pilot")
    for _ in range(2):
        assert [review["name"] for review in view(annotator, trace, compare=True)["others"]] == ["other (pilot)"]


def test_work_goes_to_the_round_that_waits_and_the_page_stays_in_it(lead, annotator, trace):
    start(lead, "pilot", "annotator-1")
    apply(annotator, change(trace, "set_status", status="skipped"))
    for name in ("main", "check"):
        start(lead, name, "annotator-1")
    assert [view(annotator, trace, round=asked)["round"] for asked in (None, "check", "none")] == [
        "main",
        "check",
        "main",
    ]
    finish(annotator, trace, "FM-1.3", round="main")
    after = view(annotator, trace, round="main", bare=True, compare=True)
    assert (after["round"], len(after["review"]["labels"]), after["others"]) == ("main", 1, None)


def test_only_people_with_a_valid_invitation_can_be_given_traces(lead, trace):
    for name in ("Ada", "Ben"):
        lead.call(team.invite, name, "annotator")
    add_review(lead, trace, "Ben")
    lead.call(team.revoke, "Ben")
    assert lead.call(rounds.known_people) == ["Ada", "lead"]
    for name, cause in (("Adda", "Nobody was invited as “Adda”"), ("ben", "Ben was revoked")):
        with pytest.raises(MasftError, match=cause):
            start(lead, "pilot", name)
    lead.call(rounds.start_round, "pilot", Design(("ADA", "ada"), 1, 1))
    assert lead.call(list_rounds)[0].progress == {"Ada": {"waiting": 1}}
    with pytest.raises(MasftError, match="Nobody was invited"):
        lead.call(rounds.hand_over, "pilot", "Ada", "Cy")


def test_an_adjudication_rests_on_what_the_lead_saw(lead, annotator, trace):
    add_review(lead, trace, "other")
    finish(annotator, trace, "FM-1.3")
    seen = view(lead, trace, adjudicate=True)
    apply(annotator, label_change(trace, "FM-1.1"))
    for state in ("stale", "done"):
        apply(lead, change(trace, "set_status", status="finished", source="adjudicated", rests_on=seen["rests_on"]))
        assert states(lead) == {"": state}
        seen = view(lead, trace, adjudicate=True, bare=True)


def test_a_later_round_that_says_otherwise_brings_an_adjudication_back(lead, trace):
    add_review(lead, trace, "a", ["FM-1.3"], round="one")
    add_review(lead, trace, "b", round="one")
    add_review(lead, trace, "lead", ["FM-1.3"], round="one", source="adjudicated")
    for name in "ab":
        add_review(lead, trace, name, ["FM-1.3"], round="two")
    assert states(lead) == {"one": "done", "two": "agreed"}
    for name in "ab":
        add_review(lead, trace, name, round="three")
    assert states(lead) == {"one": "done", "two": "agreed", "three": "stale"}
    assert lead.call(adjudication_queue).set_index("round").loc["three", ["overruled", "modes"]].tolist() == [
        1,
        "FM-1.3",
    ]
    assert "On 1 trace an adjudication decides against" in report_cautions(lead, "distribution", EVERYTHING, {})[0]
    shown = view(lead, trace, adjudicate=True, round="three")["others"]
    assert [review["name"] for review in shown] == ["a", "b", "lead (adjudicated, one)"]
    finish(lead, trace, source="adjudicated", round="three")
    assert (states(lead)["three"], lead.call(load_labelset).verdicts["FM-1.3"].item()) == ("done", 0)
    assert report_cautions(lead, "distribution", EVERYTHING, {}) == []


def test_another_outcome_or_open_code_is_a_disagreement(workspace, lead):
    ids = [add_trace(lead, name) for name in ("outcome", "open code", "agreed")]
    for name, outcome in (("a", "success"), ("b", "failure")):
        session, label = workspace.session(Actor(name)), {"label_id": name, "mode_id": "new:Flattery"}
        apply(session, change(ids[0], "set_review", outcome=outcome), change(ids[1], "add_open_code", name="Flattery"))
        apply(session, *[change(trace, "put_label", label=label) for trace in ids[1 if name == "a" else 2 :]])
        for trace in ids:
            finish(session, trace)
    queue = lead.call(adjudication_queue)[["name", "state", "outcome", "verdict", "own code"]]
    assert queue.to_numpy().tolist() == [
        ["open code", "open", 0, 1, 0],
        ["outcome", "open", 1, 0, 0],
        ["agreed", "agreed", 0, 0, 0],
    ]
