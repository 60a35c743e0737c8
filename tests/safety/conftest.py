import shutil

import pytest

from masft_core.cli import main
from masft_core.runtime.operations import Actor
from masft_core.runtime.workspace import Workspace
from tests.safety.projects import exported, import_folder, tag, write_traces


@pytest.fixture(scope="session")
def original(tmp_path_factory):
    """Three traces with two labels each, the files they came from, and the one automatic backup."""
    root = tmp_path_factory.mktemp("original")
    workspace = Workspace(root / "project")
    for trace_id in import_folder(workspace.session(), write_traces(root / "files", range(3))):
        tag(workspace.session(Actor("annotator-1")), trace_id, 2)
    workspace.close()
    return root


@pytest.fixture(scope="session")
def expected(original):
    return exported(original / "project")


@pytest.fixture(scope="session")
def trace_id(expected):
    return expected["traces"][0]["trace_id"]


@pytest.fixture
def project(original, tmp_path):
    return shutil.copytree(original / "project", tmp_path / "project")


@pytest.fixture
def command(capsys, tmp_path):
    """Run the command in this process. Returns what it printed."""

    def run(*arguments, expect=0, project=tmp_path / "project"):
        capsys.readouterr()
        status = main([*map(str, arguments), "--project", str(project)])
        printed = capsys.readouterr()
        assert status == expect and "internal error" not in printed.err, printed
        return printed

    return run
