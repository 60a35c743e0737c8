import json
import shutil
from concurrent.futures import wait
from pathlib import Path

import pytest

from masft_core import MasftError, Project
from masft_core.access.traces import get_parsed_traces, get_trace
from masft_core.formats.files import limits
from masft_core.importing.traces import parallel_parse
from masft_core.importing.traces.files import import_traces
from masft_core.importing.traces.options import ImportOptions
from masft_core.importing.traces.path_pattern import PathPattern, suggested_pattern
from masft_core.review.reference import leftovers_of
from masft_core.runtime.child_process import in_child_process
from masft_core.runtime.operations import Actor
from masft_core.runtime.session import FolderSession
from masft_core.runtime.workers import Workers
from masft_core.store.labels import traces
from tests.support import ROOT, Server, add_review, finish, masft


def write_trace(path, text="hello", **fields):
    path.parent.mkdir(parents=True, exist_ok=True)
    turns = [{"speaker": "Planner", "text": text}, {"speaker": "Coder", "text": "done"}]
    path.write_text(json.dumps({"name": path.stem, "system": "Mine", "turns": turns, **fields}))
    return path


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path / "project")


def test_a_bad_file_does_not_stop_the_rest(project, tmp_path):
    write_trace(tmp_path / "in/a.json")
    (tmp_path / "in/b.json").write_text('{"turns": [')
    write_trace(tmp_path / "in/c.json", "other")
    with pytest.warns(UserWarning, match=r"b\.json"):
        report = project.import_traces(tmp_path / "in")
    assert report["status"].tolist() == ["added", "refused", "added"]
    assert project.table("traces")["name"].tolist() == ["a", "c"]


def test_a_reimport_fills_gaps_and_reports_conflicts(project, tmp_path):
    project.import_traces(write_trace(tmp_path / "a.json"), meta={"seed": 1})
    with pytest.warns(UserWarning, match="system stays “Mine”, not “Other”"):
        copy = write_trace(tmp_path / "b.json", outcome="failure")
        report = project.import_traces(copy, system="Other", meta={"seed": 1, "k": "v"})
    assert report["status"].tolist() == ["already there"]
    [row] = project.table("traces").to_dict("records")
    assert (row["name"], row["outcome"], row["meta.seed"], row["meta.k"]) == ("a", "failure", "1", "v")


def test_a_run_key_keeps_identical_transcripts_apart(project, tmp_path):
    path = write_trace(tmp_path / "a.json")
    statuses = [project.import_traces(path, run_key=key)["status"][0] for key in ("", "second", "second")]
    assert statuses == ["added", "added", "already there"]


def test_a_dry_run_stores_nothing(project, tmp_path):
    paths = [write_trace(tmp_path / "a.json"), write_trace(tmp_path / "copy.json")]
    assert project.import_traces(paths, dry_run=True)["status"].tolist() == ["added", "already there"]
    assert project.table("traces").empty


@pytest.mark.parametrize(
    ("pattern", "path", "found"),
    [
        (
            "trajs_{config}_{seed:d}/*",
            "x.zip/trajs_gpt-4_new_prompt_42/a.json",
            {"config": "gpt-4_new_prompt", "seed": "42"},
        ),
        ("{config}/*.json", "/data/base/a.json", {"config": "base"}),
        ("{config}/run*.json", "base/run.json", {"config": "base"}),
        ("trajs_{config}_{seed:d}/*", "trajs_base_1/deeper/a.json", None),
        ("trajs_{config}_{seed:d}/*", "trajs_base_x/a.json", None),
    ],
)
def test_a_path_pattern_matches_the_end_of_the_path(pattern, path, found):
    assert PathPattern(pattern).match(path) == found


@pytest.mark.parametrize("pattern", ["*/*", "{seed:nonsense}/*"])
def test_a_bad_path_pattern_is_refused(pattern):
    with pytest.raises(MasftError, match="path pattern"):
        PathPattern(pattern)


def test_labels_in_files_arrive_once_and_can_be_left_out(project, corpus):
    folder = corpus / "mast_study/ag2"
    assert project.import_traces(folder, labels=False)["reviews_added"].sum() == 0
    assert [project.import_traces(folder)["reviews_added"].sum() for _ in range(2)] == [31, 0]
    assert len(project.table("labels")) == 50


def test_a_server_imports_through_a_child_process(tmp_path):
    path, told = write_trace(tmp_path / "in/a.json"), []
    with Server(tmp_path / "served") as server, FolderSession(server.folder) as session:
        report = in_child_process(
            session,
            lambda *step: told.append(step),
            import_traces,
            paths=[path],
            options=ImportOptions(system="Given"),
            relative_to=tmp_path,
        )
        with pytest.raises(MasftError, match="path pattern"):
            in_child_process(session, print, import_traces, paths=[path], options=ImportOptions(path_pattern="*"))
        assert Project(server.folder).table("traces")["system"].tolist() == ["Given"]
    assert [(row.file, row.status) for row in report.rows] == [("in/a.json", "added")]
    assert told[0][1] == "in/a.json"


@pytest.mark.parametrize(
    ("folders", "pattern"),
    [
        (["z.zip/trajs_gpt-4_a_b_42", "z.zip/trajs_gpt-4_c_b_43"], "trajs_gpt-4_{config}_{seed:d}/*"),
        (["out/model=a/trial_1/logs", "out/model=b/trial_2/logs"], "model={model}/trial_{trial:d}/*/*"),
        (["out/baseline", "out/improved"], "{folder}/*"),
        (["out/baseline"], None),
        (["ag2", "ag2/runs/trajs_a_1", "ag2/runs/trajs_b_2"], "trajs_{config}_{seed:d}/*"),
        (["loose", "trajs_a_1", "trajs_b_2"], "trajs_{config}_{seed:d}/*"),
    ],
)
def test_folder_names_that_differ_are_offered_as_metadata(folders, pattern):
    assert suggested_pattern([f"{folder}/{name}.json" for folder in folders for name in "ab"]) == pattern


def test_leftovers_are_hidden_from_a_blind_reviewer_and_from_judges(workspace, lead, tmp_path):
    note = "The planner is to blame for this."
    [row] = import_traces(lead, [write_trace(tmp_path / "run.json", verdict=note)]).rows
    reviewer = workspace.session(Actor("annotator-1"))
    with pytest.raises(MasftError, match="hidden until you finish"):
        reviewer.call(leftovers_of, row.trace_id)
    assert note not in repr(lead.call(get_parsed_traces, [row.trace_id]))
    finish(reviewer, row.trace_id)
    assert reviewer.call(leftovers_of, row.trace_id) == {"verdict": note}
    assert workspace.store.labels.rows("SELECT annotator FROM reveals") == [("annotator-1",)]


def use_workers(monkeypatch):
    """From the second file on. Returns the list of the files that they are sent."""
    sent, submit = [], Workers.submit

    def submit_once_started(workers, function, task):
        future = submit(workers, function, task)
        sent.extend(task[1])
        wait([future], None if not task[1] else 0)
        return future

    monkeypatch.setattr(Workers, "submit", submit_once_started)
    monkeypatch.setattr("masft_core.importing.traces.files.cores", lambda: 2)
    for name, value in {"WORTH_BYTES": 0, "_TRIAL_ITEMS": 0, "_BYTES_AT_ONCE": 30_000}.items():
        monkeypatch.setattr(parallel_parse, name, value)
    return sent


def test_workers_share_one_large_file_and_name_its_runs_by_their_lines(lead, tmp_path, monkeypatch):
    lines = [json.dumps({"turns": [{"speaker": "A", "text": f"Step {number}"}]}) for number in range(1, 301)]
    lines[249] = '{"turns": [{"spe'
    path = tmp_path / "runs.jsonl"
    path.write_text("\n".join(lines))
    monkeypatch.setattr(limits, "PART_BYTES", 1000)
    sent = use_workers(monkeypatch)
    report = import_traces(lead, [path])
    assert len(sent) > 10 and len(report.warnings) == 1 and "Line 250 was left out" in report.warnings[0]
    stored = [lead.call(get_trace, row.trace_id) for row in report.rows]
    assert [(trace.name, trace.turns[0].text) for trace in stored] == [
        (f"runs #{number}", f"Step {number}") for number in range(1, 301) if number != 250
    ]


def test_workers_change_nothing_about_an_import(workspace, monkeypatch):
    samples, options = [ROOT / "sample_traces", ROOT / "tests" / "formats"], ImportOptions(dry_run=True)
    monkeypatch.setattr(parallel_parse, "WORTH_BYTES", 10**15)
    alone = import_traces(workspace.session(), samples, options)
    sent = use_workers(monkeypatch)
    assert import_traces(workspace.session(), samples, options) == alone and len(alone.counts) > 2
    assert len(sent) > 20


def test_the_command_takes_an_exported_traces_table_with_its_turns(tmp_path):
    source = Project(tmp_path / "source")
    source.import_traces(ROOT / "tests" / "formats" / "samples" / "masft.json")
    for name in ("turns", "traces"):
        source.table(name).to_csv(tmp_path / f"{name}.csv", index=False)
    masft("import", tmp_path / "turns.csv", tmp_path / "traces.csv", project=tmp_path / "copy")
    assert Project(tmp_path / "copy").table("traces")["name"].equals(source.table("traces")["name"])


@pytest.fixture
def packed(tmp_path):
    """A study of two runs from two folders, with one review."""
    source = Project(tmp_path / "source")
    source.import_traces([write_trace(tmp_path / f"runs_{name}/{name}.json", name) for name in "ab"])
    with FolderSession(source.path) as session:
        add_review(session, source.table("traces")["trace_id"][0], "annotator-1", ["FM-1.1"])
    (tmp_path / "in").mkdir()
    source.export_study(tmp_path / "in/study.zip")
    return tmp_path / "in/study.zip"


@pytest.mark.parametrize("form", ["zip", "unpacked", "zipped again"])
def test_a_study_inside_a_folder_brings_its_reviews(lead, packed, form):
    write_trace(packed.with_name("other.json"), "other")
    if form != "zip":
        shutil.unpack_archive(packed, packed.parent / "deeper/study")
        packed.unlink()
    if form == "zipped again":
        shutil.make_archive(packed.parent / "again", "zip", packed.parent / "deeper")
        shutil.rmtree(packed.parent / "deeper")
    report = import_traces(lead, [packed.parent], ImportOptions(path_pattern="runs_{config}/*"))
    assert (report.counts, report.reviews_added) == ({"added": 3}, 1)
    assert traces.frame(lead.workspace.store)["meta.config"].dropna().tolist() == ["a", "b"]


def test_the_import_of_a_study_proposes_no_pattern_for_the_folders_that_it_once_had(tmp_path):
    paths = [write_trace(tmp_path / f"runs_{config}/{name}.json", config + name) for config in "ab" for name in "xy"]
    assert "--path-pattern" in masft("import", *paths, project=tmp_path / "source").stderr
    Project(tmp_path / "source").export_study(tmp_path / "study.zip")
    assert "--path-pattern" not in masft("import", tmp_path / "study.zip", project=tmp_path / "copy").stderr


def test_a_study_inside_another_archive_says_that_its_reviews_were_left_out(lead, packed, tmp_path):
    report = import_traces(lead, [Path(shutil.make_archive(tmp_path / "outer", "tar", packed.parent))])
    assert any("Unpack that archive" in reason for reason in report.reasons("refused"))
