"""A project with 1 GB of turns: import, export and literal search, against ripgrep on the same text.

Each turn is a run of consecutive lines from the real traces, picked at random, with a serial number in front.
So no two turns are equal and storing repeats once gains nothing, while the lines themselves recur often. With
`--unique` each line also has one of its words replaced by a number that no other line has.
"""

import argparse
import os
import random
import shutil
import subprocess
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing, contextmanager, nullcontext
from functools import partial
from pathlib import Path

import orjson

from benchmarks.client import at_least
from benchmarks.harness import CORPUS, MASFT, ROOT, compare, keep_bytecode, measured_run
from masft_core.formats.pipeline import ReadOptions, read_paths
from masft_core.runtime.workers import share_the_interpreter
from masft_core.runtime.workspace import Workspace, read_server_note
from masft_core.search.exact import search
from masft_core.search.ranked import ranked_search
from tests.support import free_port

NEEDLE = "the quokka rejected the migration"
SENTENCES = (
    "the migration fails because the permission already exists",
    "The agent claims that the tests pass without running them, and then closes the task with an unverified patch",
)
"""For ranked search, which is set against ripgrep's slowest query, the first."""
QUERIES = [NEEDLE, "no such phrase anywhere", "ZeroDivisionError", "IntegrityError", "timeout"]
SHAPES = {"jsonl": "one JSONL file, 100 turns a trace", "files": "10,000 JSON files", "logs": "five HyperAgent logs"}
PATTERNS = [r"quokka \w+ the", r"time(d )?out", r"\w+Error: ", r"\d{4}-\d\d-\d\dT"]
LITERAL_TARGET, REGEX_TARGET, CORES_TARGET = 1, 5, 1.7
MEMORY_TARGET_MB = 2000


def made_up_texts(size: float, unique: bool) -> Iterator[str]:
    results = read_paths([CORPUS], ReadOptions())
    texts = dict.fromkeys(
        turn.text for result in results for reading in result.readings for turn in reading.trace.turns
    )
    lines = [line for text in texts for line in text.split("\n") if len(line) < 2000]
    chance, written, serial = random.Random(0), 0, 0
    while written < size:
        serial += 1
        start = chance.randrange(len(lines))
        taken = lines[start : start + chance.randint(1, 40)]
        for place, words in enumerate(line.split(" ") for line in (taken if unique else [])):
            words[chance.randrange(len(words))] = f"{serial * 40 + place:x}"
            taken[place] = " ".join(words)
        text = f"{serial} " + "\n".join(taken).replace("\0", "")
        if serial % 50_000 == 0:
            text += f" {NEEDLE}"
        written += len(text.encode()) + 1
        yield text
    print(
        f"{written / 1e9:.2f} GB in {serial:,} distinct turns, from {sum(map(len, lines)) / 1e6:.0f} MB of real lines"
    )


def write_input(folder: Path, size: float, shape: str, unique: bool) -> None:
    """The traces in `input/`, and their bare text in `turns.txt`."""
    (folder / "input").mkdir()
    turns: list[str] = []
    number = 0
    with (folder / "turns.txt").open("wb") as plain:
        for text in made_up_texts(size, unique):
            turns.append(text)
            plain.write(text.encode() + b"\n")
            share = plain.tell() / size
            if share >= 1 or (share * 10_000 >= number + 1 if shape == "files" else len(turns) == 100):
                name, content = _as_file(shape, number, min(4, int(share * 5)), turns)
                with (folder / "input" / name).open("ab") as file:
                    file.write(content)
                turns, number = [], number + 1


def _as_file(shape: str, number: int, fifth: int, texts: list[str]) -> tuple[str, bytes]:
    if shape == "logs":
        records = (f"HyperAgent_run-{fifth} - INFO - Planner's Response: {text}\n" for text in texts)
        return f"run-{fifth}.log", "".join(records).encode()
    turns = [{"speaker": f"agent-{turn % 4}", "text": text} for turn, text in enumerate(texts)]
    line = orjson.dumps({"name": f"run-{number}", "system": "Synthetic", "turns": turns}) + b"\n"
    return f"run-{number:05}.json" if shape == "files" else "traces.jsonl", line


def show_cost(what: str, seconds: float, peak: float) -> None:
    verdict = "under" if peak < MEMORY_TARGET_MB else "OVER"
    print(f"{what}: {seconds:.0f} s, peak {peak:.0f} MB, {verdict} {MEMORY_TARGET_MB} MB", flush=True)


@contextmanager
def serving(project: Path) -> Iterator[None]:
    command = [*MASFT, "serve", "--no-browser", "--port", str(free_port()), "--project", str(project)]
    start = time.perf_counter()
    server = subprocess.Popen(command, cwd=ROOT, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    try:
        while not read_server_note(project):
            if server.poll() is not None:
                raise SystemExit("The server did not start.")
            time.sleep(0.1)
        yield
    finally:
        server.terminate()
    peak = os.wait4(server.pid, 0)[2].ru_maxrss * 1024 / 1e6
    show_cost("the server", time.perf_counter() - start, peak)


def import_and_export(folder: Path, on_one_core: bool) -> None:
    project, command = ["--project", folder / "project"], [*MASFT, "import", folder / "input"]
    show_cost("import", *(cost := measured_run(*command, *project)))
    if on_one_core:
        alone = measured_run("taskset", "--cpu-list", 0, *command, "--project", folder / "one core")[0]
        shutil.rmtree(folder / "one core")
        print(f"on one core: {alone:.0f} s. On all it is {at_least(alone / cost[0], CORES_TARGET)}")
        compare_scans(folder)
    print(f"project: {sum(file.stat().st_size for file in (folder / 'project').glob('*.duckdb')) / 1e6:.0f} MB")
    for name in ("turns.parquet", "turns.csv"):
        show_cost(f"export {name}", *measured_run(*MASFT, "export", "turns", "-o", folder / name, *project))
        (folder / name).unlink()


def compare_scans(folder: Path) -> None:
    def scan(name: str, *before: object) -> float:
        where = ["-o", folder / name, "--project", folder / name / "project"]
        took = measured_run(*before, *MASFT, "scan", folder / "input", *where)[0]
        shutil.rmtree(folder / name)
        return took

    both, alone = scan("scan"), scan("scan on one core", "taskset", "--cpu-list", 0)
    print(f"scan: {both:.0f} s, and {alone:.0f} s on one core. On all it is {at_least(alone / both, CORES_TARGET)}")


def compare_search(folder: Path, repeats: int) -> None:
    def ripgrep(query: str, kind: str = "literal") -> None:
        command = ["rg", "--ignore-case", "--line-number", query, str(folder / "turns.txt")]
        if kind == "literal":
            command.append("--fixed-strings")
        subprocess.run(command, stdout=subprocess.PIPE, check=False)

    share_the_interpreter()  # as the server does
    with closing(Workspace(folder / "project")) as workspace:

        def hits(query: str, kind: str) -> int:
            return len(workspace.session().call(search, query, kind))

        for kind, queries, target in (("literal", QUERIES, LITERAL_TARGET), ("regex", PATTERNS, REGEX_TARGET)):
            for query in queries:
                title = f"{kind}, {query!r} ({hits(query, kind):,} hits)"
                compare(title, partial(hits, query, kind), partial(ripgrep, query, kind), target, repeats)
        start = time.perf_counter()
        workspace.session().call(ranked_search, NEEDLE)
        size = sum(file.stat().st_size for file in (folder / "project/cache/words").iterdir())
        print(f"the first ranked search: {time.perf_counter() - start:.0f} s, with an index of {size / 1e6:.0f} MB")
        for sentence in SENTENCES:
            ranked = partial(workspace.session().call, ranked_search, sentence)
            compare(f"ranked, {sentence!r}", ranked, partial(ripgrep, QUERIES[0]), 1, repeats)
    took = measured_run(*MASFT, "search", QUERIES[1], "--project", folder / "project")[0]
    print(f"a whole command that finds nothing: {took:.2f} s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--keep", type=Path, help="work in this folder, and reuse what is there")
    parser.add_argument("--bytes", type=float, default=1e9)
    parser.add_argument("--shape", choices=SHAPES, default="jsonl", help="; ".join(map(": ".join, SHAPES.items())))
    parser.add_argument("--unique", action="store_true", help="no line recurs")
    parser.add_argument("--cores", action="store_true", help="also import and scan on one core, which needs `taskset`")
    parser.add_argument("--served", action="store_true", help="import and export through a running server")
    parser.add_argument("--repeats", type=int, default=3, help="of each search; 0 to leave search out")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        keep_bytecode(Path(scratch))
        folder = (args.keep or Path(scratch)).absolute()
        folder.mkdir(exist_ok=True)
        if not (folder / "turns.txt").exists():
            # In a process of its own, since a child's peak memory starts from its parent's.
            with ProcessPoolExecutor(1) as maker:
                maker.submit(write_input, folder, args.bytes, args.shape, args.unique).result()
        if not (folder / "project").exists():
            with serving(folder / "project") if args.served else nullcontext():
                import_and_export(folder, args.cores)
        if args.repeats:
            compare_search(folder, args.repeats)


if __name__ == "__main__":
    main()
