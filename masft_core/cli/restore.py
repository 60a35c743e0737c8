"""`masft restore`"""

import argparse
from pathlib import Path

from masft_core.cli.check import describe_backup, describe_counts, transcript_steps, with_project
from masft_core.cli.command_project import CommandProject
from masft_core.cli.output import say, still_working
from masft_core.store.safety.restoring import RestoreSource


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "backup", nargs="?", type=Path, metavar="BACKUP",
        help="a backup, a folder of backups, or a folder set aside by a restore (default: the newest sound backup)",
    )  # fmt: skip
    parser.add_argument(
        "--traces-only", action="store_true", help="bring back lost transcripts and keep today's labels"
    )


def _describe(source: RestoreSource) -> str:
    return str(source) if isinstance(source, Path) else describe_backup(source)


def run(args: argparse.Namespace, project: CommandProject) -> int:
    with still_working("Restoring"):
        done = project.restore(args.backup, traces_only=args.traces_only)
    for reason in done.passed_over:
        say(f"Passed over: {reason}")
    lines = []
    if done.labels_from:
        what = "project" if done.content_from == done.labels_from else "labels"
        lines.append(f"Restored the {what} from {_describe(done.labels_from)}.")
    if done.content_from and done.content_from != done.labels_from:
        lines.append(f"Restored the transcripts from {_describe(done.content_from)}.")
    if not done.labels_from:
        lines.append("The labels were sound, and stay as they are.")
    lines.append(describe_counts(done.findings))
    if done.aside:
        lines.append(f"What was replaced is in {done.aside}. To undo this, restore that folder.")
    project.summarise("\n".join(filter(None, lines)))
    project.print_rows([{"sound": done.findings.sound, "faults": done.findings.faults, "set_aside": done.aside}])
    if done.unlisted:
        say(f"Note: traces imported after the backup are no longer listed ({done.unlisted:,}). Import them again.")
    for fault in done.findings.faults:
        say(f"Warning: {fault}")
    if done.findings.without_content:
        say(with_project("\n".join(transcript_steps(done.findings)), args))
    return 0
