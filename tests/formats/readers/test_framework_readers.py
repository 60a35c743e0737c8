import json

ASK = {"role": "user", "content": "When?"}


def said(content, **rest):
    return {"role": "assistant", "content": content, **rest}


def test_claude_code_tells_parallel_sub_agents_apart(read, script):
    def line(uuid, parent, message, side=False):
        return {"type": message["role"], "uuid": uuid, "parentUuid": parent, "isSidechain": side, "message": message}

    def task(port):
        return {"type": "tool_use", "id": port, "name": "Task", "input": {"subagent_type": port, "prompt": port}}

    typed = "<command-name>/sail</command-name>\n<command-args>north</command-args>"
    lines = [
        *[{"type": "summary", "summary": "Of another session"}] * 99,
        line("1", None, {**ASK, "content": typed}),
        line("2", "1", said([task("Oban"), task("Wick")])),
        line("3", None, {**ASK, "content": "Wick"}, True),
        line("4", None, {**ASK, "content": "Oban"}, True),
        line("5", "3", said("At nine."), True),
        line("5", "3", said("At nine."), True),
        line("6", "4", said("At two."), True),
    ]
    (reading,) = read(lines, "claude-code").readings
    assert reading.trace.task == "/sail north"
    assert script(reading)[3:] == [
        "user>Wick 1 log: Wick",
        "user>Oban 1 log: Oban",
        "Wick 1 message: At nine.",
        "Oban 1 message: At two.",
    ]


def test_inspect_shows_a_sub_agent_and_hides_the_grader(read, script):
    def model(span, sent, text):
        return {"event": "model", "span_id": span, "output": {"choices": [{"message": said(text)}]}, **sent}

    events = [
        {"event": "span_begin", "id": "p", "type": "agent", "name": "pilot"},
        model("p", {"input": [], "input_refs": [[0, 1]]}, "attachment://1"),
        model(None, {"input": [ASK]}, "Two."),
        {"event": "span_begin", "id": "s", "type": "scorer", "name": "judge"},
        model("s", {"input": [{**ASK, "content": "The answer is 14:05"}]}, "GRADE: I"),
    ]
    sample = {
        "id": 7,
        "epoch": 2,
        "input": "When?",
        "target": "14:05",
        "messages": [ASK, said("Two.")],
        "events": events,
    }
    sample |= {"events_data": {"messages": [ASK]}, "attachments": {"1": "About two."}, "scores": {"a": {"value": "I"}}}
    (reading,) = read({"status": "success", "eval": {"task": "tides"}, "samples": [sample]}, "inspect").readings
    assert script(reading) == ["user>pilot message: When?", "pilot message: About two.", "assistant message: Two."]
    assert (reading.trace.name, reading.trace.outcome) == ("tides/7 epoch 2", "failure")
    assert reading.reference["Expected answer"] == "14:05"
    assert "14:05" not in repr(reading.trace)


def test_swe_agent_sets_a_demonstration_aside_and_keeps_the_last_result(read, script):
    history = [
        {"role": "user", "content": "ISSUE:\nOther\nINSTRUCTIONS:", "is_demo": True, "agent": "primary"},
        {"role": "user", "content": "ISSUE:\nTides are late\nINSTRUCTIONS: mend it"},
        said("Look.\n```\nls\n```", action="ls\n"),
        {"role": "user", "content": "tide.py"},
        said("```\nsubmit\n```", action="submit"),
    ]
    steps = [{"action": "submit", "thought": "", "observation": "a patch"}]
    record = {"history": history, "trajectory": steps, "info": {"exit_status": "submitted"}}
    (reading,) = read(record, "swe-agent", "sea__tides-12.traj").readings
    assert reading.trace.turns[0].kind == "log"
    assert script(reading)[2:] == [
        "assistant message: Look.",
        "assistant>bash tool_call: ls",
        "tool>assistant tool_result: tide.py",
        "assistant>submit tool_call: submit",
        "tool>assistant tool_result: a patch",
    ]
    trace = reading.trace
    assert (trace.task, trace.outcome, trace.meta["task_id"]) == ("Tides are late", "unknown", "sea__tides-12")


def test_atif_sub_agent_comes_before_the_result_it_gives(read, script):
    inner = {"trajectory_id": "p", "agent": {"name": "pilot"}, "steps": [{"source": "agent", "message": "Two."}]}
    result = {"source_call_id": "a", "content": "Two.", "subagent_trajectory_ref": [{"trajectory_id": "p"}]}
    step = {
        "step_id": 1,
        "source": "agent",
        "message": "",
        "reasoning_content": "Ask.",
        "observation": {"results": [result]},
    }
    step["tool_calls"] = [{"tool_call_id": "a", "function_name": "ask", "arguments": {}}]
    record = {
        "schema_version": "ATIF-v1.7",
        "agent": {"name": "boat"},
        "steps": [step],
        "subagent_trajectories": [inner],
    }
    (reading,) = read(record, "atif").readings
    assert reading.trace.system == "boat"
    assert script(reading) == [
        "agent thought: Ask.",
        "agent>ask tool_call: ask()",
        "pilot message: Two.",
        "tool>agent tool_result: Two.",
    ]


def test_tau2_trials_with_equal_transcripts_stay_apart(read):
    task = {"id": "3", "user_scenario": {"instructions": "Rebook."}, "evaluation_criteria": {"actions": ["refund"]}}
    run = {"task_id": "3", "messages": [ASK], "termination_reason": "user_stop"}
    runs = [{**run, "trial": trial, "reward_info": {"reward": float(trial)}} for trial in (0, 1)]
    first, second = read({"tasks": [task], "simulations": runs}, "tau-bench").readings
    assert (first.trace.name, first.trace.task) == ("task 3 trial 0", "Rebook.")
    assert (first.trace.outcome, second.trace.outcome) == ("failure", "success")
    assert first.trace.trace_id != second.trace.trace_id
    assert first.reference == {"Expected actions": "- refund"}


def test_autogen_events(read, script):
    def message(type, content, source="pilot", **rest):
        return {"type": type, "source": source, "content": content, **rest}

    messages = [
        message("MultiModalMessage", ["When?", {"data": "AAAA"}], "user"),
        message("ThoughtEvent", "Not mine."),
        message("ModelClientStreamingChunkEvent", "Over"),
        message("HandoffMessage", "Over to you.", target="mate"),
        message("ModelClientStreamingChunkEvent", "At ", "mate"),
        message("ModelClientStreamingChunkEvent", "tw", "mate"),
    ]
    (reading,) = read({"messages": messages, "stop_reason": "Cancelled"}, "autogen").readings
    assert script(reading) == [
        "user message: When?\n\n[image]",
        "pilot thought: Not mine.",
        "pilot>mate message: Over to you.",
        "mate message: At tw",
    ]


def test_langgraph_state_puts_the_work_before_the_answer(read, script):
    answer, survey = "Sail at two. " * 9, "The bar is shallow. " * 9
    messages = [{"type": "human", "content": "When?"}, {"type": "ai", "content": answer}]
    state = {"messages": messages, "survey": survey, "copy": survey, "final": answer, "ground_truth": "14:05"}
    (reading,) = read({"values": state}, "langgraph").readings
    assert [line.partition(" ")[0] for line in script(reading)] == ["human", "survey", "ai"]
    assert reading.reference == {"Expected answer": "14:05"}


def test_langgraph_updates_name_their_nodes(read, script):
    updates = [{node: {"messages": [{"type": "ai", "content": "Aye."}]}} for node in ("pilot", "mate")]
    assert script(read(updates, "langgraph").readings[0]) == ["pilot message: Aye.", "mate message: Aye."]


def test_crewai_splits_runs_and_notes_a_broken_one(read, script):
    task = 'task_name="None", task="Find "slack" water", agent="Pilot\n"'
    log = (
        f'2025-01-01 10:00:00: {task}, status="started"\n'
        f'2025-01-01 10:05:00: {task}, status="completed", output="Use "a", agent="b"\nat two"\n'
        f'2025-01-01 10:05:01: {task}, status="started"\n'
    )
    first, second = read(log, "crewai", "crew.txt").readings
    assert script(first) == ['user>Pilot message: Find "slack" water', 'Pilot message: Use "a", agent="b"\nat two']
    assert (first.trace.turns[1].time, first.trace.turns[1].end_time) == ("2025-01-01T10:00:00", "2025-01-01T10:05:00")
    assert script(second)[-1] == "log log: The log shows no end to the task of Pilot"


def test_openmanus_with_two_calls_in_a_step_and_two_runs(read, script):
    records = [
        "Processing your request...",
        "Executing step 4/20",
        "✨ Pilot's thoughts: Two ports.",
        "🧰 Tools being prepared: ['tide', 'wind']",
        '🔧 Tool arguments: {"port": "Oban"}',
        "🎯 Tool 'tide' completed its mission! Result: 14:05",
        "🎯 Tool 'wind' completed its mission! Result: calm",
    ]
    log = "".join(
        f"2025-01-0{day} 10:00:00.000 | INFO     | app.agent.base:run:1 - {text}\n"
        for day in (1, 2)
        for text in records
    )
    first, second = read(log, "openmanus", "manus.log").readings
    assert second.trace.name == "manus 2025-01-02 10:00:00"
    assert first.trace.turns[1].source_step == 4
    assert script(first)[1:] == [
        "Pilot thought: Two ports.",
        'Pilot>tide tool_call: tide(port="Oban")',
        "tool>Pilot tool_result: 14:05",
        "Pilot>wind tool_call: wind\n(arguments not logged)",
        "tool>Pilot tool_result: calm",
    ]


def test_claude_code_stream_json(read, script):
    def said(kind, block, parent=None):
        return {"type": kind, "message": {"role": kind, "content": [block]}, "parent_tool_use_id": parent}

    brief = {"subagent_type": "Explore", "prompt": "Find the tide table."}
    lines = [
        {"type": "system", "subtype": "init", "tools": ["Task"], "model": "model-a"},
        {"type": "stream_event", "event": {"type": "message_start"}, "parent_tool_use_id": None},
        said("assistant", {"type": "tool_use", "id": "a", "name": "Task", "input": brief}),
        said("assistant", {"type": "text", "text": "It is in tides.csv."}, parent="a"),
        said("user", {"type": "tool_result", "tool_use_id": "a", "content": "tides.csv"}),
        said("assistant", {"type": "text", "text": "Found it."}),
        {"type": "result", "subtype": "error_max_turns", "is_error": True, "num_turns": 2},
    ]
    stream = "\n".join(json.dumps({**line, "session_id": "s", "uuid": f"u{n}"}) for n, line in enumerate(lines))
    (reading,) = read(stream, "claude-code", "run.jsonl").readings
    assert script(reading)[0].startswith("assistant>Task tool_call: ")
    assert script(reading)[1:] == [
        "Explore 1 message: It is in tides.csv.",
        "tool>assistant tool_result: tides.csv",
        "assistant message: Found it.",
        "log log: Error: error_max_turns",
    ]
