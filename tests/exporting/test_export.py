import csv
import io
import json

import openpyxl
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from masft_core.access.selection import Selection
from masft_core.cli import main
from masft_core.errors import MasftError
from masft_core.exporting.table_files import guard_formula, replacing, unguard_formula, write_table
from masft_core.exporting.tables import export_table
from masft_core.model import Span
from masft_core.runtime.operations import Actor
from tests.support import add_review, add_trace, apply, change, label_change

PROMISED = {
    "traces": "trace_id name system outcome task n_turns source_file",
    "turns": "trace_id turn source_step speaker recipient kind text",
    "reviews": "review_id trace_id annotator source round codebook modes_covered status outcome memo",
    "labels": "label_id review_id trace_id annotator source mode mode_id start_turn start_offset end_turn end_offset "
    "agent quote note",
    "attributions": "review_id trace_id annotator source rank agent turn reason",
    "matrix": "trace_id name system annotator source round FM-1.1 FM-1.2",
}
TEXTS = ["=HYPERLINK(1)", 'café, "quoted"\r\nnext', "- a list", "", "=HYPERLINK(1)"]


class FullDisk(io.BytesIO):
    def write(self, data):
        raise OSError(28, "No space left on device")


@pytest.fixture
def session(workspace):
    return workspace.session()


def exported(session, name, file_format="csv", bom=False, **selection):
    out = io.BytesIO()
    write_table(export_table(session, name, Selection(**selection)).parts, file_format, out, bom=bom)
    return out.getvalue()


def csv_rows(session, name, **selection):
    return list(csv.DictReader(io.StringIO(exported(session, name, **selection).decode(), newline="")))


@pytest.mark.parametrize("name", PROMISED)
def test_the_promised_columns_come_first_even_in_an_empty_project(session, name):
    assert exported(session, name).decode().startswith(PROMISED[name].replace(" ", ","))
    assert pq.read_table(io.BytesIO(exported(session, name, "parquet"))).num_rows == 0


def test_each_format_keeps_text_as_text(session):
    add_trace(session, turns=TEXTS)
    assert [json.loads(line)["text"] for line in exported(session, "turns", "jsonl").splitlines()] == TEXTS
    assert pq.read_table(io.BytesIO(exported(session, "turns", "parquet")))["text"].to_pylist() == TEXTS
    cells = [row["text"] for row in csv_rows(session, "turns")]
    assert cells[0] == "'=HYPERLINK(1)" and list(map(unguard_formula, cells)) == TEXTS
    cell = openpyxl.load_workbook(io.BytesIO(exported(session, "turns", "xlsx"))).active["G2"]
    assert (cell.value, cell.data_type) == (TEXTS[0], "s")


@given(st.text(alphabet="'=+-@ \t\r\na1", max_size=6))
def test_the_formula_guard_can_always_be_undone(text):
    assert unguard_formula(guard_formula(text)) == text
    assert not guard_formula(text).startswith(("=", "+", "-", "@", "\t", "\r"))


def test_a_bom_is_offered_for_excel(session):
    add_trace(session, turns=TEXTS)
    assert exported(session, "turns", bom=True) == b"\xef\xbb\xbf" + exported(session, "turns")


def test_xlsx_says_when_it_cuts_a_cell(session):
    add_trace(session, turns=["x" * 40_000])
    [note] = write_table(export_table(session, "turns").parts, "xlsx", io.BytesIO())
    assert "1 cell was cut" in note


def test_two_modes_on_one_span_are_two_rows(session):
    span = Span(0, 4, 1, 4)
    add_review(session, add_trace(session), "a", [("FM-1.1", span), ("FM-2.3", span), "FM-3.1"])
    rows = [(row["mode"], row["start_offset"], row["quote"]) for row in csv_rows(session, "labels")]
    assert rows == [("FM-3.1", "", ""), ("FM-1.1", "4", "two three\nfour"), ("FM-2.3", "4", "two three\nfour")]


def test_a_clean_review_differs_from_no_review(session):
    add_review(session, add_trace(session, "clean"), "a")
    add_trace(session, "unreviewed")
    [row] = csv_rows(session, "matrix")
    assert row["name"] == "clean" and {value for name, value in row.items() if name.startswith("FM-")} == {"0"}


def test_an_export_says_what_it_left_out_and_shows_a_deletion_at_once(workspace, session):
    trace, annotator = add_trace(session), workspace.session(Actor("a"))
    apply(annotator, label_change(trace, "FM-1.1", label_id="one"))
    assert csv_rows(session, "matrix") == [] and len(csv_rows(session, "labels")) == 1
    assert "finished reviews only" in " ".join(export_table(session, "matrix").notes)
    apply(annotator, change(trace, "delete_label", label_id="one"))
    assert csv_rows(session, "labels") == []


def test_filters_apply_to_every_table(session):
    for name in ("kept", "other"):
        add_review(session, add_trace(session, name, system=name, meta={"k": name}), "a", ["FM-1.1"], ("A", 0))
    for name in PROMISED:
        assert len(csv_rows(session, name, systems=("kept",), meta=(("k", ("kept",)),))) * 2 == len(
            csv_rows(session, name)
        )


def test_a_failed_export_leaves_the_last_one_intact(tmp_path):
    path = tmp_path / "labels.csv"
    path.write_text("earlier")
    with pytest.raises(MasftError, match=r"labels\.csv"), replacing(path) as file:
        file.write(b"half")
        raise OSError(28, "No space left on device")
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [("labels.csv", "earlier")]


def test_the_extension_of_the_output_decides_its_format(tmp_path, capsys):
    (tmp_path / "t.csv").write_text('speaker,text\nA,"a, b\tc"\nB,d\n')
    project = ["--project", str(tmp_path / "project")]
    main([*project, "import", str(tmp_path / "t.csv")])
    for name in ("o.json", "o.tsv", "o.txt"):
        assert main([*project, "export", "turns", "-o", str(tmp_path / name)]) == 0
    tsv = csv.DictReader(io.StringIO((tmp_path / "o.tsv").read_text()), dialect="excel-tab")
    for rows in (json.loads((tmp_path / "o.json").read_text()), tsv):
        assert [row["text"] for row in rows] == ["a, b\tc", "d"]
    assert "“.txt” is not one of" in capsys.readouterr().err


def test_of_two_exports_to_one_file_the_later_wins_whole(tmp_path):
    path = tmp_path / "labels.csv"
    with replacing(path) as slow:
        slow.write(b"slow ")
        with replacing(path) as quick:
            quick.write(b"a quick export")
        slow.write(b"one")
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [("labels.csv", "slow one")]


@pytest.mark.filterwarnings("error::pytest.PytestUnraisableExceptionWarning")
def test_a_full_disk_during_an_xlsx_export_is_named(session, tmp_path):
    add_trace(session)
    with pytest.raises(MasftError, match="No space left"), replacing(tmp_path / "turns.xlsx"):
        write_table(export_table(session, "turns").parts, "xlsx", FullDisk())
