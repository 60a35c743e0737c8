"""A real Chromium. These tests fail, and never skip, where there is none."""

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support import Server, find_chromium

TIMEOUT_MS = 45_000
expect.set_options(timeout=TIMEOUT_MS)


@pytest.fixture(scope="session")
def browser():
    # The shell has no windows of its own to draw, which halves the work of opening a page.
    path = find_chromium("chromium-headless-shell")
    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(executable_path=path, args=["--disable-quic"])
        yield chromium
        chromium.close()


@pytest.fixture
def new_page(browser):
    """Opens a page in a fresh profile, as one more person. A script error on any of them fails the test."""
    contexts, errors = [], []

    def open_page(**options):
        context = browser.new_context(**{"viewport": {"width": 1366, "height": 768}, **options})
        context.set_default_timeout(TIMEOUT_MS)
        context.on("weberror", lambda event: errors.append(str(event.error)))
        contexts.append(context)
        return context.new_page()

    yield open_page
    for context in contexts:
        context.close()
    assert not errors


@pytest.fixture
def page(new_page):
    return new_page()


@pytest.fixture
def server(tmp_path):
    """A server on an empty project. Fill it through `FolderSession(server.folder)` or `Project(server.folder)`."""
    with Server(tmp_path / "project") as running:
        yield running


@pytest.fixture(scope="session")
def common_server(tmp_path_factory):
    """For tests that only add traces of their own, and so need not wait for a server to start."""
    with Server(tmp_path_factory.mktemp("common") / "project") as running:
        yield running
