"""`masft import`"""

import argparse
import shlex
from collections import Counter
from dataclasses import asdict
from pathlib import Path
from typing import Any

from masft_core.api.opening import page_for
from masft_core.cli.arguments import add_plugin, key_value
from masft_core.cli.command_project import CommandProject
from masft_core.cli.output import say, say_some
from masft_core.formats.registry import FORMATS
from masft_core.importing.traces.files import ImportReport
from masft_core.importing.traces.path_pattern import pattern_offer, suggested_pattern
from masft_core.runtime.serving import served_at
from masft_core.text.plurals import agree


def configure(parser: argparse.ArgumentParser) -> None:
    add_import_flags(parser)
    parser.add_argument("--dry-run", action="store_true", help="report what would happen, and store nothing")


def add_import_flags(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("paths", nargs="+", type=Path, metavar="PATH", help="a file, folder or zip, or a packed study")
    add_reading_flags(parser)
    parser.add_argument("--run-key", default="", metavar="K", help="keep these apart from identical transcripts")
    parser.add_argument("--no-labels", action="store_true", help="ignore labels inside the files")


def add_reading_flags(parser: argparse.ArgumentParser) -> None:
    add, names = parser.add_argument_group("reading flags").add_argument, [known.name for known in FORMATS]
    add("--format", choices=names, metavar="F", help="skip detection; `masft formats` lists them")
    add("--system", metavar="S", help="the system's name, in place of the one detected")
    add("--meta", action="append", default=[], type=key_value, metavar="K=V", help="add metadata")
    add("--path-pattern", metavar="P", help="metadata from the end of each path: 'runs_{seed:d}/*'")
    add("--turn-pattern", metavar="REGEX", help="where turns of a text log start: '^(?P<speaker>\\w+)>'")
    add("--mapping", type=Path, metavar="FILE", help="where the parts of your own JSON are")
    add("--encoding", metavar="NAME", help="of text that is not Unicode, such as cp1251 or shift_jis")
    add_plugin(add)


def reading_options(args: argparse.Namespace) -> dict[str, Any]:
    """The flags of `add_reading_flags`, as keywords for `Project`."""
    names = ("format", "system", "path_pattern", "turn_pattern", "encoding", "mapping", "plugin")
    return {"meta": dict(args.meta), **{name: getattr(args, name) for name in names}}


def run(args: argparse.Namespace, project: CommandProject) -> int:
    report = import_and_summarise(args, project, args.dry_run)
    page = page_for(report)
    if page and not args.dry_run:
        project.let_go()
        project.summarise(_how_to_see(project.path, page, args.project))
    return 1 if report.counts["refused"] or not page else 0


def _how_to_see(folder: Path, page: str, named: Path | None) -> str:
    if server := served_at(folder):
        return f"See it at {server}{page}"
    return (
        f"To see it, run: masft serve --project {shlex.quote(str(named))}" if named else "To see it, run: masft serve"
    )


def import_and_summarise(args: argparse.Namespace, project: CommandProject, dry_run: bool = False) -> ImportReport:
    report = project.import_files(
        args.paths, run_key=args.run_key, labels=not args.no_labels, dry_run=dry_run, **reading_options(args)
    )
    say_some("Skipped", report.reasons("skipped"))
    counts = report.counts
    project.print_rows(map(asdict, report.rows))
    project.summarise(
        f"{'Dry run, nothing stored. ' if dry_run else ''}"
        f"Traces: {counts['added']} added, {counts['already there']} already there. "
        f"Reviews: {report.reviews_added} added. Files: {counts['skipped']} skipped, {counts['refused']} refused."
    )
    if report.recovered:
        project.summarise(agree("{n} lost {transcript is|transcripts are} back.", len(report.recovered)))
    if formats := Counter(row.format for row in report.rows if row.trace_id):
        project.summarise("Formats: " + ", ".join(f"{name} ({number})" for name, number in formats.most_common()))
    elif not counts["refused"]:
        say(f"masft: no trace was found in {', '.join(map(str, args.paths))}. `masft formats` lists what can be read.")
    read = [row.file for row in report.rows if row.trace_id]
    if len(formats) == 1 and not (args.path_pattern or report.has_study) and (pattern := suggested_pattern(read)):
        say(
            f"Hint: the folder names hold metadata, such as {pattern_offer(pattern, read)}. "
            f'To add it, import again with --path-pattern "{pattern}"'
        )
    return report
