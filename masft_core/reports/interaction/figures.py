"""Figures of who talks to whom, how much, and when."""

import math
from collections.abc import Sequence
from typing import Any

import pandas as pd
import plotly.graph_objects as go

from masft_core.dataframes import rows_of
from masft_core.model import Turn
from masft_core.reports.charts import palette
from masft_core.reports.charts.base import (
    Bar,
    Chart,
    bar_chart,
    blank_figure,
    hover,
    named_rows,
    percent,
    safe,
    whole,
    wrapped,
)
from masft_core.reports.interaction.statistics import Profile, seconds
from masft_core.text.plurals import count

MOST_DRAWN = 14
_KINDS = {
    "message": ("Message", "circle", palette.BLUE),
    "thought": ("Thought", "diamond", palette.PURPLE),
    "tool_call": ("Tool call", "triangle-right", palette.ORANGE),
    "tool_result": ("Tool result", "square", palette.GREEN),
}


def _outwards(point: complex) -> str:
    """Where a name goes, to stay clear of the lines inside the circle."""
    across = "center" if abs(point.real) < 0.1 else "right" if point.real > 0 else "left"
    return f"{'top' if point.imag > 0.01 else 'bottom'} {across}"


def _add_arrow(figure: go.Figure, row: Any, start: complex, end: complex, most: int) -> None:
    """The messages of one row of the traffic. The row with the `most` has the widest arrow."""
    bend = (start + end) / 2 + (end - start) * 0.2j  # to one side, so the two directions stay apart
    # It stops short of its agents, or it would take the clicks on them.
    steps = (0.1 + i / 20 for i in range(17))
    path = [(1 - t) ** 2 * start + 2 * t * (1 - t) * bend + t**2 * end for t in steps]
    width = 1 + 5 * math.sqrt(row.messages / most)
    colour = palette.translucent(palette.GREY, 0.75)
    lines = [count(row.messages, "message")]
    if row.inferred:
        lines.append(f"{row.inferred:,} inferred from who spoke next")
    figure.add_scatter(
        x=[point.real for point in path],
        y=[point.imag for point in path],
        mode="lines+markers",
        line={"color": colour, "width": width, "dash": "dot" if 2 * row.inferred > row.messages else "solid"},
        marker={
            "symbol": "arrow",
            "angleref": "previous",
            "color": palette.GREY,
            "line_width": 0,
            "size": [10 + 1.5 * width if i == 10 else 0 for i in range(17)],
        },
        hovertext=hover(f"{row.sender} → {row.recipient}", *lines),
        hoverinfo="text",
        customdata=[[row.sender, row.recipient, "turns"]] * len(path),
    )


def graph(traffic: pd.DataFrame) -> Chart:
    """Speakers on a circle, with the busiest in the middle if most messages pass through it.

    A click carries the agent's name, or the sender's and the recipient's, and then the word "turns".
    """
    ends = pd.concat([traffic.groupby(end, sort=False)["messages"].sum() for end in ("sender", "recipient")])
    everyone = ends.groupby(level=0, sort=False).sum().sort_values(ascending=False, kind="stable")
    load = everyone.head(MOST_DRAWN)
    touching = traffic.loc[(traffic[["sender", "recipient"]] == load.index[0]).any(axis=1), "messages"]
    is_central = len(load) > 3 and touching.sum() >= 0.6 * traffic["messages"].sum()
    ring = list(load.index[1:] if is_central else load.index)
    at = {load.index[0]: 0j} | {name: -(1j ** (-4 * index / len(ring))) for index, name in enumerate(ring)}
    reach = 1.35 if len(load) > 2 else 0.55  # Two speakers stand on one line.
    across, up = ({"visible": False, "range": [-end, end]} for end in (1.9, reach))
    figure = blank_figure(round(296 * reach), margin={"t": 8}, xaxis=across, yaxis=up)
    for row in rows_of(traffic[traffic["sender"].isin(at) & traffic["recipient"].isin(at)]):
        _add_arrow(figure, row, at[row.sender], at[row.recipient], traffic["messages"].max())
    figure.add_scatter(
        x=[at[name].real for name in load.index],
        y=[at[name].imag for name in load.index],
        mode="markers+text",
        marker={"size": [14 + 22 * math.sqrt(n / load.max()) for n in load], "color": palette.BLUE, "opacity": 1},
        text=[f"<b>{wrapped(name, 22)}</b>" for name in load.index],
        textposition=[_outwards(at[name]) for name in load.index],
        hovertext=[hover(name, f"Sends or receives {count(n, 'message')}") for name, n in load.items()],
        hoverinfo="text",
        customdata=[[name, "turns"] for name in load.index],
        cliponaxis=False,
    )
    caption = f"{count(traffic['messages'].sum(), 'message')}."
    if traffic["inferred"].any():
        caption += " Dotted: the recipient is inferred from who spoke next."
    if len(everyone) > MOST_DRAWN:
        caption += f" The {MOST_DRAWN} busiest of {len(everyone):,} are drawn."
    return Chart("Who talks to whom", figure, traffic, caption)


def volume_bars(volume: pd.DataFrame) -> Chart:
    bars = [
        Bar(
            whole(row.agent),
            row.share,
            safe(f"{percent(row.share)} · {count(row.turns, 'turn')}"),
            hover(row.agent, count(row.characters, "character")),
        )
        for row in rows_of(volume.head(MOST_DRAWN))
    ]
    caption = f"{count(volume['characters'].sum(), 'character')} of messages, thoughts and tool calls."
    return Chart("Who writes most", bar_chart(bars, "Share of the text"), volume, caption)


def has_times(turns: Sequence[Turn]) -> bool:
    return len({turn.time for turn in turns if turn.time and turn.kind in _KINDS}) > 1


def _add_strokes(figure: go.Figure, strokes: Sequence[tuple[float, ...]], colour: str, width: int) -> None:
    """A stroke is its first and last x, then its first and last y."""
    figure.add_scatter(
        x=[x for start, end, _, _ in strokes for x in (start, end, None)],
        y=[y for _, _, start, end in strokes for y in (start, end, None)],
        mode="lines",
        line={"color": palette.translucent(colour, 0.45), "width": width},
        hoverinfo="skip",
        showlegend=False,
    )


def timeline(turns: Sequence[Turn], profile: Profile, *, by_clock: bool = False) -> Chart:
    """A lane for each speaker and a mark for each turn. A click carries the turn's number."""
    rows = [
        (number, turn.speaker, turn.recipient, turn.kind, len(turn.text), seconds(turn.time), seconds(turn.end_time))
        for number, turn in enumerate(turns)
        if turn.kind in _KINDS
    ]
    table = pd.DataFrame(rows, columns=["turn", "speaker", "recipient", "kind", "characters", "start", "end"])
    table[["start", "end"]] -= table["start"].min()
    lanes = {name: index for index, name in enumerate(table["speaker"].unique())}
    drawn = table.assign(x=table["start" if by_clock else "turn"], y=table["speaker"].map(lanes)).dropna(subset="x")
    figure = blank_figure(
        min(40 * len(lanes), 900) + 110,
        showlegend=True,
        legend={"itemsizing": "constant"},
        xaxis={"title_text": "Seconds from the start" if by_clock else "Turn", "showgrid": False},
        **named_rows([whole(name) for name in lanes], showgrid=True),
    )
    x_of = dict(zip(drawn["turn"], drawn["x"], strict=True))
    sent = [
        (x_of[one.turn], x_of[one.turn], lanes[one.sender], lanes[one.recipient])
        for one in profile.messages
        if one.turn in x_of and one.recipient in lanes
    ]
    lasting = [(row.start, row.end, row.y, row.y) for row in rows_of(drawn) if by_clock and row.end > row.start]
    _add_strokes(figure, sent, palette.GREY, 1)
    _add_strokes(figure, lasting, palette.BLUE, 12)
    largest = 16 if len(drawn) < 150 else 8
    for kind, some in drawn.groupby("kind"):
        name, symbol, colour = _KINDS[str(kind)]
        sizes = largest * (0.45 + 0.55 * (some["characters"] / max(table["characters"].max(), 1)) ** 0.5)
        figure.add_scatter(
            x=some["x"].tolist(),
            y=some["y"].tolist(),
            name=name,
            mode="markers",
            marker={"symbol": symbol, "color": colour, "size": sizes.tolist(), "line_width": 0, "opacity": 1},
            hovertext=[
                hover(f"Turn {number} · {turns[number].speaker}", turns[number].text[:240]) for number in some["turn"]
            ],
            hoverinfo="text",
            customdata=[[str(number)] for number in some["turn"]],
        )
    caption = (
        f"{count(len(drawn), 'turn')}. Larger marks are longer; a line runs to the recipient. Click one to read it."
    )
    return Chart("Timeline", figure, table, caption)
