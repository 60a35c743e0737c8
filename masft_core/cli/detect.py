"""`masft detect`"""

import argparse

from masft_core.assist.detectors import DETECTORS
from masft_core.assist.run_detectors import run_detectors
from masft_core.cli import arguments
from masft_core.cli.output import print_table, progress_line
from masft_core.runtime.operations import Session


def configure(parser: argparse.ArgumentParser) -> None:
    names = [detector.name for detector in DETECTORS]
    parser.add_argument("--detector", action="append", choices=names, help="only this detector (may be repeated)")
    arguments.add_filters(parser)


def run(args: argparse.Namespace, session: Session) -> int:
    with progress_line("Detecting") as show:
        result = run_detectors(
            session, arguments.selection(args), args.detector, lambda done, total: show(done / total, "")
        )
    print(f"Traces checked: {result.traces:,}")
    rows = [{"mode": mode, "findings": n, "traces": result.flagged[mode]} for mode, n in result.findings.items()]
    print_table(["mode", "findings", "traces"], rows)
    return 0
