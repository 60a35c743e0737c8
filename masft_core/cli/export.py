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
        "table",
        choices=[*TABLES, "trace", "study", "dataset"],
        metavar="TABLE",
        help=f"{', '.join(TABLES)}; trace, for one run as an HTML page; "
        "study, for all in one zip; or dataset, for runs as chat messages",
    )
    parser.add_argument("--format", choices=TABLE_FORMATS, help="default: the file's extension, else csv")
    parser.add_argument("-o", "--output", type=Path, metavar="FILE", help="default: standard output")
    parser.add_argument("--bom", action="store_true", help="start a CSV with the mark that Excel needs for accents")
    add = parser.add_argument
    add("--seed", type=int, default=1, metavar="N", help="of a dataset's split by task (default: 1)")
    add("--test-share", type=float, default=0.2, metavar="SHARE", help="of a dataset's tasks (default: 0.2)")
    add("--cut-at-cause", action="store_true", help="end each run of a dataset with its decisive turn")
    mask_flags.add(parser)
    arguments.add_filters(parser, labels=True)


def run(args: argparse.Namespace, project: CommandProject) -> int:
    output, filters = output_of(args), arguments.filters(args)
    mask = mask_flags.chosen(args, default=args.table not in TABLES)
    if args.table == "trace":
        trace_ids = filters.pop("trace_id", [])
        if len(trace_ids) != 1 or args.format or filters.keys() - {"source", "annotator", "round"}:
            args.usage_error("name one run with --trace, and give no format or other trace filter")
        project.export_trace(trace_ids[0], output, mask=mask, **filters)
    elif args.table == "dataset":
        if args.format not in (None, "jsonl"):
            args.usage_error("a dataset is JSONL")
        options = {name: getattr(args, name) for name in ("seed", "test_share", "cut_at_cause")}
        project.export_dataset(output, mask=mask, **options, **filters)
    elif args.table != "study":
        project.export(args.table, output, format=args.format, bom=args.bom, mask=mask, **filters)
    elif isinstance(output, Path) and not args.format and not filters:
        project.export_study(output, mask=mask)
    else:
        args.usage_error("a study goes whole into one zip: name it with -o, and give no format or filter")
    return 0


def output_of(args: argparse.Namespace) -> Output:
    """The file that -o names, or else standard output."""
    return sys.stdout.buffer if args.output in (None, Path("-")) else args.output
