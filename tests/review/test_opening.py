from dataclasses import replace

import pytest

from masft_core.access.policy import set_suggestions_outside_rounds
from masft_core.errors import NotAllowedError, NotFoundError
from masft_core.model import Attribution, Review, Span, Turn
from masft_core.review.opening import HIDDEN, Request, review_view
from masft_core.review.reference import reference_of
from masft_core.review.storage import read_reviews, save_reviews
from masft_core.review.transcript_view import shown_turns
from masft_core.study.rounds import Design, own_queue, start_round
from tests.support import add_review, add_trace, apply, finish, label_change


def view(session, trace_id=None, **request):
    return session.call(review_view, Request(trace_id=trace_id, **request))


def texts_of(window):
    texts = {}
    for number, turn in enumerate(window["turns"], window["start"]):
        texts[number] = texts[turn["text"]] if isinstance(turn["text"], int) else turn["text"]
    return texts


def test_the_first_window_is_small_and_the_later_ones_complete_it(lead, monkeypatch):
    texts = [f"this is the text of turn {turn % 7}" for turn in range(300)]
    trace_id = add_trace(lead, turns=texts)
    window = view(lead, trace_id, turn=200)["window"]
    assert texts_of(window) == {turn: texts[turn] for turn in range(196, 236)}
    assert sum(isinstance(turn["text"], str) for turn in window["turns"]) == 7

    monkeypatch.setattr(shown_turns, "LATER_CHARACTERS", 100)
    arrived = {}
    while len(arrived) < len(texts):
        arrived |= texts_of(lead.call(shown_turns.later_window, trace_id, len(arrived)))
    assert list(arrived.values()) == texts
    assert [turn["repeat"] for turn in window["turns"]] == [(turn % 7, 1.0) for turn in range(196, 236)]


def test_the_turn_asked_for_arrives_even_after_huge_ones(lead):
    trace_id = add_trace(lead, turns=["a" * 300_000, "b" * 300_000, "wanted", "next", "later"])
    assert list(texts_of(view(lead, trace_id, turn=2)["window"]).values())[2:] == ["wanted", "next"]


def test_a_turn_beyond_the_end_and_a_run_without_turns_still_open(lead):
    found = view(lead, add_trace(lead), turn=10**12)
    assert (found["turn"], found["notice"]) == (1, "The trace has no turn 1000000000000.")
    assert view(lead, add_trace(lead, "empty", turns=[]))["window"]["turns"] == []


def test_agents_leave_out_tools_prompts_and_logs(lead):
    turns = [
        Turn("log", "noise", "log"),
        Turn("system", "prompt", "system"),
        Turn("Planner", "go", recipient="Silent"),
        Turn("Coder", "ls", "tool_call", "shell"),
        Turn("tool", "files", "tool_result"),
    ]
    assert view(lead, add_trace(lead, turns=turns))["trace"]["agents"] == ["Planner", "Coder", "Silent"]


def test_the_expected_answer_comes_only_when_asked_for(lead):
    trace_id = add_trace(lead, reference={"Answer": "forty-two"})
    found = view(lead, trace_id)
    assert found["trace"]["has_reference"] and "forty-two" not in str(found)
    assert lead.call(reference_of, trace_id)["texts"] == {"Answer": "forty-two"}


def test_a_link_to_a_label_neither_shows_nor_locates_it_for_the_blind(lead, annotator):
    trace_id = add_trace(lead)
    [label] = add_review(lead, trace_id, "annotator-2", [("FM-1.1", Span(1, 0, 1, 4))]).labels
    add_review(lead, trace_id, "judge", ["FM-1.2"], source="model")
    blind = view(annotator, trace_id, label=label.label_id, compare=True)
    assert (blind["others"], blind["machines"], blind["turn"], blind["notice"]) == (None, [], 0, HIDDEN)
    assert view(annotator, trace_id, label="no-such-label", compare=True) == blind

    finish(annotator, trace_id)
    assert view(annotator, trace_id)["others"] is None
    assert not annotator.call(read_reviews, trace_id).revealed
    shown = view(annotator, trace_id, label=label.label_id)
    assert ([review["name"] for review in shown["others"]], shown["turn"]) == (["annotator-2"], 1)
    assert annotator.call(read_reviews, trace_id).revealed


def test_a_link_to_ones_own_label_reveals_nothing(lead, annotator):
    trace_id = add_trace(lead)
    add_review(lead, trace_id, "annotator-2", ["FM-1.1"])
    apply(annotator, label_change(trace_id, "FM-1.3", (1, 0, 1, 4), "four", label_id="mine"))
    finish(annotator, trace_id)
    found = view(annotator, trace_id, label="mine")
    assert (found["others"], found["turn"]) == (None, 1)
    assert not annotator.call(read_reviews, trace_id).revealed


def test_three_decisive_turns_are_suggested_but_never_the_baselines(lead, annotator):
    trace_id = add_trace(lead, turns=list("abcdef"))
    guesses = {"prior": [0], "ranker": [4, 2, 5, 1], "all-at-once": [4]}
    machine = Review(trace_id, "", "model", status="finished")
    reviews = [
        replace(machine, annotator=name, attributions=[Attribution("A", t, rank=r) for r, t in enumerate(turns, 1)])
        for name, turns in guesses.items()
    ]
    lead.call(save_reviews, reviews)
    lead.call(set_suggestions_outside_rounds, True)
    shown = [guess for review in view(annotator, trace_id)["machines"] for guess in review["attributions"]]
    assert sorted((guess.rank, guess.turn) for guess in shown) == [(1, 4), (2, 2), (3, 5)]


def test_adjudication_takes_the_finished_reviews_of_one_round_and_goes_stale(lead):
    trace_id = add_trace(lead)
    add_review(lead, trace_id, "annotator-1", round="pilot")
    add_review(lead, trace_id, "annotator-2", round="pilot")
    add_review(lead, trace_id, "annotator-3", round="pilot", status="in_progress")
    add_review(lead, trace_id, "annotator-4")
    found = view(lead, trace_id, adjudicate=True)
    assert (found["round"], [review["name"] for review in found["others"]]) == ("pilot", ["annotator-1", "annotator-2"])
    assert [review["name"] for review in view(lead, trace_id, adjudicate=True, round="")["others"]] == ["annotator-4"]

    finish(lead, trace_id, source="adjudicated", round="pilot")
    assert not view(lead, trace_id, adjudicate=True)["stale"]
    add_review(lead, trace_id, "annotator-3", round="pilot")
    assert view(lead, trace_id, adjudicate=True)["stale"]


def test_neither_an_annotator_nor_a_lead_who_owes_the_trace_can_adjudicate(lead, annotator):
    trace_id = add_trace(lead)
    lead.call(start_round, "pilot", Design(annotators=("lead",), size=1, per_trace=1))
    for session in (annotator, lead):
        with pytest.raises(NotAllowedError):
            view(session, trace_id, adjudicate=True)


def test_an_open_round_sets_the_start(lead, annotator):
    everything = {add_trace(lead, name) for name in "abcde"}
    lead.call(start_round, "pilot", Design(annotators=("annotator-1",), size=3, per_trace=1))
    queue = [item["trace_id"] for item in annotator.call(own_queue, "pilot")]
    resumed = view(annotator, last_read=min(everything - set(queue)), turn=1)
    assert (resumed["trace"]["trace_id"], resumed["round"], resumed["turn"]) == (queue[0], "pilot", 0)


def test_resuming_prefers_the_last_read_then_the_last_begun(lead, annotator):
    with pytest.raises(NotFoundError):
        view(annotator)
    a, b, c = (add_trace(lead, name) for name in "abc")
    assert view(annotator, last_read="gone")["trace"]["trace_id"] == a
    apply(annotator, label_change(b, "FM-1.1"))
    assert [view(annotator, last_read=last)["trace"]["trace_id"] for last in (None, c)] == [b, c]
