import json
import re

import pytest

from masft_core import MasftError, Project
from masft_core.exporting.shared_run import run_as_on_page, shared_run
from masft_core.masking.masker import Masker
from masft_core.model import Attribution, Label, Review, Span
from masft_core.review.opening import Request
from masft_core.review.storage import save_reviews
from masft_core.runtime.operations import Actor
from masft_core.runtime.session import FolderSession
from masft_core.study.rounds import Design, start_round
from tests.support import add_review, add_trace, apply, change, finish, masft, mode_id

TOKEN = "ghp_" + "Zk3Vq8LmT2xW9bN5cR7dY4hJ6sP1aF0gE8uQ"


def run_in(html):
    return json.loads(re.search(r'<script type="application/json" id="run">(.*?)</script>', html, re.DOTALL)[1])


def names_in(run):
    return sorted(review["name"] for review in run["reviews"])


def test_a_secret_is_masked_wherever_the_page_has_it(tmp_path):
    project, page, text = Project(tmp_path / "p"), tmp_path / "run.html", f"Use {TOKEN} and write to ann@example.org"
    with FolderSession(project.path) as session:
        trace = add_trace(session, f"run {TOKEN}", [text, "done"], {"Expected answer": TOKEN}, task=text)
        label = Label("a", mode_id("FM-1.1"), Span(0, 4, 0, 14), quote=TOKEN[:10], note=f"It leaks {TOKEN}")
        causes = [Attribution("A", 0, f"It pasted {TOKEN}")]
        session.call(save_reviews, [Review(trace, "ann", labels=[label], attributions=causes, memo=TOKEN)])

    project.export_trace(trace, page)
    html = page.read_text("utf-8")
    run = run_in(html)
    assert TOKEN[:10] not in html and TOKEN[-10:] not in html
    assert len(run["window"]["turns"][0]["text"]) == len(text)
    assert run["masking"] == "Masked: 1 secret. 1 email address remains."

    done = masft("export", "trace", "--trace", trace, "-o", page, "--mask", "emails", project=project.path)
    assert "1 email address." in done.stderr and "ann@example.org" not in page.read_text("utf-8")
    project.export_trace(trace, page, mask=False)
    assert run_in(page.read_text("utf-8"))["window"]["turns"][0]["text"] == text


def test_the_filters_choose_whose_labels_and_detectors_come_only_when_asked_for(tmp_path):
    project, page = Project(tmp_path / "p"), tmp_path / "run.html"
    with FolderSession(project.path) as session:
        trace = add_trace(session)
        for name, source in {"ann": "human", "judge:m": "model", "detector": "detector"}.items():
            add_review(session, trace, name, ["FM-1.1"], source=source)

    def exported(**filters):
        project.export_trace(trace, page, **filters)
        return names_in(run_in(page.read_text("utf-8")))

    assert exported() == ["ann", "judge:m"]
    assert exported(annotator="Ann") == ["ann"]
    assert exported(source="detector") == ["detector"]
    with pytest.raises(MasftError, match="“bob” has no such review"):
        exported(annotator="bob")


def test_a_blind_annotator_shares_neither_others_labels_nor_hidden_reference_data(workspace, lead):
    trace = add_trace(lead, reference={"Expected answer": "forty-two"})
    others = [add_review(lead, trace, "bob", ["FM-1.1"]), add_review(lead, trace, "judge", ["FM-1.2"], source="model")]
    lead.call(start_round, "pilot", Design(("ann",), 1), False, True)
    ann = workspace.session(Actor("ann"))

    def shared():
        request = Request(trace_id=trace, round="pilot", compare=True, bare=True)
        return shared_run(ann.call(run_as_on_page, request, [review.review_id for review in others]), Masker())

    assert names_in(shared()) == []
    finish(ann, trace, "FM-2.1")
    assert names_in(shared()) == ["ann", "bob", "judge"]
    assert "forty-two" not in str(shared())


def test_a_rejected_suggestion_is_left_out(workspace, lead):
    trace = add_trace(lead)
    judge = add_review(lead, trace, "judge", ["FM-1.1", "FM-1.2"], source="model")
    rejected = f"model:judge:{judge.labels[0].label_id}"
    apply(lead, change(trace, "decide", suggestion_id=rejected, decision="rejected", reason=""))
    run = lead.call(run_as_on_page, Request(trace_id=trace), [judge.review_id])
    assert [label.mode_id for review in run.reviews for label in review.labels] == [mode_id("FM-1.2")]


def test_the_longest_of_the_tau_bench_runs_takes_under_500_kb(tmp_path, corpus):
    project, page = Project(tmp_path / "p"), tmp_path / "run.html"
    rows = project.import_traces(corpus / "tau_bench")
    project.export_trace(rows.sort_values("n_turns")["trace_id"].iloc[-1], page)
    assert page.stat().st_size < 500_000
    assert run_in(page.read_text("utf-8"))["reference"]["actions"]
