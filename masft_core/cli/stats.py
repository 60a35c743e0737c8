"""`masft stats`"""

import argparse
from collections.abc import Callable

from masft_core.cli import arguments
from masft_core.cli.command_project import CommandProject
from masft_core.cli.output import print_frame, say
from masft_core.reports.registry import OPTIONS, REPORTS

_NUMBERS: dict[str, Callable[[str], object]] = {"N": int, "SHARE": float}


def add_option(parser: argparse.ArgumentParser, name: str) -> None:
    option, flag = OPTIONS[name], f"--{name.replace('_', '-')}"
    if isinstance(option.takes, tuple):
        parser.add_argument(flag, choices=option.takes, help=option.help)
    elif option.takes:
        kind: Callable[[str], object] = _NUMBERS.get(option.takes, str)
        parser.add_argument(flag, metavar=option.takes, type=kind, help=option.help)
    else:
        parser.add_argument(flag, action="store_true", default=None, help=option.help)


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("report", choices=REPORTS, metavar="REPORT", help=", ".join(REPORTS))
    parser.add_argument("--json", action="store_true", help="print a JSON array of rows")
    for name in OPTIONS:
        add_option(parser, name)
    arguments.add_filters(parser, labels=True, counting=True)


def run(args: argparse.Namespace, project: CommandProject) -> int:
    frame = project.stats(args.report, **{name: getattr(args, name) for name in OPTIONS}, **arguments.filters(args))
    print_frame(frame, as_json=args.json)
    say(frame.attrs["counts"])
    if frame.empty:
        say("The report has no rows: nothing that it counts matches these filters.")
    return 0
