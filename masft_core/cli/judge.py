"""`masft judge`, and the flags that `masft ask` and `masft attribute` share with it."""

import argparse
from dataclasses import fields
from typing import TYPE_CHECKING, Any

from masft_core.api.machines import MODEL_OPTIONS
from masft_core.assist.llm.endpoint import KEY_VARIABLE, Endpoint
from masft_core.assist.run_model import WORKERS
from masft_core.cli import arguments, mask_flags
from masft_core.cli.command_project import CommandProject
from masft_core.cli.output import print_frame

if TYPE_CHECKING:
    import pandas as pd

_DEFAULTS = {field.name: field.default for field in fields(Endpoint)}


def add_model_flags(parser: argparse.ArgumentParser, *, required: bool) -> None:
    add = parser.add_argument_group("model flags").add_argument
    add("--model", required=required, metavar="M", help="the model's name on the server")
    add("--base-url", metavar="U", help="an OpenAI-compatible server (default: $OPENAI_BASE_URL)")
    add("--key-env", default=KEY_VARIABLE, metavar="NAME", help="the variable that holds the key; '' sends none")
    for flag, name, kind, meaning in (
        ("--context", "context_tokens", int, "the model's context in tokens"),
        ("--timeout", "timeout", float, "seconds to wait for a reply"),
        ("--retries", "retries", int, "further tries after a rate limit, time-out or server error"),
    ):
        add(flag, type=kind, default=_DEFAULTS[name], metavar="N", help=f"{meaning} (default: %(default)s)")
    add("--answer-tokens", type=int, metavar="N", help="the longest answer (default: an eighth of the context)")
    add("--workers", type=int, default=WORKERS, metavar="N", help="traces at a time (default: %(default)s)")
    add("--with-reference", action="store_true", help="show the model reference data, such as the expected answer")
    add("--limit", type=int, metavar="N", help="only the next N traces")
    add("--fresh", action="store_true", help="ask again, whatever is stored or cached")
    add("--dry-run", action="store_true", help="say what would be sent, and send nothing")
    mask_flags.add(parser)


def add_judge_flags(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--examples", action="store_true", help="show the model labelled passages of other traces")
    parser.add_argument("--round", metavar="R", help="only the traces of this round")
    parser.add_argument("--labelled", action="store_true", help="only the traces on which people have a verdict")
    add_model_flags(parser, required=True)
    arguments.add_filters(parser)


def judge_options(args: argparse.Namespace) -> dict[str, Any]:
    own = {name: getattr(args, name) for name in ("model", "examples", "round", "labelled")}
    return own | model_options(args) | arguments.filters(args)


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--mode", metavar="CODE", help="ask about this mode alone")
    add_judge_flags(parser)


def run(args: argparse.Namespace, project: CommandProject) -> int:
    return exit_status(project.judge(mode=args.mode, **judge_options(args)), args)


def model_options(args: argparse.Namespace) -> dict[str, Any]:
    return {name: getattr(args, name) for name in MODEL_OPTIONS} | {"mask": mask_flags.chosen(args, default=True)}


def exit_status(run: "pd.DataFrame", args: argparse.Namespace) -> int:
    """1 if any trace is left without an answer."""
    if args.json:
        print_frame(run, as_json=True)
    return 0 if args.dry_run or (run["answered"] == run["traces"]).all() else 1
