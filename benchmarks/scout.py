"""Import and regex search of 100 Claude Code sessions against Inspect Scout, as whole commands.

Scout needs an environment of its own: `uv venv ENV && uv pip install --python ENV inspect-scout==0.7.1`.
Each session strings together copies of the corpus's sessions, with ids of their own and a number in each text.
"""

import argparse
import re
import shutil
import statistics
import tempfile
import uuid
from collections.abc import Callable, Iterator
from datetime import datetime, timedelta
from functools import partial
from itertools import count, cycle
from pathlib import Path
from typing import Any

import orjson

from benchmarks.client import at_least
from benchmarks.harness import CORPUS, MASFT, keep_bytecode, measured_run

SESSIONS, SESSION_BYTES = 100, 720_000
PATTERN = r"\w+Error"
IMPORT_TARGET, SEARCH_TARGET = 6, 20
_ID = re.compile(r"\b[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b|\b(?:toolu|msg|req)_\w{20,}")
_TEXT_KEYS = ("text", "content", "prompt")
SCOUT_IMPORT = """
import asyncio, sys
from inspect_scout import transcripts_db
from inspect_scout.sources import claude_code

async def main():
    async with transcripts_db(sys.argv[2]) as db:
        await db.insert(claude_code(path=sys.argv[1]))

asyncio.run(main())
"""
SCOUT_SEARCH = """
import sys
from inspect_scout import grep_scanner, scan, transcripts_from

scanner = grep_scanner(sys.argv[3], regex=True)
status = scan([scanner], transcripts=transcripts_from(sys.argv[1]), scans=sys.argv[2], display="none")
sys.exit(not status.complete)
"""


def _numbered(value: Any, number: str) -> Any:
    if isinstance(value, list):
        return [_numbered(item, number) for item in value]
    if not isinstance(value, dict):
        return value
    return {
        key: f"{item} {number}" if key in _TEXT_KEYS and isinstance(item, str) else _numbered(item, number)
        for key, item in value.items()
    }


def _copy(source: Path, number: str) -> list[dict[str, Any]]:
    def other_id(found: re.Match[str]) -> str:
        made = uuid.uuid5(uuid.NAMESPACE_OID, number + found[0])
        return str(made) if "-" in found[0] else f"{found[0].partition('_')[0]}_{made.hex}"

    lines = _ID.sub(other_id, source.read_text(encoding="utf-8")).strip().split("\n")
    return [_numbered(record, number) for record in map(orjson.loads, lines) if "uuid" in record]


def _session_lines(session_id: str, number: int) -> Iterator[bytes]:
    sources = cycle(CORPUS / "claude_code" / name for name in ("subagents.jsonl", "short.jsonl"))
    times = (datetime(2025, 9, 1) + timedelta(days=number, seconds=second) for second in count())
    size, last = 0, None
    for copy, source in enumerate(sources):
        for record in _copy(source, f"{number}.{copy}"):
            if not record["isSidechain"]:
                record["parentUuid"], last = record["parentUuid"] or last, record["uuid"]
            record |= {"sessionId": session_id, "timestamp": f"{next(times).isoformat()}.000Z"}
            line = orjson.dumps(record) + b"\n"
            size += len(line)
            yield line
        if size >= SESSION_BYTES:
            return


def write_sessions(folder: Path) -> None:
    folder.mkdir(parents=True)
    for number in range(SESSIONS):
        session_id = str(uuid.uuid5(uuid.NAMESPACE_OID, str(number)))
        (folder / f"{session_id}.jsonl").write_bytes(b"".join(_session_lines(session_id, number)))
    print(f"{SESSIONS} sessions, {sum(file.stat().st_size for file in folder.iterdir()) / 1e6:.0f} MB", flush=True)


def _medians(title: str, ours: Callable[[], float], theirs: Callable[[], float], target: float, repeats: int) -> None:
    """The two take turns, after one run each in which Python compiles them."""
    runs = [(ours(), theirs()) for _ in range(repeats + 1)][1:]
    our_time, their_time = map(statistics.median, zip(*runs, strict=True))
    print(
        f"{title}: {our_time:.2f} s against {their_time:.2f} s, {at_least(their_time / our_time, target)}", flush=True
    )


def compare_import(folder: Path, python: Path, repeats: int) -> None:
    def timed(made: str, *command: object) -> float:
        shutil.rmtree(folder / made, ignore_errors=True)
        return measured_run(*command, folder / made)[0]

    ours = partial(timed, "project", *MASFT, "import", folder / "sessions", "--project")
    theirs = partial(timed, "database", python, "-c", SCOUT_IMPORT, folder / "sessions")
    _medians("import", ours, theirs, IMPORT_TARGET, repeats)


def compare_search(folder: Path, python: Path, repeats: int) -> None:
    ours = [*MASFT, "search", "--regex", PATTERN, "--project", folder / "project"]
    theirs = [python, "-c", SCOUT_SEARCH, folder / "database", folder / "scans", PATTERN]
    _medians("search", lambda: measured_run(*ours)[0], lambda: measured_run(*theirs)[0], SEARCH_TARGET, repeats)


STEPS: dict[str, Callable[[Path, Path, int], None]] = {"import": compare_import, "search": compare_search}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("python", type=Path, help="of the environment that has Scout")
    parser.add_argument("--keep", type=Path, help="work in this folder, and reuse what is there")
    parser.add_argument("--steps", nargs="*", choices=STEPS, default=list(STEPS))
    parser.add_argument("--repeats", type=int, default=3)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        keep_bytecode(Path(scratch))
        folder = (args.keep or Path(scratch)).absolute()
        if not (folder / "sessions").exists():
            write_sessions(folder / "sessions")
        for step in args.steps:
            STEPS[step](folder, args.python, args.repeats)


if __name__ == "__main__":
    main()
