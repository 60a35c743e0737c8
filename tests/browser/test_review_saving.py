"""No tag is lost or stored twice, whatever happens to the page or the server."""

import csv
import io
import re

import pytest
from playwright.sync_api import expect

from masft_core import Project
from masft_core.model import Span
from tests.browser.reviewing import (
    drag,
    expect_state,
    highlighted,
    new_trace,
    open_review,
    press,
    rows,
    saved,
    select,
    tag_in_one_go,
)
from tests.support import Server, masft

TURNS = ["alpha bravo charlie", "delta echo foxtrot"]


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("saving") / "project") as running:
        yield running


def quotes(labels):
    return sorted(label["quote"] for label in labels)


def test_a_real_log_is_searched_tagged_across_turns_and_exported(page, server, corpus):
    masft("import", corpus / "hyperagent_log" / "django__django-11283.log", project=server.folder)
    [trace_id] = Project(server.folder).table("traces").query("name == 'django__django-11283'")["trace_id"]
    texts = [row["text"] for row in rows(server, "turns", trace_id)]
    turn, phrase = next(
        (turn, line)
        for turn in range(300, len(texts))
        for line in re.findall(r"\w[\w ]{30,60}\w", texts[turn])
        if not any(line.lower() in text.lower() for text in texts[:turn])
    )
    open_review(page, server, trace_id)
    press(page, "/")
    page.keyboard.insert_text(phrase)
    expect(page.get_by_label("Current turn")).to_have_value(str(turn))
    assert page.locator("[data-turn]").count() < 60

    page.locator(f'[data-row="{turn + 1}"]').wait_for(state="attached")
    select(page, (turn, phrase), (turn + 1, texts[turn + 1][:25]))
    press(page, "1 3")
    expect_state(page, "saved")
    page.reload()
    expect(page.locator("mark[data-codes='FM-1.3']").first).to_be_attached()
    server.stop()
    server.start()

    exported = csv.DictReader(io.StringIO(masft("export", "labels", project=server.folder).stdout, newline=""))
    [label] = [row for row in exported if row["trace_id"] == trace_id]
    span = Span(*(int(label[name]) for name in Span.__slots__))
    assert span == Span(turn, texts[turn].index(phrase), turn + 1, len(texts[turn + 1][:25]))
    assert (label["mode"], label["quote"]) == ("FM-1.3", span.quote(texts))


def test_twenty_tags_in_one_burst_survive_a_reload_straight_after(page, server):
    words = [f"word{number:02}" for number in range(20)]
    trace_id = new_trace(server, "burst", [" ".join(words)])
    open_review(page, server, trace_id)
    tag_in_one_go(page, 0, words, "24")
    page.reload()
    expect(page.locator("mark[data-tags]")).to_have_count(20)
    assert quotes(saved(page, server, "labels", trace_id)) == words


def test_tagging_goes_on_while_the_server_is_away(page, server):
    trace_id = new_trace(server, "away", TURNS)
    open_review(page, server, trace_id)
    page.evaluate(
        "new MutationObserver(() => (window.sawDialog ||= !!document.querySelector('[role=dialog]')))"
        ".observe(document.body, { childList: true, subtree: true })"
    )
    server.stop()
    drag(page, (0, "alpha"))
    press(page, "1 1")
    expect_state(page, "failed")

    # Streamlit soon puts up a dialog of its own, which must take neither the keys nor the mouse.
    press(page, "e")
    typed = ""
    while len(typed) < 2000 and (len(typed) % 50 or not page.evaluate("window.sawDialog")):
        typed += "n"
        page.keyboard.type("n", delay=10)
    assert page.evaluate("window.sawDialog")
    expect(page.get_by_label("Note")).to_have_value(typed)
    press(page, "Enter z")
    drag(page, (1, "echo"))
    page.get_by_role("button", name="FM-3.2 No or").click()
    press(page, "+")
    page.keyboard.type("Made-up fact\n")
    expect(page.locator("[data-save-state]")).to_contain_text("changes waiting")

    server.start()
    labels = saved(page, server, "labels", trace_id)
    assert sorted((label["mode"], label["quote"]) for label in labels) == [
        ("FM-1.1", "alpha"),
        ("FM-3.2", "echo"),
        ("OC-made-up-fact", "echo"),
    ]
    assert highlighted(page) == "alphaecho"


def test_changes_outlive_their_tab_and_a_lost_answer_stores_nothing_twice(page, server):
    trace_id, other_id = new_trace(server, "closed", TURNS), new_trace(server, "elsewhere", TURNS)

    def lose_the_answer(route):
        route.fetch()
        route.abort()

    open_review(page, server, trace_id)
    page.route("**/api/changes", lose_the_answer)
    select(page, (0, "alpha"))
    press(page, "1 1")
    expect_state(page, "failed")
    page.unroute_all(behavior="wait")
    page.route("**/api/changes", lambda route: route.abort())
    select(page, (0, "bravo"))
    press(page, "1 2")
    later = page.context.new_page()
    page.close()

    open_review(later, server, other_id)
    assert quotes(saved(later, server, "labels", trace_id)) == ["alpha", "bravo"]


def test_two_tabs_on_one_review_lose_nothing_and_show_each_other(page, server):
    trace_id = new_trace(server, "tabs", TURNS)
    second = page.context.new_page()
    for tab in (page, second):
        open_review(tab, server, trace_id)
    for tab, turn, word in ((page, 0, "alpha"), (second, 1, "delta"), (page, 0, "charlie")):
        select(tab, (turn, word))
        press(tab, "2 1")
    expect(second.locator("mark[data-tags]")).to_have_count(3)
    press(second, "Delete")
    expect(page.locator("mark[data-tags]")).to_have_count(2)
    assert quotes(saved(second, server, "labels", trace_id)) == ["alpha", "charlie"]


def test_a_refused_change_stays_in_sight_and_holds_up_no_other(page, server):
    trace_id = new_trace(server, "refused", TURNS)
    open_review(page, server, trace_id)

    def spoil(route):
        route.continue_(post_data=route.request.post_data.replace('"alpha"', '"other"'))

    page.route("**/api/changes", spoil)
    for word in ("alpha", "bravo"):
        select(page, (0, word))
        press(page, "1 1")
    expect(page.locator("mark[data-tags]")).to_have_text(["bravo"])
    page.unroute_all()
    page.reload()
    expect_state(page, "failed")
    page.get_by_role("button", name="1 change refused").click()
    expect(page.get_by_role("dialog")).to_contain_text("does not match the stored transcript")
    page.get_by_role("button", name="Try again").click()
    assert quotes(saved(page, server, "labels", trace_id)) == ["alpha", "bravo"]
    expect(page.locator("mark[data-tags]")).to_have_text(["alpha", "bravo"])


def test_a_full_browser_storage_loses_nothing(page, server):
    trace_id = new_trace(server, "full", TURNS)
    open_review(page, server, trace_id)
    page.evaluate("() => { Storage.prototype.setItem = () => { throw new DOMException('', 'QuotaExceededError'); }; }")
    page.route("**/api/changes", lambda route: route.fulfill(status=503, json={"error": "The disk is full."}))
    select(page, (0, "alpha"))
    press(page, "1 1")
    page.get_by_role("button", name="Not saved yet").click()
    expect(page.get_by_role("dialog")).to_contain_text(re.compile("The disk is full.*keep this tab open"))
    page.unroute_all()
    assert quotes(saved(page, server, "labels", trace_id)) == ["alpha"]
