import json

import pytest

from masft_core.formats.messages import decode
from masft_core.formats.messages.values import epoch_time, iso_time, readable

ASK = {"role": "user", "content": "When is high water?"}
LOOKUP = [
    "user message: When is high water?",
    'assistant>tide tool_call: tide(port="Oban")',
    "tool>assistant tool_result: 14:05",
]


def call(call_id, port):
    return {"id": call_id, "type": "function", "function": {"name": "tide", "arguments": json.dumps({"port": port})}}


def calling(*calls):
    return {"role": "assistant", "content": None, "tool_calls": list(calls)}


def result(call_id, text):
    return {"role": "tool", "tool_call_id": call_id, "content": text}


def said(text):
    return {"role": "assistant", "content": text}


@pytest.mark.parametrize(
    ("format", "messages"),
    [
        ("openai-chat", [ASK, calling(call("a", "Oban")), result("a", "14:05")]),
        (
            "openai-chat",
            [
                ASK,
                {"role": "assistant", "function_call": call("", "Oban")["function"]},
                {"role": "function", "name": "tide", "content": "14:05"},
            ],
        ),
        (
            "openai-chat",
            [
                {"role": "user", "parts": [{"text": "When is high water?"}]},
                {"role": "assistant", "parts": [{"functionCall": {"name": "tide", "args": {"port": "Oban"}}}]},
                {"role": "user", "parts": [{"functionResponse": {"name": "tide", "response": "14:05"}}]},
            ],
        ),
        (
            "anthropic",
            [
                ASK,
                said([{"type": "tool_use", "id": "a", "name": "tide", "input": {"port": "Oban"}}]),
                {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "a", "content": "14:05"}]},
            ],
        ),
        (
            "openai-responses",
            [
                ASK,
                {"type": "function_call", "id": "f", "call_id": "a", "name": "tide", "arguments": '{"port": "Oban"}'},
                {"type": "function_call_output", "call_id": "a", "output": "14:05"},
            ],
        ),
    ],
)
@pytest.mark.parametrize("wrapped", [False, True])
def test_dialects_read_alike(read, script, format, messages, wrapped):
    (reading,) = read({"messages": messages} if wrapped else messages, format).readings
    assert script(reading) == LOOKUP
    assert reading.trace.task == "When is high water?"


def test_parallel_and_reused_calls_sit_with_their_results(read, script):
    messages = [calling(call("a", "Oban"), call("b", "Wick")), result("b", "2"), result("a", "1")]
    messages += [calling(call("a", "Lost")), said("Again."), calling(call("a", "Ayr")), result("a", "3")]
    (reading,) = read(messages, "openai-chat").readings
    assert [line.partition(": ")[2] for line in script(reading)] == [
        *('tide(port="Oban")', "1", 'tide(port="Wick")', "2"),
        *('tide(port="Lost")', "Again.", 'tide(port="Ayr")', "3"),
    ]


def test_names_reasoning_images_and_odd_entries(read, script):
    messages = [
        {"role": "developer", "content": "Be brief."},
        {"role": "user", "content": [{"type": "image_url", "image_url": {"url": "data:image/png;base64,AAAA"}}]},
        {"role": "assistant", "name": "pilot", "reasoning_content": "A chart.", "content": "Oban."},
        {"speaker": "mate", "text": "Aye."},
        {"checkpoint": 3},
        None,
        said(None),
    ]
    assert script(read({"messages": messages}, "openai-chat").readings[0]) == [
        "developer system: Be brief.",
        "user message: [image]",
        "pilot thought: A chart.",
        "pilot message: Oban.",
        "mate message: Aye.",
        "log log: checkpoint: 3",
        "assistant message: ",
    ]


def test_each_line_is_a_run_and_its_answer_stays_apart(read):
    lines = [
        {"messages": [ASK, said(text)], "ground_truth": "14:05", "correct": text == "2pm"} for text in ("2pm", "6")
    ]
    readings = read("\n".join(map(json.dumps, lines)), "openai-chat", "tides.jsonl").readings
    assert [(item.trace.name, item.trace.outcome) for item in readings] == [
        ("tides #1", "success"),
        ("tides #2", "failure"),
    ]
    assert readings[0].reference == {"Expected answer": "14:05"}
    assert "14:05" not in repr(readings[0].trace)


def logged(*exchanges):
    return [{"request": {"messages": sent}, "response": {"choices": [{"message": got}]}} for sent, got in exchanges]


def test_logged_calls_show_history_once_and_real_repeats_twice(read, script):
    lookup, again, other = (
        [ASK, calling(call("a", "Oban")), result("a", "14:05")],
        said("At two."),
        {**ASK, "content": "Hi"},
    )
    log = logged(([ASK], lookup[1]), ([other], said("Hello")), (lookup, again), ([*lookup, again, ASK], again))
    first, second = read(log, "openai-chat").readings
    assert script(first) == [*LOOKUP, "assistant message: At two.", LOOKUP[0], "assistant message: At two."]
    assert script(second) == ["user message: Hi", "assistant message: Hello"]


def test_a_repeat_survives_a_sliding_window(read):
    more = {"role": "user", "content": "Go on"}
    log = logged(([ASK], said("1")), ([ASK, said("1"), more], said("2")), ([said("2"), more], said("3")))
    (reading,) = read([{**record, "session_id": "s"} for record in log], "openai-chat").readings
    assert [turn.text for turn in reading.trace.turns][1:] == ["1", "Go on", "2", "Go on", "3"]


def test_anthropic_request_with_its_response(read, script):
    blocks = [{"type": "thinking", "thinking": "Tables.", "signature": "x"}, {"type": "text", "text": "At two."}]
    response = {"type": "message", "role": "assistant", "content": blocks, "stop_reason": "end_turn", "model": "m"}
    record = {"request": {"system": [{"type": "text", "text": "Be brief."}], "messages": [ASK]}, "response": response}
    (reading,) = read(record, "anthropic").readings
    assert script(reading) == [
        "system system: Be brief.",
        LOOKUP[0],
        "assistant thought: Tables.",
        "assistant message: At two.",
    ]
    assert reading.trace.meta["model"] == "m"


def test_responses_newest_first_and_in_a_codex_session(read, script):
    items = [ASK, {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "At two."}]}]
    session = [{"type": "session_meta", "payload": {}}, *({"type": "response_item", "payload": item} for item in items)]
    for content in ({"object": "list", "data": items[::-1]}, session):
        assert script(read(content, "openai-responses").readings[0]) == [LOOKUP[0], "assistant message: At two."]


@pytest.mark.parametrize(
    "message",
    [
        {"type": "ai", "name": "pilot", "content": "It's id=2"},
        {"type": "ai", "data": {"name": "pilot", "content": "It's id=2"}},
        {"lc": 1, "type": "constructor", "id": ["AIMessage"], "kwargs": {"name": "pilot", "content": "It's id=2"}},
        """AIMessage(content="It's id=2", additional_kwargs={}, name='pilot')""",
        """content="It's id=2" additional_kwargs={} response_metadata={'a': ' b=1'} name='pilot'""",
    ],
)
def test_langchain_forms(message):
    decoded = decode(message)
    assert (decoded.role, decoded.name, decoded.text) == ("ai", "pilot", "It's id=2")


@pytest.mark.parametrize(
    ("value", "unit"),
    [
        (1700000000, "s"),
        (1700000000000, "ms"),
        (1.7e15, "us"),
        ("1700000000000000000", "ns"),
        ("2023-11-14T22:13:20Z", "s"),
    ],
)
def test_a_number_is_a_time_only_in_the_unit_that_its_format_states(value, unit):
    assert epoch_time(value, unit) == "2023-11-14T22:13:20+00:00"
    assert iso_time(1700000000) is iso_time("1712011231230") is epoch_time(1700000000000, "s") is None


def test_code_in_arguments_keeps_its_lines():
    assert readable({"path": "a.py", "code": "if x:\n    y()"}) == "path: a.py\ncode:\nif x:\n    y()"


def test_calls_that_share_only_their_examples_are_separate_runs(read):
    log = logged(*(([ASK, said("Noon."), {**ASK, "content": port}], said("At two.")) for port in ("Oban", "Wick")))
    assert len(read(log, "openai-chat").readings) == 2


@pytest.mark.parametrize("extra", [{"result": "success"}, {"response": "At two."}, {"response": said("At two.")}])
def test_a_wrapper_that_repeats_the_answer_adds_no_turn(read, script, extra):
    (reading,) = read({"messages": [ASK, said("At two.")], **extra}, "openai-chat").readings
    assert script(reading) == [LOOKUP[0], "assistant message: At two."]
