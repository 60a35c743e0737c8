"""Aligning two long runs, and finding a task's other runs among 100,000 traces."""

import random
import statistics
import tempfile
from contextlib import closing
from functools import partial
from pathlib import Path

from benchmarks.harness import compare, cpu_seconds
from masft_core.model import Turn
from masft_core.review.alignment import align
from masft_core.review.side_by_side import siblings_of
from masft_core.runtime.workspace import Workspace
from masft_core.store.labels import traces

TRACES, TRIALS = 100_000, 4
CASES = {"a tenth of the turns changed": 0.1, "every turn reworded": 1.0}


def two_runs(length: int, changed: float) -> tuple[list[Turn], list[Turn]]:
    """Turns of 60 words. The second run lacks one in fifty, and has as many of its own."""
    rng = random.Random(0)

    def words(n: int) -> list[str]:
        return [f"w{int(rng.paretovariate(0.5))}" for _ in range(n)]

    own, other = [Turn("AB"[n % 2], " ".join(words(60))) for n in range(length)], []
    for turn in own:
        if rng.random() > 0.02:
            reworded = " ".join(turn.text.split()[:40] + words(20))
            other.append(Turn(turn.speaker, reworded) if rng.random() < changed else turn)
        if rng.random() < 0.02:
            other.append(Turn("C", " ".join(words(60))))
    return own, other


def finding(folder: Path) -> None:
    def row(n: int) -> traces.TraceRow:
        meta, task = {"task_id": str(n // TRIALS), "trial": str(n % TRIALS)}, f"Task {n // TRIALS}. " * 20
        return traces.TraceRow(n + 1, f"t{n}", f"run {n}", "System", "failure", task, meta, 0, 0, "runs.json")

    with closing(Workspace(folder)) as workspace:
        with workspace.store.labels.transaction() as tx:
            traces.add(tx, [row(n) for n in range(TRACES)])
        session = workspace.session()
        times = [cpu_seconds(partial(session.call, siblings_of, f"t{n}")) for n in range(0, TRACES, 5_000)]
    print(f"Siblings among {TRACES:,}, CPU time: median {statistics.median(times):.3f} s, most {max(times):.3f} s")


if __name__ == "__main__":
    for title, share in CASES.items():
        long, short = (partial(align, *two_runs(length, share)) for length in (10_000, 1_000))
        compare(f"10,000 turns against 1,000, {title}", long, short, target=15, repeats=5)
    with tempfile.TemporaryDirectory() as scratch:
        finding(Path(scratch) / "project")
