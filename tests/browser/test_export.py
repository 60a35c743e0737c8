"""SQL, a scan and the whole study, from their pages."""

import re

from playwright.sync_api import expect

from masft_core import Project
from tests.support import ROOT


def test_a_scanned_sample_is_queried_reviewed_and_packed(page, server, tmp_path):
    page.goto(f"{server.url}/import?tab=scan&annotator=annotator-1")
    page.get_by_role("textbox", name="Folder on the machine").fill(str(ROOT / "tests" / "formats" / "samples"))
    page.keyboard.press("Enter")
    page.get_by_role("button", name="Scan", exact=False).last.click()
    expect(page.get_by_role("link", name=re.compile("Review the .* of “scan-1”"))).to_be_visible()

    page.get_by_role("link", name="Export").click()
    page.get_by_role("tab", name="Whole study").click()
    expect(page.get_by_text("the study would not be whole")).to_be_visible()
    page.get_by_role("tab", name="SQL").click()
    for query, shown in (
        ("FROM tracez", "tracez does not exist"),
        ("SELECT trace_id, 2 AS turn FROM traces WHERE n_turns > 2 LIMIT 3", "3 rows"),
    ):
        page.get_by_role("textbox", name="Query").fill(query)
        page.get_by_role("button", name="Run").click()
        expect(page.get_by_text(shown)).to_be_visible()
    page.get_by_role("button", name="Review these").click()
    expect(page.get_by_text("1 of 3")).to_be_visible()
    expect(page.locator('[data-turn="2"]')).to_be_in_viewport()

    status, body, _ = server.request("GET", "/api/export?table=study&format=zip")
    (tmp_path / "study.zip").write_bytes(body)
    Project(tmp_path / "copy").import_traces(tmp_path / "study.zip")
    assert status == 200 and Project(tmp_path / "copy").table("assignments").equals(
        Project(server.folder).table("assignments")
    )
