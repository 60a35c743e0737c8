"""`masft compare`"""

import argparse
import json
from pathlib import Path

from masft_core.cli import mask_flags
from masft_core.cli.arguments import add_plugin
from masft_core.cli.command_project import CommandProject
from masft_core.cli.output import still_working

REGRESSION = 3


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("before", type=Path, metavar="BEFORE", help="a file, folder or zip of runs before the change")
    add("after", type=Path, metavar="AFTER", help="the same after it")
    add("--json", action="store_true", help="print one JSON object in place of Markdown")
    add("--format", metavar="F", help="skip detection; `masft formats` lists them")
    add("--mapping", type=Path, metavar="FILE", help="where the parts of your own JSON are")
    add_plugin(add)
    mask_flags.add(parser)


def run(args: argparse.Namespace, project: CommandProject) -> int:
    reading = {name: getattr(args, name) for name in ("format", "mapping", "plugin")}
    with still_working("Comparing"):
        found = project.compare(args.before, args.after, mask=mask_flags.chosen(args, default=True), **reading)
    print(json.dumps(found.to_dict(), indent=1) if args.json else found.markdown.rstrip())
    return REGRESSION if found.regression else 0
