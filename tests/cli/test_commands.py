import json

import pandas as pd
import pytest

from masft_core import MasftError, Project
from masft_core.cli import COMMANDS, main
from masft_core.runtime.workspace import Workspace
from masft_core.tables import TABLES
from scripts import write_reference
from tests.support import ROOT, Server, add_review, add_trace, masft

SAMPLES = ROOT / "sample_traces" / "ag2"


@pytest.fixture
def run(tmp_path, capsys):
    def run(*arguments):
        try:
            status = main([*map(str, arguments), "--project", str(tmp_path / "project")])
        except SystemExit as stop:
            status = stop.code
        return status, *capsys.readouterr()

    return run


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_has_help_and_is_in_the_reference(run, command):
    status, out, _ = run(command, "--help")
    assert status == 0 and "--project" in out
    reference = (ROOT / "docs" / "reference.md").read_text()
    flags = {word.strip("[],") for word in out.split("\n\n")[0].split() if word.startswith("[--")}
    assert f"masft {command}" in reference and not {flag for flag in flags if flag not in reference}


@pytest.mark.parametrize(
    "arguments",
    [
        ["export", "nothing"],
        ["import"],
        ["import", "a", "--meta", "no-value"],
        ["import", "a", "--format", "nothing"],
        ["search", "a", "--regex", "--fuzzy"],
        ["stats", "agreement", "--expected", "3"],
    ],
)
def test_wrong_usage_exits_2(run, arguments):
    assert run(*arguments)[0] == 2


def test_the_reference_is_written_from_the_code():
    text = write_reference.REFERENCE.read_text("utf-8")
    assert write_reference.rewritten(text) == text, "run `python scripts/write_reference.py`"


@pytest.mark.parametrize(
    ("command", "call"),
    [
        ("round r --size 1 --annotator a --equal", lambda it: it.round("r", size=1, annotator="a", equal=True)),
        ("round r --size 0 --annotator a", lambda it: it.round("r", size=0, annotator="a")),
        ("export labels --annotator a --annotator b", lambda it: it.table("labels", annotator=["a", "b"])),
        ("export labels --round a --round b", lambda it: it.table("labels", round=["a", "b"])),
        ("search a --limit 0", lambda it: it.search("a", limit=0)),
        ("search a --like b", lambda it: it.search("a", like="b")),
        ("stats outcomes --expected 0", lambda it: it.stats("outcomes", expected=0)),
        ("scan a -o b --stratify system", lambda it: it.scan("a", "b", stratify="system")),
        ("attribute --method ranker --limit 2", lambda it: it.attribute("ranker", limit=2)),
        ("sql x --max-rows 0", lambda it: it.sql("x", max_rows=0)),
    ],
)
def test_a_command_and_python_refuse_the_same_in_the_same_words(run, tmp_path, command, call):
    with pytest.raises(MasftError) as refusal:
        call(Project(tmp_path / "project", create=False))
    status, _, err = run(*command.split())
    assert status == 2 and str(refusal.value) in err


def test_a_list_of_one_is_that_value(workspace, lead):
    trace = add_trace(lead)
    add_review(lead, trace, "a", round="pilot")
    add_review(lead, trace, "b")
    workspace.close()
    project = Project(workspace.folder)
    assert project.table("reviews", annotator=["b"])["annotator"].tolist() == ["b"]
    assert project.table("reviews", round=["pilot"])["annotator"].tolist() == ["a"]


def test_refused_input_exits_1_and_keeps_the_good_files(run, tmp_path):
    (tmp_path / "broken.json").write_text('{"a":\n[1,,]}')
    status, out, err = run("import", SAMPLES, tmp_path / "broken.json", tmp_path / "missing.log")
    assert status == 1 and "12 added" in out
    assert "broken.json" in err and "line 2" in err and "missing.log" in err
    assert len(Project(tmp_path / "project").table("traces")) == 12


def test_a_project_that_is_a_file_is_refused(run, tmp_path):
    (tmp_path / "project").write_text("")
    status, _, err = run("export", "traces")
    assert status == 1 and "it is a file" in err


def test_an_idle_notebook_holds_no_lock(tmp_path):
    project = Project(tmp_path / "project")
    assert project.table("traces").empty
    Workspace(project.path).close()


def test_everything_gives_the_same_while_a_server_runs(tmp_path):
    project = Project(tmp_path / "project-demo")

    def answers():
        return [
            *(project.table(name) for name in TABLES),
            project.search("the", limit=5),
            project.stats("distribution", by="system"),
            project.stats("agreement"),
        ]

    with Server(tmp_path / "project", "--demo"):
        assert "12 already there" in masft("import", SAMPLES, project=project.path).stdout
        hits = json.loads(masft("search", "the", "--limit", 2, "--json", project=project.path).stdout)
        assert [list(hit)[:5] for hit in hits] == [["trace_id", "turn", "start", "end", "snippet"]] * 2
        with pytest.raises(MasftError, match="not a valid regular expression"):
            project.search("(", regex=True)
        (tmp_path / "call.json").write_text('{"turns": [{"speaker": "A", "kind": "tool_call", "text": "count()"}]}')
        project.import_traces(tmp_path / "call.json")
        served = answers()
    for through_server, direct in zip(served, answers(), strict=True):
        assert len(direct)
        pd.testing.assert_frame_equal(through_server, direct)
    assert not (tmp_path / "project").exists()
