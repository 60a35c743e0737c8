"""100,000 reviewed traces and a million labels, against a tenth of that (see `large_study`).

Lists, charts and agreement are timed right after somebody has finished a review, so each is worked out anew. They are
the operations that those pages call, in this process. Opening and tagging are requests to a real server.
"""

import argparse
import json
import random
import shutil
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from itertools import product
from pathlib import Path

from benchmarks import large_study
from benchmarks.client import at_least, at_most, named, peak_memory, post
from benchmarks.harness import seconds
from masft_core.access.selection import EVERYTHING
from masft_core.reports import basis, cooccurrence
from masft_core.reports.agreement.query import agreement_overview, agreement_report
from masft_core.reports.distribution.query import distribution_report
from masft_core.reports.registry import run_report
from masft_core.reports.scoreboard.query import LENGTH, attribution_report, scoreboard_report
from masft_core.runtime.operations import Actor, Session
from masft_core.runtime.session import FolderSession
from masft_core.runtime.workspace import Workspace
from masft_core.search import trace_list
from masft_core.study import rounds
from masft_core.study.adjudication import adjudication_queue
from tests.support import LEAD, Server, finish, label_change

BLIND, COLLEAGUE = map(Actor, large_study.TEAM[:2])
PEOPLE = {"lead": LEAD, "blind annotator": BLIND}
LOOK_AHEAD = "find the next trace (in the background)"
PAGE_RUNS, REQUEST_RUNS = 3, 60
PAGE_TARGET, REQUEST_TARGET, SPEED_TARGET = 10, 1.5, 5
FURTHER = [
    *((name, {}) for name in ("categories", "positions", "agents", "blame", "order", "saturation", "systems")),
    *(("agreement", {"unit": unit}) for unit in ("turn", "span", "attribution")),
]
OTHER = """
import json, pathlib, sys
from benchmarks import large_study, scale
folder = pathlib.Path(sys.argv[1])
if not folder.exists():
    large_study.build(folder, int(sys.argv[2]))
print(json.dumps(scale.time_pages([scale.Workspace(folder)])[0]))
"""

Figures = dict[str, float]
Runs = dict[str, list[float]]


def list_page(session: Session) -> None:
    session.call(trace_list.filter_choices)
    session.call(trace_list.list_traces, others=session.actor.sees_all)


def chart_page(session: Session) -> None:
    session.call(trace_list.filter_choices)
    for report in (basis.describe_basis, distribution_report, cooccurrence.cooccurrence_report):
        session.call(report, EVERYTHING)


def agreement_page(session: Session) -> None:
    session.call(trace_list.filter_choices)
    session.call(agreement_overview, EVERYTHING, False)
    session.call(agreement_report, EVERYTHING, "trace")


def scores_page(session: Session) -> None:
    session.call(scoreboard_report)
    for by in (None, LENGTH):
        session.call(attribution_report, EVERYTHING, by)


PAGES: dict[str, Callable[[Session], None]] = {"list": list_page, "charts": chart_page, "agreement": agreement_page}
LEADS_PAGES: dict[str, Callable[[Session], object]] = {
    "scores": scores_page,
    "adjudication": lambda session: session.call(adjudication_queue),
}


def tag(trace_id: str) -> dict[str, object]:
    return label_change(trace_id, "FM-1.3", (2, 4, 2, 9), large_study.TEXT[4:9], round=large_study.ROUNDS[-1])


def queue_of(session: Session) -> list[str]:
    """The traces assigned to somebody in the open round, in no order."""
    queue = [row["trace_id"] for row in session.call(rounds.own_queue, large_study.ROUNDS[-1])]
    return random.Random(0).sample(queue, len(queue))


def time_pages(workspaces: list[Workspace]) -> list[Figures]:
    """The projects take turns, so that a busy moment slows both alike."""
    colleagues = [workspace.session(COLLEAGUE) for workspace in workspaces]
    queues = list(map(queue_of, colleagues))
    runs: list[Runs] = [{} for _ in workspaces]
    visits = [*product(PEOPLE.items(), PAGES.items()), *product([("lead", LEAD)], LEADS_PAGES.items())]
    for ((who, actor), (name, page)), number in product(visits, range(1 + PAGE_RUNS)):
        for workspace, colleague, queue, taken in zip(workspaces, colleagues, queues, runs, strict=True):
            finish(colleague, queue.pop(), "FM-1.3", round=large_study.ROUNDS[-1])
            time = seconds(partial(page, workspace.session(actor)))
            if number:
                taken.setdefault(f"{name}, {who}", []).append(time)
            elif actor == LEAD:
                taken[f"{name}, {who}, first after a start"] = [time]
    return list(map(medians, runs))


def medians(runs: Runs) -> Figures:
    return {name: statistics.median(times) for name, times in runs.items()}


def time_requests(servers: list[Server], queues: list[list[str]]) -> list[Figures]:
    runs: list[Runs] = [{} for _ in servers]
    for number in range(REQUEST_RUNS):
        for server, queue, taken in zip(servers, queues, runs, strict=True):
            place = {"trace_id": queue[number]}
            for name, route, body in (
                ("open a trace", "review", place),
                (LOOK_AHEAD, "review/queue", place),
                ("tag", "changes", {"changes": [tag(queue[number])]}),
            ):
                taken.setdefault(name, []).append(seconds(partial(post, server, route, body, named(BLIND.name))))
    return list(map(medians, runs))


def compare(small: Figures, large: Figures, target: float) -> None:
    for name, before in small.items():
        ratio = large[name] / before
        verdict = f"{ratio:6.2f}× as long" if name == LOOK_AHEAD else at_most(ratio, target)
        print(f"{name:42}{before * 1000:9,.1f} ms{large[name] * 1000:9,.1f} ms  {verdict}", flush=True)


def against(checkout: Path, folder: Path, traces: int, ours: Figures) -> None:
    """The other release builds the same study and times the same pages, by its own copy of this benchmark."""
    done = subprocess.run(
        [sys.executable, "-c", OTHER, folder, str(traces)], cwd=checkout, check=True, stdout=subprocess.PIPE
    )
    print(f"Against {checkout.name}:")
    for name, theirs in json.loads(done.stdout).items():
        ratio = theirs / ours[name]
        verdict = f"{ratio:6.1f}× as fast" if "list" in name or "first" in name else at_least(ratio, SPEED_TARGET)
        print(f"{name:42}{theirs * 1000:9,.1f} ms  {verdict}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--keep", type=Path, help="build the projects in this folder, and reuse those that are there")
    parser.add_argument("--traces", type=int, default=100_000)
    parser.add_argument("--labels", type=int, default=10, help="on each trace")
    parser.add_argument("--against", type=Path, metavar="CHECKOUT", help="also time the pages of another release")
    parser.add_argument("--judge", action="store_true", help="add a judge's answer on every trace")
    args = parser.parse_args()
    sizes = args.traces // 10, args.traces
    with tempfile.TemporaryDirectory() as scratch:
        folders = [Path(scratch, f"copy-{size}") for size in sizes]
        for size, folder in zip(sizes, folders, strict=True):
            original = Path(args.keep or scratch, f"{size}-{args.labels}")
            if not original.exists():
                large_study.build(original, size, args.labels // 2)
            shutil.copytree(original, folder)
            if args.judge:
                large_study.add_judge(folder)
        print(f"{'Medians, by reviewed traces':42}{sizes[0]:12,}{sizes[1]:12,}", flush=True)
        workspaces = list(map(Workspace, folders))
        queues = [queue_of(workspace.session(BLIND)) for workspace in workspaces]
        compare(*(pages := time_pages(workspaces)), PAGE_TARGET)
        for workspace in workspaces:
            workspace.close()
        if args.against:
            against(args.against, Path(args.keep or scratch, f"other-{args.traces}"), args.traces, pages[1])
        with Server(folders[0]) as first, Server(folders[1]) as second:
            compare(*time_requests([first, second], queues), REQUEST_TARGET)
            print("The server's peak memory:")
            report_memory("opening and tagging", first, second)
            for server in (first, second):
                with FolderSession(server.folder) as session:
                    for page in PAGES.values():
                        page(session)
            report_memory("and a lead's list, charts and agreement", first, second)
            with FolderSession(second.folder) as session:
                for name, options in FURTHER:
                    time = seconds(partial(run_report, session, name, EVERYTHING, options))
                    print(f"{' '.join([name, *options.values()]):42}{time:10.1f} s{peak_memory(second):9,.0f} MB")


def report_memory(name: str, *servers: Server) -> None:
    print(f"{name:42}" + "".join(f"{peak_memory(server):9,.0f} MB" for server in servers))


if __name__ == "__main__":
    main()
