import json
import random
from itertools import pairwise

import pytest

from masft_core.model import KINDS
from masft_core.review.transcript_view.styles import style_of


def drawn(text, kind="message", **arguments):
    style = style_of(text, kind, json.dumps(arguments))
    blocks = [(kind, text[start:end], size) for start, end, kind, size, _ in style["blocks"]]
    return blocks, {text[start:end]: kind for start, end, kind in style["marks"]}


def test_markdown_keeps_its_signs_and_code_is_coloured():
    blocks, marks = drawn("## Plan\n- use **bold** and `x`\nAction: ```python\ndef f(): return 1\n```\nDone")
    assert [block[:2] for block in blocks] == [
        ("title", "## Plan\n"),
        ("bulleted", "- use **bold** and `x`\n"),
        ("code", "Action: ```python\ndef f(): return 1\n"),
        ("faint", "```\n"),
        ("prose", "Done"),
    ]
    assert marks == {
        "##": "dim", "-": "bullet", "**": "dim", "bold": "strong", "`": "dim", "x": "literal",
        "def": "keyword", "f": "name", "return": "keyword", "1": "number",
    }  # fmt: skip


def test_a_comment_in_unfenced_code_is_no_heading():
    blocks, marks = drawn("# Log in.\nlogin(name='me')\n\n# That is all.\n")
    assert ([block[0] for block in blocks], marks["# Log in."]) == (["code"], "comment")
    assert [block[0] for block in drawn("# Plan\nWe log in (twice)")[0]] == ["title", "prose"]


def test_one_line_of_json_gets_lines_and_depths_and_knows_where_a_bracket_closes():
    text = json.dumps({"short": [1, 2], "long": {"a": "x" * 50, "b": "y" * 50}})
    blocks, marks = drawn(text, "tool_result")
    assert [(line.strip()[:9], depth) for _, line, depth in blocks] == [
        ("{", 0), ('"short": ', 1), ('"long": {', 1), ('"a": "xxx', 2), ('"b": "yyy', 2), ("}", 1), ("}", 0),
    ]  # fmt: skip
    assert [block[4] for block in style_of(text, "tool_result")["blocks"]] == [len(text), 0, len(text) - 1, 0, 0, 0, 0]
    assert (marks['"long"'], marks["1"]) == ("key", "number")


def test_patches_and_edits_are_diffs():
    blocks, _ = drawn("--- a/x\n+++ b/x\n@@ -1 +1 @@\n-old\n+new\n same\n", "tool_result")
    assert [block[:2] for block in blocks[1:3]] == [("removed", "-old\n"), ("added", "+new\n")]
    edit = {"old_string": "a\nb", "new_string": "c"}
    blocks, _ = drawn("Edit\nold_string:\na\nb\nnew_string: c", "tool_call", **edit)
    assert [block[:2] for block in blocks[1:]] == [("removed", "a\nb\n"), ("added", "new_string: c")]
    written = "old_string:\na\nb\nnew_string: c"
    assert style_of(f"Edit\n{written}", "tool_call", written) == style_of(
        f"Edit\n{written}", "tool_call", json.dumps(edit)
    )
    _, marks = drawn('edit(search="a", replace="b")', "tool_call")
    assert (marks['"a"'], marks['"b"']) == ("removed", "added")


@pytest.mark.parametrize("kind", ["message", "tool_result"])
def test_a_traceback_is_an_error_down_to_its_last_line(kind):
    traceback = 'Traceback (most recent call last):\n  File "x.py", line 1\n    f()\nKeyError: 3\n'
    assert [block[1] for block in drawn(f"It ran.\n{traceback}So.", kind)[0] if block[0] == "error"] == [traceback]


def test_blocks_cover_any_text_exactly_and_marks_never_overlap():
    pieces = [
        "\n", "\n", "\r\n", "\r", " ", "    ", "😀", "word", "```", "```python\n", "```html\n", "~~~", "**",
        "*", "`", "# ", "\0", "\x0c", "<script>", "\u2028",
        "- ", "> ", "| a | b |\n|---|---|\n", "|", "\\", "{", "}", "[", "]", "(", ")", '"k": ', '"v\\n"', ",",
        '{"a": [1, {"b": "' + "x" * 90 + '"}]}\n', "@@ -1 +1 @@\n", "+", "<<<<<<< SEARCH\n", "=======\n", "def f():",
        "Error: ", "Traceback (most recent call last):\n", "[a](b)", "f(", "Edit\n", "code:\nword",
    ]  # fmt: skip
    chance = random.Random(1)
    for _ in range(3000):
        text = "".join(chance.choices(pieces, k=chance.randrange(25)))
        style = style_of(text, chance.choice(KINDS), '{"code": "word"}')
        assert "".join(text[block[0] : block[1]] for block in style["blocks"]) == text
        edges = [0, *(edge for mark in style["marks"] for edge in mark[:2]), len(text)]
        assert all(before <= after for before, after in pairwise(edges)), text
