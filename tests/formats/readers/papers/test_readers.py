"""Who says what to whom, in each of the study's formats."""

import json

import pytest

CTO = "Chief Technology Officer"


def said(trace):
    return [(turn.speaker, turn.recipient, turn.kind, turn.text) for turn in trace.turns if turn.kind != "log"]


def noise(trace):
    return "\n".join(turn.text for turn in trace.turns if turn.kind == "log")


def test_chatdev(traces_of, sample):
    [trace] = traces_of(sample("chatdev.log"), "till.log")
    task = "Build a café till.\n\nPrices are in [euros]"
    assert (trace.name, trace.system, trace.task, trace.outcome) == ("till", "ChatDev", task, "unknown")
    assert said(trace) == [
        ("system", None, "system", f"Start Chat\n\nYou write code. The task: {task}\n\nKeep it short."),
        (CTO, "Programmer", "message", "Write the till in Python."),
        ("system", None, "system", "Coding, turn 0\n\nYou lead the engineers."),
        ("Programmer", CTO, "message", "```python\ndef total(prices):\n    return sum(prices)\n```\n\n<INFO> Finished"),
        ("tool", None, "tool_result", "Test Reports:\n\nNameError: name 'till' is not defined"),
        ("Human", None, "message", "Add a tip button."),
    ]
    assert trace.turns[4].time == "2024-03-25T09:00:09"
    assert "Seminar Conclusion" in noise(trace)


def test_chatdev_of_2023(traces_of, sample):
    [trace] = traces_of(sample("chatdev_2023.log").replace("[0]", "\x1b[32m[0]"))
    assert said(trace) == [
        ("Programmer", None, "message", "Here is the egg timer."),
        ("Code Reviewer", None, "message", "It never rings."),
    ]


def test_hyperagent(traces_of, sample):
    [trace] = traces_of(sample("hyperagent.log"))
    assert (trace.name, trace.meta) == ("shop__cart-12", {"task_id": "shop__cart-12"})
    assert [turn[:2] for turn in said(trace)] == [
        ("Planner", "Navigator"),
        ("Navigator", None),
        ("Navigator", "Planner"),
    ]
    assert trace.turns[2].text == 'Action:\n```python\nfor hit in search("round"):\n    print(hit)\n```'


def test_appworld(read_file, sample):
    [reading] = read_file(sample("appworld.txt")).readings
    trace = reading.trace
    assert (trace.name, trace.task, trace.outcome) == ("a1b2c3d_1", "Archive my café receipts.", "failure")
    assert said(trace)[2:] == [
        ("Supervisor", "mail", "message", "Archive the receipts"),
        ("mail", None, "message", 'for receipt in apis.mail.search("receipt"):\n    apis.mail.archive(receipt)'),
        ("tool", "mail", "tool_result", "401: log in first"),
        ("mail", "Supervisor", "message", "All archived."),
        ("Supervisor", None, "message", "apis.supervisor.complete_task()"),
    ]
    assert noise(trace).count("All archived.") == 2
    assert "three receipts" in reading.reference["Evaluation"]
    assert "three receipts" not in repr(trace)


def test_metagpt_communication_log(traces_of, sample):
    [trace] = traces_of(sample("metagpt_messages.txt"))
    assert trace.task == "Count the vowels in “café”."
    assert [(speaker, text) for speaker, _, _, text in said(trace)[1:]] == [
        ("SimpleCoder", 'def vowels(word):\n    return sum(letter in "aeiou" for letter in word)'),
        ("SimpleReviewer", "Accents are not counted.\n\nNote: this matters for the task's own word."),
        ("SimpleCoder", "I will leave it."),
    ]


def test_metagpt_console_bare_and_wrapped(traces_of, sample):
    [bare] = traces_of(sample("metagpt_console.txt"))
    [wrapped] = traces_of({"prompt": "Count them.", "content": sample("metagpt_console.txt")})
    assert said(bare) == [
        ("Ann(Coder)", None, "message", "def vowels(word):\n    return 0"),
        ("Ben(Reviewer)", None, "message", ""),
    ]
    assert (bare.task, wrapped.task) == ("count vowels", "Count them.")
    assert (wrapped.trace_id, wrapped.turns) == (bare.trace_id, bare.turns)


def test_metagpt_file_of_a_day(traces_of, sample):
    first, second = traces_of(sample("metagpt_day.txt"), "20240502.txt")
    assert (first.name, second.name, second.task) == ("20240502 #1", "20240502 #2", "name a boat")
    assert said(first) == [("Human", None, "message", "name a café"), ("Writer", "Critic", "message", "Bean There")]
    assert [turn[0] for turn in said(second)] == ["Human", "Writer"]
    [earlier_that_day] = traces_of(sample("metagpt_day.txt").partition("2024-05-02 11")[0])
    assert earlier_that_day.trace_id == first.trace_id


def test_metagpt_file_of_2023(traces_of, sample):
    [trace] = traces_of(sample("metagpt_2023.txt"))
    assert trace.task == "Make a dice roller"
    assert said(trace)[1:] == [
        ("Ann(Product Manager)", None, "message", "## Goals\nRoll two dice."),
        ("Ben(Engineer)", None, "message", "Writing dice.py.."),
    ]


def test_magentic_one(traces_of, sample):
    [trace] = traces_of(sample("magentic_one.txt"))
    lead = "MagenticOneOrchestrator"
    assert (trace.system, trace.task) == ("Magentic-One", "When does the café on the pier open?")
    assert [turn[:2] for turn in said(trace)] == [
        ("user", lead),
        (lead, "WebSurfer"),
        ("WebSurfer", lead),
        (lead, None),
    ]
    assert said(trace)[-1][3] == "FINAL ANSWER: 8"


def test_ag2_console(traces_of, sample):
    [trace] = traces_of(sample("ag2_console.txt"))
    assert trace.task == "What is 15% of 80?"
    assert [turn[:3] for turn in said(trace)] == [
        ("proxy", "solver", "message"),
        ("solver", "proxy", "tool_call"),
        ("proxy", "solver", "tool_result"),
    ]


def test_ag2_in_the_wrapper(read_file, sample):
    [reading] = read_file(sample("study_ag2_human.json")).readings
    trace = reading.trace
    assert (trace.name, trace.system, trace.outcome) == ("sum-7", "AG2", "failure")
    assert trace.task == "A café sells 3 buns at 2 each.\nWhat do they cost?"
    assert said(trace) == [
        ("proxy", "solver", "message", "Solve this.\n    3 * 2"),
        ("solver", "proxy", "message", "It is 5."),
    ]
    assert (trace.meta, reading.reference) == (
        {"task_id": "sum-7", "perturbation_type": "none"},
        {"Expected answer": "6"},
    )


@pytest.mark.parametrize(("answer", "outcome"), [("4", "success"), ("5", "failure"), ("None", "unknown")])
def test_ma_tot(traces_of, sample, answer, outcome):
    [trace] = traces_of(json.loads(sample("study_ma_tot.json")) | {"other_data": {"answer": answer}})
    assert trace.outcome == outcome
    assert said(trace)[:3] == [
        ("Reasoner 1", None, "thought", "Generated thoughts:\n\n[1] Add.\nIt is 4.\n\n[2] Guess 5."),
        ("Reasoner 1", "Verifier", "message", "Add.\nIt is 4."),
        ("Verifier", "Reasoner 1", "message", "Reasoner 1: Answer: 4, Verified: True\nIt holds."),
    ]


def test_peer_review_is_in_the_order_it_happened(traces_of, sample):
    [trace] = traces_of(sample("study_peer_review.json"))
    replies = [(turn.speaker, turn.text) for turn in trace.turns if turn.speaker != "user"]
    assert replies == [("Agent 0", "4"), ("Agent 1", "5"), ("Agent 0", "Theirs is wrong."), ("Agent 1", "Mine stands.")]
    assert trace.outcome == "failure"


def test_who_and_when_keeps_one_turn_a_step(traces_of, sample):
    [trace] = traces_of(sample("who_and_when.json"))
    assert [(turn.source_step, turn.speaker, turn.recipient, turn.kind) for turn in trace.turns] == [
        (0, "human", None, "message"),
        (1, "Orchestrator", None, "thought"),
        (2, "Orchestrator", "WebSurfer", "message"),
        (3, "WebSurfer", None, "message"),
        (4, "Orchestrator", None, "message"),
    ]
    assert (trace.outcome, trace.meta["task_id"]) == ("failure", "q-17")
    assert "Two piers" not in repr(trace)


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("chatdev.log", "till", "stall"),
        ("hyperagent.log", "cart-12", "cart-13"),
        ("appworld.txt", "receipts", "bills"),
        ("metagpt_messages.txt", "vowels", "letters"),
        ("magentic_one.txt", "pier", "quay"),
    ],
)
def test_logs_joined_end_to_end_are_separate_runs(traces_of, sample, name, old, new):
    logs = [sample(name), sample(name).replace(old, new)]
    apart = [traces_of(log)[0] for log in logs]
    assert [(trace.trace_id, trace.turns) for trace in traces_of("".join(logs))] == [
        (t.trace_id, t.turns) for t in apart
    ]
