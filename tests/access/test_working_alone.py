"""One person's own machines reach them by default. A sample and a team stay blind."""

import pytest

from masft_core.access import policy, team
from masft_core.access.selection import EVERYTHING, Selection
from masft_core.access.traces import hidden_traces
from masft_core.reports.counting.labelsets import load_labelset
from masft_core.reports.estimate.query import samples
from masft_core.review.storage import read_reviews
from masft_core.runtime.operations import Actor
from masft_core.study.rounds import own_queue, read_at_random
from masft_core.study.unnamed_samples import take_unnamed_samples
from tests.support import add_review, add_trace, finish

MACHINES = {"judge:m": "model", "agent:coder": "model", "detector": "detector"}
MODELS = Selection(source="model")


@pytest.fixture
def owner(workspace):
    return workspace.session()


@pytest.fixture
def ann(workspace):
    return workspace.session(Actor("ann", lead=True))


@pytest.fixture
def trace(owner):
    trace = add_trace(owner)
    for name, source in MACHINES.items():
        add_review(owner, trace, name, ["FM-1.1"], source=source)
    return trace


def suggested(session, trace):
    return {review.annotator for review in session.call(read_reviews, trace).suggestions}


def counted(session):
    return set(session.call(load_labelset, MODELS).reviews["annotator"])


def test_own_machines_reach_review_and_the_charts_and_nothing_is_called_hidden(ann, trace):
    assert suggested(ann, trace) == MACHINES.keys()
    assert counted(ann) == {"judge:m", "agent:coder"}
    assert ann.call(hidden_traces) == ann.call(hidden_traces, MODELS) == 0


@pytest.mark.parametrize("how", ["review", "invitation", "choice"])
def test_a_second_person_or_a_choice_hides_them_at_once(owner, ann, trace, how):
    other = add_trace(owner, "other")
    assert counted(ann)
    if how == "review":
        add_review(owner, other, "bob")
    elif how == "invitation":
        owner.call(team.invite, "bob", "annotator")
    else:
        ann.call(policy.set_suggestions_outside_rounds, False)
    assert suggested(ann, trace) == counted(ann) == set()


def test_a_public_data_sets_labels_stay_hidden_and_make_no_team(owner, ann, trace):
    add_review(owner, trace, "their-annotator", ["FM-1.2"], credit="A paper")
    add_review(owner, trace, "their-judge", ["FM-1.2"], source="model", credit="A paper")
    assert suggested(ann, trace) == MACHINES.keys()
    assert counted(ann) == {"judge:m", "agent:coder"}


def test_a_sample_needs_no_name_follows_the_name_and_is_blind_until_finished(workspace, owner, ann, trace):
    nameless = workspace.session(Actor("", lead=True, sees_all=True, awaits_name=True))
    assert suggested(nameless, trace) == MACHINES.keys()
    name = nameless.call(read_at_random, EVERYTHING, 30)
    assert [(sample.name, sample.waiting) for sample in nameless.call(samples)] == [(name, 1)]
    assert suggested(nameless, trace) == counted(nameless) == set()
    assert counted(owner) == {"judge:m", "agent:coder"}

    ann.call(take_unnamed_samples)
    assert len(ann.call(own_queue, name)) == 1 and not nameless.call(own_queue, name)
    assert suggested(ann, trace) == counted(ann) == set()
    finish(ann, trace, "FM-2.1")
    assert suggested(ann, trace) == MACHINES.keys()
    own = ann.call(read_reviews, trace).own
    assert own.round == name and own.revealed_at
