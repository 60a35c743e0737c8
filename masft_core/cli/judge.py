"""`masft judge`, and the flags and the run that `masft attribute` shares with it."""

import argparse
from dataclasses import fields

from masft_core.access.selection import Selection
from masft_core.assist.llm.endpoint import KEY_VARIABLE, Endpoint, configured_url
from masft_core.assist.run_model import WORKERS, ModelRun, make_task, plan_run
from masft_core.cli import arguments
from masft_core.cli.arguments import positive
from masft_core.cli.output import printable, progress_line, say
from masft_core.runtime.operations import Session

_DEFAULTS = {field.name: field.default for field in fields(Endpoint)}


def add_model_flags(parser: argparse.ArgumentParser, *, required: bool) -> None:
    add = parser.add_argument_group("language model").add_argument
    add("--model", required=required, metavar="M", help="the model's name on the server")
    add("--base-url", metavar="U", help="an OpenAI-compatible server (default: $OPENAI_BASE_URL, else OpenAI)")
    add("--key-env", default=KEY_VARIABLE, metavar="NAME", help="the variable that holds the key; '' sends none")
    for flag, name, kind, meaning in (
        ("--context", "context_tokens", positive, "the model's context in tokens"),
        ("--timeout", "timeout", float, "seconds to wait for a reply"),
        ("--retries", "retries", int, "further tries after a rate limit, time-out or server error"),
    ):
        add(flag, type=kind, default=_DEFAULTS[name], metavar="N", help=f"{meaning} (default: %(default)s)")
    add("--answer-tokens", type=positive, metavar="N", help="the longest answer (default: an eighth of the context)")
    add("--workers", type=positive, default=WORKERS, metavar="N", help="traces at a time (default: %(default)s)")
    add("--with-reference", action="store_true", help="show the model reference data, such as the expected answer")
    add("--limit", type=positive, metavar="N", help="only the next N traces")
    add("--fresh", action="store_true", help="ask again, whatever is stored or cached")
    add("--dry-run", action="store_true", help="say what would be sent, and send nothing")


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--examples", action="store_true", help="show the model adjudicated passages of other traces")
    parser.add_argument("--mode", metavar="CODE", help="ask about this mode alone")
    add_model_flags(parser, required=True)
    arguments.add_filters(parser)


def run(args: argparse.Namespace, session: Session) -> int:
    return run_model(args, session, "judge", arguments.selection(args), with_examples=args.examples, mode=args.mode)


def run_model(
    args: argparse.Namespace,
    session: Session,
    name: str,
    selection: Selection,
    *,
    with_examples: bool = False,
    mode: str | None = None,
) -> int:
    """Exit 1 if any trace is left without an answer."""
    url = (args.base_url or configured_url()).rstrip("/")
    endpoint = Endpoint(args.model, url, args.key_env, args.context, args.timeout, args.retries, args.answer_tokens)
    task = make_task(
        session, name, endpoint, with_reference=args.with_reference, with_examples=with_examples, mode=mode
    )
    plan = plan_run(session, task, selection, limit=args.limit, fresh=args.fresh)
    if args.dry_run or not plan.trace_ids:
        print(printable(plan.notice()))
        return 0
    say(plan.notice())
    model_run = ModelRun(plan, args.workers)
    with progress_line("Asking") as show:
        model_run.run(session, lambda done, total: show(done / total, f"{done:,} of {total:,} traces"))
    for problem in model_run.problems:
        say(f"{problem.name} ({problem.trace_id}): {problem.reason}")
    print(printable(model_run.summary()), flush=True)
    for warning in model_run.warnings():
        say(warning)
    return 0 if model_run.answered == len(plan.trace_ids) else 1
