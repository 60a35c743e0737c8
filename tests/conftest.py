import os
import shutil
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from masft_core.runtime.operations import Actor
from masft_core.runtime.workspace import Workspace
from tests.support import LEAD

SHARED = Path(__file__).resolve().parents[2] / "shared"

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """A file's tests share a worker, for their fixtures. So do all browser tests: two browsers starve each other."""
    for item in items:
        item.add_marker(pytest.mark.xdist_group("browser" if item.path.parent.name == "browser" else item.path.name))


@pytest.fixture(scope="session")
def corpus():
    """The folder of real traces, which sits beside the checkout and is never part of it."""
    folder = SHARED / "corpus"
    if not folder.is_dir():
        reason = "the real traces in ../shared/corpus are missing"
        if os.environ.get("CI"):
            pytest.fail(reason)
        pytest.skip(reason)
    return folder


@pytest.fixture(scope="session")
def empty_project(tmp_path_factory):
    """Copying one is three times as fast as making one."""
    folder = tmp_path_factory.mktemp("empty")
    Workspace(folder).close()
    return folder


@pytest.fixture
def workspace(tmp_path, empty_project):
    """A new project, open in this process. `workspace.session(actor)` acts as somebody."""
    opened = Workspace(shutil.copytree(empty_project, tmp_path / "project"))
    yield opened
    opened.close()


@pytest.fixture
def lead(workspace):
    return workspace.session(LEAD)


@pytest.fixture
def annotator(workspace):
    return workspace.session(Actor("annotator-1"))
