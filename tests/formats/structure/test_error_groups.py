import pytest

from masft_core.formats.structure.error_groups import ErrorGroup, error_text, grouped_errors
from masft_core.model import Structure, ToolCall, Trace, Turn

TRACEBACK = 'Traceback (most recent call last):\n  File "/tmp/a.py", line 2, in <module>\n    import erfa\n'
UNREAD = "File has not been read yet. Read it first before writing to it."


@pytest.mark.parametrize(
    ("result", "text"),
    [
        ("Error: total price is 1,305.50, but paid $255", "total price is #, but paid #"),
        ("Error: flight HAT030 not available on date 2024-05-13", "flight # not available on date #"),
        ("Error: payment method gift_card_8190333 not found", "payment method # not found"),
        ("Error: non-pending order cannot be modified", "non-pending order cannot be modified"),
        (f"<tool_use_error>{UNREAD}</tool_use_error>", UNREAD),
        ("Error: may not write to /home/ann/notes.md, you haven't asked!", "may not write to #, you haven't asked"),
        ("Error: GET https://example.org/a?b=c for ann@example.org failed", "GET # for # failed"),
        (
            f"<returncode>1</returncode>\n<output>\n{TRACEBACK}ModuleNotFoundError: No module named 'erfa'\n</output>",
            "ModuleNotFoundError: No module named erfa",
        ),
        (f"exitcode: 1 (execution failed)\nCode output: {TRACEBACK}KeyError: 7\n", "KeyError: #"),
        ("Exit code 2\ncompiling\n\x1b[31mmake: no such target\x1b[0m", "make: no such target"),
        ("Exit code 1\nall\nsorts of output", "ended with an error code"),
        ('{"status": "error", "message": "Order 12 is `locked`"}', "Order # is locked"),
        ("Task failed because:\n`prompt` is missing\nTry again", "Task failed because: prompt is missing"),
        ("NameError: name 'cost' is not defined. Did you mean: 'cos'?", "NameError: name # is not defined"),
        ("Error:", "no message"),
        pytest.param("Error: " + "a" * 1_000_000, "a" * 120 + "…", id="long"),
    ],
)
def test_an_error_loses_its_wrapping_ids_and_numbers(result, text):
    assert error_text(result) == text


def test_an_id_without_digits_is_known_from_the_arguments():
    assert error_text("Error: booking NQNUSR has no user_id", '{"user_id": 1, "code": "NQNUSR"}') == (
        "booking # has no user_id"
    )


def test_a_runs_errors_are_grouped_with_their_tools_agents_and_turns():
    made = [("A", "Bash", "Error: no 1"), ("A", "Edit", UNREAD), ("B", "Write", UNREAD), ("B", "Write", UNREAD)]
    turns = [turn for agent, tool, result in made for turn in (Turn(agent, tool), Turn("tool", result))]
    calls = [ToolCall(2 * n, agent, tool, "{}", 2 * n + 1, True) for n, (agent, tool, _) in enumerate(made)]
    calls.append(ToolCall(0, "A", "Read", "{}", 1, False))
    assert grouped_errors(Trace(turns, structure=Structure(calls=calls))) == [
        ErrorGroup(UNREAD, 3, {"Write": 2, "Edit": 1}, {"B": 2, "A": 1}, [3, 5, 7]),
        ErrorGroup("no #", 1, {"Bash": 1}, {"A": 1}, [1]),
    ]
