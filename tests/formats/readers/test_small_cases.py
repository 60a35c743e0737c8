"""A small file for each fault. Those that a library wrote are read in place; the others are in `cases/`."""

import json
from pathlib import Path

import pytest

from masft_core.formats.pipeline import ReadOptions, read_paths

OURS = Path(__file__).parent / "cases"

TWO_CALLS = "{0}, {0} count_jars, result, {0} count_jars, error, {0}"
THREE_STEPS = ", ".join(f"assistant, assistant python_interpreter, {end}" for end in ("result", "error", "result"))
MAIN = "ClaudeAgentSDK.query"
OUTLINES = {
    "gemini_cli_stream.jsonl": "user, assistant count_jars, result, assistant",
    "gemini_cli_session.json": "user, gemini thought, gemini, gemini count_jars, result, gemini",
    "codex_rollout.jsonl": "system, user, assistant shell, result, log, user, assistant",
    "codex_exec.jsonl": "assistant thought, assistant shell, result, assistant",
    "claude_agent_sdk_spans.json": f"user>{MAIN}, {MAIN}, {MAIN} Agent, counter Bash, result, result, "
    f"{MAIN}, {MAIN} Agent, labeller Bash, result, result, {MAIN}",
    "openai_agents_handoff_spans.json": "user>cook, cook, cook>keeper, keeper",
    "agentrx_magentic.json": "human, Orchestrator thought, Orchestrator>WebSurfer, WebSurfer, Orchestrator>Assistant, "
    "Assistant, Orchestrator",
    "sharegpt_tools.json": "human, gpt count_jars, result, gpt",
    "phoenix_spans.csv": "user, assistant",
    "openhands_events.json": "user, agent thought, agent run, result, agent",
    "adk_session.json": "user, cook transfer_to_agent, result, keeper",
    "smolagents_messages.json": f"system, user, {THREE_STEPS}",
    "smolagents_run_result.json": f"user, {THREE_STEPS}",
    "otlp_logs.json": "system, user, " + TWO_CALLS.format("assistant"),
    "pydantic_ai_messages.json": "system, user, " + TWO_CALLS.format("assistant"),
    "strands_session": "user, " + TWO_CALLS.format("assistant"),
    "zipkin_error.json": "system, user>pantry_keeper, " + TWO_CALLS.format("pantry_keeper"),
    "camel_memory.json": "system, Cook, Pantry Keeper count_jars, result, Pantry Keeper",
}


@pytest.fixture
def case(request):
    def case(name):
        path = (
            OURS / name if (OURS / name).exists() else request.getfixturevalue("corpus").parent / "cases/small" / name
        )
        [result] = [result for result in read_paths([path], ReadOptions()) if result.readings]
        return result

    return case


def outline(trace):
    failed = {call.result_turn for call in trace.structure.calls if call.error}
    tools = {call.turn: call.tool for call in trace.structure.calls}
    for number, turn in enumerate(trace.turns):
        if turn.kind == "message":
            yield f"{turn.speaker}>{turn.recipient}" if turn.recipient else turn.speaker
        elif turn.kind == "tool_result":
            yield "error" if number in failed else "result"
        else:
            yield turn.kind if turn.kind in ("system", "log") else f"{turn.speaker} {tools.get(number, turn.kind)}"


@pytest.mark.parametrize("name", OUTLINES)
def test_who_says_and_calls_what(case, name):
    result = case(name)
    assert [", ".join(outline(reading.trace)) for reading in result.readings] == [OUTLINES[name]]
    assert result.warnings == []


@pytest.mark.parametrize(
    ("name", "turn", "text"),
    [
        ("codex_rollout.jsonl", 4, "The turn was aborted: interrupted"),
        ("openai_agents_handoff_spans.json", 2, "Handoff from cook to keeper\nError: no details recorded"),
        ("escaped_tool_result.json", 2, '{"town": "東京", "shop": "fermé"}'),
        ("otel_error_type.json", 2, "Error: ShelfLockedError"),
        ("zipkin_error.json", 6, "Error: the quince shelf is locked"),
        ("sharegpt_tools.json", 1, 'count_jars(kind="plum")'),
        ("inspect_retried.eval", 0, "Error in attempt 1: RuntimeError('the pantry door jammed')"),
    ],
)
def test_what_a_turn_says(case, name, turn, text):
    assert case(name).readings[0].trace.turns[turn].text == text


def test_the_task_is_what_the_person_typed(case):
    assert case("codex_rollout.jsonl").readings[0].trace.task == "How many jars of plum jam are left?"


def test_a_policy_and_feedback_are_reference_data(case):
    assert case("tau2_policy.json").readings[0].reference == {"Policy": "Never give away the last jar."}
    mlflow = case("mlflow_trace.json")
    assert mlflow.readings[0].reference == {
        "Expected answer": "Four plum and two quince.",
        "Feedback on “correct” by rater-1 (human)": "false\nIt gave up on the quince.",
    }
    assert "not as reviews" in mlflow.warnings[0]


def judged(result):
    return [
        (reading.trace.outcome, each.source, list(each.verdicts), [(a.agent, a.turn) for a in each.attributions])
        for reading in result.readings
        for each in reading.annotations
        if each.credit
    ]


def test_labels_come_along_and_injected_failures_are_no_human_s(case):
    steps = [("failure", "human", [], [("assistant", 4)]), ("success", "human", [], [])]
    assert judged(case("agentprocessbench.jsonl")) == steps
    critical = case("agenterrorbench_unified.json")
    assert judged(critical) == [("failure", "human", [], [("assistant", 3)])]
    assert critical.readings[0].trace.meta["task_id"] == "toy_001"
    injected = case("aegis.jsonl")
    assert judged(injected) == [("failure", "model", ["reasoning-action-mismatch"], [("Solver", None)])] * 2
    assert "FM-2.6" not in str([(reading.trace, reading.reference) for reading in injected.readings])


def test_a_key_that_names_another_system_is_reported(case):
    assert any("“mas_name” and “trace.key” disagree" in text for text in case("mast_key_mismatch.json").warnings)


def test_each_file_keeps_the_ids_that_the_first_release_gave_it(corpus):
    for name, listed in json.loads((OURS / "first_ids.json").read_text()).items():
        first = set(listed.split())
        found = [r for result in read_paths([corpus.parent / "cases" / name], ReadOptions()) for r in result.readings]
        # The id of the Gemini stream left out its calls, so it only leads to the run.
        if len(found) == len(first) and name != "small/gemini_cli_stream.jsonl":
            assert {reading.trace.trace_id for reading in found} == first, name
        else:
            assert [{reading.trace.trace_id, *reading.former_ids} >= first for reading in found] == [True], name
