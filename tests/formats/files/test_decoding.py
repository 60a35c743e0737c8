import pytest

from masft_core.errors import MasftError
from masft_core.formats.files.decoding import Decoder, encoding_named
from masft_core.formats.files.tables import read_tables

HEADER = "trace,annotator,FM-1.3,remarks\nsudoku,"


@pytest.mark.parametrize(
    ("row", "encoding"),
    [
        ("Эксперт 1,да,Повторяет шаг", "cp1251"),
        ("評価者1,はい,同じ手順を繰り返す", "cp932"),
        ("标注员1,是,重复步骤", "gb18030"),
        ("Łukasz,tak,powtórzył krok i błąd", "cp1250"),
        ("José,oui,répète l'étape", "cp1252"),
        ("Müller,ja,Größe", "cp1252"),
        ("Ann,yes,it’s – “fine”", "cp1252"),
        ("Zoë,no,café", "cp1252"),
    ],
)
def test_an_old_encoding_is_found_and_named(row, encoding):
    warnings = []
    assert Decoder().text((HEADER + row).encode(encoding), warnings) == HEADER + row
    assert encoding in warnings[0]
    [sheet] = read_tables((HEADER + row).encode(encoding))
    assert (sheet.rows[0].cells[1:], sheet.warnings) == (row.split(","), warnings)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32", "utf-32-le"])
@pytest.mark.parametrize(
    "text", ["BM25: \x1b[1mdone\x1b[0m\n", "A: fine\n" * 40_000 + "\x1b[1mB: 東京\n", HEADER + "\x1b[0m"], ids=len
)
def test_unicode_is_read_without_a_word(text, encoding):
    warnings = []
    assert (Decoder().text(text.encode(encoding), warnings), warnings) == (text, [])


def test_a_named_encoding_always_wins(traces_of):
    def text(raw, encoding):
        return traces_of(raw, encoding=encoding)[0].turns[0].text

    run = '{"turns": [{"speaker": "A", "text": "東京"}]}'
    assert text(run.encode("iso2022_jp"), "iso2022_jp") == text(run.encode("utf-8-sig"), "UTF8") == "東京"
    assert text(run.replace("東京", "é").encode(), "cp1252") == "Ã©"


def test_what_cannot_be_decoded_is_replaced():
    assert Decoder().text("Zoë: 東京".encode()[:-1], []) == "Zoë: 東\ufffd"
    assert Decoder(encoding_named("utf-8")).text("東京 ".encode() + b"caf\xe9.", []) == "東京 caf\ufffd."


def test_a_binary_file_is_refused_in_any_encoding(refusal_of):
    assert "binary" in refusal_of(b"\x89PNG\r\n\x1a\n" + bytes(range(256)), encoding="cp1252")


@pytest.mark.parametrize("name", ["klingon", "zip", "idna"])
def test_an_unknown_encoding_is_refused(name):
    with pytest.raises(MasftError, match="There is no encoding"):
        encoding_named(name)


def test_replaced_bytes_are_told_with_the_way_to_name_the_encoding(read_file):
    log = "\x1b[33mAnn\x1b[0m: café\n\x1b[32mBob\x1b[0m: fine\n" * 200

    def is_warned(raw, **options):
        return any("`--encoding`" in warning for warning in read_file(raw, **options).warnings)

    assert is_warned(log.encode("cp1252"))
    assert not is_warned(log.encode("cp1252"), encoding="cp1252")
    assert not is_warned(log.replace("é", "\ufffd").encode())
