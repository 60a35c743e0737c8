"""A newcomer's way through the pages around the review page."""

import csv
import io
import json

import pytest
from playwright.sync_api import expect

from masft_core import Project
from masft_core.web.frame.navigation import SECTIONS
from tests.browser.reviewing import expect_state, new_trace, press, select
from tests.support import ROOT, Server

PAGES = [name for entries in SECTIONS.values() for name, _ in entries if name != "home"]
HOSTILE = "![x](http://images.example/x) <img src=http://images.example/y> **bold** :red[r] :smile: $a$"


def settle(page):
    expect(page.locator("[data-testid=stMain] :is(h1, h3, [data-turn], [data-testid=stAlert])").first).to_be_visible()
    expect(page.locator("[data-test-script-state=notRunning]")).to_be_visible()


def click_cell(page, x, row):
    """Streamlit draws tables on a canvas, so a cell can only be clicked by its place."""
    canvas = page.locator("[data-testid=stDataFrame] canvas").first
    expect(canvas).to_be_visible()
    settle(page)
    box = canvas.bounding_box()
    page.mouse.move(box["x"] + x, box["y"] + 52 + 35 * row, steps=3)
    page.mouse.click(box["x"] + x, box["y"] + 52 + 35 * row, delay=100)


def test_from_the_demo_to_a_csv_of_ones_own_labels(page, tmp_path):
    elsewhere = []
    with Server(tmp_path / "project", "--demo") as server:
        page.on(
            "request", lambda sent: sent.url.startswith((server.url, "data:", "blob:")) or elsewhere.append(sent.url)
        )
        page.goto(server.url)
        expect(page.get_by_text("synthetic and its labels are model-labelled")).to_be_visible()
        page.get_by_role("button", name="Your name").click()
        page.get_by_role("textbox", name="Your name").fill("annotator-1")
        page.keyboard.press("Enter")
        expect(page.get_by_role("button", name="annotator-1")).to_be_visible()
        page.keyboard.press("Escape")
        page.get_by_role("button", name="Start on my own traces").click()

        turns = [
            {"speaker": "Planner", "text": "Café 👩‍👧 first"},
            {"speaker": HOSTILE, "text": f"{HOSTILE} needle here"},
        ]
        files = {"run.json": json.dumps({"name": HOSTILE, "turns": turns}), "broken.json": '{"turns": [1,,'}
        expect(page.get_by_role("button", name="Import traces")).to_be_disabled()
        page.locator("input[type=file]").first.set_input_files(
            [{"name": name, "mimeType": "application/json", "buffer": text.encode()} for name, text in files.items()]
        )
        expect(page.get_by_role("button", name="Import traces")).to_be_enabled()
        settle(page)
        page.get_by_role("button", name="Import traces").click()
        expect(page.get_by_test_id("stAlert").filter(has_text="broken.json")).to_contain_text("line 1")

        page.get_by_role("link", name="Traces").first.click()
        page.get_by_placeholder("Search all transcripts").fill("NEEDLE")
        page.keyboard.press("Enter")
        expect(page.locator(".masft-snippet mark")).to_have_text("needle")
        hit = page.get_by_role("link", name="turn 1")
        assert HOSTILE in hit.inner_text().replace("\u2060", "")
        hit.click()
        expect(page.locator('[data-turn="1"]')).to_be_visible()
        select(page, (0, "first"))
        press(page, "1 3")
        expect(page.locator("mark[data-tags]")).to_have_text("first")
        expect_state(page, "saved")

        page.goto(f"{server.url}/export")
        expect(page.get_by_role("button", name="annotator-1")).to_be_visible()
        expect(page.get_by_text("1 label belongs to a review that is not finished")).to_be_visible()
        with page.expect_download() as download:
            page.get_by_role("button", name="Download labels.csv").click()
        [row] = csv.DictReader(io.StringIO(download.value.path().read_text("utf-8")))
        assert (row["annotator"], row["mode"], row["quote"]) == ("annotator-1", "FM-1.3", "first")
        assert turns[0]["text"][int(row["start_offset"]) : int(row["end_offset"])] == "first"
        assert len(Project(server.folder).table("traces")) == 1
    assert not elsewhere


@pytest.mark.thorough
def test_every_page_of_an_empty_project_says_what_to_do(page, server):
    for name in PAGES:
        page.goto(f"{server.url}/{name}")
        settle(page)
        expect(page.get_by_test_id("stAlertContentError")).to_have_count(0)
        if name not in ("import", "codebook"):
            expect(page.locator("[class*=st-key-masft_empty]")).to_be_visible()


def test_deleting_asks_first_and_can_be_undone_and_a_name_opens_its_trace(page, server):
    for name in ("first", "second"):
        new_trace(server, name, [f"the {name} text"])
    project = Project(server.folder)
    page.goto(f"{server.url}/traces")
    click_cell(page, 16, 0)
    page.get_by_role("button", name="Delete 1").click()
    confirm = page.get_by_role("dialog").get_by_role("button", name="Delete", exact=True)
    expect(confirm).to_be_visible()
    assert len(project.table("traces")) == 2
    confirm.click()
    page.get_by_text("1 deleted trace").click()
    assert project.table("traces")["name"].tolist() == ["second"]
    page.get_by_role("button", name="Bring back 1 trace").click()
    expect(page.get_by_text("2 traces")).to_be_visible()
    click_cell(page, 65, 1)
    expect(page.locator('[data-turn="0"]')).to_have_text("the second text")


@pytest.mark.thorough
def test_a_pattern_shows_its_turns_before_the_import(page, server, tmp_path):
    log = tmp_path / "mine.log"
    log.write_text("<<plan>> look\nmore\n<<act>> done\n<<plan>> stop\n")
    page.goto(f"{server.url}/import")
    page.get_by_text("A path on the server").click()
    page.get_by_label("File, folder or zip").fill(str(log))
    page.get_by_text("A text log of your own").click()
    page.get_by_role("textbox", name="Where does a turn start?").fill(r"^<<(?P<speaker>\w+)>> ")
    page.keyboard.press("Enter")
    expect(page.get_by_text("by your pattern")).to_contain_text("3 turns")
    page.get_by_role("button", name="Import traces").click()
    expect(page.get_by_role("button", name="Review what was imported")).to_be_visible()
    assert Project(server.folder).table("turns")["speaker"].tolist() == ["plan", "act", "plan"]


@pytest.fixture
def shared(tmp_path):
    with Server(tmp_path / "project", sign_in=True) as server:
        Project(server.folder).import_traces(ROOT / "sample_traces" / "ag2")
        yield server


@pytest.mark.thorough
def test_a_lead_invites_and_revokes_and_an_annotator_is_kept_out_of_lead_pages(new_page, shared):
    lead, annotator = new_page(), new_page()
    lead.goto(shared.invite("lead-1", "lead"))
    lead.goto(f"{shared.url}/team")
    lead.get_by_role("textbox", name="Name").fill("annotator-1")
    lead.get_by_role("button", name="Make invitation link").dblclick()
    settle(lead)
    link = lead.locator("code", has_text="/join").inner_text()
    lead.get_by_role("button", name="I have copied it").click()
    lead.get_by_role("button", name="Make invitation link").click()
    lead.get_by_role("button", name="Keep it").click()
    assert "Stay signed in as lead-1" in lead.context.request.get(link).text()
    annotator.goto(link)
    for name in ("import", "team", "adjudication"):
        annotator.goto(f"{shared.url}/{name}?annotator=lead-1")
        expect(annotator.get_by_test_id("stMain")).to_contain_text("lead")
        expect(annotator.get_by_role("button", name="annotator-1")).to_be_visible()
        settle(annotator)
        expect(annotator.locator("[data-testid=stMain] input")).to_have_count(0)
    lead.get_by_role("button", name="Revoke").last.click()
    lead.get_by_role("button", name="Revoke it").click()
    expect(lead.get_by_text("annotator-1")).to_have_count(0)
    annotator.get_by_role("link", name="Traces").click()
    expect(annotator.get_by_text("You are not signed in")).to_be_visible()
