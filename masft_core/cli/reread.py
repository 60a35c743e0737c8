"""`masft reread`"""

import argparse

from masft_core.cli.command_project import CommandProject


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--dry-run", action="store_true", help="report what would happen, and change nothing")


def run(args: argparse.Namespace, project: CommandProject) -> int:
    project.reread(dry_run=args.dry_run)
    return 0
