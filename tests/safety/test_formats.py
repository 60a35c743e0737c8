"""Every released format opens, and exports what it did then."""

import json
import zipfile

import pytest

from masft_core.runtime.operations import Actor
from masft_core.runtime.workspace import Workspace
from tests.safety.make_fixture import EXPECTED, FIXTURES, current_fixture
from tests.safety.projects import exported
from tests.support import finish


def test_the_current_format_has_a_fixture():
    assert current_fixture().is_file(), "run `python -m tests.safety.make_fixture`"


def assert_exports(folder, recorded):
    """Later versions may add columns."""
    for table, found in exported(folder, recorded).items():
        assert recorded[table], table
        assert [{column: row[column] for column in recorded[table][0]} for row in found] == recorded[table], table


@pytest.mark.parametrize("fixture", sorted(FIXTURES.glob("*.zip")), ids=lambda path: path.stem)
def test_a_project_of_a_released_format_opens_takes_new_labels_and_restores(fixture, tmp_path, command):
    with zipfile.ZipFile(fixture) as archive:
        archive.extractall(tmp_path)
    folder, recorded = tmp_path / "project", json.loads((tmp_path / EXPECTED).read_text("utf-8"))
    [backup] = (folder / "backups").iterdir()
    assert_exports(folder, recorded)

    workspace = Workspace(folder)
    finish(workspace.session(Actor("annotator-3")), recorded["traces"][0]["trace_id"], "FM-1.1")
    workspace.close()
    command("check")
    command("restore", backup)
    assert_exports(folder, recorded)
