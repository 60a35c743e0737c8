import math
import time
from types import SimpleNamespace

from masft_core.access.traces import get_trace, set_deleted
from masft_core.importing.live import collecting, receiving
from masft_core.importing.live.collecting import QUIET_SECONDS, LiveState, collect, live_state
from masft_core.importing.reread.rereading import reread
from masft_core.importing.reread.sources import count_due
from tests.importing.live.spans import chat, chat_attributes, root, send, span
from tests.safety.projects import rows
from tests.support import apply, change, label_change

FIRST, SECOND = chat("a", 1, "Count the jars.", "There are four."), chat("a", 2, "And the lids?", "Five lids.")


def test_batches_in_any_order_and_twice_are_one_trace_that_waits_for_its_root(lead):
    send(lead, SECOND, chat("b", 1, "Another run.", "Yes."), span("c", 1, "GET /health", None))
    send(lead, FIRST)
    send(lead, FIRST)
    collect(lead, time.time() + 5)
    assert lead.call(live_state) == LiveState(traces=0, waiting=2, without_work=1)
    send(lead, root("a"))
    collect(lead, time.time() + 5)
    said = [(row["speaker"], row["text"]) for row in rows(lead, "turns")]
    assert said[1::2] == [("Keeper", "There are four."), ("Keeper", "Five lids.")] and len(said) == 4

    send(lead, SECOND, root("a"), FIRST)
    collect(lead, time.time() + QUIET_SECONDS + 1)
    assert [row["n_turns"] for row in rows(lead, "traces")] == [4, 2]
    assert lead.call(live_state) == LiveState(traces=2, waiting=0, without_work=1)


def test_late_spans_keep_the_id_and_move_the_labels(lead):
    send(lead, SECOND)
    collect(lead, math.inf)
    [trace_id] = (row["trace_id"] for row in rows(lead, "traces"))
    apply(
        lead,
        label_change(trace_id, "FM-1.1", (1, 0, 1, 4), "Five"),
        change(trace_id, "set_attributions", attributions=[{"turn": 1}]),
    )
    for late in (FIRST, root("a")):
        send(lead, late)
        collect(lead, math.inf)
    assert [row["trace_id"] for row in rows(lead, "traces")] == [trace_id]
    assert lead.call(get_trace, trace_id).turns[3].speaker == "Keeper"
    assert [(row["start_turn"], row["quote"]) for row in rows(lead, "labels")] == [(3, "Five")]
    assert [row["turn"] for row in rows(lead, "attributions")] == [3]
    assert not lead.call(count_due) and [row.result for row in reread(lead, dry_run=True).rows] == ["unchanged"]

    lead.call(set_deleted, [trace_id], True)
    send(lead, chat("a", 3, "And the spoons?", "None."))
    collect(lead, math.inf)
    assert lead.call(live_state) == LiveState(0, 0, 0)


def test_late_spans_that_would_take_a_tag_away_are_counted(lead):
    send(lead, span("a", 99, "chat", None, **chat_attributes("Plan a trip.", "Go to Rome.")))
    collect(lead, math.inf)
    [trace_id] = (row["trace_id"] for row in rows(lead, "traces"))
    apply(lead, label_change(trace_id, "FM-1.1", (1, 6, 1, 10), "Rome"))
    send(lead, FIRST)  # a model call inside another speaks for it
    collect(lead, math.inf)
    assert lead.call(live_state).held_back == 1
    assert [row["quote"] for row in rows(lead, "labels")] == ["Rome"]


def test_a_backlog_is_refused_until_it_is_read(lead, monkeypatch):
    monkeypatch.setattr(receiving, "MOST_WAITING_BYTES", 100)
    assert send(lead, FIRST) and not send(lead, SECOND)
    collect(lead, math.inf)
    assert send(lead, SECOND)


def test_a_long_run_is_read_again_ever_more_seldom_and_ends_whole(lead, monkeypatch):
    monkeypatch.setattr(collecting, "LONG_RUN_CHARACTERS", 0)
    send(lead, FIRST, root("a"))
    collect(lead, math.inf)
    [trace_id] = (row["trace_id"] for row in rows(lead, "traces"))
    on_first_turns = label_change(trace_id, "FM-1.1", (1, 10, 1, 14), "four")
    clock, readings = time.time() + 3600, 0
    monkeypatch.setattr(receiving, "time", SimpleNamespace(time=lambda: clock))
    for number in range(2, 33):
        send(lead, chat("a", number, f"And shelf {number}?", f"It has {number} jars."))
        clock += 20
        readings += collect(lead, clock)
    assert readings == 11 and lead.call(live_state).waiting == 1

    assert collect(lead, clock + collecting.LONGEST_QUIET_SECONDS) == 1
    apply(lead, on_first_turns)
    assert [row["n_turns"] for row in rows(lead, "traces")] == [64]
    assert [(row["start_turn"], row["quote"]) for row in rows(lead, "labels")] == [(1, "four")]
