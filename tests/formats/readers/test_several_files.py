"""One run that is spread over several files."""

import json

import pytest
from google.protobuf.json_format import ParseDict
from opentelemetry.proto.logs.v1.logs_pb2 import LogsData

from masft_core.formats.pipeline import ReadOptions, read_paths


@pytest.fixture
def readings_of(tmp_path):
    def readings(files, *only):
        for name, content in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_bytes(content if isinstance(content, bytes) else json.dumps(content).encode())
        results = list(read_paths([tmp_path / name for name in only] or [tmp_path], ReadOptions()))
        assert {result.status for result in results} == {"read"}
        return [reading for result in results for reading in result.readings]

    return readings


def parts(reading):
    return [(part.kind, part.name, part.first_turn, part.last_turn) for part in reading.trace.structure.parts]


def line(second, role, content, **more):
    message = {"role": role, "content": content, "id": f"m{second}", "usage": {"input_tokens": 2, "output_tokens": 1}}
    time = f"2025-05-01T09:00:{second:02}Z"
    return {"type": role, "uuid": f"u{second}", "sessionId": "s", "timestamp": time, "message": message, **more}


def test_claude_code_s_sub_agents_join_their_session(readings_of, script):
    def asks(call_id):
        return {
            "type": "tool_use",
            "id": call_id,
            "name": "Agent",
            "input": {"subagent_type": "scout", "prompt": "Go."},
        }

    def side(agent, start):
        own = {"isSidechain": True, "agentId": agent}
        return [line(start, "user", "Go.", **own), line(start + 2, "assistant", f"Seen by {agent}.", **own)]

    results = [{"type": "tool_result", "tool_use_id": call_id, "content": "Done."} for call_id in "ab"]
    main = [line(0, "user", "Look twice."), line(1, "assistant", [asks("a"), asks("b")]), line(9, "user", results)]
    files = {"s.jsonl": main, "s/subagents/agent-x.jsonl": side("x", 2), "s/subagents/agent-y.jsonl": side("y", 3)}
    [whole] = readings_of(files)
    assert script(whole)[5:7] == ["scout 1 message: Seen by x.", "scout 2 message: Seen by y."]
    assert parts(whole) == [("sub_agent", "scout 1", 5, 5), ("sub_agent", "scout 2", 6, 6)]
    assert [call.result_turn for call in whole.trace.structure.calls] == [7, 8]
    apart = [readings_of({}, name)[0].trace.trace_id for name in files]
    assert [whole.trace.trace_id, *whole.former_ids] == apart
    assert whole.trace.name == "s"


def test_atif_follows_the_files_that_it_names(readings_of, script):
    def trajectory(name, *steps, **more):
        return {"schema_version": "ATIF-v1.7", "agent": {"name": name}, "steps": list(steps), **more}

    helped = {"results": [{"subagent_trajectory_ref": [{"trajectory_path": "sum.json"}]}]}
    asked = {"source": "user", "message": "Count."}
    first = {"source": "agent", "message": "One.", "observation": helped}
    files = {
        "trajectory.json": trajectory("t", asked, first, continued_trajectory_ref="cont-1.json"),
        "cont-1.json": trajectory("t", {**asked, "is_copied_context": True}, {"source": "agent", "message": "Two."}),
        "sum.json": trajectory("summariser", {"source": "agent", "message": "So far one."}),
        "other/cont-1.json": trajectory("t", {"source": "agent", "message": "Another run."}),
    }
    whole, other = sorted(readings_of(files), key=lambda reading: -len(reading.trace.turns))
    said = [text for text in script(whole) if " log: " not in text]
    assert said == [
        "user message: Count.",
        "agent message: One.",
        "summariser message: So far one.",
        "agent message: Two.",
    ]
    assert parts(whole) == [("sub_agent", "summariser", 2, 2)]
    assert script(other) == ["agent message: Another run."]
    apart = {readings_of({}, name)[0].trace.trace_id for name in ("cont-1.json", "sum.json")}
    assert (whole.trace.trace_id, set(whole.former_ids)) == (
        readings_of({}, "trajectory.json")[0].trace.trace_id,
        apart,
    )


def test_batches_name_the_ids_that_they_have_alone(corpus):
    batches = sorted((corpus.parent / "cases/frameworks/05-otel-json-batches").iterdir())

    def read(paths):
        return [reading for result in read_paths(paths, ReadOptions()) for reading in result.readings]

    [whole], [backwards] = read(batches), read(batches[::-1])
    assert set(whole.former_ids) == {read([batch])[0].trace.trace_id for batch in batches}
    assert (backwards.trace.trace_id, backwards.trace.turns) == (whole.trace.trace_id, whole.trace.turns)


def test_runs_that_only_share_their_made_up_ids_stay_apart(readings_of):
    def spans(name):
        return [{"trace_id": "ab", "span_id": "1", "name": f"execute_tool {name}", "start_time": 1.7e9}]

    found = readings_of({"one.json": spans("count"), "two.json": spans("weigh")})
    assert [call.tool for reading in found for call in reading.trace.structure.calls] == ["count", "weigh"]


def test_binary_logs_give_their_text_to_spans_in_another_file(readings_of, script):
    def record(event, text):
        body = {"kvlistValue": {"values": [{"key": "content", "value": {"stringValue": text}}]}}
        return {"traceId": "qqqqqqqqqqqqqqqqqqqqqg==", "spanId": "u7u7u7u7u7s=", "eventName": event, "body": body}

    records = [record("gen_ai.user.message", "Jam?"), record("gen_ai.choice", "Plum.")]
    logs = ParseDict({"resourceLogs": [{"scopeLogs": [{"logRecords": records}]}]}, LogsData()).SerializeToString()
    attributes = {"gen_ai.operation.name": "chat", "gen_ai.agent.name": "cook", "gen_ai.usage.input_tokens": "7"}
    span = {"trace_id": "aa" * 16, "span_id": "bb" * 8, "name": "chat", "start_time": 1.7e9, "attributes": attributes}
    [whole] = readings_of({"logs.pb": len(logs).to_bytes(4) + logs, "spans.json": [span]})
    assert script(whole) == ["user>cook message: Jam?", "cook message: Plum."]
    assert [(usage.turn, usage.input_tokens) for usage in whole.trace.structure.usage] == [(1, 7)]


def test_an_openhands_folder_is_read_in_the_order_of_its_numbers(readings_of, script):
    def text(words):
        return [{"type": "text", "text": words}]

    call = {"id": "c", "name": "terminal", "arguments": '{"command": "ls"}'}
    seen = {"content": text("No such file"), "exit_code": 2, "is_error": False}
    events = {
        9: {"kind": "MessageEvent", "source": "user", "llm_message": {"role": "user", "content": text("List.")}},
        10: {
            "kind": "ActionEvent",
            "source": "agent",
            "thought": text("Easy."),
            "tool_call": call,
            "tool_call_id": "c",
        },
        11: {"kind": "ObservationEvent", "source": "environment", "tool_call_id": "c", "observation": seen},
    }
    [whole] = readings_of({f"chat/events/event-{number}-ab.json": event for number, event in events.items()})
    assert script(whole) == [
        "user message: List.",
        "agent thought: Easy.",
        'agent>terminal tool_call: terminal(command="ls")',
        "tool>agent tool_result: No such file\nError: exit code 2",
    ]
    assert (whole.trace.name, whole.trace.structure.calls[0].error) == ("chat", True)
