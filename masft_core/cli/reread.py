"""`masft reread`"""

import argparse

from masft_core.cli.output import printable, progress_line
from masft_core.importing.reread.rereading import reread
from masft_core.runtime import backup_and_check
from masft_core.runtime.operations import Session


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--dry-run", action="store_true", help="report what would happen, and change nothing")


def run(args: argparse.Namespace, session: Session) -> int:
    backup_and_check.require_project(session.folder)
    with progress_line("Reading") as progress:
        report = reread(session, args.dry_run, progress)
    for row in report.rows:
        if row.result != "unchanged":
            into = f" into {row.joined_into}" if row.joined_into not in ("", row.trace_id) else ""
            turns = f", {row.turns_before} turns to {row.turns_after}" * (row.result != "left as it was")
            print(printable(f"{row.trace_id} “{row.name}”: {row.result}{into}{turns}. {row.remarks}".rstrip()))
    print("Dry run, nothing changed. " * args.dry_run + report.summary)
    if report.backup:
        print(printable(f"The labels as they were: {report.backup}"))
    return 0
