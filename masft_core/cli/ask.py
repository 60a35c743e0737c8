"""`masft ask`."""

import argparse

from masft_core.cli import judge
from masft_core.cli.command_project import CommandProject


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("question", metavar="QUESTION", help="a yes-or-no question about a run")
    parser.add_argument("--name", required=True, help="its name in the codebook; a known one is reworded")
    parser.add_argument("--failure", action="store_const", const=True, help="count a yes in the totals of failures")
    judge.add_judge_flags(parser)


def run(args: argparse.Namespace, project: CommandProject) -> int:
    row = project.ask(args.question, name=args.name, failure=args.failure, **judge.judge_options(args))
    return judge.exit_status(row, args)
