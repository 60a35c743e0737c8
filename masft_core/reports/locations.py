"""The reports `positions`, `agents` and `blame`: where failures happen, and whose they are."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from masft_core.access.selection import Selection
from masft_core.codebook import Codebook
from masft_core.dataframes import rows_of
from masft_core.model import FIFTHS
from masft_core.reports.charts import palette
from masft_core.reports.charts.base import Bar, Cell, Chart, bar_chart, heatmap, hover, percent, whole, wrapped
from masft_core.reports.charts.mode_titles import click, interval_of, share_of, short_titles, titles
from masft_core.reports.counting.grouping import blamed_agents, with_reason, with_share
from masft_core.reports.counting.population import load_population
from masft_core.reports.intervals import ratio
from masft_core.runtime.operations import Context, operation
from masft_core.store.counting import passages
from masft_core.text.plurals import count

MOST_AGENTS = 20
_PART_NAMES = ("first", "second", "middle", "fourth", "last")


@operation()
def positions_report(ctx: Context, selection: Selection) -> pd.DataFrame:
    found = load_population(ctx, selection)
    return positions(passages.positions(found.counted), found.modes)


@operation()
def agents_report(ctx: Context, selection: Selection, *, by: str | None = None) -> pd.DataFrame:
    found = load_population(ctx, selection)
    groups = found.groups(by).cat
    return agents(passages.agents(found.counted, groups.codes.to_numpy()), groups.categories)


@operation()
def blame_report(ctx: Context, selection: Selection, *, by: str | None = None) -> pd.DataFrame:
    found = load_population(ctx, selection)
    return blame(found.causes(deciding=True), found.groups(by))


def positions(counts: pd.DataFrame, modes: Sequence[str]) -> pd.DataFrame:
    """A row for each mode and fifth of the trace: in how many traces a span of the mode starts there.

    `counts` has for each `code` its `n` traces, the `median` position, and the traces under each part's number.
    """
    counts = counts.set_index("code").reindex(list(modes))
    parts = counts.drop(columns=["n", "median"]).fillna(0).to_numpy(int)
    grid = pd.MultiIndex.from_product([modes, range(1, parts.shape[1] + 1)], names=["mode", "part"])
    by_row = counts.reindex(grid.get_level_values("mode"))
    table = grid.to_frame(index=False).assign(traces=parts.ravel(), n=by_row["n"].fillna(0).to_numpy(int))
    table = with_share(table, "traces", "share").assign(median_first_position=by_row["median"].to_numpy(float))
    return with_reason(table, (table["n"] == 0, "No trace has a span of this mode."))


def agents(counts: pd.DataFrame, groups: pd.Index) -> pd.DataFrame:
    """A row for each group, agent and mode found together. `n` is the group's traces with an agent for the mode."""
    table = counts.assign(group=groups[counts["group"].to_numpy(int)]).astype({"group": "str", "traces": int, "n": int})
    return table.assign(share=ratio(table["traces"], table["n"]))


def blame(attributions: pd.DataFrame, groups: pd.Series) -> pd.DataFrame:
    """A row for each group and agent that is the primary cause of some trace's failure."""
    blamed = blamed_agents(attributions).to_frame()
    blamed["group"] = groups.reindex(blamed.index).array
    table = blamed.groupby(["group", "agent"], observed=True).size().rename("traces").reset_index()
    table["n"] = table.groupby("group", observed=True)["traces"].transform("sum")
    ties = blamed["agent"].isna().groupby(blamed["group"], observed=False).sum()
    table = with_share(table, "traces", "share").assign(disputed=np.asarray(ties[table["group"]], int))
    table = table.sort_values(["group", "traces"], ascending=[True, False], kind="stable", ignore_index=True)
    return table.astype({"group": "str"})


def position_map(table: pd.DataFrame, codebook: Codebook) -> Chart:
    names, drawn = titles(codebook), table[table["n"] > 0]
    sizes = dict(zip(drawn["mode"], drawn["n"], strict=True))
    cells = []
    for row in rows_of(drawn):
        title = f"{names[row.mode]}, in the {_PART_NAMES[row.part - 1]} fifth"
        text = hover(title, share_of(row.traces, row.n), interval_of(row))
        focus = click(title, modes=(row.mode,), part=row.part)
        cells.append(Cell(list(sizes).index(row.mode), row.part - 1, row.share, percent(row.share), text, focus))
    rows = [f"{whole(names[mode])} (n = {n:,})" for mode, n in sizes.items()]
    columns = [f"{100 * part // FIFTHS}–{100 * (part + 1) // FIFTHS}%" for part in range(FIFTHS)]
    figure = heatmap(cells, rows, columns, "Share of traces").update_xaxes(
        title_text="How far through the trace, in turns"
    )
    caption = "Of the traces with a tagged passage of the mode, the share with one that starts in each fifth."
    return Chart("Where in a trace", figure, table, caption)


def agent_map(table: pd.DataFrame, codebook: Codebook, by: str) -> Chart:
    names, short = titles(codebook), short_titles(codebook)
    totals = table.groupby(["group", "agent"], sort=False)["traces"].sum()
    top = totals.nlargest(MOST_AGENTS).index
    agents = [agent for agent in totals.index if agent in top]
    modes = [mode.code for mode in codebook.modes if (table["mode"] == mode.code).any()]
    cells = []
    for row in rows_of(table):
        if (row.group, row.agent) in top:
            title = f"{names[row.mode]}, by {row.agent} in {row.group}"
            text = hover(title, f"{row.traces:,} of the {count(row.n, 'trace')} there with an agent for this mode")
            focus = click(title, modes=(row.mode,), agent=row.agent, by=by, groups=(row.group,))
            at = agents.index((row.group, row.agent)), modes.index(row.mode)
            cells.append(Cell(*at, row.traces, f"{row.traces:,}", text, focus))
    rows = [f"{whole(agent)} · {whole(group)}" for group, agent in agents]
    columns, most = [wrapped(short[mode], 9) for mode in modes], int(table["traces"].max())
    figure = heatmap(cells, rows, columns, "Traces", ticks={0: "0", most: f"{most:,}"}, limits=(0, most), row_height=28)
    caption = "The number of traces in which a label names the agent."
    if len(totals) > MOST_AGENTS:
        caption += f" The {MOST_AGENTS} most often named of {len(totals):,} agents are drawn."
    return Chart("Modes by agent", figure, table, caption)


def blame_bars(table: pd.DataFrame, by: str) -> Chart:
    groups, bars = list(table["group"].unique()), []
    for row in rows_of(table.nlargest(MOST_AGENTS, "traces").sort_index()):
        title = f"{row.agent} as the primary cause in {row.group}"
        bars.append(
            Bar(
                f"{whole(row.agent)} · {whole(row.group)}",
                row.share,
                share_of(row.traces, row.n),
                hover(title, share_of(row.traces, row.n), interval_of(row)),
                palette.series_colour(groups.index(row.group)),
                (row.ci_low, row.ci_high),
                click(title, blamed=row.agent, by=by, groups=(row.group,)),
            )
        )
    ties = table.drop_duplicates("group")["disputed"].sum()
    caption = f"Of the traces of each {by} with a primary cause, the share in which it is this agent."
    if ties:
        caption += f" Left out as disputed: {count(ties, 'trace')}."
    if len(table) > MOST_AGENTS:
        caption += f" The {MOST_AGENTS} most often named are drawn."
    return Chart("Who caused the failure", bar_chart(bars, "Share of traces with a cause"), table, caption)
