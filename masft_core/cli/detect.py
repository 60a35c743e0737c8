"""`masft detect`"""

import argparse

from masft_core.assist.detectors import DETECTORS
from masft_core.cli import arguments
from masft_core.cli.command_project import CommandProject
from masft_core.cli.output import print_frame


def configure(parser: argparse.ArgumentParser) -> None:
    names = [detector.name for detector in DETECTORS]
    parser.add_argument("--detector", action="append", choices=names, help="only this detector (may be repeated)")
    arguments.add_filters(parser)


def run(args: argparse.Namespace, project: CommandProject) -> int:
    print_frame(project.detect(args.detector, **arguments.filters(args)), as_json=False)
    return 0
