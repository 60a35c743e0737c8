"""The commands of docs/tutorial.md, and the figures that it states."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

from masft_core.cli import main
from tests.support import ROOT

PAGE = (ROOT / "docs" / "tutorial.md").read_text("utf-8")


def test_the_tutorial_leads_from_a_file_to_a_shared_finding(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("MASFT_PROJECT", raising=False)
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    Path("sample_traces").symlink_to(ROOT / "sample_traces")
    opening, *later = [shlex.split(line)[1:] for line in re.findall(r"```sh\n(.*)\n```", PAGE)]
    command = [sys.executable, "-u", "-m", "masft_core", *opening, "--no-browser"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as server:
        try:
            assert any("is serving" in line for line in server.stdout)
            assert [main(arguments) for arguments in later] == [0] * 4
        finally:
            server.terminate()
    printed = capsys.readouterr().out
    assert "amount expected 4.5, was 5.5" in printed
    for figure in ("45.0%", "82.5%", "2,354", "11 of 40", "0 of 40"):
        assert figure in printed and figure in PAGE
    assert "FM-2.4" in Path("finding.html").read_text("utf-8")
