"""`masft attribute`"""

import argparse

from masft_core.assist.run_attribution import ALL_METHODS, OFFLINE_METHODS, failed_only, run_offline
from masft_core.assist.run_detectors import count_selected
from masft_core.cli import arguments
from masft_core.cli.judge import add_model_flags, run_model
from masft_core.cli.output import progress_line, say
from masft_core.runtime.operations import Session


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--method", required=True, choices=ALL_METHODS, help="ranker and prior need no model")
    parser.add_argument("--include-unknown", action="store_true", help="also traces whose outcome is unknown")
    add_model_flags(parser, required=False)
    arguments.add_filters(parser)


def run(args: argparse.Namespace, session: Session) -> int:
    offline = args.method in OFFLINE_METHODS
    if not offline and not args.model:
        args.usage_error(f"{args.method} asks a language model: name one with --model")
    if offline and (args.dry_run or args.limit or args.with_reference):
        args.usage_error(f"--dry-run, --limit and --with-reference do not apply to {args.method}")
    asked = arguments.selection(args)
    selection = failed_only(asked, include_unknown=args.include_unknown or "unknown" in asked.outcomes)
    if left := count_selected(session, failed_only(asked, include_unknown=True)) - count_selected(session, selection):
        say(f"Traces left out because their outcome is unknown: {left:,}. Add --include-unknown to take them too.")
    if not offline:
        return run_model(args, session, args.method, selection)
    with progress_line("Attributing") as show:
        result = run_offline(session, args.method, selection, lambda done, total: show(done / total, ""))
    print(result.summary())
    return 0
