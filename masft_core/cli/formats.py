"""`masft formats`"""

import argparse

from masft_core.cli.output import print_json, print_table
from masft_core.formats.registry import FORMATS
from masft_core.runtime.operations import Session


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print a JSON array of rows")


def run(args: argparse.Namespace, session: Session) -> int:
    rows = [{"format": known.name, "title": known.title, "description": known.description} for known in FORMATS]
    if args.json:
        print_json(rows)
    else:
        print_table(["format", "title", "description"], rows)
    return 0
