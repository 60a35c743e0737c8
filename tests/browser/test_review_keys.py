"""A key does what the page shows that it will."""

import pytest
from playwright.sync_api import expect

from masft_core.access import team
from masft_core.runtime.session import FolderSession
from tests.browser.reviewing import highlighted, new_trace, open_review, press, saved, select
from tests.support import Server

TURNS = [(("Planner", "Coder")[turn % 2], f"turn {turn} says word{turn} and more") for turn in range(9)]


@pytest.fixture
def server(common_server):
    return common_server


def test_keys_follow_the_visible_state(page, server):
    trace_id, _ = new_trace(server, "keys", TURNS), new_trace(server, "the next", TURNS)
    page.clock.install()
    open_review(page, server, trace_id, annotator=None)
    notice = page.locator(".mr-notice")

    def tags():
        return sorted((tag["mode"], tag["quote"], tag["agent"]) for tag in saved(page, server, "labels", trace_id))

    # The first tag waits for a name, and undoing it leaves no review.
    select(page, (0, "word0"))
    press(page, "1 1")
    page.keyboard.type("Zoë\n")
    expect(page.locator("mark[data-tags]")).to_have_text("word0")
    press(page, "z")
    assert saved(page, server, "reviews", trace_id) == []

    # Keys work from the top bar, and not with Alt. A prefix waits as long as it is shown, for a click too.
    page.get_by_role("link", name="Review").first.focus()
    press(page, "Z Alt+j t m")
    expect(page.get_by_label("Current turn")).to_have_value("0")
    page.clock.fast_forward(60_000)
    press(page, "1 2 u")
    page.get_by_role("button", name="FM-2.4").click()
    expect(notice).to_contain_text("FM-2.4 will count as unknown")

    # The speaker follows a moved tag, an agent that was chosen stays, and no change makes a twin.
    select(page, (1, "word1"))
    press(page, "h")
    assert tags() == [("FM-1.2", "word1", "Coder")]
    page.get_by_label("Agent", exact=True).select_option("Planner")
    select(page, (3, "word3"))
    press(page, "h 1 3 m 1 2")
    expect(notice).to_have_text("That is tagged FM-1.2 already.")

    # A hit is the selection until the reader goes elsewhere, and `b` marks the current turn.
    page.get_by_label("Find in the trace").fill("word2")
    expect(page.locator(".mr-aim-text")).to_contain_text("word2")
    page.get_by_role("button", name="FM-3.1").click()
    press(page, "b")
    page.keyboard.type("an old reason\n")
    press(page, ". j j j j j j b Escape B")
    expect(notice).to_contain_text("Turn 8 is the decisive one")

    press(page, "+")
    page.keyboard.type("premature-TERMINATION\n")
    expect(page.get_by_text("Own codes")).to_have_count(0)

    # A drop-down list keeps no letter for itself.
    page.get_by_label("Mode", exact=True).focus()
    press(page, "f")
    page.get_by_label("Responsible agent").focus()
    press(page, "n")
    expect(page.get_by_role("heading", name="the next")).to_be_visible()
    assert tags() == [("FM-1.2", "word3", "Planner"), ("FM-1.3", "word3", "Planner"), ("FM-3.1", "word2", "Planner")]
    [cause] = saved(page, server, "attributions", trace_id)
    assert (cause["turn"], cause["agent"], cause["reason"] or "") == (8, "Planner", "")
    assert saved(page, server, "reviews", trace_id)[0]["status"] == "finished"


def test_undo_keeps_a_note_from_another_tab(page, server):
    trace_id = new_trace(server, "undo", TURNS)
    second = page.context.new_page()
    for tab in (second, page):
        open_review(tab, server, trace_id)
    select(page, (0, "word0"))
    press(page, "1 1 m 1 2")
    expect(second.locator("mark")).to_have_attribute("data-codes", "FM-1.2")
    press(second, "t e")
    second.keyboard.type("mine\n")
    expect(page.get_by_label("Note")).to_have_value("mine")
    press(page, "z z")
    expect(page.locator(".mr-notice")).to_contain_text("Not undone: tag FM-1.1")
    [label] = saved(page, server, "labels", trace_id)
    assert (label["mode"], label["note"], highlighted(page)) == ("FM-1.1", "mine", "word0")


def test_a_revoked_person_is_told_so(page, tmp_path):
    with Server(tmp_path / "project", sign_in=True) as server, FolderSession(server.folder) as session:
        trace_id, _ = new_trace(server, "revoked", TURNS), new_trace(server, "another", TURNS)
        page.route("**/api/review/queue", lambda route: route.abort())
        page.goto(server.invite("Ada"))
        open_review(page, server, trace_id, annotator=None)
        session.call(team.revoke, "Ada")
        page.unroute_all()
        press(page, "x 1 1 n")
        expect(page.locator("[data-save-state]")).to_have_text("Signed out: 1 change waiting")
        expect(page.locator(".mr-notice")).to_contain_text("You are not signed in")
