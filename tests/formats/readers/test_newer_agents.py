"""The further shapes that Aider, Cline, CrewAI's console, AG2 and the Vercel AI SDK write."""

import json

from masft_core.formats.pipeline import ReadOptions, read_paths

AIDER = "\n".join(
    [
        *("", "# aider chat started at 2025-10-01 08:00:00", "", "> Aider v0.86.1  ", ""),
        *("# aider chat started at 2025-10-01 09:00:00", "", "> Main model: toy with diff edit format  ", ""),
        *("#### /code Mend the clock.  ", "", "#### Mend the clock.  ", "", "#### The plan", "> Time flies.", ""),
        *("> Tokens: 3.7k sent, 1k cache hit, 210 received.  ", "> The LLM did not conform to the edit format.  ", ""),
        *("Again.", "", "> Applied edit to clock.py  ", "> make  ", "make test  ", ""),
    ]
)


def calls(reading):
    return [(call.tool, call.error) for call in reading.trace.structure.calls]


def test_aider_tells_its_own_lines_from_a_reply_s_markdown(read, script):
    [reading] = read(AIDER, "aider", ".aider.chat.history.md").readings
    assert [line for line in script(reading) if not line.startswith("log")] == [
        *("user message: /code Mend the clock.", "assistant message: #### The plan\n> Time flies."),
        "assistant message: Again.",
    ]
    assert calls(reading) == [("edit", True), ("edit", False)]
    [usage] = reading.trace.structure.usage
    assert (reading.trace.task, usage.input_tokens, usage.output_tokens) == ("Mend the clock.", 3700, 210)


def test_cline_s_results_come_with_the_next_request(read, script):
    def request(text):
        sent = f"{text}\n\n<environment_details>\nThe tabs that are open now.\n</environment_details>"
        return "api_req_started", json.dumps({"request": sent, "tokensIn": 5, "tokensOut": 2, "cacheReads": 3})

    said = [
        *(("text", "Ring twice."), request("<task>Ring twice.</task>")),
        *(
            ("tool", '{"tool": "readFile", "path": "a", "content": "/a"}'),
            request("[read_file for 'a'] Result:\n\nring()"),
        ),
        ("use_mcp_server", '{"type": "use_mcp_tool", "toolName": "ring", "arguments": "{}"}'),
        *(("mcp_server_response", "Error:\nNo bell"), request("[use_mcp_tool for 'bells'] Result:\n\nError:\nNo bell")),
        ("followup", '{"question": "Which bell?", "options": ["Door"]}'),
    ]
    result = read([{"ts": n, "type": "say", "say": kind, "text": text} for n, (kind, text) in enumerate(said)], "cline")
    assert script(reading := result.readings[0]) == [
        *("user message: Ring twice.", 'assistant>readFile tool_call: readFile(path="a")'),
        *("tool>assistant tool_result: ring()", "assistant>ring tool_call: ring()"),
        *("tool>assistant tool_result: Error:\nNo bell", "assistant message: Which bell?\n- Door"),
    ]
    assert (calls(reading), result.warnings) == ([("readFile", False), ("ring", True)], [])
    assert [usage.input_tokens for usage in reading.trace.structure.usage] == [8, 8, 8]


def test_cline_s_history_as_json_and_as_markdown(read, script):
    details = "<environment_details>\nTabs\n</environment_details>"
    said = [
        ("user", ["<task>\nRing twice.\n</task>", details]),
        ("assistant", ["<thinking>Look first.</thinking>\n<read_file>\n<path>a</path>\n</read_file>"]),
        ("user", ["[read_file for 'a'] Result:", "The tool execution failed with the following error:\ngone", details]),
        ("assistant", ["<attempt_completion>\n<result>No bell.</result>\n</attempt_completion>"]),
    ]
    data = [{"role": role, "content": [{"type": "text", "text": text} for text in texts]} for role, texts in said]
    markdown = "---\n\n".join(f"**{role.title()}:**\n\n" + "\n\n".join(texts) + "\n\n" for role, texts in said)
    for content in (data, markdown):
        [reading] = read(content, "cline", "task.txt").readings
        spoken = [line for line in script(reading) if " log: " not in line and "tool_" not in line]
        assert spoken == ["user message: Ring twice.", "assistant thought: Look first.", "assistant message: No bell."]
        assert calls(reading) == [("read_file", True)]


def test_the_two_files_of_a_cline_task_are_one_run(tmp_path):
    texts = [{"type": "text", "text": text} for text in ("<task>Ring.</task>", "<environment_details>")]
    history = [{"role": "user", "content": texts}, {"role": "assistant", "content": "It rings."}]
    said = [("text", "Ring."), ("api_req_started", '{"tokensIn": 9, "tokensOut": 2}'), ("text", "It rings.")]
    panel = [{"ts": n, "type": "say", "say": kind, "text": text} for n, (kind, text) in enumerate(said)]
    (tmp_path / "api_conversation_history.json").write_text(json.dumps(history))
    (tmp_path / "ui_messages.json").write_text(json.dumps(panel))
    [result] = read_paths([tmp_path], ReadOptions())
    [reading] = result.readings
    assert [turn.text for turn in reading.trace.turns if turn.kind == "message"] == ["Ring.", "It rings."]
    assert ([usage.input_tokens for usage in reading.trace.structure.usage], len(reading.former_ids)) == ([9], 1)


def test_crewai_s_lines_of_2024(read, script):
    text = (
        "# Agent: Keeper\n## Task: Count.\n\n\n# Agent: Keeper\n## Thought: Look.\n## Using tool: Count Jars\n"
        '## Tool Input: \n"{\\"kind\\": \\"pear\\"}"\n## Tool Output: \n'
        "I encountered an error while trying to use the tool.\n"
        "\n\n# Agent: Keeper\n## Final Answer: \n## Jars\nNone.\n\n🚀 Crew: crew\n"
    )
    [reading] = read(text, "crewai-console", "crew.log").readings
    assert script(reading)[2] == 'Keeper>Count Jars tool_call: Count Jars(kind="pear")'
    assert script(reading)[-2:] == ["Keeper message: ## Jars\nNone.", "log log: 🚀 Crew: crew"]
    assert calls(reading) == [("Count Jars", True)]


def test_crewai_s_panels_of_2026_and_their_wrapped_lines(read, script):
    def panel(title, *lines):
        return f"╭──── {title} ────╮\n" + "".join(f"│  {line:<24}  │\n" for line in lines) + "╰────────╯\n\n"

    text = (
        panel("🤖 Agent Started", "Agent: Keeper", "", "Task: Count all of the", "jars.")
        + panel("🔧 Tool Execution Started (#1)", "Tool: count", "Args: {'kind': 'pear'}")
        + panel("🔧 Tool Error (#1)", "Tool Failed", "Tool: count", "Error: no shelf")
    )
    [reading] = read(text, "crewai-console", "crew.log").readings
    assert script(reading)[:2] == [
        "user>Keeper message: Count all of the jars.",
        'Keeper>count tool_call: count(kind="pear")',
    ]
    assert calls(reading) == [("count", True)]


def test_an_ag2_manager_s_broadcasts_are_not_said_again(read, script):
    def received(receiver, sender, message):
        state = json.dumps({"message": message, "sender": sender})
        return json.dumps({"source_name": receiver, "event_name": "received_message", "json_state": state})

    passed_on = {"content": "Jars?", "name": "Cook", "role": "user"}
    session = [
        *("Started new session with Session ID: 1", received("chat", "Cook", "Jars?"), "[file_logger] Failed to log"),
        *(
            received("Keeper", "chat", passed_on),
            received("Judge", "chat", passed_on),
            received("chat", "Keeper", "Jars?"),
        ),
    ]
    readings = read("\n".join(session * 2), "ag2-runtime", "runtime.log").readings
    assert list(map(script, readings)) == [["Cook message: Jars?", "Keeper message: Jars?"]] * 2


def test_reasoning_that_only_the_next_request_has_comes_before_its_call(read):
    def span(number, sent, **response):
        attributes = {"ai.model.id": "toy", "ai.prompt.messages": json.dumps(sent)}
        attributes |= {f"ai.response.{key}": value for key, value in response.items()}
        ids = {"traceId": "ab", "spanId": f"{number}"}
        return {
            "name": "ai.doGenerate",
            "_spanContext": ids,
            "attributes": attributes,
            "startTime": [2 * 10**9, number],
        }

    call = {"type": "tool-call", "toolCallId": "c", "toolName": "count", "input": {}}
    result = {"type": "tool-result", "toolCallId": "c", "output": {"type": "error-text", "value": "no shelf"}}
    sent = [
        {"role": "user", "content": "Jars?"},
        {"role": "assistant", "content": [{"type": "reasoning", "text": "Count them."}, call]},
        {"role": "tool", "content": [result]},
    ]
    [reading] = read([span(1, sent[:1], toolCalls=json.dumps([call])), span(2, sent, text="None.")], "otel").readings
    assert [turn.text for turn in reading.trace.turns] == [
        "Jars?",
        "Count them.",
        "count()",
        "Error: no shelf",
        "None.",
    ]


def test_the_vercel_interface_s_messages(read):
    parts = [{"type": "step-start"}, {"type": "tool-count", "toolCallId": "c", "input": {}, "errorText": "no shelf"}]
    messages = [{"role": "user", "parts": [{"type": "text", "text": "Jars?"}]}, {"role": "assistant", "parts": parts}]
    assert calls(read(messages, "openai-chat").readings[0]) == [("count", True)]
