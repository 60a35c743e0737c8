"""`masft scan`"""

import argparse

from masft_core.cli.command_project import CommandProject
from masft_core.cli.import_traces import add_reading_flags, reading_options
from masft_core.cli.output import records, say


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("paths", nargs="+", metavar="PATH", help="a file, folder or zip, or an fsspec URL such as s3://bucket/runs")
    add("-o", "--output", required=True, metavar="DIR", help="for the tables; a scan into the same one resumes")
    add("--sample", type=int, metavar="N", help="import this many at random, as a round")
    add("--stratify", default="", metavar="FIELD", help="give each system, outcome or metadata value its share")
    add("--equal", action="store_true", help="the same number from each stratum, not its share")
    add("--seed", type=int, default=1, metavar="N", help="the same seed draws the same traces (default: 1)")
    add("--round", default="", metavar="NAME", help="the round's name (default: scan-1, scan-2, …)")
    add(
        "--annotator",
        action="extend",
        nargs="+",
        default=[],
        metavar="A",
        help="who reviews (default: your login name)",
    )
    add("--scheduler", metavar="ADDRESS", help="of a Dask cluster, in place of this machine's cores")
    add_reading_flags(parser)


def run(args: argparse.Namespace, project: CommandProject) -> int:
    flags = ("sample", "stratify", "equal", "seed", "scheduler", "round", "annotator")
    options = {name: getattr(args, name) for name in flags} | reading_options(args)
    [counts] = records(project.scan(args.paths, args.output, **options))
    project.print_rows([counts])
    if not (counts["traces"] or counts["refused"]):
        say(f"masft: no trace was found in {', '.join(args.paths)}. `masft formats` lists what can be read.")
    return 1 if counts["refused"] or not counts["traces"] else 0
