"""`masft formats`"""

import argparse

from masft_core.cli.command_project import CommandProject
from masft_core.cli.output import print_frame


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print a JSON array of rows")


def run(args: argparse.Namespace, project: CommandProject) -> int:
    print_frame(project.formats(), as_json=args.json)
    return 0
