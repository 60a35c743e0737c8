"""A conditional logit: the turns of one trace compete for being the decisive one."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import optimize, special

from masft_core.assist.ranker.features import FEATURES, TurnTable
from masft_core.model import Attribution, stable_id

STARTING_WEIGHTS = np.array([feature.weight for feature in FEATURES.values()])
PULL = 8.0
"""How firmly weights are held at their starting values, so that a handful of labels cannot upset them."""
FOLDS = 10
GUESSES = 3


@dataclass(frozen=True)
class Lesson:
    """A trace whose decisive turn people have marked."""

    table: TurnTable
    turn: int
    task: str
    """Traces with the same value share a fold: two runs of one task give each other away."""


def fit(lessons: Sequence[Lesson], start: np.ndarray = STARTING_WEIGHTS) -> np.ndarray:
    """Maximum likelihood with a penalty on leaving `start`. scikit-learn has neither groups nor such a penalty."""
    lessons = [lesson for lesson in lessons if lesson.turn in lesson.table.turns]
    if not lessons:
        return start
    values = np.vstack([lesson.table.values for lesson in lessons])
    sizes = [len(lesson.table.turns) for lesson in lessons]
    firsts = np.cumsum([0, *sizes[:-1]])
    decisive = values[firsts + [lesson.table.turns.index(lesson.turn) for lesson in lessons]].sum(axis=0)

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        scores, moved = values @ weights, weights - start
        totals = np.logaddexp.reduceat(scores, firsts)
        expected = np.exp(scores - np.repeat(totals, sizes)) @ values
        return totals.sum() - decisive @ weights + PULL / 2 * moved @ moved, expected - decisive + PULL * moved

    return optimize.minimize(loss, start, jac=True, method="L-BFGS-B").x


class Ranker:
    """Learns from `lessons`, by trace id, and never predicts a task with weights that have seen its labels."""

    def __init__(self, lessons: Mapping[str, Lesson], seed: int = 0, start: np.ndarray = STARTING_WEIGHTS) -> None:
        self._lessons = [lessons[trace_id] for trace_id in sorted(lessons)]
        self._start = start
        tasks = sorted({lesson.task for lesson in self._lessons}, key=lambda task: stable_id(seed, task))
        self._fold_of = {task: place % FOLDS for place, task in enumerate(tasks)}
        self._weights: dict[int | None, np.ndarray] = {}

    def teachers(self, task: str) -> list[Lesson]:
        """The lessons that a prediction for this task may use."""
        return [lesson for lesson in self._lessons if self._fold_of[lesson.task] != self._fold_of.get(task)]

    def predict(self, table: TurnTable, task: str) -> list[Attribution]:
        """The likeliest turns, best first, each with its probability and the features that speak for it."""
        if not table.turns:
            return []
        fold = self._fold_of.get(task)
        if fold not in self._weights:
            self._weights[fold] = fit(self.teachers(task), self._start)
        parts = table.values * self._weights[fold]
        chances = special.softmax(parts.sum(axis=1))
        return [
            Attribution(table.speakers[at], table.turns[at], _reason(parts[at]), rank, round(float(chances[at]), 3))
            for rank, at in enumerate(np.argsort(-chances, kind="stable")[:GUESSES], 1)
        ]


def _reason(parts: np.ndarray) -> str:
    strongest = sorted(zip(parts, FEATURES.values(), strict=True), key=lambda pair: -pair[0])
    points = [feature.says for part, feature in strongest if part > 0.2 and feature.says][:3]
    return f"This turn {'; '.join(points)}." if points else "Ranked by its position alone."
