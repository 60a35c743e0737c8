"""Where failures happen and whose they are, from the labels and attributions behind the verdicts."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from masft_core.analysis.grouping import with_reason, with_share
from masft_core.analysis.intervals import ratio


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


def blamed_agents(attributions: pd.DataFrame) -> pd.Series:
    """By trace id, the agent that most reviews name as the primary cause. A tie is NaN."""
    primary = attributions[(attributions["rank"] == 1) & (attributions["agent"].fillna("") != "")]
    votes = primary.groupby(["trace_id", "agent"], observed=True).size().rename("votes").reset_index()
    leading = votes[votes["votes"] == votes.groupby("trace_id", observed=True)["votes"].transform("max")]
    leading = leading.assign(agent=leading["agent"].mask(leading.duplicated("trace_id", keep=False)))
    return leading.drop_duplicates("trace_id").set_index("trace_id")["agent"]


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
