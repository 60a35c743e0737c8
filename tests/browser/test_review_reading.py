"""Reading, finding and selecting in the transcript."""

import re

import pytest
from playwright.sync_api import expect

from masft_core.codebook import Category, Codebook, Mode, dump_codebook
from masft_core.model import Turn
from masft_core.runtime.session import FolderSession
from masft_core.study.codebook_edits import import_codebook
from tests.browser.reviewing import drag, highlighted, new_trace, open_review, place, press, saved, select
from tests.support import Server


@pytest.fixture
def server(common_server):
    return common_server


def find(page, query, kind="Text"):
    page.get_by_label("Kind of search").select_option(label=kind)
    page.get_by_label("Find in the trace").fill(query)
    return page.get_by_role("search").get_by_role("status")


def row(page, turn):
    return page.locator(f'[data-row="{turn}"]')


def test_offsets_are_code_points_after_emoji_line_ends_tabs_and_highlights(page, server):
    texts = ["👩‍👩‍👧 e\u0301 TARGET", "one\r\n\ttwo 😀\r\n```\n\t𝒳 = 1\n```\nEARLIER and TARGET"]
    trace_id = new_trace(server, "offsets", texts)
    open_review(page, server, trace_id)
    for choose, turn, word in ((drag, 0, "TARGET"), (select, 1, "EARLIER"), (drag, 1, "TARGET")):
        choose(page, (turn, word))
        press(page, "1 3")
    labels = sorted(saved(page, server, "labels", trace_id), key=place)
    sliced = [texts[label["start_turn"]][label["start_offset"] : label["end_offset"]] for label in labels]
    assert sliced == [label["quote"] for label in labels] == ["TARGET", "EARLIER", "TARGET"]
    page.reload()
    expect(page.locator("mark")).to_have_text(sliced)
    assert page.locator("[data-turn]").all_text_contents() == texts


def test_spans_cross_turns_overlap_and_stack(page, server):
    first = Turn("Planner", "open the door", recipient="Coder", time="2024-01-01T10:00:00")
    trace_id = new_trace(server, "across", [first, ("Coder", "the door is shut"), ("Planner", "never mind")])
    open_review(page, server, trace_id)
    drag(page, (0, "the door"), (1, "the door"))
    press(page, "2 5 2 6")
    select(page, (1, "door is"))
    page.get_by_role("button", name="FM-3.1 Premature").click()
    # Three clicks end the selection in the next turn's heading.
    page.locator('[data-turn="1"] > span').click(click_count=3)
    press(page, "1 1")
    labels = {label["mode"]: label for label in saved(page, server, "labels", trace_id)}
    assert {mode: label["quote"] for mode, label in labels.items()} == {
        "FM-2.5": "the door\nthe door",
        "FM-2.6": "the door\nthe door",
        "FM-3.1": "door is",
        "FM-1.1": "the door is shut",
    }
    assert (place(labels["FM-2.5"]), labels["FM-2.5"]["agent"]) == ((0, 5, 1, 8), "Planner")
    expect(page.locator("mark").first).to_have_attribute("data-codes", "FM-2.5 · FM-2.6")


def test_a_turn_of_a_megabyte_can_be_found_and_tagged(page, server):
    filler = [f"😀 line {number} of filler, with nothing in it\n" for number in range(27_500)]
    huge = "".join([*filler[:27_000], "the NEEDLE lies here\n", *filler[27_000:]])
    trace_id = new_trace(server, "huge", ["before", huge, "after"])
    open_review(page, server, trace_id)
    expect(row(page, 1)).to_have_attribute("data-state", "clipped")
    expect(find(page, "needle")).to_have_text("1 of 1")
    press(page, "Escape 1 4")
    expect(page.locator("mark")).to_be_in_viewport()
    assert len(page.locator('[data-turn="1"]').inner_text()) < 100_000
    press(page, "[ x 3 3")
    labels = sorted(saved(page, server, "labels", trace_id), key=place)
    assert [label["quote"] for label in labels] == [huge, "NEEDLE"]
    assert labels[1]["start_offset"] == huge.index("NEEDLE")


def test_ten_thousand_turns_are_windowed_yet_searched_and_selected_as_one(page, server):
    trace_id = new_trace(server, "long", [f"step number {turn} of the run." for turn in range(10_000)])
    open_review(page, server, trace_id, turn=7000, start=5, end=11)
    expect(page.locator('[data-turn="7000"]')).to_be_in_viewport()
    assert page.evaluate("[...CSS.highlights.get('mr-current-hit')].map(String)") == ["number"]
    expect(find(page, r"number 9\d99 ", "Regex")).to_have_text("1 of 10")
    press(page, "Enter")
    expect(page.locator('[data-turn="9199"]')).to_be_in_viewport()
    assert page.locator("[data-turn]").count() < 40

    select(page, (9199, "of the"))
    page.get_by_role("region", name="Transcript").evaluate("(element) => element.scrollBy(0, 20000)")
    expect(page.locator('[data-turn="9200"]')).to_have_count(0)
    last = page.locator("[data-turn]").last
    end = int(last.get_attribute("data-turn"))
    last.evaluate("(element) => getSelection().extend(element.firstChild.firstChild, 4)")
    press(page, "1 5")
    [label] = saved(page, server, "labels", trace_id)
    assert end > 9400 and place(label) == (9199, 17, end, 4)

    box = page.get_by_role("img", name="Map of the trace").bounding_box()
    page.mouse.click(box["x"] + 10, box["y"] + box["height"] / 4)
    assert 2450 < int(page.get_by_label("Current turn").input_value()) < 2550


def test_prompts_and_repeats_fold_and_can_still_be_found(page, server):
    plan = " ".join(f"item{number}" for number in range(60))
    prompt = Turn("system", "You are a planner.\n" * 30 + "Never guess.", "system")
    trace_id = new_trace(server, "folds", [prompt, plan, plan, plan.replace("item30", "changed"), "a" * 40 + "!"])
    open_review(page, server, trace_id)
    states = page.locator("[data-row]").evaluate_all("(rows) => rows.map((row) => row.dataset.state)")
    assert states == ["folded", "open", "folded", "open", "open"]
    expect(row(page, 2)).to_contain_text("repeats turn 1")
    row(page, 3).get_by_role("button", name="diff").click()
    expect(row(page, 3).locator(".mr-diff > del, .mr-diff > ins")).to_have_text(["item30", "changed"])

    expect(find(page, "nevr guess", "Fuzzy")).to_have_text("1 of 1")
    expect(row(page, 0)).to_have_attribute("data-state", "open")
    expect(find(page, "(", "Regex")).to_have_text("Not a valid pattern")
    expect(find(page, r"(?i)(?P<word>NEVER) \p{Ll}+", "Regex")).to_have_text("1 of 1")
    status = find(page, "(a|aa|aaa)+$", "Regex")
    page.get_by_text("Filter", exact=True).click()
    page.get_by_role("button", name="Only B").click()
    expect(page.locator("[data-row]")).to_have_count(2)
    expect(status).to_have_text("Too slow: stopped")
    expect(find(page, "item59")).to_contain_text("of 3")

    open_review(page, server, trace_id, turn=2)
    expect(row(page, 2)).to_have_attribute("data-state", "open")


def test_the_page_fits_a_laptop_shows_markup_as_text_and_asks_for_a_name(page, server):
    markup = "<img src=x onerror=alert(1)> **bold** <INFO>"
    fields = {"task": markup, "outcome": "failure", "reference": {"Answer": "<b>42</b>"}}
    trace_id = new_trace(server, "markup", [(markup, markup)] * 40, **fields)
    open_review(page, server, trace_id, annotator=None)
    expect(page.locator('[data-turn="0"]')).to_have_text(markup)
    assert page.locator(".mr img").count() == 0
    modes = page.get_by_role("button", name=re.compile(r"^FM-\d"))
    expect(modes).to_have_count(14)
    for mode in modes.all():
        expect(mode).to_be_in_viewport(ratio=1)
    assert page.get_by_test_id("stMain").evaluate("(main) => main.scrollHeight - main.clientHeight") == 0

    page.get_by_role("button", name="Reference").click()
    expect(page.get_by_role("complementary")).to_contain_text("<b>42</b>")
    press(page, "Q")
    modes.nth(2).hover()
    expect(page.get_by_role("tooltip")).to_contain_text("Telling it apart")

    select(page, (0, "bold"))
    press(page, "1 1")
    assert highlighted(page) == ""
    page.keyboard.type("Zoë 李\n")
    expect(page.get_by_role("button", name="Finish")).to_be_in_viewport(ratio=1)
    select(page, (0, "bold"))
    press(page, "1 1")
    assert [label["annotator"] for label in saved(page, server, "labels", trace_id)] == ["Zoë 李"]


@pytest.mark.thorough
def test_another_taxonomy_gets_its_own_panel_and_keys(page, tmp_path):
    modes = (Mode("slow", "SLOW", "Too slow", "A", "It dawdles."), Mode("rude", "RUDE", "Impolite", "B", "It snaps."))
    codebook = Codebook("Manners", (Category("A", "Pace"), Category("B", "Tone")), modes)
    with Server(tmp_path / "project") as server:
        with FolderSession(server.folder) as session:
            session.call(import_codebook, dump_codebook(codebook).encode(), "manners.toml")
        trace_id = new_trace(server, "manners", ["go away"])
        open_review(page, server, trace_id)
        expect(page.locator(".mr-mode")).to_have_text(["SLOW Too slow11", "RUDE Impolite21"])
        select(page, (0, "away"))
        press(page, "2 1 f")
        [verdicts] = saved(page, server, "matrix", trace_id)
        assert (verdicts["SLOW"], verdicts["RUDE"]) == (0, 1)


def test_the_log_of_a_run_in_which_nobody_spoke_is_not_folded(page, server):
    log = Turn("log", "starting up\n" * 30 + "could not connect", kind="log")
    open_review(page, server, new_trace(server, "died early", [log]))
    expect(row(page, 0)).to_contain_text("could not connect")
