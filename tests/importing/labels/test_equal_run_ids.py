"""Projects that import equal transcripts in another order give them other ids. Labels still reach their own run."""

import json
import zipfile
from contextlib import closing

import pytest

from masft_core import Project
from masft_core.access.traces import edit_traces
from masft_core.runtime.workspace import Workspace

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

MODES = {"main": "FM-1.3", "change": "FM-3.2"}


@pytest.fixture
def project_with(tmp_path):
    path = tmp_path / "run.json"
    path.write_text(json.dumps({"turns": [{"speaker": "A", "text": "the same words"}]}))

    def make(name, configs):
        project = Project(tmp_path / name)
        for config in configs:
            project.import_traces(path, meta={"config": config})
        return project

    return make


def ids(project):
    return project.table("traces").set_index("meta.config")["trace_id"].to_dict()


def tag(project, modes=MODES, annotator="a"):
    for config, trace_id in ids(project).items():
        project.tag(trace_id, modes[config], annotator=annotator, quote="same words", source="human")


def tagged(project):
    configs = {trace_id: config for config, trace_id in ids(project).items()}
    return sorted((configs[row.trace_id], row.mode) for row in project.table("labels").itertuples())


@pytest.mark.parametrize("file_format", ["csv", "xlsx"])
@pytest.mark.parametrize("theirs", [["change"], ["change", "main"], ["main", "change"]])
def test_labels_reach_the_run_of_their_configuration(project_with, tmp_path, theirs, file_format):
    lead, laptop = project_with("lead", ["main", "change"]), project_with("laptop", theirs)
    tag(laptop)
    laptop.export("labels", path := tmp_path / f"labels.{file_format}")
    for _ in range(2):
        lead.import_labels(path)
        assert tagged(lead) == sorted((config, MODES[config]) for config in theirs)


def test_a_label_with_the_same_id_on_the_other_run_stays(project_with, tmp_path):
    lead, laptop = project_with("lead", ["main", "change"]), project_with("laptop", ["change"])
    for project in (lead, laptop):
        (tmp_path / "sheet.csv").write_text(f"trace_id,FM-1.3\n{ids(laptop)['change']},1\n")
        project.import_labels(tmp_path / "sheet.csv", annotator="a")
    laptop.export("labels", tmp_path / "labels.csv")
    lead.import_labels(tmp_path / "labels.csv")
    assert tagged(lead) == [("change", "FM-1.3"), ("main", "FM-1.3")]


def test_an_export_from_before_a_lead_swapped_the_configurations_keeps_its_ids(project_with, tmp_path):
    lead, laptop = (project_with(name, ["main", "change"]) for name in ("lead", "laptop"))
    tag(laptop)
    laptop.export("labels", tmp_path / "labels.csv")
    before = ids(lead)
    with closing(Workspace(tmp_path / "lead")) as workspace:
        for config, other in (("main", "change"), ("change", "main")):
            workspace.session().call(edit_traces, [before[config]], meta={"config": other})
    lead.import_labels(tmp_path / "labels.csv")
    assert tagged(lead) == [("change", MODES["main"]), ("main", MODES["change"])]


@pytest.mark.parametrize(
    ("ours", "theirs", "is_refused"),
    [
        (["change", "main"], ["main", "change"], True),
        (["change"], ["main", "change"], True),
        (["main", "change"], ["change"], True),
        (["main"], ["main", "change"], False),
        (["main", "change"], ["main", "change"], False),
    ],
)
def test_a_study_whose_ids_mean_other_runs_is_refused(project_with, tmp_path, ours, theirs, is_refused):
    here, there = project_with("here", ours), project_with("there", theirs)
    tag(there)
    there.export_study(tmp_path / "study.zip")
    report = here.import_traces(tmp_path / "study.zip")
    assert report["detail"].str.contains("imported in another order").any() == is_refused
    assert sorted(here.table("traces")["meta.config"]) == sorted(ours if is_refused else theirs)
    assert tagged(here) == ([] if is_refused else tagged(there))


def test_the_advice_on_a_refused_study_can_be_followed(project_with, tmp_path):
    here, there = project_with("here", ["change", "main"]), project_with("there", ["main", "change"])
    tag(there)
    there.export_study(packed := tmp_path / "study.zip")
    assert "It is a packed study" in here.import_labels(packed)["refused"][0]
    with zipfile.ZipFile(packed) as archive:
        archive.extractall(tmp_path / "study")
    here.import_labels([tmp_path / f"study/{name}.parquet" for name in ("reviews", "labels", "attributions")])
    assert tagged(here) == sorted(MODES.items())
