import io

import pytest
import xlsxwriter

from masft_core.errors import MasftError
from masft_core.formats.files.sheets import Row, column_key
from masft_core.formats.files.tables import read_tables


def test_rows_know_the_line_they_start_on():
    text = 'Labels, May;;\n\n id ;note;FM-1.3\na;"two\nlines";1\n;;\nid;note;FM-1.3\nb;café\n'
    [sheet] = read_tables(text.encode("cp1252"))
    assert (sheet.header, sheet.header_line) == (["id", "note", "FM-1.3"], 3)
    assert sheet.rows == [Row(4, ["a", "two\nlines", "1"]), Row(8, ["b", "café", ""])]
    assert "Windows-1252" in sheet.warnings[0]


def test_the_caller_can_say_what_a_header_looks_like():
    data = b"Exported,May,2025\nTrace ID,x,y\na,1,0\n"
    [sheet] = read_tables(data, lambda cells: "traceid" in map(column_key, cells))
    assert (sheet.header_line, len(sheet.rows)) == (2, 1)


def test_a_row_wider_than_the_header_is_kept_and_pointed_out():
    [sheet] = read_tables(b"id,note\na,fine\nb,one, two\nc,fine\n", lambda cells: "id" in cells)
    assert sheet.rows[1].cells == ["b", "one", " two"]
    assert "Line 3 has more cells" in sheet.warnings[0]


@pytest.mark.parametrize(
    ("data", "cause"),
    [(b"\n\n", "empty"), (b"\xd0\xcf\x11\xe0\xa1\xb1", "old .xls"), (b"PK\x03\x04 and no more", "not an .xlsx")],
)
def test_refusals_name_the_cause(data, cause):
    with pytest.raises(MasftError, match=cause):
        read_tables(data)


def test_characters_that_xml_cannot_hold_come_back_from_a_workbook():
    note, out = "a\x01b\ufffec\uffffd", io.BytesIO()
    with xlsxwriter.Workbook(out) as workbook:
        sheet = workbook.add_worksheet()
        sheet.write_row(0, 0, ["id", "note"])
        sheet.write_row(1, 0, ["a", note])
    assert read_tables(out.getvalue())[0].rows[0].cells == ["a", note]
