"""What the benchmarks share. Run each from the checkout, as `python -m benchmarks.<name>`."""

import os
import resource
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


def cpu_seconds(work: Callable[[], object]) -> float:
    """Of this process with all its threads, and of the children that it waited for."""

    def used() -> float:
        children = resource.getrusage(resource.RUSAGE_CHILDREN)
        return time.process_time() + children.ru_utime + children.ru_stime

    start = used()
    work()
    return used() - start


def compare(title: str, ours: Callable[[], object], theirs: Callable[[], object], target: float, repeats: int) -> None:
    """Print the ratio of the median wall times. The two take turns, after one run each that is not counted."""

    def timed(work: Callable[[], object]) -> tuple[float, float]:
        start = time.perf_counter()
        cpu = cpu_seconds(work)
        return time.perf_counter() - start, cpu

    runs = [(*timed(ours), *timed(theirs)) for _ in range(repeats + 1)][1:]
    wall, cpu, their_wall, their_cpu = map(statistics.median, zip(*runs, strict=True))
    print(
        f"{title}: {wall / their_wall:.2f}× ({wall:.3f} s against {their_wall:.3f} s), "
        f"{'within' if wall <= target * their_wall else 'MISSES'} {target:g}×; "
        f"CPU {cpu / their_cpu:.2f}× ({cpu:.3f} s against {their_cpu:.3f} s)",
        flush=True,
    )


def keep_bytecode(scratch: Path) -> None:
    """Let the commands started from here load compiled modules, as an installed package does."""
    if os.environ.pop("PYTHONDONTWRITEBYTECODE", None):
        os.environ["PYTHONPYCACHEPREFIX"] = str(scratch / "bytecode")


def measured_run(*command: object) -> tuple[float, float]:
    """A command's wall time in seconds and its peak memory in MB, which is at least this process's own peak."""
    start = time.perf_counter()
    process = subprocess.Popen(list(map(str, command)), cwd=ROOT, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if status:
        raise SystemExit(f"{command} failed")
    return time.perf_counter() - start, usage.ru_maxrss * 1024 / 1e6
