from masft_core.model import RunPart, Structure, ToolCall, Turn, Usage
from masft_core.review.transcript_view.errors import failed_turns
from masft_core.review.transcript_view.folds import find_folds
from masft_core.review.transcript_view.outline import outline_of


def outline(turns, structure=None):
    return outline_of(turns, structure or Structure(), find_folds(turns, True))


def shape(nodes):
    return [(node.name, node.times, *([shape(node.children)] if node.children else [])) for node in nodes]


def test_parts_nest_with_their_calls_tokens_and_time():
    turns = [
        Turn("Lead", "Go.", time="2025-01-01T10:00:00"),
        Turn("Scout", "look()", "tool_call", time="2025-01-01T10:00:01"),
        Turn("tool", "Error: dark", "tool_result", time="2025-01-01T10:00:04"),
        Turn("Scout", "wait()", "tool_call"),
    ]
    calls = [ToolCall(1, "Scout", "look", "{}", 2, True), ToolCall(3, "Scout", "wait", "{}")]
    parts = [RunPart("phase", "Search", 0, 3), RunPart("sub_agent", "Scout", 1, 3)]
    structure = Structure(parts, calls, [Usage(0, 10, 1), Usage(1, 20, None)])
    [phase] = nodes = outline(turns, structure)
    assert shape(nodes) == [("Search", 1, [("Lead", 1), ("Scout", 1, [("look", 1), ("wait", 1)])])]
    look, wait = phase.children[1].children
    assert (phase.tokens, look.tokens, look.seconds, look.last, wait.answered) == (31, 20, 3, 2, False)
    assert failed_turns(turns, structure) == [2]


def test_a_trace_without_structure_gets_speakers_loops_and_errors():
    cycle = [Turn("Planner", "Please try it once more."), Turn("Coder", "ValueError: it does not work")]
    turns = [Turn("user", "Error: fix it"), Turn("Coder", "one"), Turn("Coder", "two"), *cycle * 12]
    _, coder, loop = nodes = outline(turns)
    assert (coder.name, len(coder.children)) == ("Coder", 2)
    assert (loop.kind, loop.name, loop.times, loop.first, loop.last) == ("loop", "Planner, Coder", 12, 3, 26)
    assert (len(nodes), failed_turns(turns, Structure())) == (3, list(range(4, 27, 2)))


def test_a_log_that_starts_over_has_attempts_and_no_loop_spans_them():
    attempt = [Turn("log", "Initialized\ntools", "log"), *[Turn("A", "The same step, once again.")] * 10]
    assert [(node.name, node.children[0].times) for node in outline(attempt * 3)] == [
        (f"Attempt {n}", 10) for n in (1, 2, 3)
    ]
