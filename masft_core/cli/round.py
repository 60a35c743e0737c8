"""`masft round`"""

import argparse

from masft_core.cli import arguments
from masft_core.cli.command_project import CommandProject
from masft_core.cli.output import records


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("name", metavar="NAME", help="the round's name")
    add("--size", type=int, required=True, metavar="N", help="how many traces to draw at random")
    add("--annotator", dest="annotators", action="extend", nargs="+", required=True, metavar="A", help="who reviews")
    add("--per-trace", type=int, metavar="N", help="annotators for each trace (default: all of them)")
    add("--stratify", default="", metavar="FIELD", help="a share for each value of a field, or by a signal")
    add("--equal", action="store_true", help="the same number from each stratum, not its share")
    add("--seed", type=int, default=1, metavar="N", help="the same seed draws the same traces (default: 1)")
    add("--hide-reference", action="store_true", help="keep expected answers and actions from its annotators")
    arguments.add_filters(parser)


def run(args: argparse.Namespace, project: CommandProject) -> int:
    assignments = project.round(
        args.name,
        size=args.size,
        annotator=args.annotators,
        per_trace=args.per_trace,
        stratify=args.stratify,
        equal=args.equal,
        seed=args.seed,
        hide_reference=args.hide_reference,
        **arguments.filters(args),
    )
    project.print_rows(records(assignments))
    return 0
