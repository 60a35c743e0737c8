import shutil
from collections import Counter
from contextlib import closing
from pathlib import Path

import pytest

from masft_core.access.traces import count_traces, iter_parsed_traces, set_deleted
from masft_core.errors import MasftError
from masft_core.importing import demo
from masft_core.importing.traces.files import import_traces
from masft_core.model import Span
from masft_core.reports.counting.labelsets import load_labelset
from masft_core.review.opening import Request, review_view
from masft_core.review.reference import reference_of
from masft_core.review.side_by_side import siblings_of
from masft_core.review.storage import basis, read_reviews
from masft_core.runtime.operations import Actor
from masft_core.runtime.workspace import Workspace

SAMPLES = Path(__file__).resolve().parents[2] / "sample_traces"


@pytest.fixture
def empty(tmp_path):
    with closing(Workspace(tmp_path / "project")) as workspace:
        yield workspace.session()


@pytest.fixture(scope="module")
def filled(tmp_path_factory):
    with closing(Workspace(tmp_path_factory.mktemp("demo"))) as workspace:
        demo.fill_demo(workspace.session(), SAMPLES)
        yield workspace


@pytest.fixture(scope="module")
def labelset(filled):
    return filled.session().call(load_labelset)


def people_of(session):
    """Every review but the detectors'."""
    ids = [reading.trace.trace_id for reading in iter_parsed_traces(session)]
    return [review for trace_id in ids for review in session.call(read_reviews, trace_id, reveal=True).others]


def test_every_sample_imports_in_its_own_format(empty):
    report = import_traces(empty, [SAMPLES], relative_to=SAMPLES)

    added = [row for row in report.rows if row.status == "added"]
    assert Counter((row.file.split("/")[0], row.format) for row in added) == {
        ("ag2", "mast-study"): 12,
        ("appworld", "appworld"): 5,
        ("bikeshare", "masft"): 80,
        ("chatdev", "chatdev"): 5,
        ("helpdesk", "masft"): 4,
        ("hyperagent", "hyperagent"): 5,
        ("metagpt", "metagpt"): 2,
        ("metagpt", "metagpt-messages"): 3,
    }
    assert {row.file for row in added} == {entry["file"] for entry in demo.read_entries(SAMPLES)} | {*demo.TRIAL_FILES}
    others = {row.file: row.status for row in report.rows if row.status != "added"}
    assert others == {"README.md": "skipped", demo.LABELS_FILE: "skipped"}
    assert (report.warnings, report.reviews_added) == ([], 0)


def test_traces_have_outcomes_and_paired_configurations(labelset):
    traces = labelset.traces
    assert set(traces["meta.synthetic"]) == {"yes"}
    for system in ("AG2", "AppWorld", "ChatDev", "HyperAgent", "MetaGPT"):
        assert set(traces[traces["system"] == system]["outcome"]) == {"success", "failure"}
    tasks = traces.groupby("meta.config")["task"].agg(set)
    assert len(tasks["baseline"]) == 16
    assert tasks["baseline"] == tasks["with_verifier"]


def test_a_newcomer_starts_on_a_failed_trial_with_a_successful_one_to_put_beside_it(filled):
    visitor = filled.session(Actor("annotator-1"))
    first = visitor.call(review_view, Request())["trace"]
    assert (first["name"], first["outcome"], first["has_checklist"]) == ("move_delivery trial 1", "failure", True)
    assert visitor.call(demo.first_trace) == first["trace_id"]
    actions = visitor.call(reference_of, first["trace_id"])["actions"]
    writes = [action["status"] for action in actions if not action["reads"]]
    assert writes == ["different", "matched", "missing", "unexpected"]
    siblings = visitor.call(siblings_of, first["trace_id"])
    assert [run["label"] for run in siblings["runs"] if run["trace_id"] == siblings["contrast"]] == ["trial 2"]


def test_every_passage_is_labelled_where_its_quote_stands(filled):
    session = filled.session()
    texts = {r.trace.trace_id: [turn.text for turn in r.trace.turns] for r in iter_parsed_traces(session)}
    labels = [(review, label) for review in people_of(session) for label in review.labels]
    entries = demo.read_entries(SAMPLES)

    assert len(labels) == sum(len(review.get("labels", ())) for e in entries for review in e["reviews"].values())
    assert all(label.span.quote(texts[review.trace_id]) == label.quote for review, label in labels if label.span)
    quotes = "\n".join(label.quote for _, label in labels if label.span)
    for passage in (passage for entry in entries for passage in entry.get("passages", {}).values()):
        assert passage["quote"] in quotes
        assert passage.get("until", "") in quotes
    assert not {label.agent for _, label in labels} & {"log", "system", "tool", "user", "Human"}


def test_a_later_occurrence_and_a_widened_passage_anchor(filled):
    session = filled.session()
    trace = next(r.trace for r in iter_parsed_traces(session) if r.trace.name == "isbn_checker")
    reviews = session.call(read_reviews, trace.trace_id, reveal=True).others
    labels = next(review.labels for review in reviews if review.annotator == "model-b")

    second, third = [number for number, turn in enumerate(trace.turns) if turn.speaker == "SimpleTester"][1:3]
    whole = [Span(number, 0, number, len(trace.turns[number].text)) for number in (second, third)]
    assert {label.span for label in labels} == {None, *whole}


def test_each_of_the_14_modes_is_present_in_at_least_two_traces(labelset):
    present = labelset.verdicts.sum()
    assert len(present) == 14
    assert present.min() >= 2


def test_annotators_agree_more_in_the_second_round(labelset):
    people = labelset.matrix[labelset.matrix["source"] == "human"]
    votes = people.groupby(["round", "trace_id"])[list(labelset.verdicts.columns)].nunique()
    disputed = (votes > 1).sum(axis=1).groupby("round").mean()
    assert disputed["round-1"] > 2 * disputed["round-2"] > 0


def test_reviews_are_credited_and_adjudications_are_fresh(filled):
    reviews = people_of(filled.session())
    assert all("Synthetic and model-labelled" in review.credit for review in reviews)
    assert Counter((review.annotator, review.source) for review in reviews) == {
        ("model-a", "human"): 36,
        ("model-b", "human"): 36,
        ("model-c", "human"): 36,
        ("model-lead", "adjudicated"): 6,
    }
    for final in (review for review in reviews if review.source == "adjudicated"):
        originals = [r for r in reviews if (r.trace_id, r.source) == (final.trace_id, "human")]
        assert final.details["rests_on"] == basis((r.review_id, r.updated_at) for r in originals)


def test_a_visitor_sees_the_labels_and_the_detectors_suggestions(filled, labelset):
    visitor = filled.session(Actor("annotator-1"))
    assert visitor.call(load_labelset).verdicts.equals(labelset.verdicts)
    long_run = labelset.traces.sort_values("n_turns")["trace_id"].iloc[-1]
    suggested, _, ranker = visitor.call(read_reviews, long_run).suggestions
    assert (ranker.annotator, len(ranker.attributions)) == ("ranker", 3)
    assert "step-repetition" in {label.mode_id for label in suggested.labels}


def test_filling_again_keeps_the_users_changes(empty):
    demo.fill_demo(empty, SAMPLES)
    empty.call(set_deleted, [next(iter_parsed_traces(empty)).trace.trace_id], True)
    before = empty.call(load_labelset).reviews

    demo.fill_demo(empty, SAMPLES)

    assert empty.call(count_traces) == 115
    assert empty.call(load_labelset).reviews.equals(before)


def test_an_interrupted_fill_is_completed(empty, labelset, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patched, pytest.raises(KeyboardInterrupt):
        patched.setattr(demo, "_add_ended_rounds", interrupt)
        demo.fill_demo(empty, SAMPLES)
    assert empty.call(load_labelset).reviews.empty

    demo.fill_demo(empty, SAMPLES)

    assert sorted(empty.call(load_labelset).labels["label_id"]) == sorted(labelset.labels["label_id"])


def test_missing_or_changed_samples_are_named(empty, tmp_path):
    samples = tmp_path / "samples"
    with pytest.raises(MasftError, match="demo_labels"):
        demo.fill_demo(empty, samples)

    shutil.copytree(SAMPLES, samples)
    changed = samples / "metagpt" / "slugify.txt"
    changed.write_text(changed.read_text("utf-8").replace("Approved.", "Fine."), "utf-8")
    with pytest.raises(MasftError, match=r"Approved.*not found in metagpt/slugify"):
        demo.fill_demo(empty, samples)

    changed.unlink()
    with pytest.raises(MasftError, match=r"slugify\.txt could not be imported"):
        demo.fill_demo(empty, samples)
