import json
from contextlib import closing

import pytest

from masft_core.access.selection import EVERYTHING, Selection
from masft_core.access.traces import get_parsed_traces, set_deleted
from masft_core.errors import MasftError, NotAllowedError
from masft_core.exporting.tables import export_table
from masft_core.formats.structure.expected import FINDINGS
from masft_core.importing.traces.files import import_traces
from masft_core.model import Turn
from masft_core.reports.counting.grouping import tasks_of
from masft_core.reports.trials import likely_configuration, repeated_runs
from masft_core.review.opening import Request, review_view
from masft_core.review.reference import leftovers_of, reference_of
from masft_core.review.side_by_side import align_runs, differences_beside, siblings_of
from masft_core.runtime.workspace import Workspace
from masft_core.search.trace_list import list_traces
from masft_core.store.labels import traces
from masft_core.study import rounds
from tests.support import add_review, add_trace, finish

BOOK = {"tool": "book", "arguments": {"day": "Monday", "seats": 2}}


def import_runs(session, folder, runs):
    """`runs` are by name: the calls made, and further fields. Returns their ids by name."""
    records = [
        {"name": name, "turns": [{"speaker": "user", "text": name}], "expected": [BOOK]} | fields
        for name, (_, fields) in runs.items()
    ]
    for record, (calls, _) in zip(records, runs.values(), strict=True):
        record["turns"] += [{"speaker": "A", "kind": "tool_call", **call} for call in calls]
    (folder / "runs.json").write_text(json.dumps(records))
    import_traces(session, [folder / "runs.json"])
    return dict(session.call(list_traces)[["name", "trace_id"]].to_numpy())


def expected_rows(session):
    export = export_table(session, "expected")
    return [row for part in export.parts for row in part.to_pylist()], export.notes


def found(session, *findings):
    return set(session.call(list_traces, Selection(actions=findings))["name"])


def test_the_airline_runs_give_the_counts_that_were_made_independently(corpus, tmp_path):
    with closing(Workspace(tmp_path / "project")) as workspace:
        session = workspace.session()
        import_traces(session, [corpus.parent / "cases" / "airline_4_trials.json.gz"])
        rows, _ = expected_rows(session)
        assert (len(rows), sum(row["status"] == "matched" for row in rows)) == (200, 75)
        assert all((row["turn"] is None) == (row["status"] == "missing") for row in rows)
        # Some tasks expect no action at all, and those runs are checked too.
        assert len(found(session, *FINDINGS)) == 100 > len({row["trace_id"] for row in rows})
        assert session.call(likely_configuration, EVERYTHING, ["task_id", "trial"]) is None
        grid = session.call(repeated_runs, EVERYTHING, None, ["all"])
        assert (len(grid), grid["row"].max(), grid["position"].max()) == (100, 24, 3)
        assert grid["outcome"][:4].tolist() == ["failure", "success", "failure", "failure"]


def test_the_filter_and_the_checklist_tell_the_four_findings_apart(lead, tmp_path):
    other_day = {"tool": "book", "arguments": {"seats": 2, "day": "Next Monday"}}
    runs = {
        "right": ([{"tool": "get_seats"}, BOOK], {}),
        "idle": ([], {}),
        "wrong": ([other_day], {}),
        "eager": ([BOOK], {"expected": []}),
        "unlisted": ([BOOK], {"expected": None}),
    }
    ids = import_runs(lead, tmp_path, runs)
    assert [found(lead, finding) for finding in FINDINGS] == [{"idle"}, {"wrong"}, {"eager"}, {"right"}]
    [action] = lead.call(reference_of, ids["wrong"])["actions"]
    assert action["differences"] == [
        {
            "name": "day",
            "expected": {"text": '"Monday"', "differs": []},
            "actual": {"text": '"Next Monday"', "differs": [(1, 6)]},
        }
    ]
    actions = lead.call(reference_of, ids["right"])["actions"]
    assert [(a["status"], a["turn"], a["reads"]) for a in actions] == [("matched", 2, False), ("unexpected", 1, True)]
    assert [lead.call(reference_of, ids[name])["ending"] for name in ("idle", "right")] == [(0, "idle"), None]
    assert lead.call(reference_of, ids["unlisted"])["actions"] is None


@pytest.mark.parametrize(
    ("reference", "actual", "turn"),
    [
        ({"Expected answer": "41"}, "It is 42.", 2),
        ({"Expected answer": "41", "Answer given": "42"}, "42", 2),
        ({"Expected outputs": "- 1000\n- 7"}, "That makes $1,000.", 0),
        ({"Gold patch": "+b"}, "diff --git a/x b/x\n+a", 1),
        ({"Gold patch": "+b", "Patch": "+c"}, "+c", None),
    ],
)
def test_what_the_run_gave_stands_beside_what_was_expected(lead, reference, actual, turn):
    patch = Turn("tool", "Done.\ndiff --git a/x b/x\n+a", "tool_result")
    turns = ["That makes $1,000.", patch, "It is 42.", ("user", "Thanks.")]
    shown = lead.call(reference_of, add_trace(lead, turns=turns, reference=reference | {"Hints": "None"}))
    assert [(pair["actual"], pair["turn"]) for pair in shown["counterparts"]] == [(actual, turn)]
    assert shown["texts"] == {"Hints": "None"}


def test_the_run_to_put_beside_ended_otherwise_and_was_set_up_alike(lead):
    def run(config, trial, outcome, **fields):
        meta = {"task_id": "1", "config": config, "trial": str(trial)}
        return add_trace(lead, f"{config} {trial}", outcome=outcome, meta=meta, task="Book it", **fields)

    own, failed, far, near = (
        run("a", 1, "failure"),
        run("a", 2, "failure"),
        run("b", 3, "success"),
        run("a", 4, "success"),
    )
    add_trace(lead, "another benchmark", system="Other", task="Add up", meta={"task_id": "1"})
    add_review(lead, failed, "colleague", outcome="success")
    siblings = lead.call(siblings_of, own)
    shown = [(run["label"], run["outcome"]) for run in siblings["runs"]]
    assert shown == [
        ("a · trial 1", "failure"),
        ("a · trial 2", "failure"),
        ("b · trial 3", "success"),
        ("a · trial 4", "success"),
    ]
    assert (siblings["contrast"], lead.call(siblings_of, near)["contrast"]) == (near, own)
    assert lead.call(likely_configuration, EVERYTHING, ["trial", "config"]) == "config"
    lead.call(set_deleted, [near], True)
    assert lead.call(siblings_of, own)["contrast"] == far
    for beside, message in ((own, "itself"), (near, "deleted"), ("nothing", "no trace")):
        with pytest.raises(MasftError, match=message):
            lead.call(align_runs, own, beside)
    with pytest.raises(MasftError, match="no turn 9"):
        lead.call(differences_beside, own, far, [(0, 9)])


def test_siblings_and_statistics_agree_on_which_runs_share_a_task(workspace, lead):
    tasks = [("T", "1"), ("U", "1"), ("T", None), (" T\n", ""), ("", None), ("", None), ("1", None)]
    for number, (task, task_id) in enumerate(tasks):
        add_trace(lead, str(number), task=task, meta={} if task_id is None else {"task_id": task_id})
    table = traces.frame(workspace.store)
    groups = [list(keys) for _, keys in table["trace_key"].groupby(tasks_of(table))]
    assert sorted(map(len, groups)) == [1, 1, 1, 2, 2]
    assert all(sorted(traces.of_same_tasks(workspace.store.labels, keys[:1])) == keys for keys in groups)


def test_a_round_hides_the_reference_of_a_task_on_every_way_until_it_ends(lead, annotator, tmp_path):
    runs = {"drawn": ([], {"task": "T"}), "sibling": ([BOOK], {"task": "T"}), "unrelated": ([], {"task": "U"})}
    drawn, sibling, unrelated = import_runs(lead, tmp_path, runs).values()
    for judge in ("judge:m", "judge:m+reference"):
        add_review(lead, drawn, judge, ["FM-1.1"], source="model")
    pool = rounds.Pool(among=Selection(trace_ids=(drawn,)))
    lead.call(rounds.start_round, "blind", rounds.Design(("annotator-1",), 1, pool=pool), True, hide_reference=True)
    finish(annotator, drawn, round="blind")

    for trace_id in (drawn, sibling):
        for operation, *more in ([reference_of], [leftovers_of], [align_runs, unrelated]):
            with pytest.raises(NotAllowedError, match="hides the reference"):
                annotator.call(operation, trace_id, *more)
        with pytest.raises(NotAllowedError):
            annotator.call(differences_beside, unrelated, trace_id, [(0, 0)])
        [reading] = annotator.call(get_parsed_traces, [trace_id])
        assert (reading.reference, reading.expected) == ({}, [])
        assert annotator.call(siblings_of, trace_id) == {"runs": [], "total": 0, "contrast": None}
    view = annotator.call(review_view, Request(trace_id=drawn, compare=True))
    assert not view["trace"]["has_reference"] and not view["trace"]["has_checklist"]
    assert [review["annotator"] for review in view["machines"]] == ["judge:m"]
    labels = next(export_table(annotator, "labels", Selection(source="model")).parts)
    assert labels["annotator"].to_pylist() == ["judge:m"]
    rows, notes = expected_rows(annotator)
    assert ({row["trace_id"] for row in rows}, notes[0][:21]) == ({unrelated}, "2 traces are left out")
    assert found(annotator, *FINDINGS) == {"unrelated"}
    assert len(expected_rows(lead)[0]) == 3

    lead.call(rounds.set_reference_hidden, "blind", False)
    assert len(expected_rows(annotator)[0]) == 3
    lead.call(rounds.set_reference_hidden, "blind", True)
    assert len(expected_rows(annotator)[0]) == 1
    lead.call(rounds.end_round, "blind")
    assert annotator.call(siblings_of, drawn)["contrast"] == sibling
