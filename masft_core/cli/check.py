"""`masft check`"""

import argparse
import shlex
from pathlib import Path

from masft_core.cli.command_project import CommandProject
from masft_core.cli.output import say, still_working
from masft_core.runtime.workspace import read_server_note
from masft_core.store.content.live_batches import LIVE_FOLDER
from masft_core.store.files import CONTENT_FILE, LABELS_FILE
from masft_core.store.safety import backups
from masft_core.store.safety.backups import Backup
from masft_core.store.safety.commit_counter import readable_time
from masft_core.store.safety.examination import CheckResult

MAX_FILES = 20
_LIVE_STEP = (
    "Traces that were sent live have no files. If one has grown since the whole backup, its earlier turns are still "
    "there: restore that backup into a new folder, export the reviews, labels and attributions from this project, "
    "and import them there."
)


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "Reads all of both databases. Exits with 1 if anything is wrong."


def run(args: argparse.Namespace, project: CommandProject) -> int:
    folder = project.path
    with still_working("Checking"):
        found, saved = project.check(), backups.of_project(folder)
    counts = dict(zip(("traces", "reviews", "labels"), found.counts or (), strict=False))
    project.print_rows([{"sound": found.sound, "faults": found.faults, **counts}])
    if found.sound:
        project.summarise(f"No damage found in {folder}. {describe_counts(found)}".rstrip())
        if found.outdated:
            project.summarise(
                "It is in an older format, so it was only read through. Check again once it has been opened."
            )
        project.summarise(f"Newest backup: {describe_backup(saved[0])}" if saved else "It has no backup in backups/.")
        return 0
    steps = []
    if read_server_note(folder):
        steps.append("Run `masft backup --labels-only` while the server still holds the labels, then stop it.")
    steps += _label_steps(found, saved, folder) or _content_steps(found, saved, folder)
    lines = [*(f"- {fault}" for fault in found.faults), "", "To recover:"]
    lines += [f"{number}. {step}" for number, step in enumerate([*steps, "Run `masft check` again."], 1)]
    project.summarise(with_project("\n".join(lines), args))
    say(f"masft: the project {folder} is damaged: {found.faults[0]}")
    return 1


def with_project(advice: str, args: argparse.Namespace) -> str:
    """So that its commands work on the project that this one was given."""
    flag = f" --project {shlex.quote(str(args.project.expanduser()))}" if args.project else ""
    return advice.replace("`masft ", f"`masft{flag} ")


def describe_counts(found: CheckResult) -> str:
    return "Traces: {:,}. Reviews: {:,}. Labels: {:,}.".format(*found.counts) if found.counts else ""


def describe_backup(backup: Backup) -> str:
    return f"{backup.path} (made {readable_time(backup.made_at)}; labels: {backup.labels:,})"


def _label_steps(found: CheckResult, saved: list[Backup], folder: Path) -> list[str]:
    if not found.labels and found.logs:
        return [
            "Open the project, as with `masft backup --labels-only`. That takes in all that can be read of the log, "
            "sets the log aside, and says what is lost and whether a backup holds it."
        ]
    if not found.labels:
        return []
    steps = []
    if found.counts and not found.content:
        steps.append("Keep the latest work, for `masft import-labels`: `masft export labels -o labels.jsonl`.")
    if sound := [backup for backup in saved if backup.sound]:
        return [
            *steps,
            "Run `masft restore`. It sets the damaged file aside and brings back the newest sound backup. "
            f"The newest is {describe_backup(sound[0])}.",
        ]
    return [
        *steps,
        f"There is no sound backup in {folder / 'backups'}. If you have one elsewhere, run `masft restore FILE`. "
        f"If not, keep this folder, since it has what is left of {LABELS_FILE}. Import the traces into a new one, "
        "and bring in any exported labels with `masft import-labels`.",
    ]


def _content_steps(found: CheckResult, saved: list[Backup], folder: Path) -> list[str]:
    steps = []
    if whole := [backup for backup in saved if backup.whole]:
        steps.append(
            f"Run `masft restore --traces-only`. It keeps today's labels and takes the transcripts from "
            f"{whole[0].path}. Go on only if some are still missing."
        )
    if found.content and (folder / CONTENT_FILE).exists():
        steps.append(f"Move {folder / CONTENT_FILE} out of the folder. Leave {LABELS_FILE}: it has all the labels.")
    other = "" if whole else "\n   Or, with a whole backup from elsewhere: `masft restore FILE --traces-only`."
    *earlier, last = transcript_steps(found)
    return [*steps, *earlier, last + other]


def transcript_steps(found: CheckResult) -> list[str]:
    files = [(name, key) for name, key in found.to_import if not name.startswith(LIVE_FOLDER)]
    if len(files) == len(found.to_import):
        return [_import_step(files)]
    return [_import_step(files), _LIVE_STEP] if files else [_LIVE_STEP]


def _import_step(files: list[tuple[str, str]]) -> str:
    names = [name + (f" (--run-key {shlex.quote(key)})" if key else "") for name, key in files]
    if len(names) > MAX_FILES:
        names[MAX_FILES:] = [f"… and {len(names) - MAX_FILES:,} more: `masft export traces` names each source_file."]
    return "\n     ".join(
        [
            "Import the original files again, with the options used the first time: `masft import PATH...`. "
            "Every label returns to its trace." + (" The files:" if names else ""),
            *names,
        ]
    )
