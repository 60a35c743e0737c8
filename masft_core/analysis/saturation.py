"""Whether more reading is likely to turn up a new kind of failure."""

import numpy as np
import pandas as pd

from masft_core.analysis.intervals import ALPHA, ratio


def saturation(reviews: pd.DataFrame, earliest: pd.DataFrame) -> pd.DataFrame:
    """A row for each finished review, in order of time. A sighting is a mode or an open code in a trace.

    `reviews` has each one's `trace_id` and its `number` of new sightings. `earliest` has the first two sightings of
    each `code`: the place of the `review`, and whether it `is_first`.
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
