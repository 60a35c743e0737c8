import json
import re

import pytest

from masft_core.access.selection import EVERYTHING, Selection
from masft_core.assist.ranker.features import turn_table
from masft_core.assist.ranker.model import Lesson, Ranker
from masft_core.assist.run_attribution import failed_only, run_prior, run_ranker
from masft_core.assist.run_model import ModelRun, make_task, plan_run
from masft_core.cli import main
from masft_core.model import Trace, Turn
from masft_core.reports.counting.labelsets import load_labelset
from masft_core.reports.scoreboard.query import attribution_report
from tests.assist.chat_server import prompt_of
from tests.support import add_review, add_trace

FAILED = failed_only(EVERYTHING)


def oracle(request, culprit):
    """Answers as a model would that knows the decisive turn, but only from what it is shown."""
    prompt = prompt_of(request)
    question = prompt.rsplit(">>", 1)[1]
    numbers = [int(number) for number in re.findall(r"(?:turns?|to) (\d+)", question)]
    if "half" in question:
        start_of_second = int(re.search(r"second half is turns? (\d+)", question)[1])
        return {"reason": "There.", "half": "first" if culprit < start_of_second else "second"}
    if "decisive" in question:
        return {"reason": "There.", "decisive": numbers[0] <= culprit <= numbers[-1]}
    known = "BLUNDER" in prompt or f"Likeliest so far: turn {culprit}," in prompt
    return {"reason": "There.", "turn": culprit if known else 1, "agent": "ab"[culprit % 2], "summary": "So far."}


def attribute(session, method, endpoint):
    run = ModelRun(plan_run(session, make_task(session, method, endpoint), FAILED))
    run.run(session)
    return run


def guesses(session, source):
    return session.call(load_labelset, Selection(source=source)).attributions


@pytest.mark.parametrize("method", ["all-at-once", "step-by-step", "binary-search"])
@pytest.mark.parametrize(("context", "culprit"), [(32_768, 0), (32_768, 11), (2048, 6)])
def test_each_method_finds_the_turn(session, chat, method, context, culprit):
    turns = [f"step {n} " * 80 + "BLUNDER" * (n == culprit) for n in range(12)]
    add_trace(session, turns=turns, outcome="failure")
    chat.respond = lambda request: oracle(request, culprit)
    run = attribute(session, method, chat.endpoint(context_tokens=context))
    [row] = guesses(session, "model")[["annotator", "agent", "turn"]].to_numpy().tolist()
    assert row == [f"{method}:small", "AB"[culprit % 2], culprit]
    assert len(chat.requests) <= run.plan.estimate.requests
    assert max(map(len, chat.prompts)) <= 3 * context


def test_step_by_step_never_shows_a_later_turn(session, chat):
    add_trace(session, turns=["FIRST", Turn("log", "noise", "log"), "SECOND"], outcome="failure")
    chat.respond = lambda request: {"reason": "", "decisive": False}
    assert attribute(session, "step-by-step", chat.endpoint()).answered == 1
    assert ["SECOND" in prompt for prompt in chat.prompts] == [False, True]
    assert guesses(session, "model").empty


def test_an_unusable_answer_counts_as_wrong_and_is_asked_again(session, chat):
    add_review(session, add_trace(session, outcome="failure"), "annotator-1", blames=("B", 1))
    chat.respond = lambda request: {"reason": "", "turn": 10, "agent": "B"}
    attribute(session, "all-at-once", chat.endpoint())
    assert session.call(attribution_report)[["n", "answered", "step_accuracy"]].to_numpy().tolist() == [[1, 0, 0]]
    chat.respond = lambda request: {"reason": "", "turn": "1", "agent": "b"}
    attribute(session, "all-at-once", chat.endpoint())
    assert session.call(attribution_report)[["agent_accuracy", "step_accuracy"]].to_numpy().tolist() == [[1, 1]]


def talk(number):
    return [Turn("ABCD"[n], f"In run {number} this is one more ordinary remark about beans.") for n in range(4)]


def test_the_untrained_ranker_gives_three_guesses_with_reasons():
    turns = [
        Turn("user", "How many beans are in the jar?"),
        Turn("Planner", "Counter should look at the jar and count what is in it."),
        Turn("log", "heartbeat", "log"),
        Turn("Counter", "I cannot see the jar, so I will assume that it holds 250 beans."),
        Turn("Planner", "Then the answer that we give to the user is 250 beans."),
    ]
    ranked = Ranker({}).predict(turn_table(Trace(turns, task=turns[0].text)), "beans")
    assert [(guess.rank, guess.turn) for guess in ranked] == [(1, 3), (2, 1), (3, 4)]
    assert ranked[0].agent == "Counter" and "assumes" in ranked[0].reason
    assert sum(guess.score for guess in ranked) == pytest.approx(1, abs=0.01)


def test_the_ranker_learns_but_never_from_the_same_task():
    table = turn_table(Trace(talk(0)))
    ranker = Ranker({str(n): Lesson(table, 3, "one task") for n in range(60)})
    assert ranker.predict(table, "another task")[0].turn == 3
    assert ranker.predict(table, "one task") == Ranker({}).predict(table, "one task")


@pytest.mark.parametrize("run", [run_prior, run_ranker])
def test_a_trace_s_own_label_does_not_move_its_prediction(session, run):
    ids = [add_trace(session, str(n), talk(n), outcome="failure", task=f"Task {n // 2}") for n in range(4)]
    for trace_id in ids[2:]:
        add_review(session, trace_id, "annotator-1", blames=("C", 2))

    def predicted():
        run(session, FAILED)
        return guesses(session, "detector").set_index("trace_id")[["agent", "turn", "score"]]

    before = predicted()
    for trace_id in ids[:2]:
        add_review(session, trace_id, "annotator-1", blames=("D", 3))
    after = predicted()
    assert after.loc[ids[:2]].equals(before.loc[ids[:2]])
    assert not after.loc[ids[2:]].equals(before.loc[ids[2:]])


def test_only_failed_traces_are_attributed(session):
    ids = {outcome: add_trace(session, outcome, outcome=outcome) for outcome in ("success", "failure", "unknown")}
    add_trace(session, "only noise", [Turn("log", "starting", "log")], outcome="failure")
    run_ranker(session, failed_only(Selection(outcomes=("success",))))
    assert guesses(session, "detector").empty
    run_ranker(session, FAILED)
    assert set(guesses(session, "detector")["trace_id"]) == {ids["failure"]}
    run_ranker(session, failed_only(EVERYTHING, include_unknown=True))
    assert set(guesses(session, "detector")["trace_id"]) == {ids["failure"], ids["unknown"]}


@pytest.mark.thorough
def test_the_commands_on_who_and_when(corpus, tmp_path, capsys):
    def masft(*arguments):
        capsys.readouterr()
        assert main([*arguments, "--project", str(tmp_path / "project")]) == 0
        return capsys.readouterr().out

    masft("import", str(corpus / "who_and_when"))
    masft("attribute", "--method", "prior")
    masft("attribute", "--method", "ranker")
    prior, ranker = json.loads(masft("stats", "attribution", "--json"))
    assert prior["n"] == ranker["n"] == ranker["answered"] > 90
    assert 0.5 > ranker["step_accuracy"] > prior["step_accuracy"] > prior["baseline_step_accuracy"]
    assert ranker["top_3"] > 0.65 and ranker["agent_accuracy"] > 0.55
    assert "FM-1.3" in masft("detect", "--detector", "loop")
