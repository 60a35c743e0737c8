"""`masft report`"""

import argparse
from pathlib import Path

from masft_core.cli import arguments, export, mask_flags, stats
from masft_core.cli.command_project import CommandProject
from masft_core.cli.output import say

_OPTIONS = ("by", "baseline", "repeat", "expected", "within")


def configure(parser: argparse.ArgumentParser) -> None:
    where = "default: report.html; - is standard output"
    parser.add_argument("-o", "--output", type=Path, default=Path("report.html"), metavar="FILE", help=where)
    parser.add_argument("--title", default="Failure report", help="the report's heading")
    parser.add_argument("--quotes", action="store_true", help="show the findings' examples, which are trace text")
    for name in _OPTIONS:
        stats.add_option(parser, name)
    parser.set_defaults(by="system")
    mask_flags.add(parser)
    arguments.add_filters(parser, labels=True, counting=True)


def run(args: argparse.Namespace, project: CommandProject) -> int:
    options = {name: getattr(args, name) for name in _OPTIONS}
    options["mask"] = mask_flags.chosen(args, default=True)
    project.report(export.output_of(args), title=args.title, quotes=args.quotes, **options, **arguments.filters(args))
    if args.output != Path("-"):
        say(f"Wrote {args.output}.")
    return 0
