from collections import Counter

import pytest

from masft_core.access.rounds import list_rounds
from masft_core.access.team import invite, revoke
from masft_core.access.traces import set_deleted
from masft_core.errors import MasftError, NotAllowedError
from masft_core.model import Span
from masft_core.reports.counting.labelsets import load_labelset
from masft_core.review.storage import read_reviews
from masft_core.runtime.operations import Actor
from masft_core.study import rounds
from masft_core.study.adjudication import adjudication_queue
from masft_core.study.rounds import Design, Pool
from tests.support import LEAD, add_review, add_trace, apply, change, finish, label_change

LOOP = "FM-1.3"


@pytest.fixture
def team(workspace):
    return {name: workspace.session(Actor(name)) for name in "abc"}


def queue(session, name="pilot"):
    return [entry["trace_id"] for entry in session.call(rounds.own_queue, name)]


def progress(session):
    return session.call(list_rounds)[0].progress


def test_a_stratified_round_is_dealt_evenly_and_the_next_avoids_its_traces(lead, team):
    systems = {add_trace(lead, f"t{number}", system="XY"[number < 3]): "XY"[number < 3] for number in range(9)}
    lead.call(rounds.start_round, "pilot", Design(tuple(team), 6, 2, stratify_by="system"))
    seen = Counter(trace_id for session in team.values() for trace_id in queue(session))
    assert set(seen.values()) == {2}
    assert Counter(systems[trace_id] for trace_id in seen) == {"X": 4, "Y": 2}
    assert progress(lead) == {name: {"waiting": 4} for name in team}
    lead.call(rounds.start_round, "main", Design(("a",), 3, 1))
    assert set(queue(team["a"], "main")) == systems.keys() - seen.keys()
    lead.call(rounds.start_round, "again", Design(("a",), 6, 1, pool=Pool(same_as="pilot")))
    assert set(queue(team["a"], "again")) == seen.keys()


def test_annotators_see_their_own_progress_and_cannot_run_rounds(lead, team):
    ids = [add_trace(lead, f"t{number}") for number in range(3)]
    lead.call(rounds.start_round, "pilot", Design(("a", "b"), 3, 2))
    finish(team["a"], ids[0])
    apply(team["a"], label_change(ids[1], LOOP))
    lead.call(set_deleted, [ids[2]], True)
    assert progress(team["a"]) == {"a": {"finished": 1, "in_progress": 1}}
    assert team["c"].call(list_rounds) == []
    for operation, *arguments in [
        (rounds.start_round, "mine", Design(("a",), 1, 1)),
        (rounds.end_round, "pilot"),
        (rounds.discard_round, "pilot"),
        (rounds.allow_suggestions, "pilot", True),
        (rounds.hand_over, "pilot", "b", "a"),
        (adjudication_queue,),
    ]:
        with pytest.raises(NotAllowedError):
            team["a"].call(operation, *arguments)


def test_others_labels_are_hidden_until_finished_or_until_the_round_ends(lead, team):
    trace_id = add_trace(lead)
    add_review(lead, trace_id, "imported", [LOOP], has_spans=False)
    add_review(lead, trace_id, "judge", [LOOP], source="model")
    lead.call(rounds.start_round, "pilot", Design(tuple(team), 1, 3))

    def sees(name):
        return set(team[name].call(load_labelset).labels["annotator"])

    finish(team["a"], trace_id, LOOP)
    assert sees("b") == set()
    with pytest.raises(NotAllowedError):
        team["b"].call(read_reviews, trace_id, reveal=True)
    lead.call(rounds.allow_suggestions, "pilot", True)
    assert sees("b") == {"judge"}
    finish(team["b"], trace_id)
    assert (sees("b"), sees("c")) == ({"a", "imported", "judge"}, {"judge"})
    lead.call(rounds.end_round, "pilot")
    assert sees("c") == {"a", "imported", "judge"}


def test_only_traces_not_yet_begun_are_handed_over(lead, team):
    ids = [add_trace(lead, f"t{number}") for number in range(3)]
    lead.call(rounds.start_round, "pilot", Design(("a", "b"), 3, 2))
    apply(team["b"], label_change(ids[0], LOOP))
    with pytest.raises(MasftError, match="does not have already"):
        lead.call(rounds.hand_over, "pilot", "b", "a")
    assert lead.call(rounds.hand_over, "pilot", "b", "c") == 2
    assert (queue(team["b"]), set(queue(team["c"]))) == ([ids[0]], set(ids[1:]))


def test_a_revoked_persons_begun_trace_is_handed_over_and_their_work_stays(lead, team):
    begun, done = (add_trace(lead, name) for name in ("begun", "done"))
    for name in "bc":
        lead.call(invite, name, "annotator")
    lead.call(rounds.start_round, "pilot", Design(("b",), 2))
    apply(team["b"], label_change(begun, LOOP))
    finish(team["b"], done)
    lead.call(revoke, "b")
    assert lead.call(rounds.hand_over, "pilot", "b", "c") == 1
    assert progress(lead) == {"b": {"finished": 1}, "c": {"waiting": 1}}
    assert len(team["b"].call(read_reviews, begun).own.labels) == 1


def test_a_round_with_work_in_it_is_never_discarded_or_reused(lead, team):
    trace_id = add_trace(lead)
    design = Design(("a",), 1, 1, pool=Pool(unused=False))
    lead.call(rounds.start_round, "pilot", design)
    lead.call(rounds.discard_round, "pilot")
    lead.call(rounds.start_round, "pilot", design)
    finish(team["a"], trace_id)
    with pytest.raises(MasftError, match="has reviews"):
        lead.call(rounds.discard_round, "pilot")
    add_review(lead, trace_id, "imported", round="Round 1")
    for name in (" pilot ", "Round 1"):
        with pytest.raises(MasftError, match="already has a round"):
            lead.call(rounds.start_round, name, design)


def test_the_adjudication_queue_puts_the_worst_first(lead):
    assert lead.call(adjudication_queue).empty
    here, wider, elsewhere = ([(LOOP, span)] for span in (Span(0, 0, 0, 3), Span(0, 0, 0, 7), Span(1, 0, 1, 4)))
    cases = {
        "verdicts": ({"modes": [LOOP, "FM-3.2"]}, {}),
        "step": ({"modes": here, "blames": ("A", 0)}, {"modes": here, "blames": ("A", 1)}),
        "passage": ({"modes": here}, {"modes": elsewhere}),
        "edges": ({"modes": here}, {"modes": wider}),
        "same": ({"modes": here}, {"modes": here}),
        "unfinished": ({"modes": here}, {"status": "in_progress"}),
    }
    for name, reviews in cases.items():
        trace_id = add_trace(lead, name)
        for annotator, fields in zip("ab", reviews, strict=True):
            add_review(lead, trace_id, annotator, **fields)
        add_review(lead, trace_id, "judge", ["FM-2.2"], source="model")
    assert lead.call(adjudication_queue)[["name", "score", "modes", "state"]].to_numpy().tolist() == [
        ["verdicts", 8, "FM-1.3, FM-3.2", "open"],
        ["step", 3, "", "open"],
        ["passage", 2, LOOP, "open"],
        ["edges", 0.5, LOOP, "open"],
        ["same", 0, "", "agreed"],
    ]


def test_an_adjudication_goes_stale_when_its_originals_change(lead, team):
    trace_id = add_trace(lead)
    lead.call(rounds.start_round, "pilot", Design(tuple(team), 1, 3))
    finish(team["a"], trace_id, LOOP)
    finish(team["b"], trace_id)
    ruling = {"source": "adjudicated", "round": "pilot"}

    def state():
        return lead.call(adjudication_queue)["state"].item()

    assert lead.call(adjudication_queue)[["reviews", "to_come"]].to_numpy().tolist() == [[2, 1]]
    apply(lead, label_change(trace_id, LOOP, **ruling))
    assert state() == "started"
    finish(lead, trace_id, **ruling)
    team["b"].call(read_reviews, trace_id, reveal=True)
    assert state() == "done"
    for alter in (
        lambda: apply(team["b"], label_change(trace_id, "FM-3.2")),
        lambda: finish(team["c"], trace_id),
        lambda: [apply(team[name], change(trace_id, "set_status", status="in_progress")) for name in "bc"],
    ):
        alter()
        assert state() == "stale"
        finish(lead, trace_id, **ruling)
        assert state() == "done"


def test_a_lead_who_owes_a_review_does_not_get_the_trace_to_adjudicate(lead, team):
    trace_id = add_trace(lead)
    lead.call(rounds.start_round, "pilot", Design(("a", "b", LEAD.name), 1, 3))
    finish(team["a"], trace_id, LOOP)
    finish(team["b"], trace_id)
    assert lead.call(adjudication_queue).empty
    finish(lead, trace_id)
    assert lead.call(adjudication_queue)["state"].tolist() == ["open"]


def test_a_credited_data_set_is_not_offered_as_an_annotator(lead):
    trace_id = add_trace(lead)
    add_review(lead, trace_id, "colleague")
    add_review(lead, trace_id, "published-labels", credit="The annotators of a data set")
    assert lead.call(rounds.known_people) == ["colleague", "lead"]
