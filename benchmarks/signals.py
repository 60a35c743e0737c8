"""How often shuffled outcomes show a clear signal, and how long the report takes on 100,000 traces."""

import argparse
import tempfile
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import expit

from benchmarks.harness import CORPUS, seconds
from masft_core.access.selection import EVERYTHING, Selection
from masft_core.access.signals import visible_signals
from masft_core.access.traces import trace_chunks
from masft_core.importing.traces.files import import_traces
from masft_core.reports.counting.verdict_cache import chosen_by
from masft_core.reports.overview import overview
from masft_core.reports.registry import run_report
from masft_core.reports.signals.statistics import contrast, with_verdicts
from masft_core.runtime.operations import OWNER, Context
from masft_core.runtime.workspace import Workspace

AIRLINE = CORPUS.parent / "cases" / "airline_4_trials.json.gz"
Runs = tuple[np.ndarray, np.ndarray, np.ndarray]
"""Signals by runs, whether each run failed, and its task. A task's runs stand together."""


def airline(workspace: Workspace) -> Runs:
    ctx = Context(workspace.store, OWNER)
    chosen = chosen_by(ctx, EVERYTHING)
    runs = chosen.table.assign(task=chosen.tasks.to_numpy()).sort_values("task")
    found = pd.concat([family.occurrences[["signal", "trace_key"]] for family in visible_signals(ctx)])
    has = pd.crosstab(found["signal"].to_numpy(), found["trace_key"].to_numpy()).reindex(columns=runs["trace_key"])
    return (has > 0).to_numpy(), (runs["outcome"] == "failure").to_numpy(), runs["task"].to_numpy()


def simulated(tasks: int, trials: int, hardness: float) -> Runs:
    """100 signals, from rare to common, that cluster by task as the outcomes do."""
    rng, task = np.random.default_rng(0), np.repeat(np.arange(tasks), trials)
    has = rng.random((100, len(task))) < expit(rng.uniform(-5, 0, (100, 1)) + rng.normal(0, 2, (100, tasks))[:, task])
    return has, rng.random(len(task)) < expit(rng.normal(hardness, 2, tasks)[task]), task


def false_alarms(runs: Runs, shuffles: int) -> list[float]:
    """The share of projects with a clear signal when outcomes are shuffled over runs, and between whole tasks; and
    with one that is clear within tasks when they are shuffled within each.
    """
    rng, (has, failed, task) = np.random.default_rng(0), runs
    matrix, by_task = sparse.csr_array(has.astype(float)), failed.reshape(len(set(task)), -1)

    def share(shuffle: Callable[[], np.ndarray], column: str) -> float:
        tables = (with_verdicts(contrast(matrix, shuffle().ravel(), task)) for _ in range(shuffles))
        return float(np.mean([table[column].any() for table in tables]))

    return [
        share(lambda: rng.permutation(failed), "clear"),
        share(lambda: rng.permutation(by_task), "clear"),
        share(lambda: rng.permuted(by_task, axis=1), "clear_within_task"),
    ]


def multiply(workspace: Workspace, copies: int) -> None:
    """Copies the rows that the report reads, which leaves out the transcripts. Each copy has tasks of its own."""
    store, key = workspace.store, "trace_key + 100 * copy AS trace_key"
    with store.content.transaction() as tx:
        for table in ("calls", "signals", "expected_actions", "turns", "contents"):
            tx.execute(f"INSERT INTO {table} SELECT t.* REPLACE ({key}) FROM range(1, {copies}) r(copy), {table} t")
        tx.execute("UPDATE signals SET signal = signal || ' ' || trace_key // 100 % 300 WHERE signal LIKE 'error:%'")
    meta = """replace(meta, '"task_id":"', '"task_id":"' || copy || '-') AS meta"""
    with store.labels.transaction() as tx:
        changed = f"{key}, trace_id || copy AS trace_id, {meta}"
        tx.execute(f"INSERT INTO traces SELECT t.* REPLACE ({changed}) FROM range(1, {copies}) r(copy), traces t")


def timings(folder: Path) -> None:
    with closing(Workspace(folder)) as workspace:
        session = workspace.session()
        print(f"Reading the list of traces: {seconds(lambda: session.call(trace_chunks)):.2f} s")
        for turn in ("first", "second"):
            took = seconds(lambda: run_report(session, "signals", EVERYTHING, {}))
            print(f"The report, the {turn} time: {took:.2f} s, {'within' if took < 1 else 'MISSES'} 1 s")
        table = run_report(session, "signals", EVERYTHING, {})
        print(f"{table['known'].max():,} traces, {len(table):,} signals, {table['times'].sum():,} occurrences")
        narrowed = Selection(signals=(table["signal"].iloc[0],))
        print(f"Filtering by a signal: {seconds(lambda: session.call(trace_chunks, narrowed)):.2f} s")
        print(f"The overview: {seconds(lambda: session.call(overview)):.2f} s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--shuffles", type=int, default=400)
    parser.add_argument("--traces", type=int, default=100_000)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        with closing(Workspace(Path(scratch))) as workspace:
            import_traces(workspace.session(), [AIRLINE])
            projects = {"τ-bench airline, 25 × 4": airline(workspace)}
            if args.traces:
                multiply(workspace, args.traces // 100)
        if args.traces:
            timings(Path(scratch))
    if args.shuffles:
        for design in [(50, 4, 0.5), (300, 1, 0), (10, 20, 0), (100, 4, 3)]:
            projects["{} tasks × {}, hardness {}".format(*design)] = simulated(*design)
        print(f"{'Shuffled':30} over runs  between tasks  within tasks")
        for name, runs in projects.items():
            print("{:30} {:9.1%} {:14.1%} {:13.1%}".format(name, *false_alarms(runs, args.shuffles)), flush=True)


if __name__ == "__main__":
    main()
