"""Twenty signed-in annotators who each tag once a second during an import, against one annotator on an idle server.

The import is a zip of real AG2 runs, each copied several times with one word changed. It is made once by
`masft import` beside the server, and once as an upload in Chromium. A save is
timed from the moment it was due. At the end the server is killed, and every acknowledged label is looked for.
"""

import argparse
import random
import subprocess
import tempfile
import threading
import time
import zipfile
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from playwright.sync_api import Page

from benchmarks.client import at_most, chromium, post
from benchmarks.harness import CORPUS, MASFT, ROOT
from masft_core import Project
from masft_core.access.traces import count_traces
from masft_core.runtime.session import FolderSession
from tests.support import Server, add_trace, label_change

TEAM, TARGET = 20, 3
ALONE_SECONDS, QUIET_SECONDS, LONGEST_SECONDS = 40, 10, 300
TURNS = [f"In step {number} the coder runs the tests again." for number in range(LONGEST_SECONDS)]


@dataclass
class Annotator:
    server: Server
    headers: dict[str, str]
    trace_id: str
    acknowledged: list[str] = field(default_factory=list)

    def tag(self, turn: int) -> None:
        change = label_change(self.trace_id, "FM-1.3", (turn, 0, turn, 7), "In step", round="")
        post(self.server, "changes", {"changes": [change]}, self.headers)
        self.acknowledged.append(change["label"]["label_id"])

    def keep_tagging(self, first: float, stop: threading.Event) -> list[float]:
        waits = []
        for turn in range(LONGEST_SECONDS):
            due = first + turn
            if stop.wait(due - time.perf_counter()):
                break
            self.tag(turn)
            waits.append(time.perf_counter() - due)
        return waits


def join(server: Server, name: str) -> Annotator:
    _, _, headers = server.request("GET", server.invite(name).removeprefix(server.url))
    with FolderSession(server.folder) as session:
        annotator = Annotator(server, {"Cookie": headers["set-cookie"].split(";")[0]}, add_trace(session, name, TURNS))
    annotator.tag(0)
    return annotator


def tag_during(title: str, team: Sequence[Annotator], work: Callable[[], object], alone: float | None = None) -> float:
    """Prints how long the saves took, and returns the 95th percentile."""
    stop, chance, start = threading.Event(), random.Random(0), time.perf_counter()
    with ThreadPoolExecutor(len(team)) as pool:
        tagging = [pool.submit(one.keep_tagging, start + chance.random(), stop) for one in team]
        try:
            work()
        finally:
            stop.set()
    waits = [wait for future in tagging for wait in future.result()]
    median, p95, worst = np.percentile(waits, [50, 95, 100]) * 1000
    figures = f"{time.perf_counter() - start:6.0f} s{len(waits):7}{median:8.1f}{p95:8.1f}{worst:8.0f}"
    print(f"{title:28}{figures}  {at_most(p95 / alone, TARGET) if alone else ''}", flush=True)
    return p95


def write_zip(path: Path, copies: Sequence[int]) -> None:
    with (
        zipfile.ZipFile(CORPUS / "mast_study" / "ag2_gpt4_runs.zip") as runs,
        zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as bundle,
    ):
        for copy in copies:
            for name in runs.namelist():
                bundle.writestr(f"{copy}/{name}", runs.read(name).replace(b" the ", b" the%d " % copy))


def choose_upload(page: Page, server: Server, path: Path) -> None:
    page.set_default_timeout(2 * LONGEST_SECONDS * 1000)
    page.goto(server.invite("importer", "lead"))
    page.goto(f"{server.url}/import")
    page.locator("input[type=file]").first.set_input_files(path)
    page.get_by_role("button", name="Import traces").click(trial=True)


def import_upload(page: Page) -> None:
    page.get_by_role("button", name="Import traces").click()
    page.get_by_text("Last import").wait_for()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--copies", type=int, default=4, help="how many times the runs are copied")
    parser.add_argument("--alone", type=int, default=ALONE_SECONDS, help="seconds of tagging by one annotator")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder, runs = Path(scratch, "project"), Path(scratch, "runs.zip")
        write_zip(runs, range(args.copies))
        command = [*MASFT, "import", str(runs), "--run-key", "command", "--project", str(folder)]
        with Server(folder, sign_in=True) as server:
            team = [join(server, f"annotator-{number}") for number in range(1, TEAM + 1)]
            print(f"{'Saves, in ms':28}{'lasted':>8}{'saves':>7}{'median':>8}{'p95':>8}{'worst':>8}")
            alone = tag_during("1 annotator", team[:1], lambda: time.sleep(args.alone))
            tag_during(f"{TEAM} annotators", team, lambda: time.sleep(QUIET_SECONDS), alone)
            tag_during(
                f"{TEAM}, during masft import",
                team,
                lambda: subprocess.run(command, cwd=ROOT, check=True, capture_output=True, timeout=2 * LONGEST_SECONDS),
                alone,
            )
            with chromium() as browser:
                page = browser.new_page()
                choose_upload(page, server, runs)
                tag_during(f"{TEAM}, during an upload", team, lambda: import_upload(page), alone)
        with FolderSession(folder) as session:
            imported = session.call(count_traces) - TEAM
        stored = set(Project(folder).table("labels")["label_id"])
        acknowledged = [label_id for one in team for label_id in one.acknowledged]
        lost = sum(label_id not in stored for label_id in acknowledged)
        print(f"The two imports added {imported:,} traces. Of {len(acknowledged):,} saved labels, {lost} were lost.")
        raise SystemExit(bool(lost))


if __name__ == "__main__":
    main()
