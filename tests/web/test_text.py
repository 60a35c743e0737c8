import pytest

from masft_core.web.frame.text import for_import_page


@pytest.mark.parametrize(
    ("message", "shown"),
    [
        ("Give a turn pattern (`--turn-pattern`) to say where.", "Give a turn pattern to say where."),
        ("Name the key column (--key).", "Name the key column."),
        ("Name the file's encoding with `--encoding`, such as cp1252.", "Name the file's encoding, such as cp1252."),
        ("Bring it in with `masft import-labels`.", "Bring it in on the Labels tab."),
        ("run--2.json is empty.", "run--2.json is empty."),
    ],
)
def test_the_import_page_names_no_flag(message, shown):
    assert for_import_page(message) == shown
