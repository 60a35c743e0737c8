"""A synthetic study of any size, stored as if a team had worked through it.

By default a trace has two reviews with five labels each. Every round takes its traces in random order, as a sample
does, so the rows of neighbouring traces lie far apart. The last round is still open, and half of its work is to do.
"""

import random
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from masft_core.model import Label, ParsedTrace, Review, Span, Trace, Turn, now, stable_id
from masft_core.runtime.workspace import Workspace
from masft_core.store.database import Transaction
from masft_core.store.labels import codebooks, reviews, rounds, traces
from tests.support import add_readings

TEAM = [f"annotator-{number}" for number in range(1, 7)]
ROUNDS = [f"round-{number}" for number in range(1, 6)]
JUDGE = "judge:model"
TURNS, BATCH = 10, 5000
TEXT = "The coder ran the tests again, and told the planner that the same three of them still fail."


def trace_id(number: int) -> str:
    return "t" + stable_id(number)


def _trace(number: int) -> Trace:
    turns = [Turn(f"agent-{turn % 3}", f"{TEXT} Run {number}, step {turn}.") for turn in range(TURNS)]
    meta = {"model": f"model-{number % 3}", "seed": str(number % 10)}
    outcome = "failure" if number % 7 < 4 else "success"
    return Trace(turns, f"run-{number}", f"System {number % 5}", f"Task {number // 5}", outcome, meta, trace_id(number))


def _add_reviews(
    tx: Transaction, like: Review, work: Sequence[tuple[int, str, str]], labels_a_review: int, rng: np.random.Generator
) -> None:
    """`work` is (trace key, trace id, annotator). Rows go in as columns, since a million objects would take minutes."""
    codebook, stamp = codebooks.latest(tx), now()
    modes = np.array([mode.id for mode in codebook.modes])
    done = replace(like, codebook=codebook.title, modes_covered=tuple(modes), updated_at=stamp, finished_at=stamp)
    owners = pd.DataFrame(
        [(key, Review(trace, who, like.source, like.round).review_id, who) for key, trace, who in work],
        columns=["trace_key", "review_id", "annotator"],
    )
    tx.insert_columns("reviews", pd.DataFrame(reviews.review_record(done) | dict(owners)))
    causes = owners[["trace_key", "review_id"]].assign(rank=1, agent="agent-1", reason="")
    tx.insert_columns("attributions", causes.assign(turn=rng.integers(0, TURNS, len(causes))))

    owners = owners.loc[owners.index.repeat(labels_a_review)].reset_index(drop=True)
    ids, turns = pd.Series([rng.bytes(10).hex() for _ in owners.index]), rng.integers(0, TURNS, len(owners))
    label = Label("", "", Span(0, 0, 0, 40), "agent-1", TEXT[:40], updated_at=stamp)
    drawn = {"label_id": ids, "mode_id": rng.choice(modes, len(owners)), "start_turn": turns, "end_turn": turns}
    labels = pd.DataFrame(reviews.label_record(label) | dict(owners[["trace_key", "review_id"]]) | drawn)
    tx.insert_columns("labels", labels)
    event = {"op_id": ids, "made_at": stamp, "actor": owners["annotator"], "action": "put_label"}
    details = '{"review_id":"' + owners["review_id"] + '","label":{"label_id":"' + ids + '"}}'
    tx.insert_columns("history", pd.DataFrame({"trace_key": owners["trace_key"], **event, "details": details}))


def build(folder: Path, size: int, labels_a_review: int = 5, team: Sequence[str] = TEAM, per_trace: int = 2) -> None:
    """`size` reviewed traces, and the traces that the open round still waits for."""
    chance, rng, share = random.Random(0), np.random.default_rng(0), size // len(ROUNDS)
    workspace = Workspace(folder)
    for start in range(0, size + share, BATCH):
        readings = [ParsedTrace(_trace(number)) for number in range(start, min(size + share, start + BATCH))]
        add_readings(workspace.session(), "runs.jsonl", readings)
    ids = traces.ids_by_key(workspace.store)
    order = chance.sample(list(ids), len(ids))
    for number, name in enumerate(ROUNDS):
        is_open = name == ROUNDS[-1]
        pairs = {key: chance.sample(team, per_trace) for key in order[number * share :][: share * (1 + is_open)]}
        with workspace.store.labels.transaction() as tx:
            rounds.add(tx, name, False, {}, pairs)
            rounds.update(tx, name, {"ended_at": None if is_open else now()})
        work = [(key, ids[key], who) for key in list(pairs)[:share] for who in pairs[key]]
        for start in range(0, len(work), BATCH):
            with workspace.store.labels.transaction() as tx:
                like = Review("", "", "human", name, "finished")
                _add_reviews(tx, like, work[start : start + BATCH], labels_a_review, rng)
    workspace.close()


def add_judge(folder: Path, labels_a_review: int = 3) -> None:
    """A judge's answer on every trace, with a cause."""
    workspace, rng = Workspace(folder), np.random.default_rng(1)
    details = {"model": "model", "prompt_hash": stable_id("prompt"), "answered_at": now()}
    like = Review("", "", "model", status="finished", details=details)
    work = [(key, trace, JUDGE) for key, trace in traces.ids_by_key(workspace.store).items()]
    for start in range(0, len(work), BATCH):
        with workspace.store.labels.transaction() as tx:
            _add_reviews(tx, like, work[start : start + BATCH], labels_a_review, rng)
    workspace.close()
