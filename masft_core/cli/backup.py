"""`masft backup`"""

import argparse
import os
from pathlib import Path

from masft_core.cli.output import printable, say, still_working
from masft_core.runtime import backup_and_check
from masft_core.runtime.operations import Session


def configure(parser: argparse.ArgumentParser) -> None:
    where = parser.add_mutually_exclusive_group()
    where.add_argument(
        "path", nargs="?", metavar="PATH", help="a zip to write, or a folder (default: the project's backups/)"
    )
    where.add_argument("-o", "--output", metavar="PATH", help="the same as PATH")
    parser.add_argument("--labels-only", action="store_true", help="leave out the transcripts: quick and small")


def run(args: argparse.Namespace, session: Session) -> int:
    backup_and_check.require_project(session.folder)
    given = args.path or args.output
    target = Path(given).expanduser().resolve() if given else None
    if target and given.endswith(("/", os.sep)):
        target.mkdir(parents=True, exist_ok=True)
    with still_working("Backing up"):
        backup = session.call(backup_and_check.back_up, target, args.labels_only)
    held = "the whole project" if backup.whole else "the labels, without the transcripts"
    say(f"Backed up {held} (labels: {backup.labels:,}; {backup.path.stat().st_size / 1e6:,.1f} MB).")
    if not backup.sound:
        say("Warning: the labels have faults, and so has this backup. Run `masft check`.")
    print(printable(str(backup.path)))
    return 0
