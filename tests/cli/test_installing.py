"""The two ways to run without `scripts/run`: from a wheel, and with `streamlit run`."""

import os
import socket
import subprocess
import sys
import zipfile

from masft_core.web.http.review_routes import MODULES_PATH
from tests.support import ROOT, Server


def test_the_wheel_serves_the_demo_outside_the_checkout(tmp_path):
    build = [sys.executable, "-m", "build", "--wheel", "--no-isolation", "--outdir", tmp_path, ROOT]
    subprocess.run(build, check=True, capture_output=True)
    [wheel] = tmp_path.glob("*.whl")
    site = tmp_path / "site"
    zipfile.ZipFile(wheel).extractall(site)
    where = "from masft_core.runtime.workspace import app_folder; print(app_folder())"
    found = subprocess.run([sys.executable, "-c", where], cwd=site, capture_output=True, text=True).stdout.strip()
    assert found == str(site / "masft_core" / "_app")
    assert (site / "masft_core/_app/.streamlit/config.toml").is_file()
    assert {page.name for page in site.glob("masft_core/_app/pages/*.py")} == {p.name for p in ROOT.glob("pages/*.py")}
    server = Server(tmp_path / "project", "--demo")
    server.cwd = site
    with server:
        assert server.request("GET", f"{MODULES_PATH}/main.js")[0] == 200
        assert b"model-a" in server.request("GET", "/api/export?table=reviews")[1]


def test_streamlit_run_binds_loopback_and_guards_its_routes(tmp_path):
    server = Server(tmp_path / "project")
    server.cwd = tmp_path
    server.command = [sys.executable, "-m", "streamlit", "run", ROOT / "app.py", "--server.port", str(server.port)]
    server.environment = {**os.environ, "MASFT_PROJECT": str(server.folder), "STREAMLIT_SERVER_HEADLESS": "true"}
    with server, socket.socket() as other_address:
        assert server.request("GET", "/api/export?table=traces")[1].startswith(b"trace_id,")
        assert server.request("GET", "/", headers={"Host": "attacker.example"})[0] == 403
        assert other_address.connect_ex(("127.0.0.2", server.port)) != 0
    assert (server.folder / "labels.duckdb").exists()
