"""The `masft` command. Each subcommand is a module with `configure` and `run`, loaded only when it is used.

A command parses its flags, calls `Project`, and prints. `Project` checks the input.
"""

import argparse
import importlib
import os
import sys
from collections.abc import Collection, Sequence
from pathlib import Path

from masft_core import __version__
from masft_core.cli import process
from masft_core.cli.output import printable, say
from masft_core.errors import MasftError, UsageError

GROUPS = {
    "Bring runs in": {
        "open": "import files, folders or zips, and show them in the browser",
        "import": "import traces from files, folders and zips",
        "scan": "read any number of files without storing them, and import a random sample",
        "reread": "read the stored source files again with today's readers",
        "formats": "list the trace formats",
    },
    "Read and count": {
        "serve": "start the app",
        "show": "print a run: a header, and its turns with what is noise or was seen folded",
        "search": "search every transcript",
        "stats": "print a report",
        "compare": "say whether a change helped, from the runs before and after it",
        "sql": "run one read-only query over the tables",
    },
    "Label": {
        "tag": "add one label",
        "round": "draw a random sample of traces, as a round",
        "import-labels": "import exported labels, or a spreadsheet of them",
    },
    "Let a machine read": {
        "detect": "run the offline detectors",
        "ask": "have a model answer a yes-or-no question about each run",
        "judge": "run the LLM annotator",
        "attribute": "predict the responsible agent and the decisive turn",
        "mcp": "serve the project to a coding agent, over the Model Context Protocol",
    },
    "Share": {
        "report": "write a self-contained HTML report",
        "export": "write a table as CSV, JSONL, Parquet or xlsx, one run as a page, the study, or a dataset",
        "invite": "make or revoke an invitation to a shared server",
        "token": "make or end the token with which an exporter sends traces to a shared server",
    },
    "Keep safe": {
        "backup": "copy the project to a safe place",
        "restore": "bring back a backup",
        "check": "look for damage, and say how to recover",
    },
}
COMMANDS = {name: summary for group in GROUPS.values() for name, summary in group.items()}
_SUMMARISING = (
    "import",
    "scan",
    "reread",
    "tag",
    "round",
    "import-labels",
    "detect",
    "ask",
    "judge",
    "attribute",
    "backup",
    "restore",
    "check",
)
"""With `--json` they print their rows in place of a summary."""
_MODULES = {"import": "import_traces"}


def _listing() -> str:
    lines = []
    for title, group in GROUPS.items():
        lines += [f"{title}:", *(f"  {name:15}{summary}" for name, summary in group.items()), ""]
    return "\n".join(lines)


def make_parser(wanted: Collection[str]) -> argparse.ArgumentParser:
    """With the flags of the wanted commands."""
    project_help = "the project folder (default: $MASFT_PROJECT, else ./masft-project)"
    parser = argparse.ArgumentParser(
        prog="masft",
        description="Find and count the failures of multi-agent systems.",
        epilog=_listing(),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action="version", version=f"MASFT Workbench {__version__}")
    parser.add_argument("--project", type=Path, metavar="DIR", help=project_help)
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND", help="one of those below")
    for name, summary in COMMANDS.items():
        command = commands.add_parser(name, description=summary[0].upper() + summary[1:] + ".")
        if name in wanted:
            module = importlib.import_module(f"{__name__}.{_MODULES.get(name, name.replace('-', '_'))}")
            module.configure(command)
            if name in _SUMMARISING:
                command.add_argument("--json", action="store_true", help="print a JSON array of rows")
            command.add_argument("--project", type=Path, metavar="DIR", default=argparse.SUPPRESS, help=project_help)
            command.set_defaults(run=module.run, usage_error=command.error)
    return parser


def _parse(arguments: Sequence[str]) -> argparse.Namespace:
    return make_parser(arguments).parse_args(arguments)


def main(arguments: Sequence[str] | None = None) -> int:
    """Exit 0: done. Exit 1: input refused. Exit 2: wrong usage. Exit 3: `compare` found a regression."""
    for stream in (sys.stdout, sys.stderr):
        if reconfigure := getattr(stream, "reconfigure", None):
            reconfigure(encoding="utf-8", errors="replace")
    args = _parse(sys.argv[1:] if arguments is None else arguments)
    from masft_core.cli.command_project import CommandProject
    from masft_core.runtime.session import FolderSession
    from masft_core.runtime.workspace import default_folder

    try:
        folder = (args.project or default_folder()).expanduser()
        if arguments is None:
            process.prepare(args.command, folder)
        with FolderSession(folder, on_wait=say) as session:
            status = args.run(args, CommandProject(session, getattr(args, "json", False)))
        sys.stdout.flush()
        return status
    except BrokenPipeError:
        # The reader, such as `head`, has all it wants. Python would complain when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except KeyboardInterrupt:
        say("Stopped. What was finished is saved.")
        return 130
    except UsageError as error:
        args.usage_error(printable(str(error)))
    except MasftError as error:
        say(f"masft: {error}")
    except OSError as error:
        say(f"masft: {error.filename}: {error.strerror}" if error.filename else f"masft: {error.strerror or error}")
    except Exception as error:
        if os.environ.get("MASFT_DEBUG"):
            raise
        say(f"masft: an internal error stopped this ({type(error).__name__}: {error}). Set MASFT_DEBUG=1 for details.")
    return 1
