"""What each library's schema allows beyond the usual file."""

import pytest

from masft_core.formats.messages.results import unescaped


def errors(reading):
    return [call.error for call in reading.trace.structure.calls]


@pytest.mark.parametrize(
    ("written", "shown"),
    [
        (r'{"a": "\ud83c\udf4b caf\u00e9"}', '{"a": "🍋 café"}'),
        (r'{"out": "one\ntwo \"b\""}', 'out:\none\ntwo "b"'),
        (r'{"body": "{\"town\": \"\\u6771\"}"}', 'body: {"town": "東"}'),
        (r'print("\u00e9\n")', r'print("\u00e9\n")'),
        ('{"a": 1}', '{"a": 1}'),
    ],
)
def test_escapes_are_resolved_in_json_only(written, shown):
    assert unescaped(written) == shown


def test_gemini_s_lines_replace_earlier_ones_and_a_rewind_loses_nothing(read, script):
    call = {"id": "c", "name": "read", "args": {}, "status": "executing"}
    failed = {**call, "status": "error", "result": [{"functionResponse": {"response": {"error": "No file."}}}]}
    lines = [
        {"sessionId": "s", "projectHash": "p"},
        {"id": "1", "type": "user", "content": [{"text": "Read."}]},
        {"id": "2", "type": "gemini", "content": "", "toolCalls": [call]},
        {"id": "2", "type": "gemini", "toolCalls": [failed], "tokens": {"input": 9, "output": 1, "thoughts": 2}},
        {"$rewindTo": "1"},
    ]
    [reading] = read(lines, "gemini-cli").readings
    assert [text.partition(":")[0] for text in script(reading)] == [
        *("user message", "gemini>read tool_call", "tool>gemini tool_result", "log log")
    ]
    assert (errors(reading), reading.trace.structure.usage[0].output_tokens) == ([True], 3)


def test_gemini_s_streamed_pieces_are_one_message(read, script):
    pieces = [{"type": "message", "role": "assistant", "content": text, "delta": True} for text in ("Fo", "ur.")]
    events = [{"type": "init", "session_id": "s", "model": "m"}, *pieces, {"type": "error", "message": "Quota."}]
    assert script(read(events, "gemini-cli").readings[0]) == ["assistant message: Four.", "log log: Error: Quota."]


def test_codex_s_failures(read, script):
    items = [
        {"id": "0", "type": "command_execution", "command": "x", "aggregated_output": "", "exit_code": 127},
        {"id": "1", "type": "mcp_tool_call", "tool": "find", "arguments": {"q": 1}, "error": {"message": "Down."}},
    ]
    events = [{"type": "item.completed", "item": {**item, "status": "failed"}} for item in items]
    [reading] = read([*events, {"type": "turn.failed", "error": {"message": "Gave up."}}], "codex-exec").readings
    assert [turn.text for turn in reading.trace.turns] == [
        *('shell(command="x")', "Error: exit code 127", "find(q=1)", "Error: Down.", "Error: Gave up.")
    ]
    assert errors(reading) == [True, True]


def test_an_openhands_evaluation_with_a_delegate(read):
    def action(number, name, **args):
        return {"id": number, "source": "agent", "action": name, "args": args}

    def observation(cause, name, **extras):
        return {"source": "agent", "cause": cause, "observation": name, "content": "Seen.", "extras": extras}

    history = [
        *(action(0, "delegate", agent="Browser"), action(1, "run", command="x")),
        *(observation(1, "run", metadata={"exit_code": 1}), observation(0, "delegate")),
        action(2, "finish", final_thought="Done."),
    ]
    record = {"instance_id": "a__b-1", "instruction": "Fix it.", "history": history, "report": {"resolved": False}}
    trace = read([record], "openhands").readings[0].trace
    assert (trace.name, trace.task, trace.outcome) == ("a__b-1", "Fix it.", "failure")
    calls = [(call.agent, call.tool, call.result_turn, call.error) for call in trace.structure.calls]
    assert calls == [("agent", "delegate", 3, False), ("Browser", "run", 2, True)]
    assert [(part.kind, part.name) for part in trace.structure.parts] == [("sub_agent", "Browser")]


def test_adk_s_web_spelling_with_null_fields_and_streaming(read, script):
    def event(part, **more):
        return {"invocationId": "i", "author": "cook", "content": {"parts": [{"text": None, **part}]}, **more}

    events = [
        event({"text": "Le"}, partial=True),
        event({"text": "Let me see."}, actions={"stateDelta": {"reply": "Let me see."}}),
        event({"functionCall": {"id": "c", "name": "count", "args": {}}}),
        event({"functionResponse": {"id": "c", "name": "count", "response": {"status": "error"}}}),
        event({}, errorCode="SAFETY"),
    ]
    [reading] = read({"appName": "pantry", "events": events}, "google-adk").readings
    assert [turn.text for turn in reading.trace.turns] == ["Let me see.", "count()", "status: error", "Error: SAFETY"]
    assert errors(reading) == [True]


def test_pydantic_ai_s_retry_prompt_is_a_failed_call(read):
    call = {"part_kind": "tool-call", "tool_name": "count", "args": '{"n": "x"}', "tool_call_id": "c"}
    retry = {**call, "part_kind": "retry-prompt", "content": [{"type": "int_parsing", "msg": "Not a number"}]}
    messages = [{"kind": "response", "parts": [call]}, {"kind": "request", "parts": [retry]}]
    [reading] = read(messages, "pydantic-ai").readings
    assert (errors(reading), reading.trace.structure.calls[0].arguments) == ([True], '{"n": "x"}')


def test_sharegpt_s_tagged_calls(read, script):
    reply = '<think>Easy.</think>\n<tool_call>\n{"name": "count", "arguments": {"n": 1}}\n</tool_call>'
    result = '<tool_response>\n{"name": "count", "content": "4 jars"}\n</tool_response>'
    record = {"conversations": [{"from": "gpt", "value": reply}, {"from": "tool", "value": result}]}
    assert script(read([record], "sharegpt").readings[0]) == [
        *("gpt thought: Easy.", "gpt>count tool_call: count(n=1)", "tool>gpt tool_result: 4 jars")
    ]


def test_a_camel_chat(read, script):
    chat = {f"message_{n}": {"role_name": name, "content": f"Say {n}."} for n, name in ((10, "Cook"), (1, "Porter"))}
    assert script(read(chat, "camel").readings[0]) == ["Porter message: Say 1.", "Cook message: Say 10."]


def test_a_strands_snapshot(read, script):
    data = {"system_prompt": [{"text": "Keep jam."}], "messages": [{"role": "user", "content": [{"text": "Jam?"}]}]}
    [reading] = read({"scope": "agent", "schema_version": "1.0", "data": data}, "strands").readings
    assert script(reading) == ["system system: Keep jam.", "user message: Jam?"]


def test_lists_of_pairs_are_no_stream(read, script):
    [reading] = read([[["user", "Jam?"], ["assistant", "Plum."]]], "openai-chat").readings
    assert script(reading) == ["user message: Jam?", "assistant message: Plum."]


def test_swe_agent_s_last_step_is_kept_although_the_history_lacks_it(read, script):
    history = [{"role": "assistant", "content": "Look.", "action": "ls", "agent": "main"}]
    steps = [{"action": action, "observation": f"Did {action}.", "thought": ""} for action in ("ls", "submit")]
    [reading] = read({"history": history, "trajectory": steps}, "swe-agent").readings
    assert [turn.text for turn in reading.trace.turns] == ["Look.", "ls", "Did ls.", "submit", "Did submit."]


def test_langgraph_s_tokens_are_put_together(read, script):
    def chunk(content, arguments):
        pieces = [{"index": 0, "name": "count" if content else None, "args": arguments, "id": "c"}]
        message = {"type": "AIMessageChunk", "id": "m", "content": content, "tool_call_chunks": pieces}
        return [message, {"langgraph_node": "model", "langgraph_checkpoint_ns": "cook:1|model:2"}]

    [reading] = read([chunk("I count.", '{"n"'), chunk("", ": 1}")], "langgraph-stream").readings
    assert script(reading) == ["cook message: I count.", "cook>count tool_call: count(n=1)"]


def test_langgraph_s_repeats_without_ids_are_told_from_echoes(read, script):
    asked, again = {"type": "human", "content": "Sign?"}, {"type": "ai", "content": "Nine."}
    chunks = [
        *(["updates", {"writer": {"messages": [again]}}], ["values", {"messages": [asked, again]}]),
        *(["updates", {"writer": {"messages": [again]}}], ["values", {"messages": [asked, again, again]}]),
    ]
    [reading] = read(chunks, "langgraph-stream").readings
    assert script(reading) == ["human message: Sign?", "writer message: Nine.", "writer message: Nine."]
