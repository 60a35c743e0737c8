import json

import pandas as pd
import pytest

from masft_core import MasftError, Project, detector, plugins
from masft_core.cli import main

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

PLUGIN = """
from masft_core import detector, reader

@reader
def pipes(text):
    if text.startswith("PIPES"):
        lines = [line.split("|") for line in text.splitlines()[1:]]
        return [{"turns": [{"speaker": who, "text": said} for who, said in lines if KEEP]}]

@detector(code="Apology")
def apologies(trace):
    for number, turn in enumerate(trace.turns):
        if "Sorry" in turn.text:
            yield {"turn": number, "quote": "Sorry", "reason": "It apologises."}
"""


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path / "project")


def write_plugin(folder, keep="True"):
    (path := folder / "mine.py").write_text(PLUGIN.replace("KEEP", keep))
    return path


def write_log(path, text="Sorry, that was wrong."):
    path.parent.mkdir(exist_ok=True)
    path.write_text(f"PIPES\nclock|tick\nA|Begin.\nB|{text}\n")
    return path


def test_a_better_reader_reaches_a_stored_trace_and_its_labels_follow(project, tmp_path):
    [row] = project.import_traces(write_log(tmp_path / "a.log"), plugin=write_plugin(tmp_path)).to_dict("records")
    assert (row["format"], row["n_turns"]) == ("plugin:pipes", 3)
    project.tag("a", "FM-1.1", annotator="person", quote="was wrong", source="human")
    [left] = project.reread().to_dict("records")
    assert left["result"] == "left as it was" and "plugin “pipes”" in left["detail"]
    assert project.reread(plugin=write_plugin(tmp_path, 'who != "clock"'))["result"].tolist() == ["cut anew"]
    assert project.table("labels")[["trace_id", "start_turn", "quote"]].values.tolist() == [
        [row["trace_id"], 1, "was wrong"]
    ]


def test_a_reader_that_raises_is_named_and_costs_no_other_file(project, tmp_path):
    write_log(tmp_path / "in/bad.log", "one|too many")
    write_log(tmp_path / "in/good.log")
    (tmp_path / "in/own.json").write_text(json.dumps({"turns": [{"speaker": "A", "text": "hi"}]}))
    report = project.import_traces(tmp_path / "in", plugin=write_plugin(tmp_path))
    assert report["status"].tolist() == ["refused", "added", "added"]
    assert "The reader “pipes” failed (ValueError" in report["detail"][0]


def test_a_scans_workers_run_both_kinds(project, tmp_path):
    write_log(tmp_path / "in/a.log")
    write_log(tmp_path / "in/b.log", "Done.")
    assert project.scan(tmp_path / "in", tmp_path / "out", plugin=write_plugin(tmp_path))["traces"][0] == 2
    labels = pd.read_parquet(tmp_path / "out/labels/labels.parquet").query("annotator == 'detector:apologies'")
    assert labels[["mode_name", "quote"]].values.tolist() == [["Apology", "Sorry"]]


def test_a_detector_covers_its_mode_alone_and_a_failure_keeps_its_earlier_review(project):
    project.add_traces([{"name": name, "turns": [{"speaker": "A", "text": f"{name} {name}!"}]} for name in "ab"])
    is_broken = False

    @detector(mode="FM-1.3")
    def twice(trace):
        if is_broken:
            raise KeyError("oops")
        return [{"turn": 0, "quote": "a a"}, {"turn": 0, "quote": "!"}] if trace.name == "a" else []

    assert project.detect(twice)[["findings", "traces"]].values.tolist() == [[2, 1]]
    is_broken = True
    with pytest.warns(UserWarning, match=r"The detector “twice” failed \(KeyError"):
        project.detect(twice)
    matrix = project.table("matrix").filter(like="FM-").dropna(axis=1)
    assert matrix.to_dict("list") == {"FM-1.3": [1, 0]}
    assert project.table("labels")["label_id"].nunique() == 2


def test_a_plain_function_gets_a_code_of_its_own(project):
    project.add_traces({"turns": [{"speaker": "A", "text": "hi"}]})

    def greets(trace):
        return [{"turn": 0}]

    project.detect(greets)
    assert project.table("labels")[["mode_name", "annotator", "quote"]].values.tolist() == [
        ["greets", "detector:greets", "hi"]
    ]
    with pytest.raises(MasftError, match="no mode of the codebook"):
        project.detect(greets, mode="FM-9.9")


def test_an_installed_packages_entry_points_are_used(project, tmp_path, monkeypatch, request):
    (tmp_path / "theirs.py").write_text('def read(text):\n    return {"turns": [{"speaker": "A", "text": text}]}\n')
    (tmp_path / "theirs-1.dist-info").mkdir()
    (tmp_path / "theirs-1.dist-info/METADATA").write_text("Name: theirs\nVersion: 1\n")
    entries = "[masft.readers]\nbroken = missing:read\nwhole = theirs:read\n"
    (tmp_path / "theirs-1.dist-info/entry_points.txt").write_text(entries)
    monkeypatch.syspath_prepend(tmp_path)
    plugins._installed.cache_clear()
    request.addfinalizer(plugins._installed.cache_clear)
    with pytest.warns(UserWarning, match="The reader “broken” failed"):
        assert project.import_traces(write_log(tmp_path / "a.log"))["format"].tolist() == ["plugin:whole"]


def test_code_in_a_project_folder_or_among_the_files_is_never_run(project, tmp_path):
    write_log(tmp_path / "in/a.log")
    for folder in (project.path, tmp_path / "in"):
        (folder / "plugin.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    project.import_traces(tmp_path / "in")
    project.reread()
    assert not (tmp_path / "ran").exists()


def test_a_plugin_that_does_not_load_stops_the_command_before_any_work(tmp_path, capsys):
    (tmp_path / "mine.py").write_text("def (")
    arguments = ["import", str(write_log(tmp_path / "a.log")), "--plugin", str(tmp_path / "mine.py")]
    assert main([*arguments, "--project", str(tmp_path / "project")]) == 1
    assert "mine.py failed to load (SyntaxError" in capsys.readouterr().err
