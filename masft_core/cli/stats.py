"""`masft stats`"""

import argparse
from collections.abc import Callable

from masft_core.cli import arguments
from masft_core.cli.output import print_json, print_table, records, say
from masft_core.reports.registry import OPTIONS, REPORTS, ReportUsageError, report_cautions, run_report
from masft_core.runtime.operations import Session

_NUMBERS: dict[str, Callable[[str], object]] = {"N": arguments.positive, "SHARE": float}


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


def run(args: argparse.Namespace, session: Session) -> int:
    selection, options = arguments.selection(args), {name: getattr(args, name) for name in OPTIONS}
    try:
        frame = run_report(session, args.report, selection, options)
    except ReportUsageError as error:
        args.usage_error(str(error))
    if args.json:
        print_json(records(frame))
    else:
        print_table(list(frame.columns), records(frame))
    for caution in report_cautions(session, args.report, selection, options):
        say(caution)
    if frame.empty:
        say("The report has no rows: nothing that it counts matches these filters.")
    return 0
