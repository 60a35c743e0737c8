"""`masft show`"""

import argparse

from masft_core.cli import mask_flags
from masft_core.cli.command_project import CommandProject
from masft_core.cli.output import printable


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("trace_id", metavar="TRACE_ID", help="as `masft export traces` lists it")
    parser.add_argument("--all", action="store_true", help="fold nothing: print prompts, logs and repeats too")
    mask_flags.add(parser)


def run(args: argparse.Namespace, project: CommandProject) -> int:
    text = project.show(args.trace_id, all=args.all, mask=mask_flags.chosen(args, default=False))
    print(printable(text.replace("\r\n", "\n")), end="")
    return 0
