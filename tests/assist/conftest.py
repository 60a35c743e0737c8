import os

import pytest

from tests.assist.chat_server import ChatServer
from tests.support import LEAD


@pytest.fixture
def chat(monkeypatch):
    """A model server on loopback, with none of the developer's own settings in the environment."""
    for name in [name for name in os.environ if name.startswith("OPENAI_")]:
        monkeypatch.delenv(name)
    with ChatServer() as server:
        monkeypatch.setenv("OPENAI_BASE_URL", server.url)
        yield server


@pytest.fixture
def session(workspace):
    return workspace.session(LEAD)
