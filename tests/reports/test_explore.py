"""The exploration reports, from stored reviews to rows."""

import json

import pandas as pd
import pytest

from masft_core import Project
from masft_core.access.selection import EVERYTHING, Selection
from masft_core.model import Span
from masft_core.reports.evidence import Focus, find_evidence
from masft_core.reports.registry import run_report
from masft_core.runtime.operations import Actor
from tests.support import add_review, add_trace, masft, mode_id


@pytest.fixture
def session(workspace):
    return workspace.session()


def report(session, name, selection=EVERYTHING, **options):
    return run_report(session, name, selection, options)


def test_the_studys_runs_give_the_papers_table(corpus, tmp_path):
    project = Project(tmp_path)
    project.import_traces(corpus / "mast_study/ag2_gpt4_runs.zip", path_pattern="trajs_{config}_{seed:d}/*")
    flags = ["--by", "config", "--repeat", "seed", "--expected", 200, "--json"]
    rows = json.loads(masft("stats", "outcomes", *flags, project=tmp_path).stdout)
    assert {row["group"]: f"{100 * row['rate']:.2f} ± {100 * row['sd']:.2f}" for row in rows} == {
        "gpt-4_orig_prompt_orig_topology": "84.75 ± 1.94",
        "gpt-4_impr_prompt_orig_topology": "89.75 ± 1.44",
        "gpt-4_impr_prompt_impr_topology": "85.50 ± 1.18",
    }
    assert project.table("reviews").empty
    effects = project.stats("compare", by="config", baseline="gpt-4_orig_prompt_orig_topology")
    assert effects.query("measure == 'success'")["tasks"].tolist() == [200, 200]


def test_the_studys_labels_give_their_counts_and_leave_an_unasked_mode_unknown(corpus, tmp_path):
    project = Project(tmp_path)
    project.import_traces(corpus / "mast_study/ag2")
    rows = {row["mode"]: row for row in json.loads(masft("stats", "distribution", "--json", project=tmp_path).stdout)}
    assert (rows["FM-3.3"]["traces"], rows["FM-3.3"]["n"]) == (19, 31)
    assert (rows["FM-3.1"]["n"], rows["FM-3.1"]["prevalence"]) == (0, None)
    assert rows["FM-3.1"]["reason"] == "No finished review gives a verdict on this mode."
    verification = project.stats("categories").set_index("category").loc["FC3"]
    assert (verification["n"], verification["modes_left_out"]) == (31, "FM-3.1")
    verdicts = project.table("matrix")[["FM-3.2", "FM-3.3"]]
    assert verification["traces"] == verdicts.any(axis=1).sum() < 31


def test_a_tie_is_disputed_and_leads_to_the_label_in_dispute(session):
    trace = add_trace(session)
    add_review(session, trace, "annotator-1", [("FM-1.3", Span(0, 0, 0, 3))])
    add_review(session, trace, "annotator-2")
    row = report(session, "distribution").set_index("mode").loc["FM-1.3"]
    assert (row["n"], row["disputed"]) == (0, 1)
    assert report(session, "categories").iloc[0][["n", "undecided"]].tolist() == [0, 1]
    assert report(session, "positions")["n"].tolist() == [0] * 70
    assert session.call(find_evidence, EVERYTHING, Focus("", disputed=True)).passages["quote"].tolist() == ["one"]


def test_being_unsure_of_one_mode_does_not_hide_a_category_that_is_present(session):
    add_review(session, add_trace(session), "annotator-1", ["FM-1.1"], unsure=(mode_id("FM-1.2"),))
    assert report(session, "categories").iloc[0][["traces", "n"]].tolist() == [1, 1]


def test_quotes_and_blame_come_from_the_reviews_that_decide(session):
    trace = add_trace(session)
    add_review(session, trace, "annotator-1", [("FM-1.3", Span(0, 0, 0, 3))], blames=("A", 0))
    add_review(session, trace, "annotator-2", [("FM-1.3", Span(0, 4, 0, 7))], blames=("A", 0))
    add_review(session, trace, "model-a", [("FM-1.3", Span(0, 8, 0, 13))], source="model")
    covered = (mode_id("FM-1.3"),)
    add_review(
        session, trace, "lead", [("FM-1.3", Span(1, 0, 1, 4))], ("B", 1), source="adjudicated", modes_covered=covered
    )
    focus = Focus("", modes=("FM-1.3",))
    assert session.call(find_evidence, EVERYTHING, focus).passages["quote"].tolist() == ["four"]
    assert session.call(find_evidence, Selection(source="model"), focus).passages["quote"].tolist() == ["three"]
    assert report(session, "blame")["agent"].tolist() == ["B"]


def test_annotators_who_marked_the_same_words_share_a_quote(session):
    trace = add_trace(session)
    for annotator in ("a", "b"):
        add_review(session, trace, annotator, [("FM-1.3", Span(0, 0, 0, 3)), "FM-2.1"])
    assert session.call(find_evidence, EVERYTHING, Focus("")).passages["annotator"].tolist() == ["a, b", "a, b"]


def test_a_blind_annotator_gets_no_figure_or_quote_from_other_peoples_labels(workspace, session):
    add_review(session, add_trace(session), "annotator-1", [("FM-1.3", Span(0, 0, 0, 3))], blames=("A", 0))
    assert report(session, "distribution")["traces"].sum() == 1
    blind = workspace.session(Actor("annotator-2"))
    assert report(blind, "distribution")["n"].tolist() == [0] * 14
    assert report(blind, "blame").empty
    assert blind.call(find_evidence, EVERYTHING, Focus("")).passages.empty


def test_a_new_review_shows_at_once(session):
    trace = add_trace(session)
    assert report(session, "categories")["n"].tolist() == [0, 0, 0]
    add_review(session, trace, "annotator-1")
    assert report(session, "categories")["n"].tolist() == [1, 1, 1]


def test_a_flipped_task_leads_to_its_runs_on_both_sides(session):
    for config, outcomes in (("old", ["failure", "success"]), ("new", ["success", "success"])):
        for task, outcome in enumerate(outcomes):
            add_trace(session, f"{config}-{task}", outcome=outcome, meta={"config": config, "task_id": str(task)})
    [flip] = report(session, "flips", by="config", baseline="old").itertuples()
    assert (flip.task_id, flip.difference) == ("0", 1)
    runs = session.call(find_evidence, EVERYTHING, Focus("", by="config", task_of=flip.trace_id)).traces
    assert runs["name"].tolist() == ["new-0", "old-0"]


def test_interaction_says_how_many_traces_it_read_and_always_reads_the_same(session):
    for number in range(5):
        add_trace(session, f"t{number}", ["x"] * (number + 2))
    assert report(session, "interaction", sample=2).iloc[0][["traces", "n"]].tolist() == [5, 2]
    pd.testing.assert_frame_equal(report(session, "traffic", sample=2), report(session, "traffic", sample=2))
    assert report(session, "volume")["turns"].sum() == 2 + 3 + 4 + 5 + 6
