"""Writes the commands and `Project`'s methods into docs/reference.md: `python scripts/write_reference.py`."""

import argparse
import inspect
import re
from pathlib import Path

from masft_core import Project
from masft_core.cli import COMMANDS, make_parser

REFERENCE = Path(__file__).resolve().parents[1] / "docs" / "reference.md"
_OWN_GROUPS = ("positional arguments", "options")
_EVERYWHERE = ("help", "project")


def _flag_rows(actions: list[argparse.Action]) -> list[str]:
    rows = []
    for action in actions:
        if action.dest in _EVERYWHERE:
            continue
        value = "" if action.nargs == 0 else action.metavar or "\\|".join(map(str, action.choices or ["TEXT"]))
        if action.nargs in ("+", "*"):
            value = f"{value}..."
        flag = f"{', '.join(action.option_strings)} {value}".strip()
        meaning = (action.help or "") % {"default": action.default}
        rows.append(f"| `{flag}` | {meaning.replace('|', '&#124;')} |")
    return ["| | |", "|---|---|", *rows, ""] if rows else []


def commands() -> str:
    [choice] = [each for each in make_parser(COMMANDS)._actions if isinstance(each, argparse._SubParsersAction)]
    lines, shared = [], {}
    for name, parser in choice.choices.items():
        own = [
            action for group in parser._action_groups if group.title in _OWN_GROUPS for action in group._group_actions
        ]
        groups = {group.title: group for group in parser._action_groups if group.title not in _OWN_GROUPS}
        sentences = [parser.description, parser.epilog]
        if groups:
            links = (f"[{title}](#{title.replace(' ', '-')})" for title in groups)
            sentences.append(f"It also takes {', '.join(links)}.")
        lines += [f"### masft {name}", "", " ".join(filter(None, sentences)), "", *_flag_rows(own)]
        shared |= groups
    for title, group in shared.items():
        lines += [f"### {title.capitalize()}", ""]
        if group.description:
            lines += [group.description, ""]
        lines += _flag_rows(group._group_actions)
    return "\n".join(lines)


def methods() -> str:
    rows = ["| Method | Keywords | Does |", "|---|---|---|"]
    for name, method in inspect.getmembers(Project, inspect.isfunction):
        if name.startswith("_"):
            continue
        parameters = list(inspect.signature(method).parameters.values())[1:]
        given = ", ".join(each.name for each in parameters if each.kind is each.POSITIONAL_OR_KEYWORD)
        keywords = ", ".join(each.name for each in parameters if each.kind is each.KEYWORD_ONLY)
        takes = [f"`{keywords}`"] if keywords else []
        if parameters and parameters[-1].kind is parameters[-1].VAR_KEYWORD:
            takes.append("reading keywords" if parameters[-1].name == "reading" else "filters")
        does = " ".join(inspect.getdoc(method).partition("\n\n")[0].split())
        rows.append(f"| `{name}({given})` | {', '.join(takes)} | {does} |")
    return "\n".join(rows) + "\n"


def rewritten(text: str) -> str:
    """With what stands between each pair of markers made anew."""
    parts = {"commands": commands(), "methods": methods()}
    between = r"(<!-- generated: (\w+) -->\n).*?(<!-- end -->)"
    return re.sub(between, lambda found: f"{found[1]}\n{parts[found[2]]}\n{found[3]}", text, flags=re.DOTALL)


if __name__ == "__main__":
    REFERENCE.write_text(rewritten(REFERENCE.read_text("utf-8")), "utf-8")
