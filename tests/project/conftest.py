import pytest

from masft_core.project.operations import Actor
from tests.support import LEAD


@pytest.fixture
def lead(workspace):
    return workspace.session(LEAD)


@pytest.fixture
def annotator(workspace):
    return workspace.session(Actor("annotator-1"))
