"""What is brought up to date after a change must equal what is worked out afresh."""

import random
from itertools import product

import pandas as pd
import pytest

from masft_core.access import policy, traces
from masft_core.access.selection import Selection
from masft_core.access.traces import set_deleted
from masft_core.model import SOURCES
from masft_core.reports.basis import describe_basis
from masft_core.reports.counting.labelsets import load_labelset
from masft_core.review.storage import read_reviews
from masft_core.runtime.operations import Actor, Context
from masft_core.search import trace_list
from masft_core.store.database import SCRATCH
from masft_core.store.labels import history
from tests.support import LEAD, add_review, add_trace, apply, change, finish, label_change


def everything(store):
    contexts = [Context(store, actor) for actor in (Actor("annotator-1"), LEAD)]
    found = [load_labelset(ctx) for ctx in contexts]
    tables = [
        table for each in found for table in (each.reviews, each.labels, each.attributions, each.matrix, each.verdicts)
    ]
    return [table.to_csv() for table in (*tables, trace_list.list_traces(contexts[0]))], list(
        map(policy.visibility_of, contexts)
    )


def assert_up_to_date(store):
    followed = everything(store)
    with store.labels.transaction() as tx:
        tx.execute("SELECT 1")  # outdates all that is kept
    assert followed == everything(store)


def test_the_tables_of_a_ledger_go_when_it_does(workspace, lead):
    for number in range(3):
        add_trace(lead, f"trace {number}")
        lead.call(load_labelset, Selection(rule="any"))
    assert workspace.store.labels.value(f"SELECT count(*) FROM duckdb_tables() WHERE database_name = '{SCRATCH}'") == 2


def test_every_kind_of_change_reaches_the_counts(workspace):
    owner, chance = workspace.session(), random.Random(0)
    trace_ids = [add_trace(owner, f"trace {number}") for number in range(5)]

    def reveal(session, trace_id):
        add_review(owner, trace_id, "annotator-3", ["FM-2.1"])
        finish(session, trace_id)
        assert_up_to_date(workspace.store)
        session.call(read_reviews, trace_id, reveal=True)

    steps = [
        lambda session, trace_id: apply(session, label_change(trace_id, "FM-1.3", (0, 0, 0, 3), "one", "first")),
        lambda session, trace_id: apply(session, label_change(trace_id, "FM-1.1")),
        lambda session, trace_id: apply(session, change(trace_id, "delete_label", label_id="first")),
        lambda session, trace_id: apply(session, change(trace_id, "set_attributions", attributions=[{"turn": 1}])),
        lambda _, trace_id: add_review(owner, trace_id, "model-a", ["FM-3.1"], ("A", 0), source="model"),
        lambda _, trace_id: add_review(owner, trace_id, "model-a", source="model"),
        reveal,
    ]
    everything(workspace.store)
    for step in steps * 2:
        for trace_id in chance.sample(trace_ids, 2):
            step(workspace.session(Actor(chance.choice(["annotator-1", "annotator-2"]))), trace_id)
        assert_up_to_date(workspace.store)
    owner.call(set_deleted, trace_ids[:1], True)
    assert_up_to_date(workspace.store)


def test_a_change_that_was_rolled_back_hides_no_later_one(workspace):
    first, second = (add_trace(workspace.session(), name) for name in "ab")
    session = workspace.session(Actor("annotator-1"))
    everything(workspace.store)
    with pytest.raises(ZeroDivisionError), workspace.store.labels.transaction() as tx:
        history.record(tx, "", "nothing", {}, 1)
        raise ZeroDivisionError
    workspace.session().call(policy.set_suggestions_outside_rounds, True)
    finish(session, first, "FM-1.1")
    workspace.store.labels.checkpoint()
    finish(session, second, "FM-1.2")
    assert_up_to_date(workspace.store)


def test_the_list_names_and_filters_by_modes(workspace):
    lead = workspace.session(LEAD)
    assert lead.call(trace_list.list_traces).empty
    first, second, _ = (add_trace(lead, name) for name in "abc")
    assert lead.call(trace_list.list_traces)["modes"].tolist() == ["", "", ""]
    review = add_review(lead, second, "annotator-1", ["FM-3.3", "FM-1.1"])
    finish(lead, first, "FM-2.2", "FM-2.2")
    listed = lead.call(trace_list.list_traces, others=True)
    assert listed["modes"].tolist() == ["FM-2.2", "FM-1.1  FM-3.3", ""]
    assert listed["status"].tolist() == ["finished", "not_started", "not_started"]
    wanted = (review.labels[0].mode_id,)
    assert lead.call(trace_list.list_traces, mode_ids=wanted, others=True)["trace_id"].tolist() == [second]
    assert lead.call(trace_list.list_traces, mode_ids=wanted).empty


@pytest.mark.parametrize("sees_all", [False, True])
@pytest.mark.parametrize("suggestions", [False, True])
def test_filtering_a_frame_follows_the_rule_for_every_standing(sees_all, suggestions):
    def having(bit):
        return frozenset(key for key in range(64) if key >> bit & 1)

    pending = {key: key in having(1) for key in having(0)}
    actor, open_rounds = Actor("me", sees_all=sees_all), frozenset(["open"])
    sets = having(2), having(3), having(4)
    view = policy.Visibility(actor, pending, {}, {}, *sets, open_rounds, suggestions, False, having(5))
    rows = list(product(range(64), ["me", "other", "judge:small+reference"], SOURCES, ["", "open", "ended"]))
    frame = pd.DataFrame(rows, columns=["trace_key", "annotator", "source", "round"])
    seen = list(policy.visible_rows(view, frame).itertuples(index=False, name=None))
    assert seen == [row for row in rows if view.allows(*row)]


def test_somebody_who_works_alone_is_not_told_of_hidden_labels(workspace):
    session = workspace.session(Actor("annotator-1"))
    first, second = (add_trace(workspace.session(), name) for name in "ab")
    finish(session, first)
    assert session.call(traces.hidden_traces) == session.call(describe_basis, Selection()).hidden_traces == 0
    add_review(workspace.session(), second, "annotator-2")
    assert session.call(traces.hidden_traces) == session.call(describe_basis, Selection()).hidden_traces == 1
