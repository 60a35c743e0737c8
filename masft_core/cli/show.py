"""`masft show`"""

import argparse
import json
import re

from masft_core.cli import mask_flags
from masft_core.cli.command_project import CommandProject
from masft_core.cli.output import printable


def _turns(text: str) -> tuple[int | None, int | None]:
    if not re.fullmatch(r"\d+|\d*:\d*", text):
        raise argparse.ArgumentTypeError(f"“{text}” is not of the form FIRST:LAST")
    first, _, last = text.partition(":") if ":" in text else (text, "", text)
    return int(first) if first else None, int(last) if last else None


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("trace_id", metavar="TRACE", help="a trace's id, or its name if no other has it")
    add("--turns", type=_turns, default=(None, None), metavar="A:B", help="only the turns from A to B, both included")
    add("--outline", action="store_true", help="one line a turn")
    add("--all", action="store_true", help="the turns alone, with no header and nothing folded")
    add("--json", action="store_true", help="one JSON object, with the whole text of the turns")
    mask_flags.add(parser)


def run(args: argparse.Namespace, project: CommandProject) -> int:
    mask = mask_flags.chosen(args, default=False)
    if args.json:
        print(json.dumps(project.trace(args.trace_id, turns=args.turns, mask=mask)))
    else:
        text = project.show(args.trace_id, turns=args.turns, outline=args.outline, all=args.all, mask=mask)
        print(printable(text.replace("\r\n", "\n")), end="")
    return 0
