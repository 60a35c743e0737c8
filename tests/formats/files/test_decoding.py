import pytest

from masft_core.errors import MasftError
from masft_core.formats.base import NotATraceError
from masft_core.formats.files.decoding import decode_text, encoding_named

HEADER = "trace,annotator,FM-1.3,remarks\nsudoku,"


@pytest.mark.parametrize(
    ("row", "encoding"),
    [
        ("Эксперт 1,да,Повторяет шаг", "cp1251"),
        ("評価者1,はい,同じ手順を繰り返す", "shift_jis"),
        ("标注员1,是,重复步骤", "gbk"),
        ("Łukasz,tak,powtórzył krok i błąd", "cp1250"),
    ],
)
def test_an_old_encoding_is_asked_for_and_then_read(row, encoding):
    raw = (HEADER + row).encode(encoding)
    with pytest.raises(MasftError, match="name its encoding"):
        decode_text(raw, [])
    assert decode_text(raw, [], encoding_named(encoding)) == HEADER + row
    assert decode_text((HEADER + row).encode(), [], encoding_named(encoding)) == HEADER + row


@pytest.mark.parametrize("row", ["José,oui,répète l'étape", "Müller,ja,Größe", "Ann,yes,it’s – “fine”", "Zoë,no,café"])
def test_windows_1252_is_read_with_a_warning(row):
    warnings = []
    assert decode_text((HEADER + row).encode("cp1252"), warnings) == HEADER + row
    assert "Windows-1252" in warnings[0]


def test_damaged_utf8_keeps_its_text():
    assert decode_text("Zoë: 東京".encode()[:-1], []) == "Zoë: 東"
    assert decode_text("Zoë: 東京 ".encode() + b"caf\xe9.", [], encoding_named("Windows-1252")) == "Zoë: 東京 café."
    for text in ("Zoë: 東京 ", "привет ", "✅ it’s done 🎉 "):
        assert decode_text(text.encode() + b"\x93caf\xe9\x94", []) == f"{text}“café”"


def test_a_wrong_encoding_is_refused():
    with pytest.raises(MasftError, match="not in the encoding utf-8"):
        decode_text("да, нет".encode("cp1251"), [], "utf-8")
    with pytest.raises(NotATraceError, match="binary"):
        decode_text(b"\x89PNG\r\n\x1a\n" + bytes(range(256)), [], "cp932")
    for name in ("klingon", "zip"):
        with pytest.raises(MasftError, match="There is no encoding"):
            encoding_named(name)
