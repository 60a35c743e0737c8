"""`masft formats`"""

import argparse

from masft_core.cli.arguments import add_plugin
from masft_core.cli.command_project import CommandProject
from masft_core.cli.output import print_frame


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print a JSON array of rows")
    add_plugin(parser.add_argument)


def run(args: argparse.Namespace, project: CommandProject) -> int:
    print_frame(project.formats(plugin=args.plugin), as_json=args.json)
    return 0
