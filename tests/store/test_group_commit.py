import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from masft_core.reports.counting.labelsets import load_labelset
from masft_core.runtime.operations import Actor
from masft_core.store import group_commit
from masft_core.store.labels import history
from tests.support import add_trace, apply, label_change


@pytest.mark.parametrize("failing", [None, "b"])
def test_waiting_writers_share_a_commit_but_not_a_failure(workspace, failing):
    db, started, go_on = workspace.store.labels, threading.Event(), threading.Event()

    def slow(_):
        started.set()
        go_on.wait(30)

    def write(name):
        def work(tx):
            history.record(tx, name, "test", {})
            if name == failing:
                raise ValueError(name)
            return tx

        return group_commit.commit(db, work)

    with ThreadPoolExecutor(4) as pool:
        pool.submit(group_commit.commit, db, slow)
        assert started.wait(30)
        outcomes = {name: pool.submit(write, name) for name in "abc"}
        queue = db.cached("group commit", (), None)._waiting
        for _ in range(3000):
            if len(queue) == 3 or go_on.wait(0.01):
                break
        go_on.set()
    stored = sorted(name for (name,) in db.rows("SELECT actor FROM history WHERE action = 'test'"))
    if failing:
        assert stored == ["a", "c"]
        assert [name for name, outcome in outcomes.items() if outcome.exception()] == [failing]
    else:
        assert stored == ["a", "b", "c"]
        assert len({outcome.result() for outcome in outcomes.values()}) == 1


def test_annotators_who_tag_at_once_each_keep_their_own_labels(workspace):
    trace_id = add_trace(workspace.session())
    made = {f"annotator-{number}": [label_change(trace_id, "FM-1.3") for _ in range(4)] for number in range(6)}
    with ThreadPoolExecutor(8) as pool:
        saves = [pool.submit(apply, workspace.session(Actor(name)), one) for name in made for one in made[name] * 2]
    assert not any(save.exception() for save in saves)
    labels = workspace.session().call(load_labelset).labels
    expected = sorted((name, one["label"]["label_id"]) for name in made for one in made[name])
    assert sorted(zip(labels["annotator"], labels["label_id"], strict=True)) == expected
