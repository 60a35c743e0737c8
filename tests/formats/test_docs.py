"""docs/formats.md says what the code does."""

import re
from pathlib import Path

from masft_core.formats.files import limits
from masft_core.formats.readers.generic.mapped import mapping_from
from masft_core.formats.readers.generic.turn_table import COLUMNS
from masft_core.formats.registry import FORMATS

PAGE = (Path(__file__).resolve().parents[2] / "docs" / "formats.md").read_text("utf-8")


def section(title):
    return PAGE.partition(f"\n## {title}\n")[2].partition("\n## ")[0]


def test_the_table_lists_every_format():
    rows = [line for line in section("Formats").splitlines() if line.startswith("| `")]
    assert rows == [f"| `{known.name}` | {known.title} | {known.description} |" for known in FORMATS]


def test_every_column_name_is_listed():
    listed = set(re.findall(r"`(\w+)`", section("A table of turns")))
    assert {name for names in COLUMNS.values() for name in names} <= listed


def test_the_limits_are_stated():
    stated = section("Limits")
    counts = (limits.TURNS, limits.RECORDS, limits.JSON_VALUES, limits.JSON_DEPTH, limits.ARCHIVE_MEMBERS)
    assert all(f"{count:,}" in stated for count in (*counts, limits.UNPACKED_RATIO))
    assert all(limits.megabytes(size) in stated for size in (limits.FILE_BYTES, limits.UNPACKED_BYTES))


def test_the_examples_import(read_file):
    *examples, any_json, mapping = re.findall(r"```(?:json|csv)\n(.*?)```", PAGE, re.DOTALL)
    mapped = read_file(any_json, mapping=mapping_from(mapping.encode()))
    assert [turn.speaker for turn in mapped.readings[0].trace.turns] == ["Cook", "Keeper", "tool"]
    results = [read_file(example) for example in examples]
    assert [(result.format, result.warnings) for result in results] == [("masft", []), ("turn-table", [])]
