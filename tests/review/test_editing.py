import pytest

from masft_core.errors import NotAllowedError
from masft_core.reports.counting.labelsets import load_labelset
from masft_core.review.editing import apply_changes
from masft_core.review.storage import read_reviews
from masft_core.runtime.operations import Actor
from tests.support import ALL_MODES, add_trace, apply, change, finish, label_change, mode_id

FAMILY = "👩‍👩‍👧 é\r\n\tTARGET"


@pytest.fixture
def trace(workspace):
    return add_trace(workspace.session(), turns=[FAMILY, "second turn", FAMILY, ""])


def own(session, trace):
    return session.call(read_reviews, trace).own


def test_offsets_count_code_points(annotator, trace):
    start = FAMILY.index("TARGET")
    apply(annotator, label_change(trace, "FM-1.3", (2, start, 2, start + 6), "TARGET"))
    [label] = own(annotator, trace).labels
    assert FAMILY[label.span.start_offset : label.span.end_offset] == label.quote == "TARGET"


def test_a_quote_across_turns_joins_them_with_one_newline(annotator, trace):
    apply(annotator, label_change(trace, "FM-1.3", (0, len(FAMILY) - 3, 2, 1)))
    assert own(annotator, trace).labels[0].quote == "GET\nsecond turn\n👩"


@pytest.mark.parametrize(
    ("span", "quote", "cause"),
    [
        ((1, 0, 1, 6), "other", "does not match"),
        ((1, 0, 1, 99), "second turn", "outside"),
        ((1, 4, 1, 2), "", "outside"),
        ((1, 0, 9, 0), None, "outside"),
        ((-1, 0, 1, 0), None, "outside"),
        ((0, 0, 10**30, 0), None, "outside"),
        (("1", 0, 1, 2), None, "start_turn"),
    ],
)
def test_a_bad_span_is_refused_and_the_rest_is_stored(annotator, trace, span, quote, cause):
    changes = [label_change(trace, "FM-1.1", span, quote), label_change(trace, "FM-1.2")]
    refused, stored = annotator.call(apply_changes, changes)
    assert not refused["ok"] and cause in refused["error"] and stored["ok"]
    assert [label.mode_id for label in own(annotator, trace).labels] == [mode_id("FM-1.2")]


@pytest.mark.parametrize("bad", [None, [], {}, {"op_id": "1", "action": "put_label", "trace_id": "none"}])
def test_nonsense_makes_no_review(annotator, trace, bad):
    assert not annotator.call(apply_changes, [bad])[0]["ok"]
    assert own(annotator, trace) is None


def test_a_retry_does_not_undo_later_changes(annotator, trace):
    tag = label_change(trace, "FM-1.3", label_id="one")
    apply(annotator, tag, tag, change(trace, "delete_label", label_id="one"), tag)
    review = own(annotator, trace)
    assert not review.labels and list(review.deleted_labels) == ["one"]


def test_undoing_a_delete_lifts_the_tombstone(annotator, trace):
    apply(annotator, label_change(trace, "FM-1.3", label_id="one"), change(trace, "delete_label", label_id="one"))
    apply(annotator, label_change(trace, "FM-1.3", label_id="one"))
    review = own(annotator, trace)
    assert len(review.labels) == 1 and not review.deleted_labels


def test_nobody_can_change_another_persons_label(workspace, annotator, trace):
    apply(annotator, label_change(trace, "FM-1.3", label_id="one"))
    other = workspace.session(Actor("annotator-2"))
    apply(other, change(trace, "delete_label", label_id="one", annotator="annotator-1"))
    assert len(own(annotator, trace).labels) == 1


def test_only_leads_adjudicate_and_nobody_writes_as_a_machine(workspace, annotator, trace):
    for source in ("adjudicated", "model"):
        assert not annotator.call(apply_changes, [label_change(trace, "FM-1.1", source=source)])[0]["ok"]
    with pytest.raises(NotAllowedError, match="name"):
        workspace.session().call(apply_changes, [label_change(trace, "FM-1.1")])


def test_a_mode_is_known_only_when_finished_covered_and_sure(workspace, annotator, trace):
    def verdicts():
        return workspace.session().call(load_labelset).verdicts.loc[trace]

    apply(annotator, label_change(trace, "FM-1.1"), change(trace, "set_unsure", mode_id=mode_id("FM-1.2"), unsure=True))
    assert verdicts().isna().all()
    apply(annotator, change(trace, "set_status", status="finished", modes=list(ALL_MODES[:-1])))
    assert verdicts().dropna().to_dict() == {
        code: float(code == "FM-1.1") for code in verdicts().index.drop(["FM-1.2", "FM-3.3"])
    }
    apply(annotator, change(trace, "set_status", status="in_progress"))
    assert verdicts().isna().all()


def test_a_late_tag_on_a_finished_review_is_kept(annotator, trace):
    finish(annotator, trace)
    apply(annotator, label_change(trace, "FM-2.1"))
    review = own(annotator, trace)
    assert (review.status, len(review.labels)) == ("finished", 1)


def test_an_agent_may_be_blamed_for_a_turn_it_did_not_speak(annotator, trace):
    apply(annotator, change(trace, "set_attributions", attributions=[{"agent": "B", "turn": 0, "reason": "why"}]))
    [blame] = own(annotator, trace).attributions
    assert (blame.agent, blame.turn, blame.rank) == ("B", 0, 1)
    past_the_end = change(trace, "set_attributions", attributions=[{"turn": 4}])
    assert "0 to 3" in annotator.call(apply_changes, [past_the_end])[0]["error"]


def test_a_review_whose_only_step_is_undone_was_never_begun(annotator, trace):
    undo = [change(trace, "delete_label", label_id="one"), change(trace, "withdraw")]
    apply(annotator, label_change(trace, "FM-1.3", label_id="one"), change(trace, "withdraw"))
    assert len(own(annotator, trace).labels) == 1
    apply(annotator, *undo)
    assert own(annotator, trace) is None
