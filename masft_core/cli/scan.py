"""`masft scan`"""

import argparse
import shlex

from masft_core.cli.arguments import positive
from masft_core.cli.import_traces import add_reading_flags, reading_options
from masft_core.cli.output import printable, progress_line, say
from masft_core.runtime.operations import Session


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("paths", nargs="+", metavar="PATH", help="a file, folder or zip, or an fsspec URL such as s3://bucket/runs")
    add("-o", "--output", required=True, metavar="DIR", help="for the tables; a scan into the same one resumes")
    add("--sample", type=positive, default=0, metavar="N", help="import this many at random, as a round")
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


def run(args: argparse.Namespace, session: Session) -> int:
    from masft_core.importing.scan.scanning import scan
    from masft_core.importing.scan.values import ScanRequest

    if (args.equal and not args.stratify) or (args.stratify and not args.sample):
        args.usage_error("--equal needs --stratify, and --stratify needs --sample")
    sampling = args.sample, args.stratify, args.equal, args.seed
    request = ScanRequest(
        args.paths, args.output, reading_options(args), *sampling, args.scheduler, args.round, tuple(args.annotator)
    )
    with progress_line("Scanning") as progress:
        report = scan(session, request, progress)
    for line in (*(f"Note: {note}" for note in report.notes), *(f"Refused: {text}" for text in report.refusals)):
        say(line)
    if more := report.refused - len(report.refusals):
        say(f"Refused: … and {more:,} more, which files.parquet lists.")
    if report.resumed:
        say(f"Note: an earlier scan had read {report.resumed:.0%} of the input.")
    print(
        f"Traces: {report.traces} scanned, {report.repeats} repeated. Labels: {report.labels}. "
        f"Files: {report.skipped} skipped, {report.refused} refused."
    )
    if report.round:
        command = f"masft stats estimate --round {shlex.quote(report.round)}"
        print(printable(f"Round “{report.round}”: {report.sampled} imported. Once they are reviewed, run: {command}"))
    if not (report.traces or report.refused):
        say(f"masft: no trace was found in {', '.join(args.paths)}. `masft formats` lists what can be read.")
    return 1 if report.refused or not report.traces else 0
