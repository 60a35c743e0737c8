"""`masft export`"""

import argparse
import sys
from collections.abc import Iterable
from contextlib import nullcontext
from pathlib import Path

import pyarrow as pa

from masft_core.access.selection import EVERYTHING
from masft_core.cli import arguments
from masft_core.cli.output import progress_line, say
from masft_core.exporting.table_files import replacing, write_table
from masft_core.runtime.operations import Session
from masft_core.tables import FILE_FORMATS, TABLES

FORMATS = (*FILE_FORMATS, "tsv", "json")


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "table", choices=[*TABLES, "study"], metavar="TABLE", help=f"{', '.join(TABLES)}; or study, for all in one zip"
    )
    parser.add_argument("--format", choices=FORMATS, help="default: the file's extension, else csv")
    parser.add_argument("-o", "--output", type=Path, metavar="FILE", help="default: standard output")
    parser.add_argument("--bom", action="store_true", help="start a CSV with the mark that Excel needs for accents")
    arguments.add_filters(parser, labels=True)


def run(args: argparse.Namespace, session: Session) -> int:
    from masft_core.exporting.tables import export_table  # loads pandas, which --help does without

    if args.table == "study":
        return _study(args, session)
    export = export_table(session, args.table, arguments.selection(args))
    write(args, export.parts, args.format, export.notes)
    return 0


def _study(args: argparse.Namespace, session: Session) -> int:
    from masft_core.exporting.study_archive.write import write_study

    if not args.output or args.output == Path("-") or args.format or arguments.selection(args) != EVERYTHING:
        args.usage_error("a study goes whole into one zip: name it with -o, and give no format or filter")
    with replacing(args.output) as file, progress_line("Packing") as progress:
        write_study(session, file, progress)
    return 0


def write(args: argparse.Namespace, parts: Iterable[pa.Table], chosen: str | None, notes: list[str]) -> None:
    """To the file or the stream that `args.output` names, by default in the format of its extension."""
    output = None if args.output == Path("-") else args.output
    extension = output.suffix.lower().removeprefix(".") if output else ""
    file_format = chosen or (extension if extension in FORMATS else "csv")
    if not output and file_format in ("parquet", "xlsx") and sys.stdout.isatty():
        args.usage_error(f"{file_format} is not text: name a file with -o")
    with replacing(output) if output else nullcontext(sys.stdout.buffer) as file:
        notes = notes + write_table(parts, file_format, file, bom=args.bom)
    if extension and not chosen and extension not in FORMATS:
        notes.append(f"“.{extension}” is not one of {', '.join(FORMATS)}, so the file holds CSV.")
    for note in notes:
        say(f"Note: {note}")
