"""The dock, and two runs side by side."""

import json
import re

from playwright.sync_api import expect

from masft_core import Project
from tests.browser.reviewing import drag, open_review, place, press, saved

SHARED = [{"speaker": "AB"[n % 2], "text": f"Step {n} of the plan."} for n in range(60)]


def painted(page, name, texts):
    script = "([name, texts]) => JSON.stringify([...CSS.highlights.get(name) ?? []].map(String)) === texts"
    page.wait_for_function(script, arg=[name, json.dumps(texts, separators=(",", ":"))])


def test_a_failed_run_is_read_against_its_reference_and_a_successful_run(page, common_server, tmp_path):
    def run(outcome, day, detour):
        said = {"speaker": "A", "text": f"👩‍👧 <b>We</b> fly on {day}, as agreed."}
        call = {"speaker": "A", "kind": "tool_call", "tool": "book", "arguments": {"day": day}}
        turns = [*SHARED, said, *detour, call, {"speaker": "B", "text": "Goodbye."}]
        expected = [{"tool": "book", "arguments": {"day": "Friday"}}, {"tool": "pay"}]
        facts = {"name": outcome, "outcome": outcome, "task": "Fly on Friday."}
        return facts | {"expected": expected, "reference": {"Gold patch": "@@ -1 +1 @@\n-old\n+new"}, "turns": turns}

    detour = [{"speaker": "A", "kind": "thought", "text": f"Doubt {n} about it"} for n in range(30)]
    runs = [run("failure", "Monday", []), run("success", "Friday", detour)]
    (tmp_path / "runs.json").write_text(json.dumps(runs))
    project = Project(common_server.folder)
    project.import_traces([tmp_path / "runs.json"])
    failed, passed = project.table("traces").query("task == 'Fly on Friday.'")["trace_id"]

    open_review(page, common_server, failed)
    dock = page.get_by_role("complementary")
    expect(dock).to_contain_text("1 different · 1 missing")
    expect(dock).to_contain_text("not a verdict")
    expect(dock.locator("dd b")).to_have_text(["Friday", "Monday"])
    expect(dock.get_by_text("+new")).not_to_have_css("background-color", "rgba(0, 0, 0, 0)")
    dock.get_by_role("button", name="turn 61").click()
    expect(page.get_by_text("other arguments expected")).to_be_in_viewport()
    expect(page.get_by_role("group", name="Runs of this task").get_by_role("button")).to_have_count(2)

    press(page, "V")
    expect(page).to_have_url(re.compile(f"beside={passed}"))
    expect(page.get_by_text("60 turns the same in both runs")).to_be_in_viewport()
    painted(page, "mr-only-here", ["Monday", "Monday"])
    expect(page.locator('[data-beside-turn="60"]')).to_have_text(runs[1]["turns"][60]["text"])
    drag(page, (60, "Monday"))
    press(page, "1 1")
    [label] = saved(page, common_server, "labels", failed)
    assert (place(label), label["quote"]) == ((60, 21, 60, 27), "Monday")

    page.get_by_label("Find in the trace").fill("Doubt 27")
    painted(page, "mr-current-other-hit", ["Doubt 27"])
    expect(page.locator('[data-beside-turn="88"]')).to_be_in_viewport()
    page.get_by_label("Find in the trace").fill("agreed")
    expect(page.locator(".mr-find-count")).to_have_text("1 of 2")
    press(page, "Escape V")
    expect(page.locator(".mr-find-count")).to_have_text("1 of 1")
    expect(dock).to_be_visible()
    expect(page).not_to_have_url(re.compile("beside"))

    open_review(page, common_server, passed, beside=failed)
    expect(page.locator('[data-beside-turn="61"]')).to_be_in_viewport()
    page.get_by_role("button", name="Swap").click()
    expect(page).to_have_url(re.compile(f"trace={failed}.*beside={passed}"))
