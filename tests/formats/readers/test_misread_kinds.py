"""Files that release 1.2 read wrongly or refused, and other files with the same kinds of fault."""

import json
from pathlib import Path

import pytest

from masft_core.formats.pipeline import ReadOptions, read_paths
from masft_core.formats.readers.generic.mapped import mapping_from

CASES = Path(__file__).parent / "cases" / "misread"

# Who says what, as speaker and kind, without the log. Then each call's tool, and whether it failed.
EXPECTED = {
    "swe_xml_calls.traj": (
        "system:system user" + " assistant assistant:tool_call tool:tool_result" * 3,
        [("str_replace_editor", False), ("bash", True), ("submit", False)],
    ),
    "codex_code_mode.jsonl": (
        "user" + " assistant:tool_call tool:tool_result" * 2 + " assistant",
        [("exec_command", False), ("apply_patch", True)],
    ),
    "ag2_console_calls.txt": (
        "Cook" + " Keeper:tool_call Cook:tool_result Keeper" * 2,
        [("count_jars", False), ("count_jars", True)],
    ),
    "ag2_runtime.log": ("Cook system:system Keeper Keeper:tool_call tool:tool_result Keeper", [("count_jars", False)]),
    "langfuse_a2a_history.json": (
        "user desk:tool_call tool:tool_result user pilot:tool_call tool:tool_result pilot",
        [("transfer_to_agent", False), ("sound_depth", False)],
    ),
    "agent_framework_sibling_spans.jsonl": (
        "user Scout Scout:tool_call tool:tool_result user Guide",
        [("road_state", False)],
    ),
    "agents_sdk_old_handoff.json": (
        "user assistant:tool_call tool:tool_result Bus Agent",
        [("transfer_to_bus_agent", False)],
    ),
    "metagpt_silent_role.txt": ("Human Tide Coder", []),
    "openhands_think_twice.jsonl": ("user agent:thought agent:tool_call tool:tool_result", [("terminal", False)]),
    "crewai_verbose_console.log": (
        "user Beekeeper:thought Beekeeper:tool_call tool:tool_result Beekeeper",
        [("Hive Scale", False)],
    ),
    "queued_message.jsonl": ("user assistant:tool_call tool:tool_result " * 2 + "assistant", [("Bash", False)] * 2),
    "same_brief": (
        "user assistant:tool_call assistant:tool_call Skeptic 1 Auditor 1 tool:tool_result tool:tool_result assistant",
        [("Agent", False)] * 2,
    ),
    "instructions_as_messages.json": ("system:system user assistant", []),
    "messages_in_logs": ("user assistant", []),
    "otel_server_tool.json": ("user assistant:tool_call tool:tool_result assistant", [("code_interpreter", True)]),
    "otel_sys_both.json": ("system:system system:system user assistant", []),
    "otel_case.json": ("user Pilot user Pilot", []),
    "otel_compaction.json": ("user assistant", []),
    "otel_js_span_context.json": ("user assistant", []),
    "python_literal_indented.json": ("user sailor", []),
    "opencode_export.json": (
        "user plan:thought" + " plan:tool_call tool:tool_result" * 2 + " build",
        [("read", False), ("bash", True)],
    ),
    "pi_session.jsonl": ("user assistant assistant:tool_call tool:tool_result assistant", [("read", True)]),
    "cline_ui_messages.json": (
        "user assistant:thought assistant:tool_call assistant:tool_call tool:tool_result assistant user",
        [("readFile", None), ("execute_command", False)],
    ),
    "browser_use_history.json": (
        " ".join(["assistant:thought assistant:tool_call tool:tool_result"] * 2),
        [("click_element_by_index", True), ("done", False)],
    ),
}


def only_trace(*paths):
    [result] = read_paths(paths, ReadOptions())
    assert (result.status, result.warnings) == ("read", [])
    [reading] = result.readings
    return reading.trace


def speakers(trace):
    return " ".join(
        f"{turn.speaker}:{turn.kind}".removesuffix(":message") for turn in trace.turns if turn.kind != "log"
    )


def calls(trace):
    return [(call.tool, call.error) for call in trace.structure.calls]


def abandoned(trace):
    parts = [part for part in trace.structure.parts if part.kind == "abandoned"]
    return [[turn.text for turn in trace.turns[part.first_turn : part.last_turn + 1]] for part in parts]


@pytest.mark.parametrize("name", EXPECTED)
def test_who_says_and_calls_what(name):
    trace = only_trace(CASES / name)
    assert (speakers(trace), calls(trace)) == EXPECTED[name]


def test_texts_and_facts_of_the_cases():
    runtime = only_trace(CASES / "ag2_runtime.log")
    assert (runtime.system, runtime.task) == ("AG2", "How many plum jars are left?")
    assert runtime.turns[-1].text == "Four plum jars are left."
    assert only_trace(CASES / "instructions_as_messages.json").turns[0].text == "You read tide tables and never guess."
    assert "cut off" in only_trace(CASES / "otel_finish.json").turns[-1].text
    assert only_trace(CASES / "browser_use_history.json").outcome == "failure"
    assert "<function" not in "".join(turn.text for turn in only_trace(CASES / "swe_xml_calls.traj").turns)


def test_sub_agents_are_linked_by_their_results_or_by_their_meta_files(tmp_path):
    def said_by(*paths):
        return {turn.text: turn.speaker for turn in only_trace(*paths).turns if turn.kind == "message"}

    folder = CASES / "same_brief"
    assert said_by(*folder.rglob("*.jsonl"))["March is missing from the ledger."] == "Skeptic 1"
    (unfinished := tmp_path / "s.jsonl").write_text("\n".join((folder / "s-sub.jsonl").read_text().split("\n")[:3]))
    assert said_by(unfinished, folder / "s-sub")["March is missing from the ledger."] == "Skeptic 1"


def test_calls_written_in_any_list_of_messages(traces_of):
    [trace] = traces_of(
        [
            {"role": "user", "content": "Write <function=name> to call."},
            {"role": "assistant", "content": "So.\n<function=run>\n<parameter=command>ls</parameter>\n</function>"},
            {"role": "user", "content": "EXECUTION RESULT of [run]:\nbash: ls: command not found"},
            {"role": "assistant", "content": '<tool_call>{"name": "count", "arguments": {}}</tool_call>'},
            {"role": "user", "content": "<tool_response>4</tool_response>"},
            {"role": "assistant", "content": "<think>Four.</think>Four jars.", "reasoning_content": "Four."},
        ]
    )
    assert calls(trace) == [("run", True), ("count", False)]
    assert [turn.text for turn in trace.turns[-3:]] == ["4", "Four.", "Four jars."]


def test_printed_replies_in_any_log_of_requests(read_file):
    def logged(messages, reply):
        printed = f"ModelResponse(id='1', choices=[Choices(finish_reason=<Why.END: 'stop'>, message=Message(content={reply!r}, role='assistant'))])"  # noqa: E501
        return {"request": {"messages": messages}, "response": printed}

    asked = [{"role": "user", "content": "Jars?"}]
    more = [*asked, {"role": "assistant", "content": "Four <jars>."}, {"role": "user", "content": "Sure?"}]
    [reading] = read_file([logged(asked, "Four <jars>."), logged(more, "Yes.")]).readings
    assert [turn.text for turn in reading.trace.turns] == ["Jars?", "Four <jars>.", "Sure?", "Yes."]
    assert len(reading.former_ids) == 2


def claude_line(uuid, parent, role, content):
    return {
        "type": role,
        "uuid": uuid,
        "parentUuid": parent,
        "sessionId": "s",
        "message": {"role": role, "content": content},
    }


def test_a_claude_code_rewind_abandons_a_branch_and_parallel_calls_do_not(traces_of):
    def used(call_id):
        return [{"type": "tool_use", "id": call_id, "name": "Read", "input": {}}]

    def returned(call_id):
        return [{"type": "tool_result", "tool_use_id": call_id, "content": "ok"}]

    lines = [
        *(("u1", None, "user", "Count."), ("a1", "u1", "assistant", used("c1")), ("a2", "a1", "assistant", used("c2"))),
        *(
            ("r1", "a1", "user", returned("c1")),
            ("r2", "a2", "user", returned("c2")),
            ("a3", "r1", "assistant", "Four."),
        ),
        *(("u2", "a3", "user", "Eat them."), ("a4", "u2", "assistant", "Eaten.")),
        *(("u3", "a3", "user", "Keep them."), ("a5", "u3", "assistant", "Kept.")),
    ]
    [trace] = traces_of([claude_line(*line) for line in lines])
    assert abandoned(trace) == [["Eat them.", "Eaten."]]


def test_the_rewinds_of_other_agents(traces_of):
    said = [("user", "Count."), ("assistant", "Four."), ("user", "Eat."), ("assistant", "Eaten."), ("user", "Keep.")]
    messages = [{"role": role, "content": text} for role, text in said]
    codex = [{"type": "response_item", "payload": {"type": "message", **message}} for message in messages]
    codex.insert(4, {"type": "event_msg", "payload": {"type": "thread_rolled_back", "num_turns": 1}})
    pi = [{"type": "session", "id": "s", "cwd": "/"}] + [
        {"type": "message", "id": f"e{n}", "parentId": parent, "message": messages[n]}
        for n, parent in enumerate([None, "e0", "e1", "e2", "e1"])
    ]
    gemini = [{"sessionId": "s", "projectHash": "p"}] + [
        {"id": f"m{n}", "type": "user" if role == "user" else "gemini", "content": text}
        for n, (role, text) in enumerate(said)
    ]
    gemini.insert(5, {"$rewindTo": "m2"})
    opencode = {
        "info": {"revert": {"messageID": 2}},
        "messages": [
            {"info": {"id": n, "role": role}, "parts": [{"type": "text", "text": text}]}
            for n, (role, text) in enumerate(said[:4])
        ],
    }
    assert [abandoned(traces_of(data)[0]) for data in (codex, pi, gemini, opencode)] == [[["Eat.", "Eaten."]]] * 4


def test_messages_that_a_tracer_cut_short_keep_what_is_whole(read_file):
    def message(role, text):
        return {"role": role, "parts": [{"type": "text", "content": text}]}

    def span(number, sent, reply):
        attributes = {"gen_ai.operation.name": "chat", "gen_ai.input.messages": sent, "gen_ai.output.messages": reply}
        return {
            "name": "chat",
            "trace_id": "a",
            "span_id": f"{number}",
            "start_time": f"2025-01-01T00:00:0{number}",
            "attributes": attributes,
        }

    asked, answer = message("user", "How many jars?"), message("assistant", "Four jars are left.")
    result = read_file(
        [
            span(1, json.dumps([asked]), json.dumps([answer])),
            span(2, json.dumps([asked, answer])[:-12], json.dumps([message("assistant", "And two pots.")])[:-9]),
        ]
    )
    assert [turn.text for turn in result.readings[0].trace.turns] == [
        "How many jars?",
        "Four jars are left.",
        "And two p",
    ]
    assert ["cut some messages short" in warning for warning in result.warnings] == [True]


def test_a_refusal_proposes_a_mapping_or_a_pattern_that_works(refusal_of, traces_of):
    log = [{"n": "a1", "by": {"nick": who}, "said": f"{who} counts the jars."} for who in ("Cook", "Keeper", "Cook")]
    proposed = refusal_of({"log": log}).partition("may fit: ")[2]
    [mapped] = traces_of({"log": log}, mapping=mapping_from(proposed.encode()))
    text = "=== Cook ===\nJars?\n=== Keeper ===\nFour.\n=== Cook ===\nSure?\n=== Keeper ===\nYes.\n"
    [cut] = traces_of(text, turn_pattern=refusal_of(text).partition("may fit: ")[2])
    assert (speakers(mapped), speakers(cut)) == ("Cook Keeper Cook", "Cook Keeper Cook Keeper")
