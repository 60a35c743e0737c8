"""`masft import-labels`"""

import argparse
from dataclasses import fields
from pathlib import Path

from masft_core.cli.command_project import CommandProject
from masft_core.cli.output import records, say
from masft_core.importing.labels import LabelOptions, LabelReport


def _column_and_mode(text: str) -> tuple[str, str]:
    column, _, mode = text.rpartition("=")
    if not column.strip() or not mode.strip():
        raise argparse.ArgumentTypeError(f"“{text}” is not of the form COLUMN=MODE")
    return column.strip(), mode.strip()


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("paths", nargs="*", type=Path, metavar="FILE", help="CSV, TSV, xlsx, JSONL or Parquet")
    parser.add_argument("--annotator", metavar="NAME", help="for rows that name nobody (default: the file's name)")
    parser.add_argument("--key", metavar="COLUMN", help="the column with each trace's id or name (default: detected)")
    parser.add_argument(
        "--map",
        action="append",
        default=[],
        type=_column_and_mode,
        metavar="COLUMN=MODE",
        help="read a column as a mode, or as 'own code', 'memo', 'annotator' or 'ignore'",
    )
    parser.add_argument("--blank", choices=("unknown", "absent"), default="unknown", help="what an empty cell means")
    parser.add_argument("--sheet", metavar="NAME", help="the one worksheet to read (default: each that holds labels)")
    parser.add_argument("--same-codes", action="store_true", help="a matrix's codes mean what they do in this project")
    parser.add_argument("--encoding", metavar="NAME", help="of text that is not Unicode, such as cp1251 or shift_jis")
    parser.add_argument("--list", action="store_true", help="list the earlier label imports, with their numbers")
    parser.add_argument(
        "--undo", nargs="?", const=0, type=int, metavar="NUMBER", help="take an import back (default: the latest)"
    )
    parser.add_argument("--dry-run", action="store_true", help="report what would happen, and store nothing")


def _summary(report: LabelReport) -> str:
    start = (
        f"{report.file}: read as {report.table}, with traces from “{report.key}”. "
        f"Rows: {report.rows:,}, {report.rows_left_out:,} left out. "
    )
    if report.table == "traces":
        return f"{start}Traces: {report.traces_updated:,} filled in."
    return (
        f"{start}Reviews: {report.reviews_added:,} added, {report.reviews_updated:,} updated, "
        f"{report.reviews_unchanged:,} unchanged. "
        f"Labels: {report.labels_added:,} added, {report.labels_updated:,} updated, {report.labels_deleted:,} deleted."
    ) + (f" Attributions: {report.attributions_stored:,} stored." if report.table == "attributions" else "")


def run(args: argparse.Namespace, project: CommandProject) -> int:
    if bool(args.paths) + args.list + (args.undo is not None) != 1 or (args.dry_run and not args.paths):
        args.usage_error("give files to import, or --list, or --undo")
    if args.paths:
        return _import(args, project)
    if args.undo is not None:
        rows = records(project.undo_label_import(args.undo or None))
    elif not (rows := records(project.label_imports())):
        say("No labels have been imported yet.")
    project.print_rows(rows)
    return 0


def _import(args: argparse.Namespace, project: CommandProject) -> int:
    flags = {field.name: getattr(args, field.name) for field in fields(LabelOptions)}
    flags["map"] = dict(args.map)
    project.print_rows(rows := records(project.import_labels(args.paths, **flags)))
    reports = [LabelReport(**row) for row in rows]
    if args.dry_run:
        project.summarise("Dry run, nothing stored.")
    for report in reports:
        if report.rows:
            project.summarise(_summary(report))
    if number := next((report.import_number for report in reports if report.import_number), None):
        say(f"To take this back: masft import-labels --undo {number:.0f}")
    return 1 if any(report.refused for report in reports) else 0
