"""The manual, the exports and the declaration of the tables say the same."""

import re
import subprocess
import sys

import pytest

from masft_core.exporting.tables import export_table
from masft_core.tables import TABLES
from tests.support import ROOT


def listed_in_the_manual():
    section = (ROOT / "docs" / "reference.md").read_text("utf-8").split("\n## Tables\n")[1].split("\n## ")[0]
    rows = re.findall(r"^\| `(\w+)` \|[^|]*\|(.*)\|$", section, re.M)
    # Brackets hold a column's values or its meaning.
    return {
        name: re.findall(r"[\w.<>]+", " ".join(re.sub(r"\(.*?\)", "", cell).split("`")[1::2])) for name, cell in rows
    }


def test_the_manual_lists_the_declared_tables_and_columns():
    declared = {name: list(table.listed) for name, table in TABLES.items()}
    declared["traces"].append("meta.<key>")
    declared["matrix"] += ["1", "0"]  # what the modes' columns hold
    assert listed_in_the_manual() == declared


@pytest.mark.parametrize("name", TABLES)
def test_an_export_has_the_declared_columns(lead, name):
    found = next(export_table(lead, name).parts).column_names
    assert [column for column in found if not column.startswith("FM-")] == list(TABLES[name].columns)


@pytest.mark.parametrize("command", ["export", "search"])
def test_a_command_is_parsed_without_loading_pandas_or_arrow(command):
    parse = f"import sys, masft_core.cli as cli; cli._parse(['{command}', 'labels'])"
    code = f"{parse}; sys.exit('pandas' in sys.modules or 'pyarrow' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], cwd=ROOT).returncode == 0
