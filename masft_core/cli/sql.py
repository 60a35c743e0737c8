"""`masft sql`"""

import argparse
from pathlib import Path

from masft_core.cli import export, mask_flags
from masft_core.cli.command_project import CommandProject
from masft_core.cli.output import print_table, still_working
from masft_core.store.sql.running import Limits


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("query", metavar="QUERY", help="one SELECT in DuckDB's SQL, over the tables of `masft export`")
    add("--json", action="store_true", help="a JSON array of rows")
    add("-o", "--output", type=Path, metavar="FILE", help="in the format of its extension; - prints CSV")
    add("--bom", action="store_true", help="start a CSV with the mark that Excel needs for accents")
    add("--timeout", type=int, default=Limits.seconds, metavar="S", help="seconds (default: %(default)s)")
    add(
        "--max-rows",
        type=int,
        default=Limits.rows,
        metavar="N",
        help="refuse a longer result (default: %(default)s)",
    )
    mask_flags.add(parser)


def run(args: argparse.Namespace, project: CommandProject) -> int:
    with still_working("Querying"):
        answer = project.query(args.query, args.timeout, args.max_rows, mask_flags.chosen(args, default=False))
    if args.json or args.output:
        project.write_table([answer], export.output_of(args), "json" if args.json else None, args.bom)
    else:
        print_table(answer.column_names, answer.to_pylist())
    return 0
