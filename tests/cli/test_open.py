import json
import re
import urllib.request

import pytest

from masft_core import MasftError, Project
from masft_core.runtime import serving
from masft_core.runtime.workspace import SERVER_FILE
from tests.support import Server, free_port, masft


def write_run(path, text):
    path.write_text(json.dumps({"turns": [{"speaker": "A", "text": text}]}))
    return path


def test_open_serves_one_run_at_its_page_and_then_uses_that_server(tmp_path):
    first, second = write_run(tmp_path / "a.json", "one"), write_run(tmp_path / "b.json", "two")
    server = Server(tmp_path / "project", str(first), "--system", "Mine")
    server.command[server.command.index("serve")] = "open"
    with server:
        [(trace, system)] = Project(server.folder).table("traces")[["trace_id", "system"]].to_numpy()
        assert system == "Mine" and f"{server.url}/review?trace={trace}" in server.log.read_text()
        assert masft("open", first, second, "--no-browser", project=server.folder).stdout.endswith(f"{server.url}/\n")
        assert masft("import", first, project=server.folder).stdout.endswith(f"{server.url}/review?trace={trace}\n")
        assert Project(server.folder).open(first, system="Mine", browser=False) == f"{server.url}/review?trace={trace}"
    assert (server.folder / SERVER_FILE).exists()
    assert masft("import", first, project=server.folder).stdout.endswith(f"masft serve --project {server.folder}\n")


def test_python_starts_a_server_of_its_own(tmp_path, monkeypatch):
    at_exit, port = [], free_port()
    monkeypatch.setattr(serving.atexit, "register", lambda *call: at_exit.append(call))
    project = Project(tmp_path / "project")
    try:
        address = project.open(write_run(tmp_path / "a.json", "one"), port=port, browser=False)
        assert re.fullmatch(rf"http://127.0.0.1:{port}/review\?trace=t\w+", address)
        assert urllib.request.build_opener(urllib.request.ProxyHandler({})).open(address).status == 200
    finally:
        for function, *arguments in at_exit:
            if function is serving._stop:
                function(*arguments)


def test_nothing_is_served_without_a_trace(tmp_path):
    (empty := tmp_path / "empty").mkdir()
    assert "holds no files" in masft("open", empty, "--no-browser", project=tmp_path / "p", expect=1).stderr
    with pytest.raises(MasftError, match="No trace was found"), pytest.warns(UserWarning, match="no files"):
        Project(tmp_path / "p").open(empty, browser=False)
