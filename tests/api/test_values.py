"""What Python hands in as values, and what commands print as JSON."""

import json

import pandas as pd
import pytest

from masft_core import MasftError, Project
from masft_core.cli import GROUPS, main

RUNS = [
    {"name": name, "turns": [{"speaker": "A", "text": f"say {name}"}, {"speaker": "B", "text": "say so"}]}
    for name in "ab"
]


@pytest.fixture
def project(tmp_path):
    made = Project(tmp_path / "project")
    assert made.add_traces(RUNS)["status"].tolist() == ["added", "added"]
    return made


def test_runs_as_dicts_are_added_once_and_faults_are_named(project):
    assert project.add_traces(iter(RUNS))["status"].tolist() == ["already there"] * 2
    with pytest.warns(UserWarning, match="each with a “speaker”"):
        assert project.add_traces([{"turns": [{"text": "hi"}]}])["status"].tolist() == ["refused"]
    with pytest.raises(MasftError, match="must be a dict"):
        project.add_traces(["hi"])


def test_a_dataframe_is_a_sheet_or_an_exported_table(project, tmp_path):
    sheet = pd.DataFrame({"FM-1.1": [0, None], "FM-1.2": [False, True]}, index=pd.Index(["a", "b"], name="trace"))
    assert project.import_labels(sheet, annotator="person")["reviews_added"].tolist() == [2]
    assert project.table("matrix").sort_values("name")[["FM-1.1", "FM-1.2"]].fillna(-1).values.tolist() == [
        [0, 0],
        [-1, 1],
    ]
    project.tag("a", "FM-1.3", annotator="other", quote="say a", source="human")
    copy = Project(tmp_path / "copy")
    copy.add_traces(RUNS)
    for table in ("labels", "reviews"):
        copy.import_labels(project.table(table))
    pd.testing.assert_frame_equal(copy.table("labels"), project.table("labels"))


def test_tags_add_up_and_are_a_models_unless_said(project):
    project.tag("a", "FM-1.1", annotator="script", quote="say a", note="why")
    project.tag("a", "1.2", annotator="script", turn=1)
    project.tag("a", "FM-1.3", annotator="script")
    labels = project.table("labels").sort_values("mode")
    assert labels["quote"].fillna("").tolist() == ["say a", "say so", ""]
    assert set(zip(labels["source"], labels["status"], strict=True)) == {("model", "in_progress")}
    for fault, given in {"turns 0, 1": {"quote": "say"}, "not in turn 1": {"quote": "say a", "turn": 1}}.items():
        with pytest.raises(MasftError, match=fault):
            project.tag("a", "FM-1.1", annotator="script", **given)


@pytest.mark.parametrize(
    "command",
    [
        "import FILE",
        "reread",
        "detect",
        "attribute --method prior",
        "round r --size 1 --annotator x",
        "tag a FM-1.1 --annotator x",
        "import-labels --list",
        "show a --turns 1:1",
        "backup",
        "check",
    ],
)
def test_json_is_all_that_a_command_prints(project, tmp_path, capsys, command):
    (tmp_path / "run.json").write_text(json.dumps(RUNS[0]))
    assert (
        main([*command.replace("FILE", str(tmp_path / "run.json")).split(), "--json", "--project", str(project.path)])
        == 0
    )
    printed = json.loads(capsys.readouterr().out)
    assert bool(printed) == (command != "import-labels --list")


def test_the_help_groups_every_command(capsys):
    with pytest.raises(SystemExit):
        main(["--help"])
    text = capsys.readouterr().out
    assert all(f"\n{title}:\n  {next(iter(group))} " in text for title, group in GROUPS.items())
