"""`masft export`"""

import argparse
import sys
from pathlib import Path

from masft_core.api.exporting import TABLE_FORMATS, Output
from masft_core.cli import arguments, mask_flags
from masft_core.cli.command_project import CommandProject
from masft_core.tables import TABLES


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "table", choices=[*TABLES, "study"], metavar="TABLE", help=f"{', '.join(TABLES)}; or study, for all in one zip"
    )
    parser.add_argument("--format", choices=TABLE_FORMATS, help="default: the file's extension, else csv")
    parser.add_argument("-o", "--output", type=Path, metavar="FILE", help="default: standard output")
    parser.add_argument("--bom", action="store_true", help="start a CSV with the mark that Excel needs for accents")
    mask_flags.add(parser)
    arguments.add_filters(parser, labels=True)


def run(args: argparse.Namespace, project: CommandProject) -> int:
    output, filters = output_of(args), arguments.filters(args)
    mask = mask_flags.chosen(args, default=args.table == "study")
    if args.table != "study":
        project.export(args.table, output, format=args.format, bom=args.bom, mask=mask, **filters)
    elif isinstance(output, Path) and not args.format and not filters:
        project.export_study(output, mask=mask)
    else:
        args.usage_error("a study goes whole into one zip: name it with -o, and give no format or filter")
    return 0


def output_of(args: argparse.Namespace) -> Output:
    """The file that -o names, or else standard output."""
    return sys.stdout.buffer if args.output in (None, Path("-")) else args.output
