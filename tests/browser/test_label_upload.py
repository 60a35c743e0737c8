"""The Labels tab of the Import page."""

from playwright.sync_api import expect

from masft_core import Project
from masft_core.runtime.session import FolderSession
from tests.support import add_trace

SHEET = b"run,Step repitition,FM-3.3,![x](y)\nfirst,x,,\nsecond,,x,x\nnobody,x,,\n"


def test_a_sheet_is_previewed_mapped_and_imported(server, page):
    with FolderSession(server.folder) as session:
        for name in ("first", "second"):
            add_trace(session, name, (name,))
    page.goto(f"{server.url}/import")
    page.get_by_role("tab", name="Labels").click()
    tab = page.get_by_role("tabpanel", name="Labels")
    tab.locator("input[type=file]").set_input_files({"name": "pilot.csv", "mimeType": "text/csv", "buffer": SHEET})
    expect(tab).to_contain_text("ticks but no noes")
    expect(tab).to_contain_text("line 4 “nobody”")
    expect(tab).to_contain_text("![x](y)")

    tab.get_by_role("button", name="Yes, read it as FM-1.3").click()
    expect(tab).not_to_contain_text("the names are close")
    tab.get_by_text("Absent", exact=True).click()
    expect(tab).not_to_contain_text("ticks but no noes")
    tab.get_by_role("textbox", name="Annotator").fill("annotator-1")
    page.keyboard.press("Enter")
    expect(tab).not_to_contain_text("name no annotator")
    assert Project(server.folder).table("reviews").empty

    tab.get_by_role("button", name="Import labels").click()
    expect(tab).to_contain_text("Added 2 reviews and 3 labels")
    matrix = Project(server.folder).table("matrix").sort_values("name")
    assert matrix[["annotator", "FM-1.3", "FM-3.3"]].values.tolist() == [["annotator-1", 1, 0], ["annotator-1", 0, 1]]

    tab.get_by_role("button", name="Undo").click()
    page.get_by_role("button", name="Undo this import").click()
    expect(tab).to_contain_text("2 reviews were removed")
    assert Project(server.folder).table("reviews").empty

    tab.locator("input[type=file]").set_input_files({"name": "pilot.csv", "mimeType": "text/csv", "buffer": SHEET})
    expect(tab).to_contain_text("This would add 2 reviews")
    with FolderSession(server.folder) as session:
        add_trace(session, "nobody", ("late",))
    page.get_by_role("button", name="Your name").click()
    page.get_by_role("textbox", name="Your name").fill("lead")
    page.keyboard.press("Enter")  # runs the page again, as an import on the other tab does
    expect(tab).to_contain_text("This would add 3 reviews")

    page.goto(f"{server.url}/review?annotator=lead&trace={matrix['trace_id'].iloc[0]}")
    page.locator('[data-turn="0"]').click()
    page.route("**/api/**", lambda route: route.abort())
    page.keyboard.press("b")
    expect(page.locator("[data-save-state=failed]")).to_be_visible()
    page.goto(f"{server.url}/export")
    expect(page.locator("body")).to_contain_text("1 change made in this browser is not saved yet")
