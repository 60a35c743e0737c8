"""What somebody meets who works alone, on a small screen, with a server that comes and goes."""

import json

import pytest
from playwright.sync_api import expect

from masft_core import Project
from masft_core.access.traces import set_deleted
from masft_core.runtime.session import FolderSession
from tests.browser.reviewing import new_trace, open_review, press, saved, select
from tests.support import LEAD, add_review, add_trace, apply, change

UNREAD = "File has not been read yet. Read it first before writing to it."


@pytest.fixture
def page(new_page):
    return new_page(viewport={"width": 1280, "height": 720})


@pytest.fixture(scope="module")
def airline(common_server, corpus):
    rows = Project(common_server.folder).import_traces(corpus.parent / "cases" / "airline_4_trials.json.gz")
    return rows.set_index("name")["trace_id"]


def coding_session(refused_edits):
    """The lines of a Claude Code session in which each sub-agent has so many edits refused."""
    lines = []

    def say(role, content, agent=None):
        parent = next((line["uuid"] for line in reversed(lines) if line.get("agentId") == agent), None)
        line = {"type": role, "uuid": f"u{len(lines)}", "parentUuid": parent, "sessionId": "s"}
        lines.append(
            line | {"isSidechain": bool(agent), "agentId": agent, "message": {"role": role, "content": content}}
        )

    def call(tool, arguments, agent=None):
        say("assistant", [{"type": "tool_use", "id": f"c{len(lines)}", "name": tool, "input": arguments}], agent)
        return f"c{len(lines) - 1}"

    def answer(call_id, text, agent=None, is_error=False):
        say("user", [{"type": "tool_result", "tool_use_id": call_id, "content": text, "is_error": is_error}], agent)

    say("user", "Translate the manual.")
    answer(call("Bash", {"command": "ls doc"}), "ls: doc: No such file or directory", is_error=True)
    for number, edits in enumerate(refused_edits):
        agent, prompt = f"a{number}", f"Translate chapter {number}."
        task = call("Task", {"prompt": prompt, "subagent_type": "general-purpose"})
        say("user", prompt, agent)
        for edit in range(edits):
            call_id = call("Edit", {"file_path": f"docs/{number}-{edit}.md"}, agent)
            answer(call_id, f"<tool_use_error>{UNREAD}</tool_use_error>", agent, is_error=True)
        answer(task, f"Chapter {number} is done.")
    return "\n".join(map(json.dumps, lines))


def test_the_commonest_error_is_on_the_first_screen_and_leads_to_its_turns(page, common_server, tmp_path):
    (file := tmp_path / "session.jsonl").write_text(coding_session([4, 3, 3, 3]))
    [trace] = Project(common_server.folder).import_traces(file)["trace_id"]
    open_review(page, common_server, trace, None)
    errors = page.get_by_label("Failed calls")
    expect(errors).to_contain_text(f"✕ 13×{UNREAD}Edit in 4 sub-agents")
    expect(errors).to_be_in_viewport()
    errors.get_by_role("button", name="All 14 errors").click()
    links = errors.get_by_role("listitem").first.locator(".mr-related button")
    expect(links).to_have_count(13)
    links.last.click()
    last = page.locator(f'[data-turn="{links.last.text_content()}"]')
    expect(last).to_be_in_viewport()
    expect(last).to_contain_text(UNREAD)


def test_a_sample_is_read_without_a_name_and_the_first_tag_stays_in_sight(page, server):
    with FolderSession(server.folder) as session:
        for number in range(31):
            text = "\n".join(f"Line {line} of run {number}." for line in range(90))
            add_review(session, add_trace(session, f"run {number}", [text]), "judge:m", ["FM-3.1"], source="model")
    page.goto(server.url)
    page.get_by_role("button", name="Read 30 at random").click()
    expect(page.locator(".mr-position")).to_have_text("1 of 30")
    expect(page.get_by_role("tab", name="Suggested")).to_be_hidden()
    page.locator(".mr-scroll").evaluate("(element) => element.scrollBy(0, 1500)")
    select(page, (0, "Line 80"))
    press(page, "1 3")
    page.keyboard.type("ann\n")
    expect(page.locator("mark[data-tags]")).to_be_in_viewport()
    expect(page.locator(".mr-position")).to_have_text("1 of 30")
    expect(page.get_by_role("tab", name="Suggested")).to_be_hidden()
    press(page, "f")
    expect(page.get_by_role("tab", name="Suggested")).to_be_visible()
    reviews = Project(server.folder).table("reviews", source="human")
    assert reviews[["annotator", "round"]].to_numpy().tolist() == [["ann", "sample-1"]]


def test_every_mode_stays_in_reach_and_a_result_is_its_callers(page, common_server, airline):
    trace = airline["airline task 0 trial 0"]
    [(caller, result)] = (
        Project(common_server.folder)
        .sql(f"SELECT agent, result_turn FROM calls WHERE trace_id = '{trace}' ORDER BY turn LIMIT 1")
        .to_numpy()
    )
    open_review(page, common_server, trace, turn=result)
    press(page, "b Enter y")
    expect(page.locator(".mr-finish")).not_to_contain_text("no failures")
    expect(page.locator(".mr-blame .mr-warning")).to_have_count(0)
    press(page, "x 1 1 j x 2 1 B Enter u 2 1")
    expect(page.locator(".mr-review")).to_contain_text("FM-2.1 is tagged and marked unsure")
    assert [row["agent"] for row in saved(page, common_server, "labels", trace, mode="FM-1.1")] == [caller]
    for keys in ("", "V"):
        press(page, keys)
        expect(page.locator(".mr-pair-heads")).to_be_visible(visible=bool(keys))
        expect(page.locator(".mr-mode-list .mr-mode")).to_have_count(14)
        for mode in page.locator(".mr-mode-list .mr-mode").all():
            expect(mode).to_be_in_viewport(ratio=0.9)
    expect(page.locator(".mr-turn.is-cursor")).to_have_attribute("data-kind", "tool_call")


def test_own_codes_take_neither_the_names_nor_the_place_of_the_modes(page, server, corpus):
    rows = Project(server.folder).import_traces(corpus.parent / "cases" / "airline_4_trials.json.gz")
    trace = rows["trace_id"].iloc[0]
    with FolderSession(server.folder, actor=LEAD) as session:
        for number in range(6):
            apply(session, change(trace, "add_open_code", name=f"A code with a long name, number {number}"))
    open_review(page, server, trace, turn=2)
    press(page, "b Enter x 1 1 j x 2 1 B Enter u 2 1")
    assert page.locator(".mr-mode-list .mr-mode-name").last.bounding_box()["width"] > 80
    press(page, "V")
    expect(page.locator(".mr-pair-heads")).to_be_visible()
    for mode in page.locator(".mr-mode-list .mr-mode").all():
        expect(mode).to_be_in_viewport(ratio=0.9)


def test_reviews_are_said_to_agree_only_on_what_both_speak_of(page, common_server):
    trace = new_trace(common_server, "a cause alone", ["one", "two"])
    with FolderSession(common_server.folder) as session:
        add_review(session, trace, "colleague", [], ("A", 0), modes_covered=())
    open_review(page, common_server, trace)
    press(page, "f")
    saved(page, common_server, "reviews", trace)
    press(page, "c")
    expect(page.locator(".mr-lists")).to_contain_text("No two reviews speak of the same thing.")
    press(page, "b Enter")
    expect(page.locator(".mr-lists")).to_contain_text("They agree on the cause.")


def test_the_reference_and_the_other_runs_come_back_with_the_server(page, common_server, airline):
    for route in ("siblings", "reference"):
        page.route(f"**/api/review/{route}", lambda route: route.abort())
    open_review(page, common_server, airline["airline task 1 trial 0"])
    expect(page.locator(".mr-dock")).to_contain_text("The server is not answering.")
    press(page, "V")
    expect(page.locator(".mr-notice")).to_contain_text("The server is not answering.")
    page.unroute_all()
    expect(page.locator(".mr-dock")).to_contain_text("Expected actions")
    expect(page.locator(".mr-siblings button")).to_have_count(4)


def test_the_next_trace_is_never_one_that_was_just_deleted(page, common_server):
    first, second, _ = (new_trace(common_server, name, [name]) for name in ("before", "deleted", "after"))
    with page.expect_response(lambda answer: answer.url.endswith("/review") and second in answer.request.post_data):
        open_review(page, common_server, first)
    with FolderSession(common_server.folder) as session:
        session.call(set_deleted, [second], True)
    press(page, "n")
    expect(page.locator(".mr-header h1")).to_have_text("after")
    expect(page.locator(".mr-notice")).to_contain_text("“deleted” was deleted")
