"""The signals report, its filter and its strata."""

import json
import math
import zipfile
from contextlib import closing

import numpy as np
import pytest
from scipy import sparse, stats

from masft_core.access import policy
from masft_core.access.selection import EVERYTHING, Selection, select_traces
from masft_core.access.traces import get_trace, trace_chunks
from masft_core.assist.run_detectors import run_detectors
from masft_core.errors import NotFoundError
from masft_core.exporting.tables import export_table
from masft_core.importing.traces.files import import_traces
from masft_core.reports.registry import run_report
from masft_core.reports.signals.query import signal_stops
from masft_core.reports.signals.sentences import leading, sentence
from masft_core.reports.signals.statistics import contrast, with_verdicts
from masft_core.runtime.operations import OWNER, Context
from masft_core.runtime.workspace import Workspace
from masft_core.study import rounds
from tests.safety.make_fixture import FIXTURES
from tests.support import finish

PAYMENT = "error:payment amount does not add up, total price is #, but paid #"


def signals(session, selection=EVERYTHING, **options):
    return run_report(session, "signals", selection, options).set_index("signal", drop=False)


def run(name, *calls, **fields):
    """A call is its tool, its result and perhaps its agent."""
    turns = [{"speaker": "user", "text": name}]
    for tool, result, *agent in calls:
        turns.append({"speaker": "".join(agent) or "A", "kind": "tool_call", "tool": tool, "arguments": {"n": 1}})
        turns.append({"speaker": "tool", "kind": "tool_result", "text": result})
    return {"name": name, "turns": turns, **fields}


def store(session, folder, runs):
    (folder / "runs.jsonl").write_text("\n".join(map(json.dumps, runs)), "utf-8")
    return [row.trace_id for row in import_traces(session, [folder / "runs.jsonl"]).rows]


def contrast_of(has, side, tasks):
    return with_verdicts(
        contrast(sparse.csr_array(np.array([has], float)), np.array(side, bool), np.array(tasks))
    ).iloc[0]


@pytest.fixture(scope="module")
def airline(corpus, tmp_path_factory):
    with closing(Workspace(tmp_path_factory.mktemp("airline"))) as workspace:
        import_traces(workspace.session(), [corpus.parent / "cases" / "airline_4_trials.json.gz"])
        yield workspace


def test_the_counts_are_those_made_independently(airline):
    table = signals(airline.session())
    names = [PAYMENT, "call:transfer_to_human_agents", "unexpected:cancel_reservation"]
    assert table.loc[names, ["failed", "succeeded"]].to_numpy().tolist() == [[9, 1], [6, 12], [2, 0]]
    assert table.loc[PAYMENT, "difference"] == pytest.approx(9 / 69 - 1 / 31)
    assert table.loc[table["kind"] == "error", "times"].sum() == 63
    assert not table.loc["call:transfer_to_human_agents", "clear_within_task"]


def test_every_signal_selects_its_runs_and_opens_them_at_the_turn(airline):
    session, ctx = airline.session(), Context(airline.store, OWNER)
    for row in signals(session).itertuples():
        assert len(select_traces(ctx, Selection(signals=(row.signal,)))) == row.runs
    stops = session.call(signal_stops, EVERYTHING, PAYMENT)
    opened = [(session.call(get_trace, stop.trace_id), stop.turn) for stop in stops]
    assert all("does not add up" in trace.turns[turn].text for trace, turn in opened)
    assert [trace.outcome for trace, _ in opened] == ["failure"] * 9 + ["success"]
    with pytest.raises(NotFoundError, match="Do you mean “error:payment amount"):
        select_traces(ctx, Selection(signals=("payment amount does not add up",)))


def test_a_tool_that_only_marks_a_system_does_not_lead(lead, tmp_path):
    weak = [run(f"weak {n}", ("deploy", "ok"), system="weak", outcome="failure") for n in range(30)]
    failed = [run(f"failed {n}", ("refund", "ok"), system="strong", outcome="failure") for n in range(20)]
    solved = [run(f"solved {n}", system="strong", outcome="success") for n in range(30)]
    store(lead, tmp_path, weak + failed + solved)
    table = signals(lead)
    assert table["clear"].all()
    assert leading(table)["signal"].tolist() == ["call:refund"]
    assert "may only mark a system" in sentence(table.loc["call:deploy"])
    assert "call:deploy" in leading(signals(lead, by="system", baseline="strong")).index


def test_runs_of_different_tasks_get_fishers_test():
    row = contrast_of([1] * 9 + [0] * 11 + [1] * 2 + [0] * 28, [1] * 20 + [0] * 30, range(50))
    assert row["p"] == pytest.approx(2 * stats.fisher_exact([[9, 11], [2, 28]], "greater").pvalue)
    assert (row["clear"], row["clear_within_task"]) == (True, False)


def test_trials_that_all_agree_are_worth_one_run():
    has, side = [1] * 4 + [0] * 8 + [1] + [0] * 11, [1] * 12 + [0] * 12
    once, often = contrast_of(has, side, range(24)), contrast_of(*(np.repeat(x, 8) for x in (has, side, range(24))))
    assert often["p"] == pytest.approx(once["p"])
    assert not often["clear"]


def test_pairs_get_mcnemars_statistic_within_tasks():
    row = contrast_of([1, 0] * 12 + [0, 1] + [1, 1] * 20 + [0, 0] * 20, [1, 0] * 53, np.repeat(range(53), 2))
    assert row["p_within_task"] == pytest.approx(2 * stats.norm.sf(11 / math.sqrt(13)))
    assert row["clear_within_task"]
    assert row["ci_low"] < row["difference"] < row["ci_high"]


def test_without_outcomes_errors_rank_by_how_often_they_occur(lead, tmp_path):
    unread = "Error: File has not been read yet."
    calls = [("Bash", "Error: `$x` is 4!"), ("Edit", unread), ("Write", unread, "B"), ("Write", unread, "B")]
    store(lead, tmp_path, [run("session", *calls, *[("Read", "fine")] * 5)])
    table = signals(lead)
    assert list(table.index[[0, 1, -1]]) == ["error:File has not been read yet.", "error:x is #", "call:Read"]
    assert sentence(next(table.itertuples())) == (
        "The error “File has not been read yet.”: 3 times in 1 run, in Write (2), Edit (1), by B (2), A (1)."
    )


def test_configurations_are_set_against_the_baseline(lead, tmp_path):
    runs = [
        run(
            f"{config} {task}",
            ("pay", "Error: late" if config == "new" else "Paid"),
            task=str(task),
            meta={"c": config},
        )
        for config in ("base", "new")
        for task in range(12)
    ]
    store(lead, tmp_path, runs)
    top = next(signals(lead, by="c").itertuples())
    assert (top.signal, top.group, top.difference, top.clear_within_task) == ("error:late", "new", 1, True)
    assert signals(lead, by="c", baseline="new").loc["error:late", "difference"] == -1


def test_expected_actions_count_only_where_they_are_known_and_not_hidden(lead, annotator, tmp_path):
    runs = [run(f"run {n}", ("cancel", "Done"), *[("pay", "Done")] * (n % 2), expected=[]) for n in range(8)]
    store(lead, tmp_path, [*runs, run("unlisted", ("pay", "Done"))])
    assert signals(annotator).loc["unexpected:pay", ["runs", "known"]].tolist() == [4, 8]
    design = rounds.Design(("annotator-1",), 9, stratify_by="unexpected:pay")
    lead.call(rounds.start_round, "blind", design, hide_reference=True)

    def strata(session):
        return sorted(next(export_table(session, "assignments").parts)["stratum"].to_pylist())

    assert strata(lead) == ["unknown", *["with"] * 4, *["without"] * 4]
    assert strata(annotator) == [""] * 9
    assert set(signals(annotator)["kind"]) == {"call"}
    with pytest.raises(NotFoundError, match=r"No trace has the signal “unexpected:pay”"):
        annotator.call(trace_chunks, Selection(signals=("unexpected:pay",)))


def test_detector_signals_are_hidden_like_any_suggestion_and_reveal_nothing(workspace, lead, annotator, tmp_path):
    ids = store(lead, tmp_path, [run(name, *[("pay", "Error: no")] * 3) for name in "ab"])
    run_detectors(lead)
    assert signals(lead).loc["detector:step-repetition", "runs"] == 2
    finish(annotator, ids[0])
    assert "detector" not in set(signals(annotator)["kind"])
    assert not workspace.store.labels.rows("FROM reveals")
    lead.call(policy.set_suggestions_outside_rounds, True)
    assert signals(annotator).loc["detector:step-repetition", "runs"] == 2


def test_a_project_of_the_last_release_gets_its_signals(tmp_path):
    with zipfile.ZipFile(FIXTURES / "labels-2-traces-2.zip") as archive:
        archive.extractall(tmp_path)
    with closing(Workspace(tmp_path / "project")) as workspace:
        assert {"error:Full.", "different:book:size", "call:book"} <= set(signals(workspace.session()).index)
