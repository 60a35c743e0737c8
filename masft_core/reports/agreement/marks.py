"""Labels as stretches on a line, which is one step long for verdicts and counts turns or characters for spans."""

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple, Protocol

import numpy as np
import pandas as pd

from masft_core.reports.agreement.panels import Panels, following

LABELS_AT_ONCE = 250_000


class Answers(NamedTuple):
    """What the coefficients need to know of some panels, whose items are traces or turns. A cell is as in `Marks`."""

    panels: Panels
    length: np.ndarray
    """The items of each panel."""
    judges: np.ndarray
    known: np.ndarray
    marked: np.ndarray
    """The items that each review calls present, by mode."""
    in_both: np.ndarray
    """Those that both of a couple do."""
    votes: tuple[np.ndarray, np.ndarray, np.ndarray]
    """A cell, a number of its items, and how many judges call those present. Together they hold every item."""


def trace_answers(panels: Panels) -> Answers:
    judges, known = _judges(panels, ~np.isnan(panels.verdicts))
    marked, (first, second), cell = known & (panels.verdicts == 1), panels.couples, np.flatnonzero(judges)
    votes = cell, np.ones(len(cell)), panels.add_up(marked).ravel()[cell]
    return Answers(
        panels, np.ones(len(panels), int), judges, known, marked, marked.take(first, 0) & marked.take(second, 0), votes
    )


def split_verdicts(panels: Panels) -> np.ndarray:
    """Whether some call a mode present and some absent, by panel and mode."""
    return (panels.add_up(panels.verdicts == 1) > 0) & (panels.add_up(panels.verdicts == 0) > 0)


def _judges(panels: Panels, known: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """How many judged each cell, and `known` without the cells that fewer than two did."""
    judges = panels.add_up(known)
    return np.where(judges >= 2, judges, 0), known & (judges >= 2).take(panels.panel, axis=0)


class Marks:
    """What each review marks for each mode. A cell is one mode in one panel.

    A review's overlapping marks of one mode are joined. Cells that fewer than two reviews judged are left out.
    The marks are sorted by cell and start, and their ends are exclusive.
    """

    def __init__(self, panels: Panels, known: np.ndarray, length: np.ndarray, marks: np.ndarray) -> None:
        """`known` is by review and mode, `length` by panel, and `marks` has the rows review, mode, start and end."""
        self.panels = panels
        self.length = length.astype(np.int64)
        self.judges, self.known = _judges(panels, known)
        self.stride = int(self.length.max(initial=0)) + 1
        """Longer than any line, so that `cell * stride + position` lays all cells end to end."""
        modes = len(panels.modes)
        review, mode, start, end = marks
        end = np.minimum(end, self.length[panels.panel[review]])
        kept = self.known[review, mode] & (start < end)
        owner, start, end = _join((review * modes + mode)[kept], start[kept], end[kept], self.stride)
        review, mode = np.divmod(owner, modes)
        cell = panels.panel[review] * modes + mode
        order = np.argsort(cell * self.stride + start, kind="stable")
        self.review, self.mode, self.cell = review[order], mode[order], cell[order]
        self.start, self.end = start[order], end[order]

    def by_cell(self, cell: np.ndarray, values: np.ndarray | None = None) -> np.ndarray:
        """Counts, or sums of `values`, by panel and mode."""
        return np.bincount(cell, values, minlength=self.judges.size).reshape(self.judges.shape)

    def answers(self) -> Answers:
        (reviews, modes), (first, second), (one, other) = self.known.shape, self.panels.couples, self.overlaps
        marked = np.bincount(self.review * modes + self.mode, self.end - self.start, minlength=self.known.size)
        low, high = np.sort([self.review[one], self.review[other]], axis=0)
        slot = np.searchsorted(first * reviews + second, low * reviews + high) * modes + self.mode[one]
        shared = np.minimum(self.end[one], self.end[other]) - self.start[other]
        in_both = np.bincount(slot, shared, minlength=len(first) * modes)
        (cell, length, present), judged = self.stretches, np.flatnonzero(self.judges)
        unmarked = (self.length[:, None] - self.by_cell(cell, length)).ravel()[judged]
        votes = np.r_[cell, judged], np.r_[length, unmarked], np.r_[present, np.zeros_like(judged)]
        by_mode = (sums.reshape(-1, modes).astype(np.int32) for sums in (marked, in_both))
        return Answers(self.panels, self.length, self.judges, self.known, next(by_mode), next(by_mode), votes)

    @cached_property
    def overlaps(self) -> tuple[np.ndarray, np.ndarray]:
        """The positions of every two marks in one cell that overlap. They are always by different reviews."""
        return overlapping(self.cell * self.stride + self.start, self.cell * self.stride + self.end)

    @cached_property
    def misses(self) -> np.ndarray:
        """For each mark, the number of the cell's other judges who mark no part of it."""
        first, second = self.overlaps
        reviews = len(self.known)
        met = np.unique(np.r_[first * reviews + self.review[second], second * reviews + self.review[first]])
        return self.judges.ravel()[self.cell] - 1 - np.bincount(met // max(reviews, 1), minlength=len(self.cell))

    @cached_property
    def stretches(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Every marked stretch in which nothing starts or ends: its cell, length and number of reviews marking it."""
        events = np.r_[self.cell * self.stride + self.start, self.cell * self.stride + self.end]
        order = np.argsort(events, kind="stable")
        events, depth = events[order], np.cumsum(np.where(order < len(self.cell), 1, -1))[:-1]
        lengths = np.diff(events)
        kept = (depth > 0) & (lengths > 0)
        return events[:-1][kept] // self.stride, lengths[kept], depth[kept]

    @cached_property
    def disputed(self) -> np.ndarray:
        """Whether some judges mark what others do not, by panel and mode."""
        cell, _, depth = self.stretches
        return self.by_cell(cell[depth < self.judges.ravel()[cell]]) > 0


def overlapping(starts: np.ndarray, ends: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The positions of every two stretches that overlap. `starts` is sorted."""
    return following(np.searchsorted(starts, ends))


class Marked(Protocol):
    """Where the labels of the reviews are."""

    @property
    def label_count(self) -> int: ...

    def spans(self, review_ids: pd.Series) -> pd.DataFrame: ...


def spans_in_parts(panels: Panels, marked: Marked) -> Iterator["Spans"]:
    """A few panels at a time, so that memory does not grow with the labels."""
    for part in panels.split(min(marked.label_count // LABELS_AT_ONCE, len(panels)) + 1):
        yield Spans(part, marked.spans(part.review_ids))


class Spans:
    """The span labels of the panels' reviews. `labels` names each `review` and `mode` by its index in the panels."""

    def __init__(self, panels: Panels, labels: pd.DataFrame) -> None:
        self.panels, (self.review, self.mode) = panels, labels[["review", "mode"]].to_numpy(dtype=np.int64).T
        ends = labels[["start_turn", "start_offset", "end_turn", "end_offset"]].to_numpy(dtype=np.int64)
        self.start_turn, self.start_offset, self.end_turn, self.end_offset = ends.T
        placed = np.zeros(panels.verdicts.shape, dtype=bool)
        placed[self.review, self.mode] = True
        # A mode that is only labelled on the whole trace is somewhere, so "in no turn" would be a false reading.
        judged = (panels.verdicts == 0) | ((panels.verdicts == 1) & placed)
        self.known = judged & panels.has_spans[:, None]

    def by_turn(self, n_turns: pd.Series) -> Marks:
        """`n_turns` is indexed by trace id."""
        touches_last = (self.end_offset > 0) | (self.end_turn == self.start_turn)
        length = n_turns.reindex(self.panels.trace_ids).to_numpy(dtype=np.int64)
        return self._marks(length, self.start_turn, self.end_turn + touches_last)

    def by_character(self, turns: pd.DataFrame) -> Marks:
        """`turns` has the `trace_id` and `length` of each turn, in order, for at least `marked_trace_ids`."""
        before = np.r_[0, np.cumsum(turns["length"].to_numpy(dtype=np.int64))]
        first = np.flatnonzero(~turns["trace_id"].duplicated())
        trace = pd.Index(turns["trace_id"].iloc[first]).get_indexer(self.panels.trace_ids)
        # An unmarked trace adds nothing to a span figure, whatever its length: position -1 gives it the length 0.
        length = np.r_[np.diff(before[np.r_[first, len(turns)]]), 0][trace]
        base = first[trace[self.panels.panel[self.review]]]
        start = before[base + self.start_turn] - before[base] + self.start_offset
        return self._marks(length, start, before[base + self.end_turn] - before[base] + self.end_offset)

    def by_order(self) -> Marks:
        """Positions that keep only their order, which is enough to tell what overlaps, and needs no transcript."""
        ends = np.r_[self.start_turn << 32 | self.start_offset, self.end_turn << 32 | self.end_offset]
        distinct, ranks = np.unique(ends, return_inverse=True)
        return self._marks(np.full(len(self.panels), len(distinct)), *np.split(ranks, 2))

    @property
    def marked_trace_ids(self) -> list[str]:
        return self.panels.trace_ids[np.unique(self.panels.panel[self.review])].unique().tolist()

    def _marks(self, length: np.ndarray, start: np.ndarray, end: np.ndarray) -> Marks:
        return Marks(self.panels, self.known, length, np.stack([self.review, self.mode, start, end]))


def _join(owner: np.ndarray, start: np.ndarray, end: np.ndarray, stride: int) -> tuple[np.ndarray, ...]:
    if not len(owner):
        return owner, start, end
    order = np.argsort(owner * stride + start, kind="stable")
    starts, reach = (owner * stride + start)[order], np.maximum.accumulate((owner * stride + end)[order])
    opens = np.r_[True, starts[1:] >= reach[:-1]]
    return starts[opens] // stride, starts[opens] % stride, reach[np.r_[opens[1:], True]] % stride
