"""Files as people and the first release wrote them, each with its right result."""

import json
from pathlib import Path

import pytest

from masft_core import Project
from masft_core.access.selection import Selection
from masft_core.access.traces import edit_traces, get_trace
from masft_core.cli import main
from masft_core.exporting.tables import export_table
from masft_core.importing.labels import LabelOptions, import_labels, undo_label_import
from masft_core.importing.traces.files import import_traces
from masft_core.importing.traces.options import ImportOptions
from masft_core.model import Span
from masft_core.reports.counting.labelsets import load_labelset
from masft_core.runtime.operations import Actor
from masft_core.runtime.workspace import Workspace
from masft_core.study import codebook_edits
from tests.importing.labels.laptops import FOUR, clear, export, load
from tests.support import add_review, apply, change

CASES = Path(__file__).with_name("cases")


def start(folder, *files, **options):
    project = Workspace(folder)
    import_traces(project.session(), [CASES / name for name in files], ImportOptions(**options))
    return project


@pytest.fixture(scope="module")
def opened(tmp_path_factory):
    files = "base.jsonl", "three_traces.json", "samename/task7.json", "agentrx_magentic.json"
    yield (project := start(tmp_path_factory.mktemp("cases"), *files))
    project.close()


@pytest.fixture
def project(opened):
    clear(opened)
    return opened


@pytest.fixture
def fresh(tmp_path):
    made = []
    yield lambda *files, **options: made.append(start(tmp_path / str(len(made)), *files, **options)) or made[-1]
    for project in made:
        project.close()


def bring(project, *patterns, **options):
    paths = [path for pattern in patterns for path in sorted(CASES.glob(pattern))]
    return import_labels(project.session(), paths, LabelOptions(**options))


def labelset(project):
    return project.session().call(load_labelset)


def ticks(project, *codes):
    found = labelset(project)
    rows = found.matrix.merge(found.traces[["trace_id", "name"]]).fillna(-1)
    return sorted(rows[["name", "annotator", *codes]].values.tolist())


def book(project, name):
    project.session().call(codebook_edits.import_codebook, (CASES / name).read_bytes(), name)


@pytest.mark.parametrize("order", [(1, 2), (2, 1)])
def test_a_review_from_two_laptops_keeps_memo_outcome_and_cause(project, order):
    for number in order:
        bring(project, f"laptop{number}/*")
    found = labelset(project)
    assert found.reviews[["memo", "outcome", "status"]].values.tolist() == [["an hour of notes", "failure", "finished"]]
    assert (found.attributions["reason"].tolist(), found.labels["label_id"].tolist()) == (["long reason"], ["l1", "l9"])


def test_modes_are_matched_by_what_they_are(fresh):
    here, there = fresh("base.jsonl"), fresh("base.jsonl")
    for name in ("book.toml", "book_v2.toml"):
        book(here, name)
    bring(here, "shifted_codes/*")
    assert labelset(here).labels["mode_name"].tolist() == ["No tool", "Wrong tool"]

    # There, T-1.1 is Wrong tool, T-1.2 is Bad arguments, and No tool is unknown.
    book(there, "book.toml")
    here.session().call(codebook_edits.edit_mode, "t-1-1", {"name": "Unfit tool"})
    [report] = load(there, export(here, ["matrix"], "csv"))
    assert ticks(there, "T-1.1", "T-1.2") == [["sudoku", "annotator-1", 1, 0]] and "No tool" in report.warnings[0]
    _, labels, _ = load(there, export(here, FOUR[:3]))
    assert "lacks “T-1.1 No tool”" in labels.refused


def test_a_matrix_that_does_not_explain_a_code_is_asked_about(fresh):
    project = fresh("base.jsonl")
    project.session().call(codebook_edits.add_mode, "Tool misuse", "Misuses a tool.", "FC1", "FM-1.6")
    [report] = bring(project, "matrix_flattery.csv")
    assert "“FM-1.6” (here “Tool misuse”)" in report.refused and labelset(project).reviews.empty
    bring(project, "matrix_flattery.csv", map={"FM-1.6": "ignore"})
    assert ticks(project, "FM-1.5", "FM-1.6") == [["sudoku", "annotator-1", 0, -1]]
    bring(project, "matrix_flattery.csv", same_codes=True)
    assert ticks(project, "FM-1.5", "FM-1.6") == [["sudoku", "annotator-1", 0, 1]]


@pytest.mark.parametrize("name", ["sheet_maru.csv", "sheet_ox.csv"])
def test_a_circle_is_present_and_a_cross_absent(project, name):
    bring(project, name)
    assert [row[2:] for row in ticks(project, "FM-1.3", "FM-2.2")] == [[1, 0], [0, 0], [0, 1]]


def test_an_encoding_is_found_and_named(project):
    assert any("cp1251" in warning for warning in bring(project, "sheet_cp1251.csv")[0].warnings)
    assert labelset(project).reviews["annotator"][0] in (CASES / "sheet_cp1251.csv").read_text("cp1251")


def test_an_id_that_is_not_here_never_falls_back_on_a_name(project):
    [report] = bring(project, "samename/matrix_of_A.csv")
    assert report.refused and "id is not here" in report.warnings[0] and labelset(project).reviews.empty


@pytest.mark.parametrize("at_once", [True, False])
def test_files_of_one_name_in_two_folders_are_both_kept(project, at_once):
    names = ["first/pilot.csv", "second/pilot.csv", "day1/labels.csv", "day2/labels.csv"]
    for part in [names] if at_once else [[name] for name in names]:
        bring(project, *part)
    expected = [["sudoku", "annotator-1", 1, 1], ["sudoku", "pilot", 1, 0], ["sudoku", "second/pilot", 0, 1]]
    assert ticks(project, "FM-1.3", "FM-2.2") == expected
    assert [report.import_number for report in bring(project, *names[::-1])] == [None] * 4


def test_each_worksheet_is_read_and_a_merged_cell_covers_its_rows(project):
    bring(project, "two.xlsx")
    assert [row[1:] for row in ticks(project, "FM-1.3")] == [["two/annotator-1", 1], ["two/annotator-2", 0]]
    clear(project)
    bring(project, "two.xlsx", sheet="annotator-2", annotator="kim")
    bring(project, "merged.xlsx")
    assert ticks(project, "FM-2.2") == [
        *(
            ["sudoku", "annotator-1", 0],
            ["sudoku", "annotator-2", 1],
            ["sudoku", "kim", 1],
            ["wordle", "annotator-1", 0],
        )
    ]


def test_names_that_differ_in_case_are_one_annotator(project):
    [report] = bring(project, "labels_name_case.csv")
    assert ticks(project, "FM-1.3") == [["t0", "Rater", 1], ["t1", "Rater", 0], ["t2", "Rater", 1]]
    assert "“rater” is “Rater”" in report.warnings[0]
    assert len(project.session().call(load_labelset, Selection(annotator="RATER")).reviews) == 3
    notes = export_table(project.session(), "labels", Selection(source="adjudicated")).notes
    assert notes == ["The table is empty, because the filter leaves out 3 reviews."]


def test_a_quote_is_found_whatever_its_accents_form_and_a_refused_row_counts_once(project):
    bring(project, "labels_nfc_quote.csv")
    assert labelset(project).labels[["start_offset", "quote"]].values.tolist() == [[4, "cafe\u0301 kettle"]]
    [report] = load(project, {"list.csv": b"trace,annotator,mode,quote\nt1,a,FM-1.3,teapot\n"})
    assert (report.rows_left_out, report.refused) == (1, "Line 2: the quote does not occur in the trace.")
    assert report.warnings == []


def test_agentrx_labels_become_attributions_with_their_credit(project):
    [report] = bring(project, "agentrx_ground_truth.json")
    found = labelset(project)
    assert [(c.agent.lower(), c.turn, c.rank) for c in found.attributions.itertuples()] == [("assistant", 5, 1)]
    assert "The count was changed." in found.attributions["reason"][0] and not report.warnings
    assert "microsoft/AgentRx" in found.reviews["credit"][0] and found.verdicts.isna().all(axis=None)


def test_agentrx_labels_find_their_retail_runs(fresh, corpus):
    project = fresh(corpus / "tau_bench" / "retail_failed.json")
    [report] = import_labels(
        project.session(), [corpus.parent / "cases" / "agentrx_retail_labels.json"], LabelOptions()
    )
    assert (report.reviews_added, report.attributions_stored, report.refused, report.warnings) == (29, 39, "", [])
    causes = labelset(project).attributions.merge(labelset(project).traces).query("`meta.task_id` == 'retail/2'")
    turns = project.session().call(get_trace, causes["trace_id"].iloc[0]).turns
    assert [(turns[at].source_step, turns[at].speaker) for at in causes["turn"]] == [(6, "assistant"), (2, "assistant")]


def test_a_cause_follows_its_text_into_a_trace_that_is_cut_differently(fresh, corpus):
    log = corpus / "magentic_one" / "mast_gaia_console_log.txt"
    here, there = fresh(log), fresh(log, format="text")
    [trace_id] = labelset(here).traces["trace_id"]
    apply(here.session(Actor("kim")), change(trace_id, "set_attributions", attributions=[{"turn": 6}]))
    files = export(here, ["attributions"])
    [old] = load(there, {"old": files["attributions"].partition(b',"quote"')[0] + b"}\n"})
    assert "cut this trace into" in old.refused and labelset(there).attributions.empty
    load(there, files)
    [moved] = labelset(there).attributions["turn"]
    was, found = (project.session().call(get_trace, trace_id).turns[at] for project, at in ((here, 6), (there, moved)))
    assert moved != 6 and was.text.splitlines()[0] in found.text


@pytest.mark.parametrize("file_format", ["csv", "parquet"])
def test_the_traces_export_fills_in_a_project_made_from_the_turns(fresh, tmp_path, file_format):
    here = fresh("base.jsonl", meta={"seed": "=007"})
    here.session().call(edit_traces, [labelset(here).traces["trace_id"][0]], outcome="success")
    files = export(here, ["turns", "traces"], file_format)
    (tmp_path / f"turns.{file_format}").write_bytes(files.pop("turns"))
    there = fresh(tmp_path / f"turns.{file_format}")
    bare = export(there, ["traces"])
    assert load(there, files)[0].traces_updated == 4
    assert export(there, ["traces"]) == export(here, ["traces"])
    there.session().call(undo_label_import)
    assert export(there, ["traces"]) == bare
    (tmp_path / f"traces.{file_format}").write_bytes(files["traces"])
    assert export(fresh(*sorted(tmp_path.glob("t*.*"))), ["traces"]) == export(here, ["traces"])


def test_a_turn_that_nearly_fills_a_cell_keeps_its_trace_and_labels_through_xlsx(fresh, tmp_path):
    (tmp_path / "long.json").write_text(json.dumps({"turns": [{"speaker": "A", "text": "abc\n" * 8112 + "done"}]}))
    here = fresh(tmp_path / "long.json")
    add_review(here.session(), labelset(here).traces["trace_id"][0], "kim", [("FM-1.3", Span(0, 32_448, 0, 32_452))])
    files = export(here, ["turns", "reviews", "labels"], "xlsx")
    (tmp_path / "turns.xlsx").write_bytes(files.pop("turns"))
    load(there := fresh(tmp_path / "turns.xlsx"), files)
    assert export(there, ["turns", "labels"]) == export(here, ["turns", "labels"])


def test_an_import_is_listed_and_undone_by_command_and_from_python(tmp_path, capsys):
    project, flags = Project(tmp_path), ["import-labels", "--project", str(tmp_path)]
    project.import_traces(CASES / "base.jsonl")
    assert [main([*flags, str(CASES / name)]) for name in ("sheet_ox.csv", "first/pilot.csv")] == [0, 0]
    assert main([*flags, "--undo"]) == main([*flags, "--list"]) == 0
    assert "pilot.csv  (undone)" in capsys.readouterr().out and len(project.table("reviews")) == 3
    assert project.undo_label_import(project.label_imports()["number"][0])["removed"][0] == 3
    assert project.table("reviews").empty and main([*flags, "--undo"]) == 1
