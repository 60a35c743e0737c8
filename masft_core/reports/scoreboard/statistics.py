"""Machines against people: modes by precision and recall, attributions by exact match."""

from collections import Counter
from collections.abc import Collection, Iterable
from typing import Any

import numpy as np
import pandas as pd

from masft_core.reports.agreement.bootstrap import Bootstrap, percentile_intervals
from masft_core.reports.agreement.measures import cohen_kappa
from masft_core.reports.agreement.panels import agent_numbers
from masft_core.reports.counting.labelsets import LabelSet
from masft_core.reports.intervals import ratio, wilson

MEASURES = ("precision", "recall", "f1", "kappa")
CELLS = {"tp": (1, 1), "fp": (1, 0), "fn": (0, 1), "tn": (0, 0)}
"""What the machine says, and what people say."""
TOLERANCES = (1, 3, 5)
ACCURACIES = ("agent_accuracy", "step_accuracy", *(f"within_{k}" for k in TOLERANCES), "top_3")
LENGTHS = {10: "up to 10 turns", 30: "11 to 30 turns", 100: "31 to 100 turns", np.inf: "over 100 turns"}


def _with_intervals(names: Iterable[str]) -> list[str]:
    return [column for name in names for column in (name, f"{name}_ci_low", f"{name}_ci_high", f"baseline_{name}")]


MODE_COLUMNS = ["annotator", "source", "mode", "n", "tp", "fp", "fn", "tn", *_with_intervals(MEASURES), "reason"]
ATTRIBUTION_COLUMNS = [
    "group", "annotator", "n", "answered", "n_agent", "n_step", *_with_intervals(ACCURACIES), "reason",
]  # fmt: skip


def score_modes(verdicts: pd.DataFrame, matrix: pd.DataFrame, questions: Collection[str] = ()) -> pd.DataFrame:
    """A row for each machine and mode that it judged, and one for `all` pooled, without `questions` if it has others.

    `verdicts` are the people's and `matrix` holds each machine's review of a `row` of them. A pair counts only if both
    sides know.
    """
    rows = []
    for (annotator, source), reviews in matrix.groupby(["annotator", "source"]):
        modes = [mode for mode in verdicts.columns if reviews[mode].notna().any()]
        if not modes:
            continue
        said, truth = (
            reviews[modes].to_numpy(np.float32),
            verdicts[modes].to_numpy(np.float32)[reviews["row"].to_numpy()],
        )
        # Traces by modes by tp, fp, fn and tn. NaN equals nothing, so unknown falls in no cell.
        cells = np.stack([(said == a) & (truth == b) for a, b in CELLS.values()], axis=-1)
        cells = cells[cells.any(axis=(1, 2))]
        totals = Bootstrap(len(cells)).totals(np.arange(len(cells)), cells)
        pooled = [index for index, mode in enumerate(modes) if mode not in questions] or list(range(len(modes)))
        who = {"annotator": annotator, "source": source}
        rows.append(who | _mode_row("all", totals[:, pooled].sum(axis=1), pooled=True))
        rows += [who | _mode_row(mode, totals[:, index]) for index, mode in enumerate(modes)]
    return pd.DataFrame(rows, columns=MODE_COLUMNS)


def cells_of(said: pd.Series, truth: pd.Series) -> dict[str, list[str]]:
    """The ids in each of `CELLS`. Both are indexed by trace id."""
    said = said.reindex(truth.index)
    return {cell: truth.index[(said == a) & (truth == b)].tolist() for cell, (a, b) in CELLS.items()}


def _measures(counts: np.ndarray) -> dict[str, np.ndarray]:
    tp, fp, fn, _ = np.moveaxis(counts, -1, 0)
    return {
        "precision": ratio(tp, tp + fp),
        "recall": ratio(tp, tp + fn),
        "f1": ratio(2 * tp, 2 * tp + fp + fn),
        "kappa": cohen_kappa(counts.reshape(*counts.shape[:-1], 2, 2)),
    }


def _mode_row(mode: str, counts: np.ndarray, *, pooled: bool = False) -> dict[str, Any]:
    """`counts` has the four cells as they are, and then for each resample."""
    tp, fp, fn, tn = map(int, counts[0])
    row: dict[str, Any] = {"mode": mode, "n": tp + fp + fn + tn, "tp": tp, "fp": fp, "fn": fn, "tn": tn}
    always_present = _measures(np.array([tp + fn, fp + tn, 0, 0], float))
    # One trace's modes are not independent, so a pooled share cannot use Wilson's interval.
    shares = {"precision": (tp, tp + fp), "recall": (tp, tp + fn)} if not pooled else {}
    for name, values in _measures(counts).items():
        interval = wilson(*shares[name]) if name in shares else tuple(percentile_intervals(values[1:]))
        # Resamples that all agree show how few the traces are, not how sure the figure is.
        if np.isnan(values[0]) or interval[0] == interval[1]:
            interval = (np.nan, np.nan)
        row |= {name: float(values[0]), f"baseline_{name}": float(always_present[name])}
        row |= {f"{name}_ci_low": float(interval[0]), f"{name}_ci_high": float(interval[1])}
    gaps = [text for count, text in ((tp + fp, "it flagged no trace"), (tp + fn, "people found none")) if not count]
    if row["n"] and row["n"] == tp:
        gaps = ["both sides say present for every trace"]
    row["reason"] = (" and ".join(gaps) or None) if row["n"] else "no human verdict"
    return row


def human_causes(labels: LabelSet) -> pd.DataFrame:
    """`agent` and `turn` by trace id: the adjudicated primary cause, else the one that most annotators name.

    Each annotator's latest finished review votes. Agent and turn are decided apart, and a tie leaves one unknown.
    """
    people = labels.reviews[labels.reviews["source"].isin(["human", "adjudicated"])]
    votes = _latest_attributions(people, labels.attributions)
    return voted_causes(votes[votes["rank"] == 1])


def voted_causes(votes: pd.DataFrame) -> pd.DataFrame:
    """`human_causes` from the primary causes of the latest reviews, with the latest adjudication last."""
    finals = votes[votes["source"] == "adjudicated"].drop_duplicates("trace_id", keep="last")
    votes = pd.concat([finals, votes[~votes["trace_id"].isin(finals["trace_id"])]])
    causes = pd.DataFrame({column: _most_named(votes, column) for column in ("agent", "turn")})
    return causes.astype({"agent": object, "turn": float})


def _latest_attributions(reviews: pd.DataFrame, attributions: pd.DataFrame) -> pd.DataFrame:
    finished = reviews[reviews["status"] == "finished"].sort_values(["finished_at", "round"], kind="stable")
    latest = finished.drop_duplicates(["trace_id", "source", "annotator"], keep="last")
    return latest[["review_id"]].merge(attributions, on="review_id")


def _most_named(votes: pd.DataFrame, column: str) -> pd.Series:
    counts = votes.groupby(["trace_id", column]).size().rename("votes").reset_index()
    leaders = counts[counts["votes"] == counts.groupby("trace_id")["votes"].transform("max")]
    return leaders.drop_duplicates("trace_id", keep=False).set_index("trace_id")[column]


def length_groups(traces: pd.DataFrame) -> pd.Series:
    return pd.cut(traces["n_turns"], [-1, *LENGTHS], labels=list(LENGTHS.values()))


def score_attributions(causes: pd.DataFrame, guesses: pd.DataFrame, groups: pd.Series) -> pd.DataFrame:
    """A row for each group and machine. Every machine faces all of the group's traces: no answer is a wrong one.

    `causes` are the people's, and `guesses` the machines' on each `row`. `causes` and `groups` are indexed by that.
    """
    agents = agent_numbers(pd.concat([causes["agent"], guesses["agent"]]))
    causes = causes.assign(agent=agents[: len(causes)])
    guesses = guesses.assign(agent=agents[len(causes) :]).astype({"rank": float, "turn": float})
    machines = {annotator: own[["row", "rank", "agent", "turn"]] for annotator, own in guesses.groupby("annotator")}
    rows = []
    for group, truth in causes.groupby(groups.reindex(causes.index), observed=True):
        baselines = _constant_answers(truth)
        for annotator, own in machines.items():
            accuracies = _accuracies(truth, own[own["row"].isin(truth.index)])
            rows.append({"group": str(group), "annotator": annotator, **accuracies, **baselines})
    return pd.DataFrame(rows, columns=ATTRIBUTION_COLUMNS)


def _accuracies(truth: pd.DataFrame, guesses: pd.DataFrame) -> dict[str, Any]:
    agents, turns = truth["agent"].dropna(), truth["turn"].dropna()
    first = guesses[guesses["rank"] == 1].drop_duplicates("row").set_index("row")
    off_by = (first["turn"].reindex(turns.index) - turns).abs()
    listed = guesses["turn"].to_numpy() == turns.reindex(guesses["row"]).to_numpy()
    right = {
        "agent_accuracy": (first["agent"].reindex(agents.index) == agents).sum(),
        "step_accuracy": (off_by == 0).sum(),
        **{f"within_{k}": (off_by <= k).sum() for k in TOLERANCES},
        "top_3": guesses["row"][listed].nunique(),
    }
    row: dict[str, Any] = {"n": len(truth), "answered": len(first), "n_agent": len(agents), "n_step": len(turns)}
    for name, count in right.items():
        n = len(agents if name == "agent_accuracy" else turns)
        low, high = wilson(count, n)
        row |= {name: float(ratio(count, n)), f"{name}_ci_low": float(low), f"{name}_ci_high": float(high)}
    missing = [what for what, known in (("an agent", agents), ("a turn", turns)) if known.empty]
    return row | {"reason": f"no trace has {missing[0]} that people agree on" if missing else None}


def _constant_answers(truth: pd.DataFrame) -> dict[str, float]:
    """What the best answer that ignores the trace would score, chosen with hindsight."""
    agents, turns = (Counter[float](truth[column].dropna().tolist()) for column in ("agent", "turn"))

    def best_within(k: int) -> int:
        return max((sum(turns[low + step] for step in range(2 * k + 1)) for low in turns), default=0)

    hits = {
        "step_accuracy": best_within(0),
        **{f"within_{k}": best_within(k) for k in TOLERANCES},
        "top_3": sum(count for _, count in turns.most_common(3)),
    }
    shares = {f"baseline_{name}": float(ratio(count, turns.total())) for name, count in hits.items()}
    return shares | {"baseline_agent_accuracy": float(ratio(max(agents.values(), default=0), agents.total()))}
