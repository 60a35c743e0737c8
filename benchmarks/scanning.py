"""`masft scan` on a million short synthetic traces, on a tenth of them, and on copies of the real AG2 runs.

Each trace has six turns of real lines. Memory is that of the calling process, without its workers.
"""

import argparse
import random
import re
import subprocess
import tempfile
import time
from pathlib import Path

import orjson

from benchmarks.annotators import write_zip
from benchmarks.harness import CORPUS, MASFT, ROOT, keep_bytecode
from masft_core.formats.pipeline import ReadOptions, read_paths

TRACES_A_FILE, TURNS, COPIES = 2_000, 6, 4


def write_traces(folder: Path, n_traces: int) -> None:
    readings = (
        reading for result in read_paths([CORPUS / "who_and_when"], ReadOptions()) for reading in result.readings
    )
    texts = (turn.text for reading in readings for turn in reading.trace.turns)
    lines, chance = (
        sorted({line for text in texts for line in text.split("\n") if 40 < len(line) < 160}),
        random.Random(0),
    )
    for first in range(0, n_traces, TRACES_A_FILE):
        path = folder / ("tenth" if first < n_traces / 10 else "rest") / f"{first:09}.jsonl"
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("wb") as file:
            for number in range(first, first + TRACES_A_FILE):
                turns = [
                    {"speaker": "AB"[n % 2], "text": text} for n, text in enumerate(chance.choices(lines, k=TURNS))
                ]
                file.write(
                    orjson.dumps({"system": f"System {number % 5}", "task": f"Task {number}", "turns": turns}) + b"\n"
                )


def scan(title: str, source: Path, scratch: Path) -> None:
    out = scratch / f"out of {source.name}"
    command = [
        *MASFT,
        "scan",
        source,
        "-o",
        out,
        "--sample",
        "100",
        "--stratify",
        "system",
        "--project",
        out / "project",
    ]
    start, peak = time.perf_counter(), 0.0
    with subprocess.Popen(command, cwd=ROOT, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as process:
        while process.poll() is None:
            peak = max(
                [
                    peak,
                    *(
                        int(kb) / 1024
                        for kb in re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text())
                    ),
                ]
            )
            time.sleep(0.1)
        said = process.stdout.readline().strip()
    sizes = [
        sum(file.stat().st_size for file in folder.rglob("*") if file.is_file()) / 1e6
        for folder in (source, out / "traces", out / "labels")
    ]
    volume = f"{sizes[0]:.0f} MB in, {sum(sizes[1:]):.0f} MB out"
    print(f"{title}: {time.perf_counter() - start:.0f} s, peak {peak:.0f} MB, {volume}. {said}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--traces", type=int, default=1_000_000)
    with tempfile.TemporaryDirectory() as folder:
        keep_bytecode(scratch := Path(folder))
        write_traces(scratch / "all", parser.parse_args().traces)
        (scratch / "real").mkdir()
        for copy in range(COPIES):
            write_zip(scratch / "real" / f"{copy}.zip", [copy])
        for title, source in (("real runs", "real"), ("a tenth", "all/tenth"), ("all", "all")):
            scan(title, scratch / source, scratch)


if __name__ == "__main__":
    main()
