"""Saves while a large labels export is imported: `python -m benchmarks.label_import [LABELS]`."""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.annotators import join, tag_during
from benchmarks.client import peak_memory
from benchmarks.harness import MASFT, ROOT
from masft_core.codebook import default_codebook
from masft_core.model import ParsedTrace, Trace, Turn
from masft_core.runtime.workspace import Workspace
from tests.support import Server, add_readings

LABELS_A_REVIEW, ANNOTATORS, TEAM = 10, 5, 5
TEXT = "The tests pass, so the work is done. " * 5
STAMP = "2026-01-01T00:00:00.000000Z"
HEADER = (
    "label_id,review_id,trace_id,annotator,source,mode,mode_id,start_turn,start_offset,end_turn,end_offset,quote,"
    "status,updated_at,modes_covered,has_spans,n_labels,finished_at,review_updated_at\n"
)


def write_export(path: Path, n_traces: int) -> None:
    modes = default_codebook().modes
    review = f"finished,{STAMP},{';'.join(mode.code for mode in modes)},True,{LABELS_A_REVIEW},{STAMP},{STAMP}\n"
    with path.open("w") as file:
        file.write(HEADER)
        for trace in range(n_traces):
            for person in range(ANNOTATORS):
                file.writelines(
                    f"l{trace}-{person}-{n},,t{trace},annotator-{person},human,{mode.code},{mode.id},"
                    f"{n % 4},4,{n % 4},14,{TEXT[4:14]},{review}"
                    for n, mode in enumerate(modes[:LABELS_A_REVIEW])
                )


def main(n_labels: int) -> None:
    n_traces = n_labels // (LABELS_A_REVIEW * ANNOTATORS)
    with tempfile.TemporaryDirectory() as folder:
        workspace, path = Workspace(Path(folder, "project")), Path(folder, "labels.csv")
        readings = [ParsedTrace(Trace([Turn("A", TEXT)] * 4, f"run {n}", trace_id=f"t{n}")) for n in range(n_traces)]
        add_readings(workspace.session(), "runs", readings)
        write_export(path, n_traces)
        workspace.close()
        with Server(workspace.folder, sign_in=True) as server:
            team = [join(server, f"reader-{number}") for number in range(TEAM)]
            print(f"{'Saves, in ms':28}{'lasted':>8}{'saves':>7}{'median':>8}{'p95':>8}{'worst':>8}")
            idle = tag_during(f"{TEAM} annotators, idle", team, lambda: time.sleep(20))
            command = [*MASFT, "import-labels", path, "--project", server.folder]
            tag_during(
                f"importing {n_labels:,} labels", team, lambda: subprocess.run(command, cwd=ROOT, check=True), idle
            )
            print(f"The server's peak memory: {peak_memory(server):,.0f} MB")


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 1_000_000)
