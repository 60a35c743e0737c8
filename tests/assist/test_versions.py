"""Two versions of a judge's prompt never meet in one figure."""

import pandas as pd
import pytest

from masft_core import MasftError
from masft_core.access.selection import EVERYTHING, Selection
from masft_core.assist.run_model import ModelRun, make_task, plan_run
from masft_core.reports.counting.labelsets import load_labelset
from masft_core.reports.counting.scope import scope_of
from masft_core.reports.registry import report_cautions, run_report
from masft_core.review.storage import read_reviews
from masft_core.search.trace_list import filter_choices
from masft_core.study.codebook_edits import add_mode, edit_mode
from masft_core.web.frame.filters import address_of
from tests.assist.chat_server import CLEAN, finding, prompt_of
from tests.support import add_review, add_trace, mode_id

JUDGE = "judge:small"
BY_CONFIG = {"by": "config", "baseline": "before"}


def judge(session, chat, selection=EVERYTHING):
    run = ModelRun(plan_run(session, make_task(session, "judge", chat.endpoint()), selection))
    run.run(session)
    return run


def row(session, report, selection, **options):
    table = run_report(session, report, selection, options)
    return table.set_index("measure" if report == "compare" else "mode").loc["FM-1.1"]


def test_a_reworded_definition_shows_no_change_where_there_is_none(session, chat):
    for config in ("before", "after"):
        for number in range(4):
            last = add_trace(
                session, f"{config} {number}", [f"Run {number}."], task=str(number), meta={"config": config}
            )
    chat.respond = lambda request: (
        finding("Run") if "Any slip" in (text := prompt_of(request)) or "Run 0" in text else CLEAN
    )
    first = judge(session, chat).plan.task.version
    session.call(edit_mode, mode_id("FM-1.1"), {"definition": "Any slip."})
    second = judge(session, chat, Selection(meta=(("config", ("after",)),))).plan.task.version

    for whose in (Selection(annotator=JUDGE), Selection(source="model")):
        assert pd.isna(row(session, "compare", whose, **BY_CONFIG)["difference"])
        assert f"{JUDGE}#{first} (8 answers)" in report_cautions(session, "compare", whose, BY_CONFIG)[0]
    earlier = Selection(annotator=f"{JUDGE}#{first}")
    assert row(session, "compare", earlier, **BY_CONFIG)["difference"] == 0
    assert row(session, "distribution", earlier)[["traces", "n"]].tolist() == [2, 8]
    scope = session.call(scope_of, Selection(source="model", annotator=JUDGE))
    assert f"{JUDGE}#{second}" in scope.summary and address_of(scope.selection)["whose"] == f"model:{JUDGE}#{second}"
    assert {name for _, name in session.call(filter_choices).annotators} == {
        JUDGE,
        f"{JUDGE}#{first}",
        f"{JUDGE}#{second}",
    }
    assert [review.annotator for review in session.call(read_reviews, last, True).suggestions] == [JUDGE]

    assert judge(session, chat).answered == 4
    assert row(session, "compare", Selection(annotator=JUDGE), **BY_CONFIG)["difference"] == 0
    assert len(session.call(load_labelset).reviews) == 16
    with pytest.raises(MasftError, match="has no version"):
        row(session, "distribution", Selection(annotator=f"{JUDGE}#00000000"))


def test_stored_answers_become_versions_by_their_hash_and_are_scored_apart(session):
    for number, digit in enumerate("aab"):
        add_review(session, trace_id := add_trace(session, f"t{number}"), "annotator-1", ["FM-1.1"])
        for name in (JUDGE, f"{JUDGE}+examples"):
            details = {"prompt_hash": digit * 16, "codebook": "MASFT v1"}
            add_review(session, trace_id, name, ["FM-1.1"], source="model", details=details)
    scores = run_report(session, "scoreboard", EVERYTHING, {}).query("mode == 'FM-1.1'").set_index("annotator")
    assert scores["n"].to_dict() == {JUDGE: 1, f"{JUDGE}#aaaaaaaa": 2, f"{JUDGE}+examples": 3}
    assert row(session, "scoreboard", Selection(annotator=f"{JUDGE}#aaaaaaaa"))["n"] == 2
    assert row(session, "distribution", Selection(annotator=JUDGE))["n"] == 1


def test_a_question_or_a_code_without_a_definition_is_no_part_of_the_judges_prompt(session, chat):
    add_trace(session)
    judge(session, chat)
    session.call(add_mode, "Undefined", "")
    session.call(add_mode, "Polite", "Is it polite?", failure=False)
    plan = judge(session, chat).plan
    assert plan.already_done == 1 and "for lack of a definition: Undefined" in plan.notice()
    with pytest.raises(MasftError, match="has no definition"):
        make_task(session, "judge", chat.endpoint(), mode="Undefined")
