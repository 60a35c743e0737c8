"""`masft backup`"""

import argparse

from masft_core.cli.command_project import CommandProject
from masft_core.cli.output import still_working


def configure(parser: argparse.ArgumentParser) -> None:
    where = parser.add_mutually_exclusive_group()
    where.add_argument(
        "path", nargs="?", metavar="PATH", help="a zip to write, or a folder (default: the project's backups/)"
    )
    where.add_argument("-o", "--output", metavar="PATH", help="the same as PATH")
    parser.add_argument("--labels-only", action="store_true", help="leave out the transcripts: quick and small")


def run(args: argparse.Namespace, project: CommandProject) -> int:
    with still_working("Backing up"):
        path = project.backup(args.path or args.output, labels_only=args.labels_only)
    project.summarise(str(path))
    project.print_rows([{"path": str(path)}])
    return 0
