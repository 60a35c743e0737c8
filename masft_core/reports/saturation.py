"""The report `saturation`: whether more reading is likely to turn up a new kind of failure."""

from dataclasses import replace

import numpy as np
import pandas as pd

from masft_core.access.selection import Selection
from masft_core.dataframes import rows_of
from masft_core.reports.charts import palette
from masft_core.reports.charts.base import Chart, blank_figure, hover, percent
from masft_core.reports.counting.population import load_population
from masft_core.reports.intervals import ALPHA, ratio
from masft_core.runtime.operations import Context, operation
from masft_core.store.counting import passages
from masft_core.text.plurals import count


@operation()
def saturation_report(ctx: Context, selection: Selection) -> pd.DataFrame:
    found = load_population(
        ctx, selection if selection.annotator else replace(selection, source=selection.source or "human")
    )
    questions = [mode.code for mode in found.codebook.own_codes if mode.definition and not mode.is_failure]
    reviews, earliest = passages.sightings(found.counted, questions)
    return saturation(found.with_ids(reviews), earliest)


def saturation(reviews: pd.DataFrame, earliest: pd.DataFrame) -> pd.DataFrame:
    """A row for each finished review, in order of time. A sighting is a mode in a trace.

    `reviews` has each one's `trace_id` and its `number` of new sightings. `earliest` has the first two sightings of
    each `code`: the index of the `review`, and whether it `is_first`.
    """
    firsts, seconds = (
        np.bincount(earliest["review"][earliest["is_first"] == is_first].to_numpy(int), minlength=len(reviews)).cumsum()
        for is_first in (True, False)
    )
    new = earliest[earliest["is_first"]].groupby("review")["code"].agg(" ".join)
    table = pd.DataFrame(
        {
            "reviews": np.arange(1, len(reviews) + 1),
            "codes": firsts,
            # Good and Turing: the codes seen once, over all sightings.
            "new_code_chance": ratio(firsts - seconds, reviews["number"].to_numpy(int).cumsum()),
            "traces": (~reviews["trace_id"].duplicated()).to_numpy().cumsum(),
            "new_codes": new.astype("str").reindex(range(len(reviews)), fill_value="").array,
            "trace_id": reviews["trace_id"].array,
        }
    )
    return table.assign(could_miss_below=1 - ALPHA ** (1 / table["traces"]))


def saturation_line(table: pd.DataFrame) -> Chart:
    figure = blank_figure(340).update_layout(margin={"b": 48})
    figure.add_scatter(
        x=[0, *table["reviews"]],
        y=[0, *table["codes"]],
        mode="lines",
        line={"shape": "hv", "color": palette.BLUE},
        hoverinfo="skip",
    )
    new = table[table["new_codes"] != ""]
    figure.add_scatter(
        x=new["reviews"],
        y=new["codes"],
        mode="markers",
        marker={"color": palette.BLUE, "size": 8},
        hovertext=[hover(f"Review {row.reviews:,}", f"First use of {row.new_codes}") for row in rows_of(new)],
        hoverinfo="text",
    )
    figure.update_xaxes(title_text="Finished reviews, in order of time", **_whole_numbers(len(table)))
    figure.update_yaxes(title_text="Kinds of failure found", **_whole_numbers(int(table["codes"].max())))
    caption = "Own codes count too. A line that stays flat means that reading on finds little that is new."
    return Chart("Kinds of failure against reviews", figure, table, caption)


def _whole_numbers(most: int) -> dict[str, object]:
    return {"range": [0, max(most, 1) * 1.05], "dtick": 1 if most < 10 else None}


def could_be_missed(table: pd.DataFrame) -> str:
    last, new = table.iloc[-1], table.loc[table["new_codes"] != "", "reviews"]
    text = f"{count(int(last['traces']), 'trace')} showed {count(int(last['codes']), 'kind')} of failure."
    if len(new):
        text += (
            f" The latest new one came in review {new.iloc[-1]:,} of {len(table):,}, and the chance that the next "
            f"failure found is of a new kind is about {percent(last['new_code_chance'])}."
        )
    return (
        f"{text} If these traces were drawn at random, a failure that is in fewer than "
        f"{percent(last['could_miss_below'])} of the runs that they were drawn from could still have been missed."
    )
