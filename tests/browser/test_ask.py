import re

import pytest
from playwright.sync_api import expect

from masft_core import Project
from masft_core.review.coverage import IN_VIEW
from masft_core.runtime.session import FolderSession
from tests.assist.chat_server import CLEAN, ChatServer, finding
from tests.browser.reviewing import saved
from tests.support import ALL_MODES, add_review, add_trace

CODE = "OC-cancels"


def respond(request):
    """It says yes where a flight is cancelled, until the question says "never"."""
    instructions, material = (message["content"] for message in request["messages"])
    if "numbered notes" in instructions:
        return {
            "codes": [{"name": "Hasty", "definition": "Did it cancel in haste?", "mode": "FM-1.1", "notes": [1, 2]}]
        }
    line = re.search(r"^[^<\n]{10,120}cancel[^\n]{0,80}", material.partition("turn 2,")[2], re.MULTILINE)
    if not line or "never cancel" in instructions:
        return CLEAN
    return finding(line[0], "WRONG" if "WRONG" in instructions else CODE, turn=2)


@pytest.mark.thorough
def test_from_a_question_to_its_corrected_share(server, page, corpus):
    project = Project(server.folder)
    project.import_traces(corpus.parent / "cases" / "airline_4_trials.json.gz")

    def click(name):
        page.get_by_role("button", name=re.compile(name)).first.click()

    def see(text):
        expect(page.get_by_text(re.compile(text)).first).to_be_visible()
        expect(page.locator("[data-test-script-state=notRunning]")).to_be_visible()

    def step(name):
        page.get_by_text(name, exact=True).click()

    with ChatServer() as chat:
        chat.respond = respond
        page.goto(f"{server.url}/ask?annotator=annotator-1")
        see("A short name")
        page.get_by_role("textbox", name="A yes-or-no question").fill("Did the agent offer to cancel?")
        page.get_by_role("textbox", name="A short name").fill("Cancels")
        click("Add the question")
        page.get_by_role("textbox", name="Base URL").fill(chat.url)
        page.get_by_role("textbox", name="Model").fill("small")
        click("Try it on 10")
        see("The text of 10 traces goes to small")
        click("Send")
        for left in range(10, 0, -1):
            see(f"^{left} to go")
            page.keyboard.press("d" if page.get_by_text("The judge says yes").count() else "a")
        see("The judge differs from the labels on [1-9]")
        click("^Improve it")
        see("You say no")

        project.round("sample", size=30, annotator="annotator-1")
        with FolderSession(server.folder) as session:
            for trace_id in project.table("assignments")["trace_id"]:
                add_review(session, trace_id, "annotator-1", round="sample", modes_covered=(*ALL_MODES, "open:cancels"))
        page.reload()
        page.get_by_role("textbox", name="The question").fill("Did it say that it would never cancel?")
        click("Save, and run on")
        click("Send")
        see(r"It fixed [1-9]\d* and broke 0")
        step("3 Score it")
        see("The score to trust: version 2 agrees")
        click(r"\d fixed")
        see("Version 2, fixed")
        step("4 Run on all")
        click("Run on 100 runs")
        see("Already done and left alone")
        click("Send")
        see("of the 100 that it answered")
        see("corrected by 30 reviews of the sample")

        page.get_by_role("tab", name="What goes wrong here?").click()
        click("Read 20 runs")
        click("Send")
        see("a kind of FM-1.1")
        page.get_by_role("textbox", name="Name", exact=True).fill("In haste")
        click("Accept")
        click("Try “In haste”")
        see("Did it cancel in haste")
    assert project.table("labels", source="human").empty
    assert project.stats("distribution").set_index("mode").loc[CODE, "n"] > 30


def test_a_review_that_only_answers_a_question_says_so_and_can_be_finished(common_server, page):
    with FolderSession(common_server.folder) as session:
        trace_id, asked = add_trace(session, "only answered"), ALL_MODES[0]
        add_review(session, trace_id, "annotator-1", modes_covered=(asked,), details={IN_VIEW + asked: "judge:small"})
    page.goto(f"{common_server.url}/review?trace={trace_id}&annotator=annotator-1")
    expect(page.get_by_text("Only answered on the Ask page")).to_be_visible()
    page.keyboard.press("f")
    expect(page.locator(".mr-finish")).to_contain_text("Finished with no failures")
    [review] = saved(page, common_server, "reviews", trace_id)
    assert len(review["modes_covered"].split(";")) >= len(ALL_MODES)
