"""The ids that release 1.2 gave to files that are now read differently."""

from pathlib import Path

import pytest

from masft_core.formats.pipeline import ReadOptions, read_paths

CASES = Path(__file__).parents[1] / "readers/cases/misread"
IDS = {
    "ag2_console_calls.txt": ["taa501d1b481f6a65ce4"],
    "ag2_runtime.log": ["t8ffb0497474596b4fbd"],
    "agent_framework_sibling_spans.jsonl": ["t67342ce10d1b2bc3166"],
    "agents_sdk_old_handoff.json": ["tba82b2efec436d576ef"],
    "codex_code_mode.jsonl": ["t69f40ac1e7540526f34"],
    "crewai_verbose_console.log": ["t2c218466248833ae7fa"],
    "instructions_as_messages.json": ["tf0bb28e5ce76b95c7b2"],
    "langfuse_a2a_history.json": ["t2301c7625324ddd1dfb"],
    "messages_in_logs": ["t1fe3558f88c89a6863c"],
    "metagpt_silent_role.txt": ["t17f2fca0acec7c5efb3"],
    "openhands_think_twice.jsonl": ["t4d48e025a21c5749a28"],
    "otel_case.json": ["t585f939621170ce8f2f", "t77b9afa72d2f16dae1f"],
    "otel_compaction.json": ["tf01f645f4f0d1e925f8"],
    "otel_finish.json": ["tead5ffb73f9eb0cfe2d"],
    "otel_server_tool.json": ["td546b94ada3ed12dccd"],
    "otel_sys_both.json": ["t5e9f6801ae73a792866"],
    "queued_message.jsonl": ["tcf1f30188bd633cb5da"],
    "same_brief": ["t6fd3dafbf2403430e97"],
    "swe_xml_calls.traj": ["t58101ae194c8bd3a9f6"],
}


@pytest.mark.parametrize("name", IDS)
def test_each_id_is_the_run_s_own_or_leads_to_it(name):
    [result] = read_paths([CASES / name], ReadOptions())
    [reading] = result.readings
    assert set(IDS[name]) <= {reading.trace.trace_id, *reading.former_ids}
