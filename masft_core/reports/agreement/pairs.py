"""Cohen's kappa for every two annotators, in every resample."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from masft_core.reports.agreement.bootstrap import Bootstrap
from masft_core.reports.agreement.marks import Answers
from masft_core.reports.agreement.panels import Panels

_EXACT = 2**24
"""Whole numbers up to here are exact in 32 bits, in which products are twice as fast."""


class Couples(NamedTuple):
    """A row for each two reviews in one panel, by mode: the items that both judged, and each and both marked."""

    items: np.ndarray
    first: np.ndarray
    second: np.ndarray
    both: np.ndarray

    @classmethod
    def of(cls, answers: Answers) -> "Couples":
        a, b = answers.panels.couples
        known = answers.known.take(a, 0) & answers.known.take(b, 0)
        length = answers.length.astype(answers.marked.dtype)[answers.panels.panel[a], None]
        return cls(
            length * known, answers.marked.take(a, 0) * known, answers.marked.take(b, 0) * known, answers.in_both
        )


class AnnotatorPair(NamedTuple):
    """Each array has a row for each scope."""

    raters: tuple[int, int]
    traces: np.ndarray
    items: np.ndarray
    present: np.ndarray
    """How many of the two's answers say present."""
    kappa: np.ndarray
    """In the data as it is, then in each resample."""


def pairs(
    panels: Panels, parts: Sequence[Couples], member: np.ndarray, bootstrap: Bootstrap
) -> Iterator[AnnotatorPair]:
    """Those who share a panel. `member` says, by mode and scope, which modes a scope pools."""
    (a, b), team = panels.couples, len(panels.annotators)
    pair = panels.rater[a] * team + panels.rater[b]
    order = np.argsort(pair.astype(np.min_scalar_type(team * team)), kind="stable")
    counts = np.concatenate([np.stack(part, axis=1) for part in parts])
    is_small = int(counts.max(initial=0)) * counts.shape[2] * panels.trace_count * 2 < _EXACT
    weights = np.ascontiguousarray(bootstrap.weights.T, np.float32 if is_small else float)
    numbers, starts = np.unique(pair[order], return_index=True)
    for number, couples in zip(numbers.tolist(), np.split(order, starts[1:]), strict=False):
        theirs = counts.take(couples, 0)
        by_block = (bootstrap.by_block(panels.trace[panels.panel[a[couples]]], theirs) @ member).reshape(
            len(weights), -1
        )
        items, first, second, both = (
            (by_block.T.astype(weights.dtype) @ weights).astype(float).reshape(4, member.shape[1], -1)
        )
        present, by_chance = first + second, 2 * first * second
        # Where the divisor is 0, so is what it divides.
        with np.errstate(invalid="ignore"):
            kappa = (2 * items * both - by_chance) / (items * present - by_chance)
        traces = np.count_nonzero(theirs[:, 0].astype(np.float32) @ member.astype(np.float32), axis=0)
        yield AnnotatorPair(divmod(number, team), traces, items[:, 0].copy(), present[:, 0].copy(), kappa)
