"""`masft show`"""

import argparse

from masft_core.cli.output import printable
from masft_core.review.transcript_view.shown_turns import as_text
from masft_core.runtime.operations import Session


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("trace_id", metavar="TRACE_ID")
    parser.add_argument("--all", action="store_true", help="fold nothing: print prompts, logs and repeats too")


def run(args: argparse.Namespace, session: Session) -> int:
    print(printable(session.call(as_text, args.trace_id, not args.all).replace("\r\n", "\n")), end="")
    return 0
