"""`masft attribute`"""

import argparse

from masft_core.assist.run_attribution import ALL_METHODS
from masft_core.cli import arguments
from masft_core.cli.command_project import CommandProject
from masft_core.cli.judge import add_model_flags, exit_status, model_options


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--method", required=True, choices=ALL_METHODS, help="ranker and prior need no model")
    parser.add_argument("--include-unknown", action="store_true", help="also traces whose outcome is unknown")
    add_model_flags(parser, required=False)
    arguments.add_filters(parser)


def run(args: argparse.Namespace, project: CommandProject) -> int:
    options = {**model_options(args), **arguments.filters(args)}
    return exit_status(
        project.attribute(args.method, model=args.model, include_unknown=args.include_unknown, **options), args
    )
