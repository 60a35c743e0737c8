import pytest
from sklearn import metrics

from masft_core.access.selection import EVERYTHING, Selection
from masft_core.assist.run_detectors import run_detectors
from masft_core.errors import MasftError, NotAllowedError
from masft_core.model import Attribution, Review
from masft_core.reports.counting.labelsets import load_labelset
from masft_core.reports.scoreboard.query import attribution_report, scoreboard_report
from masft_core.review.storage import save_reviews
from masft_core.runtime.operations import Actor
from tests.support import add_review, add_trace, mode_id

LOOP = ["Please tell me once more where the totals are computed.", "They are computed near the top of billing.py."] * 5


def traces(session, count, **fields):
    return [add_trace(session, str(n), ["turn"] * 12, **fields) for n in range(count)]


def predict(session, trace_id, annotator, *guesses):
    ranked = [Attribution(agent, turn, rank=rank) for rank, (agent, turn) in enumerate(guesses, 1)]
    session.call(save_reviews, [Review(trace_id, annotator, "model", status="finished", attributions=ranked)])


def test_mode_scores_match_scikit_learn_and_unknown_never_counts(session):
    truth, said = [1, 1, 1, 0, 0, 0, 0, 1], [1, 1, 0, 1, 1, 0, 0, 1]
    *known, unreviewed, unjudged, unsure, tied = traces(session, len(truth) + 4)
    one_mode = {"source": "model", "modes_covered": (mode_id("FM-1.3"),)}
    for trace_id, present, flagged in zip(known, truth, said, strict=True):
        add_review(session, trace_id, "annotator-1", ["FM-1.3"] * present + ["FM-2.1"])
        add_review(session, trace_id, "judge", ["FM-1.3"] * flagged, **one_mode)
    for trace_id in (unreviewed, unsure, tied):
        add_review(session, trace_id, "judge", ["FM-1.3"], **one_mode)
    add_review(session, unjudged, "annotator-1", ["FM-1.3"])
    add_review(session, unsure, "annotator-1", unsure=(mode_id("FM-1.3"),))
    add_review(session, tied, "annotator-1", ["FM-1.3"])
    add_review(session, tied, "annotator-2")

    scores = session.call(scoreboard_report).set_index("mode")
    assert scores.index.tolist() == ["all", "FM-1.3"]
    row = scores.loc["FM-1.3"]
    assert row[["n", "tp", "fp", "fn", "tn"]].tolist() == [8, 3, 2, 1, 2]
    measures = {"precision": metrics.precision_score, "recall": metrics.recall_score, "f1": metrics.f1_score}
    for name, measure in (measures | {"kappa": metrics.cohen_kappa_score}).items():
        assert row[name] == pytest.approx(measure(truth, said))
        assert row[f"baseline_{name}"] == pytest.approx(measure(truth, [1] * 8))
        assert row[f"{name}_ci_low"] < row[name] < row[f"{name}_ci_high"]


def test_an_undefined_score_has_a_reason(session):
    [trace_id] = traces(session, 1)
    assert session.call(scoreboard_report).empty and session.call(attribution_report).empty
    add_review(session, trace_id, "judge", source="model")
    assert session.call(scoreboard_report)["reason"].str.contains("no human verdict").all()
    add_review(session, trace_id, "annotator-1")
    scores = session.call(scoreboard_report)
    assert scores[["precision", "recall", "f1", "kappa"]].isna().all(axis=None)
    assert set(scores["reason"]) == {"it flagged no trace and people found none"}


def test_steps_match_exactly_and_no_answer_is_wrong(session):
    ids = traces(session, 5)
    for trace_id, turn in zip(ids, [1, 1, 2, 9], strict=False):
        add_review(session, trace_id, "annotator-1", blames=("WebSurfer", turn))
    predict(session, ids[0], "method", ("Websurfer", 1))
    predict(session, ids[1], "method", ("Web", 10), ("WebSurfer", 1))
    predict(session, ids[2], "method", (None, 3))
    predict(session, ids[4], "method", ("WebSurfer", 1))
    [row] = session.call(attribution_report).to_dict("records")
    expected = {"group": "all", "n": 4, "answered": 3, "agent_accuracy": 0.25, "step_accuracy": 0.25, "within_1": 0.5}
    expected |= {"top_3": 0.5, "baseline_agent_accuracy": 1, "baseline_step_accuracy": 0.5, "baseline_within_1": 0.75}
    assert {name: row[name] for name in expected} == expected
    assert session.call(attribution_report, EVERYTHING, shared=True)["n"].tolist() == [3]
    assert session.call(attribution_report, EVERYTHING, "length")["group"].tolist() == ["11 to 30 turns"]
    with pytest.raises(MasftError, match="Cannot group"):
        session.call(attribution_report, EVERYTHING, "colour")


def test_scores_follow_each_save_of_a_person_or_a_machine(session):
    def scored():
        [row] = session.call(attribution_report).to_dict("records")
        return row["n"], row["answered"], row["step_accuracy"], *session.call(scoreboard_report).loc[0, ["tp", "fp"]]

    first, second = traces(session, 2)
    for trace_id in (first, second):
        add_review(session, trace_id, "annotator-1", ["FM-1.3"], blames=("A", 1))
    add_review(session, first, "judge", ["FM-1.3"], blames=("A", 1), source="model")
    assert scored() == (2, 1, 0.5, 1, 0)
    add_review(session, second, "judge", ["FM-1.3"], blames=("A", 1), source="model")
    assert scored() == (2, 2, 1, 2, 0)
    add_review(session, first, "annotator-1", blames=("A", 4))
    assert scored() == (2, 2, 0.5, 1, 1)
    add_review(session, second, "annotator-1", status="in_progress")
    assert scored() == (1, 1, 0, 0, 1)


def test_the_adjudicator_decides_then_the_majority_and_a_tie_is_unknown(session):
    adjudicated, majority, tied, unfinished = ids = traces(session, 4)
    for trace_id in ids:
        predict(session, trace_id, "method", ("A", 2))
        predict(session, trace_id, "other", ("B", 0))
    add_review(session, adjudicated, "annotator-1", blames=("B", 1))
    add_review(session, adjudicated, "lead", blames=("A", 2), source="adjudicated")
    for number, turn in enumerate([2, 2, 5]):
        add_review(session, majority, f"annotator-{number}", blames=("A", turn))
    add_review(session, tied, "annotator-1", blames=("A", 2))
    add_review(session, tied, "annotator-2", blames=("A", 4))
    add_review(session, unfinished, "annotator-1", blames=("B", 1), status="in_progress")

    def scored(**filters):
        columns = ["annotator", "n_agent", "n_step", "step_accuracy"]
        return session.call(attribution_report, Selection(**filters))[columns].to_numpy().tolist()

    assert scored() == scored(source="model") == [["method", 3, 2, 1], ["other", 3, 2, 0]]
    assert scored(annotator="other") == [["other", 3, 2, 0]]
    assert scored(annotator="annotator-2")[0] == ["method", 2, 2, 0]


def test_a_blind_annotator_sees_no_scores_and_cannot_run_detectors(workspace, session):
    trace_id = add_trace(session, turns=LOOP)
    add_review(session, trace_id, "annotator-1", ["FM-1.3"], blames=("A", 2))
    predict(session, trace_id, "method", ("A", 2))
    run_detectors(session)
    blind = workspace.session(Actor("annotator-2"))
    assert blind.call(scoreboard_report).empty and blind.call(attribution_report).empty
    assert session.call(attribution_report)["annotator"].tolist() == ["method"]
    with pytest.raises(NotAllowedError):
        run_detectors(blind)


def test_running_the_detectors_again_replaces_their_review(session):
    add_trace(session, turns=LOOP)
    assert run_detectors(session).findings["FM-1.3 Step repetition"] == 1
    first = session.call(load_labelset)
    run_detectors(session, names=["loop"])
    again = session.call(load_labelset)
    assert again.labels["label_id"].tolist() == first.labels["label_id"].tolist()
    assert again.reviews["modes_covered"].tolist() == first.reviews["modes_covered"].tolist()
    assert again.verdicts.isna().all(axis=None)
