"""`masft round`"""

import argparse

from masft_core.cli import arguments
from masft_core.cli.arguments import positive
from masft_core.runtime.operations import Session
from masft_core.study import rounds
from masft_core.text.plurals import count


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("name", metavar="NAME", help="the round's name")
    add("--size", type=positive, required=True, metavar="N", help="how many traces to draw at random")
    add("--annotator", dest="annotators", action="extend", nargs="+", required=True, metavar="A", help="who reviews")
    add("--per-trace", type=positive, default=0, metavar="N", help="annotators for each trace (default: all of them)")
    add("--stratify", default="", metavar="FIELD", help="give each system, outcome or metadata value its share")
    add("--equal", action="store_true", help="the same number from each stratum, not its share")
    add("--seed", type=int, default=1, metavar="N", help="the same seed draws the same traces (default: 1)")
    add("--hide-reference", action="store_true", help="keep expected answers and actions from its annotators")
    arguments.add_filters(parser)


def run(args: argparse.Namespace, session: Session) -> int:
    if args.equal and not args.stratify:
        args.usage_error("--equal needs --stratify")
    pool = rounds.Pool(unused=False, among=arguments.selection(args))
    design = rounds.Design(
        tuple(args.annotators), args.size, args.per_trace, args.seed, pool, args.stratify, args.equal
    )
    session.call(rounds.start_round, args.name, design, hide_reference=args.hide_reference)
    print(f"Drew {args.size:,} of {count(session.call(rounds.pool_size, pool), 'trace')}.")
    return 0
