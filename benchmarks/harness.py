"""What the benchmarks share. Run each from the checkout, as `python -m benchmarks.<name>`."""

import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
CORPUS = Path(os.environ.get("MASFT_CORPUS") or ROOT.parent / "shared" / "corpus")
MASFT = [sys.executable, "-m", "masft_core"]


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def median_seconds(work: Callable[[], object], repeats: int = 5) -> float:
    return statistics.median(seconds(work) for _ in range(repeats))


def measured_run(*command: object) -> tuple[float, float]:
    """A command's wall time in seconds and its peak memory in MB."""
    start = time.perf_counter()
    process = subprocess.Popen(list(map(str, command)), cwd=ROOT, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"{command} failed")
    return time.perf_counter() - start, usage.ru_maxrss / 1024
