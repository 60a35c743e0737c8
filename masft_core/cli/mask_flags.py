"""`--mask` and `--no-mask`, for every command that can mask text."""

import argparse


def add(parser: argparse.ArgumentParser) -> None:
    either = parser.add_argument_group("mask flags").add_mutually_exclusive_group()
    either.add_argument(
        "--mask",
        action="append",
        metavar="KIND",
        help="mask secrets, and this too: emails, or a regex; repeat for more",
    )
    either.add_argument("--no-mask", action="store_true", help="give the exact text, with any secrets in it")


def chosen(args: argparse.Namespace, *, default: bool) -> bool | list[str]:
    """As `Project`'s methods take it for `mask`."""
    return False if args.no_mask else args.mask or default
