import csv
import json
import random
from collections import Counter

import pytest

from masft_core.errors import MasftError
from masft_core.formats.base import Document
from masft_core.formats.pipeline import ReadOptions, read_paths
from masft_core.formats.readers import FORMATS

FOLDERS = {
    "atif": {"atif"},
    "autogen_agentchat": {"autogen"},
    "claude_code": {"claude-code"},
    "crewai": {"crewai"},
    "inspect_ai": {"inspect"},
    "langfuse": {"langfuse"},
    "langgraph_state": {"langgraph"},
    "langsmith": {"langsmith"},
    "openai_chat": {"openai-chat", "mini-swe-agent"},
    "openai_responses": {"openai-responses"},
    "openmanus": {"openmanus"},
    "otel_other": {"otel"},
    "otlp_json": {"otel"},
    "swe_agent": {"swe-agent"},
    "tau_bench": {"tau-bench"},
}


def readings(path):
    (result,) = read_paths([path], ReadOptions())
    return result.readings


@pytest.mark.parametrize("folder", FOLDERS)
def test_files_have_the_traces_turns_and_speakers_of_the_manifest(corpus, folder):
    with (corpus / "manifest.tsv").open(encoding="utf-8") as file:
        rows = csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE)
        rows = [row for row in rows if row["path"].startswith(folder + "/")]
    assert rows
    for row in rows:
        (result,) = read_paths([corpus / row["path"]], ReadOptions())
        traces = [reading.trace for reading in result.readings]
        turns = [turn for trace in traces for turn in trace.turns]
        assert result.format in FOLDERS[folder], row["path"]
        assert len(traces) == int(row["traces"] or len(traces)), row["path"]
        assert len(turns) >= int(row["turns"] or 1), row["path"]
        assert set(filter(None, row["speakers"].split(";"))) <= {turn.speaker for turn in turns}, row["path"]
        assert len({trace.name for trace in traces}) == len({trace.trace_id for trace in traces}) == len(traces)


@pytest.mark.parametrize(
    ("path", "calls", "messages"),
    [
        ("otel_other/openai_agents_genai_live_spans.json", 5, 6),  # the history gives each call another id
        ("otel_other/jaeger_helm_genai.json", 1, 2),  # each model call is traced twice
        ("otlp_json/tempo_batches_genai.json", 1, 2),
        ("otel_other/any_agent_openai.json", 2, 2),
        ("langsmith/top_customers.jsonl", 3, 2),  # one tool is timed after the call that read its result
        ("langsmith/albums_tracks.jsonl", 3, 2),
        ("langfuse/claude-agent-2025-12-22.json", 2, 3),
        ("langfuse/langgraph-python-2025-08-22.json", 1, 3),
        ("langfuse/qa_chatbot.json", 0, 3),
        ("autogen_agentchat/tools_team_state.json", 2, 2),
    ],
)
def test_resent_history_appears_once(corpus, path, calls, messages):
    (reading,) = readings(corpus / path)
    kinds = Counter(turn.kind for turn in reading.trace.turns)
    assert (kinds["tool_call"], kinds["tool_result"], kinds["message"]) == (calls, calls, messages)


@pytest.mark.parametrize(
    ("path", "outcomes"),
    [
        ("inspect_ai/popularity.json", {"success": 2, "failure": 1}),
        ("tau_bench/retail_failed.json", {"failure": 29}),
        ("swe_agent/missing_colon.traj", {"unknown": 1}),
        ("openai_chat/mini_swe_astropy.traj.json", {"unknown": 1}),
        ("openmanus/mast_gaia_planning.log", {"unknown": 1}),
        ("crewai/news_crew_log.json", {"unknown": 5}),
        ("crewai/old_2024_output.log", {"unknown": 9}),
    ],
)
def test_runs_and_their_outcomes(corpus, path, outcomes):
    assert Counter(reading.trace.outcome for reading in readings(corpus / path)) == outcomes


def slots(value):
    for key, item in value.items() if isinstance(value, dict) else enumerate(value):
        yield value, key
        if isinstance(item, dict | list):
            yield from slots(item)


@pytest.mark.parametrize(
    "path",
    [
        "atif/terminus2_part1.json",
        "autogen_agentchat/tools_team_state.json",
        "inspect_ai/popularity.json",
        "langfuse/claude-agent-2025-12-22.json",
        "openai_responses/storymachine_items.json",
        "otel_other/openai_agents_genai_live_spans.json",
        "swe_agent/humanevalfix_0.traj",
        "tau_bench/airline_single.json",
    ],
)
def test_odd_fields_do_not_lose_the_file(corpus, path):
    text, chance, kept = (corpus / path).read_text(encoding="utf-8"), random.Random(path), 0
    for _ in range(30):
        document = Document(path, data=json.loads(text))
        for holder, key in chance.sample(list(slots(document.data)), 3):
            holder[key] = chance.choice([None, "", "x", 7, float("nan"), True, [], {}, [None], [[]], {"a": {}}])
        try:
            kept += any(list(known.read(document)) for known in FORMATS if known.detect(document))
        except MasftError:
            continue
    assert kept >= 25
