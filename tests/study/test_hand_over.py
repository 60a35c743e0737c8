import pytest

from masft_core.review.storage import read_reviews
from masft_core.runtime.operations import Actor
from masft_core.study import rounds
from tests.support import add_review, add_trace, finish


@pytest.mark.parametrize("looks", ["before the round", "during the round", "never"])
def test_who_takes_over_a_trace_whose_labels_they_saw_is_not_blind_until_a_new_round(workspace, lead, looks):
    def start(name, annotator):
        lead.call(rounds.start_round, name, rounds.Design((annotator,), 1, 1, pool=rounds.Pool(unused=False)))

    def is_blind_in(name):
        finish(bob, trace_id, round=name)
        return not bob.call(read_reviews, trace_id, in_round=name).own.revealed_at

    trace_id, bob = add_trace(lead), workspace.session(Actor("bob"))
    add_review(lead, trace_id, "cy", ["FM-1.1"])
    start("first", "bob")
    assert is_blind_in("first")
    bob.call(read_reviews, trace_id, reveal=looks == "before the round")
    start("second", "ann")
    bob.call(read_reviews, trace_id, reveal=looks != "never")
    lead.call(rounds.hand_over, "second", "ann", "bob")
    assert is_blind_in("second") == (looks == "never")
    start("third", "bob")
    assert is_blind_in("third")
