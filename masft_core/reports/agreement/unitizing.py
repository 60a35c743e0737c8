"""Krippendorff's unitizing alpha (Content Analysis, 2004), with each trace as a continuum of its own."""

import numpy as np

from masft_core.reports.agreement.marks import Marks
from masft_core.reports.intervals import ratio


def disagreements(marks: Marks) -> np.ndarray:
    """Observed and expected disagreement, by panel and mode.

    Both are in squared characters, not in squared shares of the trace, so that they add up over traces of any length.
    """
    size = (marks.end - marks.start).astype(float)
    judges, length = marks.judges.astype(float), marks.length.astype(float)[:, None]

    first, second = marks.overlaps
    shifts = sum((edge[first] - edge[second]).astype(float) ** 2 for edge in (marks.start, marks.end))
    apart = marks.by_cell(marks.cell[first], np.asarray(shifts)) + marks.by_cell(marks.cell, size**2 * marks.misses)
    observed = ratio(2 * apart, judges * (judges - 1))

    other_marks = marks.by_cell(marks.cell).ravel()[marks.cell] - 1
    by_chance = other_marks / 3 * (2 * size**3 - 3 * size**2 + size) + size**2 * _places_in_gaps(marks)
    comparisons = judges * length * (judges * length - 1) - marks.by_cell(marks.cell, size * (size - 1))
    expected = ratio(2 * length * marks.by_cell(marks.cell, by_chance), comparisons)
    return np.nan_to_num(np.stack([observed, expected], axis=-1))


def unitizing_alpha(sums: np.ndarray) -> np.ndarray:
    return 1 - ratio(sums[..., 0], sums[..., 1])


def _places_in_gaps(marks: Marks) -> np.ndarray:
    """For each mark, the number of places where it would fit into a gap that any judge of its cell left."""
    if not len(marks.cell):
        return np.zeros(0)
    size, line = marks.end - marks.start, marks.length[marks.panels.panel[marks.review]]
    order = np.lexsort((marks.review, marks.cell))
    cell, review, start, end = marks.cell[order], marks.review[order], marks.start[order], marks.end[order]
    is_first = np.r_[True, (cell[1:] != cell[:-1]) | (review[1:] != review[:-1])]
    is_last = np.r_[is_first[1:], True]
    gaps = np.r_[start - np.where(is_first, 0, np.roll(end, 1)), (line[order] - end)[is_last]]
    keys = np.sort(np.r_[cell, cell[is_last]] * marks.stride + gaps)
    running = np.r_[0, np.cumsum(keys % marks.stride)]
    low = np.searchsorted(keys, marks.cell * marks.stride + size)
    high = np.searchsorted(keys, (marks.cell + 1) * marks.stride)
    silent = (marks.judges - marks.by_cell(cell[is_first])).ravel()[marks.cell]
    return running[high] - running[low] - (high - low) * (size - 1) + silent * (line - size + 1)
