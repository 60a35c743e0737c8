"""A link to a passage, and a run as one file."""

import pytest
from playwright.sync_api import expect

from masft_core import Project
from masft_core.model import Turn
from tests.browser.reviewing import expect_state, highlighted, new_trace, open_review, press, select
from tests.exporting.test_shared_run import TOKEN

HOSTILE = "</script><img src=//example.invalid/x onerror=window.ran=1><!-- $title 😀 ![a](//example.invalid/y)"


@pytest.fixture
def server(common_server):
    return common_server


def test_a_link_marks_the_passage_and_names_nobody(new_page, server):
    trace = new_trace(server, "linked", ["first", "😀 the fault lies here, and nowhere else"])
    page = new_page(permissions=["clipboard-read", "clipboard-write"])
    open_review(page, server, trace)
    select(page, (1, "fault lies"))
    page.get_by_role("button", name="Share").click()
    page.get_by_role("button", name="Copy link").click()
    expect(page.get_by_role("dialog")).to_contain_text("Copied.")
    link = page.evaluate("navigator.clipboard.readText()")
    assert link == f"{server.url}/review?trace={trace}&turn=1&start=6&end=16"
    (colleague := new_page()).goto(link)
    expect(colleague.locator(".mr-aim")).to_contain_text("“fault lies”")


def test_a_saved_run_opens_at_its_first_tag_masked_and_as_text_with_no_network(new_page, server, tmp_path):
    turns = [Turn("user", f"Filler {n}.\n" * 3) for n in range(40)]
    turns += [Turn(HOSTILE, f"**Key** {TOKEN} {HOSTILE} went wrong"), Turn("user", "The end.")]
    trace = new_trace(server, HOSTILE, turns, task=HOSTILE, reference={"Expected answer": HOSTILE})
    page = new_page()
    open_review(page, server, trace, turn=40)
    select(page, (40, "went wrong"))
    press(page, "1 3 e")
    page.keyboard.insert_text(f"A note {HOSTILE}")
    press(page, "Enter b")
    page.keyboard.insert_text("The reason")
    press(page, "Enter")
    expect_state(page, "saved")
    page.get_by_role("button", name="Share").click()
    with page.expect_download() as download:
        page.get_by_role("button", name="Save as HTML").click()
    expect(page.get_by_role("dialog")).to_contain_text("Masked: 1 secret.")
    download.value.save_as(file := tmp_path / "run.html")

    reader, requests = new_page(offline=True), []
    reader.on("request", lambda request: requests.append(request.url))
    reader.goto(file.as_uri())
    expect(reader.locator("mark[data-tags]")).to_be_in_viewport()
    expect(reader.locator('[data-turn="39"]')).to_be_in_viewport()
    assert highlighted(reader) == "went wrong"
    before, _, after = turns[40].text.partition(TOKEN)
    shown = reader.locator('[data-turn="40"]').text_content()
    assert shown.startswith(f"{before}MASKED-") and shown.endswith(after) and len(shown) == len(turns[40].text)
    for text in (f"A note {HOSTILE}", "The reason", "Step repetition"):
        expect(reader.locator(".mr-findings")).to_contain_text(text, ignore_case=True)
    reader.get_by_role("button", name="Reference").click()
    expect(reader.locator(".mr-dock")).to_contain_text(HOSTILE)
    reader.get_by_label("Find in the trace").fill("filler 3.")
    expect(reader.locator('[data-turn="3"]')).to_be_in_viewport()
    assert reader.title() == HOSTILE and not reader.evaluate("window.ran") and not reader.locator("img").count()
    assert [url for url in requests if not url.startswith(("file:", "data:", "blob:"))] == []


def test_a_saved_tau_bench_run_has_its_cards_and_expected_actions(page, corpus, tmp_path):
    project = Project(tmp_path / "project")
    [trace] = project.import_traces(corpus / "tau_bench" / "airline_single.json")["trace_id"]
    project.export_trace(trace, file := tmp_path / "run.html")
    page.goto(file.as_uri())
    expect(page.locator(".mr-checklist")).to_contain_text("Expected actions")
    page.get_by_role("treeitem").filter(has_text="✓").first.click()
    expect(page.locator('[data-card~="card"]').first).to_be_visible()
    stored = project.table("turns").set_index("turn")["text"]
    drawn = page.locator("[data-turn]").evaluate_all("all => all.map((one) => [+one.dataset.turn, one.textContent])")
    assert drawn and all(text == stored[number] for number, text in drawn)
