"""An annotator without a lead's rights, on a server with sign-in."""

import pytest
from playwright.sync_api import expect

from masft_core.access import team
from masft_core.model import Span
from masft_core.runtime.session import FolderSession
from tests.browser.reviewing import expect_state, highlighted, new_trace, open_review, press, rows, saved, select
from tests.support import Server, add_review


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("signed-in") / "project", sign_in=True) as running:
        yield running


def test_an_annotator_is_blind_until_finished_and_then_compares_but_cannot_decide(page, server):
    trace = new_trace(server, "shared run", ["one two three", "four five six"])
    with FolderSession(server.folder) as session:
        add_review(session, trace, "colleague", [("FM-2.4", Span(1, 0, 1, 4))], ("A", 0), memo="their memo")
        add_review(session, trace, "judge:m", ["FM-3.1"], source="model")
    page.goto(server.invite("ann"))
    page.goto(f"{server.url}/traces?tagged_by=Everyone")
    expect(page.locator("body")).to_contain_text("You are working blind")
    expect(page.get_by_role("button", name="Review these")).to_be_visible()
    for text in ("FM-2.4", "Show everyone's labels", "at random"):
        expect(page.get_by_text(text)).to_have_count(0)

    open_review(page, server, trace, None, compare=1)
    expect(page.locator(".mr-notice")).to_contain_text("stay hidden until you finish")
    expect(page.get_by_role("tab", name="Suggested")).to_be_hidden()
    select(page, (0, "two"))
    press(page, "1 3 b Enter f")
    assert [row["mode"] for row in saved(page, server, "labels", trace, annotator="ann")] == ["FM-1.3"]
    press(page, "c")
    differences = page.locator(".mr-differences")
    expect(differences).to_contain_text("FM-1.3 you yes; colleague no")
    expect(differences).to_contain_text("FM-2.4 colleague yes; you no")
    expect(page.get_by_role("list", name="Others' labels")).to_contain_text("decisive")
    expect(page.get_by_role("list", name="Others' labels")).not_to_contain_text("Accepted")
    expect(page.get_by_role("button", name="Adjudicate")).to_be_hidden()
    page.goto(f"{server.url}/review?trace={trace}&adjudicate=1")
    expect(page.locator(".mr-trouble")).to_contain_text("Only a study lead")


def test_changes_of_a_revoked_session_wait_and_are_stored_after_a_new_invitation(page, server):
    trace = new_trace(server, "revoked", ["one two three"])
    page.goto(server.invite("bob"))
    open_review(page, server, trace, None)
    with FolderSession(server.folder) as session:
        session.call(team.revoke, "bob")
    select(page, (0, "two"))
    press(page, "1 3")
    expect(page.locator("[data-save-state]")).to_have_text("Signed out: 1 change waiting")
    assert rows(server, "labels", trace) == []

    page.goto(server.invite("cy"))
    expect(page.locator("body")).to_contain_text("1 change made in this browser is not saved yet")
    open_review(page, server, trace, None)
    expect_state(page, "saved")
    assert highlighted(page) == "" and rows(server, "labels", trace) == []

    page.context.clear_cookies()
    page.goto(server.invite("bob"))
    open_review(page, server, trace, None)
    assert [(row["annotator"], row["quote"]) for row in saved(page, server, "labels", trace)] == [("bob", "two")]
