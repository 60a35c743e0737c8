"""`masft sql`"""

import argparse
from pathlib import Path

from masft_core.cli import export
from masft_core.cli.arguments import positive
from masft_core.cli.output import print_table, say, still_working
from masft_core.runtime.operations import Session
from masft_core.store.sql.running import Limits


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("query", metavar="QUERY", help="one SELECT in DuckDB's SQL, over the tables of `masft export`")
    add("--json", action="store_true", help="a JSON array of rows")
    add("-o", "--output", type=Path, metavar="FILE", help="in the format of its extension; - prints CSV")
    add("--bom", action="store_true", help="start a CSV with the mark that Excel needs for accents")
    add("--timeout", type=positive, default=Limits.seconds, metavar="S", help="seconds (default: %(default)s)")
    add(
        "--max-rows",
        type=positive,
        default=Limits.rows,
        metavar="N",
        help="refuse a longer result (default: %(default)s)",
    )


def run(args: argparse.Namespace, session: Session) -> int:
    from masft_core.exporting.sql import run_query  # loads pandas, which --help does without

    with still_working("Querying"):
        answer = run_query(session, args.query, Limits(args.timeout, args.max_rows))
    if args.json or args.output:
        export.write(args, [answer.table], "json" if args.json else None, answer.notes)
    else:
        print_table(answer.table.column_names, answer.table.to_pylist())
        for note in answer.notes:
            say(f"Note: {note}")
    return 0
