"""`masft report`"""

import argparse
import sys
from pathlib import Path

from masft_core.cli import arguments, stats
from masft_core.cli.output import say
from masft_core.runtime.operations import Session

_OPTIONS = ("by", "baseline", "repeat", "expected", "within")


def configure(parser: argparse.ArgumentParser) -> None:
    where = "default: report.html; - is standard output"
    parser.add_argument("-o", "--output", type=Path, default=Path("report.html"), metavar="FILE", help=where)
    parser.add_argument("--title", default="Failure report", help="the report's heading")
    parser.add_argument("--quotes", action="store_true", help="show the findings' examples, which are trace text")
    for name in _OPTIONS:
        stats.add_option(parser, name)
    parser.set_defaults(by="system")
    arguments.add_filters(parser, labels=True, counting=True)


def run(args: argparse.Namespace, session: Session) -> int:
    from masft_core.exporting.html_report import html_report
    from masft_core.exporting.table_files import replacing

    options = {name: getattr(args, name) for name in _OPTIONS}
    page = html_report(session, arguments.selection(args), title=args.title, quotes=args.quotes, **options).encode()
    if args.output == Path("-"):
        sys.stdout.buffer.write(page)
    else:
        with replacing(args.output) as file:
            file.write(page)
        say(f"Wrote {args.output}.")
    return 0
