"""Equal transcripts are one run, unless their imports say that they are not."""

import itertools
import json
import zipfile

import pandas as pd
import pytest

from masft_core import Project
from masft_core.access.selection import EVERYTHING
from masft_core.access.traces import edit_traces, set_deleted
from masft_core.formats.pipeline import ReadOptions, read_paths
from masft_core.importing.reread.rereading import reread
from masft_core.importing.traces import files
from masft_core.importing.traces.files import import_traces
from masft_core.importing.traces.options import ImportOptions
from masft_core.importing.traces.path_pattern import suggested_pattern
from masft_core.importing.traces.store_traces import store_traces
from masft_core.importing.traces.to_store import traces_to_store
from masft_core.reports.registry import report_cautions, run_report
from masft_core.store.labels import traces

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def write(path, text="hello", **fields):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps({"name": path.stem, "turns": [{"speaker": "A", "text": text}], **fields}))
    return path


def write_study_run(path, correct, labelled=False):
    """As the MASFT study saved its AG2 runs."""
    run = {
        "instance_id": "sum",
        "problem_statement": ["Add 2 and 2."],
        "other_data": {"correct": correct},
        "trajectory": [{"content": ["Add 2 and 2."], "role": "user", "name": "proxy"}],
    }
    if labelled:
        run["note"] = {"text": [""], "options": {"Step repetition": "yes"}}
    path.write_text(json.dumps(run))
    return path


def statuses(session, paths, **options):
    return [row.status for row in import_traces(session, paths, ImportOptions(**options)).rows]


def stored(session, *columns):
    return sorted(traces.frame(session.workspace.store)[list(columns)].itertuples(index=False, name=None))


@pytest.fixture
def branches(tmp_path):
    """Of 50 tasks, 44 go the same way on both branches, in files that are equal byte for byte."""
    for branch, task in itertools.product(("main", "change"), range(50)):
        is_solved = task < 15 or (branch == "main" and task >= 44)
        text = f"task {task}" if task < 44 else f"task {task} on {branch}"
        write(tmp_path / branch / f"{task}.json", text, task=f"{task}", outcome="success" if is_solved else "failure")
    return tmp_path


def test_two_configurations_keep_their_equal_transcripts(lead, branches):
    import_traces(lead, [branches / "main"], ImportOptions(meta={"config": "main"}))
    report = import_traces(lead, [branches / "change"], ImportOptions(meta={"config": "change"}))
    assert report.counts == {"added": 50}
    assert report.warnings == [
        "44 runs were added beside another with the same transcript, since the two differ in config."
    ]
    rates = run_report(lead, "outcomes", EVERYTHING, {"by": "config"}).set_index("group")["rate"]
    assert rates.to_dict() == {"main": 0.42, "change": 0.30}
    for branch in ("change", "main"):
        for options in ({"meta": {"config": branch}}, {}):
            assert set(statuses(lead, [branches / branch], **options)) == {"already there"}
    assert {row.result for row in reread(lead).rows} == {"unchanged"}


def test_a_scan_counts_and_samples_the_runs_that_an_import_stores(branches):
    folders, pattern = [branches / "main", branches / "change", branches / "main"], "{config}/*"
    imported, sampled = Project(branches / "imported"), Project(branches / "sampled")
    imported.import_traces(folders, path_pattern=pattern)
    counts = sampled.scan(folders[:2], branches / "out", sample=100, path_pattern=pattern, annotator="a")
    assert counts[["traces", "repeats", "sampled"]].values.tolist() == [[100, 0, 100]]
    columns = ["trace_id", "outcome", "meta.config"]
    tables = imported.table("traces"), sampled.table("traces"), pd.read_parquet(branches / "out/traces/traces.parquet")
    assert len({frozenset(map(tuple, table[columns].values)) for table in tables}) == 1


@pytest.mark.parametrize("dry_run", [False, True])
def test_trials_in_one_file_stay_apart_across_batches(lead, tmp_path, monkeypatch, dry_run):
    monkeypatch.setattr(files, "BATCH_TRACES", 2)
    runs = [{"turns": [{"speaker": "A", "text": "crash"}], "meta": {"trial": trial}} for trial in (0, 1, 2, 1, 3, 0)]
    (tmp_path / "runs.jsonl").write_text("\n".join(map(json.dumps, runs)))
    found = statuses(lead, [tmp_path / "runs.jsonl"], dry_run=dry_run)
    assert found == ["added", "added", "added", "already there", "added", "already there"]


def test_different_outcomes_are_different_runs(lead, tmp_path):
    paths = [write(tmp_path / f"{outcome}.json", outcome=outcome) for outcome in ("success", "failure")]
    assert statuses(lead, paths) == ["added", "added"]
    assert statuses(lead, [*reversed(paths), write(tmp_path / "copy.json")]) == ["already there"] * 3
    assert stored(lead, "name", "outcome") == [("failure", "failure"), ("success", "success")]


def test_a_leads_edit_is_no_conflict_and_hides_none(lead, tmp_path):
    path = write(tmp_path / "a.json", outcome="success")
    [row] = import_traces(lead, [path], ImportOptions(meta={"config": "main"})).rows
    lead.call(edit_traces, [row.trace_id], outcome="failure", system="Ours", meta={"config": "baseline"})
    for config in ("main", "baseline"):
        again = import_traces(lead, [path], ImportOptions(meta={"config": config}))
        assert (again.counts, again.warnings) == ({"already there": 1}, [])
    assert statuses(lead, [path], meta={"config": "change"}) == ["added"]
    assert stored(lead, "meta.config", "outcome") == [("baseline", "failure"), ("change", "success")]


def test_a_deleted_run_comes_back_as_itself(lead, tmp_path):
    path = write(tmp_path / "a.json")
    ids = [import_traces(lead, [path], ImportOptions(meta={"seed": seed})).rows[0].trace_id for seed in "12"]
    lead.call(set_deleted, ids, True)
    assert statuses(lead, [path], meta={"seed": "2"}) == ["added"]
    assert stored(lead, "trace_id", "meta.seed") == [(ids[1], "2")]


def test_a_run_from_before_statements_is_set_against_what_was_stored(workspace, lead, tmp_path):
    path = write(tmp_path / "a.json", meta={"model": "from the file"})
    import_traces(lead, [path], ImportOptions(meta={"config": "main", "model": "typed"}))
    with workspace.store.labels.transaction() as tx:
        tx.delete("statements", "true")
    assert statuses(lead, [path]) == statuses(lead, [path], meta={"seed": "1"}) == ["already there"]
    assert statuses(lead, [path], meta={"config": "change"}) == ["added"]


@pytest.mark.parametrize("order", [1, -1])
def test_a_labelled_copy_joins_its_run_whose_own_outcome_counts(lead, tmp_path, order):
    paths = [write_study_run(tmp_path / "run.json", True), write_study_run(tmp_path / "copy.json", False, True)]
    report = import_traces(lead, paths[::order])
    assert (report.counts["added"], report.reviews_added) == (1, 1)
    assert stored(lead, "outcome") == [("success",)]
    [caution] = report_cautions(lead, "outcomes", EVERYTHING, {})
    assert "1 trace has different outcomes" in caution
    assert report_cautions(lead, "distribution", EVERYTHING, {}) == []
    lead.call(edit_traces, [report.rows[0].trace_id], outcome="success")
    assert statuses(lead, paths) == ["already there"] * 2
    assert report_cautions(lead, "outcomes", EVERYTHING, {}) == []


@pytest.mark.parametrize("order", [1, -1])
def test_the_studys_whole_ag2_folder_gives_the_papers_baseline(corpus, lead, tmp_path, order):
    with zipfile.ZipFile(corpus / "mast_study/ag2_gpt4_runs.zip") as archive:
        names = [f"AG2/experiments/{name}" for name in archive.namelist()]
        archive.extractall(tmp_path / "runs", [name for name in archive.namelist() if "orig_prompt" in name])
    loose = corpus / "mast_study/ag2"
    pattern = suggested_pattern([*(f"AG2/{path.name}" for path in loose.iterdir()), *names])
    assert pattern == "trajs_gpt-4_{config}_{seed:d}/*"
    report = import_traces(lead, [loose, tmp_path / "runs"][::order], ImportOptions(path_pattern=pattern))
    assert report.reviews_added == 31
    rows = run_report(lead, "outcomes", EVERYTHING, {"by": "config", "repeat": "seed", "expected": 200})
    baseline = rows.set_index("group").loc["orig_prompt_orig_topology"]
    assert f"{100 * baseline['rate']:.2f} ± {100 * baseline['sd']:.2f}" == "84.75 ± 1.94"


def test_a_damaged_file_that_an_earlier_release_decoded_is_not_added_again(workspace, lead, tmp_path):
    path = tmp_path / "cut.log"
    path.write_bytes("Planner: plan it\nCoder: écrit\nPlanner: déjà".encode()[:-1])
    [result] = read_paths([path], ReadOptions.from_saved("{}", ""))
    [receipt] = store_traces(lead, traces_to_store(result))
    [today] = read_paths([path], ReadOptions())
    assert today.readings[0].trace.trace_id != receipt.trace_id
    report = import_traces(lead, [path])
    assert [(row.status, row.trace_id) for row in report.rows] == [("already there", receipt.trace_id)]
    assert not [warning for warning in report.warnings if "part of this run" in warning]
