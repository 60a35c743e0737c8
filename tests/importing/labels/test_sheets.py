"""People's own sheets and lists."""

import json

import pytest
import xlsxwriter

from masft_core import Project
from masft_core.errors import MasftError, NotAllowedError
from masft_core.importing.labels import LabelOptions, import_labels
from masft_core.reports.counting.labelsets import load_labelset
from masft_core.runtime.operations import Actor
from masft_core.runtime.workspace import Workspace
from tests.importing.labels.laptops import clear
from tests.support import add_trace, finish, masft


class Study:
    def __init__(self, folder):
        self.folder, self.workspace = folder, Workspace(folder / "project")
        self.session = self.workspace.session()
        texts = ("the plan is fine, the plan is set", "ship it")
        self.ids = {name: add_trace(self.session, name, (*texts, name)) for name in ("a", "b", "c", "1", "2")}
        self.twins = [add_trace(self.session, "twin", (system,), system=system) for system in ("X", "Y")]

    def load(self, text, name="sheet.csv", **options):
        (self.folder / name).write_text(text, encoding="utf-8")
        [report] = import_labels(self.session, [self.folder / name], LabelOptions(**options))
        return report

    @property
    def labelset(self):
        return self.session.call(load_labelset)

    def verdicts(self, name):
        return self.labelset.verdicts.loc[self.ids.get(name, name)].dropna().to_dict()


@pytest.fixture(scope="module")
def opened(tmp_path_factory):
    study = Study(tmp_path_factory.mktemp("sheets"))
    yield study
    study.workspace.close()


@pytest.fixture
def study(opened):
    clear(opened.workspace)
    return opened


def told(report, *phrases):
    return any(all(phrase in warning for phrase in phrases) for warning in report.warnings)


@pytest.mark.parametrize(
    ("yes", "no"),
    [
        ("yes", "no"),
        (" TRUE ", "False"),
        ("1", "0"),
        ("1.0", "0,0"),
        ("1E+00", "0E+00"),
        ("X", "n"),
        ("✔️", "✗"),
        ("✓", "x"),
        ("Ja", "nein"),
        ("○", "×"),
        ("O", "X"),
        ("⭕", "❌"),
    ],
)
def test_ways_to_say_yes_and_no(study, yes, no):
    study.load(f"trace;FM-1.3\na;{yes}\nb;{no}\n")
    assert (study.verdicts("a"), study.verdicts("b")) == ({"FM-1.3": 1}, {"FM-1.3": 0})


@pytest.mark.parametrize(
    "header",
    [
        "FM-1.3",
        "1.3",
        "fm_1_3",
        "step repetition",
        "1.5 Step repetition",
        "Step Repetition (2.2)",
        "1.3 Step repetition: …",
    ],
)
def test_ways_to_name_a_mode(study, header):
    study.load(f"trace,{header}\na,yes\n")
    assert study.verdicts("a") == {"FM-1.3": 1}


def test_bare_numbers_of_an_older_numbering_are_refused_until_mapped(study):
    sheet = "trace,1.5,2.7\na,1,0\n"
    assert "older numbering" in study.load(sheet).refused
    study.load(sheet, map={"1.5": "Step repetition", "2.7": "FM-2.5"})
    assert study.verdicts("a") == {"FM-1.3": 1, "FM-2.5": 0}


def test_a_close_name_is_suggested_and_applied_only_when_asked(study):
    sheet = "trace,1.5 Step repitition\na,yes\n"
    assert told(study.load(sheet), "--map", "=FM-1.3")
    assert study.verdicts("a") == {"OC-step-repitition": 1}
    study.load(sheet, map={"1.5 Step repitition": "FM-1.3"})
    assert study.labelset.labels["mode"].tolist() == ["FM-1.3"]
    assert study.verdicts("a") == {"FM-1.3": 1}


def test_a_mapping_that_fits_nothing_stores_nothing(study):
    assert "no mode of the codebook" in study.load("trace,odd\na,1\n", map={"odd": "FM-9.9"}).refused
    with pytest.raises(MasftError, match="“even”"):
        study.load("trace,odd\na,1\n", map={"even": "FM-1.1"})
    assert study.labelset.reviews.empty


def test_other_columns(study):
    report = study.load(
        ",case,link,source,tokens,remarks,Flattery,FM-1.1\n"
        "1,a,https://example.org/x,GSM8K,1,Went in circles.,yes,no\n"
        "2,b,https://example.org/y,GSM8K,250,,no,no\n"
    )
    assert report.key == "case"
    assert told(report, "an own code", "Flattery") and told(report, "credited to “sheet”")
    assert [mode.name for mode in study.labelset.codebook.own_codes] == ["Flattery"]
    assert set(study.labelset.reviews["memo"]) == {"Went in circles.", ""}
    assert set(study.labelset.reviews["source"]) == {"human"}


def test_rows_find_their_trace_or_are_reported_by_line(study):
    report = study.load(
        f"trace,system,FM-1.1\n{study.ids['a']},,1\nlogs/B_human.json,,1\n1.0,,0\nnobody,,1\ntwin,,1\ntwin,y,0\n"
    )
    assert [study.verdicts(name).get("FM-1.1") for name in ("a", "b", "1", *study.twins)] == [1, 1, 0, None, 0]
    assert told(report, "no trace", "line 5 “nobody”") and told(report, "several traces", "line 6")
    assert (report.rows, report.rows_left_out, report.refused) == (6, 2, "")


def test_prose_and_contradictions_count_as_unknown(study):
    report = study.load("trace,FM-1.1,FM-1.2\na,only at first,yes\nb,yes,no\nb,no,no\nc,?,2\n", blank="absent")
    assert [study.verdicts(name) for name in "abc"] == [{"FM-1.2": 1}, {"FM-1.2": 0}, {}]
    assert told(report, "line 2", "only at first", "line 5") and told(report, "line 4 repeats line 3")


def test_a_blank_is_unknown_unless_told(study):
    sheet = "trace,FM-1.1\na,x\nb,\n"
    assert told(study.load(sheet), "ticks but no noes")
    assert study.verdicts("b") == {}
    assert not told(study.load(sheet, blank="absent"), "ticks but no noes")
    assert study.verdicts("b") == {"FM-1.1": 0}


def test_annotator_fills_blanks_only(study):
    study.load("trace,rater,FM-1.1\na,annotator-1,1\nb,,1\n", annotator="annotator-2")
    assert sorted(study.labelset.reviews["annotator"]) == ["annotator-1", "annotator-2"]


def test_repeated_blocks_are_flagged(study):
    assert told(study.load("trace,1.1,1.2,1.3,1.4\na,1,1,1,1\nb,1,1,1,1\n"), "whole label block")


def test_a_corrected_sheet_updates_its_own_reviews_only(study):
    finish(study.workspace.session(Actor("annotator-1")), study.ids["c"], "FM-2.1")
    study.load("trace,FM-1.1,FM-1.2\na,1,1\nb,0,0\n", annotator="annotator-1")
    corrected = "trace,FM-1.1,FM-1.3\na,0,1\nb,0,\nc,1,0\n"
    report = study.load(corrected, annotator="annotator-1")
    assert study.verdicts("a") == {"FM-1.1": 0, "FM-1.2": 1, "FM-1.3": 1}
    assert (study.verdicts("c")["FM-1.1"], study.verdicts("c")["FM-2.1"]) == (0, 1)
    assert told(report, "was changed", "line 2") and told(report, "stays as it is", "line 4")
    assert (report.reviews_updated, report.labels_added, report.labels_deleted) == (1, 1, 1)
    assert study.load(corrected, annotator="annotator-1").reviews_updated == 0


def test_a_sheet_and_a_list_of_quotes_in_one_call(study):
    (study.folder / "sheet.csv").write_text("trace,FM-1.1,FM-1.2\na,1,0\n")
    (study.folder / "list.csv").write_text("trace,mode,quote\na,FM-1.3,ship it\n")
    import_labels(study.session, [study.folder / "list.csv", study.folder / "sheet.csv"], LabelOptions("annotator-1"))
    assert study.verdicts("a") == {"FM-1.1": 1, "FM-1.2": 0, "FM-1.3": 1}


def test_a_list_of_labels(study):
    text = (
        "trace,mode,quote,turn,start,end\n"
        "a,Step repetition,ship it,,,\na,FM-1.1,,0,4,8\na,FM-1.2,the plan,,,\na,FM-1.4,,1,,\n"
        "b,FM-2.1; FM-2.2,,,,\nb,FM-9.9,,,,\nb,Flattery,,,,\nc,none,,,,\n"
    )
    report = study.load(text, blank="absent")
    quotes = study.labelset.labels.fillna({"quote": ""}).set_index("mode")["quote"].to_dict()
    assert quotes == {"FM-1.3": "ship it", "FM-1.1": "plan", "FM-1.4": "ship it"} | dict.fromkeys(
        ("FM-2.1", "FM-2.2", "OC-flattery"), ""
    )
    assert "Line 4: the quote occurs several times" in report.refused and "Line 7" in report.refused
    assert "FM-1.2" not in study.verdicts("a")
    assert list(study.verdicts("c").values()) == [0] * 14
    assert study.load(text, blank="absent").reviews_updated == 0


def test_a_list_without_noes_warns_and_can_be_corrected(study):
    assert told(study.load("trace,mode\na,FM-1.1\n"), "no noes")
    study.load("trace,mode\na,FM-1.2\n")
    assert study.verdicts("a") == {"FM-1.2": 1}


def test_a_list_with_a_verdict_column(study):
    study.load("trace,mode,present\na,FM-1.1,yes\na,FM-1.2,no\na,FM-1.3,\n")
    assert study.verdicts("a") == {"FM-1.1": 1, "FM-1.2": 0}


def test_a_list_of_attributions(study):
    report = study.load("trace,agent,turn,reason\na,B,1,gave up\nb,A,9,\n")
    assert study.labelset.attributions[["agent", "turn", "reason"]].values.tolist() == [["B", 1, "gave up"]]
    assert report.refused.startswith("Line 3")


def test_a_workbook_with_a_title_and_typed_cells(study):
    with xlsxwriter.Workbook(study.folder / "book.xlsx") as book:
        sheet = book.add_worksheet()
        for number, row in enumerate([["Pilot", "March"], [], ["Trace", 1.3, "FM-3.3"], [1, True, 0.0]]):
            sheet.write_row(number, 0, row)
    import_labels(study.session, [study.folder / "book.xlsx"], LabelOptions())
    assert study.verdicts("1") == {"FM-1.3": 1, "FM-3.3": 0}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("trace,FM-1.1\nnobody,1\n", "No row names"),
        ("trace,remarks\na,looks fine\n", "No column holds yes and no"),
        ('trace,FM-1.1\na,"1\n', "never closed"),
        ("trace_id,turn,speaker,kind,text\na,0,A,message,hi\n", "masft import"),
        ("\x01\x02" * 100, "not a table"),
        ("", "empty"),
    ],
)
def test_refusals_name_the_cause(study, text, cause):
    assert cause in study.load(text).refused
    assert study.labelset.reviews.empty


def test_only_a_lead_imports(study):
    with pytest.raises(NotAllowedError):
        import_labels(study.workspace.session(Actor("annotator-1")), [study.folder / "sheet.csv"], LabelOptions())


def test_the_studys_sheet_through_the_command(corpus, tmp_path):
    project, sheet = tmp_path / "project", corpus / "label_sheets" / "ag2_annotations.csv"
    Project(project).import_traces(corpus / "mast_study" / "ag2", labels=False)
    done = masft("import-labels", tmp_path / "missing.csv", sheet, project=project, expect=1)
    assert "missing.csv: It cannot be read" in done.stderr and "Reviews: 30 added" in done.stdout
    rows = {row["mode"]: row for row in json.loads(Project(project).stats("distribution").to_json(orient="records"))}
    assert [(rows[code]["traces"], rows[code]["n"]) for code in ("FM-3.3", "FM-3.1")] == [(19, 30), (0, 0)]


def test_a_blank_erases_nothing_and_a_question_mark_does(study):
    study.load("trace,FM-1.1,FM-1.2,memo,outcome\na,1,0,long notes,failure\nb,0,0,,success\n")
    report = study.load("trace,FM-1.1,FM-1.2,memo,outcome\na,,?,,\nb,0,0,,success\n")
    assert study.verdicts("a") == {"FM-1.1": 1} and told(report, "FM-1.2 was absent")
    assert ["long notes", "failure"] in study.labelset.reviews[["memo", "outcome"]].values.tolist()


def test_a_column_that_is_mapped_anew_takes_its_verdicts_along(study):
    sheet = "trace,Checks,FM-1.1\na,1,1\nb,0,0\n"
    study.load(sheet, map={"Checks": "FM-3.2"})
    study.load(sheet, map={"Checks": "FM-3.3"})
    assert (study.verdicts("a"), study.verdicts("b")) == ({"FM-1.1": 1, "FM-3.3": 1}, {"FM-1.1": 0, "FM-3.3": 0})


def test_a_status_in_peoples_words_is_read_or_left_out(study):
    study.load("trace,status,FM-1.1\na,done,1\nb,in progress,1\nc,Finished,0\n")
    assert [study.verdicts(name) for name in "abc"] == [{"FM-1.1": 1}, {}, {"FM-1.1": 0}]
    odd = "trace,status,FM-1.2\n1,finished,1\n2,ask,1\n"
    assert "status=ignore" in study.load(odd).refused
    assert not study.load(odd, map={"status": "ignore"}).refused and study.verdicts("2") == {"FM-1.2": 1}


def test_a_sign_tells_two_columns_apart(study):
    sheet = "trace,Check +,Check -\na,1,0\nb,0,1\n"
    for _ in range(2):
        study.load(sheet)
        labels = study.labelset.labels
        assert dict(labels[["trace_id", "mode_name"]].values) == {study.ids["a"]: "Check +", study.ids["b"]: "Check -"}
    study.load(sheet, map={"check +": "FM-3.2", "Check -": "FM-3.3"})
    assert study.verdicts("a") == {"FM-3.2": 1, "FM-3.3": 0} and len(study.labelset.labels) == 2


def test_two_sheets_of_one_import_that_contradict_each_other_leave_the_mode_unknown(study):
    (study.folder / "x.csv").write_text("trace,FM-1.1,FM-1.2\na,1,1\n")
    (study.folder / "y.csv").write_text("trace,FM-1.1,FM-1.3\na,0,0\n")
    reports = import_labels(study.session, [study.folder / "x.csv", study.folder / "y.csv"], LabelOptions("kim"))
    assert study.verdicts("a") == {"FM-1.2": 1, "FM-1.3": 0}
    assert all(told(report, "contradicts", "FM-1.1") for report in reports)
