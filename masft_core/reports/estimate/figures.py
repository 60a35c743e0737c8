"""The figure of estimated shares, and how many more reviews would narrow it."""

import pandas as pd

from masft_core.codebook import Codebook
from masft_core.dataframes import rows_of
from masft_core.reports.charts import palette
from masft_core.reports.charts.base import (
    Bar,
    Chart,
    add_key,
    bar_chart,
    hover,
    percent,
    safe,
    whiskers,
    whole,
)
from masft_core.reports.charts.mode_titles import click, interval_of, listed, titles
from masft_core.reports.counting.grouping import is_thin
from masft_core.reports.counting.scope import Scope
from masft_core.text.plurals import count


def estimate_bars(table: pd.DataFrame, codebook: Codebook, scope: Scope, *, draws_empty: bool = True) -> Chart:
    """The commonest first, and the thinly known last.

    With a judge, what people alone and the judge alone would say is marked on each bar.
    Unless `draws_empty`, the caption names the modes that nobody found, if some other was found.
    """
    names, colours = titles(codebook), palette.mode_colours(codebook)
    drawn, sample = table.assign(is_thin=is_thin(table))[table["n"] > 0], scope.sample
    drawn = drawn.sort_values(["is_thin", "estimate"], ascending=[True, False], kind="stable")
    unknown, is_empty = len(table) - len(drawn), (drawn["found"] == 0) & drawn["judge_alone"].isna()
    empty = drawn[is_empty & (not draws_empty and not is_empty.all())]
    drawn = drawn.drop(empty.index)
    bars = [
        Bar(
            whole(names[row.mode]),
            row.estimate,
            safe(f"{percent(row.estimate)} · {percent(row.ci_low)} to {percent(row.ci_high)}")
            + f" · {row.found:,} of {row.n:,}",
            hover(
                names[row.mode], f"In {row.found:,} of {count(row.n, 'sampled trace')}", interval_of(row), row.reason
            ),
            palette.translucent(colours[row.mode], 0.25 if row.is_thin else 0.75),
            (row.ci_low, row.ci_high),
            click(f"{names[row.mode]}, in the sample", modes=(row.mode,), round=sample),
        )
        for row in rows_of(drawn)
    ]
    figure = bar_chart(bars, safe(f"Share of {scope.population}", 90))
    caption = f"Shares are estimated from the sample “{sample}”, each trace weighted by the number it stands for."
    if len(thin := drawn.loc[drawn["is_thin"], "mode"]):
        caption += f" Pale bars have a verdict in only a part of the sample: {', '.join(thin)}."
    if drawn["judge_alone"].notna().any():
        alone = drawn["people_alone"].where(drawn["judge_alone"].notna()).tolist()
        ends = zip(drawn["people_low"], drawn["people_high"], strict=True)
        lines = whiskers(alone, list(ends)) | {"color": palette.GREY, "width": 0}
        for name, shares, shift, symbol, error in (
            ("People alone", alone, 0.36, "circle", lines),
            ("Judge alone", drawn["judge_alone"].tolist(), -0.36, "diamond", None),
        ):
            figure.add_scatter(
                x=shares,
                y=[row + shift for row in range(len(bars))],
                name=name,
                mode="markers",
                marker={"symbol": symbol, "size": 7, "color": palette.GREY},
                error_x=error,
                cliponaxis=False,
                hovertemplate=name + ": %{x:.0%}<extra></extra>",
            )
        reach = drawn[["ci_high", "people_high", "judge_alone"]].max().max()
        add_key(figure.update_traces(width=0.44, selector={"type": "bar"}), {}).update_xaxes(
            range=[0, min(reach * 1.08, 1.02)]
        )
        figure.update_layout(height=figure.layout.height + 8 * len(bars))
    if len(helped := drawn.loc[drawn["method"].str.contains("judge"), "mode"]):
        which = "They use" if len(helped) == len(drawn) else f"For {', '.join(helped)} they use"
        caption += f" {which} the judge's verdicts on the unread traces too, corrected by how it did on the sample."
    if len(empty):
        limit, modes = percent(empty["ci_high"].max()), listed(empty["mode"].tolist(), codebook)
        caption += f" Not found in the sample, with intervals that reach at most {limit}: {modes}."
    if unknown:
        caption += f" Left out, with no verdict yet: {count(unknown, 'mode')}."
    return Chart("Estimated share of each failure", figure, table, f"{caption} Lines are 95% intervals.")


def more_reviews(table: pd.DataFrame, width: float) -> str:
    known, goal = table[table["more_reviews"].notna()], f"at most {width * 100:.0f} points wide"
    if not known["more_reviews"].any():
        return f"Every interval is {goal}."
    widest = known.iloc[known["more_reviews"].argmax()]
    return (
        f"For every interval to be {goal}, read about {count(int(widest['more_reviews']), 'more trace')}, if they show "
        f"the same rates. {widest['mode']} needs the most."
    )
