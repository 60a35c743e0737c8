"""Machines' scores, each with its interval and its trivial baseline."""

import math
from collections.abc import Sequence

import pandas as pd
import plotly.graph_objects as go

from masft_core.reports.charts import palette
from masft_core.reports.charts.base import hover, percent, rows_figure, whiskers, whole


def score_text(row: pd.Series, measure: str) -> str:
    """As in "38% (29–48)"."""
    value, low, high = (row[f"{measure}{end}"] for end in ("", "_ci_low", "_ci_high"))
    if math.isnan(value):
        return "–"
    if measure == "kappa":
        return f"{value:.2f}" + ("" if math.isnan(low) else f" ({low:.2f} to {high:.2f})")
    return percent(value) + ("" if math.isnan(low) else f" ({100 * low:.0f}–{100 * high:.0f})")


def score_chart(
    rows: pd.DataFrame, names: Sequence[str], counts: Sequence[int], measure: str, title: str, baseline: str
) -> go.Figure:
    """A dot with whiskers for each row, and a tick where the baseline stands. `names` are plain."""
    texts = [score_text(row, measure) for _, row in rows.iterrows()]
    notes = [f"{text}, n = {n:,}".replace("–,", "undefined,") for text, n in zip(texts, counts, strict=True)]
    lowest = min(0.0, *rows[measure].fillna(0), *rows[f"{measure}_ci_low"].fillna(0))
    figure = rows_figure([whole(name) for name in names], notes, tickformat=".1f" if measure == "kappa" else ".0%")
    positions = list(range(len(rows)))
    ends = zip(rows[f"{measure}_ci_low"], rows[f"{measure}_ci_high"], strict=True)
    figure.add_scatter(
        x=rows[measure].tolist(),
        y=positions,
        name=f"{title}, with its 95% interval",
        mode="markers",
        marker={"color": palette.BLUE, "size": 10},
        error_x=whiskers(rows[measure].tolist(), [None if math.isnan(low) else (low, high) for low, high in ends]),
        hovertext=[hover(*lines) for lines in zip(names, notes, rows["reason"], strict=True)],
        hoverinfo="text",
    )
    figure.add_scatter(
        x=rows[f"baseline_{measure}"].tolist(),
        y=positions,
        name=baseline,
        mode="markers",
        marker={"symbol": "line-ns", "size": 14, "line": {"color": palette.VERMILION, "width": 2.5}},
        hoverinfo="x",
    )
    figure.update_layout(showlegend=True, legend={"itemclick": False, "itemdoubleclick": False})
    return figure.update_xaxes(range=[lowest - 0.02, 1.02])
