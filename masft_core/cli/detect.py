"""`masft detect`"""

import argparse

from masft_core.assist.detectors import DETECTORS
from masft_core.cli import arguments
from masft_core.cli.command_project import CommandProject
from masft_core.cli.output import print_frame


def configure(parser: argparse.ArgumentParser) -> None:
    names = [detector.name for detector in DETECTORS]
    meaning = f"only this detector, which may be repeated: {', '.join(names)}, or a plugin's"
    parser.add_argument("--detector", action="append", metavar="NAME", help=meaning)
    arguments.add_plugin(parser.add_argument)
    arguments.add_filters(parser)


def run(args: argparse.Namespace, project: CommandProject) -> int:
    print_frame(project.detect(args.detector, plugin=args.plugin, **arguments.filters(args)), as_json=args.json)
    return 1 if project.has_refused else 0
