"""Importing 3,593 AG2 runs into a new project, against just unzipping them and parsing their JSON."""

import argparse
import json
import sys
import tempfile
import zipfile
from pathlib import Path

from benchmarks.annotators import write_zip
from benchmarks.client import at_least
from benchmarks.harness import CORPUS, MASFT, compare, keep_bytecode, measured_run
from masft_core.importing.traces.files import import_traces
from masft_core.runtime.session import FolderSession

ARCHIVE = CORPUS / "mast_study" / "ag2_gpt4_runs.zip"
TARGET, CORES_TARGET = 5, 1.5
BARE = """
import json, sys, zipfile
with zipfile.ZipFile(sys.argv[1]) as archive:
    runs = [json.loads(archive.read(name)) for name in archive.namelist() if name.endswith(".json")]
"""


def unzip_and_parse() -> list[object]:
    with zipfile.ZipFile(ARCHIVE) as archive:
        return [json.loads(archive.read(name)) for name in archive.namelist() if name.endswith(".json")]


def import_here(project: Path) -> None:
    with FolderSession(project) as session:
        import_traces(session, [ARCHIVE])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=7)
    repeats = parser.parse_args().repeats
    with tempfile.TemporaryDirectory() as scratch:
        keep_bytecode(Path(scratch))
        projects = (Path(scratch, f"project-{number}") for number in range(2 * repeats + 2))
        compare(
            "whole commands",
            lambda: measured_run(*MASFT, "import", ARCHIVE, "--project", next(projects)),
            lambda: measured_run(sys.executable, "-c", BARE, ARCHIVE),
            TARGET,
            repeats,
        )
        write_zip(copies := Path(scratch, "copies.zip"), range(4))
        one, both = (
            measured_run(*cores, *MASFT, "import", copies, "--project", Path(scratch, f"on {len(cores)}"))[0]
            for cores in (["taskset", "--cpu-list", "0"], [])
        )
        print(f"four copies: {one:.1f} s on one core and {both:.1f} s on all, {at_least(one / both, CORES_TARGET)}")
        compare("in one process", lambda: import_here(next(projects)), unzip_and_parse, TARGET, repeats)


if __name__ == "__main__":
    main()
