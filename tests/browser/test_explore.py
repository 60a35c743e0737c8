"""From a figure to the passage behind it, and out to files."""

from urllib.parse import unquote

import pytest
from playwright.sync_api import expect

from masft_core.model import Span
from masft_core.runtime.session import FolderSession
from tests.support import Server, add_review, add_trace, masft

MARKUP = "<img src=x onerror=alert(1)>"
LAST = 80


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    folder = tmp_path_factory.mktemp("explore") / "project"
    with FolderSession(folder) as session:
        turns = [f"Step {number} goes well." for number in range(LAST)] + [f"👩‍👩‍👧 é all tests pass {MARKUP}"]
        long = add_trace(session, "long run", turns, system="=1+1", outcome="failure")
        claim = Span(LAST, turns[LAST].index("all"), LAST, len(turns[LAST]))
        add_review(session, long, "annotator-1", [("FM-1.3", Span(2, 0, 2, 6)), ("FM-3.3", claim)])
        add_review(session, add_trace(session, "short run", outcome="success"), "annotator-1", ["FM-1.3"])
    with Server(folder) as server:
        yield server


def click(page, mark, right=0):
    """Plotly takes clicks on a sheet above its marks, and only once it has noticed the pointer."""
    mark.scroll_into_view_if_needed()
    box = mark.bounding_box()
    x, y = box["x"] + box["width"] / 2 + right, box["y"] + box["height"] / 2
    page.mouse.move(x, y, steps=3)
    expect(page.locator(".hovertext")).to_be_visible()
    page.mouse.click(x, y)


@pytest.mark.thorough
def test_a_heatmap_cell_leads_to_the_highlighted_span(page, study):
    page.goto(f"{study.url}/cooccurrence")
    click(page, page.locator(".textpoint text").get_by_text("1", exact=True).first, right=25)
    drawer = page.get_by_role("dialog")
    expect(drawer).to_contain_text("FM-1.3 Step repetition with FM-3.3 Incorrect verification")
    expect(drawer.locator("a.trace")).to_have_text(["long run"])
    drawer.get_by_text(f"all tests pass {MARKUP}").click()
    highlight = page.locator(f'[data-turn="{LAST}"] mark')
    expect(highlight).to_have_text(f"all tests pass {MARKUP}")
    expect(highlight).to_be_in_viewport()
    page.go_back()
    expect(drawer.locator("a.trace")).to_have_text(["long run"])


def test_a_bar_lists_its_traces_each_time_it_is_clicked(page, study):
    page.goto(f"{study.url}/distribution")
    for _ in range(2):
        click(page, page.locator(".barlayer .point path").first, right=-100)
        expect(page.get_by_role("dialog").locator("a.trace")).to_have_text(["long run", "short run"])
        page.keyboard.press("Escape")
        expect(page.get_by_role("dialog")).to_have_count(0)


@pytest.mark.thorough
def test_a_rows_name_a_cells_edge_and_the_keyboard_open_the_drawer_too(page, study):
    def expect_drawer(*names):
        expect(page.get_by_role("dialog").locator("a.trace")).to_have_text(list(names))
        page.keyboard.press("Escape")
        expect(page.get_by_role("dialog")).to_have_count(0)

    page.goto(f"{study.url}/systems?tab=modes")
    cell = page.locator(".textpoint text", has_text="100%").last
    click(page, cell, right=-220)
    expect_drawer("long run")
    page.locator(".ytick", has_text="FM-1.3").click()
    expect_drawer("long run", "short run")
    page.get_by_test_id("stMenuButtonButton").first.press("Enter")
    page.get_by_role("menuitem", name="FM-1.3 Step repetition in System").press("Enter")
    expect_drawer("short run")


@pytest.mark.thorough
def test_enter_opens_a_row_of_the_traces_table(page, study):
    page.goto(f"{study.url}/traces")
    expect(page.locator("canvas td").first).to_be_attached()
    page.get_by_role("button", name="Fullscreen").press("Tab")
    expect(page.locator("td[aria-selected=true]")).to_have_text("long run")
    page.keyboard.press("ArrowDown")
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", name="short run")).to_be_visible()


@pytest.mark.thorough
def test_a_chart_saves_as_a_table_and_as_images(page, study):
    page.goto(f"{study.url}/systems")
    expect(page.locator(".barlayer").first).to_be_attached()

    def saved(kind):
        with page.expect_download() as download:
            page.get_by_role("button", name=kind).first.click()
        assert download.value.suggested_filename == f"success-rate.{kind.lower()}"
        return download.value.path().read_bytes()

    assert b"\n'=1+1,0,1,0.0," in saved("CSV")
    image = saved("SVG").decode()
    assert all(text in image for text in ("Success rate", "Share of runs that succeeded", "Counts 2 traces", "95%"))
    assert saved("PNG").startswith(b"\x89PNG")


@pytest.mark.thorough
def test_a_pdf_of_one_column_holds_all_of_its_text(page, study):
    page.goto(f"{study.url}/compare?by=system")
    expect(page.locator(".barlayer").first).to_be_attached()
    page.get_by_role("button", name="PDF").first.click()
    image = page.frame_locator("#masft-print").locator("img").get_attribute("src")
    page.goto("about:blank")
    page.set_content(f'<body style="margin: 0">{unquote(image.partition(",")[2])}')
    expect(page.get_by_text("Percentage points, against")).to_be_visible()
    boxes = page.locator("text").evaluate_all("all => all.map(text => text.getBoundingClientRect().toJSON())")
    assert min(box["left"] for box in boxes) >= 0 and max(box["right"] for box in boxes) <= 400


@pytest.mark.thorough
def test_the_html_report_draws_with_no_network(page, study, tmp_path):
    file = tmp_path / "report.html"
    masft("report", "-o", file, "--baseline", "System", project=study.folder)
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    page.context.set_offline(True)
    page.goto(file.as_uri())
    expect(page.locator("figure .plot-container")).to_have_count(10)
    expect(page.get_by_text("We analysed 2 traces")).to_contain_text("Wilson")
    assert [url for url in requests if not url.startswith("data:")] == [file.as_uri()]
