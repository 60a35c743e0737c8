import json

import pytest

from masft_core.formats.pipeline import ReadOptions, read_paths

START = 1_700_000_000 * 10**9
ASK = {"role": "user", "content": "When?"}
CALL = {"role": "assistant", "parts": [{"type": "tool_call", "id": "a", "name": "tide", "arguments": {"port": "Oban"}}]}
RESULT = {"role": "tool", "parts": [{"type": "tool_call_response", "id": "a", "response": "14:05"}]}
ANSWER = {"role": "assistant", "content": "At two."}
EXPECTED = [
    "user>pilot message: When?",
    'pilot>tide tool_call: tide(port="Oban")',
    "tool>pilot tool_result: 14:05",
    "pilot message: At two.",
]


def span(number, attributes, parent=1, trace="ab", **rest):
    times = {"start_time": START + number * 10**9, "end_time": START + number * 10**9 + 10**8}
    ids = {"trace_id": trace, "span_id": f"{number:04x}", "parent_span_id": f"{parent:04x}" if number > 1 else None}
    return {"name": "step", "attributes": attributes, **ids, **times, **rest}


def chat(number, sent, got, **rest):
    messages = {"gen_ai.input.messages": json.dumps(sent), "gen_ai.output.messages": json.dumps([got])}
    return span(number, {"gen_ai.operation.name": "chat", **messages}, **rest)


AGENT = span(1, {"gen_ai.operation.name": "invoke_agent", "gen_ai.agent.name": "pilot"})
TOOL = {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": "tide"}
SPANS = [
    chat(4, [ASK, CALL, RESULT], ANSWER),
    span(3, {**TOOL, "gen_ai.tool.call.result": "14:05"}),
    chat(2, [ASK], CALL),
    AGENT,
]


def otlp(spans):
    spans = [
        {
            "traceId": item["trace_id"],
            "spanId": item["span_id"],
            "parentSpanId": item["parent_span_id"],
            "name": item["name"],
            "startTimeUnixNano": str(item["start_time"]),
            "attributes": [{"key": key, "value": {"stringValue": text}} for key, text in item["attributes"].items()],
        }
        for item in spans
    ]
    return {"resourceSpans": [{"scopeSpans": [{"spans": spans}]}]}


def jaeger(spans):
    spans = [
        {
            "traceID": item["trace_id"],
            "spanID": item["span_id"],
            "references": [{"spanID": item["parent_span_id"]}],
            "operationName": item["name"],
            "startTime": item["start_time"] // 1000,
            "duration": 10,
            "tags": [{"key": key, "value": text} for key, text in item["attributes"].items()],
        }
        for item in spans
    ]
    return {"data": [{"spans": spans}]}


def zipkin(spans):
    """As its API lists traces: each is a list of spans."""
    spans = [
        {
            "traceId": item["trace_id"],
            "id": item["span_id"],
            **({"parentId": item["parent_span_id"]} if item["parent_span_id"] else {}),
            "name": item["name"],
            "timestamp": item["start_time"] // 1000,
            "duration": 10,
            "localEndpoint": {"serviceName": "harbour"},
            "tags": item["attributes"],
        }
        for item in spans
    ]
    return [spans]


@pytest.mark.parametrize("container", [list, otlp, jaeger, zipkin, lambda spans: [otlp([item]) for item in spans * 2]])
def test_containers_read_alike(read, script, container):
    (reading,) = read(container(SPANS), "otel").readings
    assert script(reading) == EXPECTED
    assert reading.trace.turns[1].time == "2023-11-14T22:13:22+00:00"


@pytest.mark.parametrize(
    ("attributes", "events"),
    [
        (
            {
                "openinference.span.kind": "LLM",
                "llm.input_messages.0.message.role": "user",
                "llm.input_messages.0.message.content": "When?",
                "llm.output_messages.0.message.contents.0.message_content.text": "At two.",
            },
            {},
        ),
        (
            {
                "openinference": {"span": {"kind": "LLM"}},
                "llm": {"input_messages": [{"message": ASK}], "output_messages": [{"message.content": "At two."}]},
            },
            {},
        ),
        (
            {
                "gen_ai.prompt.0.role": "user",
                "gen_ai.prompt.0.content": "When?",
                "gen_ai.completion.0.content": "At two.",
            },
            {},
        ),
        ({"ai.prompt.messages": json.dumps([ASK]), "ai.response.text": "At two."}, {}),
        ({}, {"gen_ai.user.message": {"content": '[{"text": "When?"}]'}, "gen_ai.choice": {"message": "At two."}}),
        (
            {"gen_ai.request.model": "m"},
            {
                "gen_ai.content.prompt": {"gen_ai.prompt": "user: When?"},
                "gen_ai.content.completion": {"gen_ai.completion": "At two."},
            },
        ),
    ],
)
def test_conventions_read_alike(read, script, attributes, events):
    events = [{"name": name, "attributes": fields} for name, fields in events.items()]
    (reading,) = read([AGENT, span(2, attributes, events=events)], "otel").readings
    assert script(reading) == [EXPECTED[0], EXPECTED[3]]


def test_a_loop_keeps_every_round(read, script):
    spans = [AGENT, *(chat(2 + turn, [ASK, *[CALL, RESULT] * turn], CALL) for turn in range(3))]
    spans.append(chat(9, [ASK, *[CALL, RESULT] * 3], ANSWER))
    assert script(read(spans, "otel").readings[0]) == [EXPECTED[0], *EXPECTED[1:3] * 3, EXPECTED[3]]


def test_a_failed_tool_gives_its_error(read, script):
    failed = span(3, TOOL, status={"code": "STATUS_CODE_ERROR", "message": "No such port"})
    (reading,) = read([AGENT, chat(2, [ASK], CALL), failed], "otel").readings
    assert script(reading)[-1] == "tool>pilot tool_result: Error: No such port"


def test_each_trace_id_is_a_run_and_plain_web_requests_are_not(read):
    result = read([*SPANS, chat(1, [ASK], ANSWER, trace="cd"), span(1, {"http.method": "GET"}, trace="ef")], "otel")
    assert [reading.trace.meta["trace"] for reading in result.readings] == ["ab", "cd"]
    assert "Left out 1 of 3" in result.warnings[0]


def test_spans_without_agents_are_not_a_trace(tmp_path):
    path = tmp_path / "web.json"
    path.write_text(json.dumps(otlp([span(1, {"http.method": "GET"})])))
    (result,) = read_paths([path], ReadOptions())
    assert not result.readings
    assert "no model calls" in result.reason


def test_parents_in_a_cycle_lose_nothing(read):
    (reading,) = read([chat(2, [ASK], ANSWER, parent=3), span(3, {}, parent=2)], "otel").readings
    assert [turn.text for turn in reading.trace.turns] == ["When?", "At two."]


def test_langsmith_export_names_the_node_around_a_prebuilt_agent(read, script):
    def run(number, run_type, inputs, outputs, node="agent", **rest):
        metadata = {"langgraph_node": node, "langgraph_checkpoint_ns": f"pilot:1|{node}:2"}
        fields = {"id": number, "name": "tide", "run_type": run_type, "inputs": inputs, "outputs": outputs}
        return {**fields, "start_time": f"2025-01-01T00:00:0{number}", "extra": {"metadata": metadata}, **rest}

    children = [
        run(2, "llm", {"messages": [[ASK]]}, {"generations": [[{"message": CALL}]]}),
        run(3, "tool", {"input": "{'port': 'Oban'}"}, {"output": "14:05"}, "tools"),
        run(4, "llm", {"messages": [ASK, CALL, RESULT]}, {"choices": [{"message": ANSWER}]}),
    ]
    root = run(1, "chain", {"messages": [ASK]}, {"messages": [ASK, CALL, RESULT, ANSWER]}, name="graph")
    flat = [root, *({**child, "parent_run_id": 1} for child in children)]
    nested, listed = (read(content, "langsmith").readings[0] for content in ({**root, "child_runs": children}, flat))
    assert script(nested) == script(listed) == EXPECTED
    assert nested.trace.trace_id == listed.trace.trace_id


def test_langfuse_api_pages_and_scores(read, script):
    def observation(number, type, name, **rest):
        return {
            "id": number,
            "traceId": "t",
            "type": type,
            "name": name,
            "startTime": f"2025-01-01T00:00:0{number}Z",
            **rest,
        }

    observations = [
        observation(4, "GENERATION", "chat", parentObservationId=1, input=[ASK, CALL, RESULT], output="At two."),
        observation(3, "SPAN", "tide", parentObservationId=1, output='"14:05"'),
        observation(2, "GENERATION", "chat", parentObservationId=1, input=json.dumps([ASK]), output=CALL),
        observation(1, "AGENT", "pilot"),
    ]
    assert script(read({"data": observations}, "langfuse").readings[0]) == EXPECTED
    trace = {"id": "t", "observations": observations, "scores": [{"name": "correct", "value": 1}]}
    (reading,) = read(trace, "langfuse").readings
    assert script(reading) == EXPECTED
    assert (reading.trace.outcome, reading.reference) == ("unknown", {"Langfuse scores": "correct: 1"})


def test_a_growing_react_prompt_gives_only_its_observation(read, script):
    thought = {"role": "assistant", "content": "Thought: ask the table\nAction: tide"}
    longer = {"role": "user", "content": f"When?\n{thought['content']}\nObservation: 14:05"}
    (reading,) = read([AGENT, chat(2, [ASK], thought), chat(3, [longer], ANSWER)], "otel").readings
    assert script(reading)[2:] == ["tool>pilot tool_result: Observation: 14:05", EXPECTED[3]]


def test_zipkin_names_the_service_and_keeps_an_error_in_a_tag(read, script):
    failed = span(3, {**TOOL, "otel.status_code": "ERROR", "error": "no such port"})
    (reading,) = read(zipkin([AGENT, chat(2, [ASK], CALL), failed])[0], "otel").readings
    assert reading.trace.meta["service"] == "harbour"
    assert "no such port" in script(reading)[-1]


def any_value(value):
    if isinstance(value, dict):
        return {"kvlistValue": {"values": [{"key": key, "value": any_value(item)} for key, item in value.items()]}}
    if isinstance(value, list):
        return {"arrayValue": {"values": list(map(any_value, value))}}
    return {"stringValue": value}


def log_record(name, body=None, attributes=None):
    """`name` is a field in newer collectors and an attribute in older ones, so None leaves it to `attributes`."""
    record = {"traceId": "ab", "spanId": "0002", "timeUnixNano": str(START), "eventName": name}
    record["attributes"] = any_value(attributes or {})["kvlistValue"]["values"]
    return record | ({"body": any_value(body)} if body else {})


@pytest.mark.parametrize(
    "logs",
    [
        [log_record("gen_ai.user.message", {"content": "When?"}), log_record("gen_ai.choice", {"message": ANSWER})],
        [
            log_record(None, {"content": "When?"}, {"event.name": "gen_ai.user.message"}),
            log_record(None, {"message": ANSWER}, {"event.name": "gen_ai.choice"}),
        ],
        [
            log_record(
                "gen_ai.client.inference.operation.details",
                attributes={"gen_ai.input.messages": [ASK], "gen_ai.output.messages": [ANSWER]},
            )
        ],
    ],
    ids=["an event a message", "named by an attribute", "one event without a body"],
)
def test_messages_in_otlp_log_records_join_their_span(read, script, logs):
    lines = [{"resourceLogs": [{"scopeLogs": [{"logRecords": logs}]}]}]
    lines.append(otlp([AGENT, span(2, {"gen_ai.operation.name": "chat"})]))
    (reading,) = read("\n".join(map(json.dumps, lines)), "otel", "run.jsonl").readings
    assert script(reading) == [EXPECTED[0], EXPECTED[-1]]


def test_mlflow_writes_every_attribute_as_json(read, script):
    def mlflow_span(number, name, kind, inputs, outputs):
        attributes = {"mlflow.spanType": kind, "mlflow.spanInputs": inputs, "mlflow.spanOutputs": outputs}
        return span(number, {key: json.dumps(value) for key, value in attributes.items()}, name=name)

    function = {"name": "tide", "arguments": '{"port": "Oban"}'}
    call = {"role": "assistant", "tool_calls": [{"id": "a", "type": "function", "function": function}]}
    history = [ASK, call, {"role": "tool", "tool_call_id": "a", "content": "14:05"}]
    spans = [
        mlflow_span(1, "pilot", "AGENT", {"question": "When?"}, "At two."),
        mlflow_span(2, "Completions", "CHAT_MODEL", {"messages": [ASK]}, {"choices": [{"message": call}]}),
        mlflow_span(3, "tide", "TOOL", {"port": "Oban"}, "14:05"),
        mlflow_span(4, "Completions", "CHAT_MODEL", {"messages": history}, {"choices": [{"message": ANSWER}]}),
    ]
    (reading,) = read({"info": {"trace_id": "tr-ab"}, "data": {"spans": spans}}, "otel").readings
    assert script(reading) == EXPECTED
