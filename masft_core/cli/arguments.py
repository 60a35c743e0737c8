"""Flags that several commands share."""

import argparse

from masft_core.access.selection import RULES, Selection
from masft_core.model import OUTCOMES, SOURCES


def key_value(text: str) -> tuple[str, str]:
    key, equals, value = text.partition("=")
    if not equals or not key.strip():
        raise argparse.ArgumentTypeError(f"“{text}” is not of the form KEY=VALUE")
    return key.strip(), value


def positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"“{text}” is not a whole number above 0")
    return int(text)


def add_filters(parser: argparse.ArgumentParser, *, labels: bool = False, counting: bool = False) -> None:
    """Which traces; with `labels`, whose labels; with `counting`, how they become verdicts."""
    group = parser.add_argument_group("filters (repeat a trace filter to allow several values)")
    group.add_argument("--system", action="append", default=[], metavar="S", help="only traces of this system")
    group.add_argument("--outcome", action="append", default=[], choices=OUTCOMES, help="only traces that ended so")
    group.add_argument(
        "--meta", action="append", default=[], type=key_value, metavar="K=V", help="only with this metadata"
    )
    group.add_argument("--trace", action="append", metavar="ID", help="only this trace")
    group.add_argument("--called", action="append", default=[], metavar="TOOL", help="only traces that call this tool")
    group.add_argument("--not-called", action="append", default=[], metavar="TOOL", help="only those that never do")
    group.add_argument("--tool-error", action="store_true", help="only traces in which a tool call failed")
    if labels:
        group.add_argument("--source", choices=SOURCES, help="only reviews from this source")
        group.add_argument("--annotator", metavar="A", help="only this annotator's reviews")
        group.add_argument("--round", metavar="R", help="only reviews of this round")
    if counting:
        group.add_argument("--rule", choices=RULES, default="majority", help="how several annotators make one verdict")
        group.add_argument(
            "--judged-outcomes", action="store_true", help="fill unknown outcomes with those that reviewers judged"
        )


def selection(args: argparse.Namespace) -> Selection:
    """From the flags of `add_filters`."""
    keys = dict.fromkeys(key for key, _ in args.meta)
    optional = ("source", "annotator", "round", "rule", "judged_outcomes")
    return Selection(
        systems=tuple(args.system),
        outcomes=tuple(args.outcome),
        meta=tuple((key, tuple(value for other, value in args.meta if other == key)) for key in keys),
        trace_ids=tuple(args.trace) if args.trace else None,
        called=tuple(args.called),
        not_called=tuple(args.not_called),
        tool_error=args.tool_error,
        **{name: getattr(args, name) for name in optional if hasattr(args, name)},
    )
