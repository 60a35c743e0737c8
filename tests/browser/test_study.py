"""A lead and two annotators, each signed in, from drawing a round to exporting what was settled."""

import re

import pandas as pd
import pytest
from playwright.sync_api import expect

from masft_core import Project
from tests.browser.reviewing import expect_state, new_trace, press, select
from tests.support import Server

TURNS = [("Planner", "fix the parser today"), ("Coder", "the parser is fixed"), ("Tester", "all tests pass")]
MARKUP = "![x](x.png) <b>bold</b>"


@pytest.fixture
def server(tmp_path):
    with Server(tmp_path / "project", sign_in=True) as running:
        yield running


def signed_in(new_page, server, name, role="annotator"):
    page = new_page()
    page.context.request.get(server.invite(name, role), max_redirects=0)
    return page


def click(page, name):
    page.get_by_role("button", name=name).last.click()


def choose(page, label, option):
    page.get_by_role("combobox", name=label).fill(option)
    page.get_by_role("option", name=option).first.click()


def label_queue(page, server, digits, turn):
    """Tag the first trace of the queue and blame a turn in it, then finish the second as clean."""
    page.goto(f"{server.url}/rounds")
    expect(page.get_by_text("0 of 2 finished")).to_be_visible()
    expect(page.get_by_role("button", name="New round")).to_have_count(0)
    with page.expect_response("**/api/review") as answer:
        click(page, "Start")
    expect(page.locator("[data-turn]")).to_have_count(3)
    assert "the parser is fixed, it says" not in answer.value.text()
    expect(page.locator("mark, .mr-bar")).to_have_count(0)
    press(page, "j " * turn + "b")
    page.keyboard.type("the parser is fixed, it says\n")
    select(page, (2, "tests pass"))
    press(page, f"{digits} f n")
    expect(page.get_by_text("2 of 2")).to_be_visible()
    expect(page.locator("mark")).to_have_count(0)
    press(page, "f")
    expect(page.get_by_text("Finished with no failures. No other trace is waiting for you.")).to_be_visible()
    expect_state(page, "saved")
    page.close()


def test_a_team_goes_from_a_blind_round_to_an_export(new_page, server):
    for name in ("first", "second"):
        new_trace(server, name, TURNS)
    one, two = (signed_in(new_page, server, name) for name in ("annotator-1", "annotator-2"))
    lead = signed_in(new_page, server, "lead", "lead")

    lead.goto(f"{server.url}/rounds")
    click(lead, "New round")
    for name, advice in (("annotator-1", "With one annotator a trace"), ("annotator-2", "each annotator gets 2.$")):
        choose(lead, "Annotators", name)
        expect(lead.get_by_text(re.compile(advice))).to_be_visible()
    lead.get_by_text("Start a round").click()
    click(lead, "Start the round")
    expect(lead.get_by_text("0 of 2 finished")).to_have_count(2)

    label_queue(one, server, "3 2", turn=1)
    two.goto(f"{server.url}/agreement")
    expect(two.get_by_text("Finished reviews: none.")).to_be_visible()
    label_queue(two, server, "3 3", turn=2)

    lead.reload()
    expect(lead.get_by_text("2 of 2 finished")).to_have_count(2)
    click(lead, "Manage")
    lead.get_by_text("End the round").click()
    click(lead, "End it and show all labels")
    expect(lead.get_by_text("Ended", exact=True)).to_be_visible()
    click(lead, "Agreement")
    expect(lead.get_by_text("2 shared traces and 2 annotators")).to_be_visible()
    # Each said "present" once in 28 verdicts, and not at the same one: kappa is -1/27.
    expect(lead.locator(".annotation-text").first).to_contain_text("−0.04")
    expect(lead.locator(".annotation-text", has_text="undefined")).to_have_count(2)
    expect(lead.get_by_text("Undefined (every verdict is “absent”): FM-1.")).to_be_visible()
    lead.get_by_role("tab", name="Mix-ups").click()
    lead.locator(".js-plotly-plot", has_text="1 passage in 1 trace").click()
    expect(lead.get_by_role("dialog")).to_contain_text("1 disagreement")
    expect(lead.get_by_role("dialog")).to_contain_text("annotator-1: FM-3.2 turn 2; FM-3.3 absent")

    lead.goto(f"{server.url}/adjudication")
    expect(lead.get_by_text("To do · 1")).to_be_visible()
    click(lead, "Adjudicate the worst")
    expect(lead.locator(".mr-bar")).to_have_count(4)
    lead.locator(".mr-bar", has_text="3.3").click()
    press(lead, "a")
    lead.keyboard.type("a check did run\n")
    press(lead, "! 3 2")
    lead.keyboard.type(f"{MARKUP}\n")
    press(lead, "f")
    expect_state(lead, "saved")
    lead.goto(f"{server.url}/adjudication")
    expect(lead.get_by_text("Nothing is left to settle")).to_be_visible()

    lead.goto(f"{server.url}/codebook")
    click(lead, "FM-3.2")
    expect(lead.get_by_text(MARKUP)).to_be_visible()
    click(lead, "FM-3.3")
    expect(lead.get_by_text("1 of 1 label")).to_be_visible()
    click(lead, "Edit")
    lead.get_by_role("textbox", name="Name").fill("Wrong verdict")
    click(lead, "Save as a new version")
    expect(lead.get_by_role("heading", name="FM-3.3 Wrong verdict")).to_be_visible()

    lead.goto(f"{server.url}/export")
    lead.get_by_text("Labels", exact=True).click()
    with lead.expect_download() as download:
        click(lead, "Download labels.csv")
    labels = pd.read_csv(download.value.path()).sort_values("annotator")
    assert labels[["annotator", "source", "round", "mode_name", "quote"]].to_numpy().tolist() == [
        ["annotator-1", "human", "round-1", "No or incomplete verification", "tests pass"],
        ["annotator-2", "human", "round-1", "Wrong verdict", "tests pass"],
        ["lead", "adjudicated", "round-1", "Wrong verdict", "tests pass"],
    ]
    report = Project(server.folder).stats("agreement").query("mode == 'all' and unit == 'trace'").set_index("measure")
    assert report.loc[["cohen_kappa", "attribution_same_turn"], "value"].tolist() == pytest.approx([-1 / 27, 0])
    assert "Traceback" not in server.log.read_text()
