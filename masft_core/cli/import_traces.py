"""`masft import`"""

import argparse
from collections import Counter
from dataclasses import replace
from pathlib import Path

from masft_core.cli.arguments import key_value
from masft_core.cli.output import progress_line, say
from masft_core.formats.readers.generic.mapped import mapping_from
from masft_core.formats.registry import FORMATS
from masft_core.importing.traces.files import ImportOptions, import_traces
from masft_core.importing.traces.path_pattern import pattern_offer, suggested_pattern
from masft_core.runtime.operations import Session

MAX_LINES = 20


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("paths", nargs="+", type=Path, metavar="PATH", help="a file, folder or zip, or a packed study")
    add_reading_flags(parser)
    parser.add_argument("--run-key", default="", metavar="K", help="keep these apart from identical transcripts")
    parser.add_argument("--no-labels", action="store_true", help="ignore labels inside the files")
    parser.add_argument("--dry-run", action="store_true", help="report what would happen, and store nothing")


def add_reading_flags(parser: argparse.ArgumentParser) -> None:
    names = [known.name for known in FORMATS]
    parser.add_argument("--format", choices=names, metavar="F", help="skip detection; `masft formats` lists them")
    parser.add_argument("--system", metavar="S", help="the system's name, in place of the one detected")
    parser.add_argument("--meta", action="append", default=[], type=key_value, metavar="K=V", help="add metadata")
    parser.add_argument("--path-pattern", metavar="P", help="metadata from the end of each path: 'runs_{seed:d}/*'")
    parser.add_argument(
        "--turn-pattern", metavar="REGEX", help="where turns of a text log start: '^(?P<speaker>\\w+)>'"
    )
    parser.add_argument("--mapping", type=Path, metavar="FILE", help="where the parts of your own JSON are")
    parser.add_argument("--encoding", metavar="NAME", help="of text that is not Unicode, such as cp1251 or shift_jis")


def reading_options(args: argparse.Namespace) -> ImportOptions:
    return ImportOptions(
        format=args.format,
        system=args.system,
        meta=dict(args.meta),
        path_pattern=args.path_pattern,
        turn_pattern=args.turn_pattern,
        encoding=args.encoding,
        mapping=args.mapping and mapping_from(args.mapping),
    )


def run(args: argparse.Namespace, session: Session) -> int:
    options = replace(reading_options(args), run_key=args.run_key, labels=not args.no_labels, dry_run=args.dry_run)
    with progress_line("Importing") as progress:
        report = import_traces(session, args.paths, options, progress)
    skipped = [f"{row.file}: {row.detail}" for row in report.rows if row.status == "skipped"]
    for label, lines in (("Warning", report.warnings), ("Skipped", skipped)):
        for line in lines[:MAX_LINES]:
            say(f"{label}: {line}")
        if len(lines) > MAX_LINES:
            say(f"{label}: … and {len(lines) - MAX_LINES:,} more.")
    for row in report.rows:
        if row.status == "refused":
            say(f"Refused: {row.file}: {row.detail}")
    counts = report.counts
    print(
        f"{'Dry run, nothing stored. ' if args.dry_run else ''}"
        f"Traces: {counts['added']} added, {counts['already there']} already there. "
        f"Reviews: {report.reviews_added} added. Files: {counts['skipped']} skipped, {counts['refused']} refused."
    )
    if formats := Counter(row.format for row in report.rows if row.trace_id):
        print("Formats: " + ", ".join(f"{name} ({number})" for name, number in formats.most_common()))
    elif not counts["refused"]:
        say(f"masft: no trace was found in {', '.join(map(str, args.paths))}. `masft formats` lists what can be read.")
    read = [row.file for row in report.rows if row.trace_id]
    if len(formats) == 1 and not args.path_pattern and (pattern := suggested_pattern(read)):
        say(
            f"Hint: the folder names hold metadata, such as {pattern_offer(pattern, read[0])}. "
            f'To add it, import again with --path-pattern "{pattern}"'
        )
    return 1 if counts["refused"] or not formats else 0
