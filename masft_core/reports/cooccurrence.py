"""The reports `cooccurrence` and `order`: which modes are found together, and which of two comes first."""

import math
from collections.abc import Sequence
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import special, stats

from masft_core.access.selection import Selection
from masft_core.codebook import Codebook
from masft_core.codebook.taxonomy import OPEN_PREFIX
from masft_core.dataframes import rows_of
from masft_core.reports.charts.base import Cell, Chart, heatmap, hover, percent, safe, significance, whole, wrapped
from masft_core.reports.charts.mode_titles import click, interval_of, short_titles, titles, without_empty
from masft_core.reports.counting.grouping import with_reason, with_share
from masft_core.reports.counting.population import load_population
from masft_core.reports.intervals import ALPHA, false_discovery, ratio
from masft_core.runtime.operations import Context, operation
from masft_core.store.counting import passages
from masft_core.text.plurals import count

MEASURES = {
    "Count": "The number of traces with both.",
    "Jaccard": "Of the traces with either, the share with both.",
    "Conditional": "Of the traces with the row's failure, the share that also have the column's.",
    "Lift": "How many times as often the two meet as they would by chance: orange above 1, blue below.",
    "Phi": "The correlation between the two: orange where they go together, blue where they avoid each other.",
}
_LIFT_RANGE = 2.0
"""Doublings of lift at which its colour is strongest."""

FEW = 5
"""A pair is thin when either mode is present, or absent, in fewer traces than this."""

_COUNTS = ["both", "n", "traces_a", "traces_b"]


@operation()
def cooccurrence_report(
    ctx: Context, selection: Selection, *, level: str = "mode", within: str | None = None
) -> pd.DataFrame:
    found = load_population(ctx, selection)
    return cooccurrence(found.at_level(level), found.groups(within) if within else None, found.tasks)


@operation()
def order_report(ctx: Context, selection: Selection) -> pd.DataFrame:
    found = load_population(ctx, selection)
    return order(passages.first_spans(found.counted), found.modes)


def cooccurrence(
    verdicts: pd.DataFrame, strata: pd.Series | None = None, tasks: pd.Series | None = None
) -> pd.DataFrame:
    """A row for each pair of columns, over the traces where both are known.

    With `strata`, lift, phi and p compare each trace only with others of its stratum. Two modes that are merely both
    common in one system then show no link. With `tasks`, p allows for runs of one task, which tend to be alike.
    """
    known = verdicts.notna().to_numpy()
    judged = np.any(known, axis=1)
    layer = np.zeros(judged.sum(), int) if strata is None else pd.factorize(strata[judged])[0]
    answers = {mode: np.nan_to_num(verdicts[mode].to_numpy(float)[judged], nan=2).astype(np.int8) for mode in verdicts}
    task, names = pd.factorize(tasks[judged]) if tasks is not None else (layer, layer)
    shape, repeats = (layer.max(initial=0) + 1, 3, 3), task if len(names) < len(task) else None
    rows = [
        (a, b, *_pair(9 * layer + (3 * answers[a] + answers[b]), shape, repeats, exact=strata is None))
        for a, b in combinations(answers, 2)
    ]
    table = pd.DataFrame(rows, columns=["mode_a", "mode_b", *_COUNTS, "expected", "phi", "p"])
    both, n, a, b = (table[column] for column in _COUNTS)
    table = table.assign(
        jaccard=ratio(both, a + b - both),
        lift=ratio(both, table["expected"]),
        q=_q_values(table, table["p"]),
        b_given_a=ratio(both, a),
        a_given_b=ratio(both, b),
        thin=np.minimum.reduce([a, b, n - a, n - b]) < FEW,
    )
    first = ["mode_a", "mode_b", "both", "n", "jaccard", "lift", "phi", "p", "q"]
    return with_reason(
        table[[*first, *table.columns.drop(first)]],
        (n == 0, "No trace has a verdict on both."),
        ((a == 0) | (b == 0), "One of the two is never present."),
        ((a == n) | (b == n), "One of the two is always present."),
        (table["phi"].isna() | table["p"].isna(), "There is no group within which both vary."),
    )


def _pair(cell: NDArray, shape: tuple[int, ...], task: NDArray | None, *, exact: bool) -> tuple[float, ...]:
    """`cell` is each trace's index in a table of strata by a's answer by b's, where the third answer is unknown."""
    table = np.bincount(cell, minlength=math.prod(shape)).reshape(shape)[:, :2, :2]
    cells = table.reshape(-1, 4)
    if not cells.any():
        return 0, 0, 0, 0, math.nan, math.nan, math.nan
    neither, only_b, only_a, both = cells[cells.any(axis=1)].T.astype(float)
    n, with_a, with_b = neither + only_a + only_b + both, only_a + both, only_b + both
    expected = with_a * with_b / n
    excess = (both - expected).sum()
    spread_a, spread_b = with_a * (n - with_a) / n, with_b * (n - with_b) / n
    phi = float(ratio(excess, math.sqrt(spread_a.sum() * spread_b.sum())))
    effect = 1.0 if task is None else _design_effect(table, cell, task)
    if exact:
        p = _fisher(*(cells[0] / effect).round().astype(int))
    else:  # Cochran-Mantel-Haenszel, with the continuity correction
        variance = np.nansum(ratio(spread_a * spread_b, n - 1))
        p = stats.chi2.sf(ratio(max(abs(excess) - 0.5, 0) ** 2, variance * effect), 1)
    return *(int(count.sum()) for count in (both, n, with_a, with_b)), expected.sum(), phi, float(p)


def _fisher(neither: int, only_b: int, only_a: int, both: int) -> float:
    """Two-sided, as SciPy's `fisher_exact`, which on a large study takes longer than all else on the page."""
    n, a, b = neither + only_b + only_a + both, only_a + both, only_b + both
    # Further than this from the expected count, a chance is too small for a float (Hoeffding).
    reach = math.sqrt(380 * min(a, b, n - a, n - b))
    expected = a * b / max(n, 1)
    possible = np.arange(max(0, a + b - n, int(expected - reach)), min(a, b, math.ceil(expected + reach)) + 1)
    shared = np.append(possible, both)
    logs = -special.gammaln(1 + np.stack([shared, a - shared, b - shared, n - a - b + shared])).sum(axis=0)
    chances = np.exp(logs[:-1] - logs.max())
    return float(chances[logs[:-1] <= logs[-1] + 1e-7].sum() / chances.sum())


def _design_effect(table: NDArray, cell: NDArray, task: NDArray) -> float:
    """How many times too small the variance of a link is if runs of one task pass for independent (Rao and Scott)."""
    size = table.sum(axis=(1, 2))
    off_a, off_b = (np.arange(2) - np.nan_to_num(ratio(table.sum(axis=axis)[:, 1], size))[:, None] for axis in (2, 1))
    score = off_a[:, :, None] * off_b[:, None, :]
    by_task = np.bincount(task, np.pad(score, ((0, 0), (0, 1), (0, 1))).ravel()[cell])
    return float(np.fmax(ratio((by_task**2).sum(), (table * score**2).sum()), 1))


def order(first: NDArray[np.float64], modes: Sequence[str]) -> pd.DataFrame:
    """A row for each pair of modes: in how many traces each one's first span starts before the other's.

    `first` has, by trace and mode, a number that orders those starts, or NaN.
    """
    starts = dict(zip(modes, first.T, strict=True))
    rows = []
    for a, b in combinations(modes, 2):
        gap = starts[b] - starts[a]
        a_first, b_first = int((gap > 0).sum()), int((gap < 0).sum())
        n = a_first + b_first
        rows.append((a, b, a_first, b_first, (gap == 0).sum(), n, stats.binomtest(a_first, n).pvalue if n else np.nan))
    table = pd.DataFrame(rows, columns=["mode_a", "mode_b", "a_first", "b_first", "together", "n", "p"])
    p = table.pop("p")
    table = with_share(table, "a_first", "share_a_first").assign(p=p, q=_q_values(table, p))
    return with_reason(table, (table["n"] == 0, "No trace has spans of both that start at different places."))


def _q_values(pairs: pd.DataFrame, p: pd.Series) -> pd.Series:
    """Pairs with an own code, which comes second, are corrected among themselves. Naming one then moves no other."""
    return p.astype(float).groupby(pairs["mode_b"].astype("str").str.startswith(OPEN_PREFIX)).transform(false_discovery)


def is_linked(table: pd.DataFrame) -> pd.Series:
    return (table["q"] < ALPHA) & ~table["thin"]


def _grid(cells: list[Cell], codes: Sequence[str], codebook: Codebook, measure: str, **options: Any) -> Any:
    names, short = titles(codebook), short_titles(codebook)
    rows, height = [whole(names[code]) for code in codes], 30 if len(codes) > 5 else 56
    return heatmap(cells, rows, [wrapped(short[code], 9) for code in codes], measure, row_height=height, **options)


def _codes(table: pd.DataFrame, codebook: Codebook) -> list[str]:
    """Those that are known together with some other, in the codebook's order."""
    known = table[table["n"] > 0]
    found = {*known["mode_a"], *known["mode_b"]}
    return [code for code in titles(codebook) if code in found]


def _reading(row: Any, measure: str, conditional: float) -> tuple[float, str]:
    """What colours a cell, and what is written in it."""
    value = {"Count": row.both, "Jaccard": row.jaccard, "Conditional": conditional, "Lift": row.lift, "Phi": row.phi}[
        measure
    ]
    if not row.n or math.isnan(value):
        return math.nan, "–"
    if measure == "Lift":
        return math.log2(max(value, 2**-_LIFT_RANGE)), f"{value:.1f}"
    if measure == "Count":
        return value, f"{value:,}"
    return value, percent(value) if measure == "Conditional" else f"{value:z.2f}"


def pair_map(
    table: pd.DataFrame,
    codebook: Codebook,
    measure: str,
    *,
    level: str = "mode",
    within: str | None = None,
    mute: bool = True,
) -> Chart:
    names, cells = titles(codebook), []
    found = {*table.loc[table["traces_a"] > 0, "mode_a"], *table.loc[table["traces_b"] > 0, "mode_b"]}
    codes, left_out = without_empty(_codes(table, codebook), found, codebook)
    # A count claims no link, so there is nothing in it to doubt.
    mute = mute and measure != "Count"
    for row, linked in zip(rows_of(table), is_linked(table), strict=True):
        if row.mode_a not in codes or row.mode_b not in codes:
            continue
        lines = [
            f"Both in {row.both:,} of {count(row.n, 'trace')}; {row.expected:,.1f} expected by chance" if row.n else ""
        ]
        test = significance("q", row.q)
        lines += [f"{test}, on thin evidence" if row.thin else test, row.reason]
        for a, b, conditional in ((row.mode_a, row.mode_b, row.b_given_a), (row.mode_b, row.mode_a, row.a_given_b)):
            value, text = _reading(row, measure, conditional)
            title = f"{names[a]} with {names[b]}"
            focus = click(title, **{"modes" if level == "mode" else "categories": (a, b)})
            text = f"<b>{safe(text)}*</b>" if linked else safe(text)
            cells.append(
                Cell(codes.index(a), codes.index(b), value, text, hover(title, *lines), focus, mute and not linked)
            )
    most = max(int(table["both"].max()), 1)
    scales: dict[str, dict[float, str]] = {
        "Count": {0: "0", most: f"{most:,}"},
        "Jaccard": {0: "0", 0.5: "0.5", 1: "1"},
        "Conditional": {0: "0%", 0.5: "50%", 1: "100%"},
        "Lift": {-_LIFT_RANGE: f"≤ {2**-_LIFT_RANGE:g}", 0: "1", _LIFT_RANGE: f"≥ {2**_LIFT_RANGE:g}"},
        "Phi": {-1: "−1", 0: "0", 1: "1"},
    }
    ticks = scales[measure]
    limits, diverging = (min(ticks), max(ticks)), measure in ("Lift", "Phi")
    figure = _grid(cells, codes, codebook, measure, ticks=ticks, limits=limits, diverging=diverging)
    sizes = table.loc[table["n"] > 0, "n"]
    n = f"{sizes.min():,} to {sizes.max():,}" if sizes.nunique() > 1 else f"{sizes.min():,}"
    setting = f"within each {within}" if within else "over all traces together"
    caption = f"{measure}. {MEASURES[measure]} n = {n} traces with both known, compared {setting}."
    caption += f" * Beyond chance (q < {ALPHA})."
    if mute:
        caption += f" Grey cells could be chance, or rest on fewer than {FEW} traces with or without one of the two."
    return Chart(f"{'Modes' if level == 'mode' else 'Categories'} found together", figure, table, caption + left_out)


def order_map(table: pd.DataFrame, codebook: Codebook, *, mute: bool = True) -> Chart:
    names, codes, cells = titles(codebook), _codes(table, codebook), []
    for row in rows_of(table[table["n"] > 0]):
        clear = row.q < ALPHA
        for a, b, first in ((row.mode_a, row.mode_b, row.a_first), (row.mode_b, row.mode_a, row.b_first)):
            title = f"{names[a]} before {names[b]}"
            lines = [f"In {first:,} of {count(row.n, 'trace')}", interval_of(row) if a == row.mode_a else ""]
            text = f"{first}/{row.n}" if row.n < 100 else safe(percent(first / row.n))
            cells.append(
                Cell(
                    codes.index(a),
                    codes.index(b),
                    first / row.n,
                    f"<b>{text}*</b>" if clear else text,
                    hover(title, *lines, significance("q", row.q)),
                    click(title, modes=(a, b), in_order=True),
                    mute and not clear,
                )
            )
    caption = (
        "Of the traces with tagged passages of both, those where the row's mode starts first: "
        "orange if mostly, blue if seldom. "
        f"* Beyond chance (q < {ALPHA}). Coming first is not the same as causing."
    )
    return Chart("Which comes first", _grid(cells, codes, codebook, "Row first", diverging=True), table, caption)
