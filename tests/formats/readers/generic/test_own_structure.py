from masft_core.model import ExpectedAction, RunPart, Structure, ToolCall, Usage

TURNS = [
    {"speaker": "Booker", "kind": "tool_call", "tool": "find", "arguments": {"day": "Mon"}, "input_tokens": 90},
    {"speaker": "Booker", "kind": "tool_call", "text": "book(size=5)"},
    {"speaker": "tool", "kind": "tool_result", "text": "Full.", "result_of": 1, "error": True},
    {"speaker": "tool", "kind": "tool_result", "text": "Error Street 5", "result_of": 0, "error": False},
]


def test_our_own_format_states_the_whole_structure(read_file):
    part = {"kind": "phase", "name": "Booking", "first_turn": 0, "last_turn": 3}
    result = read_file({"turns": TURNS, "parts": [part], "expected": [{"tool": "book", "arguments": {"size": 6}}]})
    [reading] = result.readings
    assert reading.trace.structure == Structure(
        [RunPart(**part)],
        [
            ToolCall(0, "Booker", "find", '{"day": "Mon"}', 3, False),
            ToolCall(1, "Booker", "book", '{"size": 5}', 2, True),
        ],
        [Usage(0, 90, None)],
    )
    assert (reading.expected, list(reading.reference)) == (
        [ExpectedAction("book", '{"size": 6}')],
        ["Expected actions"],
    )
    assert result.warnings == []


def test_a_structure_that_does_not_fit_is_left_out_by_name(read_file):
    ranges = {"Kept": (0, 1), "Across": (1, 2), "Past": (2, 9)}
    parts = [{"kind": "phase", "name": name, "first_turn": a, "last_turn": b} for name, (a, b) in ranges.items()]
    turns = [*TURNS[:2], {**TURNS[2], "result_of": 7}]
    result = read_file({"turns": turns, "parts": [*parts, {"kind": "act", "name": "Odd"}], "expected": "six"})
    assert [part.name for part in result.readings[0].trace.structure.parts] == ["Kept"]
    assert [call.result_turn for call in result.readings[0].trace.structure.calls] == [None, None]
    assert all(
        word in " ".join(result.warnings) for word in ("“Across”", "“Past”", "“Odd”", "“result_of”", "“expected”")
    )
