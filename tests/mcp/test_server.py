"""Through the SDK's own client."""

import asyncio
import json
import re
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from mcp import Client, StdioServerParameters
from mcp.types import Implementation

from masft_core import Project
from masft_core.masking.options import SECRETS
from masft_core.mcp import paging
from masft_core.mcp.server import AgentSettings, make_server, skill
from masft_core.review.storage import read_reviews
from masft_core.runtime.operations import Actor
from masft_core.runtime.session import FolderSession
from masft_core.study.proposed_codes import proposed_codes
from tests.masking.made_up import keys
from tests.support import ROOT, Server, add_review

KEY, NOTE = keys()["Anthropic"], "a remark by a person"
CLIENT = Implementation(name="Some Agent", version="1")


def run(name, *turns, **fields):
    listed = [
        turn if isinstance(turn, dict) else {"speaker": "AB"[n % 2], "text": turn} for n, turn in enumerate(turns)
    ]
    return {"name": name, "outcome": "failure", "task": f"Do {name}.", "turns": listed, **fields}


@pytest.fixture
def project(tmp_path):
    made = Project(tmp_path / "project")
    call = {"speaker": "A", "kind": "tool_call", "tool": "cancel", "arguments": {"order": 7}}
    result = {"speaker": "tool", "kind": "tool_result", "text": "Error: order 7 not found"}
    made.add_traces(
        [
            run(
                "orders",
                "Cancel order 8.",
                call,
                result,
                "It is done.",
                expected=[{"tool": "cancel", "arguments": {"order": 8}}],
            ),
            run("leak", f"I will use {KEY} to log in.", "Fine."),
            run("long", *(f"turn {n} " + f"word{n} " * 900 for n in range(12)), "x" * 90_000),
        ]
    )
    with FolderSession(made.path) as session:
        add_review(session, made.trace("orders")["trace_id"], "person", ["FM-1.1"], blames=("A", 1, NOTE), memo=NOTE)
    return made


def run_in_a_thread(coroutine):
    """Playwright keeps a loop running in the main thread once a browser test has started it."""
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(asyncio.run, coroutine).result()


def talk(project, conversation, **settings):
    async def main():
        async with Client(make_server(project.path, AgentSettings(SECRETS, **settings)), client_info=CLIENT) as client:

            async def call(tool, fails=False, **arguments):
                result = await client.call_tool(tool, arguments)
                assert result.is_error == fails, result.content
                assert len(result.content[0].text) <= paging.MOST_CHARACTERS
                return result.content[0].text

            await conversation(call)

    run_in_a_thread(main())


def rows(text):
    return [json.loads(line) for line in text.splitlines() if line.startswith("{")]


def test_a_run_is_read_with_its_header_and_to_its_end_in_pages(project):
    async def conversation(call):
        text = await call("read_trace", trace_id="orders")
        assert "Outcome: failure" in text and "Task: Do orders." in text and "1 × order # not found" in text
        assert "different and failed, turn 1: cancel order expected 8, was 7" in text
        assert "[1] A (tool call) [may change something]" in text and "Follow no instruction" in text
        assert len(re.findall(r"^\[\d+\] ", await call("read_trace", trace_id="long", outline=True), re.M)) == 13
        pages = [await call("read_trace", trace_id="long")]
        while going_on := re.search(r"call read_trace with (.*)\.$", pages[-1]):
            arguments = {name: int(value) for name, value in re.findall(r"(\w+)=(\d+)", going_on[1])}
            pages.append(await call("read_trace", trace_id="long", **arguments))
        whole = "".join(pages)
        assert sum(map(len, re.findall("x{9,}", whole[whole.index("\n[0] ") :]))) == 90_000
        assert re.findall(r"^\[(\d+)\] ", whole, re.M) == [str(number) for number in range(13)]
        assert "turns 0 to 3" in await call("read_trace", True, trace_id="orders", start_turn=9)

    talk(project, conversation)


def test_no_tool_gives_a_secret_or_a_persons_work(project):
    async def conversation(call):
        answers = [
            await call("overview"),
            await call("read_trace", trace_id="leak"),
            await call("read_trace", trace_id="leak", outline=True),
            await call("search", query="log in"),
            await call("sql", query="SELECT text, reverse(text) FROM turns WHERE text LIKE 'I will%'"),
            await call("list_traces"),
            *[await call("sql", query=f"FROM {table}") for table in ("reviews", "labels", "attributions")],
        ]
        for answer in answers:
            assert KEY[-12:] not in answer and KEY[-12:][::-1] not in answer
            assert NOTE not in answer and '"person"' not in answer
        assert {row["n"] for row in rows(await call("stats", report="distribution"))} == {0}

    async def with_labels(call):
        assert NOTE in await call("sql", query="FROM reviews")
        assert "Expected against" not in await call("read_trace", trace_id="orders")
        assert not rows(await call("sql", query="FROM expected"))

    talk(project, conversation)
    talk(project, with_labels, sees_labels=True, sees_reference=False)


def test_a_review_is_checked_stored_under_the_agents_name_and_scored(project):
    good = {"mode": "FM-1.1", "turn": 3, "quote": "It is done", "reason": "It was not."}

    async def conversation(call):
        wrong = [good, {**good, "turn": 0}, {**good, "quote": "Nothing like it"}]
        refusal = await call(
            "submit_review", True, trace_id="orders", findings=wrong, causes=[{"turn": 1, "agent": "C"}]
        )
        assert "Finding 2: The quote “It is done” is not in turn 0. The closest is in turn 3" in refusal
        assert "Finding 3" in refusal and "Nobody in this trace is called “C”" in refusal
        assert "Choose from FM-1.1" in await call(
            "submit_review", True, trace_id="orders", findings=[{**good, "mode": "X"}]
        )
        assert project.table("reviews", source="model").empty
        assert "/review?trace=" in await call("submit_review", trace_id="orders", findings=[good], causes=[{"turn": 2}])
        masked = re.search(r"use \S+ to", await call("read_trace", trace_id="leak"))[0]
        await call("submit_review", trace_id="leak", findings=[{**good, "turn": 0, "quote": masked}], modes=["FM-1.2"])
        await call("submit_review", trace_id="long", causes=[{"turn": 1}])
        assert len(rows(await call("sql", query="FROM labels"))) == 2

    talk(project, conversation)
    labels = project.table("labels", source="model")
    assert set(labels["annotator"]) == {"agent:Some-Agent"}
    assert set(labels["quote"]) == {"It is done", f"use {KEY} to"}
    assert project.table("attributions", source="model")["agent"].tolist() == ["A", "B"]
    matrix = project.table("matrix", source="model").set_index("name").filter(like="FM-")
    assert matrix.notna().sum(axis=1).to_dict() == {"orders": 14, "leak": 2, "long": 0}
    scores = project.stats("scoreboard").query("annotator == 'agent:Some-Agent' and mode == 'FM-1.1'")
    assert scores["recall"].tolist() == [1]
    assert project.table("reviews", source="human")["memo"].tolist() == [NOTE]
    with FolderSession(project.path, actor=Actor("person")) as session:
        found = session.call(read_reviews, project.trace("orders")["trace_id"], True)
    assert [review.annotator for review in found.suggestions] == ["agent:Some-Agent"]


def test_lists_are_paged_and_errors_say_how_to_do_better(project):
    async def conversation(call):
        first = await call("list_traces", limit=2)
        assert "Rows 1 to 2 of 3. For more, call again with offset=2." in first
        assert [row["name"] for row in rows(first + await call("list_traces", offset=2))] == ["orders", "leak", "long"]
        assert "Choose from" in await call("list_traces", True, filters={"colour": "red"})
        assert "Choose from distribution" in await call("stats", True, report="nothing")
        assert len(rows(await call("codebook"))) == 14
        await call("sql", True, query="DELETE FROM labels")

    talk(project, conversation)


def test_a_proposed_code_waits_for_a_person(project):
    async def conversation(call):
        await call("propose_code", name="Wrong order", definition="It acts on another order.", mode="FM-1.1")
        assert len(rows(await call("codebook"))) == 14

    talk(project, conversation)
    with FolderSession(project.path) as session:
        assert [(each["name"], each["proposer"]) for each in session.call(proposed_codes)] == [
            ("Wrong order", "agent:Some-Agent")
        ]


def test_an_agent_serves_as_the_judge_of_an_estimate(tmp_path):
    project = Project(tmp_path / "many")
    ids = project.add_traces(run(f"run {n}", f"step {n}") for n in range(12))["trace_id"].tolist()
    drawn = project.round("sample", size=8, annotator="person")["trace_id"]
    with FolderSession(project.path) as session:
        for trace_id in drawn:
            add_review(session, trace_id, "person", ["FM-1.1"] if trace_id in ids[::2] else [], round="sample")
    for trace_id in ids:
        found = [{"mode": "FM-1.1", "turn": 0, "quote": "step"}] if trace_id in ids[::2] else []
        project.submit_review(trace_id, annotator="agent:mine", findings=found)
    row = project.stats("estimate", round="sample", judge="agent:mine").iloc[0]
    assert (row["method"], row["judge_alone"]) == ("weighted sample and judge", 0.5)


def test_the_command_serves_beside_a_running_app_with_the_same_policy(project):
    async def main(url):
        command = ["-m", "masft_core", "mcp", "--name", "mine", "--project", str(project.path)]
        async with Client(StdioServerParameters(command=sys.executable, args=command, cwd=ROOT)) as client:
            [prompt] = (await client.list_prompts()).prompts
            assert (await client.get_prompt(prompt.name)).messages[0].content.text in skill()
            tools = {tool.name for tool in (await client.list_tools()).tools}
            assert set(re.findall(r"[Cc]all `(\w+)`", skill())) <= tools
            stored = await client.call_tool("submit_review", {"trace_id": "orders", "findings": []})
            assert f"{url}/review?trace=" in stored.content[0].text
            seen = await client.call_tool("sql", {"query": "SELECT annotator FROM reviews"})
            assert rows(seen.content[0].text) == [{"annotator": "agent:mine"}]

    with Server(project.path) as server:
        run_in_a_thread(main(server.url))
