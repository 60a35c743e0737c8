import pytest

from masft_core.access.selection import Selection
from masft_core.access.traces import hidden_traces, set_deleted
from masft_core.review import trace_lists
from masft_core.review.queue import position_in_queue
from masft_core.review.trace_lists import Stop, TraceList
from masft_core.runtime.operations import Actor
from masft_core.study.rounds import Design, Pool, own_queue, start_round
from tests.support import add_review, add_trace, apply, change, finish


def after(session, trace_id, list_name="", round_name=""):
    stop = session.call(position_in_queue, trace_id, list_name, round_name).next
    return stop and stop.trace_id


def skip(session, trace_id, **fields):
    apply(session, change(trace_id, "set_status", status="skipped", **fields))


def start(lead, annotator, name, size):
    lead.call(start_round, name, Design(annotators=("annotator-1",), size=size, per_trace=1, pool=Pool(unused=False)))
    return [item["trace_id"] for item in annotator.call(own_queue, name)]


def test_a_list_keeps_its_order_and_its_hits_and_passes_over_deleted_traces(lead, annotator):
    a, b, c, d = (add_trace(lead, name) for name in "abcd")
    stops = [Stop(d), Stop(b), Stop(a), Stop(c, 1, 2, 5, round="pilot")]
    name = trace_lists.save(lead.folder, TraceList("Search", stops, "annotator-1", origin="/traces?q=x"))
    lead.call(set_deleted, [a], True)
    place = annotator.call(position_in_queue, b, name)
    assert (place.title, place.origin, place.position, place.total) == ("Search", "/traces?q=x", 2, 3)
    assert (place.previous, place.next) == (stops[0], stops[3])
    assert after(annotator, c, name) is None


@pytest.mark.parametrize("name", ["gone", "../labels", "damaged"])
def test_a_list_that_cannot_be_read_is_not_followed(lead, name):
    a, b = (add_trace(lead, name) for name in "ab")
    (lead.folder / trace_lists.FOLDER).mkdir()
    (lead.folder / trace_lists.FOLDER / "damaged.json").write_text('{"title": ')
    place = lead.call(position_in_queue, a, name)
    assert (place.origin, place.next) == (None, Stop(b))


def test_a_list_made_from_labels_tells_nothing_to_somebody_who_is_blind(workspace, lead):
    a, b = (add_trace(lead, name) for name in "ab")
    add_review(lead, a, "annotator-2", ["FM-1.3"])

    def follows(actor, rests_on_labels=True):
        name = trace_lists.save(lead.folder, TraceList("FM-1.3", [Stop(b), Stop(a, 1)], "annotator-2", rests_on_labels))
        return workspace.session(actor).call(position_in_queue, b, name).title == "FM-1.3"

    blind, sees_all = Actor("annotator-1"), Actor("annotator-1", lead=True, sees_all=True)
    assert [follows(actor) for actor in (blind, sees_all, Actor("annotator-2"))] == [False, True, True]
    assert follows(blind, rests_on_labels=False)
    start(lead, workspace.session(blind), "pilot", 2)
    assert not follows(sees_all)


def test_only_the_latest_lists_are_kept(tmp_path, monkeypatch):
    monkeypatch.setattr(trace_lists, "KEPT", 2)
    for title in "abcc":
        trace_lists.save(tmp_path, TraceList(title, []))
    assert len(list((tmp_path / trace_lists.FOLDER).iterdir())) == 2


def test_outside_a_list_the_next_trace_is_neither_finished_nor_skipped(lead, annotator):
    a, b, c, d = (add_trace(lead, name) for name in "abcd")
    finish(annotator, c)
    assert [after(annotator, here) for here in (b, d)] == [d, a]
    skip(annotator, a)
    finish(annotator, b)
    assert after(annotator, d) is None
    finish(annotator, d)
    browsing = annotator.call(position_in_queue, a)
    assert (browsing.next, browsing.all_done) == (Stop(b), True)


def test_an_open_round_sets_the_order_and_a_skipped_trace_waits_no_longer(lead, annotator):
    everything = {add_trace(lead, name) for name in "abcde"}
    first, second, third = queue = start(lead, annotator, "pilot", 3)
    finish(annotator, second)
    assert [after(annotator, here) for here in (first, third, min(everything - set(queue)))] == [third, first, first]
    assert annotator.call(position_in_queue, third).previous == Stop(second, round="pilot")
    skip(annotator, first)
    assert after(annotator, third) is None


def test_the_next_trace_stays_in_the_round_that_the_page_shows(lead, annotator):
    for name in "abc":
        add_trace(lead, name)
    queues = {name: start(lead, annotator, name, 3) for name in ("pilot", "again")}
    for name, queue in queues.items():
        assert annotator.call(position_in_queue, queue[0], "", name).next == Stop(queue[1], round=name)


def test_the_blind_notice_follows_the_filters_and_takes_no_detector_for_a_colleague(lead, annotator):
    a = add_trace(lead, "a", system="one")
    add_trace(lead, "b", system="two")
    add_review(lead, a, "detector:repetition", source="detector")
    assert [annotator.call(hidden_traces, Selection(source=source)) for source in (None, "detector")] == [0, 2]
    add_review(lead, a, "annotator-2")
    assert [annotator.call(hidden_traces, Selection(systems=systems)) for systems in ((), ("one",))] == [2, 1]
