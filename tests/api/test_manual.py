"""The examples of docs/extending.md and docs/coding-agent.md."""

import json
import re
import shlex
from pathlib import Path

from masft_core import Project
from masft_core.cli import main, make_parser
from tests.support import ROOT

PAGE = (ROOT / "docs" / "extending.md").read_text("utf-8")


def examples(language):
    return re.findall(rf"```{language}\n(.*?)```", PAGE, re.DOTALL)


def test_the_examples_run_and_do_what_the_page_says(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MASFT_PROJECT", "my-project")
    *scripts, plugin = examples("python")
    exec("\n".join(scripts), {})
    Path("mine.py").write_text(plugin)
    Path("run.log").write_text("PIPES\nA|one\nB|two\n")
    for line in "".join(examples("sh")).splitlines():
        assert main(shlex.split(line, comments=True)[1:]) == 0, line
    assert set(Project("my-project").table("labels")["quote"]) == {"I booked 19:00", "Sorry"}
    rows = [json.loads(line) for line in Path("runs.jsonl").read_text().splitlines()]
    assert [(len(row["messages"]), row["absent"]) for row in rows] == [(2, ["FM-1.3"]), (2, [])]


def test_each_agents_set_up_starts_the_server():
    page = (ROOT / "docs" / "coding-agent.md").read_text("utf-8")
    commands = [shlex.split(line) for line in re.findall(r"mcp add masft -- masft ([^`]*)`", page)]
    commands.append(json.loads(re.search(r'`(\{"mcpServers.*)`', page)[1])["mcpServers"]["masft"]["args"])
    assert [make_parser(command).parse_args(command).command for command in commands] == ["mcp"] * 3
