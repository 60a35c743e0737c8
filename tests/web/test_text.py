import ast
import re

import pytest

from masft_core.web.frame.text import for_page
from tests.support import ROOT


@pytest.mark.parametrize(
    ("message", "shown"),
    [
        ("Give a turn pattern (`--turn-pattern`) to say where.", "Give a turn pattern to say where."),
        ("Name the key column (--key).", "Name the key column."),
        ("Name the file's encoding with `--encoding`, such as cp1252.", "Name the file's encoding, such as cp1252."),
        ("Bring it in with `masft import-labels`.", "Bring it in on the Labels tab."),
        ("Give it more tokens (--answer-tokens)", "Give it more tokens (“Longest answer”, under Settings)"),
        ("Draw one with `masft round`.", "Draw one on the Rounds page."),
        ("run--2.json is empty.", "run--2.json is empty."),
    ],
)
def test_a_page_names_no_flag(message, shown):
    assert for_page(message) == shown


SEEN_ON_PAGES = ["access", "assist", "codebook", "formats", "importing", "reports", "search", "study", "web/views"]
# These are printed by commands alone, or name the flags of the programs whose files are read.
NOT_SEEN = ("formats/readers/coding/", "importing/scan/values.py", "importing/compare_files.py", "pull_request.py")
ONLY_A_COMMAND_CAN = re.compile("`masft (check|invite|serve|token)[^`]*`")


def sentences(path):
    """The strings of a module but for its docstrings, with an X for each value that is put into one."""
    tree = ast.parse(path.read_text("utf-8"))
    skipped = {node.value for node in ast.walk(tree) if isinstance(node, ast.Expr)}
    for node in ast.walk(tree):
        if isinstance(node, ast.JoinedStr):
            skipped.update(node.values)
            yield "".join(part.value if isinstance(part, ast.Constant) else "X" for part in node.values)
        elif isinstance(node, ast.Constant) and isinstance(node.value, str) and node not in skipped:
            yield node.value


def test_no_message_that_can_reach_a_page_names_a_command_or_a_flag():
    folders = [ROOT / "pages", *(ROOT / "masft_core" / name for name in SEEN_ON_PAGES)]
    paths = [path for folder in folders for path in folder.rglob("*.py")]
    texts = [
        text for path in paths if not any(part in path.as_posix() for part in NOT_SEEN) for text in sentences(path)
    ]
    shown = [ONLY_A_COMMAND_CAN.sub("", for_page(text)) for text in texts]
    assert len(shown) > 1000
    assert [text for text in shown if re.search(r"`masft |[ `(]--[a-z]", text)] == []
