"""`masft reread`"""

import argparse

from masft_core.cli.arguments import add_plugin
from masft_core.cli.command_project import CommandProject
from masft_core.cli.output import records


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--dry-run", action="store_true", help="report what would happen, and change nothing")
    add_plugin(parser.add_argument)


def run(args: argparse.Namespace, project: CommandProject) -> int:
    project.print_rows(records(project.reread(dry_run=args.dry_run, plugin=args.plugin)))
    return 0
