import json

import pandas as pd
import pytest

from masft_core.access.selection import EVERYTHING, Selection
from masft_core.errors import MasftError
from masft_core.importing.traces.files import import_traces
from masft_core.model import Span
from masft_core.reports.agreement.query import (
    agreement_overview,
    agreement_report,
    agreement_trend,
    confused_modes,
    confused_traces,
    disputes,
)
from masft_core.reports.registry import report_cautions
from masft_core.review.storage import read_reviews
from masft_core.runtime.operations import Actor
from masft_core.study import codebook_edits
from tests.support import add_review, add_trace, finish, masft, mode_id

LOOP, RESET = "FM-1.3", "FM-2.1"
TURNS = ["zero zero", "one one one", "two two two", "three"]


@pytest.fixture
def owner(workspace):
    return workspace.session()


def traces(session, number):
    return [add_trace(session, f"trace-{place}", TURNS) for place in range(number)]


def vote(session, ids, **votes):
    """Each annotator's verdicts on LOOP, a character for each trace: 1, 0, or - for no review."""
    fields = {"round": votes.pop("round", ""), "source": votes.pop("source", "human")}
    for annotator, verdicts in votes.items():
        for trace_id, verdict in zip(ids, verdicts, strict=True):
            if verdict != "-":
                add_review(session, trace_id, annotator, [LOOP] * int(verdict), **fields)


def figure(session, measure="cohen_kappa", mode=LOOP, unit="trace", selection=EVERYTHING, **options):
    rows = session.call(agreement_report, selection, **options)
    [row] = rows[(rows["mode"] == mode) & (rows["unit"] == unit) & (rows["measure"] == measure)].itertuples()
    return row


def test_the_command_gives_the_promised_rows(workspace, owner):
    vote(owner, traces(owner, 6), a="111000", b="110000", c="111001")
    workspace.close()
    rows = json.loads(masft("stats", "agreement", "--json", project=workspace.folder).stdout)
    assert {"mode", "unit", "measure", "annotators", "value", "n", "ci_low", "ci_high", "reason"} <= rows[0].keys()
    assert {row["unit"] for row in rows} == {"trace", "turn", "span"}
    assert all((row["value"] is None) == bool(row["reason"]) for row in rows)
    found = {(r["mode"], r["measure"], *r["annotators"]): r for r in rows if r["unit"] == "trace"}
    kappas = [found[LOOP, "cohen_kappa", *pair]["value"] for pair in ("ab", "ac", "bc")]
    assert kappas == pytest.approx([2 / 3, 2 / 3, 0.4])
    assert found[LOOP, "mean_cohen_kappa", *"abc"]["value"] == pytest.approx(sum(kappas) / 3)
    assert [found[mode, "fleiss_kappa", *"abc"]["n"] for mode in (LOOP, "FC1", "all")] == [6, 6 * 5, 6 * 14]


@pytest.mark.parametrize("votes", [{}, {"a": "11"}, {"a": "1-", "b": "-1"}])
def test_no_finished_trace_in_common_gives_no_figure_and_says_why(owner, votes):
    ids = traces(owner, 2)
    vote(owner, ids, **votes)
    add_review(owner, ids[0], "c", [LOOP], status="in_progress")
    add_review(owner, ids[1], "c", status="skipped")
    rows = owner.call(agreement_report)
    assert rows["value"].isna().all() and rows["reason"].notna().all() and not rows["n"].any()
    assert "No finished trace in common" in figure(owner, "fleiss_kappa").reason


def test_both_always_absent_is_undefined_with_the_counts(owner):
    vote(owner, traces(owner, 3), a="000", b="000")
    for measure in ("cohen_kappa", "mean_cohen_kappa", "fleiss_kappa", "krippendorff_alpha", "positive_agreement"):
        row = figure(owner, measure)
        assert pd.isna([row.value, row.ci_low, row.ci_high]).all()
        assert row.n == 3
        assert "0 present and 6 absent, on 3 traces" in row.reason
    assert figure(owner, "raw_agreement").value == 1


def test_an_adjudicator_or_a_judge_does_not_move_human_agreement(owner):
    ids = traces(owner, 4)
    vote(owner, ids, a="1100", b="1000")
    before = owner.call(agreement_report)
    vote(owner, ids, source="adjudicated", a="0011")
    vote(owner, ids, source="model", judge="1010", other="1010")
    vote(owner, ids, source="detector", loops="1111")
    pd.testing.assert_frame_equal(owner.call(agreement_report), before)
    assert figure(owner, selection=Selection(source="model")).annotators == ["judge", "other"]


def test_unknown_verdicts_never_count(owner):
    ids = traces(owner, 4)
    vote(owner, ids, a="1011", b="10--")
    add_review(owner, ids[2], "b", unsure=(mode_id(LOOP),))
    add_review(owner, ids[3], "b", modes_covered=(mode_id(RESET),))
    for measure in ("cohen_kappa", "krippendorff_alpha", "gwet_ac1"):
        assert (figure(owner, measure).value, figure(owner, measure).n) == (1, 2)
    assert figure(owner, mode="all").n == 14 + 14 + 13 + 1


def test_annotators_are_compared_within_a_round_and_never_twice(owner):
    ids = traces(owner, 3)
    vote(owner, ids, round="Round 2", a="101", b="01-")
    vote(owner, ids, round="Round 10", a="10-", b="100")
    assert (figure(owner).value, figure(owner).n) == (1, 2)
    assert figure(owner, selection=Selection(round="Round 2")).value == -1
    trend = owner.call(agreement_trend, Selection(round="Round 2"), False, "trace", LOOP)
    kappas = trend[trend["measure"] == "cohen_kappa"]
    assert kappas[["round", "value"]].to_numpy().tolist() == [["Round 2", -1], ["Round 10", 1]]


def test_one_annotator_can_be_singled_out(owner):
    vote(owner, traces(owner, 4), a="10--", b="1010", c="--01")
    assert figure(owner, selection=Selection(annotator="a")).annotators == ["a", "b"]
    assert figure(owner, "fleiss_kappa", selection=Selection(annotator="a")).value == 1


def test_verdicts_from_before_a_reveal_count_unless_asked_otherwise(workspace, owner):
    ids = traces(owner, 2)
    vote(owner, ids, a="10")
    second = workspace.session(Actor("b"))
    finish(second, ids[0])
    finish(second, ids[1])
    second.call(read_reviews, ids[0], reveal=True)
    finish(second, ids[0], LOOP)
    assert figure(owner).value == 0
    assert figure(owner, after_reveal=True).value == 1


def test_a_blind_annotator_learns_nothing_from_agreement(workspace, owner):
    ids = traces(owner, 3)
    vote(owner, ids, a="110", b="100")
    assert figure(owner).n == 3
    blind = workspace.session(Actor("c"))
    assert not blind.call(agreement_report)["n"].any()
    assert blind.call(disputes, EVERYTHING, False, "trace", "all")[1] == 0
    finish(blind, ids[2])
    assert figure(blind, "raw_agreement").n == 1


def test_reviews_that_do_not_say_where_stay_out_of_turn_and_span_figures(owner):
    ids = traces(owner, 3)
    for trace_id in ids:
        add_review(owner, trace_id, "a", [(LOOP, Span(1, 0, 1, 3))])
    add_review(owner, ids[0], "b", [(LOOP, Span(1, 0, 1, 3))])
    add_review(owner, ids[1], "b", [LOOP])
    add_review(owner, ids[2], "b", has_spans=False)
    assert figure(owner).n == 3
    assert (figure(owner, unit="turn").value, figure(owner, unit="turn").n) == (1, len(TURNS))
    assert figure(owner, mode=RESET, unit="turn").n == 2 * len(TURNS)
    for measure in ("overlap_f1", "unitizing_alpha"):
        row = figure(owner, measure, unit="span")
        assert (row.value, row.n, row.traces) == (1, 2, 1)
        assert pd.isna(row.ci_low) and "Too few traces" in row.note


def test_same_modes_in_different_places_are_a_disagreement(owner):
    [trace_id] = traces(owner, 1)
    add_review(owner, trace_id, "a", [(LOOP, Span(0, 5, 1, 3))], blames=("WebSurfer", 1))
    add_review(owner, trace_id, "b", [(LOOP, Span(3, 0, 3, 5))], blames=("Websurfer", 3))
    assert figure(owner, mode="all").value == 1
    assert figure(owner, unit="turn").value == pytest.approx(-0.5)
    assert figure(owner, "overlap_f1", unit="span").value == 0
    names = ("same_agent", "same_turn", "turn_within_1", "turn_within_3")
    assert [figure(owner, f"attribution_{name}", "all").value for name in names] == [1, 0, 0, 1]
    said = {
        unit: owner.call(disputes, EVERYTHING, False, unit, "all")[0]["said"].tolist()
        for unit in ("trace", "turn", "attribution")
    }
    assert said == {
        "trace": [],
        "turn": [["a: turns 0–1", "b: turn 3"]],
        "attribution": [["a: WebSurfer, turn 1", "b: Websurfer, turn 3"]],
    }


def test_two_modes_on_one_span_are_two_labels_and_no_mix_up(owner):
    ids, span = traces(owner, 2), Span(1, 0, 1, 7)
    for annotator in "ab":
        add_review(owner, ids[0], annotator, [(LOOP, span), (RESET, span)])
    assert figure(owner, "overlap_f1", "all", "span").n == 4
    assert owner.call(confused_modes, EVERYTHING, False).empty
    for annotator in "ac":
        add_review(owner, ids[1], annotator, [(LOOP, span)])
    add_review(owner, ids[1], "b", [(RESET, Span(1, 4, 2, 3))])
    assert owner.call(confused_modes, EVERYTHING, False).to_numpy().tolist() == [[LOOP, RESET, 1, 1]]
    listed, _ = owner.call(confused_traces, EVERYTHING, False, LOOP, RESET)
    assert listed[["trace_id", "turn"]].to_numpy().tolist() == [[ids[1], 1]]

    owner.call(codebook_edits.merge_modes, mode_id(RESET), mode_id(LOOP))
    assert figure(owner, "overlap_f1", unit="span").value == 1


def test_an_unknown_unit_is_refused(owner):
    with pytest.raises(MasftError, match="no unit “word”"):
        owner.call(agreement_report, unit="word")


def test_copied_label_blocks_are_pointed_out(owner, corpus):
    vote(owner, traces(owner, 4), a="1100", b="1100")
    assert owner.call(agreement_overview, EVERYTHING, False).cautions == []
    import_traces(owner, list(corpus.glob("mast_data/MAD_human_labelled_dataset.json")))
    [caution] = report_cautions(owner, "agreement", EVERYTHING, {})
    assert "look copied" in caution and int(caution.split("On ")[1].split()[0]) >= 10


def test_an_annotator_is_compared_with_their_own_round_before_the_last(owner):
    ids = traces(owner, 3)
    for name, verdicts in (("pilot", "000"), ("one", "101"), ("two", "100")):
        vote(owner, ids, a=verdicts, round=name)
    vote(owner, ids, b="111", round="two")
    same, kappa = figure(owner, "own_raw_agreement"), figure(owner, "own_kappa")
    assert (same.annotators, same.n, same.value, kappa.value) == (["a"], 3, pytest.approx(2 / 3), pytest.approx(0.4))
    assert figure(owner, "raw_agreement").value == pytest.approx(1 / 3)


def test_names_that_an_earlier_release_kept_apart_carry_a_caution(owner):
    vote(owner, traces(owner, 2), Rater="10", rater="10")
    [caution] = report_cautions(owner, "agreement", EVERYTHING, {})
    assert "“Rater” and “rater” may be one person" in caution
