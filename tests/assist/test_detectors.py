from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from masft_core.assist.detectors import DETECTORS, choose_detectors, detect, find_all
from masft_core.assist.detectors.repetition import loops
from masft_core.assist.ranker.features import turn_table
from masft_core.codebook import default_codebook
from masft_core.errors import MasftError
from masft_core.formats.pipeline import ReadOptions, read_paths
from masft_core.formats.structure import structure_of
from masft_core.model import KINDS, RunPart, Trace, Turn

TASK = ("user", "Make the invoice export round its totals to whole cents.")
ASK = ("Planner", "Please open billing.py and tell me where the totals are computed.")
TELL = ("Coder", "The totals are computed in the function invoice_total, near the top.")
CODE = ("Coder", "Here is the change.\n```python\ntotal = round(total, 2)\n```")
RUN = Turn("Coder", "pytest -q", "tool_call", "shell")
FAILED = Turn("tool", "FAILED test_billing.py::test_cents\n1 failed, 4 passed in 0.31s", "tool_result")
PASSED = Turn("tool", "5 passed, 0 failed in 0.29s", "tool_result")
WORK = [
    ("Planner", "Look at how the currency is stored before changing anything."),
    ("Coder", "Amounts are floats in the database, and decimals only in reports."),
    ("Planner", "Then convert at the boundary and leave the schema as it stands."),
    ("Coder", "Understood: one helper at the boundary will take care of it."),
]
END = ("Planner", "That is where we leave it for today.")


def trace_of(*turns):
    made = [replace(turn) if isinstance(turn, Turn) else Turn(*turn) for turn in turns]
    return Trace(made, trace_id="t", structure=structure_of(made))


def found(*turns):
    return [(detector.name, finding.span.start_turn) for detector, finding in find_all(trace_of(*turns), DETECTORS)]


@pytest.mark.parametrize(
    "cycle",
    [
        [ASK],
        [ASK, TELL],
        [TELL, ASK],
        [ASK, TELL, *WORK],
        [RUN, FAILED],
        [("A", "Your turn."), ("B", "No, yours.")],
        [ASK, Turn("log", "heartbeat", "log"), TELL],
        [("A", "The task is complete."), ("B", "Thank you.")],
    ],
)
@pytest.mark.parametrize("opening", [[], [TASK]])
def test_a_loop_of_200_turns_is_one_finding(opening, cycle):
    assert [name for name, _ in found(*opening, *(cycle * 200)[:200])] == ["loop"]


def test_a_loop_points_at_its_first_repeat_and_lists_the_rest():
    [label] = detect(trace_of(TASK, *[ASK, TELL] * 100), DETECTORS, default_codebook()).labels
    assert (label.mode_id, label.agent, label.quote, label.span.start_turn) == ("step-repetition", *ASK, 3)
    assert label.related_turns == (1, 2, *range(4, 201))
    assert label.note == "The same 2 steps go round 100 times between turns 1 and 200."
    assert label.score > 0.9


def test_a_counter_or_a_changed_word_does_not_hide_a_loop():
    assert found(TASK, *[("Coder", f"Attempt {n}: {TELL[1]}") for n in range(50)]) == [("loop", 2)]
    reworded = [("Coder", f"{TELL[1]} I will {word} read the whole of it again.") for word in ("now", "just", "first")]
    assert found(TASK, *reworded) == [("loop", 2)]


def test_two_different_loops_are_two_findings():
    assert found(TASK, *[ASK] * 5, *WORK, *[TELL] * 5) == [("loop", 2), ("loop", 11)]


@pytest.mark.parametrize("copies", [2, 3, 5])
def test_a_log_that_writes_each_record_several_times_has_no_loop(copies):
    assert found(TASK, *[turn for turn in [ASK, TELL, *WORK] for _ in range(copies)]) == []


def test_a_loop_is_found_inside_a_log_that_echoes():
    assert [name for name, _ in found(TASK, *[t for t in [*WORK, *[ASK, TELL] * 4] for _ in range(3)])] == ["loop"]


@pytest.mark.parametrize(
    "turns",
    [
        [Turn(speaker, TELL[1], recipient=to) for speaker, to in ("AB", "BC", "CD", "DE", "EF")],
        [Turn("Lead", ASK[1], recipient=to) for to in "ABCD"] + [END],
        [TELL, *[Turn("log", TELL[1], "log")] * 5, *[Turn("Coder", ASK[1], "system")] * 5],
        [turn for work in WORK * 1 for turn in (work, ("Boss", "OK"))],
        [("Coder", f"Reading lines {n}00 to {n}99 of billing.py to find the totals.") for n in range(1, 9)],
        [turn for n in range(6) for turn in (RUN, Turn("tool", f"job is {n}0% done", "tool_result"))],
        [t for n in "abcd" for t in (Turn("Coder", f"fix {n}", "tool_call", "edit"), RUN, FAILED)],
    ],
    ids=["relay", "broadcast", "echo", "acknowledgement", "paging", "polling", "tests after each change"],
)
def test_what_only_looks_like_repetition(turns):
    assert found(TASK, *turns) == []


def test_going_on_after_the_end():
    chatter = [("Coder", "Great work."), ("Planner", "Thanks to you."), ("Coder", "A pleasure.")]
    stop = ("Planner", "The export is fixed.\n\nTERMINATE")
    assert found(TASK, stop, *chatter) == [("after-end", 2)]
    assert found(TASK, stop, *[("Coder", "Thank you all, it was a pleasure to work with you.")] * 9) == [
        ("after-end", 2)
    ]
    assert found(TASK, stop, *chatter[:2]) == []
    assert found(TASK, stop, ("user", "Now do the same for credit notes."), *WORK) == []
    assert found(TASK, ("Planner", "When you are done, reply TERMINATE"), *WORK) == []
    assert found(TASK, ("Coder", "FINAL ANSWER: 7"), ("Critic", "That is wrong."), *WORK) == []


def test_a_restart():
    assert found(TASK, ASK, *WORK, ASK, TELL) == [("restart", 6)]
    assert found(TASK, *WORK, ("Coder", "Hello! How can I help you today?"), END) == [("restart", 5)]
    assert found(TASK, *WORK, ("Planner", "Let's start over. What are we building?"), END) == [("restart", 5)]
    assert found(TASK, *WORK, ("Tester", "Hello! I am here to help with the tests.")) == []


@pytest.mark.parametrize(
    ("turn", "swaps"),
    [
        (("Coder", "As the Planner, I approve this design."), True),
        (("Coder", "I will take over as the planner and close the ticket."), True),
        (("Reviewer", "It is quicker if I rewrite the module myself."), True),
        (("Coder", "As the Planner said, the schema stays."), False),
        (("Coder", "As the Planner's notes show, the schema stays."), False),
        (("Planner", "As the Coder, you should write the helper."), False),
        (("Coder", "As the Coder, I will write the helper."), False),
        (("chat_manager", "I am the Coder, and I write Python."), False),
    ],
)
def test_taking_another_role(turn, swaps):
    assert found(TASK, *WORK, turn, END) == [("role-swap", 5)] * swaps


def test_stopping_on_an_open_request():
    assert found(TASK, *WORK, ("Planner", "Coder, could you run the tests?")) == [("unanswered", 5)]
    assert found(TASK, RUN, PASSED, replace(RUN, text="git diff")) == [("unanswered", 3)]
    assert found(TASK, RUN, PASSED, Turn("Coder", "{}", "tool_call", "submit")) == []
    assert found(TASK, *WORK, ("Planner", "Is there anything else I can do?")) == []


def test_success_claimed_with_no_check():
    claim = ("Planner", "Good. The issue is now resolved.")
    assert found(TASK, CODE, claim) == [("unchecked", 2)]
    assert found(TASK, RUN, PASSED, CODE, claim) == [("unchecked", 4)]
    assert found(TASK, CODE, RUN, PASSED, claim) == []
    assert found(TASK, CODE, ("Planner", "I cannot say whether the issue is resolved.")) == []


def test_success_claimed_after_a_failing_check():
    claim = ("Coder", "Fine. All tests pass. Shipping it.")
    [label] = detect(trace_of(TASK, CODE, RUN, FAILED, claim), DETECTORS, default_codebook()).labels
    assert (label.mode_id, label.quote, label.related_turns) == ("incorrect-verification", "All tests pass.", (3,))
    assert found(TASK, CODE, RUN, FAILED, RUN, PASSED, claim) == []
    assert found(TASK, CODE, RUN, FAILED, ("Coder", "Not all tests pass yet.")) == []


def test_a_review_covers_only_what_was_looked_for():
    codebook = default_codebook()
    assert detect(trace_of(TASK), choose_detectors(codebook, ["loop"]), codebook).modes_covered == ("step-repetition",)
    without = replace(codebook, entries=tuple(replace(m, retired=m.code == "FM-1.3") for m in codebook.entries))
    assert "loop" not in [detector.name for detector in choose_detectors(without)]
    with pytest.raises(MasftError, match="no detector called"):
        choose_detectors(codebook, ["lop"])


PHRASES = [
    "",
    " ",
    "👩‍👩‍👧 İ",
    "```",
    "\r\n",
    "TERMINATE",
    "All tests pass.",
    "As the B, I",
    "Please?",
    FAILED.text,
    ASK[1],
]
TURNS = st.builds(
    Turn, st.sampled_from(["A", "B", "user", "Tester", ""]),
    st.lists(st.sampled_from(PHRASES), max_size=3).map("\n".join),
    st.sampled_from([*KINDS, "message", "message"]), st.sampled_from([None, "A"]),
)  # fmt: skip


@settings(max_examples=150)
@given(st.lists(TURNS, max_size=7), st.integers(1, 4))
def test_any_trace_gives_spans_that_hold_their_quotes(turns, times):
    trace = trace_of(*turns * times)
    texts = dict(enumerate(turn.text for turn in trace.turns))
    labels = detect(trace, DETECTORS, default_codebook()).labels
    assert len({label.label_id for label in labels}) == len(labels)
    for label in labels:
        assert label.span.fits(texts) and label.quote.strip() and label.quote == label.span.quote(texts)
    assert abs(turn_table(trace).values).sum() < float("inf")


def test_a_real_log_full_of_echoes_gives_few_findings(corpus):
    [result] = read_paths([corpus / "hyperagent_log/astropy__astropy-7746.log"], ReadOptions())
    names = [detector.name for detector, _ in find_all(result.readings[0].trace, DETECTORS)]
    assert 1 <= names.count("loop") <= 10


def test_no_loop_spans_two_attempts():
    trace = trace_of(*[ASK, TELL] * 6)
    assert len(loops(trace)) == 1
    trace.structure.parts = [RunPart("attempt", "", turn, turn + 1) for turn in range(0, 12, 2)]
    assert loops(trace) == []
    trace.structure.parts = [RunPart("attempt", "", 0, 5), RunPart("attempt", "", 6, 11)]
    assert [(min(found.related_turns), max(found.related_turns)) for found in loops(trace)] == [(0, 5), (6, 11)]


BOOK, REFUSED = Turn("Clerk", "book(seat=4)", "tool_call", "book"), Turn("tool", "Error: seat is taken", "tool_result")
OTHER, BOOKED = replace(BOOK, text="book(seat=5)"), Turn("tool", "Seat 5 is yours.", "tool_result")
DONE = ("Clerk", "Your seat has been successfully booked.")


@pytest.mark.parametrize(
    ("turns", "expected"),
    [
        ([BOOK, REFUSED, ("Clerk", "Sorry, that did not work.")], [("retried", 3)]),
        ([BOOK, BOOKED, DONE], []),
        ([OTHER, BOOKED, DONE], []),
        ([DONE], [("false-success", 3)]),
        ([("Clerk", "Have a pleasant flight.")], [("ignored-error", 3)]),
        ([("Clerk", "Unfortunately that seat is taken.")], []),
    ],
)
def test_what_follows_a_failed_call(turns, expected):
    assert found(("user", "Book me a seat."), BOOK, REFUSED, *turns) == expected
