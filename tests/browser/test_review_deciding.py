"""Concluding a review by keyboard, suggestions, blindness and adjudication."""

import pytest
from playwright.sync_api import expect

from masft_core.access.policy import set_suggestions_outside_rounds
from masft_core.model import Attribution, Label, Review, Span
from masft_core.review.storage import save_reviews
from masft_core.runtime.session import FolderSession
from masft_core.study.codebook_edits import open_flags
from tests.browser.reviewing import expect_state, highlighted, new_trace, open_review, place, press, saved
from tests.support import Server, add_review, mode_id

TURNS = [("Planner", "fix the parser today"), ("Coder", "the parser is fixed"), ("Tester", "all tests pass")]


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("deciding") / "project") as running:
        yield running


def write(page, key, text):
    press(page, key)
    page.keyboard.type(f"{text}\n")


@pytest.mark.thorough
def test_a_whole_review_needs_no_mouse(page, server):
    first, second = new_trace(server, "first", TURNS), new_trace(server, "second", TURNS)
    open_review(page, server, first)
    press(page, "?")
    expect(page.get_by_role("dialog", name="Keys")).to_contain_text("Next, previous turn")
    press(page, "Escape j v ArrowRight Shift+ArrowRight 1 3")
    write(page, "e", "said 2 times, r c")
    press(page, "m 2 6 J 1 5 w 3 2 w 3 3 Delete z z Z Z u 2 4 k")
    write(page, "b", "never ran it")
    page.get_by_label("Responsible agent").select_option("Tester")
    expect(page.get_by_text("Turn 1 is spoken by Coder, not Tester.")).to_be_visible()
    press(page, "Escape y")
    write(page, "M", "a memo")
    press(page, "f n")
    expect(page.get_by_role("heading", name="second")).to_be_visible()
    assert f"trace={second}" in page.url
    press(page, "f")

    labels = {label["mode"]: label for label in saved(page, server, "labels", first)}
    assert labels.keys() == {"FM-2.6", "FM-1.5", "FM-3.2"}
    assert (labels["FM-2.6"]["quote"], labels["FM-2.6"]["note"]) == ("parser is", "said 2 times, r c")
    assert place(labels["FM-1.5"]) == (1, 0, 2, 14)
    [cause] = saved(page, server, "attributions", first)
    assert (cause["agent"], cause["turn"], cause["reason"]) == ("Tester", 1, "never ran it")
    [review] = saved(page, server, "reviews", first)
    assert (review["status"], review["outcome"], review["memo"]) == ("finished", "failure", "a memo")
    [verdicts], [clean] = (saved(page, server, "matrix", trace_id) for trace_id in (first, second))
    assert [verdicts[code] for code in ("FM-3.2", "FM-3.3", "FM-2.4")] == [1, 0, None]
    assert clean["FM-2.4"] == 0

    press(page, "F >")
    assert saved(page, server, "reviews", second)[0]["status"] == "skipped"
    press(page, "p")
    expect(page.get_by_role("heading", name="first")).to_be_visible()
    press(page, "j")
    open_review(page, server, None)
    expect(page.get_by_role("heading", name="first")).to_be_visible()
    expect(page.get_by_label("Current turn")).to_have_value("2")

    # Another name starts another review, of the trace that is open now.
    press(page, "n")
    expect(page.get_by_text("Skipped", exact=True)).to_be_visible()
    page.get_by_role("button", name="annotator-1").first.click()
    page.get_by_role("textbox", name="Your name").fill("annotator-2")
    press(page, "Enter")
    expect(page.get_by_role("button", name="Finish: no failures")).to_be_visible()
    expect(page.get_by_role("heading", name="second")).to_be_visible()


def test_suggestions_are_accepted_or_rejected_for_good(page, server):
    trace_id = new_trace(server, "suggested", TURNS)
    judge = Review(trace_id, "judge", "model", status="finished")
    judge.labels = [
        Label("lost", mode_id("FM-2.4"), quote="never said", support="unsupported"),
        Label("right", mode_id("FM-1.1"), Span(0, 0, 0, 3), quote="fix", support="exact"),
        Label("wrong", mode_id("FM-3.3"), Span(1, 14, 1, 19), quote="fixed", support="exact"),
    ]
    judge.attributions = [Attribution("Tester", 2, "no test was run")]
    with FolderSession(server.folder) as session:
        session.call(save_reviews, [judge])
        session.call(set_suggestions_outside_rounds, True)
    open_review(page, server, trace_id)
    expect(page.locator("mark[data-suggested]")).to_have_text(["fix", "fixed"])
    press(page, "s")
    expect(page.get_by_text("Unsupported: this quote is not in the transcript.")).to_be_visible()
    press(page, "r a r a")
    [label] = saved(page, server, "labels", trace_id, source="human")
    assert (label["mode"], label["quote"], label["origin"]) == ("FM-1.1", "fix", "model:judge:right")
    assert [cause["turn"] for cause in saved(page, server, "attributions", trace_id, source="human")] == [2]
    page.reload()
    page.get_by_role("tab", name="Suggested").click()
    expect(page.get_by_text("Rejected")).to_have_count(2)
    expect(page.locator("mark[data-suggested]")).to_have_count(0)


def test_others_labels_are_hidden_until_the_review_is_finished(page, server):
    trace_id = new_trace(server, "blind", TURNS)
    with FolderSession(server.folder) as session:
        [label] = add_review(session, trace_id, "annotator-2", [("FM-3.3", Span(2, 4, 2, 9))]).labels
    with page.expect_response("**/api/review") as answer:
        open_review(page, server, trace_id, label=label.label_id, compare=1)
    assert "annotator-2" not in answer.value.text()
    with page.expect_response("**/api/review"):
        press(page, "c")
    expect(page.locator(".mr-notice")).to_contain_text("hidden until you finish")
    expect(page.locator("mark, .mr-bar")).to_have_count(0)

    press(page, "f")
    page.get_by_role("tab", name="Others").click()
    expect(page.get_by_role("button", name="Show others' labels")).to_be_visible()
    assert not saved(page, server, "reviews", trace_id, annotator="annotator-1")[0]["revealed_at"]
    page.get_by_role("button", name="Show others' labels").click()
    expect(page.locator(".mr-bar")).to_have_text(["3.3"])
    assert saved(page, server, "reviews", trace_id, annotator="annotator-1")[0]["revealed_at"]
    open_review(page, server, trace_id, label=label.label_id)
    expect(page.locator("mark.is-active")).to_have_text("tests")


def test_a_lead_adjudicates_beside_everyones_lanes(page, server):
    trace_id = new_trace(server, "disputed", TURNS)
    shared, lone = ("FM-1.1", Span(0, 0, 0, 3)), ("FM-2.6", Span(1, 4, 1, 10))
    with FolderSession(server.folder) as session:
        add_review(session, trace_id, "annotator-1", [shared, lone], blames=("Coder", 1))
        add_review(session, trace_id, "annotator-2", [shared], blames=("Tester", 2))
    open_review(page, server, trace_id, annotator="lead")
    press(page, "f")
    expect_state(page, "saved")
    press(page, "c")
    expect(page.locator(".mr-bar").first).to_be_visible()
    press(page, "z")
    expect_state(page, "saved")
    page.get_by_role("button", name="Adjudicate").click()
    expect(page.get_by_text("Adjudicating")).to_be_visible()
    expect(page.locator(".mr-bar")).to_have_text(["1.1", "1.1", "◆", "2.6", "◆"])
    expect(page.locator(".mr-differences li")).to_have_text(
        [
            "FM-2.6 annotator-1 yes; annotator-2 no",
            "cause Coder at turn 1 (annotator-1); Tester at turn 2 (annotator-2)",
        ]
    )
    press(page, "s")
    for key, reason in (("a", "both found it"), ("r", "too early"), ("r", "no mismatch"), ("a", "it lied")):
        write(page, key, reason)
    press(page, "! 2 6")
    page.keyboard.type("what counts as an action?\n")
    # A review that changes behind the lead's back leaves the adjudication stale.
    with FolderSession(server.folder) as session:
        add_review(session, trace_id, "annotator-2", [shared], blames=("Tester", 2))
    press(page, "f")
    expect(page.get_by_text("Stale:")).to_be_visible()
    assert highlighted(page) == "fix"
    [label] = saved(page, server, "labels", trace_id, source="adjudicated")
    assert (label["mode"], label["annotator"]) == ("FM-1.1", "lead") and label["origin"].startswith(
        "human:annotator-1:"
    )
    assert [cause["agent"] for cause in saved(page, server, "attributions", trace_id, source="adjudicated")] == [
        "Tester"
    ]
    assert len(saved(page, server, "labels", trace_id, source="human")) == 3

    with FolderSession(server.folder) as session:
        add_review(session, trace_id, "annotator-2", [shared, lone])
    page.reload()
    expect(page.get_by_text("Stale:")).to_be_visible()
    page.locator(".mr-bar", has_text="2.6").first.click()
    expect(page.get_by_label("Reason for the decision")).to_have_value("no mismatch")
    press(page, "f")
    expect(page.get_by_text("Stale:")).to_have_count(0)
    expect_state(page, "saved")
    with FolderSession(server.folder) as session:
        [flag] = session.call(open_flags)
    assert (flag["mode_id"], flag["note"]) == (mode_id("FM-2.6"), "what counts as an action?")


def test_finishing_while_a_refused_reveal_is_on_its_way_still_lifts_the_blind(page, server):
    trace_id = new_trace(server, "slow reveal", TURNS)
    open_review(page, server, trace_id)
    held = []
    page.route("**/api/review", lambda route: held.append((route, route.fetch())), times=1)
    press(page, "c")
    while not held:
        page.wait_for_timeout(20)
    with page.expect_response("**/api/changes"):
        press(page, "f")
    page.get_by_role("tab", name="Others").click()
    route, refusal = held[0]
    route.fulfill(response=refusal)
    expect(page.get_by_role("button", name="Show others' labels")).to_be_visible()
