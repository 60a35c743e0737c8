"""From a random sample to the corpus."""

import json

import numpy as np
import pandas as pd
import pytest

from masft_core import MasftError, Project
from masft_core.access.selection import EVERYTHING, Selection
from masft_core.access.traces import edit_traces
from masft_core.cli import main
from masft_core.exporting.tables import export_table, to_frame
from masft_core.importing.traces.files import import_traces
from masft_core.model import Label, Review
from masft_core.reports.cooccurrence import cooccurrence
from masft_core.reports.estimate.query import sample_cautions
from masft_core.reports.estimate.statistics import estimate
from masft_core.reports.intervals import wilson
from masft_core.reports.registry import report_cautions, run_report
from masft_core.review.storage import save_reviews
from masft_core.store.first_rounds import record_populations
from masft_core.study import rounds
from masft_core.study.codebook_edits import word_question
from masft_core.study.rounds import Design, Pool
from tests.support import ALL_MODES, add_review, add_trace, mode_id

LOOP, PILOT = "FM-1.3", Selection(round="pilot")


def write_runs(folder):
    """180 runs of one system, of which none loops, and 20 of another, of which all do."""
    runs = [
        {"name": f"run-{n}", "system": "small" if n < 20 else "large", "turns": [{"speaker": "A", "text": f"Run {n}"}]}
        for n in range(200)
    ]
    (folder / "runs.jsonl").write_text("\n".join(map(json.dumps, runs)))
    return folder / "runs.jsonl"


@pytest.fixture
def loops(lead, tmp_path):
    return {row.trace_id: number < 20 for number, row in enumerate(import_traces(lead, [write_runs(tmp_path)]).rows)}


def review(session, verdicts, annotator="a", source="human", in_round="pilot"):
    made = [Review(trace, annotator, source, in_round, "finished", modes_covered=ALL_MODES) for trace in verdicts]
    for each in made:
        each.labels = [Label(each.review_id, mode_id(LOOP))] * verdicts[each.trace_id]
    session.call(save_reviews, made)


def assigned(session, selection=EVERYTHING):
    return to_frame(next(export_table(session, "assignments", selection).parts))


def row(session, name="estimate", selection=PILOT, **options):
    return run_report(session, name, selection, options).set_index("mode").loc[LOOP]


def draw_equally(lead):
    lead.call(rounds.start_round, "pilot", Design(("a",), 20, stratify_by="system", equal_strata=True))
    return assigned(lead)


def test_an_estimate_says_how_many_traces_came_after_its_sample(lead, loops, tmp_path):
    lead.call(rounds.start_round, "pilot", Design(("a",), 5, pool=Pool(systems=("small",))))
    review(lead, dict.fromkeys(assigned(lead)["trace_id"], True))
    import_traces(lead, [write_runs(tmp_path)])
    assert lead.call(sample_cautions, PILOT) == []
    add_trace(lead, "newer", system="small")
    said = "The estimate leaves out 1 trace that was imported after the sample was drawn."
    assert lead.call(sample_cautions, PILOT) == [said]
    assert lead.call(sample_cautions, Selection(systems=("large",), round="pilot")) == []


def test_equal_strata_are_weighted_and_plain_shares_say_that_they_are_not(lead, annotator, loops):
    drawn = draw_equally(lead)
    assert drawn.groupby("stratum")["weight"].agg(set).to_dict() == {"large": {18}, "small": {2}}
    assert assigned(annotator).empty
    review(lead, {trace: loops[trace] for trace in drawn["trace_id"]})
    review(lead, dict.fromkeys(loops.keys() - set(drawn["trace_id"]), True), in_round="")
    found = row(lead)
    assert found[["estimate", "n", "population", "method"]].tolist() == [0.1, 20, 200, "weighted sample"]
    assert found["ci_low"] < 0.1 < found["ci_high"] < 0.5 and np.isnan(found["judge_alone"])
    assert row(lead, selection=Selection(round="pilot", systems=("small",)))[["estimate", "population"]].tolist() == [
        1,
        20,
    ]
    assert row(lead, "distribution")[["prevalence", "describes"]].tolist() == [0.5, "an unweighted sample"]
    assert "not weighted" in report_cautions(lead, "distribution", PILOT, {})[0]
    assert row(annotator)["n"] == 0


def test_a_biased_judge_narrows_the_estimate_without_bending_it(lead, loops):
    lead.call(rounds.start_round, "pilot", Design(("a",), 60))
    drawn = assigned(lead)["trace_id"].tolist()
    review(lead, {trace: loops[trace] for trace in drawn[:50]})
    assert row(lead)["method"] == "weighted sample, unfinished"
    assert "10 traces of 60" in report_cautions(lead, "estimate", PILOT, {})[0]
    assert row(lead, "distribution")["describes"] == "an unfinished random sample"
    review(lead, {trace: loops[trace] for trace in drawn})
    assert row(lead, "distribution", EVERYTHING)["describes"] == "a random sample"

    review(lead, {trace: not verdict for trace, verdict in loops.items()}, "judge:m", "model", "")
    found = row(lead, judge="judge:m", width=0.05)
    assert (found["judge_alone"], found["estimate"], found["method"]) == (0.9, 0.1, "weighted sample and judge")
    assert found["people_alone"] == pytest.approx(sum(loops[trace] for trace in drawn) / 60)
    assert found["ci_high"] - found["ci_low"] < 0.7 * (found["people_high"] - found["people_low"])
    assert 0 < found["more_reviews"] < row(lead, width=0.05)["more_reviews"] < 140
    with pytest.raises(MasftError, match="reviewed none"):
        row(lead, judge="judge:typo")


def test_a_sample_of_ones_own_grows_until_it_is_everything(lead, loops):
    small = Selection(systems=("small",))
    assert lead.call(rounds.read_at_random, small, 5) == "sample-1"
    first = assigned(lead)["trace_id"].tolist()
    assert (lead.call(rounds.extend_round, "sample-1", 5), set(assigned(lead)["weight"])) == (5, {2})
    assert assigned(lead)["trace_id"].tolist()[:5] == first
    assert lead.call(rounds.extend_round, "sample-1", 50) == 10
    review(
        lead,
        {trace: number < 3 for number, trace in enumerate(assigned(lead)["trace_id"])},
        "lead",
        "human",
        "sample-1",
    )
    found = row(lead, selection=Selection(round="sample-1"))
    assert found[["estimate", "ci_low", "ci_high", "more_reviews"]].tolist() == [0.15, 0.15, 0.15, 0]
    assert row(lead, "distribution", EVERYTHING)["describes"] == "the reviewed traces"
    assert row(lead, "distribution", small)["describes"] == "every trace"


def test_a_round_of_version_1_gets_its_weights_only_if_its_draw_can_be_repeated(workspace, lead, loops):
    drawn = draw_equally(lead)
    lead.call(rounds.start_round, "plain", Design(("a",), 18, pool=Pool(systems=("large",), unused=False)))

    def upgrade():
        with workspace.store.labels.transaction() as tx:
            tx.delete("populations", "true")
            record_populations(tx)

    add_trace(lead, "imported later", system="small")
    upgrade()
    assert assigned(lead, PILOT).equals(drawn)
    lead.call(edit_traces, [trace for trace, looped in loops.items() if not looped][:50], system="small")
    upgrade()
    assert assigned(lead, PILOT)["weight"].isna().all()
    assert "no weights" in export_table(lead, "assignments", PILOT).notes[0]
    with pytest.raises(MasftError, match="no weights"):
        row(lead)
    plain = Selection(round="plain")
    review(lead, dict.fromkeys(assigned(lead, plain)["trace_id"], False), in_round="plain")
    assert row(lead, selection=plain)[["estimate", "n", "population"]].tolist() == [0, 18, 180]


def test_the_command_and_python_draw_alike_and_an_imported_matrix_is_the_rounds_reviews(tmp_path):
    project = Project(tmp_path / "project")
    project.import_traces(write_runs(tmp_path))
    flags = ["--size", "8", "--annotator", "a", "--seed", "3", "--system", "small", "--project", str(project.path)]
    assert main(["round", "one", *flags]) == 0
    drawn = project.round("two", size=8, annotator="a", seed=3, system="small")
    assert drawn["trace_id"].tolist() == project.table("assignments", round="one")["trace_id"].tolist()
    drawn[["trace_id", "annotator", "round"]].assign(**{LOOP: [1, 0] * 4}).to_csv(tmp_path / "matrix.csv", index=False)
    project.import_labels(tmp_path / "matrix.csv")
    found = project.stats("estimate", round="two").set_index("mode")
    assert found.loc[LOOP, ["estimate", "n", "population"]].tolist() == [0.5, 8, 20]
    verdicts = project.table("verdicts")
    assert len(verdicts) == 200 * 14 and verdicts.dropna().groupby("mode")["verdict"].sum().to_dict() == {LOOP: 4}


@pytest.mark.parametrize("share", [0.02, 0.08, 0.6])
def test_intervals_hold_the_share_with_many_thin_strata_and_a_useless_judge(share):
    random, strata = np.random.default_rng(1), np.arange(1000) % 10
    truth, judge = (random.permutation(1000) < 1000 * share).astype(float), random.integers(0, 2, 1000).astype(float)
    held = 0
    for _ in range(300):
        chosen = np.concatenate([10 * random.choice(100, 3, replace=False) + stratum for stratum in range(10)])
        low, high = estimate(np.where(np.isin(np.arange(1000), chosen), truth, np.nan), strata, judge).interval()
        held += low <= share <= high
    assert held >= 0.93 * 300


def test_saturation_counts_codes_and_the_chance_of_a_new_one(lead):
    traces = [add_trace(lead, name) for name in "abcd"]
    for trace, codes in zip(traces, ([], ["FM-1.1", "FM-1.2"], ["FM-1.1"], ["FM-1.2", "FM-1.3"]), strict=True):
        add_review(lead, trace, "a", codes)
    add_review(lead, traces[3], "b", ["FM-1.3"])
    add_review(lead, traces[0], "judge", ["FM-3.1"], source="model")
    table = run_report(lead, "saturation", EVERYTHING, {})
    assert table[["reviews", "codes"]].to_numpy().tolist() == [[1, 0], [2, 2], [3, 2], [4, 3], [5, 3]]
    assert table["new_code_chance"].tolist() == pytest.approx([np.nan, 1, 1 / 3, 1 / 5, 1 / 5], nan_ok=True)
    assert (1 - table["could_miss_below"].iloc[-1]) ** 4 == pytest.approx(0.05)


def test_a_question_is_no_kind_of_failure(lead):
    lead.call(word_question, "Polite", "Was it polite?", None)
    add_review(lead, add_trace(lead, "a"), "a", ["FM-1.1"], labels=[Label("yes", "open:polite")])
    assert run_report(lead, "saturation", EVERYTHING, {})["new_codes"].tolist() == ["FM-1.1"]


def test_runs_of_one_task_that_always_agree_are_worth_one(lead):
    for task in range(6):
        for trial in range(4):
            add_review(lead, add_trace(lead, f"{task}-{trial}", task=f"Task {task}"), "a", [LOOP] * (task < 3))
    for name, key in (("distribution", LOOP), ("categories", "FC1")):
        table = run_report(lead, name, EVERYTHING, {})
        [found] = table[table.iloc[:, 1] == key].itertuples()
        assert (found.n, found.ci_low, found.ci_high) == pytest.approx((24, *map(float, wilson(3, 6))))
    once = pd.DataFrame({"a": [1, 1, 1, 0, 0, 0], "b": [1, 1, 1, 0, 0, 0]}, dtype=float)
    repeated = once.loc[once.index.repeat(4)].reset_index(names="task")
    assert cooccurrence(repeated[["a", "b"]], None, repeated["task"])["p"].item() == cooccurrence(once)["p"].item()
