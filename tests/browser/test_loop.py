import re

import pytest
from playwright.sync_api import expect

from masft_core import Project
from masft_core.runtime.session import FolderSession
from tests.assist.chat_server import CLEAN, ChatServer, finding, prompt_of
from tests.browser.reviewing import expect_state, press
from tests.support import add_review, masft

SIZE, BY_HAND = 30, 3


@pytest.mark.thorough
def test_one_person_goes_from_a_sample_to_a_report(server, page, corpus):
    project = Project(server.folder)
    project.import_traces(corpus.parent / "cases" / "airline_4_trials.json.gz")

    def click(name):
        page.get_by_role("button", name=re.compile(name)).first.click()

    def go(address):
        page.goto(f"{server.url}/{address}{'&' if '?' in address else '?'}annotator=annotator-1")

    def go_through(keys, size=SIZE):
        for place in range(1, BY_HAND + 1):
            expect(page.locator(".mr-position")).to_have_text(f"{place} of {size}")
            press(page, keys)
        expect_state(page, "saved")

    go("")
    click("Read 30 at random")
    go_through("j j x 1 1 f n")
    press(page, "x +")
    page.keyboard.type("Made-up policy\n")
    expect(page.get_by_role("group", name="Own codes")).to_contain_text("Made-up policy")
    press(page, "f")
    expect_state(page, "saved")
    with FolderSession(server.folder) as session:
        for trace_id in set(project.table("assignments")["trace_id"]) - set(project.table("reviews")["trace_id"]):
            add_review(session, trace_id, "annotator-1", round="sample-1")

    go("")
    click(f"Recheck {SIZE - 1}")
    expect(page.get_by_role("button", name="Not there: next trace")).to_be_visible()
    go_through("f", SIZE - 1)
    share = project.stats("distribution").set_index("mode").loc["OC-made-up-policy"]
    assert share[["traces", "n", "owed"]].tolist() == [1, BY_HAND + 1, SIZE - BY_HAND - 1]

    expect(page.locator(".mr-position")).to_have_text(f"{BY_HAND + 1} of {SIZE - 1}")
    press(page, "p")
    expect(page.locator(".mr-position")).to_have_text(f"{BY_HAND} of {SIZE - 1}")
    press(page, "t *")
    for key, tally in (("", "0 accepted, 0"), ("y", "1 accepted, 0"), ("n", "1 accepted, 1"), ("z", "1 accepted, 0")):
        press(page, key)
        expect(page.get_by_text(f"{tally} rejected")).to_be_visible()
        expect(page.locator("[data-test-script-state=notRunning]")).to_be_visible()
    assert project.table("labels")["origin"].str.startswith("search:").sum() == 1

    with ChatServer() as chat:
        chat.respond = lambda request: finding("cancel") if len(prompt_of(request)) % 2 else CLEAN
        flags = ["--model", "stand-in", "--base-url", chat.url, "--mode", "FM-1.1", "--context", "100000"]
        masft("judge", *flags, project=server.folder)
        assert len(chat.prompts) == 100 and "Step repetition" not in chat.prompts[0]
    go("distribution?tab=estimate&judge=judge:stand-in%2BFM-1.1")
    expect(page.get_by_text("For FM-1.1 they use the judge's verdicts")).to_be_visible()
    page.get_by_role("tab", name="Seen enough?").click()
    expect(page.get_by_text("30 traces showed 2 kinds of failure.")).to_be_visible()

    page.get_by_role("link", name="Home").click()
    click("Write up")
    page.get_by_role("textbox", name="Title").fill("Ignores the policy")
    click("^Save$")
    expect(page.get_by_text(re.compile(r"% · Ignores the policy"))).to_be_visible()
    go("distribution")
    with page.expect_download() as download:
        click("Save a full report")
    report = download.value.path().read_text("utf-8")
    assert "Ignores the policy" in report and "30 traces drawn at random from" in report
