import threading

from masft_core.store import rwlock
from masft_core.store.database import giving_way


def test_a_long_operation_waits_before_each_statement_for_a_quick_one_only(workspace, monkeypatch):
    monkeypatch.setattr(rwlock, "COURTESY_SECONDS", 60)
    monkeypatch.setattr(rwlock, "QUICK_SECONDS", 60)
    store, answered = workspace.store, threading.Event()

    def long_operation():
        with store.rwlock.together(), giving_way(store.rwlock.give_way):
            store.labels.rows("SELECT 1")
            answered.set()

    with store.rwlock.together():
        threading.Thread(target=long_operation).start()
        assert not answered.wait(0.2)
    assert answered.wait(30)

    answered.clear()
    monkeypatch.setattr(rwlock, "QUICK_SECONDS", 0)
    with store.rwlock.together():
        threading.Thread(target=long_operation).start()
        assert answered.wait(30)
