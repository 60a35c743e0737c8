"""A project with 1 GB of turns: import, export and literal search, against ripgrep on the same text.

Each turn is a run of consecutive lines from the real traces, picked at random, with a serial number in front.
So no two turns are equal and storing repeats once gains nothing, while the lines themselves recur often.
"""

import argparse
import random
import subprocess
import tempfile
from pathlib import Path

import orjson

from benchmarks.harness import CORPUS, MASFT, measured_run, median_seconds
from masft_core.formats.files import ReadOptions, read_paths
from masft_core.project.search import search
from masft_core.project.workspace import Workspace

NEEDLE = "the quokka rejected the migration"
QUERIES = [NEEDLE, "no such phrase anywhere", "ZeroDivisionError", "IntegrityError"]
TURNS_A_TRACE = 100


def write_input(folder: Path, size: int) -> None:
    results = read_paths([CORPUS], ReadOptions())
    texts = dict.fromkeys(
        turn.text for result in results for reading in result.readings for turn in reading.trace.turns
    )
    lines = [line for text in texts for line in text.split("\n") if len(line) < 2000]
    chance, written, serial = random.Random(0), 0, 0
    with (folder / "traces.jsonl").open("wb") as traces, (folder / "turns.txt").open("wb") as plain:
        while written < size:
            turns = []
            for _ in range(TURNS_A_TRACE):
                serial += 1
                start = chance.randrange(len(lines))
                text = f"{serial} " + "\n".join(lines[start : start + chance.randint(1, 40)]).replace("\0", "")
                turns.append({"speaker": f"agent-{serial % 4}", "text": text + f" {NEEDLE}" * (serial % 50_000 == 0)})
                written += plain.write(turns[-1]["text"].encode() + b"\n")
            traces.write(orjson.dumps({"name": f"run-{serial}", "system": "Synthetic", "turns": turns}) + b"\n")
    print(
        f"{written / 1e9:.2f} GB in {serial:,} distinct turns, from {sum(map(len, lines)) / 1e6:.0f} MB of real lines"
    )


def compare_search(folder: Path) -> None:
    workspace = Workspace(folder / "project")
    session = workspace.session()
    for query in QUERIES:
        command = ["rg", "--ignore-case", "--fixed-strings", "--line-number", query, str(folder / "turns.txt")]
        hits = len(session.call(search, query))
        theirs = median_seconds(lambda: subprocess.run(command, stdout=subprocess.PIPE))  # noqa: B023
        ours = median_seconds(lambda: session.call(search, query))  # noqa: B023
        page = median_seconds(lambda: session.call(search, query, "literal", 1000))  # noqa: B023
        print(
            f"{query!r}: {hits:,} hits in {ours:.3f} s ({ours / theirs:.2f}× ripgrep's {theirs:.3f} s); "
            f"the first 1,000 in {page:.3f} s"
        )
    workspace.close()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--keep", type=Path, help="work in this folder, and reuse what is there")
    parser.add_argument("--bytes", type=float, default=1e9)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = args.keep or Path(scratch)
        folder.mkdir(exist_ok=True)
        project = ["--project", folder / "project"]
        if not (folder / "turns.txt").exists():
            write_input(folder, args.bytes)
        if not (folder / "project").exists():
            print(
                "import: {:.0f} s, peak {:.0f} MB".format(
                    *measured_run(*MASFT, "import", folder / "traces.jsonl", *project)
                )
            )
            print(f"project: {sum(file.stat().st_size for file in (folder / 'project').glob('*.duckdb')) / 1e6:.0f} MB")
            for name in ("turns.parquet", "turns.csv"):
                cost = measured_run(*MASFT, "export", "turns", "-o", folder / name, *project)
                print("export {}: {:.0f} s, peak {:.0f} MB".format(name, *cost))
                (folder / name).unlink()
        compare_search(folder)


if __name__ == "__main__":
    main()
