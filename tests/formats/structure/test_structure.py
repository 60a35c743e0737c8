"""What the turns alone show, and what readers add to it."""

import pytest

from masft_core.formats.pipeline import ReadOptions, read_paths
from masft_core.formats.structure import reports_failure, structure_of
from masft_core.model import RunPart, Turn


def call(agent, text, tool=None):
    return Turn(agent, text, "tool_call", tool)


def result(text="ok", to=None):
    return Turn("tool", text, "tool_result", to)


def calls(*turns):
    return [(c.turn, c.tool, c.arguments, c.result_turn, c.error) for c in structure_of(turns).calls]


def parts(turns, stated=()):
    return [(part.kind, part.name, part.first_turn, part.last_turn) for part in structure_of(turns, stated).parts]


@pytest.mark.parametrize(
    "text",
    [
        *("Error: no such user", "Error executing tool 'x'", "SQL Error: no such table", "KeyError: 'a'"),
        *("Traceback (most recent call last):", "<returncode>1</returncode>", "exitcode: 1 (execution failed)"),
        *('{"error": "not found"}', "error: not found", "Observed output of cmd `x` executed:\nError: gone"),
    ],
)
def test_a_failure_is_known_by_its_opening(text):
    assert reports_failure(text)


@pytest.mark.parametrize(
    "text",
    [
        *("", "Errors: 0", "Error rate: 2%", "error_log.txt", "12 lines\nError: in the file", '{"error": null}'),
        *("error: null\ncount: 4", "<returncode>0</returncode>", "exitcode: 0 (execution succeeded)"),
    ],
)
def test_talk_of_errors_is_no_failure(text):
    assert not reports_failure(text)


def test_results_answer_calls_in_order_and_one_that_is_passed_over_has_none():
    assert calls(
        *(call("a", "lost()"), Turn("a", "Again."), call("a", 'find(q="x, y=1", n=[1])'), call("a", "book(size=five)")),
        *(result(), result("Error: full")),
    ) == [
        (0, "lost", "{}", None, None),
        (2, "find", '{"q": "x, y=1", "n": [1]}', 4, False),
        (3, "book", "size=five", 5, True),
    ]


def test_calls_as_consoles_print_them():
    ag2 = '***** Suggested tool call (c1): add *****\nArguments: \n{"a": 1}\n' + "*" * 40
    autogen = "[FunctionCall(id='1', arguments='{}', name='one'), FunctionCall(id='2', arguments='{}', name='two')]"
    assert calls(call("a", ag2, "executor"), result(), call("a", autogen), result(), call("a", "ls -a", "bash")) == [
        (0, "add", '{"a": 1}', 1, False),
        *((2, tool, "{}", 3, False) for tool in ("one", "two")),
        (4, "bash", "ls -a", None, None),
    ]


def test_whoever_speaks_inside_a_call_is_a_sub_agent():
    turns = [
        call("lead", "ask()"),
        call("scout", "ask()"),
        Turn("diver", "Deep."),
        result(to="scout"),
        result(to="lead"),
    ]
    assert parts(turns) == [("sub_agent", "scout", 1, 3), ("sub_agent", "diver", 2, 2)]


def test_agents_that_take_turns_are_parts_that_end_with_a_stated_one():
    turns = [Turn("user", "Go."), call("a", "x()"), result(), call("b", "x()"), result(), call("b", "x()"), result()]
    assert parts(turns, [RunPart("phase", "Late", 5, 6)]) == [
        *(("agent", "a", 1, 2), ("agent", "b", 3, 4), ("phase", "Late", 5, 6), ("agent", "b", 5, 6))
    ]
    assert parts(turns[:3]) == []


@pytest.fixture
def structure_in(corpus):
    return lambda name: next(iter(read_paths([corpus / name], ReadOptions()))).readings[0].trace.structure


def test_hyperagent_s_attempts_and_sub_agents(structure_in):
    found = structure_in("hyperagent_log/astropy__astropy-7746.log").parts
    assert sum(part.kind == "attempt" for part in found) == 25
    assert {part.name for part in found if part.kind == "sub_agent"} == {"Navigator", "Editor", "Executor"}


def test_chatdev_s_phases_and_tokens(structure_in, corpus):
    found = structure_in("chatdev/mast_sudoku.log")
    assert [part.name for part in found.parts[:4]] == [
        "DemandAnalysis",
        "LanguageChoose",
        "Coding",
        "CodeReviewComment",
    ]
    lines = (corpus / "chatdev/mast_sudoku.log").read_text("utf-8").splitlines()
    logged = sum(int(line.split()[1]) for line in lines if line.startswith("prompt_tokens: "))
    assert sum(usage.input_tokens for usage in found.usage) == logged


def test_agents_as_tools_are_sub_agents_even_if_their_spans_are_not_nested(structure_in):
    found = structure_in("otel_other/openai_agents_genai_live_spans.json").parts
    assert [(part.kind, part.name) for part in found] == [
        *(("sub_agent", "research_specialist"), ("sub_agent", "math_specialist"))
    ]
