"""Score the offline detectors and the ranker against people's labels.

    python benchmarks/assist_accuracy.py CORPUS

CORPUS holds `mast_study/` (Cemri et al.), `who_and_when/` (Zhang et al.) and `hyperagent_log/`.
"""

import argparse
import json
import time
from collections.abc import Callable, Iterable
from pathlib import Path

import numpy as np

from masft_core.assist.detectors import DETECTORS, find_all
from masft_core.assist.prior import Prior
from masft_core.assist.ranker.features import turn_table
from masft_core.assist.ranker.model import STARTING_WEIGHTS, Lesson, Ranker
from masft_core.assist.steps import task_key
from masft_core.formats.pipeline import ReadOptions, read_paths
from masft_core.model import Attribution, ParsedTrace, Trace
from masft_core.reports.intervals import wilson

SEEDS = 10


def read(paths: Iterable[Path]) -> list[ParsedTrace]:
    return [reading for result in read_paths(sorted(paths), ReadOptions()) for reading in result.readings]


def detectors(corpus: Path) -> None:
    reviewed = read(corpus.glob("mast_study/*/*_human.json"))
    solved = [each for each in read([corpus / "mast_study/ag2_gpt4_runs.zip"]) if each.trace.outcome == "success"]
    fired = [{detector.name for detector, _ in find_all(each.trace, DETECTORS)} for each in reviewed]
    on_solved = [{detector.name for detector, _ in find_all(each.trace, DETECTORS)} for each in solved]
    print(f"| Detector | n | Precision | Recall | Flagged of {len(solved):,} solved runs |")
    print("|---|---|---|---|---|")
    for detector in DETECTORS:
        pairs = [
            (detector.name in names, verdict)
            for names, reading in zip(fired, reviewed, strict=True)
            if (verdict := reading.annotations[0].verdicts.get(detector.mode_id)) is not None
        ]
        flagged, found, both = sum(a for a, _ in pairs), sum(b for _, b in pairs), sum(a and b for a, b in pairs)
        shares = " | ".join(f"{both}/{count}" if count else "-" for count in (flagged, found))
        noise = np.mean([detector.name in names for names in on_solved])
        print(f"| `{detector.name}` | {len(pairs)} | {shares} | {noise:.1%} |")

    longest = max(read([corpus / "hyperagent_log"]), key=lambda each: len(each.trace.turns)).trace
    started = time.process_time()
    count = len(find_all(longest, DETECTORS))
    print(f"\n{longest.name}: {len(longest.turns):,} turns, {count} findings, {time.process_time() - started:.2f} s\n")


def on_tool_use(corpus: Path) -> None:
    """Against the failures that the annotators of AgentRx marked in τ-bench retail. Their steps count from 1."""
    marked = {
        str(one["trajectory_id"]): one
        for one in json.loads((corpus.parent / "cases/agentrx_retail_labels.json").read_text())
    }
    traces = [each.trace for each in read([corpus / "tau_bench/retail_failed.json"])]
    airline = [each.trace for each in read([corpus.parent / "cases/airline_4_trials.json.gz"])]
    steps = {key: {one["failure_id"]: one["step_number"] - 1 for one in run["failures"]} for key, run in marked.items()}

    def score(title: str, guess: Callable[[Trace], list[set[int]]]) -> None:
        """A guess is the turns of one finding."""
        guesses = right = causes = near = 0
        for trace in traces:
            key = trace.meta["task_id"].removeprefix("retail/")
            found = [{trace.turns[turn].source_step for turn in turns} for turns in guess(trace)]
            cause = steps[key][int(marked[key]["root_cause"]["failure_id"])]
            guesses, right = guesses + len(found), right + sum(bool(one & set(steps[key].values())) for one in found)
            causes += any(cause in one for one in found)
            near += any(abs(step - cause) <= 4 for one in found for step in one if step is not None)
        flagged = [
            f"{sum(bool(guess(t)) for t in airline if t.outcome == outcome)}" for outcome in ("failure", "success")
        ]
        print(f"| {title} | {guesses} | {right} | {causes} | {near} | {' | '.join(flagged)} |")

    failed = sum(trace.outcome == "failure" for trace in airline)
    print(f"\n| On {len(traces)} runs | Guesses | On a marked step | Root cause | Within 4 steps |", end="")
    print(f" Of {failed} failed | Of {len(airline) - failed} solved |\n|---|---|---|---|---|---|---|")
    for detector in DETECTORS:
        score(f"`{detector.name}`", lambda trace, one=detector: [found.turns for found in one.find(trace)])
    ranker = Ranker({})
    for most in (1, 3):
        score(f"`ranker`, top {most}", lambda t, n=most: [{g.turn} for g in ranker.predict(turn_table(t), "")[:n]])
    score("the last step", lambda trace: [{len(trace.turns) - 1}])
    score(
        "the agent's last step", lambda t: [{max(n for n, turn in enumerate(t.turns) if turn.speaker == "assistant")}]
    )


def hits(guesses: list[Attribution], truth: Attribution) -> list[bool]:
    return [guesses[0].turn == truth.turn, any(g.turn == truth.turn for g in guesses), guesses[0].agent == truth.agent]


def attribution(corpus: Path) -> None:
    readings = read([corpus / "who_and_when"])
    traces, truths = [each.trace for each in readings], [each.annotations[0].attributions[0] for each in readings]
    tasks = [task_key(trace.trace_id, trace.task) for trace in traces]
    lessons = {
        trace.trace_id: Lesson(turn_table(trace), truth.turn or 0, task)
        for trace, truth, task in zip(traces, truths, tasks, strict=True)
    }
    systems = np.array([trace.system for trace in traces])

    def ranked(ranker: Ranker) -> list[list[Attribution]]:
        return [ranker.predict(lessons[trace.trace_id].table, task) for trace, task in zip(traces, tasks, strict=True)]

    def row(title: str, runs: list[list[list[Attribution]]], only: np.ndarray | slice = slice(None)) -> None:
        scores = np.array([list(map(hits, run, truths)) for run in runs])[:, only]
        n, means = scores.shape[1], scores.mean(axis=(0, 1))
        cells = (
            f"{m:.0%} ({low:.0%} to {high:.0%})" for m, low, high in zip(means, *wilson(means * n, n), strict=True)
        )
        print(f"| {title} | {n} | {' | '.join(cells)} |")

    print("| Method | n | Exact step | In the top three | Agent |\n|---|---|---|---|---|")
    prior = Prior(zip(systems, tasks, truths, strict=True))
    row("`prior` (one guess)", [list(map(prior.predict, traces, tasks))])
    row("`ranker`, untrained", [ranked(Ranker({}))])
    trained = [ranked(Ranker(lessons, seed)) for seed in range(SEEDS)]
    row("`ranker`, out of fold", trained)
    for system in sorted(set(systems)):
        row(f"the same, {system} only", trained, systems == system)
    from_zero = [ranked(Ranker(lessons, seed, np.zeros_like(STARTING_WEIGHTS))) for seed in range(SEEDS)]
    row("`ranker`, out of fold, from zero weights", from_zero)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("corpus", type=Path)
    folder = parser.parse_args().corpus
    detectors(folder)
    attribution(folder)
    on_tool_use(folder)
