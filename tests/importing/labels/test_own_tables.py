"""Every table that we export is restored, or refused with advice."""

import zipfile

import pytest

from masft_core import Project
from masft_core.cli import main
from masft_core.exporting.study_archive.write import write_study
from masft_core.model import Turn
from masft_core.reports.counting.labelsets import load_labelset
from masft_core.study import rounds
from masft_core.tables import TABLES
from tests.importing.labels.laptops import FOUR, clear, export, load
from tests.support import add_review, add_trace

RESTORED = {*FOUR, "traces"}


@pytest.fixture
def study(workspace, lead):
    turns = [Turn("A", "count(kind='plum')", "tool_call"), Turn("count", "4", "tool_result")]
    add_review(lead, add_trace(lead, turns=turns), "kim", ["FM-1.1"], ("A", 0))
    lead.call(rounds.start_round, "pilot", rounds.Design(("ann",), 1, 1, pool=rounds.Pool(unused=False)))
    return workspace


@pytest.mark.parametrize("file_format", ["csv", "xlsx"])
def test_a_table_without_reviews_stores_nothing_and_says_what_to_import(study, file_format):
    files = export(study, [name for name in TABLES if name not in RESTORED], file_format)
    clear(study)
    for report in load(study, files, annotator="kim"):
        assert report.refused.startswith(f"It is an export of the {report.file} table.") and "mport" in report.refused
    assert study.session().call(load_labelset).reviews.empty


def test_so_does_each_table_of_a_packed_study(study, tmp_path):
    with (tmp_path / "study.zip").open("wb") as file:
        write_study(study.session(), file)
    with zipfile.ZipFile(tmp_path / "study.zip") as archive:
        files = {name[:-8]: archive.read(name) for name in archive.namelist() if name.endswith(".parquet")}
    for report in load(study, files):
        assert (f"the {report.file} table" in report.refused) == (report.file not in RESTORED), report.file


def test_the_assignments_with_a_column_for_a_mode_are_a_sheet(study):
    header, row = export(study, ["assignments"], "csv")["assignments"].splitlines()
    [report] = load(study, {"filled.csv": header + b",FM-1.2\n" + row + b",yes\n"})
    assert (report.table, report.labels_added) == ("sheet", 1)


def test_a_dataset_and_the_hits_of_a_search_are_not_taken_for_labels(tmp_path):
    project, dataset = Project(tmp_path / "project"), tmp_path / "runs.jsonl"
    project.add_traces([{"turns": [{"speaker": "A", "text": "hi there"}]}])
    assert main(["export", "dataset", "-o", str(dataset), "--project", str(project.path)]) == 0
    for given, refusal in [(dataset, "exported dataset"), (project.search("hi"), "hits of a search")]:
        with pytest.warns(UserWarning, match=refusal):
            project.import_labels(given, blank="absent")
    assert project.table("reviews").empty
    project.import_labels(project.search("hi").assign(mode="FM-1.1", annotator="kim"), blank="absent")
    assert project.table("labels")[["mode", "quote"]].to_numpy().tolist() == [["FM-1.1", "hi"]]
