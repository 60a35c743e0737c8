"""Writes the commands and `Project`'s methods into docs/reference.md: `python scripts/write_reference.py`."""

import argparse
import inspect
import re
from collections import Counter
from collections.abc import Callable
from pathlib import Path

from masft_core import Project
from masft_core.cli import COMMANDS, make_parser

REFERENCE = Path(__file__).resolve().parents[1] / "docs" / "reference.md"
_OWN_GROUPS = ("positional arguments", "options")
_EVERYWHERE = ("help", "project")


def _flag_line(action: argparse.Action) -> str:
    value = "" if action.nargs == 0 else action.metavar or "|".join(map(str, action.choices or ["TEXT"]))
    if action.nargs in ("+", "*"):
        value = f"{value}..."
    flag = f"{', '.join(action.option_strings)} {value}".strip()
    meaning = (action.help or "") % {"default": action.default}
    return f"- `{flag}`: {meaning}"


def _own_flags(parser: argparse.ArgumentParser) -> dict[str, argparse.Action]:
    """Those that are in no named group, by their line."""
    groups = [group for group in parser._action_groups if group.title in _OWN_GROUPS]
    actions = [action for group in groups for action in group._group_actions]
    return {_flag_line(action): action for action in actions if action.dest not in _EVERYWHERE}


def _section(title: str, *paragraphs: str | None) -> str:
    return "\n\n".join(filter(None, [f"### {title}", *paragraphs])) + "\n"


def commands() -> str:
    """A flag that means the same in three commands or more is explained once."""
    [choice] = [each for each in make_parser(COMMANDS)._actions if isinstance(each, argparse._SubParsersAction)]
    uses = Counter(line for parser in choice.choices.values() for line in _own_flags(parser))
    common = [line for line, count in uses.items() if count >= 3 and line.startswith("- `-")]
    sections, shared = [], {}
    for name, parser in choice.choices.items():
        own = _own_flags(parser)
        groups = {group.title: group for group in parser._action_groups if group.title not in _OWN_GROUPS}
        links = [f"[`{action.option_strings[-1]}`](#common-flags)" for line, action in own.items() if line in common]
        links += [f"[{title}](#{title.replace(' ', '-')})" for title in groups]
        sentences = [parser.description, parser.epilog, f"Takes {', '.join(links)}." if links else None]
        flags = "\n".join(line for line in own if line not in common)
        sections.append(_section(f"masft {name}", " ".join(filter(None, sentences)), flags))
        shared |= groups
    sections.append(_section("Common flags", "\n".join(common)))
    for title, group in shared.items():
        flags = "\n".join(map(_flag_line, group._group_actions))
        sections.append(_section(title.capitalize(), group.description, flags))
    return "\n".join(sections)


def _parameters(method: Callable[..., object]) -> str:
    """Without types and defaults. A star stands before those that must be given by name."""
    parameters = [each for each in inspect.signature(method).parameters.values() if each.name != "self"]
    bare = [each.replace(annotation=each.empty, default=each.empty) for each in parameters]
    return str(inspect.Signature(bare))


def methods() -> str:
    lines = []
    for name, method in inspect.getmembers(Project, inspect.isfunction):
        if not name.startswith("_"):
            does = " ".join(inspect.getdoc(method).partition("\n\n")[0].split())
            lines.append(f"- `{name}{_parameters(method)}`: {does}\n")
    return "".join(lines)


def rewritten(text: str) -> str:
    """With what stands between each pair of markers made anew."""
    parts = {"commands": commands(), "methods": methods()}
    between = r"(<!-- generated: (\w+) -->\n).*?(<!-- end -->)"
    return re.sub(between, lambda found: f"{found[1]}\n{parts[found[2]]}\n{found[3]}", text, flags=re.DOTALL)


if __name__ == "__main__":
    REFERENCE.write_text(rewritten(REFERENCE.read_text("utf-8")), "utf-8")
