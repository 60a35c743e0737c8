"""The manual's links lead somewhere, and its commands are ones that `masft` takes."""

import re
import shlex

import pytest

from masft_core.cli import make_parser
from tests.support import ROOT

DOCS = sorted((ROOT / "docs").glob("*.md"))
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *DOCS]


def prose(page):
    return re.sub(r"```.*?```", "", page.read_text("utf-8"), flags=re.DOTALL)


def links(page):
    """Each file that it links to, with the anchor."""
    for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(page)):
        yield (page.parent / name if name else page), anchor


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_each_link_has_its_file_and_heading(page):
    for target, anchor in links(page):
        assert target.is_file()
        assert not anchor or anchor in anchors(target), f"{target.name}#{anchor}"


def test_the_readme_leads_to_every_page():
    assert set(DOCS) <= {target for target, _ in links(ROOT / "README.md")}


def test_the_commands_have_only_flags_that_exist():
    text = "".join(page.read_text("utf-8") for page in PAGES)
    scripts = "".join(re.findall(r"```sh\n(.*?)```", text, re.DOTALL)).replace("\\\n", "")
    commands = re.findall(r'^ *masft ((?:[^"\n]|"[^"]*")+)', scripts, re.MULTILINE)
    assert len(commands) > 30
    for command in commands:
        arguments = shlex.split(command, comments=True)
        assert make_parser(arguments).parse_args(arguments).command == arguments[0]
