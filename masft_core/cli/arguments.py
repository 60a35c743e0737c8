"""Flags that several commands share."""

import argparse
from collections.abc import Callable
from typing import Any

from masft_core.access.selection import RULES
from masft_core.api.keywords import FILTERS, FLAGGED
from masft_core.model import SOURCES


def key_value(text: str) -> tuple[str, str]:
    key, equals, value = text.partition("=")
    if not equals or not key.strip():
        raise argparse.ArgumentTypeError(f"“{text}” is not of the form KEY=VALUE")
    return key.strip(), value


def add_plugin(add: Callable[..., object]) -> None:
    add("--plugin", action="append", metavar="FILE.py", help="also use the readers and detectors in this file")


def add_filters(parser: argparse.ArgumentParser, *, labels: bool = False, counting: bool = False) -> None:
    """Which traces; with `labels`, whose labels; with `counting`, how they become verdicts."""

    def group(title: str, description: str | None = None) -> Callable[..., object]:
        flags = parser.add_argument_group(title, description)

        def add(flag: str, keyword: str = "", action: str = "append", **options: Any) -> None:
            keyword = keyword or flag.removeprefix("--").replace("-", "_")
            flags.add_argument(flag, dest=f"filter_{keyword}", action=action, **options)

        return add

    add = group("trace filters", "Repeat one to allow several values.")
    for declared in FLAGGED:
        flag = f"--{declared.keyword.replace('_', '-')}"
        if isinstance(declared.takes, tuple):
            add(flag, choices=declared.takes, help=declared.help)
        elif declared.takes:
            add(flag, metavar=declared.takes, help=declared.help)
        else:
            add(flag, action="store_true", help=declared.help)
    add("--meta", type=key_value, metavar="K=V", help="only with this metadata")
    add("--trace", "trace_id", metavar="ID", help="only this trace")
    if labels:
        add = group("label filters")
        add("--source", choices=SOURCES, help="only reviews from this source")
        add("--annotator", metavar="A", help="only this annotator's reviews")
        add("--round", metavar="R", help="only reviews of this round")
    if counting:
        add = group("counting flags")
        add("--rule", choices=RULES, help="how several annotators make one verdict (default: majority)")
        add("--judged-outcomes", action="store_true", help="fill unknown outcomes with those that reviewers judged")


def filters(args: argparse.Namespace) -> dict[str, Any]:
    """The flags of `add_filters` that were given, as keywords for `Project`."""
    given = {name: value for name in FILTERS if (value := getattr(args, f"filter_{name}", None)) not in (None, False)}
    if "meta" in given:
        given["meta"] = {key: [value for other, value in given["meta"] if other == key] for key, _ in given["meta"]}
    return given
