import re

import pytest
from playwright.sync_api import expect

from masft_core.access import policy
from masft_core.runtime.session import FolderSession
from tests.assist.chat_server import HANG, ChatServer, finding
from tests.support import add_review, add_trace

LOOP = ["Please tell me once more where the totals are computed.", "They are computed near the top of billing.py."] * 5


@pytest.mark.thorough
def test_from_running_each_machine_to_its_score(server, page):
    with FolderSession(server.folder) as session, ChatServer() as chat:
        trace_id = add_trace(session, turns=LOOP, outcome="failure")
        add_review(session, trace_id, "annotator-1", ["FM-1.3"], blames=("B", 1))

        def press(name):
            page.get_by_role("button", name=re.compile(name)).click()

        page.goto(f"{server.url}/ask?tab=detect")
        page.get_by_text("Show suggestions to annotators").click()
        press("Run on 1 trace")
        expect(page.get_by_text("1 finding in 1 trace")).to_be_visible()
        assert not session.call(policy.suggestions_outside_rounds)
        page.get_by_text("Show suggestions to annotators").click()

        page.get_by_role("tab", name="Decisive turn").click()
        press("Find the turn in 1 trace")
        expect(page.get_by_text("Traces attributed: 1.")).to_be_visible()
        page.goto(f"{server.url}/ask?tab=scores&of=attribution")
        expect(page.get_by_text("ranker · up to 10 turns").first).to_be_visible()

        page.goto(f"{server.url}/ask?question=all+failures")
        page.get_by_role("textbox", name="Base URL").fill(chat.url)
        page.get_by_role("textbox", name="Model").fill("small")
        press("Run on 1 run")
        expect(page.get_by_text("on this machine, without a key")).to_be_visible()
        assert not chat.requests
        chat.script = [HANG, finding(LOOP[0], "FM-1.3")]
        press("Send")
        expect(page.get_by_text("0 of 1 traces")).to_be_visible()
        assert chat.hanging.wait(60)
        page.goto(f"{server.url}/traces")
        expect(page.get_by_text("The run of judge:small")).to_be_visible()
        press("Cancel")
        expect(page.get_by_text("The run of judge:small was cancelled.")).to_be_visible()
        page.get_by_role("link", name="Show").click()
        expect(page.get_by_role("button", name="Go on with what is left")).to_be_visible()
        page.goto(f"{server.url}/ask?question=all+failures")
        expect(page.get_by_role("textbox", name="Base URL")).to_have_value(chat.url)
        press("Go on with what is left")
        expect(page.get_by_text("on this machine, without a key")).to_be_visible()
        press("Send")
        expect(page.get_by_text("answered for 1 of 1 traces")).to_be_visible()

        page.get_by_role("tab", name="Scores").click()
        expect(page.get_by_text("100%, n = 1", exact=True).first).to_be_visible()


def test_an_import_goes_on_when_its_page_is_left(server, new_page, corpus):
    page = new_page(color_scheme="dark")
    page.goto(f"{server.url}/import")
    page.locator("input[type=file]").first.set_input_files(corpus / "mast_study/ag2_gpt4_runs.zip")
    expect(page.get_by_text("Take metadata from the folder names")).to_be_visible()
    page.get_by_role("button", name="Import traces").click()
    expect(page.get_by_text("It goes on if you leave this page.")).to_be_visible()
    page.get_by_role("link", name="Export").click()
    expect(page.get_by_text("The import of ag2_gpt4_runs.zip finished.")).to_be_visible(timeout=180_000)
    page.get_by_role("link", name="Show").click()
    expect(page.get_by_text("3,593", exact=True)).to_be_visible()
    assert not (server.folder / "jobs/uploads").exists()
