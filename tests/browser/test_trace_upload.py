import json

from playwright.sync_api import expect

from masft_core import Project


def upload(page, path, text):
    path.write_text(json.dumps({"system": "Own", "turns": [{"speaker": "A", "text": text}]}))
    page.locator("input[type=file]").first.set_input_files(path)
    expect(page.locator("[data-testid=stFileUploader]").first).to_contain_text(path.name)


def test_the_options_of_one_upload_are_not_applied_to_the_next(page, server, tmp_path):
    page.goto(f"{server.url}/import")
    upload(page, tmp_path / "first.json", "one")
    page.get_by_text("Options", exact=True).click()
    for label, value in (("System", "Typed"), ("Metadata", "config=a")):
        page.get_by_role("textbox", name=label, exact=True).fill(value)
        page.keyboard.press("Enter")
    in_use = page.get_by_text("This import uses your name for the system and your metadata")
    expect(in_use).to_be_visible()
    page.get_by_role("button", name="Import traces").click()
    expect(page.get_by_text("Last import", exact=True)).to_be_visible()
    expect(in_use).to_have_count(0)
    upload(page, tmp_path / "second.json", "two")
    page.get_by_role("button", name="Import traces").click()
    expect(page.locator("[data-testid=stFileUploader]").first).not_to_contain_text("second.json")
    project = Project(server.folder)
    assert project.table("traces").fillna("")[["system", "meta.config"]].values.tolist() == [
        ["Typed", "a"],
        ["Own", ""],
    ]
