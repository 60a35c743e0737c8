"""The review page in Chromium, on a short, a long and a very long real trace.

Page load runs from navigation to the first drawn turn, with a warm browser cache, and includes Streamlit's start in
the browser. The other times run from the key press. "Next trace" is pressed after a second of reading, by which time
the page has fetched the next trace's first screen, as it does for every annotator. "Previous trace" opens the same
trace with nothing fetched in advance. Tags are made on a trace that has 500 already. Scrolling starts at the top
of a freshly opened trace, so it includes fetching and drawing the styles of the turns that come into sight.
"""

import argparse
import json
import re
import statistics
import tempfile
from pathlib import Path
from typing import Any

from playwright.sync_api import Page

from benchmarks.client import at_least, at_most, chromium, named, post
from benchmarks.harness import CORPUS
from masft_core.access.traces import get_trace
from masft_core.importing.traces.files import import_traces
from masft_core.model import Turn
from masft_core.runtime.session import FolderSession
from tests.browser.reviewing import drag, open_review
from tests.support import Server, add_trace, label_change

SHORT, LONG, LONGEST = TRACES = (
    CORPUS / "who_and_when" / "Hand-Crafted" / "11.json",
    CORPUS / "hyperagent_log" / "django__django-11283.log",
    CORPUS / "hyperagent_log" / "astropy__astropy-7746.log",
)
LOAD, NEXT, PREVIOUS, HIGHLIGHT, SAVED = MEASURES = (
    "page load", "next trace (prefetched)", "previous trace (not prefetched)", "tag to highlight", "tag to saved",
)  # fmt: skip
# Our measure, the trace, the key of Potato's figure, and how many times as fast we mean to be.
AGAINST_POTATO = (
    (LOAD, LONGEST, "readable_ms", 5),
    (LOAD, LONG, "readable_ms", 1),
    (NEXT, LONGEST, "readable_ms", 25),
    (PREVIOUS, LONGEST, "readable_ms", 25),
    (HIGHLIGHT, LONGEST, "highlight_ms", 10),
    (SAVED, LONGEST, "saved_ms", 4),
)
TAGS_PRESENT, READING_MS, LENGTH_TARGET = 500, 1000, 1.5
FRAME_MS, HIGHLIGHT_FRAMES = 1000 / 60, 2
SCROLLED_FRAMES, PIXELS_A_FRAME = 240, 60
ANNOTATOR = "annotator-1"


class Subject:
    """One trace, stored between two tiny ones from which it can be opened as the next and as the previous."""

    def __init__(self, server: Server, path: Path) -> None:
        self.server, self.path = server, path
        with FolderSession(server.folder) as session:
            self.before = add_trace(session, f"before {path.name}")
            self.trace_id = import_traces(session, [path]).rows[0].trace_id
            self.after = add_trace(session, f"after {path.name}")
            self.turns: list[Turn] = session.call(get_trace, self.trace_id).turns
        self.times: dict[str, list[float]] = {measure: [] for measure in MEASURES}
        self.dropped: list[int] = []

    def median(self, measure: str) -> float:
        """The first run fills the caches, and is left out."""
        return statistics.median(self.times[measure][1:])

    def open(self, page: Page, trace_id: str, **query: object) -> None:
        page.goto("about:blank")
        open_review(page, self.server, trace_id, ANNOTATOR, **query)
        page.wait_for_timeout(READING_MS)

    def time_load(self, page: Page) -> None:
        page.goto("about:blank")
        page.goto(f"{self.server.url}/review?trace={self.trace_id}&annotator={ANNOTATOR}", wait_until="commit")
        self.times[LOAD].append(page.evaluate("stopwatch.loaded"))
        page.wait_for_timeout(READING_MS / 2)

    def time_opening(self, page: Page, runs: int) -> None:
        for measure, start, there, back in ((NEXT, self.before, "n", "p"), (PREVIOUS, self.after, "p", "n")):
            self.open(page, start)
            for _ in range(runs):
                self.times[measure].append(step(page, there, self.trace_id))
                step(page, back, start, READING_MS if measure == NEXT else READING_MS / 4)

    def scroll(self, page: Page) -> None:
        self.open(page, self.trace_id, turn=0)
        asked = [SCROLLED_FRAMES, PIXELS_A_FRAME, FRAME_MS]
        self.dropped.append(page.evaluate("(asked) => stopwatch.scroll(...asked)", asked))

    def add_tags(self) -> None:
        """Spread evenly over the trace, clear of the start of each turn."""
        roomy = [number for number, turn in enumerate(self.turns) if len(turn.text) >= 90]
        changes = []
        for number in range(TAGS_PRESENT):
            turn, start = roomy[number * len(roomy) // TAGS_PRESENT], 35 + 6 * (number % 9)
            changes.append(label_change(self.trace_id, "FM-2.3", (turn, start, turn, start + 5)))
        post(self.server, "changes", {"changes": changes}, named(ANNOTATOR))

    def time_tagging(self, page: Page, runs: int) -> None:
        """On the first words of turns from the middle onwards."""
        opening = re.compile(r"\w[ -~]{30}")
        candidates = [n for n, turn in enumerate(self.turns) if n >= len(self.turns) / 2 and opening.match(turn.text)]
        self.open(page, self.trace_id)
        for turn in candidates[:runs]:
            page.keyboard.press("g")
            page.keyboard.insert_text(str(turn))
            page.keyboard.press("Enter")
            page.locator(f'[data-turn="{turn}"]').wait_for()
            page.wait_for_timeout(READING_MS / 2)
            drag(page, (turn, self.turns[turn].text[2:25]))
            page.keyboard.press("1")
            page.evaluate("(turn) => stopwatch.watchTagging('3', turn)", turn)
            page.wait_for_timeout(READING_MS / 5)
            page.keyboard.press("3")
            for measure, taken in zip((HIGHLIGHT, SAVED), result(page), strict=True):
                self.times[measure].append(taken)


def result(page: Page) -> Any:
    return page.evaluate("Promise.race([stopwatch.result, new Promise((_, fail) => setTimeout(fail, 30_000))])")


def step(page: Page, key: str, trace_id: str, pause: float = READING_MS / 4) -> float:
    page.evaluate("(key) => stopwatch.watchOpening(key)", key)
    page.keyboard.press(key)
    taken = result(page)
    page.wait_for_timeout(pause)
    if trace_id not in page.evaluate("location.search"):
        raise SystemExit(f"The key {key} opened another trace than {trace_id}.")
    return taken


def measure_all(server: Server, page: Page, runs: int) -> dict[Path, Subject]:
    subjects = [Subject(server, path) for path in TRACES]
    page.add_init_script(path=Path(__file__).with_suffix(".js"))
    for _ in range(runs):
        for subject in subjects:
            subject.time_load(page)
            subject.scroll(page)
    for subject in subjects:
        subject.time_opening(page, runs)
        subject.add_tags()
        subject.time_tagging(page, 2 * runs - 1)
    return {subject.path: subject for subject in subjects}


def report(subjects: dict[Path, Subject], potato: dict[str, Any] | None) -> None:
    print(f"{'Medians, in ms':32}" + "".join(f"{path.name:>27}" for path in subjects))
    print(f"{'turns':32}" + "".join(f"{len(subject.turns):27,}" for subject in subjects.values()))
    for measure in MEASURES:
        print(f"{measure:32}" + "".join(f"{subject.median(measure):27,.1f}" for subject in subjects.values()))
    dropped = {path: statistics.median(subject.dropped[1:]) for path, subject in subjects.items()}
    print(f"{f'frames dropped in {SCROLLED_FRAMES}':32}" + "".join(f"{count:27,.1f}" for count in dropped.values()))
    frames = subjects[LONGEST].median(HIGHLIGHT) / FRAME_MS
    print(f"\n{LONGEST.name} against one frame\n{HIGHLIGHT:32}{at_most(frames, HIGHLIGHT_FRAMES)}")
    print(f"\n{LONGEST.name} against {SHORT.name}")
    more = dropped[LONGEST] - dropped[SHORT]
    print(f"{'frames dropped':32}{more:+6.1f} (target: no more, {'met' if more <= 0 else 'MISSED'})")
    for measure in MEASURES:
        ratio = subjects[LONGEST].median(measure) / subjects[SHORT].median(measure)
        print(f"{measure:32}{at_most(ratio, LENGTH_TARGET)}")
    if potato:
        print(f"\nAgainst Potato {potato['version']}. Opening a trace is set against its page load.")
        theirs = {figures["trace"]: figures for figures in potato["traces"]}
        for measure, path, key, target in AGAINST_POTATO:
            if figure := theirs.get(path.name, {}).get(key):
                ratio = figure["median"] / subjects[path].median(measure)
                print(f"{measure:32}{path.name:27}{figure['median']:7,} ms  {at_least(ratio, target)}")
            else:
                print(f"{measure:32}{path.name:27}Potato's file has no figure")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "potato",
        nargs="?",
        type=Path,
        help="Potato's times as JSON: `version`, and `traces`, each with `trace` (the file's name) and a `median` "
        "under `readable_ms`, `highlight_ms` and `saved_ms`",
    )
    parser.add_argument("--runs", type=int, default=5, help="after one that is left out; twice as many for tags")
    args = parser.parse_args()
    potato = args.potato and json.loads(args.potato.read_text("utf-8"))
    with tempfile.TemporaryDirectory() as scratch, Server(Path(scratch, "project")) as server, chromium() as browser:
        subjects = measure_all(server, browser.new_page(viewport={"width": 1440, "height": 900}), args.runs + 1)
    report(subjects, potato)


if __name__ == "__main__":
    main()
