"""Reload, Back, a copied link and a restart all give the same view."""

import re

import pytest
from playwright.sync_api import expect

from masft_core import Project
from masft_core.model import Span
from masft_core.runtime.session import FolderSession
from tests.browser.reviewing import press
from tests.support import add_review, add_trace


def fill(server):
    """Each of 24 runs has one hit for "needle", in a turn and at an offset of its own."""
    with FolderSession(server.folder) as session:
        for number in range(24):
            turns = [f"step {step} of run {number}" for step in range(30)]
            turns[5 + number] = f"{'so ' * number}a needle here"
            run = add_trace(session, f"run {number:02}", turns, system=("alpha", "beta")[number % 2])
            add_review(session, run, "annotator-2", [("FM-1.3", Span(2, 0, 2, 4)), "FM-3.3"][: 1 + number % 3])


@pytest.mark.thorough
def test_a_search_and_its_list_outlive_back_and_a_restart(page, server):
    fill(server)
    page.goto(f"{server.url}/traces?annotator=annotator-1")
    page.get_by_role("textbox", name="Search all transcripts").fill("needle")
    press(page, "Enter")
    page.get_by_role("button", name="Page 2").click()
    page.get_by_role("link", name="run 21").click()
    expect(page.get_by_text("22 of 24")).to_be_visible()
    page.go_back()
    expect(page.get_by_role("link", name="run 20")).to_be_visible()
    page.go_forward()
    expect(page.get_by_text("22 of 24")).to_be_visible()

    server.stop()
    server.start()
    page.reload()
    expect(page.get_by_role("link", name="Search for “needle”")).to_have_attribute("href", "/traces?q=needle&page=2")
    press(page, "n")
    expect(page).to_have_url(re.compile(r"turn=27&start=68&end=74"))
    expect(page.locator('[data-turn="27"]')).to_be_in_viewport()
    expect(page.get_by_role("textbox", name="Find in the trace")).to_have_value("needle")
    expect(page.get_by_text("1 of 1", exact=True)).to_be_visible()
    page.get_by_role("button", name="Leave the list").click()
    expect(page.get_by_role("link", name="Search for")).to_have_count(0)
    expect(page).not_to_have_url(re.compile("list="))


@pytest.mark.thorough
def test_filters_tabs_and_measures_are_in_the_address(new_page, server):
    fill(server)
    page = new_page()

    def shows_the_view(page):
        expect(page.get_by_text("12 of 12 traces with verdicts")).to_be_visible()
        expect(page.get_by_role("tab", name="Categories")).to_have_attribute("aria-selected", "true")
        expect(page.get_by_text("How many times as often")).to_be_visible()

    page.goto(f"{server.url}/cooccurrence?annotator=annotator-1")
    page.get_by_role("combobox", name="System").fill("alpha")
    page.get_by_role("option", name="alpha").click()
    press(page, "Escape")
    expect(page.get_by_text("hidden on 12 traces")).to_be_visible()
    page.get_by_role("button", name="annotator-1").click()
    press(page, "Escape")
    page.get_by_role("button", name="Show everyone's labels").click()
    page.get_by_role("tab", name="Categories").click()
    page.get_by_text("Lift", exact=True).click()
    shows_the_view(page)
    assert page.url.endswith("&system=alpha&tab=categories&measure=Lift")

    blind = new_page()
    blind.goto(page.url)
    expect(blind.get_by_text("12 traces, with no verdicts yet")).to_be_visible()
    blind.close()

    page.get_by_role("link", name="Traces").first.click()
    expect(page).to_have_url(f"{server.url}/traces?system=alpha")
    page.get_by_role("button", name="Review these").click()
    expect(page.get_by_role("link", name="Traces with system alpha")).to_be_visible()
    page.go_back()
    expect(page).to_have_url(f"{server.url}/traces?system=alpha")
    expect(page.get_by_text("12 traces", exact=True)).to_be_visible()
    page.go_back()
    shows_the_view(page)
    page.reload()
    shows_the_view(page)

    server.stop()
    server.start()
    expect(page.get_by_test_id("stApp")).to_have_attribute("data-test-connection-state", "CONNECTED")
    page.get_by_role("tab", name="Modes").click()
    expect(page.locator(".ytick").first).to_contain_text("FM-1.3")
    expect(page).to_have_url(re.compile("&system=alpha&measure=Lift$"))


@pytest.mark.thorough
def test_compare_keeps_its_repeats_through_tabs_and_a_reload(page, server, corpus):
    runs = corpus / "mast_study" / "ag2_gpt4_runs.zip"
    Project(server.folder).import_traces(runs, path_pattern="trajs_{config}_{seed:d}/*")
    page.goto(f"{server.url}/compare?by=config")
    page.get_by_role("combobox", name="Repeats differ by").click()
    page.get_by_role("option", name="seed").click()
    expect(page).to_have_url(re.compile("repeat=seed"))
    page.get_by_role("spinbutton", name="Runs expected in each repeat").fill("200")
    press(page, "Enter")
    rate = page.get_by_text(re.compile("84.75.* ± 1.94")).first
    expect(rate).to_be_visible()
    page.get_by_role("tab", name="Tasks that flipped").click()
    expect(page.get_by_text("Click a task to see its runs")).to_be_visible()
    page.reload()
    page.get_by_role("tab", name="Success").click()
    expect(rate).to_be_visible()
